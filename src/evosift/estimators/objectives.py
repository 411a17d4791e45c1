"""What a search maximises: a model's score, the table evidence, or a filter."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from inspect import signature
from math import prod
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, clone, is_classifier

from evosift.data.table import as_frame
from evosift.errors import InputError
from evosift.estimators.training import Training
from evosift.fitness.counter_propagation import CounterPropagation
from evosift.fitness.encoding import class_codes, gapless
from evosift.fitness.filtering import MAX_ROWS
from evosift.fitness.folds import FoldScorer, Rows, Split
from evosift.fitness.general import GeneralScorer
from evosift.fitness.mutual_information import MutualInformation
from evosift.fitness.relief import ReliefF
from evosift.fitness.soft_accuracy import can_soften
from evosift.fitness.stand_ins import is_additive, may_take_anything
from evosift.fitness.wrapper import Fitness, OneScore, Spread, model_scorer
from evosift.search.interactions import evidence_search

FILTERS = {
    "mutual_information": MutualInformation,
    "relief": ReliefF,
    "counter_propagation": CounterPropagation,
}
_ROWS_SCANNED = 2000
_ROWS_RESHUFFLED, _CELLS_RESHUFFLED = 1000, 1_000_000


@dataclass(frozen=True)
class Objective:
    scorer: FoldScorer
    guide: Callable[[], FoldScorer] | None = None
    """Builds a steadier score, for the default search to steer by."""
    seeds: np.ndarray | None = None
    """Masks worth trying first, where they are known already."""
    interacts: bool = True
    """Whether columns can matter together that do not matter alone."""
    wobble: float = 0.0
    """The standard error of a difference between scores, where there are no folds to measure it by."""
    explain: Callable[[], None] = lambda: None
    """Raises the estimator's own error, if it fails on all the columns."""

    def starts(self, table: Rows, n_jobs: int | None, rng: Generator) -> np.ndarray:
        """Subsets that a quick scan of the table favours. Greedy growth cannot find a pure interaction."""
        if self.seeds is not None:
            return self.seeds
        rows, columns = table.X.shape
        if self.interacts and not issparse(table.X):
            sample = table.take(rng.permutation(rows)[:_ROWS_SCANNED]) if rows > _ROWS_SCANNED else table
            frame = as_frame(sample.X).set_axis(range(columns), axis=1)
            # A table that the scan refuses may still suit the estimator.
            with suppress(InputError):
                return evidence_search(frame, class_codes(sample.y), rng=rng, n_jobs=n_jobs)[1]
        return np.zeros((0, columns), bool)


def model_objective(
    estimator: Any,
    scoring: Any,
    table: Rows,
    training: Training,
    n_jobs: int | None,
    rng: Generator,
    *,
    weighing: bool = False,
) -> Objective:
    estimator = _seeded(estimator, rng)
    splits = training.splits(classifying=is_classifier(estimator))
    explain = partial(_raise_own_error, estimator, scoring, table, splits)
    if not table.is_plain and not may_take_anything(estimator):
        # Otherwise a column would be passed over, in silence, for holding text or a gap.
        explain()
    build = partial(model_scorer, estimator, scoring, table, n_jobs=n_jobs, weighing=weighing)
    scorer = build(splits)

    def guide() -> FoldScorer:
        if scoring is not None or table.weight is not None or table.y.ndim > 1:
            return scorer
        # On few rows the luck of one round of folds misleads a search, and native folds cost little.
        affordable = (
            scorer.batch > 1 and len(table.y) <= _ROWS_RESHUFFLED and prod(table.X.shape) <= _CELLS_RESHUFFLED
        )
        more = training.reshuffled(rng, classifying=is_classifier(estimator)) if affordable else []
        steadier = build(splits + more) if more else scorer
        return steadier.softened() if can_soften(estimator) else steadier

    return Objective(scorer, guide, interacts=not is_additive(estimator), explain=explain)


def evidence_objective(table: Rows, groups: Any, n_jobs: int | None, rng: Generator) -> Objective:
    fitness, seeds = evidence_search(
        table.X, table.y, rng=rng, groups=groups, sample_weight=table.weight, n_jobs=n_jobs
    )
    return Objective(OneScore(fitness, None), seeds=seeds)


def filter_objective(
    choice: Any, table: Rows, training: Training, n_jobs: int | None, rng: Generator
) -> Objective:
    """A filter, given by name or as a factory. It sees text as 0/1 columns that follow their owner."""
    named = isinstance(choice, str)
    factory = FILTERS[choice] if named else choice
    numbers, owners = gapless(table.X)
    fitness = build_fitness(factory, Rows(numbers, table.y, table.weight), training, rng)
    # The built-in filters average over a sample of the rows. Nothing is known of another's scale.
    wobble = 0.625 / np.sqrt(min(len(numbers), MAX_ROWS)) if named else 0.0
    return Objective(Spread(OneScore(fitness, n_jobs), owners), wobble=wobble)


def build_fitness(factory: Any, table: Rows, training: Training, rng: Generator) -> Fitness:
    if table.weight is not None:
        raise InputError("this fitness takes sample_weight only as small whole numbers, which count copies")
    codes = class_codes(table.y)
    if "folds" in signature(factory).parameters:
        is_class = codes.max() + 1 == len(np.unique(table.y))
        return factory(table.X, codes, rng, folds=training.splits(classifying=is_class))
    return factory(table.X, codes, rng)


def _seeded(estimator: Any, rng: Generator) -> Any:
    """A checked, unfitted copy whose unset seeds are set, so that a subset always gets the same score."""
    copy, seed = clone(estimator), int(rng.integers(2**31))
    parameters = copy.get_params()
    for part in [copy, *parameters.values()]:
        if isinstance(part, BaseEstimator) and hasattr(part, "_parameter_constraints"):
            part._validate_params()
    unset = [name for name, value in parameters.items() if name.endswith("random_state") and value is None]
    return copy.set_params(**dict.fromkeys(unset, seed))


def _raise_own_error(estimator: Any, scoring: Any, table: Rows, splits: list[Split]) -> None:
    scorer = GeneralScorer(estimator, scoring, table, splits)
    for fold in range(scorer.folds):
        scorer(np.ones((1, table.X.shape[1]), bool), fold)
        if scorer.error:
            raise scorer.error
