"""Numbers to small ordered codes."""

import numpy as np

from evosift.kernels.jit import kernel


@kernel
def bin_column_values(
    values: np.ndarray, ordered: np.ndarray, floors: np.ndarray, codes: np.ndarray, bins: np.ndarray
) -> None:
    """Give each distinct value a bin, or make bins of about equal counts where there are too many values.

    `ordered` is `values` with each column sorted, gaps last. Fills `floors` (each bin's lowest value),
    `bins` (their number) and `codes`, in which a gap is the column's number of bins.
    """
    most = floors.shape[1]
    for column in range(len(values)):
        ascending, floor = ordered[column], floors[column]
        present = distinct = 0
        while present < len(ascending) and not np.isnan(ascending[present]):
            distinct += present == 0 or ascending[present] != ascending[present - 1]
            present += 1
        count, slot = 0, -1
        for rank in range(present):
            is_new = rank == 0 or ascending[rank] != ascending[rank - 1]
            if is_new and (distinct <= most or rank * most // present > slot):
                floor[count] = ascending[rank]
                slot = rank * most // present
                count += 1
        bins[column] = count
        for row in range(values.shape[1]):
            value = values[column, row]
            code, span = 0, count
            while span > 1:
                half = span >> 1
                code += half * (floor[code + half] <= value)
                span -= half
            codes[column, row] = count if np.isnan(value) else code
