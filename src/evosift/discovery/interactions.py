"""The default search for column subsets: a scan's best, grown one column at a time, then evolved."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from heapq import nlargest

import numpy as np
from numpy.random import Generator

from evosift.data.binning import Binned
from evosift.data.dataset import Dataset
from evosift.discovery.pairs import likeliest
from evosift.discovery.table_evidence import TableEvidence, as_indices
from evosift.scans.parity import Hits, sample_long_parity, scan_conditions
from evosift.scans.tiling import Coverage
from evosift.search.bitstrings import add_drop_or_swap, intersect_or_unite
from evosift.search.budget import Budget
from evosift.search.conditions import Conditions
from evosift.search.loop import State, Strategy, evolve, stop_after
from evosift.search.selection import best_distinct, tournament
from evosift.stats.evidence import THRESHOLD

Subset = tuple[int, ...]
Recorder = Callable[[str, int, float], None]
"""Told the stage, the generation and the best score."""

_POPULATION = 48
_LARGEST = 8
_TABLE_LEAD = -6.0
"""The best table of unrelated labels seldom has this many bits."""
_STRATEGY = Strategy(
    select=partial(tournament, size=3),
    crossover=partial(intersect_or_unite, intersection_rate=0.6),
    mutate=add_drop_or_swap,
    survive=best_distinct,
    crossover_rate=0.5,
)


@dataclass(frozen=True)
class Leads:
    """What the subset search hands to the rule search."""

    subsets: dict[Subset, float]
    """Bits of table evidence, best first."""
    starts: list[Subset]
    """The subsets on which a rule is most worth seeking."""
    parities: list[np.ndarray]
    """Pairs, triples and perhaps one longer combination, as rows of indices into `Conditions.coarse`."""
    fitness: TableEvidence
    coverage: Coverage


def find_subsets(
    conditions: Conditions,
    labels: np.ndarray,
    row_weight: float,
    budget: Budget,
    rng: Generator,
    record: Recorder,
    needs_lead: bool = False,
) -> Leads:
    """If it `needs_lead`, it ends with the scans unless a table holds more than chance would give it."""
    fitness = TableEvidence(conditions.binned, labels, row_weight, conditions.searched_columns, budget.n_jobs)
    hits = scan_conditions(conditions, labels, budget)
    archive = _Archive(fitness)
    archive.score(np.arange(len(fitness.radices))[:, None])
    _follow(archive, hits, conditions, budget)
    parities, coverage = [hits.pairs, hits.triples], hits.coverage
    goes_on = not needs_lead or has_table_lead(archive.bits)
    if goes_on and max(archive.bits.values()) < THRESHOLD and not budget.is_spent:
        long_parity = sample_long_parity(conditions, labels, budget.share(0.3), rng)
        if len(long_parity):
            parities.append(long_parity[None])
            archive.score(np.unique(conditions.coarse.column[long_parity])[None])
            note = "Combinations of four and five columns were sampled, not all tried."
            coverage = replace(coverage, notes=(*coverage.notes, note))
    if goes_on:
        _evolve_subsets(archive, rng, record)
    best = {subset: archive.bits[subset] for subset in archive.best(_POPULATION)}
    # A rule is far cheaper than the table of its columns, so larger tables lead even if they score lower.
    starts = (
        [subset for subset in best if 1 < len(subset) <= _LARGEST][:2]
        + archive.best(2, size=3)
        + archive.best(1, size=4)
    )
    return Leads(best, list(dict.fromkeys(starts)), parities, fitness, coverage)


def has_table_lead(bits: dict[Subset, float]) -> bool:
    return any(value > _TABLE_LEAD for subset, value in bits.items() if len(subset) > 1)


def interaction_seeds(dataset: Dataset, rng: Generator, n_jobs: int | None) -> np.ndarray:
    """Masks over all of X's columns for the subsets whose tables hold most evidence, best first."""
    prepared = dataset.prepared()
    usable = np.array([name in prepared.table.positions for name in dataset.table.positions])
    if not usable.any():
        return np.eye(1, len(usable), dtype=bool)
    conditions = Conditions(Binned.from_table(prepared.table), len(prepared.table.columns))
    budget = Budget.for_table(len(dataset), len(usable), n_jobs=n_jobs)
    leads = find_subsets(conditions, prepared.outcome.codes(), 1.0, budget, rng, lambda *_: None)
    seeds = np.zeros((len(leads.subsets), len(usable)), bool)
    seeds[:, usable] = _as_population(list(leads.subsets), np.arange(usable.sum()))
    return seeds


class _Archive:
    """Scores subsets, and remembers the best of each batch."""

    def __init__(self, fitness: TableEvidence) -> None:
        self.fitness = fitness
        self.bits: dict[Subset, float] = {}

    def score(self, subsets: np.ndarray) -> np.ndarray:
        bits = self.fitness.of_indices(subsets)
        best = likeliest(np.fmax(bits, -np.inf), min(_POPULATION, np.isfinite(bits).sum()))
        for row, value in zip(np.sort(subsets[best]).tolist(), bits[best].tolist(), strict=True):
            self.bits[tuple(row[row.count(-1) :])] = value
        return bits

    def best(self, count: int, size: int | None = None) -> list[Subset]:
        subsets = [subset for subset in self.bits if len(subset) == size] if size else self.bits
        return nlargest(count, subsets, key=self.bits.__getitem__)

    def extend(self, subsets: list[Subset]) -> None:
        """The best-single-addition step: score each subset with each other column."""
        columns = len(self.fitness.radices)
        grown = np.full((len(subsets), columns, 1 + max(map(len, subsets), default=0)), -1)
        grown[:, :, 0] = np.arange(columns)
        for rows, subset in zip(grown, subsets, strict=True):
            rows[:, 1 : 1 + len(subset)] = subset
            rows[subset, 0] = -1
        self.score(grown.reshape(-1, grown.shape[2]))


def _follow(archive: _Archive, hits: Hits, conditions: Conditions, budget: Budget) -> None:
    """Score the hits' tables; then add a column to the best pairs, and to the leaders until none improves."""
    pairs, triples = (conditions.coarse.column[found] for found in (hits.pairs, hits.triples))
    singles = archive.best(4)
    archive.score(pairs)
    archive.score(triples)
    breadth = max(4, int(min(budget.effort, 8) * np.clip(6000 // len(archive.fitness.radices), 8, 48)))
    archive.extend(singles)
    frontier = list(dict.fromkeys(map(tuple, pairs.tolist())))[:breadth]
    extended: set[Subset] = set(singles)
    while frontier and not budget.is_spent:
        archive.extend(frontier)
        extended.update(frontier)
        frontier = [
            subset
            for subset in [*archive.best(3), *archive.best(1, size=3)]
            if subset not in extended and len(subset) < _LARGEST
        ]


def _evolve_subsets(archive: _Archive, rng: Generator, record: Recorder) -> None:
    seeds = archive.best(_POPULATION)
    shortlist = np.array(sorted(set().union(*seeds)))
    done = stop_after(20, patience=3)

    def fitness(population: np.ndarray) -> np.ndarray:
        return archive.score(np.append(shortlist, -1)[as_indices(population)])

    def stop(state: State) -> bool:
        record("subsets", state.generation, state.best_score)
        return done(state)

    evolve(_as_population(seeds, shortlist), fitness, _STRATEGY, stop, rng)


def _as_population(subsets: list[Subset], columns: np.ndarray) -> np.ndarray:
    population = np.zeros((len(subsets), len(columns)), bool)
    for row, subset in zip(population, subsets, strict=True):
        row[np.searchsorted(columns, subset)] = True
    return population
