"""Rows packed 64 to a word: row `r` is bit `r % 64` of word `r // 64`, and padding bits are zero."""

from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic


def pack(flags: np.ndarray) -> np.ndarray:
    """Pack the last axis of a Boolean array into `uint64` words."""
    rows = flags.shape[-1]
    packed = np.zeros((*flags.shape[:-1], -(-rows // 64) * 8), np.uint8)
    packed[..., : -(-rows // 8)] = np.packbits(flags, axis=-1, bitorder="little")
    return packed.view(np.uint64)


@intrinsic
def _popcount(_context: Any, _word: Any) -> Any:
    def generate(_target: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.uint64), generate


popcount: Any = _popcount
"""The number of set bits in a word. Only kernels can call it."""
