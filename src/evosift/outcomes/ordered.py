"""Classes in order: proportional odds. The one channel is the log-odds of a higher level, at every cut."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
import scipy
from numpy.random import Generator

from evosift.caching import cached_property
from evosift.outcomes.base import Label, Link, Outcome, mean_pin
from evosift.outcomes.binary import BinaryOutcome
from evosift.outcomes.classes import ClassOutcome, ranked_codes
from evosift.outcomes.numeric import NumericOutcome
from evosift.stats.censored import Censored
from evosift.stats.departures import departing_terms
from evosift.stats.folds import Folds
from evosift.stats.ordinal import ProportionalOdds
from evosift.stats.saddlepoint import ResidualLaw
from evosift.stats.scores import Scores, score_classes
from evosift.wording import joined

_HALVINGS = 40


@dataclass(frozen=True, eq=False, kw_only=True)
class OrderedOutcome(ClassOutcome):
    """What is `expected` is each row's chance of lying above each cut, as cuts by rows."""

    classes: tuple[Label, ...]
    cuts: tuple[float, ...] = ()
    """Those of a fitted model."""
    weights: np.ndarray | None = None

    task = "ordered"
    has_link = True
    model_name = "proportional odds model"

    def take(self, rows: np.ndarray) -> Self:
        return replace(self, values=self.values[rows], weights=None)

    def weighted(self, weights: np.ndarray | None) -> Self:
        return self if weights is self.weights else replace(self, weights=weights)

    def narrowed(self) -> Outcome:
        seen, codes = np.unique(self.values, return_inverse=True)
        return of_levels(self.name, codes, tuple(self.classes[code] for code in seen))

    def notes(self) -> list[str]:
        return [f"{self.name} is read as ordered: {' < '.join(map(str, self.classes))}."]

    def codes(self) -> np.ndarray:
        return self.unexplained(None, np.random.default_rng(0))

    def strata(self) -> np.ndarray:
        return self.values

    @cached_property
    def _middle(self) -> int:
        """The first level above the cut that comes nearest to halving the rows."""
        below = np.bincount(self.values, minlength=len(self.classes)).cumsum()[:-1]
        return int(np.abs(below - len(self.values) / 2).argmin()) + 1

    def summary(
        self, cells: np.ndarray | None = None, weights: np.ndarray | None = None
    ) -> tuple[str, np.ndarray]:
        return f"share with {self.name} >= {self.classes[self._middle]}", self.values >= self._middle

    @cached_property
    def _levels(self) -> np.ndarray:
        """Numbered without the levels that no row has."""
        return ((np.bincount(self.values) > 0).cumsum() - 1)[self.values]

    def _model(self, totals: np.ndarray) -> ProportionalOdds:
        weights = np.ones(len(self.values)) if self.weights is None else self.weights
        return ProportionalOdds(self._levels, totals.ravel(), weights)

    def evaluate(self, totals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        model = self._model(totals)
        return model.above(), model.losses()

    def _bounds(self, expected: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's chance of its own level or a higher one, and of a higher one."""
        above, rows = _padded(expected), np.arange(len(self.values))
        return above[self._levels, rows], above[self._levels + 1, rows]

    def derivatives(self, expected: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The residual is the chance of a lower level than the row's, less that of a higher one."""
        reached, passed = self._bounds(expected)
        return (1 - reached - passed)[None], (reached * (1 - reached) + passed * (1 - passed) + 1e-12)[None]

    def coupling(self, design: np.ndarray, totals: np.ndarray) -> np.ndarray:
        return self._model(totals).coupling(design) - mean_pin(design)

    def row_scores(self, design: np.ndarray, totals: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return self.weighted(weights)._model(totals).score_residuals(design)

    def moved_losses(self, totals: np.ndarray, moved: np.ndarray) -> np.ndarray:
        reached, passed = self._bounds(scipy.special.expit(moved - self._model(totals).cuts[:, None]))
        return -np.log(reached - passed + 1e-300)

    def variances(self, expected: np.ndarray, sizes: np.ndarray | None) -> np.ndarray:
        return ((1 - (_shares(expected) ** 3).sum(axis=0)) / 3).clip(1e-12)[None]

    def null_totals(self, weights: np.ndarray) -> np.ndarray:
        return np.zeros(1)

    def null_residuals(self, expected: np.ndarray) -> tuple[np.ndarray, list[ResidualLaw]]:
        above = _padded(expected)
        law = ResidualLaw(1 - above[:-1] - above[1:], _shares(expected).clip(1e-12))
        return self.derivatives(expected)[0], [law]

    def unexplained(self, expected: np.ndarray | None, rng: Generator) -> np.ndarray:
        codes = NumericOutcome(self.name, self.values).unexplained(None, rng)
        if expected is None:
            return codes
        reached, passed = self._bounds(expected)
        return ranked_codes(codes, 1 - passed, reached - passed, rng)

    def fitted_link(self, totals: np.ndarray, weights: np.ndarray) -> Link:
        return Link(self.task, tuple(self.weighted(weights)._model(totals).cuts.round(4).tolist()))

    def checks(
        self, terms: Mapping[str, np.ndarray], totals: np.ndarray, units: np.ndarray | None
    ) -> list[str]:
        failed = departing_terms(terms, partial(self._model(totals).drift, units=units)) if terms else {}
        return [
            f"Odds are not proportional for {name}: its effect differs between levels (corrected p = "
            f"{tail:.1g}), so its odds ratio is an average. `task='classes'` gives each level its own."
            for name, tail in failed.items()
        ]

    def predictions(self, totals: np.ndarray) -> np.ndarray:
        return _shares(scipy.special.expit(totals.T - np.array(self.cuts)[:, None])).T

    @cached_property
    def limits(self) -> tuple[float, ...]:
        """For each level but the last, the total above which a higher one is likeliest, by bisection."""
        levels = np.arange(len(self.cuts))
        limits, reach = np.full(len(levels), np.mean(self.cuts)), np.ptp(self.cuts) + 1
        for halvings in range(_HALVINGS):
            is_passed = self.predictions(limits[:, None]).argmax(axis=1) > levels
            limits += np.where(is_passed, -reach, reach) / 2**halvings
        return tuple(np.maximum.accumulate(limits).tolist())

    def decisions(self, totals: np.ndarray) -> np.ndarray:
        return np.searchsorted(self.limits, totals[:, 0])

    def score(self, predictions: np.ndarray, folds: Folds, weights: np.ndarray | None) -> Scores:
        ones = np.ones(len(self.values))
        rows = Censored(-self.values, ones > 0, ones if weights is None else weights)
        concordance = rows.concordance(predictions @ np.arange(len(self.classes)), folds)
        scores = score_classes(self.values, predictions, folds, weights)
        scores.pop("auc", None)
        return {**({"concordance": concordance} if concordance else {}), **scores}

    def calibration_pairs(self, predictions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return predictions[:, self._middle :].sum(axis=1), self.values >= self._middle

    @property
    def raised(self) -> str:
        return f"a higher {self.name}, toward {self.classes[-1]}"

    def reading(self, target: str, label: Callable[[Label], str]) -> str:
        steps = [
            f"{cut:.10g} for {label(level)}" for level, cut in zip(self.classes, self.cuts, strict=False)
        ]
        return f"P({target} is above a level) = 1 / (1 + exp(cut - total)), where the cut is {joined(steps)}"


def of_levels(name: str, codes: np.ndarray, levels: tuple[Label, ...]) -> ClassOutcome:
    return (OrderedOutcome if len(levels) > 2 else BinaryOutcome)(name, codes, classes=levels)


def _padded(above: np.ndarray) -> np.ndarray:
    return np.vstack([np.ones(above.shape[1]), above, np.zeros(above.shape[1])])


def _shares(above: np.ndarray) -> np.ndarray:
    padded = _padded(above)
    return padded[:-1] - padded[1:]
