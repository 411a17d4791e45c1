"""Repeating a rule search in outer folds, beside a guess and two models on all columns."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import clone

from evosift.data.dataset import Dataset
from evosift.parallel import count_workers
from evosift.rules.model import Candidate, Fit, Model
from evosift.stats.folds import Folds, Split
from evosift.stats.scores import Scores
from evosift.study.gains import GAINS, predicted_gains
from evosift.study.outer_loop import FoldResult, run_folds
from evosift.study.rivals import Rivals

_THREADED_CELLS = 40_000
"""Searches of smaller tables are mostly Python, so threads would only wait for one another."""


@dataclass(frozen=True)
class HeldOut:
    """Every row was predicted by a model that was searched for and fitted without it."""

    model: Scores
    base_rate: Scores
    full_model: Scores | None
    """If the model is a bedside score: the one with slopes, from which it was made."""
    covariates: Scores | None
    """The covariates alone, if there are any."""
    all_columns: Scores | None
    """Boosted trees on all columns; None for genotypes."""
    regression: Scores | None
    """An elastic net on all columns; None for genotypes."""
    chosen: dict[Hashable, int]
    """In how many folds each column was chosen, most often first."""
    error_by_size: dict[int, float]
    """For each size on the Pareto front, the error of each fold's largest model within it."""
    folds: Folds
    predictions: np.ndarray
    """Probabilities, rows by classes; or numbers."""
    partial: bool
    """Whether the time limit cut any fold's search short."""
    gains: np.ndarray | None = None
    """If a treatment has modifiers: how far each row's predicted effects lie from the average."""


@dataclass(frozen=True)
class _Job:
    estimators: list[Any]
    """One for each fold."""
    dataset: Dataset
    rivals: Rivals | None
    sizes: list[int]
    seed: int
    insist: bool
    """Whether the printed model has tentative columns, so that each fold should offer its own."""
    has_model: bool
    has_modifier: bool


def validate(
    fitted: Any,
    dataset: Dataset,
    folds: Folds,
    seed: int,
    advance: Callable[[], None],
    compare: bool = True,
) -> HeldOut:
    """Refit a copy of `fitted` in each fold.

    If its tentative terms leave the model worse held out than the covariates alone, `fitted` loses them.
    """
    is_small = dataset.source.variants is None and dataset.table.values.size < _THREADED_CELLS
    n_jobs = 1 if is_small else fitted.n_jobs
    workers, at_once = count_workers(fitted.n_jobs), min(count_workers(n_jobs), len(folds))
    # The folds of the last turn share the workers that would otherwise be idle.
    sharing = [min(at_once, len(folds) - number + number % at_once) for number in range(len(folds))]
    estimators = [clone(fitted).set_params(checkpoint=None, n_jobs=-(-workers // each)) for each in sharing]
    model, sizes = fitted.fit_.model, [candidate.size for candidate in fitted.fit_.front]
    rivals = Rivals.for_table(dataset.table) if compare and dataset.source.variants is None else None
    has_modifier = bool(fitted.fit_.treatment and fitted.fit_.treatment.modifiers)
    job = _Job(
        estimators,
        dataset,
        rivals,
        sizes,
        seed,
        model.features != model.established,
        bool(model.features),
        has_modifier,
    )
    results = run_folds(_run_fold, job, folds, n_jobs, advance)
    outcome, weights, predictions = dataset.outcome, dataset.weights, results.predictions
    scores = {
        key: outcome.score(values, folds, weights)
        for key, values in predictions.items()
        if isinstance(key, str)
    }
    if _has_tentative(model) and _is_worse(scores["model"], scores["covariates"]):
        fitted.choose(_proven(fitted.fit_).size)
        key = "proven" if model.established else "covariates"
        scores["model"], predictions["model"] = scores[key], predictions[key]
    return HeldOut(
        model=scores["model"],
        base_rate=scores["base rate"],
        full_model=scores["full model"] if model.scale else None,
        covariates=scores["covariates"] if dataset.covariates else None,
        all_columns=scores.get("trees"),
        regression=scores.get("regression"),
        chosen=results.chosen,
        error_by_size={size: outcome.error(predictions[size], weights) for size in job.sizes},
        folds=folds,
        predictions=predictions["model"],
        partial=results.partial,
        gains=predictions.get(GAINS),
    )


def _run_fold(job: _Job, fold: tuple[int, Split]) -> FoldResult:
    (train, test), dataset = fold[1], job.dataset
    training = dataset.take(train)
    guess = training.outcome.guess(training.row_weights)
    keys: list[str | int] = ["model", "proven", "full model", "base rate", "covariates", *job.sizes]
    predictions = dict.fromkeys(
        keys if job.rivals is None else [*keys, "regression", "trees"],
        np.broadcast_to(guess, (len(test), *guess.shape)),
    )
    if not np.ptp(training.outcome.values):
        return FoldResult(predictions=predictions)
    # The figures are to describe the printed model, so a fold that proves nothing still gives its best.
    narrowed = replace(training, outcome=training.outcome.narrowed())
    estimator = job.estimators[fold[0]]
    estimator._fit_dataset(
        narrowed,
        insist=job.insist,
        needs_model=job.has_model,
        needs_modifier=job.has_modifier,
        weighs_columns=estimator.points,
    )
    if estimator.interrupted_:
        raise KeyboardInterrupt
    fit = estimator.fit_
    models = [*(candidate.model for candidate in fit.front), estimator._full_model or fit.model]
    columns = dict.fromkeys(column for model in models for column in model.columns)
    table = dataset.source.take(test).read(list(columns))
    *by_size, predictions["full model"] = [
        dataset.outcome.aligned(model.predictions(table), model.outcome, guess) for model in models
    ]
    predictions |= {"model": by_size[fit.chosen], "covariates": by_size[0]}
    predictions["proven"] = by_size[fit.front.index(_proven(fit))]
    gains = {GAINS: predicted_gains(fit.model, dataset, test)} if job.has_modifier else {}
    for size in job.sizes:
        predictions[size] = by_size[max(sum(candidate.size <= size for candidate in fit.front) - 1, 0)]
    if job.rivals is not None:
        predictions.update(job.rivals.predict(dataset, fold[1], job.seed).items())
    return FoldResult(fit.model.features, {**predictions, **gains}, partial=fit.partial)


def _has_tentative(model: Model) -> bool:
    return any(term.standing == "tentative" for term in model.terms)


def _proven(fit: Fit) -> Candidate:
    """The smallest model on the front that has all the chosen one's established terms."""

    def established(model: Model) -> list[tuple[float, list[Hashable]]]:
        return sorted(
            ((term.evidence, term.features) for term in model.terms if term.standing == "established"),
            key=lambda pair: pair[0],
        )

    return next(
        candidate for candidate in fit.front if established(candidate.model) == established(fit.model)
    )


def _is_worse(model: Scores, rival: Scores) -> bool:
    """By the leading figure, such as the AUC or R-squared."""
    name = next(iter(model))
    return model[name].value < rival[name].value
