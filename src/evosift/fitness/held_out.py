"""Huang et al.'s three classifiers, and their fitness: the accuracy on one set of testing rows."""

from functools import partial
from types import SimpleNamespace

import numpy as np
from numpy.random import Generator
from scipy.special import softmax

from evosift.fitness.folds import Split, by_column
from evosift.fitness.moments import LeastSquares
from evosift.fitness.neighbours import NeighbourVote
from evosift.fitness.stand_ins import Predictor
from evosift.kernels.subset_models import full_log_densities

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
    gaussians = []
    for members in (train[target > 0] for target in targets.T):
        mean = members.mean(axis=0)
        covariance = (members - mean).T @ (members - mean) / len(members) + ridge * np.eye(len(mean))
        gaussians.append((np.log(len(members)), covariance, by_column(test - mean)))
    return partial(_log_posteriors, gaussians)


def _log_posteriors(gaussians: list[tuple[float, np.ndarray, np.ndarray]], masks: np.ndarray) -> np.ndarray:
    """Unlike scikit-learn's quadratic discriminant, this allows a class fewer rows than columns."""
    posteriors = np.zeros((len(gaussians), len(masks), gaussians[0][2].shape[1]))
    for (log_prior, covariance, centred), posterior in zip(gaussians, posteriors, strict=True):
        full_log_densities(covariance, centred, np.array(masks, order="C"), 0.0, posterior)
        posterior += log_prior
    return posteriors


class HeldOut:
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
