"""Nested regressions of a scan's outcome on its covariates and on whatever else a hit must add to."""

from dataclasses import dataclass, replace

import numpy as np

from evosift.caching import cached_property
from evosift.data.cohort.kinship import Relatives
from evosift.outcomes.base import Outcome
from evosift.stats.fitting import fit_model

_ALIASED = 1e-8
# Slight enough to leave the likelihood alone, yet a cell of one class keeps a finite effect.
_RIDGE, _TOLERANCE = 1e-6, 2e-3


def new_directions(basis: np.ndarray, features: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """What `features` add to a basis. It and the result are uncorrelated rows with a mean square of 1."""
    shares = weights / weights.sum()
    features = features / np.sqrt(features**2 @ shares + 1e-300)[:, None]
    features -= (features * shares) @ basis.T @ basis
    variances, axes = np.linalg.eigh((features * shares) @ features.T)
    return (axes[:, variances > _ALIASED] / np.sqrt(variances[variances > _ALIASED])).T @ features


@dataclass(frozen=True)
class Submodel:
    """A regression fitted to patterns, each of which stands for `counts` like people."""

    outcome: Outcome
    counts: np.ndarray
    basis: np.ndarray
    totals: np.ndarray
    expected: np.ndarray
    loss: float

    @classmethod
    def unfitted(cls, outcome: Outcome, counts: np.ndarray, totals: np.ndarray) -> "Submodel":
        """`totals` is where the first fit starts."""
        return cls(outcome, counts, np.empty((0, len(counts))), totals, totals, np.inf)

    def adding(self, features: np.ndarray) -> "Submodel":
        basis = np.vstack([self.basis, new_directions(self.basis, features, self.counts)])
        start = (self.totals * self.counts) @ basis.T / self.counts.sum()
        ridge = np.full(len(basis), _RIDGE)
        fitted = fit_model(basis, self.outcome, self.counts, ridge, start, tolerance=_TOLERANCE)
        loss = float(fitted.losses @ self.counts)
        return replace(
            self, basis=basis, totals=fitted.coefficients @ basis, expected=fitted.expected, loss=loss
        )

    @cached_property
    def derivatives(self) -> tuple[np.ndarray, np.ndarray]:
        return self.outcome.derivatives(self.expected)

    def beyond(self, features: np.ndarray, channel: int) -> np.ndarray:
        """The part of features that this model cannot absorb, by its own weights."""
        weighted = self.basis * (self.derivatives[1][channel] * self.counts)
        information = weighted @ self.basis.T + _RIDGE * np.eye(len(weighted))
        return features - np.linalg.solve(information, weighted @ features.T).T @ self.basis

    def scores(self, features: np.ndarray) -> np.ndarray:
        """The score test's chi-squared for each feature alone, as channels by features."""
        residuals, curvatures = self.derivatives
        dispersion = self.outcome.dispersion(self.loss, self.counts.sum())
        statistics = []
        for channel, weights in enumerate(curvatures * self.counts):
            new = self.beyond(features, channel)
            information = np.maximum(new**2 @ weights, 1e-6 * features**2 @ weights + 1e-300)
            statistics.append((new @ (residuals[channel] * self.counts)) ** 2 / information / dispersion)
        return np.array(statistics)


@dataclass(frozen=True)
class CovariateModel:
    """What the covariates alone say."""

    scales: tuple[Outcome, ...]
    """The outcome, on each scale on which an interaction must show."""
    covariates: np.ndarray
    """Features by people, with the intercept."""
    relatives: Relatives

    @cached_property
    def baselines(self) -> list[Submodel]:
        ones = np.ones(self.relatives.people)
        starts = [
            Submodel.unfitted(scale, ones, scale.null_totals(ones)[:, None] * ones) for scale in self.scales
        ]
        return [start.adding(self.covariates) for start in starts]

    @property
    def design(self) -> np.ndarray:
        return self.baselines[0].basis

    @property
    def residuals(self) -> np.ndarray:
        return self.baselines[-1].derivatives[0]

    @cached_property
    def resemblance(self) -> np.ndarray:
        """For each pair of relatives, how closely the residuals of their degree are correlated."""
        model = self.baselines[-1]
        pearson = self.residuals / np.sqrt(model.outcome.variances(model.expected, model.counts))
        first, second = self.relatives.pairs.T
        products = (pearson[:, first] * pearson[:, second]).mean(axis=0) / (pearson**2).mean()
        degrees = self.relatives.degrees
        means = np.bincount(degrees, products) / np.maximum(np.bincount(degrees), 1)
        return means.clip(0, 1)[degrees]

    @property
    def variant_inflation(self) -> float:
        """How much relatives swell the variance of a typical variant's score."""
        return float(1 + 4 * self.resemblance @ self.relatives.kinship / self.relatives.people)

    def inflation(self, contrast: np.ndarray) -> float:
        """The same for one contrast of Pearson residuals, as channels by people: the variance of a GEE."""
        first, second = self.relatives.pairs.T
        shared = (contrast[:, first] * contrast[:, second]).sum(axis=0) @ self.resemblance
        return max(1.0, 1 + 2 * shared / ((contrast**2).sum() + 1e-300))
