import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from evosift import InputError
from evosift.imaging import segment_lungs
from evosift.imaging.morphology import filled, grown
from tests.imaging.scans import BODY, HEART, LUNGS, SPACING, TRACHEA, X, Y, chest, ellipse

VIEWS = {
    "supine": lambda image: image,
    "prone": lambda image: image[::-1, ::-1],
    "on one side": np.transpose,
    "cut at both sides": lambda image: image[:, 45:-45],
    "cut at the front": lambda image: image[80:],
    "cut all round": lambda image: image[72:-72, 40:-40],
    "no chest wall": lambda image: image[90:-90, 55:-55],
}


@pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
def test_both_lungs_and_nothing_else(view):
    mask = segment_lungs(view(chest()), SPACING)
    assert all(mask[view(lung)].mean() > 0.99 for lung in LUNGS)
    assert not mask[view(~BODY | TRACHEA)].any()
    assert mask[view(HEART)].mean() < 0.25


@pytest.mark.parametrize("padding", [-3024, -1024, -1000, np.nan])
def test_lungs_cut_by_a_round_field_of_view(padding):
    seen = ellipse(0, 0, 115)
    mask = segment_lungs(np.where(seen, chest(), padding), SPACING)
    assert all(mask[lung & seen].mean() > 0.98 for lung in LUNGS)
    assert not mask[~ellipse(0, 0, 122)].any()


@given(st.floats(-1.3, 1.3), st.floats(3, 15), st.sampled_from([-1, 1]))
def test_a_nodule_on_the_chest_wall_is_inside(angle, radius, side):
    nodule = ellipse(80 * np.sin(angle), side * (75 + 58 * np.cos(angle)), radius) & (LUNGS[0] | LUNGS[1])
    assert segment_lungs(np.where(nodule, 30, chest()), SPACING)[nodule].mean() >= 0.9


def test_joined_lungs_do_not_take_in_the_heart():
    bridge = (np.abs(Y + 74) < 5) & (np.abs(X) < 75)
    assert segment_lungs(np.where(bridge, -850, chest()), SPACING)[HEART].mean() < 0.3


def test_emphysema_is_lung_and_stomach_gas_is_not():
    image = chest(lungs=False)
    lung, stomach = ellipse(0, -80, 35), ellipse(0, 80, 35)
    image[lung] = np.where(np.random.default_rng(0).random(lung.sum()) < 0.04, -600, -960)
    image[stomach] = -970
    mask = segment_lungs(image, SPACING)
    assert mask[lung].all()
    assert not mask[stomach].any()


def test_the_diaphragms_dome_and_a_fold_of_skin_are_not_lung():
    dome, fold = ellipse(10, -85, 45, 32), ellipse(-98, 50, 4, 15)
    mask = segment_lungs(np.select([dome, fold], [50, -880], chest()), SPACING)
    assert mask[dome].mean() < 0.2
    assert not mask[fold].any()


def test_fine_and_unequal_pixels():
    image, lungs = (np.kron(array, np.ones((3, 2)))[:-1] for array in (chest(), LUNGS[0] | LUNGS[1]))
    mask = segment_lungs(image, (SPACING / 3, SPACING / 2))
    assert mask[lungs > 0].mean() > 0.99
    assert mask.sum() < 1.15 * lungs.sum()


@pytest.mark.parametrize(
    "image", [chest(lungs=False), np.zeros((64, 64)), np.full((64, 64), -1000), np.full((9, 9), -3024), [[0]]]
)
def test_no_lung(image):
    with pytest.raises(InputError, match="no lung"):
        segment_lungs(image)


@given(st.integers(0, 10**6), st.integers(1, 70), st.integers(1, 70), st.floats(0.05, 20))
def test_any_image_gives_a_mask_or_no_lung(seed, height, width, spacing):
    image = ndimage.gaussian_filter(np.random.default_rng(seed).normal(-500, 3000, (height, width)), 2)
    try:
        mask = segment_lungs(image, spacing)
    except InputError as error:
        assert str(error) == "no lung"
    else:
        assert mask.shape == image.shape
        assert not mask[image <= -1500].any()


@given(st.integers(0, 10**6))
def test_morphology_equals_scipys(seed):
    mask = np.random.default_rng(seed).random((20, 15)) < 0.4
    np.testing.assert_array_equal(filled(mask), ndimage.binary_fill_holes(mask))
    np.testing.assert_array_equal(
        grown(mask, 2), ndimage.binary_dilation(ndimage.binary_dilation(mask, np.ones((3, 3))))
    )
