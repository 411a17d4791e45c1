"""Fitting and testing sets of terms on top of the baseline."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from weakref import proxy

import numpy as np
from numpy.random import Generator

from evosift.caching import cached_property
from evosift.discovery.proposals import Proposal, Terms, as_flags
from evosift.outcomes.base import Outcome
from evosift.search.baseline import fit_design, least_ridge
from evosift.stats.fitting import Fitted, weighted_features
from evosift.stats.groups import Groups, RandomIntercepts
from evosift.stats.score_test import ChannelTest, NullModel, Sampling, arrangement_bits

_BLOCK_CELLS = 2**17
_LARGEST_INTERCEPT_VARIANCE = 9.0
"""On the scale of log-odds. Beyond it, groups with one class would take intercepts without bound."""


class Fitter:
    def __init__(
        self, base: np.ndarray, outcome: Outcome, weights: np.ndarray | None, units: np.ndarray | None
    ) -> None:
        """`base` is the design that every model has. Rows that share a unit are not independent."""
        self.base, self.outcome = base, outcome.robust()
        self.weights = np.ones(base.shape[1]) if weights is None else weights / weights.mean()
        groups = None if units is None or units.max() in (0, len(units) - 1) else Groups(units)
        is_constant = bool(groups and groups.hold_constant(outcome.values))
        self.sampling = Sampling(self.weights, groups, is_constant, is_overdispersed=outcome.is_overdispersed)
        alone = np.ones(len(self.weights)) if np.ptp(self.weights) else None
        self._sizes = groups.spread(groups.sizes) if groups else alone
        self.degrees = max(outcome.channels - 1, 1)
        independent = groups.firsts if groups and self.sampling.is_constant else slice(None)
        self._most_bits = arrangement_bits(outcome.values[independent]) if outcome.has_free_scale else np.inf
        self.intercepts = None
        self._start = fit_design(base, self.outcome, self.weights)
        # The search weighs likelihoods, so rows must add up to their effective number (Kish's formula).
        self.weights = self.weights / np.mean(self.weights**2)
        if groups and self.sampling.is_constant:
            self.weights = self.weights / groups.spread(groups.sizes)
        elif groups:
            self.intercepts = self._random_intercepts(groups)
        self._fits: dict[tuple[frozenset[Proposal], float], TermsFit] = {}
        self._nulls: dict[frozenset[Proposal], NullModel] = {}

    def design(self, terms: Terms) -> np.ndarray:
        return np.vstack([self.base, *(term.features for term in terms)])

    def fit(self, terms: Terms, ridge: float = 0.0, near: "TermsFit | None" = None) -> "TermsFit":
        """If the terms extend those of `near`, its coefficients are the start."""
        if (key := (frozenset(terms), ridge)) not in self._fits:
            start = self._start.coefficients
            if near and set(near.terms) <= set(terms):
                terms, start = (
                    (*near.terms, *(term for term in terms if term not in near.terms)),
                    near.fitted.coefficients,
                )
            design = self.design(terms)
            penalties = np.where(np.arange(len(design)) < len(self.base), 0, ridge)
            fitted = fit_design(design, self.outcome, self.weights, penalties, start, self.intercepts)
            if len(self._fits) * design.shape[1] * self.outcome.channels > 2**23:
                self._fits.clear()
            # A weak reference, so that the arrays are freed as soon as the search ends.
            self._fits[key] = TermsFit(proxy(self), terms, fitted, max(ridge, least_ridge(self.outcome)))
        return self._fits[key]

    def null(self, terms: Terms) -> NullModel:
        """The model that a term must add to. It has no random intercepts: the test allows for the groups."""
        if (key := frozenset(terms)) not in self._nulls:
            if self.sampling.groups is None:
                fit = self.fit(terms)
                design, expected = self.design(fit.terms), fit.fitted.expected
            else:
                design = self.design(terms)
                expected = fit_design(design, self.outcome, self.sampling.weights).expected
            residuals, laws = self.outcome.null_residuals(expected)
            parts = zip(residuals, self.outcome.variances(expected, self._sizes), laws, strict=True)
            channels = [
                ChannelTest(design, *part, self.sampling, self.outcome.has_free_scale) for part in parts
            ]
            if len(self._nulls) * (design.size + laws[0].values.size) * len(channels) > 2**24:
                self._nulls.clear()
            self._nulls[key] = NullModel(channels, self.outcome.channel_shares(), self._most_bits)
        return self._nulls[key]

    def unexplained(self, fit: "TermsFit", rng: Generator) -> np.ndarray:
        """What a model leaves of the outcome, as class codes for the scans."""
        is_plain = len(self.base) == 1 and not self.intercepts and not fit.terms
        return self.outcome.unexplained(None if is_plain else fit.fitted.expected, rng)

    def _random_intercepts(self, groups: Groups) -> RandomIntercepts | None:
        expected = self._start.expected
        parts = self.outcome.derivatives(expected)[0], self.outcome.variances(expected, self._sizes)
        derivatives = (part * self.weights for part in parts)
        variance = float(
            np.median([groups.intercept_variance(*pair) for pair in zip(*derivatives, strict=True)])
        )
        if not self.outcome.has_dispersion:
            variance = min(variance, _LARGEST_INTERCEPT_VARIANCE)
        return RandomIntercepts(groups, variance) if variance > 0 else None


@dataclass(frozen=True, eq=False)
class TermsFit:
    """A fitted model, and the quadratic approximation of the likelihood about it."""

    fitter: Fitter = field(repr=False)
    terms: Terms
    fitted: Fitted
    ridge: float

    @cached_property
    def nats(self) -> float:
        """Minus the penalised log-likelihood."""
        return float(self.nats_at(self.fitted.objective))

    def nats_at(self, objective: np.ndarray | float) -> np.ndarray:
        return np.asarray(self.fitter.outcome.nats(objective, self.fitter.weights.sum()))

    @cached_property
    def dispersion(self) -> float:
        return self.fitter.outcome.dispersion(self.fitted.objective, self.fitter.weights.sum())

    def derivatives(self) -> tuple[np.ndarray, np.ndarray]:
        """Each row's weighted score residual and curvature, as channels by rows."""
        residuals, curvatures = self.fitter.outcome.derivatives(self.fitted.expected)
        return residuals * self.fitter.weights, curvatures * self.fitter.weights

    @cached_property
    def standardised_derivatives(self) -> tuple[np.ndarray, np.ndarray]:
        """The same in float32, scaled so that half of a score's square over its information is in nats."""
        residuals, curvatures = self.derivatives()
        scale = np.sqrt(self.fitter.outcome.channel_shares() / self.dispersion)[:, None]
        return (residuals * scale).astype(np.float32), curvatures.astype(np.float32)

    def losses_with(self, term: Proposal, truths: np.ndarray) -> np.ndarray:
        """Each row's loss if a yes/no term held for other rows, with the same points."""
        design, weights = self.fitter.design(self.terms), self.fitter.weights
        totals = self.fitted.coefficients @ design
        design[self._places[self.terms.index(term)]] = as_flags(truths)
        moved = self.fitted.coefficients @ design
        return self.fitter.outcome.weighted(weights).moved_losses(totals, moved) * weights

    def gains(self, features: np.ndarray | Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """The nats from adding each feature; and, features by terms, from putting it in a term's place."""
        fitter, (residuals, curvatures) = self.fitter, self.standardised_derivatives
        design = fitter.design(self.terms)
        weighted = weighted_features(design, curvatures.astype(float), fitter.intercepts)
        inverse = np.linalg.inv(weighted @ design.T + self.ridge * np.eye(len(design)))
        factors = np.vstack([*weighted, residuals], dtype=np.float32)
        products, raw = np.empty((len(factors), len(features))), np.empty((len(residuals), len(features)))
        step = max(_BLOCK_CELLS // design.shape[1], 8)
        for part in (slice(first, first + step) for first in range(0, len(features), step)):
            block = np.asarray(features[part])
            products[:, part] = (block @ factors.T).T
            if fitter.intercepts:
                raw[:, part] = np.vecdot(weighted_features(block, curvatures, fitter.intercepts), block)
            else:
                raw[:, part] = curvatures @ np.square(block).T
        shared = products[: -len(residuals)].reshape(*weighted.shape[:2], len(features))
        loadings, scores = inverse @ shared, products[-len(residuals) :]
        # The floor is wide enough for features in single precision.
        information = np.maximum(raw - (loadings * shared).sum(axis=1), 1e-4 * raw) + self.ridge
        places = self._places
        coefficients = (
            self.fitted.coefficients * np.sqrt(fitter.outcome.channel_shares() / self.dispersion)[:, None]
        )[:, places, None]
        loadings, variances = loadings[:, places], inverse[:, places, places, None]
        swapped = (scores[:, None] + loadings * coefficients / variances) ** 2 / (
            information[:, None] + loadings**2 / variances
        )
        return (scores**2 / information).sum(axis=0) / 2, (swapped - coefficients**2 / variances).sum(
            axis=0
        ).T / 2

    @cached_property
    def _places(self) -> np.ndarray:
        """Where each term's first feature stands in the design."""
        return len(self.fitter.base) + np.cumsum([0, *(len(term.features) for term in self.terms)])[:-1]
