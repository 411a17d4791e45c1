"""Several classes with no order: multinomial regression, with a channel for each class."""

from collections.abc import Callable

import numpy as np
import scipy

from evosift.outcomes.base import Label, Outcome
from evosift.outcomes.binary import BinaryOutcome
from evosift.outcomes.classes import ClassOutcome


class MulticlassOutcome(ClassOutcome):
    model_name = "multinomial logistic regression"

    def narrowed(self) -> Outcome:
        seen, codes = np.unique(self.values, return_inverse=True)
        return of_classes(self.name, codes, tuple(self.classes[code] for code in seen))

    @property
    def channels(self) -> int:
        return len(self.classes)

    def evaluate(self, totals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        expected = scipy.special.softmax(totals, axis=0)
        return expected, -np.log(expected[self.values, np.arange(len(self.values))] + 1e-300)

    def information(self, design: np.ndarray, totals: np.ndarray, weights: np.ndarray) -> np.ndarray:
        chances, width = scipy.special.softmax(totals, axis=0), len(design)
        parts = (chances[:, None] * (design * np.sqrt(weights))).reshape(-1, design.shape[1])
        hessian = -parts @ parts.T
        for channel, chance in enumerate(chances):
            own = slice(channel * width, (channel + 1) * width)
            hessian[own, own] = (design * (weights * chance * (1 - chance))) @ design.T
        return hessian

    def null_totals(self, weights: np.ndarray) -> np.ndarray:
        totals = np.log(self.guess(weights))
        return totals - totals.mean()

    def channel_shares(self) -> np.ndarray:
        return 1 - self.indicators.mean(axis=1)

    def summary(
        self, cells: np.ndarray | None = None, weights: np.ndarray | None = None
    ) -> tuple[str, np.ndarray]:
        """The class that the cells best tell apart; without cells, the commonest."""
        if cells is None or weights is None:
            return self._share_of(int(np.bincount(self.values).argmax()))

        def variation(code: int) -> float:
            is_class = self.values == code
            excess = np.bincount(cells, weights * (is_class - np.average(is_class, weights=weights)))
            return float((excess**2 / np.maximum(np.bincount(cells, weights), 1e-300)).sum())

        return self._share_of(max(range(len(self.classes)), key=variation))

    def calibration_pairs(self, predictions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The probability of the predicted class, against whether it was right."""
        return predictions.max(axis=1), predictions.argmax(axis=1) == self.values

    def with_one_total(self, totals: np.ndarray) -> tuple[Outcome, np.ndarray]:
        """Whether the predicted class is right, and the log-odds that the model gives to that."""
        *others, best = np.sort(totals, axis=1).T
        is_right = (self.decisions(totals) == self.values).astype(np.intp)
        return BinaryOutcome(self.name, is_right, (False, True)), (
            best - scipy.special.logsumexp(others, axis=0)
        )[:, None]

    def reading(self, target: str, label: Callable[[Label], str]) -> str:
        return f"{target} = the class with the highest total"


def of_classes(name: str, codes: np.ndarray, classes: tuple[Label, ...]) -> ClassOutcome:
    return (MulticlassOutcome if len(classes) > 2 else BinaryOutcome)(name, codes, classes)
