"""Tables of pairs and triples of three-level columns, sixteen at a time, and the gate that most of them fail.

`planes[variant, level, word]` has a bit for each person at that level. People are sorted into `runs` of words
whose members have the same outcome, and `weights[run, moment]` is what each adds to a cell: 1 for moment 0,
and a standardised score of the outcome for each further moment. A table is indexed
`[slot, moment, row, column, lane]`: lanes are sixteen variants, columns their levels, and rows the levels
of the head, which is one variant or a pair.

Without gaps, 4 cells of a pair and 8 of a triple are counted, and margins give the rest. With gaps no margin
applies to the people who have all the calls, so every cell is counted.
"""

from typing import Any

import numpy as np

from evosift.kernels.jit import helper, kernel
from evosift.kernels.simd_variants import (
    LANES,
    above,
    add_shared_bits,
    load,
    new_tally,
    smaller,
    store,
    total,
    zeros,
)

KEEP, GATE, LINK = range(3)
"""What `scan_pairs` does with a table: keep it, try it at the gate, or test it for linkage."""

_TINY = 1e-3


@kernel
def scan_pairs(
    planes: np.ndarray,
    gaps: np.ndarray,
    runs: np.ndarray,
    weights: np.ndarray,
    gate_scale: np.ndarray,
    gate: np.ndarray,
    margins: np.ndarray,
    heads: np.ndarray,
    blocks: np.ndarray,
    job: int,
    lanes: np.ndarray,
    lane_margins: np.ndarray,
    tables: np.ndarray,
    passed: np.ndarray,
) -> None:
    """Cross `heads` with `blocks` of sixteen variants. Sets a bit a lane in `passed[block, head]`."""
    for block in range(len(blocks)):
        block_has_gaps = _gather(planes, gaps, gate_scale, blocks, block, lanes, lane_margins)
        for lane in range(LANES):
            for moment in range(weights.shape[1]):
                for level in range(3):
                    lane_margins[1 + moment, level, lane] = margins[blocks[block, lane], moment, level]
        for position in range(len(heads)):
            head = heads[position]
            if job == GATE and head >= blocks[block, LANES - 1]:
                break
            slot = block * len(heads) + position if job == KEEP else 0
            if block_has_gaps or gaps[head]:
                _count_rows(planes, head, lanes, runs, weights, tables, slot, 0)
            else:
                _count_corner(planes, head, lanes, runs, weights, tables, slot, 0)
                for moment in range(weights.shape[1]):
                    _finish_rows(tables, slot, moment, 0, margins[head, moment, 0], margins[head, moment, 1])
                    for column in range(3):
                        whole = load(lane_margins, (1 + moment, column))
                        _finish_cell(tables, slot, moment, 2, 1, column, whole)
            if job == GATE:
                share = load(lane_margins, (0, 0)) * gate_scale[head]
                passed[block, position] = _passes(tables, 3, gate, share)
            elif job == LINK:
                passed[block, position] = _is_linked(tables, gate[0], gate[1])


@kernel
def scan_triples(
    planes: np.ndarray,
    gaps: np.ndarray,
    runs: np.ndarray,
    weights: np.ndarray,
    gate_scale: np.ndarray,
    gate: np.ndarray,
    firsts: np.ndarray,
    seconds: np.ndarray,
    blocks: np.ndarray,
    first_second: np.ndarray,
    first_third: np.ndarray,
    second_third: np.ndarray,
    lanes: np.ndarray,
    lane_gate_scale: np.ndarray,
    heads: np.ndarray,
    tables: np.ndarray,
    passed: np.ndarray,
) -> None:
    """Cross pairs with `blocks`, given the three sets of pair tables. Sets `passed[block, first, second]`."""
    for block in range(len(blocks)):
        block_has_gaps = _gather(planes, gaps, gate_scale, blocks, block, lanes, lane_gate_scale)
        for i in range(len(firsts)):
            first = firsts[i]
            for j in range(len(seconds)):
                second = seconds[j]
                if not first < second < blocks[block, LANES - 1]:
                    continue
                if block_has_gaps or gaps[first] or gaps[second]:
                    _intersect(planes, first, second, 3, heads)
                    for level in range(3):
                        _count_rows(heads, level, lanes, runs, weights, tables, 0, 3 * level)
                else:
                    _intersect(planes, first, second, 2, heads)
                    for level in range(2):
                        _count_corner(heads, level, lanes, runs, weights, tables, 0, 3 * level)
                    ij, ik, jk = (
                        j // LANES * len(firsts) + i,
                        block * len(firsts) + i,
                        block * len(seconds) + j,
                    )
                    _finish_triple(tables, first_second, ij, j % LANES, first_third, ik, second_third, jk)
                share = load(lane_gate_scale, (0, 0)) * (gate_scale[first] * gate_scale[second])
                passed[block, i, j] = _passes(tables, 9, gate, share)


@helper
def _gather(
    planes: np.ndarray,
    gaps: np.ndarray,
    gate_scale: np.ndarray,
    blocks: np.ndarray,
    block: int,
    lanes: np.ndarray,
    lane_gate_scale: np.ndarray,
) -> bool:
    """Lay a block's variants side by side, word by word. Returns whether any has gaps."""
    has_gaps = False
    for lane in range(LANES):
        variant = blocks[block, lane]
        has_gaps |= gaps[variant]
        lane_gate_scale[0, 0, lane] = gate_scale[variant]
        for level in range(planes.shape[1]):
            for word in range(planes.shape[2]):
                lanes[level, word, lane] = planes[variant, level, word]
    return has_gaps


@helper
def _intersect(planes: np.ndarray, first: int, second: int, levels: int, heads: np.ndarray) -> None:
    for one in range(levels):
        for other in range(levels):
            for word in range(planes.shape[2]):
                heads[one, other, word] = planes[first, one, word] & planes[second, other, word]


@helper
def _count_corner(
    heads: np.ndarray,
    head: int,
    lanes: np.ndarray,
    runs: np.ndarray,
    weights: np.ndarray,
    tables: np.ndarray,
    slot: int,
    row: int,
) -> None:
    """Count the first two levels of a head against the first two of the lanes."""
    for run in range(len(weights)):
        a = b = c = d = new_tally()
        for word in range(runs[run], runs[run + 1]):
            left, right = load(lanes, (0, word)), load(lanes, (1, word))
            upper, lower = heads[head, 0, word], heads[head, 1, word]
            a, b = add_shared_bits(a, left, upper), add_shared_bits(b, right, upper)
            c, d = add_shared_bits(c, left, lower), add_shared_bits(d, right, lower)
        for moment in range(weights.shape[1]):
            weight = weights[run, moment]
            _add(tables, (slot, moment, row, 0), run, total(a) * weight)
            _add(tables, (slot, moment, row, 1), run, total(b) * weight)
            _add(tables, (slot, moment, row + 1, 0), run, total(c) * weight)
            _add(tables, (slot, moment, row + 1, 1), run, total(d) * weight)


@helper
def _count_rows(
    heads: np.ndarray,
    head: int,
    lanes: np.ndarray,
    runs: np.ndarray,
    weights: np.ndarray,
    tables: np.ndarray,
    slot: int,
    row: int,
) -> None:
    """Count all three levels of a head against all three of the lanes."""
    for run in range(len(weights)):
        for level in range(3):
            a = b = c = new_tally()
            for word in range(runs[run], runs[run + 1]):
                bits = heads[head, level, word]
                a = add_shared_bits(a, load(lanes, (0, word)), bits)
                b = add_shared_bits(b, load(lanes, (1, word)), bits)
                c = add_shared_bits(c, load(lanes, (2, word)), bits)
            for moment in range(weights.shape[1]):
                weight = weights[run, moment]
                _add(tables, (slot, moment, row + level, 0), run, total(a) * weight)
                _add(tables, (slot, moment, row + level, 1), run, total(b) * weight)
                _add(tables, (slot, moment, row + level, 2), run, total(c) * weight)


@helper
def _add(tables: np.ndarray, cell: tuple[int, ...], run: int, amount: Any) -> None:
    store(tables, cell, load(tables, cell) + amount if run else amount)


@helper
def _finish_rows(tables: np.ndarray, slot: int, moment: int, row: int, upper: float, lower: float) -> None:
    """Fill the last column of two rows from their totals."""
    for at, whole in ((row, upper), (row + 1, lower)):
        rest = load(tables, (slot, moment, at, 0)) + load(tables, (slot, moment, at, 1))
        store(tables, (slot, moment, at, 2), whole - rest)


@helper
def _finish_cell(
    tables: np.ndarray, slot: int, moment: int, row: int, step: int, column: int, whole: Any
) -> None:
    """Fill a cell from the total that it makes with the cells one and two steps above it."""
    rest = load(tables, (slot, moment, row - step, column)) + load(
        tables, (slot, moment, row - 2 * step, column)
    )
    store(tables, (slot, moment, row, column), whole - rest)


@helper
def _finish_triple(
    tables: np.ndarray,
    first_second: np.ndarray,
    ij: int,
    lane: int,
    first_third: np.ndarray,
    ik: int,
    second_third: np.ndarray,
    jk: int,
) -> None:
    for moment in range(tables.shape[1]):
        for level in range(2):
            upper, lower = first_second[ij, moment, level, 0, lane], first_second[ij, moment, level, 1, lane]
            _finish_rows(tables, 0, moment, 3 * level, upper, lower)
            for column in range(3):
                _finish_cell(
                    tables,
                    0,
                    moment,
                    3 * level + 2,
                    1,
                    column,
                    load(first_third, (ik, moment, level, column)),
                )
        for level in range(3):
            for column in range(3):
                _finish_cell(
                    tables, 0, moment, 6 + level, 3, column, load(second_third, (jk, moment, level, column))
                )


@helper
def _passes(tables: np.ndarray, rows: int, gate: np.ndarray, share: Any) -> int:
    """Whether the cells explain enough of the scores beyond what rows and then columns do.

    That sum of squares is near chi-squared where nothing interacts. It must exceed `share` of a floor that
    rises with the degrees of freedom. `gate` holds the floor's base and slope, and the imaginary people
    who damp the smallest cells.
    """
    explained = freedom = zeros()
    for moment in range(1, tables.shape[1]):
        freedom = left = middle = right = left_size = middle_size = right_size = zeros()
        for row in range(rows):
            a, b, c = load(tables, (0, 0, row, 0)), load(tables, (0, 0, row, 1)), load(tables, (0, 0, row, 2))
            x, y = load(tables, (0, moment, row, 0)), load(tables, (0, moment, row, 1))
            z = load(tables, (0, moment, row, 2))
            size = a + b + c
            mean = (x + y + z) / (size + _TINY)
            x, y, z = x - a * mean, y - b * mean, z - c * mean
            explained += x * x / (a + gate[2]) + y * y / (b + gate[2]) + z * z / (c + gate[2])
            left, middle, right = left + x, middle + y, right + z
            left_size, middle_size, right_size = left_size + a, middle_size + b, right_size + c
            freedom += smaller(a, 1) + smaller(b, 1) + smaller(c, 1) - smaller(size, 1)
        for rest, size in ((left, left_size), (middle, middle_size), (right, right_size)):
            explained -= rest * rest / (size + gate[2])
            freedom -= smaller(size, 1)
    return above(explained, share * (gate[0] + gate[1] * (freedom + 1)))


@helper
def _is_linked(tables: np.ndarray, lowest_r2: float, fewest_people: float) -> int:
    people = x = y = xx = xy = yy = zeros()
    for row in range(3):
        for column in range(3):
            # Centring on the middle level keeps the sums small enough for single precision.
            count, one, other = load(tables, (0, 0, row, column)), row - 1, column - 1
            people, x, y = people + count, x + count * one, y + count * other
            xx, xy, yy = xx + count * (one * one), xy + count * (one * other), yy + count * (other * other)
    covariance = xy - x * y / people
    r2 = covariance * covariance / ((xx - x * x / people) * (yy - y * y / people) + _TINY)
    return above(r2, lowest_r2) & above(people + 1, fewest_people)
