import inspect
import pickle
import sys

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.base import clone
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

from evosift import InputError
from evosift.cli.commands.texture import texture
from evosift.imaging import FEATURE_NAMES, TextureExtractor, texture_features, texture_table
from tests.imaging.scans import LUNGS, SPACING, chest, reasons, write


@pytest.fixture
def paths(tmp_path):
    return [write(tmp_path / f"ct/{seed}.dcm", seed, PatientID=f"P{seed % 2}") for seed in range(3)]


def test_every_interface_gives_the_same_numbers(tmp_path, paths, cli):
    expected = [list(texture_features(chest(seed), spacing=SPACING).values()) for seed in range(3)]
    steps = []
    table = texture_table(tmp_path / "ct", n_jobs=2, progress=lambda *step: steps.append(step)).table
    assert table[FEATURE_NAMES].to_numpy().tolist() == expected
    assert steps == [(1, 3), (2, 3), (3, 3)]
    for X in (paths, np.array([chest(seed) for seed in range(3)]), pd.DataFrame({"file": paths})):
        assert TextureExtractor(spacing=SPACING, n_jobs=2).fit_transform(X).tolist() == expected
    assert cli("texture", tmp_path / "ct", "--out", tmp_path / "out.csv").status == 0
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "out.csv"), table)


def test_the_command_has_the_librarys_defaults():
    ours, theirs = (inspect.signature(function).parameters for function in (texture, texture_table))
    assert all(ours[name].default == theirs[name].default for name in ("bin_width", "window", "wiener"))


def test_the_transformer_in_a_pipeline(paths):
    model = make_pipeline(TextureExtractor(bin_width=50), KNeighborsClassifier(1)).set_output(
        transform="pandas"
    )
    model = pickle.loads(pickle.dumps(clone(model).fit(paths, list("abc"))))
    assert model.predict(paths[::-1]).tolist() == list("cba")
    assert list(model[-1].feature_names_in_) == FEATURE_NAMES
    masked = TextureExtractor().transform([(paths[0], LUNGS[0])])
    assert masked[0].tolist() == list(texture_features(chest(), LUNGS[0]).values())
    with pytest.raises(InputError, match="slice 1: no lung"):
        TextureExtractor().transform([chest(), chest(lungs=False)])


def test_own_masks(tmp_path, paths):
    masks = tmp_path / "ct/masks"
    masks.mkdir()
    for seed in range(3, 7):
        write(tmp_path / f"ct/{seed}.dcm", seed if seed < 6 else np.full(LUNGS[0].shape, -800))
    Image.fromarray(LUNGS[0].astype(np.uint8) * 255).save(masks / "0.png")
    np.save(masks / "1.dcm.npy", LUNGS[0].astype(int))
    Image.fromarray(LUNGS[0]).convert("RGBA").save(masks / "2.png")
    np.save(masks / "3.npy", np.ones((100, 120)))
    (masks / "4.npy").write_bytes(b"broken")
    np.save(masks / "6.npy", np.ones(LUNGS[0].shape))
    result = texture_table(tmp_path / "ct", masks=masks, preview=tmp_path / "sheet.png")
    assert result.table[FEATURE_NAMES].to_dict("records") == [
        texture_features(chest(n), LUNGS[0]) for n in range(3)
    ]
    expected = [
        "the mask is 100 x 120 but the slice is 240 x 240",
        "cannot be read",
        "no mask",
        "one grey level",
    ]
    assert all(words in reason for words, reason in zip(expected, reasons(result).values(), strict=True))


def test_the_command_lists_skips_and_draws_the_masks(tmp_path, paths, cli):
    (tmp_path / "ct/labels.csv").write_text("file,nodule,secret\n0.dcm,=1+1,x\n1.dcm,no,y\n")
    arguments = ["texture", tmp_path / "ct", "--labels", tmp_path / "ct/labels.csv"]
    run = cli(*arguments, "--preview", tmp_path / "sheet.png")
    assert run.out.splitlines()[0] == ",".join(["file", "patient", *FEATURE_NAMES, "nodule"])
    assert run.out.splitlines()[1].endswith(",'=1+1")
    assert run.err.splitlines() == [
        "Skipped 2.dcm: no label: it is not in the label file",
        "Measured 2 slices of 2 patients, and skipped 1 file.",
        "Settings: 3 x 3 Wiener filter; 56 grey levels of 25 HU from -1000 to 400.",
    ]
    sheet = np.asarray(Image.open(tmp_path / "sheet.png")).astype(int)
    assert sheet.shape == (256, 512, 3)
    assert (sheet[..., 0] - sheet[..., 2] > 200).sum() > 1000
    assert "Skipped" not in cli(*arguments, "--skipped", tmp_path / "skipped.csv").err
    assert pd.read_csv(tmp_path / "skipped.csv")["file"].tolist() == ["2.dcm"]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_a_file_name_that_is_not_unicode(tmp_path, cli):
    write(tmp_path / "ct/M\udcfcller.dcm")
    run = cli("texture", tmp_path / "ct", "--preview", tmp_path / "sheet.png")
    assert run.out.splitlines()[1].startswith("M\\udcfcller.dcm,P1,")


def test_mistakes_get_one_line_and_lose_nothing(tmp_path, paths, cli):
    labels, out, ct = tmp_path / "labels.csv", tmp_path / "out.csv", tmp_path / "ct"
    labels.write_text("file,nodule\n0.dcm,yes\n")
    out.write_text("earlier results")
    write(tmp_path / "neck/1.dcm", chest(lungs=False))
    before = [path.read_bytes() for path in (labels, out, *paths)]
    for message, arguments in {
        "does not exist": [tmp_path / "absent"],
        "an input": [ct, "--labels", labels, "--out", labels],
        "a DICOM file": [ct, "--out", paths[0]],
        "different files": [ct, "--out", out, "--skipped", out],
        "must end in": [ct, "--preview", out],
        "none was given": [ct, "--keep", "age"],
        "most often: no lung": [tmp_path / "neck", "--out", out],
    }.items():
        run = cli("texture", *arguments)
        assert (run.status, run.out) == (2, "")
        assert message in run.err.splitlines()[-1]
    assert [path.read_bytes() for path in (labels, out, *paths)] == before
