"""Evaluates a population of trees on packed rows."""

import numpy as np

from evosift.kernels import simd_rows
from evosift.kernels.bits import popcount
from evosift.kernels.jit import helper, lean_kernel
from evosift.kernels.nodes import (
    ADD,
    AND,
    CODE_MASK,
    COLUMN_MASK,
    COLUMN_SHIFT,
    CONDITION,
    CONSTANT,
    COST_MASK,
    COST_SHIFT,
    COUNT,
    EQUAL,
    HIGH_SHIFT,
    LARGEST_CONSTANT,
    LESS,
    LOW_SHIFT,
    NOT,
    NUMBER,
    OPERATION_MASK,
    OR,
    SAME,
    SIGNLESS_SHIFT,
)

BLOCK_WORDS = 16
"""Rows go through a tree 1,024 at a time, so that its operands stay in the first-level cache."""
_WORD_OF_NUMBERS = 64 * 8


def workspace(width: int) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The stacks that `count_true_rows` needs for trees of `width` nodes. The first numbers are constants."""
    depth = width // 2 + 2
    numbers = np.empty((LARGEST_CONSTANT + 1 + depth, 64 * BLOCK_WORDS))
    numbers[: LARGEST_CONSTANT + 1] = np.arange(LARGEST_CONSTANT + 1)[:, None]
    return np.empty((depth, BLOCK_WORDS), np.uint64), numbers, np.empty(depth, np.int64), np.empty(width)


@lean_kernel
def count_true_rows(
    trees: np.ndarray,
    codes: np.ndarray,
    values: np.ndarray,
    classes: np.ndarray,
    max_size: int,
    stacks: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray],
    counts: np.ndarray,
    bits: np.ndarray,
    sizes: np.ndarray,
) -> None:
    """For each tree, add up the rows of each class where it holds, and give its code length and its size.

    `codes` and `values` are columns by rows, padded to whole words; `classes` is classes by words, and may
    cover only the first rows. A tree above `max_size` is only measured.
    """
    truths, numbers, addresses, offsets = stacks
    code_start, value_start = np.int64(codes.ctypes.data), np.int64(values.ctypes.data)
    number_start, rows = np.int64(numbers.ctypes.data), codes.shape[1]
    for tree in range(len(trees)):
        length = _measure(trees, tree, addresses, bits, sizes)
        for first in range(0, classes.shape[1] * (sizes[tree] <= max_size), BLOCK_WORDS):
            words = min(BLOCK_WORDS, classes.shape[1] - first)
            truth = number = -1
            for position in range(length - 1, -1, -1):
                node = trees[tree, position]
                operation, low = node & OPERATION_MASK, node >> LOW_SHIFT & CODE_MASK
                cell = (node >> COLUMN_SHIFT & COLUMN_MASK) * rows + first * 64
                if operation == CONDITION:
                    truth += 1
                    high = node >> HIGH_SHIFT & CODE_MASK
                    for word in range(words):
                        truths[truth, word] = simd_rows.in_range(
                            (code_start + 2 * cell + 128 * word, low, high)
                        )
                elif operation == NOT:
                    for word in range(BLOCK_WORDS):
                        truths[truth, word] = ~truths[truth, word]
                elif operation <= SAME:
                    truth -= 1
                    for word in range(BLOCK_WORDS):
                        a, b = truths[truth, word], truths[truth + 1, word]
                        truths[truth, word] = (
                            a & b if operation == AND else a | b if operation == OR else ~(a ^ b)
                        )
                elif operation <= EQUAL:
                    left, right = addresses[number], addresses[number - 1]
                    number -= 2
                    truth += 1
                    if operation == LESS:
                        left, right = right, left
                    if first == 0:
                        offsets[position] = _offset(left, right, low, tree, bits)
                    for word in range(words):
                        operands = (
                            left + word * _WORD_OF_NUMBERS,
                            right + word * _WORD_OF_NUMBERS,
                            offsets[position],
                        )
                        if operation == EQUAL:
                            truths[truth, word] = simd_rows.differs_by(operands)
                        else:
                            truths[truth, word] = simd_rows.exceeds(operands)
                elif operation == NUMBER:
                    number += 1
                    addresses[number] = value_start + 8 * cell
                elif operation == CONSTANT:
                    number += 1
                    addresses[number] = number_start + low * BLOCK_WORDS * _WORD_OF_NUMBERS
                else:
                    number += 1 if operation == COUNT else -1
                    out = number_start + (LARGEST_CONSTANT + 1 + number) * BLOCK_WORDS * _WORD_OF_NUMBERS
                    if operation == ADD:
                        left, right = addresses[number + 1], addresses[number]
                        for step in range(0, words * _WORD_OF_NUMBERS, _WORD_OF_NUMBERS):
                            simd_rows.add((out + step, left + step, right + step))
                    else:
                        for word in range(words):
                            simd_rows.spread((out + word * _WORD_OF_NUMBERS, truths[truth, word]))
                        truth -= 1
                    addresses[number] = out
            for label in range(len(classes)):
                total = 0
                for word in range(words):
                    total += popcount(truths[0, word] & classes[label, np.uint64(first + word)])
                counts[tree, label] += total


@helper
def _measure(trees: np.ndarray, tree: int, signless: np.ndarray, bits: np.ndarray, sizes: np.ndarray) -> int:
    """Set a tree's code length, offsets aside, and its size. Returns its number of nodes."""
    length = eighths = size = 0
    # Conditions that reach the root through SAME alone: turning one round only negates the whole rule.
    pending, in_chain = 1, 1
    while pending:
        node = trees[tree, length]
        operation = node & OPERATION_MASK
        pending -= 1
        if length:
            in_chain = signless[pending]
        eighths += (node >> COST_SHIFT & COST_MASK) - 8 * (in_chain & node >> SIGNLESS_SHIFT)
        size += operation in (CONDITION, NUMBER)
        if operation not in (CONDITION, NUMBER, CONSTANT):
            for _ in range(1 if operation in (NOT, COUNT) else 2):
                signless[pending] = in_chain if operation == SAME else 0
                pending += 1
        length += 1
    bits[tree], sizes[tree] = eighths / 8, size
    return length


@helper
def _offset(left: int, right: int, reference: int, tree: int, bits: np.ndarray) -> float:
    """A comparison's offset. Naming it costs less the more of the reference rows share it."""
    if reference == 0:
        return 0.0
    offset = simd_rows.number_at((left + 8 * (reference - 1),)) - simd_rows.number_at(
        (right + 8 * (reference - 1),)
    )
    bits[tree] += np.log2(64 / max(popcount(simd_rows.differs_by((left, right, offset))), 1))
    return offset if np.isfinite(offset) else 0.0
