"""Random trees, and typed subtree crossover. Each call draws from its own seed."""

from typing import Any

import numpy as np

from evosift.kernels.jit import helper, kernel
from evosift.kernels.nodes import ARITY, NUMBER, OPERATION_MASK, TAKES_NUMBERS


@helper
def _draw(state: np.ndarray, bound: int | np.int64) -> np.int64:
    """A number below `bound`, by Steele, Lea and Flood's SplitMix64."""
    state[0] += np.uint64(0x9E3779B97F4A7C15)
    mixed = (state[0] ^ state[0] >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ mixed >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return np.int64((mixed >> np.uint64(32)) * np.uint64(bound) >> np.uint64(32))


@kernel
def grow_trees(
    trees: np.ndarray,
    heights: np.ndarray,
    full: np.ndarray,
    nodes: np.ndarray,
    bounds: np.ndarray,
    state: np.ndarray,
) -> None:
    """Fill zeroed rows with random truth-valued trees no higher than `heights`, and `full` ones where marked.

    `bounds` divides `nodes` into truth leaves, truth functions, number leaves and number functions.
    """
    width = trees.shape[1]
    slots = np.empty(width + 2, np.int64)
    for tree in range(len(trees)):
        # An open slot holds twice the height left, plus one if it wants a number.
        slots[0] = 2 * heights[tree]
        pending, length = 1, 0
        while pending:
            pending -= 1
            height, group = slots[pending] >> 1, 2 * (slots[pending] & 1)
            has_room = length + 3 * pending + 7 <= width
            wants_function = (
                height > 0 and has_room and (full[tree] or length == 0 or _draw(state, np.int64(2)) == 0)
            )
            if bounds[group + 1] == bounds[group] or (
                wants_function and bounds[group + 2] > bounds[group + 1]
            ):
                group += 1
            node = nodes[bounds[group] + _draw(state, bounds[group + 1] - bounds[group])]
            while height <= 0 or not has_room:
                # With no truth leaf to end on, a comparison of number leaves does.
                if group != 1 or TAKES_NUMBERS[node & OPERATION_MASK]:
                    break
                node = nodes[bounds[1] + _draw(state, bounds[2] - bounds[1])]
            trees[tree, length] = node
            length += 1
            for _ in range(ARITY[node & OPERATION_MASK]):
                slots[pending] = 2 * max(height - 1, 0) + TAKES_NUMBERS[node & OPERATION_MASK]
                pending += 1


@helper
def _end(trees: np.ndarray, tree: int, start: Any) -> int:
    pending = 1
    while pending:
        pending += ARITY[trees[tree, start] & OPERATION_MASK] - 1
        start += 1
    return start


@helper
def _pick(
    trees: np.ndarray, tree: int, kind: np.int64, internal: np.bool, state: np.ndarray, found: np.ndarray
) -> int:
    """A random node of a kind (0 truth, 1 number, 2 either), internal or leaf if possible; -1 if none."""
    preferred, others, last = np.int64(0), np.int64(0), len(found) - 1
    for position in range(trees.shape[1]):
        operation = trees[tree, position] & OPERATION_MASK
        if operation == 0:
            break
        fits = kind == 2 or kind == (operation >= NUMBER)
        is_preferred = (ARITY[operation] > 0) == internal
        found[preferred] = found[last - others] = position
        preferred += fits & is_preferred
        others += fits & (not is_preferred)
    if preferred:
        return found[_draw(state, preferred)]
    return found[last - _draw(state, others)] if others else -1


@helper
def _height(trees: np.ndarray, tree: int, length: int, heights: np.ndarray) -> int:
    top = -1
    for position in range(length - 1, -1, -1):
        height = 0
        for _ in range(ARITY[trees[tree, position] & OPERATION_MASK]):
            height = max(height, heights[top] + 1)
            top -= 1
        top += 1
        heights[top] = height
    return heights[0]


@kernel
def graft_subtrees(
    hosts: np.ndarray,
    donors: np.ndarray,
    children: np.ndarray,
    internal_rate: float,
    max_height: int,
    state: np.ndarray,
) -> None:
    """Fill zeroed rows with each host, one subtree replaced by one of the same type from its donor.

    Where the child would be too long or too high, it is a copy of the host.
    """
    width = hosts.shape[1]
    scratch = np.empty(2 * max(width, donors.shape[1]) + 2, np.int64)
    # Plain constants would each compile another copy of the helpers.
    either, root, thousand = np.int64(2), np.int64(0), np.int64(1000)
    for tree in range(len(hosts)):
        cut = _pick(hosts, tree, either, _draw(state, thousand) < thousand * internal_rate, state, scratch)
        kind = np.int64((hosts[tree, cut] & OPERATION_MASK) >= NUMBER)
        start = _pick(donors, tree, kind, _draw(state, thousand) < thousand * internal_rate, state, scratch)
        if start < 0:
            # The donor has no number, so move back to a truth value and give that the whole donor.
            while (hosts[tree, cut] & OPERATION_MASK) >= NUMBER:
                cut -= 1
            start = 0
        stop, resume, length = (
            _end(donors, tree, start),
            _end(hosts, tree, cut),
            _end(hosts, tree, root),
        )
        total = length - (resume - cut) + (stop - start)
        if total <= width:
            for position in range(total):
                if position < cut:
                    children[tree, position] = hosts[tree, position]
                elif position < cut + stop - start:
                    children[tree, position] = donors[tree, start + position - cut]
                else:
                    children[tree, position] = hosts[tree, position + length - total]
        if total > width or (total > max_height + 1 and _height(children, tree, total, scratch) > max_height):
            for position in range(width):
                children[tree, position] = hosts[tree, position]
