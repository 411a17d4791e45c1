from collections import Counter

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import signal, stats
from skimage.feature import graycomatrix, graycoprops

from evosift import InputError
from evosift.imaging import FEATURE_FAMILIES, FEATURE_NAMES, texture_features
from evosift.imaging.settings import TextureSettings
from evosift.kernels.texture import local_moments
from tests.imaging.scans import LUNGS, chest

AS_LEVELS = {"bin_width": 1, "window": (1, 9), "wiener": 0}
STEPS = [(0, 1), (1, 1), (1, 0), (1, -1)]


def entropy(shares):
    return stats.entropy(np.ravel(shares), base=2)


def plain_haralick(pixels, step):
    p = np.zeros((9, 9))
    for (row, column), level in pixels.items():
        if other := pixels.get((row + step[0], column + step[1])):
            p[level, other] += 1
    p = (p + p.T) / max(2 * p.sum(), 1)
    i, j = np.indices(p.shape)
    px = p.sum(axis=1)
    assume((px > 0).sum() > 1)
    mean = (i * p).sum()
    variance = ((i - mean) ** 2 * p).sum()
    sums, gaps = (np.array([p[key == k].sum() for k in range(17)]) for key in (i + j, abs(i - j)))
    k, outer = np.arange(17), np.outer(px, px)
    hxy1 = -(p[p > 0] * np.log2(outer[p > 0])).sum()
    used = p[px > 0][:, px > 0]
    q = np.einsum("ik,jk,i,k->ij", used, used, 1 / px[px > 0], 1 / px[px > 0])
    return [
        (p**2).sum(),
        ((i - j) ** 2 * p).sum(),
        ((i * j * p).sum() - mean**2) / variance,
        variance,
        (p / (1 + (i - j) ** 2)).sum(),
        k @ sums,
        (k - k @ sums) ** 2 @ sums,
        entropy(sums),
        entropy(p),
        (k - k @ gaps) ** 2 @ gaps,
        entropy(gaps),
        (entropy(p) - hxy1) / entropy(px),
        abs(1 - np.exp(-2 * (entropy(outer) - entropy(p)))) ** 0.5,
        abs(np.sort(np.linalg.eigvals(q).real)[-2]) ** 0.5,
    ]


def plain_run_length(pixels, step):
    runs = []
    for (row, column), level in pixels.items():
        if pixels.get((row - step[0], column - step[1])) != level:
            length = 1
            while pixels.get((row + length * step[0], column + length * step[1])) == level:
                length += 1
            runs.append((level, length))
    levels, lengths = np.array(runs, float).T
    glnu, rlnu = (sum(n**2 for n in Counter(values).values()) / len(runs) for values in (levels, lengths))
    share = len(runs) / len(pixels)
    return [
        np.mean(lengths**-2),
        np.mean(lengths**2),
        glnu,
        rlnu,
        share,
        np.mean(levels**-2),
        np.mean(levels**2),
    ]


@given(st.integers(0, 10**6), st.integers(4, 12), st.integers(4, 12), st.integers(2, 8), st.floats(0.6, 1))
def test_every_feature_equals_its_definition(seed, height, width, n_levels, share):
    rng = np.random.default_rng(seed)
    image, mask = rng.integers(1, n_levels + 1, (height, width)), rng.random((height, width)) < share
    pixels = {tuple(place): image[tuple(place)] for place in np.argwhere(mask)}
    values = image[mask]
    glcm, glrlm = (
        np.mean([twin(pixels, step) for step in STEPS], 0) for twin in (plain_haralick, plain_run_length)
    )
    expected = [
        values.mean(),
        values.var(),
        values.std(),
        stats.skew(values),
        stats.kurtosis(values),
        *glcm,
        *glrlm,
    ]
    assert list(texture_features(image, mask, **AS_LEVELS).values()) == pytest.approx(expected, abs=1e-7)


def test_agrees_with_scikit_image():
    image = np.random.default_rng(0).integers(1, 9, (30, 40))
    ours = texture_features(image, np.ones_like(image), **AS_LEVELS)
    matrices = graycomatrix(image, [1], np.arange(4) * np.pi / 4, levels=9, symmetric=True, normed=True)
    names = {"ASM": "angular_second_moment", "homogeneity": "inverse_difference_moment"}
    for theirs in ("ASM", "homogeneity", "contrast", "correlation"):
        assert ours[f"glcm_{names.get(theirs, theirs)}"] == pytest.approx(
            graycoprops(matrices, theirs).mean()
        )


@pytest.mark.parametrize("reach", [1, 2])
def test_local_moments_leave_out_padding_and_the_edge(reach):
    rng = np.random.default_rng(reach)
    image = np.where(rng.random((9, 7)) < 0.2, -3024, rng.normal(0, 100, (9, 7)))
    mask = (image > -1500) & (rng.random(image.shape) < 0.7)
    padded = np.pad(np.where(image > -1500, image, np.nan), reach, constant_values=np.nan)
    squares = np.lib.stride_tricks.sliding_window_view(padded, (2 * reach + 1,) * 2)[mask]
    expected = [np.nanmean(squares, axis=(1, 2)), np.nanvar(squares, axis=(1, 2))]
    np.testing.assert_allclose(local_moments(image, mask, reach, -1500.0), expected)


def test_the_filter_is_scipys_with_the_regions_noise():
    image, mask = chest(), LUNGS[0]
    noise = np.lib.stride_tricks.sliding_window_view(image, (3, 3)).var(axis=(2, 3))[mask[1:-1, 1:-1]].mean()
    filtered = signal.wiener(image, 3, noise)
    ours, theirs = texture_features(image, mask), texture_features(filtered, mask, wiener=0)
    for name in FEATURE_FAMILIES["first_order"]:
        assert ours[name] == pytest.approx(theirs[name])


def test_only_masked_pixels_count_and_bins_are_fixed():
    image = chest()
    features = texture_features(image, LUNGS[0], wiener=0)
    assert list(features) == FEATURE_NAMES
    assert [len(names) for names in FEATURE_FAMILIES.values()] == [5, 14, 7]
    assert texture_features(np.where(LUNGS[0], image, np.nan), LUNGS[0], wiener=0) == features
    brighter = texture_features(image + 50, LUNGS[0], wiener=0)
    assert brighter["glcm_sum_average"] == pytest.approx(features["glcm_sum_average"] + 4)
    assert TextureSettings().grey_levels(np.array([-1400.0, -976, -975, 399, 3000])).tolist() == [
        1,
        1,
        2,
        56,
        56,
    ]


def test_any_kind_of_array_and_a_mask_of_255():
    image, mask = chest(), LUNGS[0]
    expected = texture_features(image, mask)
    frozen = np.asfortranarray(image.astype(np.int16))
    frozen.flags.writeable = False
    assert texture_features(frozen, mask.astype(np.uint8) * 255) == expected
    assert texture_features(image.tolist(), mask.astype(float)) == expected


def test_a_line_is_measured_in_the_one_direction_that_has_neighbours():
    features = texture_features([[1, 2, 1, 2]], [[1, 1, 1, 1]], **AS_LEVELS)
    assert (features["glcm_contrast"], features["glcm_correlation"]) == (1, -1)
    assert np.isfinite(list(features.values())).all()


@pytest.mark.parametrize(
    ("image", "mask", "message"),
    [
        (np.full((8, 8), -800), np.ones((8, 8)), "one grey level"),
        (np.eye(8) * 100, np.arange(64).reshape(8, 8) == 9, "no two pixels"),
        (np.eye(8), np.zeros((8, 8)), "mask is empty"),
        (np.eye(8), np.ones((4, 6)), "mask is 4 x 6 but the slice is 8 x 8"),
        (np.full((8, 8), -3024), np.ones((8, 8)), "only padding"),
        (np.where(np.eye(8), np.nan, 0), np.ones((8, 8)), "NaN"),
        (np.eye(8), np.full((8, 8), np.nan), "only numbers"),
        (np.ones((2, 8, 8)), np.ones((2, 8, 8)), "2-D"),
        (np.ones((1, 5000)), np.ones((1, 5000)), "4096"),
    ],
)
def test_what_cannot_be_measured_is_refused(image, mask, message):
    with pytest.raises(InputError, match=message):
        texture_features(image, mask)


@pytest.mark.parametrize(
    "setting",
    [{"bin_width": 0}, {"bin_width": 1}, {"bin_width": np.nan}, {"window": (400, -1000)}, {"wiener": 4}],
)
def test_bad_settings_are_refused(setting):
    with pytest.raises(InputError, match=next(iter(setting)).replace("_", " ")):
        texture_features(chest(), LUNGS[0], **setting)
