"""What a selector maximises: a model's score, the table evidence, or a filter."""

from dataclasses import dataclass, field
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np
from numpy.random import Generator

from evosift.fitness.folds import FoldScorer, Rows
from evosift.fitness.wrapper import Fitness, OneScore

FILTERS = {
    "mutual_information": "MutualInformation",
    "relief": "ReliefF",
    "counter_propagation": "CounterPropagation",
}
"""Each name is also that of the module which holds the class."""


@dataclass(frozen=True)
class Objective:
    scorer: FoldScorer
    seeds: np.ndarray = field(default_factory=lambda: np.zeros((0, 0), bool))
    """Masks worth trying first."""
    wobble: float = 0.0
    """The standard error of a difference between scores, where there are no folds to measure it by."""


def evidence_objective(table: Rows, groups: Any, n_jobs: int | None, rng: Generator) -> Objective:
    from evosift.search.interactions import evidence_search

    fitness, seeds = evidence_search(
        table.X, table.y, rng=rng, groups=groups, sample_weight=table.weight, n_jobs=n_jobs
    )
    return Objective(OneScore(fitness, None), seeds)


def filter_objective(
    fitness: Fitness, owners: np.ndarray, rows: int, n_jobs: int | None, *, named: bool
) -> Objective:
    """A filter that was built on indicator columns, each of which follows its owner in or out."""
    # The built-in filters average over at most 2,000 rows. Nothing is known of another's scale.
    wobble = 0.25 / np.sqrt(min(rows, 2000)) if named else 0.0
    return Objective(OneScore(partial(_spread, fitness, owners), n_jobs), wobble=wobble)


def filter_factory(fitness: Any) -> Any:
    if isinstance(fitness, str):
        return getattr(import_module(f"evosift.fitness.{fitness}"), FILTERS[fitness])
    return fitness


def _spread(fitness: Fitness, owners: np.ndarray, masks: np.ndarray) -> np.ndarray:
    return fitness(masks.take(owners, axis=1))
