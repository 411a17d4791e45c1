"""Reading CT slices from DICOM files. What is not one is refused with the reason."""

import hashlib
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from evosift.errors import InputError, import_extra
from evosift.imaging.decoder import decode
from evosift.imaging.morphology import connected_to_corners
from evosift.imaging.slices import PADDING, check_size

# Every scanner's padding is read as this one value.
PADDING_FILL = -3024.0
# A file saved without the preamble starts at its first tag, in group 2 or 8.
_BARE_STARTS = (b"\x02\x00", b"\x08\x00")
_NOT_SLICES = {"LOCALIZER", "SCREEN SAVE", "DOSE_INFO", "DOSE REPORT"}
# Makers name a projection through a slab in their own ways: MIP, CSA MIP THIN, CT_SOM5 MIP, MIN IP.
_PROJECTION = re.compile(r"(?<![A-Z])(MIP|MIN ?IP|MAXIMUM|MINIMUM|PJN|PROJECTION|VRT)(?![A-Z])")
# "US" is unspecified, which for CT is Hounsfield's scale.
_HOUNSFIELD = re.compile(r"|HU|US|HOUN.*")


@dataclass(frozen=True, slots=True)
class Header:
    """What ties a slice to its patient and its label. A field that is absent is empty."""

    patient_id: str
    study: str
    series: str
    uid: str
    z: float | None


@dataclass(frozen=True)
class Slice:
    """Hounsfield units, millimetres between (rows, columns) if known, and a hash of the stored image."""

    hounsfield: np.ndarray
    spacing: tuple[float, float] | None
    digest: bytes


def is_dicom(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(132)
    return start[128:] == b"DICM" or start[:2] in _BARE_STARTS


def read_header(path: Path) -> Header:
    with _refusing_damage():
        dataset = _open(path, stop_before_pixels=True)
        _check_is_slice(dataset)
        names = ("PatientID", "StudyInstanceUID", "SeriesInstanceUID", "SOPInstanceUID")
        patient_id, study, series, uid = (str(dataset.get(name) or "").strip() for name in names)
        position = _numbers(dataset, "ImagePositionPatient", 3)
        return Header(patient_id, study, series, uid, position[2] if position else None)


def read_slice(path: str | PathLike[str]) -> Slice:
    """Read one CT slice. Padding becomes -3024 HU. Raises `InputError` with the reason if it is not one."""
    with _refusing_damage():
        dataset = _open(Path(path))
        _check_is_slice(dataset)
        stored = _decode(dataset)
        modality_lut = import_extra("pydicom.pixels", "imaging").apply_modality_lut
        # Rounding stops a slope such as 0.1 from nudging values over the edge of a bin.
        hounsfield = np.round(modality_lut(stored, dataset).astype(float), 4)
        if not np.isfinite(hounsfield).all():
            raise InputError("damaged: its rescale slope or intercept is not a number")
        hounsfield[(hounsfield <= PADDING) | _declared_padding(dataset, stored, hounsfield)] = PADDING_FILL
        spacing = _numbers(dataset, "PixelSpacing", 2)
        meaning = [
            _numbers(dataset, name, 1) for name in ("RescaleSlope", "RescaleIntercept", "PixelPaddingValue")
        ]
        digest = hashlib.sha256(stored.tobytes() + repr(meaning).encode()).digest()
        return Slice(hounsfield, (spacing[0], spacing[1]) if spacing and min(spacing) > 0 else None, digest)


@contextmanager
def _refusing_damage() -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # pydicom parses lazily, and damage can raise nearly anything.
        if isinstance(error, OSError) and error.strerror:
            raise InputError(f"cannot be read: {error.strerror}") from error
        raise InputError(f"damaged: {' '.join(str(error).split())[:160] or type(error).__name__}") from error


def _open(path: Path, stop_before_pixels: bool = False) -> Any:
    pydicom = import_extra("pydicom", "imaging")
    if path.exists() and not path.is_file():
        raise InputError("cannot be read: " + ("a folder" if path.is_dir() else "not a regular file"))
    if not is_dicom(path):
        raise InputError("not a DICOM file")
    dataset = pydicom.dcmread(path, force=True, stop_before_pixels=stop_before_pixels)
    if "TransferSyntaxUID" not in dataset.file_meta:
        implicit = dataset.original_encoding[0]
        uid = pydicom.uid
        dataset.file_meta.TransferSyntaxUID = (
            uid.ImplicitVRLittleEndian if implicit else uid.ExplicitVRLittleEndian
        )
    return dataset


def _check_is_slice(dataset: Any) -> None:
    storage = dataset.get("SOPClassUID") or dataset.file_meta.get("MediaStorageSOPClassUID")
    kind = storage.name if storage else ""
    modality = dataset.get("Modality") or ("CT" if kind == "CT Image Storage" else "")
    image_type = [str(mark).upper() for mark in np.atleast_1d(dataset.get("ImageType") or "")]
    marks = _NOT_SLICES.intersection(image_type)
    if kind == "Media Storage Directory Storage":
        raise InputError("not a CT slice: a DICOMDIR index")
    if modality != "CT":
        raise InputError(
            f"not a CT slice: modality {modality or 'not stated'}" + (f" ({kind})" if kind else "")
        )
    if marks:
        raise InputError(f"not a CT slice: image type {min(marks)}")
    if projection := next(filter(_PROJECTION.search, image_type), None):
        raise InputError(f"not a CT slice: a projection, image type {projection}")
    # Dose reports are often screen captures that call themselves CT, but have no place in the patient.
    if kind and "CT Image" not in kind and "ImagePositionPatient" not in dataset:
        raise InputError(f"not a CT slice: {kind}")
    if "Enhanced" in kind or int(dataset.get("NumberOfFrames") or 1) > 1:
        raise InputError("a multi-frame file: export it as one file a slice")
    if not dataset.get("Rows") or not dataset.get("Columns"):
        raise InputError("damaged: it has no image")
    if dataset.get("SamplesPerPixel", 1) != 1:
        raise InputError("not a CT slice: a colour image")
    check_size((dataset.Rows, dataset.Columns))
    _check_geometry_and_units(dataset)


def _check_geometry_and_units(dataset: Any) -> None:
    axes = _numbers(dataset, "ImageOrientationPatient", 6)
    if any(axes) and abs(axes[0] * axes[4] - axes[1] * axes[3]) < 0.7:
        raise InputError("not an axial slice")
    slope, intercept = (_numbers(dataset, name, 1) for name in ("RescaleSlope", "RescaleIntercept"))
    if not (any(slope) and intercept) and "ModalityLUTSequence" not in dataset:
        raise InputError("no Hounsfield units: the rescale slope or intercept is missing")
    if not _HOUNSFIELD.fullmatch(unit := str(dataset.get("RescaleType") or "").strip().upper()):
        raise InputError(f"no Hounsfield units: the rescale type is {unit}")


def _numbers(dataset: Any, name: str, count: int) -> list[float]:
    """A field's numbers, or none if it does not hold as many as it should."""
    value = dataset.get(name)
    numbers = [] if value in (None, "") else [float(item) for item in np.atleast_1d(value)]
    return numbers if len(numbers) == count else []


def _decode(dataset: Any) -> np.ndarray:
    if not dataset.get("PixelData"):
        raise InputError("damaged: its pixels are missing or cut short")
    syntax = dataset.file_meta.TransferSyntaxUID
    stored = decode(dataset) if syntax.is_compressed else dataset.pixel_array
    if stored is None:
        raise InputError(f"damaged, or in a compression that cannot be decoded: {syntax.name}")
    if stored.ndim != 2:
        raise InputError("damaged: it has more pixels than its size allows")
    return stored


def _declared_padding(dataset: Any, stored: np.ndarray, hounsfield: np.ndarray) -> np.ndarray:
    limits = _numbers(dataset, "PixelPaddingValue", 1)
    if not limits:
        return np.zeros(stored.shape, bool)
    limits += _numbers(dataset, "PixelPaddingRangeLimit", 1)
    # Writers often give the tag the wrong sign, as 63536 for -2000; its bits are still right.
    ends = np.array(limits, np.int64).astype(stored.dtype)
    declared = (stored >= ends.min()) & (stored <= ends.max())
    # Some scanners declare a value that real air also takes, so it is padding only around the image.
    return connected_to_corners(declared) if (hounsfield[declared] > PADDING).any() else declared
