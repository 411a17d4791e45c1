"""Held-out figures with 95% intervals.

Each figure is a smooth function of sums over rows. Its variance comes from each row's influence on it, added
up within a unit first, so that a patient's visits do not count as independent.
"""

from dataclasses import dataclass

import numpy as np
import scipy

from evosift.stats.folds import Folds

_SMALLEST_PROBABILITY = 1e-15


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float


Scores = dict[str, Estimate]
"""The figures that a kind of outcome is judged by, the leading one first."""


def score_classes(
    codes: np.ndarray, probabilities: np.ndarray, folds: Folds, weights: np.ndarray | None = None
) -> Scores:
    """Score held-out probabilities, rows by classes. There is no `auc` if no fold holds two classes."""
    given = probabilities[np.arange(len(codes)), codes]
    area = auc(codes, probabilities, folds, weights)
    return {
        **({"auc": area} if area else {}),
        "accuracy": share(probabilities.argmax(axis=1) == codes, folds, weights),
        "log_loss": mean_loss(-np.log(np.maximum(given, _SMALLEST_PROBABILITY)), folds, weights),
    }


def score_numbers(
    y: np.ndarray, predictions: np.ndarray, folds: Folds, weights: np.ndarray | None = None
) -> Scores:
    """Score held-out predictions of a number."""
    parts = row_shares(weights, len(y))
    errors, spread = (y - predictions) ** 2, (y - parts @ y) ** 2
    squared = mean_loss(errors, folds, weights)
    return {
        "r2": explained_share(errors, spread, folds, weights),
        "rmse": Estimate(squared.value**0.5, squared.low**0.5, squared.high**0.5),
    }


def explained_share(
    losses: np.ndarray, unaided: np.ndarray, folds: Folds, weights: np.ndarray | None
) -> Estimate:
    """How much of the loss of a constant prediction a model saves."""
    parts = row_shares(weights, len(losses))
    ratio = parts @ losses / (parts @ unaided)
    left = _positive(ratio, parts * (losses - ratio * unaided) / (parts @ unaided), folds)
    return Estimate(1 - left.value, 1 - left.high, 1 - left.low)


def share(hits: np.ndarray, folds: Folds, weights: np.ndarray | None = None) -> Estimate:
    """The share of rows where `hits` is true."""
    parts = row_shares(weights, len(hits))
    value = float(np.average(hits, weights=weights))
    return wilson(value, parts * (hits - value), folds, folds.unit_count)


def mean_loss(losses: np.ndarray, folds: Folds, weights: np.ndarray | None = None) -> Estimate:
    """The mean of a loss that cannot be negative."""
    parts = row_shares(weights, len(losses))
    value = float(parts @ losses)
    return _positive(value, parts * (losses - value), folds)


def auc(
    codes: np.ndarray, probabilities: np.ndarray, folds: Folds, weights: np.ndarray | None = None
) -> Estimate | None:
    """The area under the ROC curve; for more than two classes, the mean of each against the rest.

    Only rows of the same fold are compared. Each fold's model has its own base rate, which is lowest where
    the held-out rate is highest, so pooling the folds would put a useless model below 0.5.
    """
    parts = row_shares(weights, len(codes))
    classes = [1] if probabilities.shape[1] == 2 else range(probabilities.shape[1])
    areas = [_area(codes == code, probabilities[:, code], folds, parts) for code in classes]
    defined = [area for area in areas if area is not None]
    if not defined:
        return None
    value = float(np.mean([value for value, _ in defined]))
    influence = np.mean([influence for _, influence in defined], axis=0)
    outside_commonest = np.unique(folds.units[codes != np.bincount(codes).argmax()])
    return wilson(value, influence, folds, len(outside_commonest))


def _area(
    is_case: np.ndarray, scores: np.ndarray, folds: Folds, parts: np.ndarray
) -> tuple[float, np.ndarray] | None:
    """One class's area, and each row's influence on it (DeLong's placements)."""
    won, pairs = np.zeros(len(scores)), np.zeros(len(scores))
    for _, rows in folds:
        case = is_case[rows]
        tie = np.unique(scores[rows], return_inverse=True)[1]
        cases, controls = np.bincount(tie, parts[rows] * case), np.bincount(tie, parts[rows] * ~case)
        controls_below = np.cumsum(controls) - controls / 2
        cases_above = cases.sum() - np.cumsum(cases) + cases / 2
        won[rows] = parts[rows] * np.where(case, controls_below[tie], cases_above[tie])
        pairs[rows] = parts[rows] * np.where(case, controls.sum(), cases.sum())
    if not pairs.any():
        return None
    value = round(won.sum() / pairs.sum(), 12)
    return value, (won - value * pairs) / (pairs.sum() / 2)


def row_shares(weights: np.ndarray | None, rows: int) -> np.ndarray:
    return np.full(rows, 1 / rows) if weights is None else weights / weights.sum()


def _variance(influence: np.ndarray, folds: Folds) -> float:
    count = folds.unit_count
    return float((np.bincount(folds.units, influence) ** 2).sum() * count / (count - 1))


def _quantile(folds: Folds) -> float:
    return float(scipy.special.stdtrit(folds.unit_count - 1, 0.975))


def wilson(value: float, influence: np.ndarray, folds: Folds, trials_if_perfect: int) -> Estimate:
    """Wilson's interval, at the number of independent trials that would give the same variance."""
    spread = value * (1 - value)
    per_trial = _variance(influence, folds) / spread if spread > 0 else 1 / trials_if_perfect
    pull = _quantile(folds) ** 2 * per_trial
    centre, reach = value + pull / 2, (pull * spread + pull**2 / 4) ** 0.5
    low, high = (centre - reach) / (1 + pull), (centre + reach) / (1 + pull)
    return Estimate(value, min(max(low, 0.0), value), max(min(high, 1.0), value))


def symmetric(value: float, influence: np.ndarray, folds: Folds) -> Estimate:
    reach = _quantile(folds) * _variance(influence, folds) ** 0.5
    return Estimate(value, value - reach, value + reach)


def _positive(value: float, influence: np.ndarray, folds: Folds) -> Estimate:
    """An interval that is symmetric on the log scale, as losses are skewed."""
    factor = np.exp(_quantile(folds) * _variance(influence, folds) ** 0.5 / value) if value > 0 else 1.0
    return Estimate(float(value), float(value / factor), float(value * factor))
