"""Numbers to small ordered codes."""

import numpy as np

from evosift.kernels.jit import kernel

_BLOCK = 512


@kernel
def bin_column_values(
    values: np.ndarray, ordered: np.ndarray, floors: np.ndarray, codes: np.ndarray, bins: np.ndarray
) -> None:
    """Give each distinct value a bin, or make bins of about equal counts where there are too many values.

    `ordered` is `values` with each column sorted, gaps last. Fills `floors` (each bin's lowest value),
    `bins` (their number) and `codes`, in which a gap is the column's number of bins.
    """
    most, found = floors.shape[1], np.empty(_BLOCK, np.uint64)
    for column in range(len(values)):
        ascending, floor = ordered[column], floors[column]
        present, distinct = 0, 1
        for rank in range(len(ascending)):
            present += not np.isnan(ascending[rank])
        for rank in range(present - 1):
            distinct += ascending[rank + 1] != ascending[rank]
        count = rank = 0
        while rank < present:
            floor[count] = ascending[rank]
            count += 1
            # On to the next of `most` equal parts, and there to the first new value.
            rank = rank + 1 if distinct <= most else -(-(rank * most // present + 1) * present // most)
            while rank < present and ascending[rank] == ascending[rank - 1]:
                rank += 1
        bins[column] = count
        # A binary search in which a block of rows takes each step together, so that it needs no branches.
        for first in range(0, values.shape[1], _BLOCK):
            block, span = values[column, first : first + _BLOCK], count
            for row in range(len(block)):
                found[row] = 0
            while span > 1:
                half = np.uint64(span >> 1)
                for row in range(len(block)):
                    found[row] += half * np.uint64(floor[found[row] + half] <= block[row])
                span -= span >> 1
            for row in range(len(block)):
                codes[column, first + row] = count if np.isnan(block[row]) else found[row]
