"""What a search maximises: a model's score, the evidence, or a filter."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from inspect import signature
from math import prod
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, clone, is_classifier

from evosift.data.dataset import Dataset
from evosift.data.encoding import gapless
from evosift.data.sources import column_source, take_rows
from evosift.data.table import as_frame
from evosift.discovery.interactions import interaction_seeds
from evosift.discovery.subset_evidence import subset_evidence
from evosift.errors import InputError
from evosift.papers.counter_propagation import CounterPropagation
from evosift.papers.filtering import MAX_ROWS
from evosift.papers.mutual_information import MutualInformation
from evosift.papers.relief import ReliefF
from evosift.selection.cross_validation import CrossValidation
from evosift.selection.folds import FoldScorer, Rows
from evosift.selection.general import GeneralScorer
from evosift.selection.native import NativeScorer, native_scorer
from evosift.selection.native_models import is_additive, linearised, may_take_anything
from evosift.selection.soft_accuracy import can_soften
from evosift.selection.wrapper import Fitness, OneScore, Spread, model_scorer
from evosift.stats.folds import Split

FILTERS = {
    "mutual_information": MutualInformation,
    "relief": ReliefF,
    "counter_propagation": CounterPropagation,
}
_ROWS_SCANNED = 2000
_FEWEST_FOR_TERMS = 16
"""With fewer columns, the search for a subset is over sooner than one for terms."""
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
    score_error: float = 0.0
    """The standard error of a difference between scores, where there are no folds to measure it by."""
    explain: Callable[[], None] = lambda: None
    """Raises the estimator's own error, if it fails on all the columns."""

    def starts(self, X: Any, codes: np.ndarray, n_jobs: int | None, rng: Generator) -> np.ndarray:
        """Subsets that the term search and a scan favour. Greedy growth cannot find a pure interaction."""
        if self.seeds is not None:
            return self.seeds
        rows, columns = X.shape
        if self.interacts and not issparse(X):
            sample = rng.permutation(rows)[:_ROWS_SCANNED] if rows > _ROWS_SCANNED else np.arange(rows)
            frame = as_frame(take_rows(X, sample)).set_axis(range(columns), axis=1)
            # A table that the scan refuses may still suit the estimator.
            with suppress(InputError):
                dataset = Dataset.checked(frame, codes[sample], task="classes")
                seeds = interaction_seeds(dataset, rng, n_jobs)
                if columns < _FEWEST_FOR_TERMS:
                    return seeds
                return np.vstack([subset_evidence(dataset, None, None, rng, n_jobs).seeds[:2], seeds])
        return np.zeros((0, columns), bool)


def model_objective(
    estimator: Any,
    scoring: Any,
    table: Rows,
    training: CrossValidation,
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
    scorer = model_scorer(estimator, scoring, table, splits, n_jobs, weighing=weighing)

    def guide() -> FoldScorer:
        may_steady = scoring is None and table.weight is None and table.y.ndim == 1
        # On few rows the luck of one round of folds misleads a search, and native folds cost little.
        is_small = len(table.y) <= _ROWS_RESHUFFLED and prod(table.X.shape) <= _CELLS_RESHUFFLED
        repeats = may_steady and is_small and scorer.batch > 1
        more = training.reshuffled(rng, classifying=is_classifier(estimator)) if repeats else []
        model, steadier = estimator, None
        # A logistic fit takes a hundred times as long as its approximation, which ranks subsets much alike.
        if isinstance(scorer, NativeScorer) and (linear := linearised(estimator)) is not None:
            steadier = native_scorer(linear, scoring, table, splits + more, n_jobs, weighing=False)
            model = linear if steadier else estimator
        chosen = steadier or (
            model_scorer(model, None, table, splits + more, n_jobs, weighing=weighing) if more else scorer
        )
        return chosen.softened() if may_steady and can_soften(model) else chosen

    return Objective(scorer, guide, interacts=not is_additive(estimator), explain=explain)


def evidence_objective(
    X: Any, dataset: Dataset, most: int | None, max_time: float | None, n_jobs: int | None, rng: Generator
) -> Objective:
    fitness = subset_evidence(replace(dataset, source=column_source(X)), most, max_time, rng, n_jobs)
    return Objective(OneScore(fitness, None), seeds=fitness.seeds)


def filter_objective(
    choice: Any, table: Rows, training: CrossValidation, n_jobs: int | None, rng: Generator
) -> Objective:
    """A filter, given by name or as a factory. It sees text as 0/1 columns that follow their owner."""
    named = isinstance(choice, str)
    factory = FILTERS[choice] if named else choice
    numbers, owners = gapless(table.X)
    fitness = build_fitness(factory, Rows(numbers, table.y, table.weight), training, rng)
    # The built-in filters average over a sample of the rows. Nothing is known of another's scale.
    score_error = 0.625 / np.sqrt(min(len(numbers), MAX_ROWS)) if named else 0.0
    return Objective(Spread(OneScore(fitness, n_jobs), owners), score_error=score_error)


def build_fitness(factory: Any, table: Rows, training: CrossValidation, rng: Generator) -> Fitness:
    if table.weight is not None:
        raise InputError("this fitness takes sample_weight only as small whole numbers, which count copies")
    codes = training.codes
    if "folds" in signature(factory).parameters:
        return factory(
            table.X, codes, rng, folds=training.splits(classifying=training.dataset.outcome.is_categorical)
        )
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
