"""The models on all columns that a finding is compared with: an elastic net, and boosted trees."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from evosift.data.dataset import Dataset
from evosift.data.encoding import indicators
from evosift.data.table import Table
from evosift.outcomes.base import Outcome
from evosift.outcomes.kinds import saved_outcome
from evosift.rules.scales import limits
from evosift.stats.folds import Folds, Split, even_sample, make_folds
from evosift.stats.learners import boosted_trees, elastic_net

INNER_FOLDS, MOST_ROWS = 3, 100_000
_PATIENCE, _GAIN = 3, 0.002
"""Fitting stops when so many stages add under this share to what the model has gained."""
_MOST_BINS, _ROWS_A_BIN, _ROWS_FOR_EDGES = 64, 16, 4_000

Learner = Callable[[np.ndarray, Outcome, np.ndarray, np.ndarray, Generator], Iterator[np.ndarray]]


@dataclass(frozen=True)
class Rivals:
    """The columns as each model takes them, features by rows. No outcome goes into them."""

    design: np.ndarray
    codes: np.ndarray

    @classmethod
    def for_table(cls, table: Table) -> "Rivals":
        """Categories become 0/1 columns. A gap counts as the median, and is marked in a column of its own."""
        values = indicators(table)[0].T
        gaps = np.isnan(values)
        low, middle, high = limits(values)[:, :, None]
        values = np.vstack([np.where(gaps, middle, values.clip(low, high)), gaps[gaps.any(axis=1)]])
        values -= values.mean(axis=1, keepdims=True)
        values /= np.abs(values).max(axis=1, keepdims=True) + 1e-300
        # A rare answer is not scaled up, or it would escape the penalty.
        values /= np.maximum(values.std(axis=1, keepdims=True), 0.2)
        return cls(values, _binned(values))

    def predict(self, dataset: Dataset, split: Split, seed: int) -> dict[str, np.ndarray]:
        """Each model's predictions for the held-out rows, by its name."""
        train = even_sample(split[0], dataset.outcome.strata(), MOST_ROWS, seed)
        outcome, weights = dataset.outcome.take(train).narrowed(), dataset.row_weights[train]
        units, rng = dataset.units, np.random.default_rng(seed)
        if units is not None and np.ptp(units[train]) == 0:
            units = None
        folds = make_folds(outcome.strata(), None if units is None else units[train], rng.random, INNER_FOLDS)
        tuner = _Tuner(outcome, weights / weights.mean(), folds, np.r_[train, split[1]], rng)
        predictions = {
            "regression": tuner.predictions(elastic_net, self.design),
            "trees": tuner.predictions(boosted_trees, self.codes),
        }
        guess = dataset.outcome.take(train).guess(weights)
        return {name: dataset.outcome.aligned(own, outcome, guess) for name, own in predictions.items()}


@dataclass(frozen=True)
class _Tuner:
    outcome: Outcome
    weights: np.ndarray
    folds: Folds
    rows: np.ndarray
    """The training rows, then those to predict."""
    rng: Generator

    def predictions(self, learner: Learner, features: np.ndarray) -> np.ndarray:
        """Fit in all inner folds at once, stop where they predict best, and average their models."""
        outcome, centre, scale = self.outcome.standardised()
        new, paths, judges = np.arange(len(self.weights), len(self.rows)), [], []
        for train, test in self.folds:
            own, weights = outcome.take(train).weighted(self.weights[train]), self.weights[train]
            ordered = features.take(self.rows[np.r_[train, test, new]], axis=1)
            paths.append(learner(ordered, own, weights, own.null_totals(weights), self.rng))
            judges.append((outcome.take(test).weighted(self.weights[test]), test, len(train)))
        best: np.ndarray = np.empty(0)
        losses: list[float] = []
        for fits in zip(*paths, strict=True):
            totals, loss = np.zeros((outcome.channels, len(self.rows))), 0.0
            for fit, (judge, test, start) in zip(fits, judges, strict=True):
                totals[:, test] = fit[:, start : len(self.weights)]
                totals[:, new] += fit[:, len(self.weights) :] / len(fits)
                loss += judge.evaluate(totals[:, test])[1] @ self.weights[test]
            best = totals if loss < min(losses, default=np.inf) else best
            losses.append(loss)
            if min(losses[:-_PATIENCE], default=np.inf) - min(losses) <= _GAIN * (losses[0] - min(losses)):
                break
        totals = centre + scale * best.T
        link = self.outcome.fitted_link(totals[: len(self.weights)], self.weights)
        return saved_outcome(outcome.name, outcome.classes, link).predictions(totals[new])


def _binned(values: np.ndarray) -> np.ndarray:
    """By quantiles. A value that fills several bins takes the middle one, to differ from both sides."""
    rows = values.shape[1]
    sample = np.sort(values[:, :: rows // _ROWS_FOR_EDGES + 1], axis=1)
    bins = int(np.clip(rows // _ROWS_A_BIN, 8, _MOST_BINS))
    edges, codes = sample[:, np.arange(1, bins) * sample.shape[1] // bins], np.empty(values.shape, np.uint8)
    for own, column, cuts in zip(codes, values, edges, strict=True):
        own[:] = (cuts.searchsorted(column) + cuts.searchsorted(column, "right")) // 2
    return codes
