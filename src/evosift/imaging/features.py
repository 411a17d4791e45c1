"""From one slice and its mask to 26 numbers."""

import numpy as np
from numpy.typing import ArrayLike

from evosift.errors import InputError
from evosift.imaging import formulas
from evosift.imaging.segmentation import segment_lungs
from evosift.imaging.settings import BIN_WIDTH, WIENER, WINDOW, TextureSettings
from evosift.imaging.slices import PADDING, as_slice, size_text
from evosift.kernels.texture import count_texture, local_moments


def texture_features(
    image: ArrayLike,
    mask: ArrayLike | None = None,
    *,
    spacing: float | tuple[float, float] | None = None,
    bin_width: float = BIN_WIDTH,
    window: tuple[float, float] = WINDOW,
    wiener: int = WIENER,
) -> dict[str, float]:
    """Measure 5 first-order, 14 Haralick and 7 run-length features over the masked pixels of a slice.

    Parameters
    ----------
    image
        A 2-D array of Hounsfield units. Values of -1500 or less are padding, and are never measured.
    mask
        Not zero on the pixels to measure. By default the lungs are segmented.
    spacing
        Millimetres between pixels, for the segmentation. See `segment_lungs`.
    bin_width, window
        Grey levels are bins of `bin_width` HU from `window[0]` to `window[1]`.
    wiener
        Side of the Wiener filter's square, in pixels; 0 for no filter.

    Raises
    ------
    InputError
        If there is no lung, the mask does not fit, or the region has no texture to measure.
    """
    settings = TextureSettings(bin_width, window, wiener)
    image = as_slice(image)
    region = segment_lungs(image, spacing) if mask is None else mask
    return dict(zip(formulas.FEATURE_NAMES, measure(image, region, settings), strict=True))


def measure(image: np.ndarray, mask: ArrayLike, settings: TextureSettings) -> list[float]:
    """The features in the order of `FEATURE_NAMES`."""
    region, values = _region(image, mask)
    if settings.wiener > 1:
        values = wiener_filter(image, region, settings.wiener)
    pairs = np.zeros((4, settings.n_levels + 1, settings.n_levels + 1), np.int64)
    at_least = np.zeros((4, max(image.shape) + 2), np.int64)
    count_texture(region, settings.grey_levels(values), pairs, at_least)

    pixels_by_level = pairs[0].sum(axis=0)
    levels = np.flatnonzero(pixels_by_level)
    pairs = pairs.take(levels, axis=1).take(levels, axis=2)
    haralick = formulas.haralick(pairs, levels)
    # A pixel starts a run unless it follows its own level.
    runs_by_level = pixels_by_level[levels] - pairs.diagonal(axis1=1, axis2=2)
    runs_by_length = at_least[:, 1:-1] - at_least[:, 2:]
    run_length = formulas.run_length(runs_by_level, runs_by_length, levels, len(values))
    return [float(value) for value in (*formulas.first_order(values), *haralick, *run_length)]


def wiener_filter(image: np.ndarray, region: np.ndarray, size: int) -> np.ndarray:
    """The region's pixels after Lim's adaptive filter.

    The noise is the mean local variance within the region. Taken over the whole image, as is usual,
    it would make the lung's features depend on the table and on the padding.
    """
    mean, variance = local_moments(image, region, int(size) // 2, PADDING)
    noise = variance.mean()
    if not np.isfinite(noise):
        raise InputError("the slice has infinite values next to the mask")
    if noise == 0:
        return mean
    return mean + (1 - noise / np.maximum(variance, noise)) * (image[region] - mean)


def _region(image: np.ndarray, mask: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """The mask without padding, and the values under it."""
    mask = np.asarray(mask)
    if mask.shape != image.shape:
        raise InputError(f"the mask is {size_text(mask.shape)} but the slice is {size_text(image.shape)}")
    if mask.dtype.kind not in "biuf" or (mask.dtype.kind == "f" and np.isnan(mask).any()):
        raise InputError("the mask must hold only numbers: 0 outside the region, any other inside")
    region = np.require(mask, bool, ["C", "W"])
    values = image[region]
    if not len(values):
        raise InputError("the mask is empty")
    lowest, highest = values.min(), values.max()
    if not np.isfinite(lowest + highest):
        raise InputError("the slice has NaN or infinite values inside the mask")
    if highest <= PADDING:
        raise InputError("the mask covers only padding")
    if lowest <= PADDING:
        return region & (image > PADDING), values[values > PADDING]
    return region, values
