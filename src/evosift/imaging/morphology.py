"""Operations on Boolean images, in forms that are several times as fast as `ndimage`'s general ones."""

import numpy as np
from scipy import ndimage


def grown(mask: np.ndarray, steps: int = 1) -> np.ndarray:
    """Dilation by an octagon."""
    for step in range(steps):
        tall = mask.copy()
        tall[1:] |= mask[:-1]
        tall[:-1] |= mask[1:]
        source = mask if step % 2 else tall.copy()
        tall[:, 1:] |= source[:, :-1]
        tall[:, :-1] |= source[:, 1:]
        mask = tall
    return mask


def shrunk(mask: np.ndarray, steps: int = 1) -> np.ndarray:
    """Erosion by an octagon, also from the edges of the image."""
    return ~grown(~np.pad(mask, 1), steps)[1:-1, 1:-1]


def filled(mask: np.ndarray) -> np.ndarray:
    """The mask with its holes."""
    return ~connected_to_corners(~np.pad(mask, 1))[1:-1, 1:-1]


def connected_to_corners(mask: np.ndarray) -> np.ndarray:
    labels, count = ndimage.label(mask)
    chosen = np.zeros(count + 1, bool)
    chosen[labels[[0, 0, -1, -1], [0, -1, 0, -1]]] = True
    return chosen[labels] & mask


def flanked(mask: np.ndarray, axis: int) -> np.ndarray:
    """The cells that have some of the mask on both sides along an axis."""
    behind = np.flip(np.logical_or.accumulate(np.flip(mask, axis), axis), axis)
    return np.logical_or.accumulate(mask, axis) & behind
