"""Scorers for a search: a model's cross-validated score, or a fitness that needs no folds."""

from collections.abc import Callable
from typing import Any

import numpy as np

from evosift.parallel import count_workers, map_tasks
from evosift.selection.folds import FoldScorer, Rows
from evosift.selection.general import GeneralScorer
from evosift.selection.native import NativeScorer, native_scorer
from evosift.stats.folds import Split

Fitness = Callable[[np.ndarray], np.ndarray]


def model_scorer(
    estimator: Any,
    scoring: Any,
    table: Rows,
    splits: list[Split],
    n_jobs: int | None = None,
    *,
    weighing: bool = False,
) -> NativeScorer | GeneralScorer:
    """The native scorer where it gives the estimator's own scores, and otherwise the general one."""
    native = native_scorer(estimator, scoring, table, splits, n_jobs, weighing=weighing)
    return native or GeneralScorer(estimator, scoring, table, splits, n_jobs)


class OneScore:
    """A fitness of whole populations, seen as a scorer with one fold."""

    folds = 1
    batch = 256

    def __init__(self, fitness: Fitness, n_jobs: int | None) -> None:
        self._fitness, self._n_jobs = fitness, n_jobs

    def __call__(self, population: np.ndarray, _fold: int) -> np.ndarray:
        shares = np.array_split(population, min(count_workers(self._n_jobs), len(population)))
        return np.concatenate(list(map_tasks(_apply, self._fitness, shares, self._n_jobs)))


def _apply(fitness: Fitness, population: np.ndarray) -> np.ndarray:
    return np.asarray(fitness(population), float)


class Spread:
    """A scorer of derived columns, seen as one of the columns that own them."""

    def __init__(self, scorer: FoldScorer, owners: np.ndarray) -> None:
        self._scorer, self._owners = scorer, owners
        self.folds, self.batch = scorer.folds, scorer.batch

    def __call__(self, masks: np.ndarray, fold: int) -> np.ndarray:
        return self._scorer(masks.take(self._owners, axis=1), fold)
