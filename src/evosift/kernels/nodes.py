"""A tree is a row of `int64` nodes in prefix order, padded with zeros. A node packs these fields:

operation  what it does
cost       its share of the tree's code length, in eighths of a bit
signless   set on a condition that costs one bit less where only the rule's polarity depends on its direction
column     the column that a leaf reads
low, high  a condition's range of codes. `low` is also a constant's value and, in a comparison, one plus the
           row whose left minus right is the comparison's offset (0: no offset)
"""

import numpy as np

END, CONDITION, NOT, AND, OR, SAME, LESS, GREATER, EQUAL, NUMBER, CONSTANT, ADD, COUNT = range(13)
"""Operations from NUMBER on give numbers; the others give truth values."""
ARITY = np.array([0, 0, 1, 2, 2, 2, 2, 2, 2, 0, 0, 2, 1])
TAKES_NUMBERS = np.array([operation in (LESS, GREATER, EQUAL, ADD) for operation in range(13)])

OPERATION_MASK = 15
COST_SHIFT, COST_MASK = 4, 511
SIGNLESS_SHIFT = 13
COLUMN_SHIFT, COLUMN_MASK = 14, 2**20 - 1
LOW_SHIFT, HIGH_SHIFT, CODE_MASK = 34, 48, 2**14 - 1

LARGEST_CONSTANT = 3
REFERENCE_ROWS = 64
"""Offsets are taken from this many first rows, so they are always in range and cheap to name."""

Field = int | np.ndarray


def node(
    operation: Field,
    bits: float | np.ndarray,
    *,
    column: Field = 0,
    low: Field = 0,
    high: Field = 0,
    signless: Field = 0,
) -> np.ndarray:
    """Pack nodes. The fields broadcast."""
    cost = np.ceil(np.multiply(bits, 8)).astype(np.int64)
    fields = (signless, SIGNLESS_SHIFT), (column, COLUMN_SHIFT), (low, LOW_SHIFT), (high, HIGH_SHIFT)
    return operation + (cost << COST_SHIFT) + sum(np.int64(value) << shift for value, shift in fields)


def unpack(packed: int) -> tuple[int, int, int, int]:
    """A node's operation, column, low and high."""
    low, high = packed >> LOW_SHIFT & CODE_MASK, packed >> HIGH_SHIFT & CODE_MASK
    return packed & OPERATION_MASK, packed >> COLUMN_SHIFT & COLUMN_MASK, low, high


def column_of(packed: np.ndarray) -> np.ndarray:
    return packed >> COLUMN_SHIFT & COLUMN_MASK
