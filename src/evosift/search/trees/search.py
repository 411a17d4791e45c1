"""From promising columns to the best rule of each size."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

import numpy as np
from numpy.random import Generator

from evosift.kernels.nodes import ADD, AND, COUNT, OR, SAME, unpack
from evosift.search.budget import Budget
from evosift.search.conditions import Conditions
from evosift.search.interactions import Leads, Recorder
from evosift.search.trees.evolution import evolve_trees
from evosift.search.trees.grammar import ALL_COMPARISONS, FUNCTION, NO_OFFSET, RELATIONS, ZERO, comparison
from evosift.search.trees.polish import Moves, apply_edits, climb, combinations, padded, prunings
from evosift.search.trees.settings import TreeSettings
from evosift.search.trees.space import TreeFitness, TreeSpace

_SURVIVORS = 10
_MOST_COLUMNS = 200
_STARTS = 4
_JOINS = np.array([FUNCTION[AND], FUNCTION[OR], FUNCTION[SAME]])


def search_rules(
    conditions: Conditions,
    labels: np.ndarray,
    credit: float,
    leads: Leads,
    max_size: int,
    budget: Budget,
    rng: Generator,
    record: Recorder,
) -> TreeFitness:
    """Climb from the best leads, evolve the results over the surviving columns, then climb over all columns."""
    settings = TreeSettings(max_nodes=max(32, 3 * min(max_size, 80) + 2))
    settings = replace(settings, population=int(settings.population * max(budget.effort, 0.5)))
    hit_columns = (conditions.coarse.column[parity].tolist() for parity in leads.parities[::-1])
    everything = np.unique(conditions.coarse.column).tolist()
    ranked = list(dict.fromkeys(chain(*leads.subsets, *hit_columns, everything)))[:_MOST_COLUMNS]
    space = TreeSpace(conditions, np.array(ranked), rng)
    fitness = TreeFitness(space, labels, credit, max_size, settings.max_nodes)

    seen: set[bytes] = set()
    survivors = np.arange(min(_SURVIVORS, len(ranked)))
    climbed = [
        climb(tree, score, Moves(space, places), fitness, seen)[0]
        for tree, score, places in _starts(fitness, leads, survivors, max(2, int(_STARTS * budget.effort)))
        if not budget.is_spent
    ]
    seeds = np.unique(np.vstack([*climbed, fitness.front[np.isfinite(fitness.front_scores)]]), axis=0)
    survivors = np.union1d(survivors, _places(_champion(fitness)[0]))
    if not budget.is_spent:
        evolve_trees(fitness, survivors, settings, seeds, rng, record)
        _finish(fitness, survivors)
    return fitness


def evolve_plainly(
    conditions: Conditions,
    labels: np.ndarray,
    columns: np.ndarray,
    settings: TreeSettings,
    rng: Generator,
    record: Recorder,
) -> tuple[TreeFitness, int]:
    """Plain GP from random trees. Returns the front, and the size of the smallest tree with the best score."""
    space = TreeSpace(conditions, columns, rng)
    fitness = TreeFitness(
        space, labels, 1.0, settings.max_nodes, settings.max_nodes, settings.fitness == "error"
    )
    evolve_trees(fitness, np.arange(len(columns)), settings, fitness.front[:0], rng, record)
    # Cutting out branches that change nothing is part of printing the rule, not of finding it.
    tree, score = _champion(fitness)
    while len(pruned := apply_edits(tree[tree != 0], list(prunings(tree[tree != 0])), len(tree))):
        pruned = pruned[fitness(pruned) >= score]
        if not len(pruned):
            break
        tree = pruned[np.count_nonzero(pruned, axis=1).argmin()]
    return fitness, int(fitness.front_scores.argmax())


def _champion(fitness: TreeFitness) -> tuple[np.ndarray, float]:
    size = fitness.front_scores.argmax()
    return fitness.front[size].copy(), float(fitness.front_scores[size])


def _places(tree: np.ndarray) -> np.ndarray:
    """The columns that a tree reads. Other nodes give place 0, the most promising column."""
    return np.unique([unpack(packed)[1] for packed in tree.tolist()])


def _finish(fitness: TreeFitness, survivors: np.ndarray) -> None:
    """Alternate between refining the champion among its own columns and one step that may bring in any."""
    space = fitness.space
    everywhere, widely_seen = Moves(space, np.arange(len(space.columns))), set[bytes]()
    tree, score = _champion(fitness)
    while True:
        tree, settled = climb(
            tree, score, Moves(space, np.union1d(_places(tree), survivors[:3]), paired=True), fitness, set()
        )
        tree, score = climb(tree, settled, everywhere, fitness, widely_seen, steps=1)
        if score <= settled:
            return


def _starts(
    fitness: TreeFitness, leads: Leads, survivors: np.ndarray, count: int
) -> Iterator[tuple[np.ndarray, float, np.ndarray]]:
    """Trees to climb from, each with its score and the columns to climb among."""
    space = fitness.space
    fitness(padded([space.coarse[1][:, None]], fitness.width))
    coarse = space.conditions.coarse
    by_length = defaultdict(list)
    for parity in leads.parities:
        by_length[len(parity)].append(parity)
    chains = [
        np.column_stack(
            [np.full((len(found), length - 1), FUNCTION[SAME]), space.leaves(coarse[np.array(found)])]
        )
        for length, found in by_length.items()
    ]
    families = [(chains, survivors), (list(_tallies(space, survivors)), survivors)]
    for subset in [subset for subset in leads.subsets if len(subset) > 1][:count]:
        places = space.place_of[list(subset)]
        families.append((_small_trees(space, places), places))
    for fragments, places in families:
        trees = padded(fragments, fitness.width)
        if len(trees) and np.isfinite((scores := fitness(trees)).max()):
            best = trees[scores.argmax()]
            yield best, float(scores.max()), np.union1d(places, _places(best))


def _small_trees(space: TreeSpace, places: np.ndarray) -> list[np.ndarray]:
    """Ways to join the coarse conditions of a few columns, or to compare them."""
    owners, leaves, opposites = space.coarse
    one_way = [leaves[owners == place] for place in places]
    both_ways = [
        np.concatenate([leaves[owners == place], opposites[(owners == place) & (opposites != 0)]])
        for place in places
    ]
    numbers, plain = space.numbers(places), comparison(RELATIONS[1:], NO_OFFSET)
    trees = [combinations(plain, numbers, numbers)]
    for first, second in zip(*np.triu_indices(len(places), 1), strict=True):
        trees.append(combinations(_JOINS, both_ways[first], both_ways[second]))
    if len(places) > 2:
        trees.append(combinations(FUNCTION[SAME], np.concatenate(one_way), plain, numbers, numbers))
        trees.append(
            combinations(
                *[FUNCTION[SAME]] * (len(places) - 1),
                *(choices[: 6 if len(places) < 5 else 3] for choices in one_way),
            )
        )
    return trees


def _tallies(space: TreeSpace, survivors: np.ndarray) -> Iterator[np.ndarray]:
    """How many of the first few columns have their lowest answer, or their highest, against each constant.

    Such counts are common in questionnaires, and no short path of single steps leads to one.
    """
    binned = space.conditions.binned
    graded = [place for place in survivors if 2 <= binned.bins[space.columns[place]] <= 5]
    for end in (0, -1):
        leaves = []
        for place in graded:
            wanted = (end % binned.bins[space.columns[place]],) * 2
            leaves += [leaf for leaf in space.all_leaves(place).tolist() if unpack(leaf)[2:] == wanted][:1]
        for size in range(3, len(leaves) + 1):
            terms = [node for leaf in leaves[:size] for node in (FUNCTION[COUNT], leaf)]
            yield combinations(ALL_COMPARISONS[::8], *[FUNCTION[ADD]] * (size - 1), *terms, ZERO)
