"""From promising columns to the best rule of each size."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

import numpy as np
from numpy.random import Generator

from evosift.discovery.interactions import Leads, Recorder, has_table_lead
from evosift.discovery.rule_starts import Family, hidden_comparisons, parity_chains, small_trees, tallies
from evosift.kernels.nodes import column_of
from evosift.search.budget import Budget
from evosift.search.conditions import Conditions
from evosift.search.trees.climbing import Moves, apply_edits, climb, padded, prunings
from evosift.search.trees.evolution import evolve_trees
from evosift.search.trees.settings import TreeSettings
from evosift.search.trees.space import TreeFitness, TreeSpace
from evosift.stats.evidence import THRESHOLD

_SURVIVORS = 12
_MOST_COLUMNS = 200
_PARITY_LEAD = -10.0
"""The best exclusive-or of unrelated labels seldom has this many bits."""
_ENOUGH_BITS, _FEWEST_ROWS, _MOST_ROWS = 2000, 2048, 2**15
"""Trees are bred on a sample of the rows that holds about this much evidence, and then weighed on all."""


def search_rules(
    conditions: Conditions,
    labels: np.ndarray,
    row_weight: float,
    leads: Leads,
    max_size: int,
    budget: Budget,
    rng: Generator,
    record: Recorder,
    needs_lead: bool = False,
) -> TreeFitness | None:
    """Climb from the best leads, evolve the results over the surviving columns, then climb over all.

    If it `needs_lead`, it gives up at once where the scans found no more than chance would.
    """
    settings = TreeSettings(max_nodes=max(32, 3 * min(max_size, 80) + 2))
    settings = replace(settings, population=int(settings.population * np.clip(budget.effort, 0.5, 32)))
    hit_columns = (conditions.coarse.column[found].ravel().tolist() for found in leads.parities[::-1])
    everything = np.unique(conditions.coarse.column).tolist()
    ranked = list(dict.fromkeys(chain(*leads.starts, *leads.subsets, *hit_columns, everything)))[
        :_MOST_COLUMNS
    ]
    enough_rows = len(labels) * _ENOUGH_BITS / max(*leads.subsets.values(), 1)
    space = TreeSpace(conditions, np.array(ranked), rng, int(np.clip(enough_rows, _FEWEST_ROWS, _MOST_ROWS)))
    fitness = TreeFitness(space, labels, row_weight, max_size, settings.max_nodes, n_jobs=budget.n_jobs)
    if needs_lead and not _has_lead(leads, fitness):
        return None

    seen: set[bytes] = set()
    survivors = np.arange(min(_SURVIVORS, len(ranked)))
    climbed: list[np.ndarray] = []
    for family, places in _families(fitness, leads, survivors, budget):
        if len(trees := padded(family, fitness.width)) and not (climbed and budget.is_spent):
            scores = fitness(trees)
            start = trees[scores.argmax()]
            climbed.append(
                climb(start, scores.max(), Moves(space, np.union1d(places, _places(start))), fitness, seen)[0]
            )
    seeds = np.unique(np.vstack([*climbed, fitness.front[np.isfinite(fitness.front_scores)]]), axis=0)
    survivors = np.union1d(survivors, _places(_champion(fitness)[0]))
    # The first scan always goes on. A later one, of what a model leaves, does only if it has a lead.
    if not budget.is_spent and (budget.effort >= 1 or fitness.front_scores.max() > -THRESHOLD):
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
    """Plain GP from random trees. Returns the front, and the size of its smallest best tree."""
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


def _has_lead(leads: Leads, fitness: TreeFitness) -> bool:
    chains = fitness(padded(parity_chains(fitness.space, leads.parities), fitness.width))
    return has_table_lead(leads.subsets) or bool((chains > _PARITY_LEAD).any())


def _champion(fitness: TreeFitness) -> tuple[np.ndarray, float]:
    size = fitness.front_scores.argmax()
    return fitness.front[size].copy(), float(fitness.front_scores[size])


def _places(tree: np.ndarray) -> np.ndarray:
    """The columns that a tree reads. Other nodes give place 0, the most promising column."""
    return np.unique(column_of(tree))


def _finish(fitness: TreeFitness, survivors: np.ndarray) -> None:
    """Alternate between refining the champion among its own columns and one step that may bring in any."""
    space = fitness.space
    everywhere, widely_seen = Moves(space, np.arange(len(space.columns))), set[bytes]()
    # The champion may be a clumsy form of a shorter rule, which is nearer to a shorter tree.
    tree, size = _champion(fitness)[0], int(fitness.front_scores.argmax())
    own, seen = Moves(space, _places(tree), paired=True), set[bytes]()
    for shorter in range(max(size - 2, 2), size):
        if np.isfinite(fitness.front_scores[shorter]):
            climb(fitness.front[shorter].copy(), fitness.front_scores[shorter], own, fitness, seen, steps=3)
    tree, score = _champion(fitness)
    while True:
        nearby = np.array(list(dict.fromkeys([*_places(tree), *survivors])))
        tree, settled = climb(tree, score, Moves(space, nearby, paired=True), fitness, set())
        tree, score = climb(tree, settled, everywhere, fitness, widely_seen, steps=1)
        if score <= settled:
            return


def _families(
    fitness: TreeFitness, leads: Leads, survivors: np.ndarray, budget: Budget
) -> Iterator[tuple[Family, np.ndarray]]:
    """Trees to start from, with the columns to climb among. Each is made after the last one's climb."""
    space = fitness.space
    yield [space.coarse.nodes[:, None]], survivors[:2]
    yield parity_chains(space, leads.parities), survivors
    yield list(tallies(space, survivors)), survivors
    for subset in leads.starts:
        places = space.place_of[list(subset)]
        yield small_trees(space, places), places
    # Of very many columns, the few that are here would hardly ever hold the hidden partner.
    is_covered = len(space.place_of) <= _MOST_COLUMNS * 3 * budget.effort
    if budget.effort >= 1 and is_covered and fitness.front_scores.max() < 3 * THRESHOLD:
        yield hidden_comparisons(space, leads.parities[0]), survivors[:1]
