"""The nodes that trees are made of. Their costs form a prefix code: the L of a tree's evidence."""

import numpy as np

from evosift.kernels.nodes import (
    ADD,
    AND,
    CONSTANT,
    COUNT,
    EQUAL,
    GREATER,
    LARGEST_CONSTANT,
    LESS,
    NOT,
    OR,
    REFERENCE_ROWS,
    SAME,
    Field,
    node,
)

# The chances of the operations of each type add up to one. Where the two operands can change places, both
# spellings are one rule, which gets their summed chance.
LEAF_BITS = -np.log2(0.46)
NUMBER_BITS = -np.log2(0.5)
_CHANCES = {NOT: 0.06, AND: 2 * 0.11, OR: 2 * 0.11, SAME: 2 * 0.12, ADD: 2 * 0.15, COUNT: 0.15}
_COMPARISON_CHANCE = 2 * 0.14 / 3

FUNCTION = {operation: int(node(operation, -np.log2(chance))) for operation, chance in _CHANCES.items()}
ZERO = int(node(CONSTANT, -np.log2(0.1)))
SMALL_CONSTANTS = node(CONSTANT, -np.log2(0.1 / LARGEST_CONSTANT), low=np.arange(1, LARGEST_CONSTANT + 1))
RELATIONS = np.array([LESS, GREATER, EQUAL])
NO_OFFSET = -1

_OPERATIONS = {
    "and": [AND],
    "or": [OR],
    "not": [NOT],
    "<": [LESS],
    ">": [GREATER],
    "=": [SAME, EQUAL],
    "+": [ADD],
}


def comparison(relation: Field, reference_row: Field) -> np.ndarray:
    """Comparisons whose offset evens the two sides in the reference row. One bit says if there is one."""
    return node(relation, 1 - np.log2(_COMPARISON_CHANCE), low=np.add(reference_row, 1))


JOINS = np.array([FUNCTION[AND], FUNCTION[OR], FUNCTION[SAME]])
PLAIN_COMPARISONS = comparison(RELATIONS, NO_OFFSET)
ALL_COMPARISONS = comparison(RELATIONS[:, None], np.arange(NO_OFFSET, REFERENCE_ROWS)).ravel()


def function_nodes(functions: tuple[str, ...], fitted: bool) -> tuple[np.ndarray, np.ndarray]:
    """The truth-valued and the number-valued functions to draw from, repeated in proportion."""
    operations = [operation for name in functions for operation in _OPERATIONS[name]]
    references = np.full(2 * REFERENCE_ROWS, NO_OFFSET)
    references[1::2] = np.arange(REFERENCE_ROWS) if fitted else NO_OFFSET
    truths = [
        comparison(operation, references)
        if operation in RELATIONS
        else np.full(len(references), FUNCTION[operation])
        for operation in operations
        if operation != ADD
    ]
    numbers = [FUNCTION[ADD]] * 2 * (ADD in operations) + [FUNCTION[COUNT]]
    return np.concatenate([np.empty(0, np.int64), *truths]), np.array(numbers)
