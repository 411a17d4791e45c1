"""Huang et al.'s three classifiers, and their fitness: the accuracy on one set of testing rows."""

from functools import partial
from types import SimpleNamespace

import numpy as np
from numpy.random import Generator
from scipy.special import softmax

from evosift.kernels.subset_models import full_log_densities
from evosift.selection.folds import by_column
from evosift.selection.moments import LeastSquares
from evosift.selection.native_models import Predictor
from evosift.selection.neighbours import NeighbourVote
from evosift.stats.folds import Split

CLASSIFIERS = ("knn", "bayes", "linear")
NEIGHBOURS = 5


def predictor(classifier: str, ridge: float, train: np.ndarray, y: np.ndarray, test: np.ndarray) -> Predictor:
    """A function from masks or weights to outputs shaped (class in `y`, individual, test row).

    `ridge` is added to each variance by the Bayes and the linear classifier.
    """
    targets = (y[:, None] == np.unique(y)).astype(float)
    if classifier == "knn":
        return NeighbourVote(SimpleNamespace(n_neighbors=NEIGHBOURS, weights="uniform"), train, targets, test)
    if classifier == "linear":
        return LeastSquares(SimpleNamespace(alpha=ridge * len(train)), train, targets, test)
    return _PlugIn([train[target > 0] for target in targets.T], ridge, test)


class _PlugIn:
    """Gaussian log-posteriors. Unlike scikit-learn's, they allow a class fewer rows than columns."""

    def __init__(self, classes: list[np.ndarray], ridge: float, test: np.ndarray) -> None:
        self._means = [rows.mean(axis=0) for rows in classes]
        centred = [rows - mean for rows, mean in zip(classes, self._means, strict=True)]
        self._covariances = [by_column(rows.T @ rows / len(rows)) for rows in centred]
        self._log_priors = np.log([len(rows) for rows in classes])
        self._ridge, self._test = float(ridge), by_column(test)

    def __call__(self, masks: np.ndarray) -> np.ndarray:
        masks, no_rows = np.array(masks, order="C"), np.empty((0, 0))
        posteriors = np.zeros((len(self._means), len(masks), self._test.shape[1]))
        for mean, covariance, posterior in zip(self._means, self._covariances, posteriors, strict=True):
            full_log_densities(covariance, no_rows, self._ridge, 0.0, mean, self._test, masks, posterior)
        return posteriors + self._log_priors[:, None, None]


class HeldOutAccuracy:
    """Accuracy on the testing rows, plus `margin` times the mean lead of the true class, from -1 to 1."""

    def __init__(
        self,
        X: np.ndarray,
        y: np.ndarray,
        _rng: Generator | None = None,
        *,
        folds: list[Split],
        classifier: str,
        ridge: float,
        margin: float = 0.0,
    ) -> None:
        [(train, test)] = folds
        self._predict = predictor(classifier, ridge, X[train], y[train], X[test])
        self._is_true = (np.unique(y[train])[:, None] == y[test])[:, None]
        self._margin = margin
        self._shares = (
            partial(softmax, axis=0) if classifier == "bayes" else partial(np.clip, a_min=0, a_max=1)
        )

    def __call__(self, population: np.ndarray) -> np.ndarray:
        outputs = self._predict(population)
        # Class by class, as NumPy's `argmax` is slow along a short first axis.
        highest, right = outputs[0], self._is_true[0]
        for output, is_true in zip(outputs[1:], self._is_true[1:], strict=True):
            wins = output > highest
            highest, right = np.maximum(highest, output), (wins & is_true) | (~wins & right)
        scores = right.mean(axis=1)
        if self._margin:
            shares = self._shares(outputs)
            leads = (shares * self._is_true).max(axis=0) - (shares * ~self._is_true).max(axis=0)
            scores += self._margin * leads.mean(axis=1)
        return np.where(np.isnan(highest[:, 0]), np.nan, scores)
