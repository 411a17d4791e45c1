"""Finds the condition on each column that would most improve a fitted model."""

import numpy as np

from evosift.kernels.jit import helper, kernel

ABOVE, BELOW, LEVEL, LEVELS = range(4)
"""The forms of a split at a code: bins from it up, bins under it, that bin alone, or a marked set."""
_WHOLE, _BELOW, _ABOVE, _BINS = np.arange(4)


@helper
def _gain(sums: np.ndarray, side: np.integer, ridge: float) -> float:
    """The second-order gain in log-likelihood if one row of `sums` and the rest get their own points."""
    gain = 0.0
    for channel in range(0, sums.shape[1], 2):
        slope, curvature = sums[side, channel], sums[side, channel + 1]
        other_slope, other_curvature = sums[_WHOLE, channel] - slope, sums[_WHOLE, channel + 1] - curvature
        contrast = slope * other_curvature - other_slope * curvature
        total = sums[_WHOLE, channel + 1] + 1e-12
        gain += contrast * contrast / (total * (curvature * other_curvature + ridge * total))
    return gain / 2


@helper
def _best_set(sums: np.ndarray, costs: np.ndarray, ridge: float, price: float, marked: np.ndarray) -> float:
    """Rank the answers by how they pull one channel, and try the top few from each end. Marks the best."""
    width, bins, best = sums.shape[1], len(marked) - 1, -np.inf
    ranking, keys = np.empty(bins, np.int64), np.empty(bins)
    for end in range(width):
        channel, sign, ranked = end // 2 * 2, 1 - end % 2 * 2, 0
        centre = sums[_WHOLE, channel] / (sums[_WHOLE, channel + 1] + 1e-12)
        for code in range(bins):
            curvature = sums[_BINS + code, channel + 1]
            pull = sign * (sums[_BINS + code, channel] - centre * curvature) / (curvature + 1.0)
            if pull > 0:
                index = ranked
                while index and keys[index - 1] < pull:
                    keys[index], ranking[index] = keys[index - 1], ranking[index - 1]
                    index -= 1
                keys[index], ranking[index] = pull, code
                ranked += 1
        for other in range(width):
            sums[_ABOVE, other] = 0.0
        bits, taken = 0.0, 0
        for index in range(ranked):
            for other in range(width):
                sums[_ABOVE, other] += sums[_BINS + ranking[index], other]
            bits += costs[index]
            gain = _gain(sums, _ABOVE, ridge) - price * bits
            if index and gain > best:
                best, taken = gain, index + 1
        if taken:
            for code in range(bins + 1):
                marked[code] = False
            for index in range(taken):
                marked[ranking[index]] = True
    return best


@kernel
def best_splits(
    codes: np.ndarray,
    starts: np.ndarray,
    is_nominal: np.ndarray,
    costs: np.ndarray,
    derivatives: np.ndarray,
    regions: np.ndarray,
    columns: np.ndarray,
    ridge: float,
    price: float,
    gains: np.ndarray,
    splits: np.ndarray,
    marked: np.ndarray | None,
) -> None:
    """For each region (a row of Booleans) and column, the best split's net gain in nats, form and code.

    `derivatives` is rows by (slope, curvature) for each channel. `costs` has, laid out by `starts`, the bits
    of a cut at each bin, of that bin alone, and of adding it to a set; each bit costs `price` nats.
    `marked[region]` gets the best set of answers of each nominal column. If it is None, as for a table with
    none, Numba does not compile that part.
    """
    width = derivatives.shape[1]
    most = 1
    for column in columns:
        most = max(most, starts[column + 1] - starts[column])
    sums = np.empty((_BINS + most, width))
    whole, below, above, histogram = sums[_WHOLE], sums[_BELOW], sums[_ABOVE], sums[_BINS:]
    rows = np.empty(codes.shape[1], np.uint64)
    for region in range(len(regions)):
        size = 0
        for row in range(codes.shape[1]):
            rows[size] = row
            size += regions[region, row]
        for channel in range(width):
            whole[channel] = 0.0
            for index in range(size):
                whole[channel] += derivatives[rows[index], channel]
        for place in range(len(columns)):
            column = columns[place]
            start, bins = starts[column], starts[column + 1] - starts[column] - 1
            for code in range(bins + 1):
                for channel in range(width):
                    histogram[code, channel] = 0.0
            if width == 2:
                for index in range(size):
                    row = rows[index]
                    histogram[codes[column, row], 0] += derivatives[row, 0]
                    histogram[codes[column, row], 1] += derivatives[row, 1]
            else:
                for index in range(size):
                    row = rows[index]
                    code = codes[column, row]
                    for channel in range(width):
                        histogram[code, channel] += derivatives[row, channel]
            best, form, where = -np.inf, 0, 0
            has_gaps = histogram[bins, 1] > 0
            for channel in range(width):
                below[channel] = 0.0
            for code in range(bins + 1):
                if histogram[code, 1] > 0 and costs[1, start + code] < np.inf:
                    gain = _gain(sums, _BINS + code, ridge) - price * costs[1, start + code]
                    if gain > best:
                        best, form, where = gain, LEVEL, code
                if below[1] > 0 and costs[0, start + code] < np.inf:
                    gain = _gain(sums, _BELOW, ridge) - price * costs[0, start + code]
                    if gain > best:
                        best, form, where = gain, BELOW, code
                    if has_gaps:
                        for channel in range(width):
                            above[channel] = whole[channel] - below[channel] - histogram[bins, channel]
                        gain = _gain(sums, _ABOVE, ridge) - price * costs[0, start + code]
                        if gain > best:
                            best, form, where = gain, ABOVE, code
                for channel in range(width):
                    below[channel] += histogram[code, channel]
            if marked is not None and is_nominal[column] and bins > 2:
                own = slice(start, start + bins + 1)
                gain = _best_set(sums, costs[2, own], ridge, price, marked[region, own])
                if gain > best:
                    best, form = gain, LEVELS
            gains[region, place], splits[region, place, 0], splits[region, place, 1] = best, form, where
