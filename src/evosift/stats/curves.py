"""The ROC and calibration curves of held-out predictions."""

from dataclasses import dataclass

import numpy as np

from evosift.stats.folds import Folds

FALSE_POSITIVE_RATES = np.linspace(0, 1, 201)
_MOST_BINS, _ROWS_A_BIN = 10, 20


@dataclass(frozen=True)
class Calibration:
    """One entry for each bin of rows with similar predictions."""

    predicted: np.ndarray
    observed: np.ndarray
    rows: np.ndarray


def mean_roc(
    codes: np.ndarray, probabilities: np.ndarray, folds: Folds, weights: np.ndarray | None
) -> np.ndarray:
    """True positive rates at `FALSE_POSITIVE_RATES`, averaged over folds and classes as the AUC is."""
    from sklearn.metrics import roc_curve

    weights = np.ones(len(codes)) if weights is None else weights
    by_class = []
    for code in [1] if probabilities.shape[1] == 2 else range(probabilities.shape[1]):
        curves, pairs = [], []
        for _, rows in folds:
            is_case, weight = codes[rows] == code, weights[rows]
            if pair_count := weight[is_case].sum() * weight[~is_case].sum():
                false, true, _ = roc_curve(is_case, probabilities[rows, code], sample_weight=weight)
                curves.append(np.interp(FALSE_POSITIVE_RATES, false, true))
                pairs.append(pair_count)
        if curves:
            by_class.append(np.average(curves, axis=0, weights=pairs))
    return np.mean(by_class, axis=0) if by_class else FALSE_POSITIVE_RATES


def calibration_bins(predicted: np.ndarray) -> np.ndarray:
    rows = len(predicted)
    return (
        np.searchsorted(np.sort(predicted), predicted) * np.clip(rows // _ROWS_A_BIN, 2, _MOST_BINS) // rows
    )


def calibration(predicted: np.ndarray, observed: np.ndarray, weights: np.ndarray | None) -> Calibration:
    bins = calibration_bins(predicted)
    weights = np.ones(len(bins)) if weights is None else weights
    totals = np.bincount(bins, weights)
    used = totals > 0
    means = (np.bincount(bins, weights * values)[used] / totals[used] for values in (predicted, observed))
    return Calibration(next(means), next(means), np.bincount(bins)[used])
