"""Two classes: logistic regression. The one channel is the log-odds of the second class."""

from collections.abc import Callable

import numpy as np

from evosift.outcomes.base import Label
from evosift.outcomes.classes import ClassOutcome


class BinaryOutcome(ClassOutcome):
    def class_totals(self, totals: np.ndarray) -> np.ndarray:
        return np.column_stack([np.zeros(len(totals)), totals])

    def evaluate(self, totals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        totals = totals.clip(-40, 40)
        odds = np.exp(totals)
        return odds / (1 + odds), (np.log(1 + odds) - totals * self.indicators)[0]

    def null_totals(self, weights: np.ndarray) -> np.ndarray:
        return np.diff(np.log(self.guess(weights)))

    def summary(
        self, cells: np.ndarray | None = None, weights: np.ndarray | None = None
    ) -> tuple[str, np.ndarray]:
        return self._share_of(1)

    def calibration_pairs(self, predictions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return predictions[:, 1], self.values

    def reading(self, target: str, label: Callable[[Label], str]) -> str:
        no, yes = label(self.classes[0]), label(self.classes[-1])
        return f"{target} = {yes} if the total is above 0, otherwise {no}; P({yes}) = 1 / (1 + exp(-total))"
