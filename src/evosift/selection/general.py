"""Scores for any scikit-learn estimator, by fitting it."""

import warnings
from contextlib import AbstractContextManager, nullcontext
from copy import deepcopy
from dataclasses import dataclass
from pickle import PicklingError
from threading import current_thread, main_thread
from time import perf_counter
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import is_classifier
from sklearn.compose import TransformedTargetRegressor
from sklearn.linear_model import LinearRegression
from sklearn.metrics import check_scoring
from sklearn.pipeline import Pipeline
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import has_fit_parameter

from evosift.caching import cached_property
from evosift.parallel import count_workers, map_tasks, may_start_processes
from evosift.selection.folds import Rows, cut
from evosift.selection.soft_accuracy import score_softly
from evosift.stats.folds import Split

_SECONDS_ON_THREADS = 3.0


@dataclass(frozen=True)
class _Job:
    estimator: Any
    scorer: Any
    weight_parameter: str | None
    train: Rows
    test: Rows


class GeneralScorer:
    """Fits a copy of an unfitted `estimator` for each individual. One that fails scores NaN."""

    batch = 1

    def __init__(
        self, estimator: Any, scoring: Any, table: Rows, splits: list[Split], n_jobs: int | None = None
    ) -> None:
        self.folds = len(splits)
        self.error: Exception | None = None
        """Why the last fit that failed did so."""
        self._estimator, self._scoring = estimator, scoring
        self._table, self._splits, self._n_jobs = table, splits, n_jobs
        self._proven, self._seconds = False, 0.0

    @cached_property
    def _jobs(self) -> list[_Job]:
        # With no `scoring`, calling `score` directly saves the scorer's own checks.
        scoring, parameter = self._scoring, None
        if self._table.weight is not None:
            scoring, parameter = (
                scoring or _weighted_scoring(self._estimator),
                _weight_parameter(self._estimator),
            )
        scorer = None if scoring is None else check_scoring(self._estimator, scoring)
        return [_Job(self._estimator, scorer, parameter, *fold) for fold in cut(self._table, self._splits)]

    def __call__(self, population: np.ndarray, fold: int) -> np.ndarray:
        tasks = [(individual, self._proven) for individual in population]
        start = perf_counter()
        with quietly():
            outcomes = self._fit_all(self._jobs[fold], tasks)
        self._seconds += perf_counter() - start
        for outcome in outcomes:
            if isinstance(outcome, Exception):
                self.error = outcome
            else:
                self._proven = True
        return np.array([np.nan if isinstance(outcome, Exception) else outcome for outcome in outcomes])

    def _fit_all(self, job: _Job, tasks: list[tuple[np.ndarray, bool]]) -> list[float | Exception]:
        """Many models hold the GIL, so a search that has run long enough to start processes moves to them."""
        workers = min(count_workers(self._n_jobs), len(tasks))
        if workers > 1 and self._seconds > _SECONDS_ON_THREADS and may_start_processes():
            shares = (delayed(_fit_each)(job, tasks[first::workers]) for first in range(workers))
            try:
                results = Parallel(self._n_jobs)(shares)
                return [results[place % workers][place // workers] for place in range(len(tasks))]
            except PicklingError:
                self._seconds = -np.inf
        return list(map_tasks(_fit_and_score, job, tasks, self._n_jobs))

    def softened(self) -> "GeneralScorer":
        """The same estimator, scored by soft accuracy."""
        return GeneralScorer(self._estimator, score_softly, self._table, self._splits, self._n_jobs)


def quietly() -> AbstractContextManager[Any]:
    """Hush a model that would repeat its warning for each of hundreds of subsets."""
    # The filters belong to the process. Threads that swapped them at once could leave the hush in place.
    return warnings.catch_warnings(action="ignore") if current_thread() is main_thread() else nullcontext()


def _fit_each(job: _Job, tasks: list[tuple[np.ndarray, bool]]) -> list[float | Exception]:
    return [_fit_and_score(job, task) for task in tasks]


def _fit_and_score(job: _Job, task: tuple[np.ndarray, bool]) -> float | Exception:
    individual, proven = task
    fitting = {job.weight_parameter: job.train.weight} if job.weight_parameter else {}
    scoring = {} if job.test.weight is None else {"sample_weight": job.test.weight}
    model = deepcopy(job.estimator)
    try:
        with config_context(skip_parameter_validation=proven, enable_metadata_routing=False):
            model.fit(job.train.seen_by(individual), job.train.y, **fitting)
            held_out = job.test.seen_by(individual), job.test.y
            if job.scorer is None:
                return float(model.score(*held_out, **scoring))
            return float(job.scorer(model, *held_out, **scoring))
    except Exception as error:
        return error


def _weight_parameter(estimator: Any) -> str | None:
    """The keyword that carries row weights to the final model, if it takes them."""
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        inner = _weight_parameter(last)
        return inner and f"{name}__{inner}"
    if has_fit_parameter(estimator, "sample_weight"):
        return "sample_weight"
    wrapped = _wrapped(estimator)
    return None if wrapped is None else _weight_parameter(wrapped)


def _is_search(estimator: Any) -> bool:
    """`GridSearchCV` and its kin, whose common class is private."""
    return all(hasattr(estimator, name) for name in ("estimator", "refit", "scoring"))


def _wrapped(estimator: Any) -> Any:
    """The model to which a wrapper hands the keywords of `fit`, or None."""
    if isinstance(estimator, Pipeline):
        return estimator.steps[-1][1]
    if isinstance(estimator, TransformedTargetRegressor):
        return LinearRegression() if estimator.regressor is None else estimator.regressor
    return estimator.estimator if _is_search(estimator) else None


def _weighted_scoring(estimator: Any) -> Any:
    """What `score` would use, where a search would refuse to take weights for it; otherwise None."""
    while estimator is not None and not _is_search(estimator):
        estimator = None if isinstance(estimator, TransformedTargetRegressor) else _wrapped(estimator)
    if estimator is None:
        return None
    scoring = estimator.scoring
    if isinstance(scoring, list | tuple | set | dict):
        return scoring[estimator.refit] if isinstance(scoring, dict) else estimator.refit
    return scoring or ("accuracy" if is_classifier(estimator) else "r2")
