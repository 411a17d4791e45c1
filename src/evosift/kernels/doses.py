"""Planes of bits back to numbers, a block at a time, for matrix products."""

import numpy as np

from evosift.kernels.jit import kernel
from evosift.kernels.simd_variants import WORD_BITS


@kernel
def spread_levels(planes: np.ndarray, variants: np.ndarray, values: np.ndarray, out: np.ndarray) -> None:
    """Write `values[row, level]` for each bit of each of `variants`, and 0 for a missing call."""
    for row in range(len(variants)):
        variant, first, second, third = variants[row], values[row, 0], values[row, 1], values[row, 2]
        for word in range(planes.shape[2]):
            low, middle = planes[variant, 0, word], planes[variant, 1, word]
            high = planes[variant, 2, word] if planes.shape[1] == 3 else np.uint32(~(low | middle))
            for bit in range(WORD_BITS):
                mask = np.uint32(1 << bit)
                value = first if np.uint32(low & mask) else np.float32(0)
                value = second if np.uint32(middle & mask) else value
                out[row, np.uintp(WORD_BITS * word + bit)] = third if np.uint32(high & mask) else value
