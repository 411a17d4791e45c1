"""Sums of many rows of bits, column by column, with carry-save adders. See `genotype_tables`."""

from typing import Any

import numpy as np

from evosift.kernels.jit import inlined
from evosift.kernels.simd_variants import (
    LANES,
    WORD_BITS,
    append_places,
    as_floats,
    load,
    no_bits,
    store,
    zeros,
)

PADDING = 16
"""People are summed this many at a time."""
# Counters have eight bits.
_MOST_PEOPLE = 240


@inlined
def transpose_block(planes: np.ndarray, groups: np.ndarray, block: int, stop: int, rows: np.ndarray) -> None:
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
def list_people(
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
def sum_rows(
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
