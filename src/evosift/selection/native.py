"""An estimator's own cross-validated scores, computed for a whole population without fitting it."""

from copy import copy, deepcopy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import is_classifier
from sklearn.utils.multiclass import type_of_target

from evosift.data.encoding import as_numbers
from evosift.parallel import map_tasks
from evosift.selection.folds import Rows
from evosift.selection.general import GeneralScorer, quietly
from evosift.selection.logistic import Logistic
from evosift.selection.metrics import SCORERS, Scorer
from evosift.selection.moments import FullGaussian, NaiveGaussian
from evosift.selection.native_models import NativeModel, Predictor, native_model_for, split_preparation
from evosift.selection.neighbours import NeighbourVote
from evosift.selection.soft_accuracy import positions_in, soft_accuracy
from evosift.stats.folds import Split

_OUTPUTS_AT_ONCE = 2**17
"""Predictions that one task holds: few enough to stay in cache."""
_STEPS_IN_A_MOMENT = 3e7
_LARGEST_SYSTEM = 400
"""With more columns than this, the estimator's own linear algebra is the faster."""


@dataclass(frozen=True)
class _Fold:
    predict: Predictor
    native: NativeModel
    scorer: Scorer
    classes: np.ndarray
    """The class that each output stands for. A fold's training rows may lack some."""
    truth: np.ndarray


class NativeScorer:
    """Scores by a native model. Subsets too near singular to be sure of go to the estimator itself."""

    def __init__(self, folds: list[_Fold], rows: int, general: GeneralScorer, n_jobs: int | None) -> None:
        self._folds, self._general, self._n_jobs = folds, general, n_jobs
        self.folds = len(folds)
        tested, build = max(len(fold.truth) for fold in folds), folds[0].native.build
        steps = tested * (rows if build is NeighbourVote else 20)
        self.batch = 1 if build is Logistic else max(2, int(_STEPS_IN_A_MOMENT / steps))
        in_cache = _OUTPUTS_AT_ONCE // (tested * len(folds[0].classes))
        self._chunk = in_cache + 1 if build is Logistic else max(1, min(in_cache, self.batch // 8))
        self._largest = np.inf if build in (NeighbourVote, NaiveGaussian, Logistic) else _LARGEST_SYSTEM
        # Where the full Gaussian gives NaN, the estimator is known to fail, and need not be asked.
        self._sure = build is FullGaussian

    def __call__(self, population: np.ndarray, fold: int) -> np.ndarray:
        scores, asked = np.full(len(population), np.nan), np.count_nonzero(population, axis=1) > self._largest
        rows = np.flatnonzero(~asked)
        chunks = [population[rows[start : start + self._chunk]] for start in range(0, len(rows), self._chunk)]
        if len(chunks) == 1:
            scores[rows] = _score(self._folds[fold], chunks[0])
        elif chunks:
            scores[rows] = np.concatenate(list(map_tasks(_score, self._folds[fold], chunks, self._n_jobs)))
        asked = asked if self._sure else np.isnan(scores)
        if asked.any():
            scores[asked] = self._general(population[asked], fold)
        return scores

    def softened(self) -> "NativeScorer":
        """The same models, scored by soft accuracy."""
        soft, scorer = copy(self), Scorer("outputs", soft_accuracy)
        soft._general = self._general.softened()
        soft._folds = [
            replace(fold, scorer=scorer, truth=positions_in(fold.classes, fold.truth)) for fold in self._folds
        ]
        return soft


def native_scorer(
    estimator: Any, scoring: Any, table: Rows, splits: list[Split], n_jobs: int | None, *, weighing: bool
) -> NativeScorer | None:
    """The fast scorer, or None where it could differ from the estimator or hide an error of its."""
    steps, model = split_preparation(estimator)
    native = native_model_for(model)
    if native is None or (weighing and native.build is not NeighbourVote):
        return None
    X = as_numbers(table.X)
    if X is None or table.weight is not None or table.y.ndim != 1:
        return None
    scorer, y = _scorer_and_outcome(model, native, scoring, table.y)
    if scorer is None or not all(_suits(model, native, scorer, y, split) for split in splits):
        return None
    folds = []
    for train, test in splits:
        prepared = _prepare(steps, X[train], X[test])
        if prepared is None:
            return None
        classes = np.unique(y[train]) if is_classifier(model) else np.zeros(1, int)
        targets = y[train, None] == classes if is_classifier(model) else y[train, None]
        predict = native.build(model, prepared[0], targets.astype(float), prepared[1])
        folds.append(_Fold(predict, native, scorer, classes, y[test]))
    return NativeScorer(folds, len(X), GeneralScorer(estimator, scoring, table, splits, n_jobs), n_jobs)


def _scorer_and_outcome(
    model: Any, native: NativeModel, scoring: Any, y: np.ndarray
) -> tuple[Scorer | None, np.ndarray]:
    """The native metric if there is one, and the outcome as class codes or floats."""
    name = ("accuracy" if is_classifier(model) else "r2") if scoring is None else scoring
    scorer = SCORERS.get(name) if isinstance(name, str) else None
    if scorer is None or (scorer.reads == "numbers") == is_classifier(model):
        return None, y
    if not is_classifier(model):
        return (scorer, y.astype(float)) if y.dtype.kind in "biuf" else (None, y)
    if type_of_target(y) not in ("binary", "multiclass"):
        return None, y
    labels, codes = np.unique(y, return_inverse=True)
    # Scorers such as "f1" take the label 1 as the positive class.
    wrong_classes = scorer.two_classes and (len(labels) != 2 or (name != "roc_auc" and labels[1] != 1))
    no_probabilities = scorer.reads == "probabilities" and native.outputs == "margins"
    return None if wrong_classes or no_probabilities else scorer, codes


def _suits(model: Any, native: NativeModel, scorer: Scorer, y: np.ndarray, split: Split) -> bool:
    """Whether a fold is free of the corner cases that the estimator or its scorer treats specially."""
    train, test = y[split[0]], y[split[1]]
    if len(train) < max(2, getattr(model, "n_neighbors", 0)) or not len(test):
        return False
    if scorer.reads == "numbers":
        return bool(np.ptp(test) > 0)
    counts = np.unique(train, return_counts=True)[1]
    if not 2 <= len(counts) < len(train) or (native.build is FullGaussian and counts.min() < 2):
        return False
    return scorer.reads == "labels" or len(counts) == len(np.unique(test)) == y.max() + 1


def _prepare(steps: list[Any], train: np.ndarray, test: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """Both sides after the pipeline's scalers and imputers, unless those fail, drop columns or leave gaps."""
    columns = train.shape[1]
    with quietly(), config_context(skip_parameter_validation=True, assume_finite=True):
        for step in map(deepcopy, steps):
            try:
                train, test = np.asarray(step.fit_transform(train)), np.asarray(step.transform(test))
            except ValueError:
                return None
    # Squares of larger values would overflow.
    usable = train.shape[1] == columns and all((np.abs(side) < 1e140).all() for side in (train, test))
    return (train, test) if usable else None


def _score(fold: _Fold, population: np.ndarray) -> np.ndarray:
    with np.errstate(all="ignore"):
        outputs = fold.predict(np.ascontiguousarray(population))
        scores = fold.scorer.metric(_read(fold, outputs), fold.truth)
    return np.where(np.isnan(outputs[:, :, 0]).any(axis=0), np.nan, scores)


def _read(fold: _Fold, outputs: np.ndarray) -> np.ndarray:
    """A model's outputs in the form that the metric reads."""
    reads = fold.scorer.reads
    if reads == "outputs":
        return outputs
    if reads == "numbers":
        return outputs[0]
    if reads == "labels":
        return fold.classes[
            outputs.argmax(axis=0) if len(outputs) > 2 else (outputs[1] > outputs[0]).view("u1")
        ]
    # GaussianNB has no decision function, so it is ranked by probabilities, which round to ties.
    if reads == "decisions" and fold.native.outputs != "shares" and fold.native.build is not NaiveGaussian:
        return outputs[1] - outputs[0]
    if fold.native.outputs == "log_posteriors":
        highest = outputs.max(axis=0)
        outputs = np.exp(outputs - (highest + np.log(np.exp(outputs - highest).sum(axis=0))))
    return outputs[1] if reads == "decisions" else outputs
