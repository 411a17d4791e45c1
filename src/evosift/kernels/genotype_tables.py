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

from evosift.kernels.jit import inlined, lean_kernel
from evosift.kernels.simd_variants import (
    LANES,
    WORD_BITS,
    above,
    append_places,
    as_floats,
    load,
    no_bits,
    smaller,
    store,
    zeros,
)

KEEP, GATE, LINK, KIN = range(4)
"""What `scan_pairs` does with a table: keep it, try it at the gate, or test it for linkage or kinship."""
STATES = 4
LONGEST_RUN = 64
"""In words. The rows of a run stay in the processor's cache while a batch of heads reads them."""
PADDING = 16
"""People are summed this many at a time."""

# Counters have eight bits.
_MOST_PEOPLE = 240
_TINY = 1e-3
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
            _transpose(planes, groups, block, stop, rows)
        for start in range(0, heads_before[stop - 1], together):
            batch = min(together, heads_before[stop - 1] - start)
            for run in range(len(weights)):
                for place in range(start, start + batch):
                    head = heads[place]
                    for state in range(levels + 1):
                        if state != commonest[head]:
                            if not block or place >= heads_before[block - 1]:
                                listed = _list_people(
                                    planes, present, runs, run, head, state, head, state, people[end:]
                                )
                                lists[place, run, state, 0], lists[place, run, state, 1] = end, listed
                                end += listed + PADDING
                            first, listed = lists[place, run, state, 0], lists[place, run, state, 1]
                            cell = STATES * (place - start) + state
                            _sum_rows(rows, people[first:], listed, weights, run, sums, totals, cell)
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
                        passed[np.uintp(group), np.uintp(place)] = _passes(table, 3, gate, share)
                    elif job == LINK:
                        passed[group, place] = _is_linked(table, gate[0], gate[1])
                    elif job == KIN:
                        passed[group, place] = _is_kin(table, gate[0])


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
        _transpose(planes, groups, block, stop, rows)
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
                                    listed = _list_people(
                                        planes, present, runs, run, first, one, second, other, people
                                    )
                                    _sum_rows(rows, people, listed, weights, run, sums, totals, cell)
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
                        passed[group, i, j] = _passes(tables[group - block], 9, gate, share)


@inlined
def _transpose(planes: np.ndarray, groups: np.ndarray, block: int, stop: int, rows: np.ndarray) -> None:
    """In a person's row, give each variant the bit `level * groups in a block + group` of its lane."""
    size = WORD_BITS // planes.shape[1]
    for word in range(planes.shape[2]):
        first = WORD_BITS * word
        for group in range(block, stop):
            for lane in range(LANES):
                for level in range(planes.shape[1]):
                    rows[first + level * size + group - block, lane] = planes[
                        groups[group, lane], level, word
                    ]
        shift, mask = 16, 0xFFFF
        while shift:
            for row in range(first, first + WORD_BITS):
                if not row & shift:
                    low, high = _swap(load(rows, (row,)), load(rows, (row + shift,)), shift, mask)
                    store(rows, (row,), low)
                    store(rows, (row + shift,), high)
            shift >>= 1
            mask ^= mask << shift


@inlined
def _swap(low: Any, high: Any, shift: int, mask: int) -> tuple[Any, Any]:
    """One step of transposing a matrix of bits."""
    moved = ((low >> shift) ^ high) & mask
    return low ^ (moved << shift), high ^ moved


@inlined
def _list_people(
    planes: np.ndarray,
    present: np.ndarray,
    runs: np.ndarray,
    run: int,
    first: int,
    one: int,
    second: int,
    other: int,
    people: np.ndarray,
) -> int:
    """List those of a run who are in both states, padded with the empty last row. Returns how many."""
    count = 0
    for word in range(runs[run], runs[run + 1]):
        bits = _in_state(planes, present, first, one, word)
        if second != first:
            bits &= _in_state(planes, present, second, other, word)
        count = append_places(people, count, bits, WORD_BITS * word)
    for spare in range(PADDING):
        people[np.uintp(count + spare)] = WORD_BITS * len(present)
    return count


@inlined
def _in_state(planes: np.ndarray, present: np.ndarray, variant: int, state: int, word: int) -> int:
    row, levels = np.uintp(variant), planes.shape[1]
    if state < levels:
        return planes[row, np.uintp(state), word]
    return present[word] & ~(
        planes[row, 0, word] | planes[row, 1, word] | planes[row, np.uintp(levels - 1), word]
    )


@inlined
def _carry_save(a: Any, b: Any, c: Any) -> tuple[Any, Any]:
    """The sum and the carry of three bits, in every column."""
    odd = a ^ b
    return odd ^ c, (a & b) | (odd & c)


@inlined
def _add_two(ones: Any, rows: np.ndarray, people: np.ndarray, at: int) -> tuple[Any, Any]:
    one, other = people[np.uintp(at)], people[np.uintp(at + 1)]
    return _carry_save(ones, load(rows, (one,)), load(rows, (other,)))


@inlined
def _add_eight(ones: Any, twos: Any, fours: Any, rows: np.ndarray, people: np.ndarray, at: int) -> Any:
    ones, left = _add_two(ones, rows, people, at)
    ones, right = _add_two(ones, rows, people, at + 2)
    twos, early = _carry_save(twos, left, right)
    ones, left = _add_two(ones, rows, people, at + 4)
    ones, right = _add_two(ones, rows, people, at + 6)
    twos, late = _carry_save(twos, left, right)
    fours, eights = _carry_save(fours, early, late)
    return ones, twos, fours, eights


@inlined
def _sum_rows(
    rows: np.ndarray,
    people: np.ndarray,
    listed: int,
    weights: np.ndarray,
    run: int,
    sums: np.ndarray,
    totals: np.ndarray,
    cell: int,
) -> None:
    """Add the listed rows to `sums[cell, moment, bit]`, as Harley and Seal do. Run 0 clears it."""
    for moment in range(weights.shape[1]):
        totals[cell, moment] = listed * weights[run, moment] + (totals[cell, moment] if run else 0)
        for bit in range(0 if run else WORD_BITS):
            store(sums, (cell, moment, bit), zeros())
    for start in range(0, listed, _MOST_PEOPLE):
        # Each holds one binary digit of all 512 counts.
        d0 = d1 = d2 = d3 = d4 = d5 = d6 = d7 = no_bits()
        for at in range(start, min(start + _MOST_PEOPLE, listed), PADDING):
            d0, d1, d2, left = _add_eight(d0, d1, d2, rows, people, at)
            d0, d1, d2, right = _add_eight(d0, d1, d2, rows, people, at + 8)
            d3, carry = _carry_save(d3, left, right)
            d4, carry = d4 ^ carry, d4 & carry
            d5, carry = d5 ^ carry, d5 & carry
            d6, d7 = d6 ^ carry, d7 ^ (d6 & carry)
        # Transposed, the k-th holds the counts of the k-th bits of all bytes.
        (d0, d4), (d1, d5) = _swap(d0, d4, 4, 0x0F0F0F0F), _swap(d1, d5, 4, 0x0F0F0F0F)
        (d2, d6), (d3, d7) = _swap(d2, d6, 4, 0x0F0F0F0F), _swap(d3, d7, 4, 0x0F0F0F0F)
        (d0, d2), (d1, d3) = _swap(d0, d2, 2, 0x33333333), _swap(d1, d3, 2, 0x33333333)
        (d4, d6), (d5, d7) = _swap(d4, d6, 2, 0x33333333), _swap(d5, d7, 2, 0x33333333)
        (d0, d1), (d2, d3) = _swap(d0, d1, 1, 0x55555555), _swap(d2, d3, 1, 0x55555555)
        (d4, d5), (d6, d7) = _swap(d4, d5, 1, 0x55555555), _swap(d6, d7, 1, 0x55555555)
        counts = d0, d1, d2, d3, d4, d5, d6, d7
        for moment in range(weights.shape[1]):
            weight = weights[run, moment]
            for bit in range(8):
                for shift in range(0, WORD_BITS, 8):
                    place = cell, moment, shift + bit
                    store(sums, place, load(sums, place) + as_floats((counts[bit] >> shift) & 255) * weight)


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


@inlined
def _passes(table: np.ndarray, rows: int, gate: np.ndarray, share: Any) -> int:
    """Whether the cells explain enough of the scores beyond what rows and then columns do.

    That sum of squares is near chi-squared where nothing interacts. It must exceed `share` of a floor that
    rises with the degrees of freedom. `gate` holds the floor's base and slope, and the imaginary people
    who damp the smallest cells.
    """
    explained = zeros()
    for moment in range(1, len(table)):
        left = middle = right = left_size = middle_size = right_size = zeros()
        for level in range(rows):
            row = level + level // 3
            a, b, c = load(table, (0, row, 0)), load(table, (0, row, 1)), load(table, (0, row, 2))
            x, y = load(table, (moment, row, 0)), load(table, (moment, row, 1))
            z = load(table, (moment, row, 2))
            mean = (x + y + z) / (a + b + c + _TINY)
            x, y, z = x - a * mean, y - b * mean, z - c * mean
            explained += _squares(x, y, z, a + gate[2], b + gate[2], c + gate[2])
            left, middle, right = left + x, middle + y, right + z
            left_size, middle_size, right_size = left_size + a, middle_size + b, right_size + c
        explained -= _squares(
            left, middle, right, left_size + gate[2], middle_size + gate[2], right_size + gate[2]
        )
    # Most tables fail even the floor for one degree of freedom.
    passed = above(explained, share * (gate[0] + gate[1]))
    return (
        passed & above(explained, share * (gate[0] + gate[1] * _freedom(table, rows))) if passed else passed
    )


@inlined
def _squares(x: Any, y: Any, z: Any, a: Any, b: Any, c: Any) -> Any:
    """x^2 / a + y^2 / b + z^2 / c, with one division."""
    return ((x * x * b + y * y * a) * c + z * z * (a * b)) / (a * b * c)


@inlined
def _freedom(table: np.ndarray, rows: int) -> Any:
    """Filled cells less filled rows and columns, plus one."""
    freedom = left = middle = right = zeros()
    for level in range(rows):
        row = level + level // 3
        a, b, c = load(table, (0, row, 0)), load(table, (0, row, 1)), load(table, (0, row, 2))
        freedom += smaller(a, 1) + smaller(b, 1) + smaller(c, 1) - smaller(a + b + c, 1)
        left, middle, right = left + a, middle + b, right + c
    return freedom - smaller(left, 1) - smaller(middle, 1) - smaller(right, 1) + 1


@inlined
def _is_linked(table: np.ndarray, lowest_r2: float, fewest_people: float) -> int:
    people = x = y = xx = xy = yy = zeros()
    for row in range(3):
        for column in range(3):
            # Centring on the middle level keeps the sums small enough for single precision.
            count, one, other = load(table, (0, row, column)), row - 1, column - 1
            people, x, y = people + count, x + count * one, y + count * other
            xx, xy, yy = xx + count * (one * one), xy + count * (one * other), yy + count * (other * other)
    covariance = xy - x * y / people
    r2 = covariance * covariance / ((xx - x * x / people) * (yy - y * y / people) + _TINY)
    return above(r2, lowest_r2) & above(people + 1, fewest_people)


@inlined
def _is_kin(table: np.ndarray, lowest: float) -> int:
    """KING's robust kinship, where the planes are those of people and their bits are variants."""
    distance = first_mixed = second_mixed = zeros()
    for row in range(3):
        first_mixed += load(table, (0, 1, row))
        second_mixed += load(table, (0, row, 1))
        for column in range(3):
            distance += load(table, (0, row, column)) * (row - column) ** 2
    return above(smaller(first_mixed, second_mixed) * (2 - 4 * lowest), distance)
