"""Families of small trees, the best of each of which is worth climbing from."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations

import numpy as np

from evosift.kernels.nodes import ADD, COUNT, GREATER, REFERENCE_ROWS, SAME, column_of, unpack
from evosift.search.trees.climbing import every_choice
from evosift.search.trees.grammar import (
    ALL_COMPARISONS,
    FUNCTION,
    JOINS,
    NO_OFFSET,
    PLAIN_COMPARISONS,
    ZERO,
    comparison,
)
from evosift.search.trees.space import TreeSpace

Family = list[np.ndarray]
"""Arrays of whole trees, a tree a row."""

_SOME_COMPARISONS = comparison(GREATER, np.arange(NO_OFFSET, 16))
_MOST_TALLIED_ANSWERS = 7
_MOST_PARTNERS = 128


def parity_chains(space: TreeSpace, parities: list[np.ndarray]) -> Family:
    """The scan's combinations as they are."""
    chains = [space.leaves(space.within(found)) for found in parities]
    return [np.column_stack([np.full_like(chain[:, 1:], FUNCTION[SAME]), chain]) for chain in chains]


def hidden_comparisons(space: TreeSpace, pairs: np.ndarray) -> Family:
    """The scan's pairs with a cut widened to a comparison or sum: `a = (x > y)` shows as `a = (x > 4)`."""
    ranges, bins = space.within(pairs), space.conditions.binned.bins
    leaves, places = space.leaves(ranges).ravel(), space.place_of[ranges.column[:, ::-1]].ravel()
    is_graded = space.is_number & (bins[space.columns] > 2)
    leaves, places = np.unique([leaves[is_graded[places]], places[is_graded[places]]], axis=1)
    partners = space.numbers(np.flatnonzero(is_graded)[:_MOST_PARTNERS])
    index = np.arange(len(leaves))
    plain = every_choice(FUNCTION[SAME], index, PLAIN_COMPARISONS[:2], 0, partners)
    sums = every_choice(FUNCTION[SAME], index, 0, FUNCTION[ADD], 0, partners, ZERO)
    for trees, own in ((plain, 3), (sums, 4)):
        trees[:, own], trees[:, 1] = space.numbers(places)[trees[:, 1]], leaves[trees[:, 1]]
    # Each sum is cut just under its median among the reference rows.
    first = space.values[:, : min(REFERENCE_ROWS, len(space.rows))]
    pairs, pair = np.unique(column_of(sums[:, 4]) * len(first) + column_of(sums[:, 5]), return_inverse=True)
    totals = first[pairs // len(first)] + first[pairs % len(first)]
    cuts = np.sort(totals, axis=1)[:, (first.shape[1] - 1) * 9 // 20, None]
    sums[:, 2] = comparison(GREATER, (totals == cuts).argmax(axis=1))[pair]
    return [plain, sums]


def small_trees(space: TreeSpace, places: np.ndarray) -> Family:
    """Ways to join the coarse conditions of a few columns, or to compare them."""
    offered, numbers = [space.coarse.on(place) for place in places], space.numbers(places)
    trees = [
        every_choice(JOINS, first.both_ways, second.both_ways) for first, second in combinations(offered, 2)
    ]
    tests = [
        every_choice(np.append(_SOME_COMPARISONS, PLAIN_COMPARISONS), *pair)
        for pair in combinations(numbers, 2)
    ]
    sums = [every_choice(_SOME_COMPARISONS, FUNCTION[ADD], *pair, ZERO) for pair in combinations(numbers, 2)]
    trees += tests + sums
    if len(places) > 2:
        most = 6 if len(places) < 5 else 3
        trees.append(
            every_choice(*[FUNCTION[SAME]] * (len(places) - 1), *(leaves.nodes[:most] for leaves in offered))
        )
        for inner in (np.vstack(found) for found in (tests, sums) if found and len(places) == 3):
            outer = every_choice(FUNCTION[SAME], space.coarse.on(places).nodes, np.arange(len(inner)))
            trees.append(np.column_stack([outer[:, :2], inner[outer[:, 2]]]))
    return trees


def tallies(space: TreeSpace, places: np.ndarray) -> Iterator[np.ndarray]:
    """How many of the first few columns have one answer, or their lowest or highest, against a constant.

    Such counts are common in questionnaires, and no short path of single steps leads to one.
    """
    binned = space.conditions.binned
    by_answer: dict[object, list[int]] = defaultdict(list)
    for place in places.tolist():
        column, bins = space.columns[place], binned.bins[space.columns[place]]
        if not 2 <= bins <= _MOST_TALLIED_ANSWERS:
            continue
        answers = binned.table.columns[column].levels or binned.floors[column, :bins].tolist()
        leaves = {
            low: leaf
            for leaf in space.all_leaves(place).tolist()[::-1]
            for _, _, low, high in [unpack(leaf)]
            if low == high < bins
        }
        for code, leaf in leaves.items():
            for key in (answers[code], *[(code == 0,)] * (code in (0, bins - 1))):
                by_answer[key] += [FUNCTION[COUNT], leaf]
    comparisons = ALL_COMPARISONS[::6]
    for terms in dict.fromkeys(map(tuple, by_answer.values())):
        for count in range(3, len(terms) // 2 + 1):
            tally = [*[FUNCTION[ADD]] * (count - 1), *terms[: 2 * count], ZERO]
            yield np.column_stack([comparisons, np.tile(tally, (len(comparisons), 1))])
