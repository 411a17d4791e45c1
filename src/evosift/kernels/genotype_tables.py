"""Tables of pairs and triples of three-level columns, and the gate that most of them fail.

`planes[variant, level, word]` has a bit for each person at that level. A variant has one state more than it
has planes: level 2 if there are two, and a missing call if there are three. People are sorted into `runs`
of words whose members have the same outcome, and `weights[run, moment]` is what each adds to a cell: 1 for
moment 0, and a standardised score of the outcome for each further moment.

A head, which is one variant or a pair, is crossed with a block of variants at once. The block is transposed
into a row of 512 bits for each person. The rows of the people in each of the head's states are summed
column by column, with carry-save adders. A variant's commonest state is never summed, since the margins
give it, so a pair reads about two fifths of the people and a triple a sixth.

A table is indexed `[head, group, moment, row, column, lane]`. Lanes are a group of sixteen variants of the
block, and columns their levels. Rows are the head's states: for a pair of variants, four times the first's
plus the second's.
"""

from typing import Any

import numpy as np

from evosift.kernels.column_sums import PADDING, list_people, sum_rows, transpose_block
from evosift.kernels.jit import inlined, lean_kernel
from evosift.kernels.simd_variants import (
    LANES,
    WORD_BITS,
    load,
    store,
)
from evosift.kernels.table_gates import is_kin, is_linked, passes_gate

KEEP, GATE, LINK, KIN = range(4)
"""What `scan_pairs` does with a table: keep it, try it at the gate, or test it for linkage or kinship."""
STATES = 4
LONGEST_RUN = 64
"""In words. The rows of a run stay in the processor's cache while a batch of heads reads them."""

# Numba compiles a function again for each literal that it is passed.
_index: Any = np.intp


def block_width(planes: int) -> int:
    """How many variants fit in a row."""
    return WORD_BITS // planes * LANES


@lean_kernel
def scan_pairs(
    planes: np.ndarray,
    present: np.ndarray,
    commonest: np.ndarray,
    runs: np.ndarray,
    weights: np.ndarray,
    gate_scale: np.ndarray,
    gate: np.ndarray,
    heads: np.ndarray,
    groups: np.ndarray,
    lane_scale: np.ndarray,
    lane_margins: np.ndarray,
    heads_before: np.ndarray,
    job: int,
    lists: np.ndarray,
    rows: np.ndarray,
    people: np.ndarray,
    sums: np.ndarray,
    totals: np.ndarray,
    tables: np.ndarray,
    passed: np.ndarray,
) -> None:
    """Cross each of the `groups` of sixteen variants with its first `heads_before[group]` heads, at least.

    Sets a bit a lane in `passed[group, head]`. `lists[head, run, state]` is a start and a length in `people`.
    """
    levels, zero = planes.shape[1], _index(0)
    size, together = WORD_BITS // levels, len(sums) // STATES
    # The heads' lists serve every block.
    end = zero
    for block in range(0, len(groups), size):
        stop = min(block + size, len(groups))
        if heads_before[stop - 1]:
            transpose_block(planes, groups, block, stop, rows)
        for start in range(0, heads_before[stop - 1], together):
            batch = min(together, heads_before[stop - 1] - start)
            for run in range(len(weights)):
                for place in range(start, start + batch):
                    head = heads[place]
                    for state in range(levels + 1):
                        if state != commonest[head]:
                            if not block or place >= heads_before[block - 1]:
                                listed = list_people(
                                    planes, present, runs, run, head, state, head, state, people[end:]
                                )
                                lists[place, run, state, 0], lists[place, run, state, 1] = end, listed
                                end += listed + PADDING
                            first, listed = lists[place, run, state, 0], lists[place, run, state, 1]
                            cell = STATES * (place - start) + state
                            sum_rows(rows, people[first:], listed, weights, run, sums, totals, cell)
            for at in range(batch):
                place, head = start + at, heads[start + at]
                own = tables[place if job == KEEP else zero, block if job == KEEP else zero :]
                _fill_rows(
                    sums,
                    totals,
                    STATES * at,
                    levels,
                    commonest[head],
                    lane_margins[block:stop],
                    zero,
                    own,
                    zero,
                    zero,
                )
                for group in range(block, stop):
                    table, share = own[np.uintp(group - block)], load(lane_scale, (group,)) * gate_scale[head]
                    if job == GATE:
                        passed[np.uintp(group), np.uintp(place)] = passes_gate(table, 3, gate, share)
                    elif job == LINK:
                        passed[group, place] = is_linked(table, gate[0], gate[1])
                    elif job == KIN:
                        passed[group, place] = is_kin(table, gate[0])


@lean_kernel
def scan_triples(
    planes: np.ndarray,
    present: np.ndarray,
    commonest: np.ndarray,
    runs: np.ndarray,
    weights: np.ndarray,
    gate_scale: np.ndarray,
    gate: np.ndarray,
    firsts: np.ndarray,
    seconds: np.ndarray,
    groups: np.ndarray,
    lane_scale: np.ndarray,
    first_third: np.ndarray,
    second_third: np.ndarray,
    firsts_before: np.ndarray,
    seconds_before: np.ndarray,
    rows: np.ndarray,
    people: np.ndarray,
    sums: np.ndarray,
    totals: np.ndarray,
    tables: np.ndarray,
    passed: np.ndarray,
) -> None:
    """The same for pairs as heads, given each member's tables. Sets `passed[group, first, second]`."""
    levels = planes.shape[1]
    size, together = WORD_BITS // levels, len(sums) // STATES**2
    for block in range(0, len(groups), size):
        stop = min(block + size, len(groups))
        transpose_block(planes, groups, block, stop, rows)
        for j in range(seconds_before[stop - 1]):
            second, skipped = seconds[j], _index(0)
            while j >= seconds_before[block + skipped]:
                skipped += 1
            for start in range(0, firsts_before[j], together):
                batch = min(together, firsts_before[j] - start)
                for run in range(len(weights)):
                    for at in range(batch):
                        first = firsts[start + at]
                        for one in range(levels + 1):
                            for other in range(levels + 1):
                                if one != commonest[first] and other != commonest[second]:
                                    cell = STATES * (STATES * at + one) + other
                                    listed = list_people(
                                        planes, present, runs, run, first, one, second, other, people
                                    )
                                    sum_rows(rows, people, listed, weights, run, sums, totals, cell)
                for at in range(batch):
                    i, first = start + at, firsts[start + at]
                    for one in range(levels + 1):
                        if one != commonest[first]:
                            cell, margins = STATES * (STATES * at + one), first_third[i, block:stop]
                            _fill_rows(
                                sums,
                                totals,
                                cell,
                                levels,
                                commonest[second],
                                margins,
                                one,
                                tables,
                                STATES * one,
                                skipped,
                            )
                    _fill_commonest(second_third[j, block:stop], levels, commonest[first], tables, skipped)
                    for group in range(block + skipped, stop):
                        share = load(lane_scale, (group,)) * (gate_scale[first] * gate_scale[second])
                        passed[group, i, j] = passes_gate(tables[group - block], 9, gate, share)


@inlined
def _fill_rows(
    sums: np.ndarray,
    totals: np.ndarray,
    cell: int,
    levels: int,
    commonest: int,
    margins: np.ndarray,
    margin_row: int,
    tables: np.ndarray,
    row: int,
    skipped: int,
) -> None:
    """Write a row for each state of one variant. The commonest gets what the others leave of the margin."""
    one, other = _index(commonest == 0), 2 - _index(commonest == 2)
    for moment in range(sums.shape[1]):
        for group in range(skipped, len(margins)):
            a, b, c = _load_sums(sums, totals, cell + one, moment, group, levels)
            _store_row(tables, group, moment, row + one, a, b, c)
            x, y, z = _load_sums(sums, totals, cell + other, moment, group, levels)
            _store_row(tables, group, moment, row + other, x, y, z)
            a, b, c = a + x, b + y, c + z
            if levels == 3:
                x, y, z = _load_sums(sums, totals, cell + 3, moment, group, levels)
                _store_row(tables, group, moment, row + 3, x, y, z)
                a, b, c = a + x, b + y, c + z
            x, y, z = _load_row(margins, group, moment, margin_row)
            _store_row(tables, group, moment, row + commonest, x - a, y - b, z - c)


@inlined
def _load_sums(sums: np.ndarray, totals: np.ndarray, cell: int, moment: int, group: int, levels: int) -> Any:
    if levels == 3:
        size = WORD_BITS // 3
        return (
            load(sums, (cell, moment, group)),
            load(sums, (cell, moment, size + group)),
            load(sums, (cell, moment, 2 * size + group)),
        )
    a, b = load(sums, (cell, moment, group)), load(sums, (cell, moment, WORD_BITS // 2 + group))
    return a, b, totals[np.uintp(cell), np.uintp(moment)] - (a + b)


@inlined
def _load_row(tables: np.ndarray, group: int, moment: int, row: int) -> Any:
    return (
        load(tables, (group, moment, row, 0)),
        load(tables, (group, moment, row, 1)),
        load(tables, (group, moment, row, 2)),
    )


@inlined
def _store_row(tables: np.ndarray, group: int, moment: int, row: int, a: Any, b: Any, c: Any) -> None:
    store(tables, (group, moment, row, 0), a)
    store(tables, (group, moment, row, 1), b)
    store(tables, (group, moment, row, 2), c)


@inlined
def _fill_commonest(
    second_third: np.ndarray, levels: int, commonest: int, tables: np.ndarray, skipped: int
) -> None:
    """Write a triple's rows for the first member's commonest state."""
    one, other = STATES * (commonest == 0), STATES * (2 - (commonest == 2))
    for moment in range(tables.shape[1]):
        for group in range(skipped, len(second_third)):
            for row in range(3):
                for column in range(3):
                    rest = load(tables, (group, moment, one + row, column)) + load(
                        tables, (group, moment, other + row, column)
                    )
                    if levels == 3:
                        rest += load(tables, (group, moment, 3 * STATES + row, column))
                    whole = load(second_third, (group, moment, row, column))
                    store(tables, (group, moment, STATES * commonest + row, column), whole - rest)
