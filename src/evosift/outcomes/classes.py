"""What outcomes of two classes and of several have in common."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import scipy
from numpy.random import Generator

from evosift.caching import cached_property
from evosift.outcomes.base import Label, Outcome
from evosift.stats.folds import Folds
from evosift.stats.saddlepoint import ResidualLaw
from evosift.stats.scores import Scores, score_classes
from evosift.wording import joined, listed

_FEW_ROWS_A_CLASS, _CLASSES_NAMED = 5, 8


class ClassOutcome(Outcome):
    classes: tuple[Label, ...]

    task = "classes"
    is_categorical = True
    error_name = "rows misclassified"
    guess_name = "base rate"
    measure = "odds ratio"

    def class_totals(self, totals: np.ndarray) -> np.ndarray:
        """One total for each class."""
        return totals

    def notes(self) -> list[str]:
        rare = [self.classes[code] for code in np.flatnonzero(np.bincount(self.values) < _FEW_ROWS_A_CLASS)]
        return [f"Too few rows to estimate a rule for these classes: {listed(rare, most=8)}."] * bool(rare)

    def codes(self) -> np.ndarray:
        return self.values

    def described_groups(self) -> tuple[list[str], np.ndarray]:
        return [f"{self.name} = {label}" for label in self.classes], self.values

    def strata(self) -> np.ndarray:
        # Numbered by first appearance, so that the folds do not depend on how the classes are spelt.
        _, first, codes = np.unique(self.values, return_index=True, return_inverse=True)
        return np.searchsorted(np.sort(first), first)[codes]

    @cached_property
    def indicators(self) -> np.ndarray:
        """For each channel, whether each row has its class."""
        return (self.values == np.arange(len(self.classes))[-self.channels :, None]).astype(float)

    def derivatives(self, expected: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.indicators - expected, expected * (1 - expected) + 1e-12

    def null_residuals(self, expected: np.ndarray) -> tuple[np.ndarray, list[ResidualLaw]]:
        return self.indicators - expected, list(map(ResidualLaw.bernoulli, expected))

    def unexplained(self, expected: np.ndarray | None, rng: Generator) -> np.ndarray:
        if expected is None:
            return self.values
        chances = np.vstack([1 - expected, expected]) if len(expected) == 1 else expected
        own = self.values, np.arange(len(self.values))
        return ranked_codes(self.values, chances.cumsum(axis=0)[own], chances[own], rng)

    def _share_of(self, code: int) -> tuple[str, np.ndarray]:
        return f"share with {self.name} = {self.classes[code]}", self.values == code

    def predictions(self, totals: np.ndarray) -> np.ndarray:
        totals = self.class_totals(totals)
        odds = np.exp(totals - totals.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)

    def decisions(self, totals: np.ndarray) -> np.ndarray:
        return self.class_totals(totals).argmax(axis=1)

    def output_columns(self, totals: np.ndarray) -> dict[str, np.ndarray]:
        shares = zip(self.classes, self.predictions(totals).T, strict=False)
        labels = np.array(self.classes, dtype=object)[self.decisions(totals)]
        return {"prediction": labels} | {f"probability_{label}": share for label, share in shares}

    def guess(self, weights: np.ndarray) -> np.ndarray:
        """The classes' shares. A class that the rows lack counts as half a row."""
        totals = np.bincount(self.values, weights, len(self.classes))
        totals[totals == 0] = weights.mean() / 2
        return totals / totals.sum()

    def aligned(self, predictions: np.ndarray, fitted: Outcome, guess: np.ndarray) -> np.ndarray:
        seen = list(map(self.classes.index, fitted.classes or ()))
        full = np.tile(guess, (len(predictions), 1))
        full[:, seen] = predictions * guess[seen].sum()
        return full

    def on_rows(self, rows: Outcome) -> Outcome:
        return replace(self, name=rows.name, values=rows.values.astype(np.intp))

    def score(self, predictions: np.ndarray, folds: Folds, weights: np.ndarray | None) -> Scores:
        return score_classes(self.values, predictions, folds, weights)

    def error(self, predictions: np.ndarray, weights: np.ndarray | None) -> float:
        return float(np.average(predictions.argmax(axis=1) != self.values, weights=weights))

    def detectable_shift(self, values: np.ndarray, nats: float) -> float:
        from scipy.optimize import brentq

        rate = float(values.mean())

        def shortfall(shift: float) -> float:
            return nats - _entropy(rate) + (_entropy(rate - shift) + _entropy(rate + shift)) / 2

        widest = min(rate, 1 - rate)
        return float(brentq(shortfall, 0, widest)) if shortfall(widest) < 0 else 0.0

    def account(self) -> str:
        counts = np.bincount(self.values, minlength=len(self.classes))
        if len(counts) > _CLASSES_NAMED:
            return f"It had {len(counts)} classes, of {counts.min():,} to {counts.max():,} rows."
        shares = zip(self.classes, counts.tolist(), counts / counts.sum(), strict=True)
        parts = (f"{label} in {count:,} ({share:.1%})" for label, count, share in shares)
        return f"The outcome was {joined(parts)}."

    def describe(self, total: np.ndarray, label: Callable[[Label], str]) -> str:
        winner = int(self.decisions(total[None])[0])
        return f"{label(self.classes[winner])} ({self.predictions(total[None])[0, winner]:.1%})"


def ranked_codes(codes: np.ndarray, up_to: np.ndarray, own: np.ndarray, rng: Generator) -> np.ndarray:
    """Randomised quantile residuals, cut at the codes' shares. Chances are `up_to` a value, and its `own`."""
    ranked = np.empty_like(codes)
    ranked[np.argsort(up_to - rng.random(len(codes)) * own)] = np.sort(codes)
    return ranked


def _entropy(rate: float) -> float:
    return float(scipy.special.entr(np.clip([rate, 1 - rate], 0, 1)).sum())
