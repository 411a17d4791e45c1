"""Hill climbing on trees: fits their constants, prunes them, and finds the column that one lacks."""

from collections.abc import Iterator
from itertools import accumulate

import numpy as np

from evosift.caching import cached_property
from evosift.kernels.nodes import (
    ADD,
    AND,
    ARITY,
    CONDITION,
    CONSTANT,
    COUNT,
    GREATER,
    LESS,
    NOT,
    NUMBER,
    OPERATION_MASK,
    OR,
    REFERENCE_ROWS,
    SAME,
    unpack,
)
from evosift.search.trees.grammar import (
    ALL_COMPARISONS,
    FUNCTION,
    JOINS,
    PLAIN_COMPARISONS,
    RELATIONS,
    ZERO,
    comparison,
)
from evosift.search.trees.space import TreeFitness, TreeSpace

Edit = tuple[int, int, np.ndarray]
"""Replace the nodes from start to stop by each row of an array."""

_MENTIONS = (CONDITION, NUMBER)
_BOUNDARY_ROWS = 6
_MOST_LEAVES_TO_PAIR = 40


def every_choice(*choices: np.ndarray | int) -> np.ndarray:
    """Every way to take one node from each argument, a row each."""
    arrays = [np.atleast_1d(choice) for choice in choices]
    rows = np.empty((*map(len, arrays), len(arrays)), np.int64)
    for axis, array in enumerate(arrays):
        rows[..., axis] = array.reshape(-1, *[1] * (len(arrays) - 1 - axis))
    return rows.reshape(-1, len(arrays))


def padded(fragments: list[np.ndarray], width: int) -> np.ndarray:
    """Stack arrays of whole trees into a population."""
    return apply_edits(np.empty(0, np.int64), [(0, 0, fragment) for fragment in fragments], width)


def apply_edits(nodes: np.ndarray, edits: list[Edit], width: int) -> np.ndarray:
    edits = [
        (start, stop, rows)
        for start, stop, rows in edits
        if len(nodes) + start - stop + rows.shape[1] <= width
    ]
    trees = np.zeros((sum(len(rows) for *_, rows in edits), width), np.int64)
    first = 0
    for start, stop, rows in edits:
        block, middle = trees[first : first + len(rows)], start + rows.shape[1]
        block[:, :start], block[:, start:middle] = nodes[:start], rows
        block[:, middle : middle + len(nodes) - stop] = nodes[stop:]
        first += len(rows)
    return trees


def subtree_stops(nodes: np.ndarray) -> list[int]:
    """For each node, the position just past its subtree."""
    stops = [0] * len(nodes)
    for position, arity in reversed(list(enumerate(ARITY[nodes & OPERATION_MASK].tolist()))):
        stops[position] = position + 1
        for _ in range(arity):
            stops[position] = stops[stops[position]]
    return stops


def prunings(nodes: np.ndarray) -> Iterator[Edit]:
    """Each subtree replaced by one inside it of the same type."""
    stops, is_number = subtree_stops(nodes), ((nodes & OPERATION_MASK) >= NUMBER).tolist()
    for start, stop in enumerate(stops):
        inner = start + 1
        while inner < stop:
            if is_number[inner] == is_number[start]:
                yield start, stop, nodes[None, inner : stops[inner]]
                inner = stops[inner]
            else:
                inner += 1


class Moves:
    """The trees one step from a given one, bringing in only the columns at `places`."""

    def __init__(self, space: TreeSpace, places: np.ndarray, paired: bool = False) -> None:
        """If `paired`, a step may also bring in two columns at once."""
        self._space, self._paired = space, paired
        self._places, offered = places, space.medium.on(places)
        self._leaves, self._answers = offered.both_ways, offered.nodes[offered.opposites == 0]
        self._numbers = space.numbers(places)

    @cached_property
    def _joins(self) -> list[np.ndarray]:
        """Prefixes that join one more condition to the subtree after them."""
        joins = [every_choice(JOINS, self._leaves), every_choice(JOINS, FUNCTION[NOT], self._answers)]
        joins.append(every_choice(FUNCTION[NOT]))
        if self._paired:
            leaves = self._space.coarse.on(self._places).both_ways[:_MOST_LEAVES_TO_PAIR]
            pairs = leaves[np.transpose(np.triu_indices(len(leaves), 1))]
            joins += [
                np.column_stack([np.tile(order, (len(pairs), 1)), pairs])
                for order in (JOINS[:2], JOINS[1::-1])
            ]
        return joins

    def __call__(self, nodes: np.ndarray) -> Iterator[Edit]:
        yield from prunings(nodes)
        for start, stop in enumerate(subtree_stops(nodes)):
            operation, place, low, high = unpack(int(nodes[start]))
            if operation < NUMBER:
                yield from ((start, start, joins) for joins in self._joins)
            if operation < NUMBER and self._paired:
                yield start, stop, every_choice(PLAIN_COMPARISONS, self._numbers, self._numbers)
            if operation == CONDITION:
                yield start, stop, np.concatenate([self._space.all_leaves(place), self._leaves])[:, None]
                yield from (
                    (start, stop, rows)
                    for rows in self._comparisons(place, low or high + 1, GREATER if low else LESS)
                )
            elif operation in (AND, OR, SAME):
                yield start, start + 1, JOINS[:, None]
            elif operation in RELATIONS:
                yield start, start + 1, ALL_COMPARISONS[:, None]
                yield start + 1, start + 1, every_choice(FUNCTION[ADD], FUNCTION[COUNT], self._leaves)
            elif operation in (NUMBER, CONSTANT):
                yield start, stop, np.append(self._numbers, ZERO)[:, None]
                yield start, start, every_choice(FUNCTION[ADD], self._numbers)

    def _comparisons(self, place: int, cut: int, relation: int) -> Iterator[np.ndarray]:
        """A cut on a number turned into a comparison with another column, or a cut on their sum."""
        space = self._space
        if not space.is_number[place] or space.conditions.binned.bins[space.columns[place]] <= 2:
            return
        own = space.numbers(np.array([place]))
        # Rows next to the old cut give offsets that keep the new comparison close to it.
        distances = np.abs(space.codes[place, : min(REFERENCE_ROWS, len(space.rows))] - (cut - 0.5))
        near = comparison(relation, np.argsort(distances, kind="stable")[:_BOUNDARY_ROWS])
        yield every_choice(np.concatenate([PLAIN_COMPARISONS, near]), own, self._numbers)
        yield every_choice(near, FUNCTION[ADD], own, self._numbers, ZERO)


def _fitting(nodes: np.ndarray, edits: Iterator[Edit], max_size: int) -> list[Edit]:
    """The edits that leave a tree within the size. All rows of an edit but a constant's have one size."""
    before = [0, *accumulate(node & OPERATION_MASK in _MENTIONS for node in nodes.tolist())]
    spare = max_size - before[-1]
    if spare > 1:
        return list(edits)
    return [
        (start, stop, rows)
        for start, stop, rows in edits
        if len(rows)
        and sum(node & OPERATION_MASK in _MENTIONS for node in rows[-1].tolist())
        <= spare + before[stop] - before[start]
    ]


def climb(
    tree: np.ndarray, score: float, moves: Moves, fitness: TreeFitness, seen: set[bytes], steps: int = 12
) -> tuple[np.ndarray, float]:
    """Take the best step until none improves, or the tree is one of those `seen` with these moves."""
    for _ in range(steps):
        if tree.tobytes() in seen:
            break
        seen.add(tree.tobytes())
        nodes = tree[tree != 0]
        neighbours = fitness.raced(
            apply_edits(nodes, _fitting(nodes, moves(nodes), fitness.max_size), len(tree)), score
        )
        scores = fitness(neighbours)
        if scores.max(initial=-np.inf) <= score + 1e-9:
            break
        tree, score = neighbours[scores.argmax()], float(scores.max())
    return tree, score
