"""From a folder of DICOM files to a table with a row for each slice."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image

from evosift.errors import InputError, import_extra
from evosift.files import check_writable
from evosift.imaging import preview as sheet
from evosift.imaging.dicom import Header, read_header, read_slice
from evosift.imaging.features import measure
from evosift.imaging.formulas import FEATURE_NAMES
from evosift.imaging.label_table import LabelTable, read_labels
from evosift.imaging.labels import Labels, from_annotations, from_table
from evosift.imaging.masks import mask_for
from evosift.imaging.patients import name_patients
from evosift.imaging.segmentation import segment_lungs
from evosift.imaging.settings import BIN_WIDTH, WIENER, WINDOW, TextureSettings
from evosift.parallel import map_tasks

Labeller = Callable[[Mapping[str, Header]], Labels]


@dataclass(frozen=True)
class TextureResult:
    """`table` has a row for each slice, and `skipped` the `file` and `reason` of every other file."""

    table: pd.DataFrame
    skipped: pd.DataFrame
    notes: list[str]
    settings: TextureSettings


@dataclass(frozen=True)
class _Job:
    root: Path
    masks: Path | None
    settings: TextureSettings
    previewed: set[str]


@dataclass(slots=True)
class _Measured:
    features: np.ndarray | None = None
    problem: str = ""
    digest: bytes = b""
    tile: Image.Image | None = None


def texture_table(
    folder: str | PathLike[str],
    labels: str | PathLike[str] | pd.DataFrame | None = None,
    *,
    target: str | None = None,
    keep: Sequence[str] = (),
    reading: Mapping[str, Any] | None = None,
    masks: str | PathLike[str] | None = None,
    bin_width: float = BIN_WIDTH,
    window: tuple[float, float] = WINDOW,
    wiener: int = WIENER,
    preview: str | PathLike[str] | None = None,
    n_jobs: int | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> TextureResult:
    """Measure the lungs in every CT slice under a folder.

    Parameters
    ----------
    folder
        Searched at any depth, whatever the files are called. It can also be one file.
    labels
        A table with a `file` or `patient` column; or an LIDC annotation XML file, or a folder of them.
    target, keep
        The table's label column, if that is not plain, and other columns of it to carry over.
    reading
        Options for `read_table`, such as the label file's sheet or encoding.
    masks
        A folder of masks, laid out as the slices are, to use in place of the segmentation.
    bin_width, window, wiener
        As in `texture_features`.
    preview
        Where to write a contact sheet with the masks outlined.
    n_jobs, progress
        How many slices to work on at once, and a function to call with (done, total).
    """
    import_extra("pydicom", "imaging")
    settings = TextureSettings(bin_width, window, wiener)
    source, masks = _existing(folder), None if masks is None else _existing(masks)
    root = source if source.is_dir() else source.parent
    label_path = None if labels is None or isinstance(labels, pd.DataFrame) else _existing(labels)
    labeller = _labeller(labels if label_path is None else label_path, root, target, keep, reading or {})
    if preview is not None:
        sheet.check_format(Path(preview))
        check_writable(Path(preview), [masks] if masks else [])

    report = progress or (lambda done, total: None)
    files = [path.relative_to(root).as_posix() for path in _walk(source, {masks, label_path} - {source})]
    headers, skipped = _read_headers(root, files)
    found = labeller(headers)
    skipped |= found.missing
    labelled = list(found.values)
    job = _Job(root, masks, settings, set() if preview is None else sheet.spread(labelled))
    results = {}
    for file, result in zip(labelled, map_tasks(_measure_file, job, labelled, n_jobs), strict=True):
        results[file] = result
        report(len(results), len(labelled))
    tiles = [result.tile for result in results.values() if result.tile]
    if preview is not None and tiles:
        sheet.write_sheet(tiles, Path(preview))
    return _collect(results, headers, found, skipped, settings)


def _collect(
    results: Mapping[str, _Measured],
    headers: Mapping[str, Header],
    found: Labels,
    skipped: dict[str, str],
    settings: TextureSettings,
) -> TextureResult:
    skipped = skipped | {file: result.problem for file, result in results.items() if result.problem}
    skipped |= _repeats(results, found)
    patients, notes = name_patients(headers, found.patients)
    kept = [file for file in results if file not in skipped]
    table = pd.DataFrame(
        [(_shown(file), _shown(patients[file])) for file in kept], columns=["file", "patient"]
    )
    features = pd.DataFrame([results[file].features for file in kept], columns=FEATURE_NAMES, dtype=float)
    label_columns = pd.DataFrame([found.values[file] for file in kept], columns=found.columns)
    reasons = pd.DataFrame(
        [tuple(map(_shown, item)) for item in sorted(skipped.items())], columns=["file", "reason"]
    )
    return TextureResult(
        pd.concat([table, features, label_columns], axis=1), reasons, found.notes + notes, settings
    )


def _shown(text: str) -> str:
    """A file name need not be valid Unicode, but a table's text must."""
    return text.encode(errors="backslashreplace").decode()


def _existing(path: str | PathLike[str]) -> Path:
    if not Path(path).exists():
        raise InputError(f"{path} does not exist")
    return Path(os.path.normpath(Path(path).absolute()))


def _walk(path: Path, ignored: set[Path | None], parents: tuple[Path, ...] = ()) -> Iterator[Path]:
    """The files, and unreadable folders, under a path. Links are followed, but not in a circle."""
    if path in ignored:
        return
    if not (path.is_dir() and os.access(path, os.R_OK | os.X_OK)):
        yield path
    elif path.resolve() not in parents:
        for child in sorted(path.iterdir()):
            yield from _walk(child, ignored, (*parents, path.resolve()))


def _labeller(
    labels: object, root: Path, target: str | None, keep: Sequence[str], reading: Mapping[str, Any]
) -> Labeller:
    """Read the label file now, so that a mistake in it shows before any slice is read."""
    annotations = isinstance(labels, Path) and (labels.is_dir() or labels.suffix.casefold() == ".xml")
    if (labels is None or annotations) and (keep or target not in (None, "nodule" if annotations else None)):
        raise InputError("`target=` and `keep=` name columns of a label table, and none was given")
    if isinstance(labels, Path) and annotations:
        paths = [path for path in _walk(labels, set()) if path.suffix.casefold() == ".xml"]
        return lambda headers: from_annotations(paths, headers)
    if not isinstance(labels, Path | pd.DataFrame):
        return lambda headers: Labels([], dict.fromkeys(headers, ()))
    home = labels.parent if isinstance(labels, Path) else root
    frame = read_labels(labels, target, reading) if isinstance(labels, Path) else labels
    table = LabelTable(frame, target, [keep] if isinstance(keep, str) else keep)
    if taken := set(table.values.columns) & {"file", "patient", *FEATURE_NAMES}:
        raise InputError(f"the output has its own column {min(taken)!r}, so it cannot take the label file's")
    return lambda headers: from_table(table, root, home, headers)


def _read_headers(root: Path, files: list[str]) -> tuple[dict[str, Header], dict[str, str]]:
    headers, skipped = {}, {}
    for file in files:
        try:
            headers[file] = read_header(root / file)
        except InputError as error:
            skipped[file] = str(error)
    return headers, skipped


def _measure_file(job: _Job, file: str) -> _Measured:
    result, ct, mask = _Measured(), None, None
    try:
        ct = read_slice(job.root / file)
        region = mask_for(file, job.masks) if job.masks else segment_lungs(ct.hounsfield, ct.spacing)
        result.features = np.array(measure(ct.hounsfield, region, job.settings))
        result.digest, mask = ct.digest, region
    except InputError as error:
        result.problem = str(error)
    if ct and file in job.previewed:
        result.tile = sheet.draw_tile(ct.hounsfield, mask, _shown(file), _shown(result.problem))
    return result


def _repeats(results: Mapping[str, _Measured], labels: Labels) -> dict[str, str]:
    """Reasons to skip the copies of a slice, which would otherwise land on both sides of a split."""
    copies = defaultdict(list)
    for file, result in results.items():
        if not result.problem:
            copies[result.digest].append(file)
    reasons: dict[str, str] = {}
    for first, *others in copies.values():
        reasons |= dict.fromkeys(others, f"duplicate: the same slice as {first}")
        for other in others:
            if labels.values[other][-1:] != labels.values[first][-1:]:
                reasons[first] = f"duplicate: the same slice as {other}, which has another label"
    return reasons
