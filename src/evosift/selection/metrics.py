"""scikit-learn's common scorers, for a whole population's predictions at once."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np
from scipy.stats import rankdata

Metric = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""(predictions, truth) -> a score for each individual."""


@dataclass(frozen=True)
class Scorer:
    """A metric, and the predictions that it reads.

    Labels, numbers and decisions are shaped (individual, row); the others (class, individual, row).
    """

    reads: Literal["labels", "numbers", "decisions", "probabilities", "outputs"]
    metric: Metric
    two_classes: bool = False
    """Whether it is defined only for two classes, of which the second is the positive one."""


def _share(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return part / np.where(whole > 0, whole, 1)


def _tally(labels: np.ndarray, truth: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each individual and class: the rows rightly given it, given it, and truly in it."""
    classes = max(int(labels.max()), int(truth.max()), 1) + 1
    cells = (np.arange(len(labels))[:, None] * classes + labels) * 2 + (labels == truth)
    counts = np.bincount(cells.ravel(), minlength=len(labels) * classes * 2).reshape(-1, classes, 2)
    return counts[:, :, 1], counts.sum(axis=2), np.bincount(truth, minlength=classes)


def _accuracy(labels: np.ndarray, truth: np.ndarray) -> np.ndarray:
    return (labels == truth).mean(axis=1)


def _balanced_accuracy(labels: np.ndarray, truth: np.ndarray) -> np.ndarray:
    right, _, actual = _tally(labels, truth)
    return _share(right, actual).sum(axis=1) / np.count_nonzero(actual)


def _by_class(labels: np.ndarray, truth: np.ndarray, *, precision_part: float, average: str) -> np.ndarray:
    """Precision (a part of 1), recall (0) or F1 (a half)."""
    right, given, actual = _tally(labels, truth)
    scores = _share(right, precision_part * given + (1 - precision_part) * actual)
    if average == "_macro":
        return scores.sum(axis=1) / np.count_nonzero(given + actual, axis=1)
    return scores @ actual / len(truth) if average == "_weighted" else scores[:, 1]


def _matthews(labels: np.ndarray, truth: np.ndarray) -> np.ndarray:
    right, given, actual = _tally(labels, truth)
    rows = float(len(truth))
    spreads = (rows**2 - (given**2).sum(axis=1)) * (rows**2 - actual @ actual)
    return _share(right.sum(axis=1) * rows - given @ actual, np.sqrt(spreads))


def _auc(decisions: np.ndarray, truth: np.ndarray) -> np.ndarray:
    positives = int(truth.sum())
    rank_sums = rankdata(decisions, axis=1) @ truth
    return (rank_sums - positives * (positives + 1) / 2) / (positives * (len(truth) - positives))


def _auc_against_rest(probabilities: np.ndarray, truth: np.ndarray) -> np.ndarray:
    return np.mean([_auc(shares, truth == label) for label, shares in enumerate(probabilities)], axis=0)


def _of_truth(probabilities: np.ndarray, truth: np.ndarray) -> np.ndarray:
    return probabilities[truth, :, np.arange(len(truth))].T


def _log_loss(probabilities: np.ndarray, truth: np.ndarray) -> np.ndarray:
    tiny = np.finfo(float).eps
    return np.log(np.clip(_of_truth(probabilities, truth), tiny, 1 - tiny)).mean(axis=1)


def _brier(probabilities: np.ndarray, truth: np.ndarray) -> np.ndarray:
    return _squared_error(probabilities[1], truth)


def _squared_error(numbers: np.ndarray, truth: np.ndarray) -> np.ndarray:
    errors = numbers - truth
    return -np.einsum("ij,ij->i", errors, errors) / len(truth)


def _root_squared_error(numbers: np.ndarray, truth: np.ndarray) -> np.ndarray:
    return -np.sqrt(-_squared_error(numbers, truth))


def _absolute_error(numbers: np.ndarray, truth: np.ndarray) -> np.ndarray:
    return -np.abs(numbers - truth).mean(axis=1)


def _r2(numbers: np.ndarray, truth: np.ndarray) -> np.ndarray:
    return 1 + _squared_error(numbers, truth) / truth.var()


SCORERS = {
    "accuracy": Scorer("labels", _accuracy),
    "balanced_accuracy": Scorer("labels", _balanced_accuracy),
    "matthews_corrcoef": Scorer("labels", _matthews),
    **{
        name + average: Scorer(
            "labels", partial(_by_class, precision_part=part, average=average), not average
        )
        for name, part in (("precision", 1.0), ("recall", 0.0), ("f1", 0.5))
        for average in ("", "_macro", "_weighted")
    },
    "roc_auc": Scorer("decisions", _auc, two_classes=True),
    "roc_auc_ovr": Scorer("probabilities", _auc_against_rest),
    "neg_log_loss": Scorer("probabilities", _log_loss),
    "neg_brier_score": Scorer("probabilities", _brier, two_classes=True),
    "r2": Scorer("numbers", _r2),
    "neg_mean_squared_error": Scorer("numbers", _squared_error),
    "neg_root_mean_squared_error": Scorer("numbers", _root_squared_error),
    "neg_mean_absolute_error": Scorer("numbers", _absolute_error),
}
