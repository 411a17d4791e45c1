"""Two classes: logistic regression. The one channel is the log-odds of the second class."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Self

import numpy as np

from evosift.errors import InputError
from evosift.outcomes.base import Label
from evosift.outcomes.classes import ClassOutcome


@dataclass(frozen=True, eq=False, kw_only=True)
class BinaryOutcome(ClassOutcome):
    classes: tuple[Label, ...] = field(kw_only=False)
    threshold: float = 0.5

    model_name = "logistic regression"

    def deciding_at(self, threshold: float) -> Self:
        if not (isinstance(threshold, Real) and 0 < float(threshold) < 1):
            raise InputError(f"`threshold=` must be a probability between 0 and 1, not {threshold!r}")
        return replace(self, threshold=float(threshold))

    @property
    def cut(self) -> float:
        return math.log(self.threshold / (1 - self.threshold))

    def decisions(self, totals: np.ndarray) -> np.ndarray:
        return (totals[:, 0] > self.cut).astype(np.intp)

    def class_totals(self, totals: np.ndarray) -> np.ndarray:
        return np.column_stack([np.zeros(len(totals)), totals])

    def evaluate(self, totals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        totals = np.minimum(np.maximum(totals, -40), 40)
        odds = np.exp(totals)
        both = 1 + odds
        return odds / both, (np.log(both) - totals * self.indicators)[0]

    def null_totals(self, weights: np.ndarray) -> np.ndarray:
        return np.diff(np.log(self.guess(weights)))

    def summary(
        self, cells: np.ndarray | None = None, weights: np.ndarray | None = None
    ) -> tuple[str, np.ndarray]:
        return self._share_of(1)

    def calibration_pairs(self, predictions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return predictions[:, 1], self.values

    @property
    def raised(self) -> str:
        return f"{self.name} = {self.classes[-1]}"

    def reading(self, target: str, label: Callable[[Label], str]) -> str:
        no, yes = label(self.classes[0]), label(self.classes[-1])
        test = f"P({yes}) is above {self.threshold:g}" if self.cut else "the total is above 0"
        return f"{target} = {yes} if {test}, otherwise {no}; P({yes}) = 1 / (1 + exp(-total))"
