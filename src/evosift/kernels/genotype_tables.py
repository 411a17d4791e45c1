"""Tables of pairs and triples of three-level columns, and the gate that most of them fail.

`planes[variant, level, word]` has a bit for each person at that level. A variant has one state more than it
has planes: level 2 if there are two, and a missing call if there are three. People are sorted into `runs`
of words whose members have the same outcome, and `weights[run, moment]` is what each adds to a cell: 1 for
moment 0, and a standardised score of the outcome for each further moment.

A head, which is one variant or a pair, is crossed with a block of variants at once. The block is transposed
into a row of 512 bits for each person. The rows of the people in each of the head's states are summed
column by column, with carry-save adders. A variant's commonest state is never summed, since the margins
give it, so a pair reads about two fifths of the people and a triple a sixth.

A table is indexed `[slot, moment, row, column, lane]`. Lanes are a group of sixteen variants of the block,
and columns their levels. Rows are the head's states: for a pair of variants, four times the first's plus
the second's.
"""

from typing import Any

import numpy as np

from evosift.kernels.bits import popcount
from evosift.kernels.jit import inlined, kernel
from evosift.kernels.simd_variants import (
    LANES,
    WORD_BITS,
    above,
    as_floats,
    load,
    no_bits,
    smaller,
    store,
    store_eight,
    zeros,
)

KEEP, GATE, LINK, KIN = range(4)
"""What `scan_pairs` does with a table: keep it, try it at the gate, or test it for linkage or kinship."""
STATES = 4
LONGEST_RUN = 64
"""In words. The rows of a run stay in the processor's cache while `HEADS_AT_ONCE` heads read them."""
HEADS_AT_ONCE = 16

# Counters have eight bits, and take eight people at a time.
_MOST_PEOPLE = 248
_TINY = 1e-3
# Numba compiles a function again for each literal that it is passed.
_index: Any = np.intp
_SET_BITS = np.array(
    [int.from_bytes(bytes(bit for bit in range(8) if byte >> bit & 1), "little") for byte in range(256)],
    np.uint64,
)


def block_width(planes: int) -> int:
    """How many variants fit in a row."""
    return WORD_BITS // planes * LANES


@kernel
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
    job: int,
    rising: bool,
    rows: np.ndarray,
    people: np.ndarray,
    sums: np.ndarray,
    totals: np.ndarray,
    tables: np.ndarray,
    passed: np.ndarray,
) -> None:
    """Cross `heads` with `groups` of sixteen variants. Sets a bit a lane in `passed[group, head]`.

    If `rising`, both are in rising order, and groups that lie wholly before a head are skipped.
    """
    levels, zero = planes.shape[1], _index(0)
    size = WORD_BITS // levels
    for block in range(0, len(groups), size):
        stop = min(block + size, len(groups))
        count = _count_below(heads, groups[stop - 1, LANES - 1]) if rising else len(heads)
        if count:
            _transpose(planes, groups, block, stop, rows)
        for start in range(0, count, HEADS_AT_ONCE):
            batch = min(HEADS_AT_ONCE, count - start)
            for run in range(len(weights)):
                for at in range(batch):
                    head = heads[start + at]
                    for state in range(levels + 1):
                        if state != commonest[head]:
                            listed = _list_people(
                                planes, present, runs, run, head, state, head, state, people
                            )
                            _sum_rows(rows, people, listed, weights, run, sums, totals, STATES * at + state)
            for at in range(batch):
                head = heads[start + at]
                for group in range(block, stop):
                    if rising and head >= groups[group, LANES - 1]:
                        continue
                    slot = group * len(heads) + start + at if job == KEEP else zero
                    _fill_rows(
                        sums,
                        totals,
                        STATES * at,
                        group - block,
                        levels,
                        commonest[head],
                        lane_margins,
                        group,
                        zero,
                        tables,
                        slot,
                        zero,
                    )
                    if job == GATE:
                        share = load(lane_scale, (group,)) * gate_scale[head]
                        passed[group, start + at] = _passes(tables, 3, gate, share)
                    elif job == LINK:
                        passed[group, start + at] = _is_linked(tables, gate[0], gate[1])
                    elif job == KIN:
                        passed[group, start + at] = _is_kin(tables, gate[0])


@kernel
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
    rows: np.ndarray,
    people: np.ndarray,
    sums: np.ndarray,
    totals: np.ndarray,
    tables: np.ndarray,
    passed: np.ndarray,
) -> None:
    """Cross pairs with `groups`, given each member's tables. Sets `passed[group, first, second]`."""
    levels, zero = planes.shape[1], _index(0)
    size = WORD_BITS // levels
    for block in range(0, len(groups), size):
        stop = min(block + size, len(groups))
        _transpose(planes, groups, block, stop, rows)
        for j in range(_count_below(seconds, groups[stop - 1, LANES - 1])):
            second = seconds[j]
            count = _count_below(firsts, second)
            for start in range(0, count, HEADS_AT_ONCE):
                batch = min(HEADS_AT_ONCE, count - start)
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
                    for group in range(block, stop):
                        if second >= groups[group, LANES - 1]:
                            continue
                        ik, jk = group * len(firsts) + i, group * len(seconds) + j
                        for one in range(levels + 1):
                            if one != commonest[first]:
                                cell = STATES * (STATES * at + one)
                                _fill_rows(
                                    sums,
                                    totals,
                                    cell,
                                    group - block,
                                    levels,
                                    commonest[second],
                                    first_third,
                                    ik,
                                    one,
                                    tables,
                                    zero,
                                    STATES * one,
                                )
                        _fill_commonest(second_third, jk, levels, commonest[first], tables)
                        share = load(lane_scale, (group,)) * (gate_scale[first] * gate_scale[second])
                        passed[group, i, j] = _passes(tables, 9, gate, share)


@inlined
def _count_below(variants: np.ndarray, limit: int) -> int:
    count = len(variants)
    while count and variants[count - 1] >= limit:
        count -= 1
    return count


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
        for bit in range(0, WORD_BITS, 8):
            byte = np.uint64(bits >> bit & 255)
            store_eight(people, count, _SET_BITS[byte], WORD_BITS * word + bit)
            count += popcount(byte)
    store_eight(people, count, 0, WORD_BITS * len(present))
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
        for at in range(start, min(start + _MOST_PEOPLE, listed), 8):
            d0, left = _add_two(d0, rows, people, at)
            d0, right = _add_two(d0, rows, people, at + 2)
            d1, fours = _carry_save(d1, left, right)
            d0, left = _add_two(d0, rows, people, at + 4)
            d0, right = _add_two(d0, rows, people, at + 6)
            d1, carry = _carry_save(d1, left, right)
            d2, carry = _carry_save(d2, fours, carry)
            d3, carry = d3 ^ carry, d3 & carry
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
    group: int,
    levels: int,
    commonest: int,
    margins: np.ndarray,
    margin_slot: int,
    margin_row: int,
    tables: np.ndarray,
    slot: int,
    row: int,
) -> None:
    """Write a row for each state of one variant. The commonest gets what the others leave of the margin."""
    size = LANES if levels == 2 else WORD_BITS // 3
    for moment in range(sums.shape[1]):
        left = load(margins, (margin_slot, moment, margin_row, 0))
        middle = load(margins, (margin_slot, moment, margin_row, 1))
        right = load(margins, (margin_slot, moment, margin_row, 2))
        for state in range(levels + 1):
            if state != commonest:
                at = cell + state
                a, b = load(sums, (at, moment, group)), load(sums, (at, moment, size + group))
                c = (
                    totals[np.uintp(at), moment] - (a + b)
                    if levels == 2
                    else load(sums, (at, moment, 2 * size + group))
                )
                _store_row(tables, slot, moment, row + state, a, b, c)
                left, middle, right = left - a, middle - b, right - c
        _store_row(tables, slot, moment, row + commonest, left, middle, right)


@inlined
def _store_row(tables: np.ndarray, slot: int, moment: int, row: int, a: Any, b: Any, c: Any) -> None:
    store(tables, (slot, moment, row, 0), a)
    store(tables, (slot, moment, row, 1), b)
    store(tables, (slot, moment, row, 2), c)


@inlined
def _fill_commonest(
    second_third: np.ndarray, jk: int, levels: int, commonest: int, tables: np.ndarray
) -> None:
    """Write a triple's rows for the first member's commonest state."""
    for moment in range(tables.shape[1]):
        for other in range(3):
            for column in range(3):
                rest = load(second_third, (jk, moment, other, column))
                for one in range(levels + 1):
                    if one != commonest:
                        rest -= load(tables, (0, moment, STATES * one + other, column))
                store(tables, (0, moment, STATES * commonest + other, column), rest)


@inlined
def _passes(tables: np.ndarray, rows: int, gate: np.ndarray, share: Any) -> int:
    """Whether the cells explain enough of the scores beyond what rows and then columns do.

    That sum of squares is near chi-squared where nothing interacts. It must exceed `share` of a floor that
    rises with the degrees of freedom. `gate` holds the floor's base and slope, and the imaginary people
    who damp the smallest cells.
    """
    explained = zeros()
    for moment in range(1, tables.shape[1]):
        left = middle = right = left_size = middle_size = right_size = zeros()
        for level in range(rows):
            row = level + level // 3
            a, b, c = load(tables, (0, 0, row, 0)), load(tables, (0, 0, row, 1)), load(tables, (0, 0, row, 2))
            x, y = load(tables, (0, moment, row, 0)), load(tables, (0, moment, row, 1))
            z = load(tables, (0, moment, row, 2))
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
        passed & above(explained, share * (gate[0] + gate[1] * _freedom(tables, rows))) if passed else passed
    )


@inlined
def _squares(x: Any, y: Any, z: Any, a: Any, b: Any, c: Any) -> Any:
    """x^2 / a + y^2 / b + z^2 / c, with one division."""
    return ((x * x * b + y * y * a) * c + z * z * (a * b)) / (a * b * c)


@inlined
def _freedom(tables: np.ndarray, rows: int) -> Any:
    """Filled cells less filled rows and columns, plus one."""
    freedom = left = middle = right = zeros()
    for level in range(rows):
        row = level + level // 3
        a, b, c = load(tables, (0, 0, row, 0)), load(tables, (0, 0, row, 1)), load(tables, (0, 0, row, 2))
        freedom += smaller(a, 1) + smaller(b, 1) + smaller(c, 1) - smaller(a + b + c, 1)
        left, middle, right = left + a, middle + b, right + c
    return freedom - smaller(left, 1) - smaller(middle, 1) - smaller(right, 1) + 1


@inlined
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


@inlined
def _is_kin(tables: np.ndarray, lowest: float) -> int:
    """KING's robust kinship, where the planes are those of people and their bits are variants."""
    distance = first_mixed = second_mixed = zeros()
    for row in range(3):
        first_mixed += load(tables, (0, 0, 1, row))
        second_mixed += load(tables, (0, 0, row, 1))
        for column in range(3):
            distance += load(tables, (0, 0, row, column)) * (row - column) ** 2
    return above(smaller(first_mixed, second_mixed) * (2 - 4 * lowest), distance)
