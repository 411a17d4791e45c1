import shutil

import pandas as pd
import pytest

from evosift import InputError
from evosift.imaging import FEATURE_NAMES, read_outlines, texture_table
from tests.imaging.scans import column, reasons, write

EXPECTED = {"A/1.dcm": "yes", "B/1.dcm": "no"}


@pytest.fixture
def scans(tmp_path):
    for seed, patient in enumerate("AB"):
        write(
            tmp_path / "scans" / patient / "1.dcm",
            seed,
            PatientID=f"id{patient}",
            StudyInstanceUID=f"1.{seed}",
        )
    return tmp_path / "scans"


def labelled(scans, text, **options):
    path = scans.parent / "labels.csv"
    path.write_text(text)
    return texture_table(scans, path, **options)


@pytest.mark.parametrize(
    "text",
    [
        "file,nodule\nA/1.dcm,yes\nB/1.dcm,no",
        "file,nodule\nB\\1.dcm,no\nA\\1.dcm,yes",
        "File Name;nodule\nscans/A/1.dcm;yes\n./scans/B/1.dcm;no",
        "path,nodule\nC:\\study\\ct\\A\\1.DCM,yes\nC:\\study\\ct\\B\\1.DCM,no",
        "file,nodule\nA/1,yes\nB/1,no",
        "patient,file,nodule\nA,1.dcm,yes\nB,1.dcm,no",
        "patient,file,nodule\nidA,1.dcm,yes\nidB,1.dcm,no",
        "patient,nodule\nA,yes\nB,no",
        "PatientID,nodule\nidB,no\nidA,yes\nidC,yes",
    ],
)
def test_each_slice_gets_its_own_label(scans, text):
    assert column(labelled(scans, text), "nodule") == EXPECTED


def test_a_name_that_fits_several_slices_labels_none(scans):
    result = labelled(scans, "file,nodule\n1.dcm,yes")
    assert result.table.empty
    assert all("several slices" in reason for reason in result.skipped["reason"])


def test_one_patients_folder_takes_no_other_patients_label(scans):
    both = pd.DataFrame({"patient": ["A", "B"], "file": "1.dcm", "nodule": ["yes", "no"]})
    assert column(texture_table(scans / "B", both), "nodule") == {"1.dcm": "no"}
    assert texture_table(scans / "B", pd.DataFrame({"file": ["scans/A/1.dcm"], "nodule": "yes"})).table.empty


def test_missing_empty_and_conflicting_labels_are_listed(scans):
    write(scans / "A/2.dcm", 2)
    result = labelled(scans, "file,nodule\nA/1.dcm,\nB/1.dcm,no\nB/1.dcm,yes\nC/1.dcm,no")
    assert reasons(result) == {
        "A/1.dcm": "no label: its 'nodule' is empty",
        "A/2.dcm": "no label: it is not in the label file",
        "B/1.dcm": "no label: its rows in the label file disagree",
    }
    assert result.notes == ["1 of the label file's 4 rows matched no CT slice."]


def test_other_columns_stay_out_unless_asked_for(scans):
    text = "file,patient,nodule,readers,age\nA/1.dcm,007,yes,4,60\nB/1.dcm,008,no,0,70"
    assert list(labelled(scans, text).table) == ["file", "patient", *FEATURE_NAMES, "nodule"]
    table = labelled(scans, text, target="readers", keep=["age"]).table
    assert table.drop(columns=["file", *FEATURE_NAMES]).to_numpy().tolist() == [
        ["007", 60, 4],
        ["008", 70, 0],
    ]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("file,cancer,readers\nA/1.dcm,1,2", {}, "target=.*'cancer' and 'readers'"),
        ("scan,nodule\nA/1.dcm,1", {}, "'file' or 'patient'"),
        ("file,nodule\nA/1.dcm,1", {"target": "nodul"}, "did you mean 'nodule'"),
        ("file,nodule\nA/1.dcm,1", {"keep": ["file"]}, "its own column 'file'"),
    ],
)
def test_an_unclear_label_file_is_refused(scans, text, options, message):
    with pytest.raises(InputError, match=message):
        labelled(scans, text, **options)


@pytest.mark.parametrize("patient_id", ["", "Anonymous", "12345"])
def test_anonymised_patients_are_told_apart_by_study(tmp_path, patient_id):
    for seed in range(4):
        write(tmp_path / f"{seed}.dcm", seed, PatientID=patient_id, StudyInstanceUID=f"1.{seed // 2}")
    result = texture_table(tmp_path)
    assert pd.factorize(result.table["patient"])[0].tolist() == [0, 0, 1, 1]
    assert "each study counts as a patient" in result.notes[0]
    labels = pd.DataFrame({"file": [f"{n}.dcm" for n in range(4)], "patient": ["x", None, "y", "z"], "y": 1})
    assert texture_table(tmp_path, labels).table["patient"].tolist() == ["x", "x", "y", "z"]


def test_with_no_study_either_the_folder_is_the_patient(tmp_path):
    for seed, folder in enumerate("AB"):
        write(tmp_path / folder / "1.dcm", seed, PatientID="12345", StudyInstanceUID="")
    assert texture_table(tmp_path).table["patient"].tolist() == ["A", "B"]


def test_a_patient_with_two_studies_is_one_patient(scans):
    write(scans / "later/1.dcm", 2, PatientID="idA", StudyInstanceUID="1.9")
    assert texture_table(scans).table["patient"].tolist() == ["idA", "idB", "idA"]


def test_a_copy_is_counted_once_and_a_shared_uid_is_no_copy(scans):
    shutil.copytree(scans / "A", scans / "copy")
    for seed in (2, 3):
        write(scans / f"C/{seed}.dcm", seed, SOPInstanceUID="1.1")
    result = texture_table(scans)
    assert reasons(result) == {"copy/1.dcm": "duplicate: the same slice as A/1.dcm"}
    assert len(result.table) == 4
    conflict = labelled(scans, "file,nodule\nA/1.dcm,yes\ncopy/1.dcm,no")
    assert conflict.table.empty
    assert "another label" in reasons(conflict)["A/1.dcm"]


def roi(z, points, inclusion="TRUE"):
    edges = "".join(f"<edgeMap><xCoord>{x}</xCoord><yCoord>{y}</yCoord></edgeMap>" for y, x in points)
    place = f"<imageZposition>{z}.0 </imageZposition><imageSOP_UID>1.5.{z}</imageSOP_UID>"
    return f"<roi>{place}<inclusion>{inclusion}</inclusion>{edges}</roi>"


def square(low, high):
    return [(low, low + 20), (low, high + 20), (high, high + 20), (high, low + 20)]


@pytest.fixture
def annotation(tmp_path):
    nodules = [
        roi(1, square(10, 19)) + roi(1, square(13, 16), "FALSE") + roi(5, square(10, 12)),
        roi(2, [(5, 5)]),
        roi(3, square(10, 19), "FALSE"),
    ]
    session = "".join(f"<unblindedReadNodule>{rois}</unblindedReadNodule>" for rois in nodules)
    path = tmp_path / "xml/069.xml"
    path.parent.mkdir()
    path.write_text(
        '<LidcReadMessage xmlns="http://www.nih.gov"><ResponseHeader><SeriesInstanceUid>1.2.3.4'
        f"</SeriesInstanceUid></ResponseHeader><readingSession>{session}</readingSession></LidcReadMessage>"
    )
    return path


def test_an_exclusion_is_a_hole(annotation):
    series, outlines = read_outlines(annotation)
    assert (series, [outline.z for outline in outlines]) == ("1.2.3.4", [1, 5])
    mask = outlines[0].mask((50, 50))
    assert (mask.sum(), mask[10, 39], mask[14, 34]) == (100 - 16, True, False)


def test_only_outlines_make_a_nodule(tmp_path, annotation):
    for z in range(1, 5):
        write(tmp_path / f"ct/{z}", z, SOPInstanceUID=f"1.5.{z}", ImagePositionPatient=None)
    write(tmp_path / "ct/5", 5, ImagePositionPatient=[0, 0, 5])
    write(tmp_path / "ct/other", 6, SeriesInstanceUID="9.9", ImagePositionPatient=[0, 0, 1])
    (tmp_path / "xml/broken.xml").write_text("<LidcReadMessage>")
    result = texture_table(tmp_path / "ct", annotation.parent)
    assert result.table["nodule"].tolist() == ["yes", "no", "no", "no", "yes"]
    assert reasons(result) == {"other": "no label: no annotation of its series"}
    assert "broken.xml is damaged" in result.notes[0]
