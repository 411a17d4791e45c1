"""A slice as an array: its type, its size, and what marks padding."""

import numpy as np
from numpy.typing import ArrayLike

from evosift.errors import InputError

# Air is -1000 HU. Nothing this far below it was measured: it is padding around the field of view.
PADDING = -1500.0
MAX_SIDE = 4096


def as_slice(image: ArrayLike) -> np.ndarray:
    """A slice as the one kind of array that the kernels are compiled for."""
    array = np.asarray(image)
    if array.ndim != 2 or array.dtype.kind not in "iuf":
        raise InputError(f"a slice must be a 2-D array of numbers, not {array.ndim}-D of {array.dtype}")
    check_size(array.shape)
    return np.require(array, np.float64, ["C", "W"])


def check_size(shape: tuple[int, ...]) -> None:
    if not 0 < min(shape) <= max(shape) <= MAX_SIDE:
        raise InputError(f"the image is {size_text(shape)}; each side must be 1 to {MAX_SIDE} pixels")


def size_text(shape: tuple[int, ...]) -> str:
    return " x ".join(map(str, shape))
