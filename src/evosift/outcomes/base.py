"""What every kind of outcome supplies: its likelihood, its predictions, its metrics and its wording."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.random import Generator

from evosift.errors import InputError
from evosift.stats.folds import Folds
from evosift.stats.saddlepoint import ResidualLaw
from evosift.stats.scores import Scores

Label = str | int | float | bool


@dataclass(frozen=True)
class Link:
    """What a model needs besides its total to predict, for the kinds that need anything."""

    task: str
    levels: tuple[float, ...] = ()
    """The baseline's cumulative hazard at each of `times`; or the totals that part ordered classes."""
    times: tuple[float, ...] = ()
    marks: tuple[float, ...] = ()
    """The time by which one chance is quoted, then those at which the Brier score is taken."""
    events: tuple[str, ...] = ()
    """The statuses that mean the event."""
    column: str = ""
    """The name of the time, or of a count's exposure if it has one."""


def mean_pin(design: np.ndarray) -> np.ndarray:
    """Where a baseline or cuts absorb the intercept, adding this to the Hessian holds the mean total still.

    The Hessian can then be inverted, and nothing changes for the other coefficients.
    """
    means = design.mean(axis=1)
    return design.shape[1] * np.outer(means, means)


@dataclass(frozen=True, eq=False)
class Outcome(ABC):
    """The outcome of some rows. That of a saved model has no rows.

    A model's totals are shaped (rows, channels): one channel, or one for each of several classes.
    """

    name: str
    values: np.ndarray
    """Each row's number, or its position in `classes`."""
    classes: tuple[Label, ...] | None = None

    task: ClassVar[str]
    """The name by which a user asks for this kind."""
    is_categorical: ClassVar[bool]
    """Whether outside tools, such as scikit-learn's, should treat it as classes or as a number."""
    has_dispersion: ClassVar[bool] = False
    """Whether it is fitted by least squares, with a variance that must be estimated."""
    has_link: ClassVar[bool] = False
    """Whether parameters of its own, such as a baseline hazard, are fitted along with the totals."""
    is_overdispersed: ClassVar[bool] = False
    """Whether tests must take the variances from the residuals, and not trust the likelihood's."""
    model_name: ClassVar[str]
    error_name: ClassVar[str]
    guess_name: ClassVar[str]
    measure: ClassVar[str]
    """What a coefficient is reported as: `difference`, or the ratio that is its exponential."""

    @property
    def has_free_scale(self) -> bool:
        return self.has_dispersion or self.is_overdispersed

    @property
    def has_ratios(self) -> bool:
        return self.measure != "difference"

    def take(self, rows: np.ndarray) -> Self:
        return replace(self, values=self.values[rows])

    def weighted(self, weights: np.ndarray | None) -> Self:
        """For kinds whose rows are not independent terms of the likelihood, and so must know the weights."""
        return self

    @property
    def is_rate(self) -> bool:
        """Whether the mean of `summary` is a share of the rows."""
        return self.is_categorical

    def narrowed(self) -> "Outcome":
        """The same rows, described without the classes that none of them has."""
        return self

    def revealed(self) -> "Outcome":
        """What a column that was recorded after the outcome would give away."""
        return self

    def require_variation(self) -> None:
        if not np.ptp(self.values):
            raise InputError(
                f"the outcome {self.name!r} has only one class or value, so there is nothing to predict"
            )

    def notes(self) -> list[str]:
        """What cannot be estimated from these rows."""
        return []

    @abstractmethod
    def codes(self) -> np.ndarray:
        """A few classes numbered from 0, for the methods that count rows in cells."""

    @abstractmethod
    def strata(self) -> np.ndarray:
        """Whole numbers by which folds are balanced."""

    @abstractmethod
    def summary(
        self, cells: np.ndarray | None = None, weights: np.ndarray | None = None
    ) -> tuple[str, np.ndarray]:
        """One number a row whose mean describes the outcome, and the name of that mean."""

    def described_groups(self) -> tuple[list[str], np.ndarray]:
        """The names of a few groups by which to describe the rows, and each row's."""
        cut = np.quantile(self.values, 0.5, method="lower")
        cut = cut if cut < self.values.max() else self.values[self.values < cut].max()
        return [f"{self.name} <= {cut:.6g}", f"{self.name} > {cut:.6g}"], (self.values > cut).astype(np.intp)

    # Likelihood. Here arrays are shaped (channels, rows).

    @property
    def channels(self) -> int:
        return 1

    @abstractmethod
    def evaluate(self, totals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """What the totals lead one to expect, and each row's loss: minus its log-likelihood."""

    @abstractmethod
    def derivatives(self, expected: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The score residuals, and the diagonal of the Hessian."""

    def coupling(self, design: np.ndarray, totals: np.ndarray) -> np.ndarray | float:
        """What fitting the link takes from the Hessian of a design that the diagonal gives."""
        return 0.0

    def information(self, design: np.ndarray, totals: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The exact Hessian of a design's coefficients, channel after channel."""
        outcome = self.weighted(weights)
        curvatures = outcome.derivatives(outcome.evaluate(totals)[0])[1] * weights
        return (design * curvatures) @ design.T - outcome.coupling(design, totals)

    def row_scores(self, design: np.ndarray, totals: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Each row's part of the gradient, as coefficients by rows: what sandwich variances are made of."""
        residuals = self.derivatives(self.evaluate(totals)[0])[0] * weights
        return (residuals[:, None] * design).reshape(-1, design.shape[1])

    def moved_losses(self, totals: np.ndarray, moved: np.ndarray) -> np.ndarray:
        """Each row's loss, up to a constant, if its total alone were `moved`."""
        return self.evaluate(moved)[1]

    def variances(self, expected: np.ndarray, sizes: np.ndarray | None) -> np.ndarray:
        """The residuals' variances. `sizes` is that of each row's unit, where tests estimate their scale."""
        return self.derivatives(expected)[1]

    def fitted_link(self, totals: np.ndarray, weights: np.ndarray) -> Link | None:
        return None

    def checks(
        self, terms: Mapping[str, np.ndarray], totals: np.ndarray, units: np.ndarray | None
    ) -> list[str]:
        """Notes on whether a model, given as its terms' features, meets this kind's assumptions."""
        return []

    @abstractmethod
    def null_totals(self, weights: np.ndarray) -> np.ndarray:
        """The intercept of a model with nothing else, in each channel."""

    def dispersion(self, loss: float, weight: float) -> float:
        return 1.0

    def nats(self, loss: Any, weight: float) -> Any:
        """A summed loss as minus the log-likelihood, with any dispersion fitted too."""
        return loss

    def channel_shares(self) -> np.ndarray:
        """What each channel's chi-squared counts for in their sum."""
        return np.ones(1)

    def standardised(self) -> tuple[Self, float, float]:
        """The outcome as it is fitted, and the centre and scale that turn the totals back."""
        return self, 0.0, 1.0

    def robust(self) -> Self:
        """The outcome as it is searched, which no wild value can dominate."""
        return self

    @abstractmethod
    def null_residuals(self, expected: np.ndarray) -> tuple[np.ndarray, list[ResidualLaw]]:
        """The residuals that are tested, and their law in each channel."""

    @abstractmethod
    def unexplained(self, expected: np.ndarray | None, rng: Generator) -> np.ndarray:
        """Class codes for the scans, which are independent of whatever gave `expected`."""

    # Predictions

    @abstractmethod
    def predictions(self, totals: np.ndarray) -> np.ndarray:
        """What `score` takes: numbers, or probabilities shaped (rows, classes)."""

    @abstractmethod
    def decisions(self, totals: np.ndarray) -> np.ndarray:
        """What `predict` returns: numbers, or positions in `classes`."""

    def deciding_at(self, threshold: float) -> Self:
        raise InputError("`threshold=` is for a model of two classes")

    @property
    def cut(self) -> float:
        """The total above which the second of two classes is predicted."""
        return 0.0

    @abstractmethod
    def output_columns(self, totals: np.ndarray) -> dict[str, np.ndarray]:
        """What `evosift predict` adds to a file."""

    @abstractmethod
    def guess(self, weights: np.ndarray) -> np.ndarray:
        """The prediction for a row of which nothing is known."""

    def aligned(self, predictions: np.ndarray, fitted: "Outcome", guess: np.ndarray) -> np.ndarray:
        """Predictions of a model that was `fitted` to some of the rows, in the terms of all of them."""
        return predictions

    # Metrics

    @abstractmethod
    def score(self, predictions: np.ndarray, folds: Folds, weights: np.ndarray | None) -> Scores:
        """Held-out figures with their intervals, the leading one first."""

    @abstractmethod
    def error(self, predictions: np.ndarray, weights: np.ndarray | None) -> float:
        """The figure that `error_name` names."""

    @abstractmethod
    def calibration_pairs(self, predictions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each row, a predicted number and what it should equal on average."""

    def on_rows(self, rows: "Outcome") -> "Outcome":
        """A saved model's outcome, with a second cohort's rows. Classes come as their places in `classes`."""
        return rows

    def with_one_total(self, totals: np.ndarray) -> tuple["Outcome", np.ndarray]:
        """The outcome and totals whose calibration is judged."""
        return self, totals

    def predicted_summary(self, predictions: np.ndarray) -> np.ndarray:
        """With one channel: what each row's prediction says of the measure that `summary` names."""
        return self.calibration_pairs(predictions)[0]

    @abstractmethod
    def detectable_shift(self, values: np.ndarray, nats: float) -> float:
        """How far two halves' means must lie from the overall mean to gain `nats` a row; 0 if never."""

    # Wording

    @property
    def raised(self) -> str:
        """What a positive coefficient raises."""
        return self.name

    def account(self) -> str:
        """A sentence on the outcome's distribution."""
        low, middle, high = (f"{value:,.6g}" for value in np.quantile(self.values, [0.25, 0.5, 0.75]))
        return f"The median of {self.name} was {middle} (interquartile range {low} to {high})."

    @abstractmethod
    def reading(self, target: str, label: Callable[[Label], str]) -> str:
        """How a total becomes a prediction."""

    @abstractmethod
    def describe(self, total: np.ndarray, label: Callable[[Label], str]) -> str:
        """The prediction for one row's totals."""
