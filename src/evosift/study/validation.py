"""Repeating a rule search in outer folds, beside a guess and a forest on all columns."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import clone

from evosift.data.dataset import Dataset
from evosift.parallel import count_workers
from evosift.stats.folds import Folds, Split
from evosift.stats.scores import Scores
from evosift.study.outer_loop import FoldResult, run_folds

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
    dataset: Dataset
    codes: np.ndarray | None
    sizes: list[int]
    seed: int


def validate(
    fitted: Any,
    dataset: Dataset,
    codes: np.ndarray | None,
    folds: Folds,
    seed: int,
    advance: Callable[[], None],
) -> HeldOut:
    """Refit a copy of `fitted` in each fold. `codes` are the binned columns that the forest sees."""
    workers_each = -(-count_workers(fitted.n_jobs) // len(folds))
    estimator = clone(fitted).set_params(checkpoint=None, n_jobs=workers_each)
    job = _Job(estimator, dataset, codes, [candidate.size for candidate in fitted.fit_.front], seed)
    results = run_folds(_run_fold, job, folds, fitted.n_jobs, advance)
    outcome, weights, predictions = dataset.outcome, dataset.weights, results.predictions
    scores = {
        key: outcome.score(values, folds, weights)
        for key, values in predictions.items()
        if isinstance(key, str)
    }
    return HeldOut(
        model=scores["model"],
        base_rate=scores["base rate"],
        covariates=scores["covariates"] if dataset.covariates else None,
        all_columns=scores.get("all columns"),
        chosen=results.chosen,
        error_by_size={size: outcome.error(predictions[size], weights) for size in job.sizes},
        folds=folds,
        predictions=predictions["model"],
        partial=results.partial,
    )


def _run_fold(job: _Job, fold: tuple[int, Split]) -> FoldResult:
    (train, test), dataset = fold[1], job.dataset
    training = dataset.take(train)
    guess = training.outcome.guess(training.row_weights)
    keys: list[str | int] = ["model", "base rate", "covariates", *job.sizes]
    predictions = dict.fromkeys(
        keys if job.codes is None else [*keys, "all columns"],
        np.broadcast_to(guess, (len(test), *guess.shape)),
    )
    if not np.ptp(training.outcome.values):
        return FoldResult(predictions=predictions)
    estimator = clone(job.estimator)._fit_dataset(replace(training, outcome=training.outcome.narrowed()))
    if estimator.interrupted_:
        raise KeyboardInterrupt
    fit = estimator.fit_
    columns = dict.fromkeys(column for candidate in fit.front for column in candidate.model.columns)
    table = dataset.source.take(test).read(list(columns))
    models = [candidate.model for candidate in fit.front]
    by_size = [dataset.outcome.aligned(model.predictions(table), model.outcome, guess) for model in models]
    predictions |= {"model": by_size[fit.chosen], "covariates": by_size[0]}
    for size in job.sizes:
        predictions[size] = by_size[max(sum(candidate.size <= size for candidate in fit.front) - 1, 0)]
    if job.codes is not None:
        # Trees see only the order of values, so bin numbers serve, and they have no gaps or infinities.
        predictions["all columns"] = training.outcome.forest(
            job.codes[:, train].T,
            training.row_weights,
            job.codes[:, test].T,
            TREES,
            max_samples=min(len(train), _MOST_ROWS_A_TREE),
            random_state=job.seed % 2**32,
        )
    return FoldResult(fit.model.features, predictions, partial=fit.partial)
