"""Repeating the whole fit in outer folds, beside the base rate and a forest on all columns."""

from collections import Counter
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

from evosift.data.table import Table
from evosift.parallel import count_workers, map_tasks
from evosift.rules.model import Model
from evosift.study.cohort import Cohort
from evosift.study.folds import Folds
from evosift.study.outcome import Outcome
from evosift.study.scores import Scores, score_classes, score_numbers

TREES = 50
_MOST_ROWS_A_TREE = 4_000


@dataclass(frozen=True)
class HeldOut:
    """Every row was predicted by a model that was searched for and fitted without it."""

    model: Scores
    base_rate: Scores
    covariates: Scores | None
    """The covariates alone, if there are any."""
    all_columns: Scores | None
    """A random forest on all columns; None for genotypes."""
    chosen: dict[Hashable, int]
    """In how many folds each column was chosen, most often first."""
    error_by_size: dict[int, float]
    """For each size on the Pareto front, the error of each fold's largest model within it."""
    folds: Folds
    predictions: np.ndarray
    """Probabilities, rows by classes; or numbers."""
    partial: bool
    """Whether the time limit cut any fold's search short."""


@dataclass(frozen=True)
class _Job:
    estimator: Any
    cohort: Cohort
    codes: np.ndarray | None
    sizes: list[int]
    seed: int


@dataclass(frozen=True)
class _FoldResult:
    features: list[Hashable]
    partial: bool
    predictions: dict[str | int, np.ndarray]
    """By the name of the predictor, or by size on the front."""


def validate(
    fitted: Any,
    cohort: Cohort,
    codes: np.ndarray | None,
    folds: Folds,
    seed: int,
    advance: Callable[[], None],
) -> HeldOut:
    """Refit a copy of `fitted` in each fold. `codes` are the binned columns that the forest sees."""
    workers_each = -(-count_workers(fitted.n_jobs) // len(folds))
    estimator = clone(fitted).set_params(checkpoint=None, n_jobs=workers_each)
    job = _Job(estimator, cohort, codes, [candidate.size for candidate in fitted.fit_.front], seed)
    results = []
    for result in map_tasks(_run_fold, job, folds, fitted.n_jobs):
        results.append(result)
        advance()
    in_row_order = np.argsort(np.concatenate([test for _, test in folds]))
    predictions = {
        key: np.concatenate([result.predictions[key] for result in results])[in_row_order]
        for key in results[0].predictions
    }
    outcome, weights = cohort.outcome, cohort.weights
    score = score_numbers if outcome.classes is None else score_classes
    scores = {
        key: score(outcome.values, values, folds, weights)
        for key, values in predictions.items()
        if isinstance(key, str)
    }
    return HeldOut(
        model=scores["model"],
        base_rate=scores["base rate"],
        covariates=scores["covariates"] if cohort.covariates else None,
        all_columns=scores.get("all columns"),
        chosen=dict(Counter(name for result in results for name in result.features).most_common()),
        error_by_size={size: _error(predictions[size], outcome, weights) for size in job.sizes},
        folds=folds,
        predictions=predictions["model"],
        partial=any(result.partial for result in results),
    )


def _run_fold(job: _Job, split: tuple[np.ndarray, np.ndarray]) -> _FoldResult:
    (train, test), cohort = split, job.cohort
    weights = np.ones(len(train)) if cohort.weights is None else cohort.weights[train]
    base = _base_rate(cohort.outcome, train, weights)
    guess = np.broadcast_to(base, (len(test), *base.shape))
    keys: list[str | int] = ["model", "base rate", "covariates", *job.sizes]
    predictions = dict.fromkeys(keys if job.codes is None else [*keys, "all columns"], guess)
    if len(np.unique(cohort.outcome.values[train[weights > 0]])) < 2:
        return _FoldResult([], False, predictions)

    estimator = clone(job.estimator).fit(**cohort.take(train))
    if estimator.interrupted_:
        raise KeyboardInterrupt
    fit = estimator.fit_
    columns = dict.fromkeys(column for candidate in fit.front for column in candidate.model.columns)
    table = cohort.read(list(columns), test)
    by_size = [_predict(candidate.model, table, cohort.outcome, base) for candidate in fit.front]
    predictions |= {"model": by_size[fit.chosen], "covariates": by_size[0]}
    for size in job.sizes:
        predictions[size] = by_size[max(sum(candidate.size <= size for candidate in fit.front) - 1, 0)]
    if job.codes is not None:
        predictions["all columns"] = _forest(job.codes, cohort, train, test, base, job.seed)
    return _FoldResult(fit.model.features, fit.partial, predictions)


def _base_rate(outcome: Outcome, train: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The mean, or the classes' shares. A class that the training rows lack counts as half a row."""
    if outcome.classes is None:
        return np.array(weights @ outcome.values[train] / (weights.sum() or 1))
    totals = np.bincount(outcome.values[train], weights, len(outcome.classes))
    totals[totals == 0] = weights.mean() / 2 or 1
    return totals / totals.sum()


def _predict(model: Model, table: Table, outcome: Outcome, base: np.ndarray) -> np.ndarray:
    if model.classes is None or outcome.classes is None:
        return model.predict(table)
    return _for_all_classes(model.probabilities(table), list(map(outcome.classes.index, model.classes)), base)


def _for_all_classes(probabilities: np.ndarray, seen: list[int], base: np.ndarray) -> np.ndarray:
    full = np.tile(base, (len(probabilities), 1))
    full[:, seen] = probabilities * base[seen].sum()
    return full


def _forest(
    codes: np.ndarray, cohort: Cohort, train: np.ndarray, test: np.ndarray, base: np.ndarray, seed: int
) -> np.ndarray:
    """Trees see only the order of values, so bin numbers serve, and they have no gaps or infinities."""
    options = {"max_samples": min(len(train), _MOST_ROWS_A_TREE), "random_state": seed % 2**32}
    if cohort.outcome.classes is None:
        share = min(0.5, 3 / len(codes) ** 0.5)
        forest = RandomForestRegressor(TREES, max_features=share, min_samples_leaf=2, **options)
    else:
        forest = RandomForestClassifier(TREES, **options)
    weights = None if cohort.weights is None else cohort.weights[train]
    forest.fit(codes[:, train].T, cohort.outcome.values[train], weights)
    if cohort.outcome.classes is None:
        return forest.predict(codes[:, test].T)
    votes = _for_all_classes(forest.predict_proba(codes[:, test].T), forest.classes_, base)
    # One more vote for the base rate, as a unanimous forest that is wrong would have an infinite log loss.
    return (TREES * votes + base) / (TREES + 1)


def _error(predictions: np.ndarray, outcome: Outcome, weights: np.ndarray | None) -> float:
    if outcome.classes is None:
        return float(np.average((predictions - outcome.values) ** 2, weights=weights) ** 0.5)
    return float(np.average(predictions.argmax(axis=1) != outcome.values, weights=weights))
