"""Each slice's label, from a table or from LIDC's annotations, or the reason that it has none."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from evosift.errors import InputError
from evosift.imaging.dicom import Header
from evosift.imaging.label_table import LabelTable
from evosift.imaging.lidc import read_outlines

# Annotations round a slice's position, but by less than half of the thinnest slice.
_SAME_Z = 0.1


@dataclass
class Labels:
    """By file: the values of `columns`, the patient if stated, or why there is no label."""

    columns: list[str]
    values: dict[str, tuple[object, ...]] = field(default_factory=dict)
    patients: dict[str, str] = field(default_factory=dict)
    missing: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def from_table(table: LabelTable, root: Path, home: Path, headers: Mapping[str, Header]) -> Labels:
    labels = Labels(list(table.values.columns))
    values = list(table.values.astype(object).where(table.values.notna(), None).itertuples(False, None))
    rows_of = table.rows(root, home, headers)
    for file in headers:
        rows = [row for row in rows_of.get(file, []) if values[row][-1] not in (None, "")]
        if file not in rows_of:
            labels.missing[file] = "no label: it is not in the label file"
        elif not rows_of[file]:
            labels.missing[file] = "no label: its name in the label file fits several slices; add the folder"
        elif not rows:
            labels.missing[file] = f"no label: its {table.target!r} is empty"
        elif len({(values[row], table.patients[row].casefold()) for row in rows}) > 1:
            labels.missing[file] = "no label: its rows in the label file disagree"
        else:
            labels.values[file] = values[rows[0]]
            if table.patients[rows[0]]:
                labels.patients[file] = table.patients[rows[0]]
    _share_patients(labels.patients, headers)
    unused = len(values) - len({row for rows in rows_of.values() for row in rows})
    if unused:
        labels.notes.append(f"{unused} of the label file's {len(values)} rows matched no CT slice.")
    return labels


def _share_patients(patients: dict[str, str], headers: Mapping[str, Header]) -> None:
    """A slice whose patient cell is empty joins the one patient that is stated for the rest of its study."""
    stated = defaultdict(set)
    for file, patient in patients.items():
        stated[headers[file].study].add(patient)
    for file, header in headers.items():
        if header.study and len(stated[header.study]) == 1:
            patients.setdefault(file, next(iter(stated[header.study])))


def from_annotations(paths: Sequence[Path], headers: Mapping[str, Header]) -> Labels:
    """`nodule` is "yes" where any reader outlined one, and "no" elsewhere in an annotated series."""
    labels = Labels(["nodule"])
    outlined: dict[str, set[tuple[str, float | None]]] = {}
    for path in paths:
        try:
            series, outlines = read_outlines(path)
        except InputError as error:
            labels.notes.append(str(error))
        else:
            outlined.setdefault(series, set()).update((outline.uid, outline.z) for outline in outlines)
    if not outlined:
        raise InputError(labels.notes[0] if labels.notes else "the label folder holds no XML files")
    for file, header in headers.items():
        if header.series in outlined:
            found = any(_is_at(header, uid, z) for uid, z in outlined[header.series])
            labels.values[file] = ("yes" if found else "no",)
        else:
            labels.missing[file] = "no label: no annotation of its series"
    return labels


def _is_at(header: Header, uid: str, z: float | None) -> bool:
    same_place = z is not None and header.z is not None and abs(z - header.z) < _SAME_Z
    return same_place or (uid != "" and uid == header.uid)
