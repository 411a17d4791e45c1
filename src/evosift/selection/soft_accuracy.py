"""Accuracy in which a row near the boundary counts as partly right.

Plain accuracy moves in steps of one row, so most neighbouring subsets tie or differ by luck. This form gives
a search a slope. It only steers: results are reported in the estimator's own score.
"""

from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline

_BELIEFS = ("decision_function", "predict_joint_log_proba", "predict_proba")
_RAMP = 0.8
"""A row's score runs from 0 to 1 between minus and plus this share of the median margin."""


def soft_accuracy(beliefs: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Score beliefs on any scale, shaped (class, individual, row). A truth of -1 is a class they lack."""
    if len(beliefs) == 2:
        margins = (beliefs[1] - beliefs[0]) * np.where(truth == 1, 1.0, -1.0)
    else:
        is_own = (truth == np.arange(len(beliefs))[:, None])[:, None, :]
        margins = beliefs[truth, :, np.arange(len(truth))].T - np.where(is_own, -np.inf, beliefs).max(axis=0)
    middle = len(truth) // 2
    typical = np.partition(np.abs(margins), middle, axis=1)[:, middle, None]
    partial_hits = np.clip(0.5 + margins / np.maximum(2 * _RAMP * typical, 1e-100), 0, 1)
    return partial_hits @ (truth >= 0) / len(truth)


def positions_in(classes: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Each label's position among the classes, or -1."""
    matches = y[:, None] == classes
    return np.where(matches.any(axis=1), matches.argmax(axis=1), -1)


def can_soften(estimator: Any) -> bool:
    """Whether an estimator's own score is plain accuracy, and it can say how sure it is."""
    last = estimator
    while isinstance(last, Pipeline):
        last = last[-1]
    is_accuracy = getattr(type(last), "score", None) in (ClassifierMixin.score, KNeighborsClassifier.score)
    return is_accuracy and any(hasattr(estimator, name) for name in _BELIEFS)


def score_softly(model: Any, X: Any, y: np.ndarray) -> float:
    """A scikit-learn scorer, for a classifier with `decision_function` or `predict_proba`."""
    method = next(name for name in _BELIEFS if hasattr(model, name))
    beliefs = getattr(model, method)(X)
    beliefs = np.stack([-beliefs, beliefs]) if beliefs.ndim == 1 else beliefs.T
    if len(beliefs) != len(getattr(model, "classes_", ())):
        # One decision for each pair of classes says nothing simple about a class.
        return float(model.score(X, y))
    return float(soft_accuracy(beliefs[:, None, :], positions_in(model.classes_, y))[0])
