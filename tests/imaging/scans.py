"""A drawn chest, and DICOM files that hold it."""

import numpy as np
import pydicom
from pydicom import uid
from pydicom.dataset import Dataset, FileMetaDataset

SIDE, SPACING = 240, 1.5
# Millimetres from the centre, to the back and to the patient's left.
Y, X = (np.indices((SIDE, SIDE)) - SIDE / 2 + 0.5) * SPACING


def ellipse(y, x, height, width=None):
    return ((Y - y) / height) ** 2 + ((X - x) / (width or height)) ** 2 < 1


BODY = ellipse(0, 0, 110, 160)
HEART = ellipse(-25, 10, 45, 50)
LUNGS = [ellipse(0, x, 80, 58) & ~HEART for x in (-75, 75)]
TRACHEA = ellipse(45, 0, 9)
CORNERS = ~ellipse(0, 0, 180)


def chest(seed=0, lungs=True):
    """Whole Hounsfield values: a body on a mattress and a hollow table, with noise."""
    rng = np.random.default_rng(seed)
    image = np.full((SIDE, SIDE), -1000.0)
    image[(Y > 100) & (Y < 150)] = -900
    image[(np.abs(Y - 125) < 2) | (np.abs(Y - 150) < 2)] = 250
    image[BODY] = 30
    image[TRACHEA] = -990
    for lung in LUNGS if lungs else []:
        image[lung] = np.where(rng.random(lung.sum()) < 0.04, -200, -850)
    return np.rint(image + rng.normal(0, 12, image.shape)).clip(-1024)


def dataset(image, slope=1, intercept=-1024, signed=True, **fields):
    data = Dataset()
    data.file_meta = FileMetaDataset()
    data.SOPClassUID, data.Modality = uid.CTImageStorage, "CT"
    data.PatientID, data.PatientName = "P1", "Private^Name"
    data.StudyInstanceUID, data.SeriesInstanceUID = "1.2.3", "1.2.3.4"
    data.PixelSpacing, data.ImagePositionPatient = [SPACING, SPACING], [0, 0, 0]
    data.ImageOrientationPatient = [1, 0, 0, 0, 1, 0]
    data.RescaleSlope, data.RescaleIntercept = slope, intercept
    data.set_pixel_data(
        np.rint((image - intercept) / slope).astype("i2" if signed else "u2"), "MONOCHROME2", 16
    )
    for name, value in fields.items():
        if value is None:
            delattr(data, name)
        else:
            setattr(data, name, value)
    return data


def write(path, image=0, **options):
    """Write an image, a dataset, or the chest with that seed."""
    if not isinstance(image, Dataset):
        image = dataset(chest(image) if isinstance(image, int) else image, **options)
    path.parent.mkdir(parents=True, exist_ok=True)
    pydicom.dcmwrite(path, image, enforce_file_format=True)
    return path


def reasons(result):
    return dict(result.skipped.to_numpy())


def column(result, name):
    return dict(zip(result.table["file"], result.table[name], strict=True))
