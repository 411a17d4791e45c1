from contextlib import suppress

import gdcm
import numpy as np
import pydicom
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydicom import uid
from pydicom.encaps import encapsulate, generate_frames
from pydicom.fileset import FileSet

from evosift import InputError
from evosift.imaging import read_slice, segment_lungs, texture_features, texture_table
from tests.imaging.scans import CORNERS, LUNGS, SPACING, chest, dataset, reasons, write

pytestmark = pytest.mark.filterwarnings("ignore:::pydicom")


def compress(path, syntax):
    reader, change, writer = gdcm.ImageReader(), gdcm.ImageChangeTransferSyntax(), gdcm.ImageWriter()
    reader.SetFileName(str(path))
    assert reader.Read()
    change.SetTransferSyntax(gdcm.TransferSyntax(getattr(gdcm.TransferSyntax, syntax)))
    change.SetInput(reader.GetImage())
    assert change.Change()
    writer.SetFileName(str(path))
    writer.SetFile(reader.GetFile())
    writer.SetImage(change.GetOutput())
    assert writer.Write()
    assert pydicom.dcmread(path).file_meta.TransferSyntaxUID.is_compressed
    return path


@pytest.mark.parametrize(
    "storage",
    [
        {"intercept": 0},
        {"signed": False},
        {"slope": 0.5, "intercept": -2048, "signed": False},
        {"slope": 0.1},
    ],
)
def test_slope_intercept_and_sign_change_nothing(tmp_path, storage):
    ct = read_slice(write(tmp_path / "a.dcm", **storage))
    np.testing.assert_array_equal(ct.hounsfield, chest())
    assert texture_features(ct.hounsfield, spacing=ct.spacing) == texture_features(chest(), spacing=SPACING)


@pytest.mark.parametrize(
    ("value", "tag"), [(-2000, None), (-3024, None), (-2000, -2000), (-3024, -3024), (-2000, 63536), (30, 30)]
)
def test_padding_changes_nothing(tmp_path, value, tag):
    data = dataset(np.where(CORNERS, value, chest()), intercept=0)
    if tag is not None:
        data.add_new("PixelPaddingValue", "SS" if tag < 0 else "US", tag)
    image = read_slice(write(tmp_path / "a.dcm", data)).hounsfield
    np.testing.assert_array_equal(image, np.where(CORNERS, -3024, chest()))
    np.testing.assert_array_equal(segment_lungs(image), segment_lungs(chest()))
    assert texture_features(image) == texture_features(chest())
    assert texture_features(image, LUNGS[0] | CORNERS) == texture_features(chest(), LUNGS[0])


@pytest.mark.parametrize(
    "syntax", ["RLELossless", "JPEGLosslessProcess14_1", "JPEGLSLossless", "JPEG2000Lossless"]
)
def test_compressed_files_read_the_same(tmp_path, syntax):
    np.testing.assert_array_equal(read_slice(compress(write(tmp_path / "a"), syntax)).hounsfield, chest())


def test_a_stream_that_kills_the_decoder_costs_one_file(tmp_path):
    good = compress(write(tmp_path / "z.dcm"), "JPEGLosslessProcess14_1")
    data = pydicom.dcmread(good)
    frame = next(generate_frames(data.PixelData, number_of_frames=1))
    damaged = {"header": frame[:2] + b"\x11" + frame[3:], "body": frame[:9000] + frame[12000:]}
    for name, stream in damaged.items():
        data.PixelData = encapsulate([stream])
        data.save_as(tmp_path / name)
    result = texture_table(tmp_path)
    assert result.table["file"].tolist() == ["z.dcm"]
    assert all(reasons(result)[name].startswith("damaged") for name in damaged)


def test_a_file_with_no_preamble(tmp_path):
    data = dataset(chest())
    del data.file_meta
    data.save_as(tmp_path / "IM1", implicit_vr=True)
    np.testing.assert_array_equal(read_slice(tmp_path / "IM1").hounsfield, chest())


@pytest.mark.parametrize("unit", ["HU", "US", ""])
def test_a_reformatted_slice_in_hounsfield_or_unspecified_units_is_read(tmp_path, unit):
    path = write(tmp_path / "a.dcm", RescaleType=unit, ImageType=["DERIVED", "SECONDARY", "REFORMATTED"])
    np.testing.assert_array_equal(read_slice(path).hounsfield, chest())


def test_other_files_are_listed_and_the_rest_go_on(tmp_path):
    capture = {"SOPClassUID": uid.SecondaryCaptureImageStorage, "ImagePositionPatient": None}
    kinds = {
        "modality DX": {"Modality": "DX", "SOPClassUID": uid.DigitalXRayImageStorageForPresentation},
        "modality SR": {"Modality": "SR", "SOPClassUID": uid.XRayRadiationDoseSRStorage, "PixelData": None},
        "modality SEG": {"Modality": "SEG", "SOPClassUID": uid.SegmentationStorage},
        "Secondary Capture": capture,
        "LOCALIZER": {"ImageType": ["ORIGINAL", "PRIMARY", "LOCALIZER"]},
        "multi-frame": {"NumberOfFrames": 2},
        "not an axial": {"ImageOrientationPatient": [1, 0, 0, 0, 0, -1]},
        "no Hounsfield": {"RescaleIntercept": None},
        "type is MGML": {"RescaleType": "MGML"},
        "type is Z_EFF": {"RescaleType": "Z_EFF"},
        "image type MIP": {"ImageType": ["DERIVED", "SECONDARY", "REFORMATTED", "MIP"]},
        "CT_SOM5 MIP": {"ImageType": ["DERIVED", "PRIMARY", "AXIAL", "CT_SOM5 MIP"]},
        "pixels are missing": {"PixelData": None},
        "4096": {"Rows": 60000},
    }
    for name, fields in kinds.items():
        write(tmp_path / name, **fields)
    whole = write(tmp_path / "deep/er/IM0001").read_bytes()
    write(tmp_path / "no lung", chest(lungs=False))
    (tmp_path / "damaged").write_bytes(whole[:-5000])
    (tmp_path / "not a DICOM").write_text("notes")
    (tmp_path / "cannot be read").symlink_to("nowhere")
    (tmp_path / "deep/loop").symlink_to(tmp_path)
    FileSet().write(tmp_path)
    result = texture_table(tmp_path)
    assert result.table["file"].tolist() == ["deep/er/IM0001"]
    assert len(result.skipped) == len(kinds) + 5
    for file, reason in reasons(result).items():
        assert file in reason


@given(st.lists(st.tuples(st.integers(128, 700), st.integers(0, 255)), max_size=4), st.integers(0, 1500))
def test_damage_gives_only_clear_errors(tmp_path_factory, changes, length):
    path = write(tmp_path_factory.mktemp("damage") / "a.dcm", np.zeros((8, 8)))
    content = bytearray(path.read_bytes())
    for place, value in changes:
        content[place] = value
    path.write_bytes(content[:length])
    result = texture_table(path)
    assert result.skipped["file"].tolist() == ["a.dcm"]
    with suppress(InputError):
        assert np.isfinite(read_slice(path).hounsfield).all()
