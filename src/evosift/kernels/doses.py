"""Packed calls to planes of bits, and planes to numbers for matrix products."""

import numpy as np

from evosift.kernels.jit import kernel
from evosift.kernels.simd_variants import WORD_BITS


@kernel
def gather_codes(calls: np.ndarray, people: np.ndarray, bits: np.ndarray) -> None:
    """Write the low and the high bit of the code of each of `people`, as `bits[which, variant, word]`."""
    # A byte's four codes are spread over words first, with the high bit in the upper half.
    codes = np.empty(4 * calls.shape[1], np.uint64)
    for variant in range(len(calls)):
        for byte in range(calls.shape[1]):
            for place in range(4):
                code = np.uint64(calls[variant, byte] >> 2 * place)
                codes[4 * byte + place] = (code & np.uint64(1)) | (code & np.uint64(2)) << np.uint64(31)
        for word in range(bits.shape[2]):
            both = np.uint64(0)
            for bit in range(WORD_BITS):
                both |= codes[np.uintp(people[WORD_BITS * word + bit])] << np.uint64(bit)
            bits[0, variant, word], bits[1, variant, word] = both, both >> np.uint64(WORD_BITS)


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
