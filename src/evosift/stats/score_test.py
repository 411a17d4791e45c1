"""Score tests of new features against a fitted model, with tails that hold far out.

The statistic is a weighted sum of residuals. Three things make its normal tail wrong, each with its remedy:
a few rows may carry it (the saddlepoint), its variance may be estimated (Student's tail), and rows may differ
in spread or move together within groups (a sandwich variance, with Satterthwaite's degrees of freedom).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import chdtri, fdtrc, gammaln

from evosift.caching import cached_property
from evosift.stats.evidence import log_chi2_tail
from evosift.stats.groups import Groups, RandomIntercepts
from evosift.stats.saddlepoint import ResidualLaw, saddlepoint_z

_ALIASED = 1e-7
"""A feature with less than this share of its variance left by the model tells nothing new."""
_LEAST_DISPERSION = 1e-10
_CLEAR_EXCESS = 2.0
"""The sandwich variance takes over once it exceeds the model's by this many standard errors."""
_SIGN_FLIPS = ResidualLaw.empirical(np.array([-1.0, 1.0]))
_FEW_DEGREES = 8
_MANY_GROUPS = 40
"""With this many, the sandwich variance costs so little power that it is always used."""


@dataclass(frozen=True)
class Sampling:
    """How the rows were drawn."""

    weights: np.ndarray
    groups: Groups | None = None
    is_constant: bool = False
    """Whether the outcome never varies within a group, so that only whole groups can be compared."""
    probes: np.ndarray | None = None
    """Some of the table's columns. Together they show whether rows move together within groups."""
    is_serial: bool = False
    """Whether the groups are stretches of time, in which rows are never exchangeable."""
    is_overdispersed: bool = False
    """Whether the model's variances are only a working guess, as they are for counts."""


class _Direction(NamedTuple):
    """The combination of some features that fits the residuals best."""

    multipliers: np.ndarray
    fitted: np.ndarray
    axes: np.ndarray
    """What the features add to the model, as orthonormal combinations by rows."""


class NullModel:
    """A fitted model, ready to test what features would add to it."""

    def __init__(self, channels: Sequence["ChannelTest"], shares: np.ndarray, most_bits: float) -> None:
        """Of several classes, each is tested against the rest. `shares` adds them up as in Pearson's test."""
        self._channels, self._shares, self._most_bits = channels, shares, most_bits
        self.degrees = max(len(channels) - 1, 1)

    def screen(self, features: np.ndarray) -> np.ndarray:
        """-log2 p for each feature alone, by the normal tail: good for ranking only."""
        return _bits(self._shares @ [channel.screen(features) for channel in self._channels], self.degrees)

    def bits(self, features: np.ndarray) -> float:
        """-log2 p for the features together."""
        statistics, ranks = np.array([channel.test(features.astype(float)) for channel in self._channels]).T
        bits = _bits(np.array([self._shares @ statistics]), int(ranks.max()) * self.degrees)
        return min(float(bits[0]), self._most_bits)


class ChannelTest:
    """The test in one channel: of a number, or of one class against the rest."""

    def __init__(
        self,
        design: np.ndarray,
        residuals: np.ndarray,
        variances: np.ndarray,
        law: ResidualLaw,
        sampling: Sampling,
        has_dispersion: bool,
    ) -> None:
        self._design, self._law, self._sampling, self._groups = design, law, sampling, sampling.groups
        self._is_weighted = bool(np.ptp(sampling.weights))
        self._is_known = not (has_dispersion or self._is_weighted or self._groups)
        self._variances, residuals = variances * sampling.weights, residuals * sampling.weights
        self._is_smooth = has_dispersion
        if groups := self._groups:
            self._totals = groups.sums(self._variances)
            variance = 0.0 if sampling.is_constant else groups.intercept_variance(residuals, self._variances)
            self._intercepts = RandomIntercepts(groups, variance)
            # Totals of classes are near normal in groups that are large and mixed.
            is_mixed = not sampling.is_constant and variance * self._variances.mean() < 1
            self._is_smooth |= bool(is_mixed and self._totals.mean() > 1)
            self._total_variances = self._totals * (
                groups.sizes if sampling.is_constant else 1 + variance * self._totals
            )
        multipliers = self._multipliers(design)
        self._weighted = multipliers * self._variances
        self._inverse = np.linalg.pinv(self._weighted @ design.T, rcond=1e-12, hermitian=True)
        self._residuals = residuals - self._variances * (self._inverse @ (multipliers @ residuals) @ design)
        if groups:
            between = groups.sums(self._weighted) @ (groups.sums(design * self._variances) / self._totals).T
            self._between_leverage = float((self._inverse * between).sum())

    def screen(self, features: np.ndarray) -> np.ndarray:
        multipliers, shared = self._multipliers(features), features @ self._weighted.T.astype(features.dtype)
        raw = (multipliers * features) @ self._variances.astype(features.dtype)
        information = raw - ((shared @ self._inverse) * shared).sum(axis=1)
        scores = multipliers @ self._residuals.astype(features.dtype)
        # The floor is wide enough for features in single precision.
        return scores**2 / (np.maximum(information, 1e-4 * raw) * self._dispersion + 1e-300)

    def test(self, features: np.ndarray) -> tuple[float, int]:
        """The chi-squared statistic that has the right tail, and its degrees of freedom."""
        multipliers, fitted, axes = self._best_direction(features)
        score, rank = float(multipliers @ self._residuals), len(axes)
        if not rank or score <= 0:
            return 0.0, rank
        if self._is_known:
            return saddlepoint_z(multipliers, np.sqrt(score), self._law) ** 2, rank
        left = self._residuals - self._variances * fitted
        variance, degrees = self._model_variance(multipliers, left, rank)
        # The score over its standard deviation under the null model, which is what the saddlepoint takes.
        squared = (degrees + rank) / (1 + degrees * variance / score**2)
        corrected = self._saddlepoint(multipliers, np.sqrt(squared)) ** 2
        share = (min(corrected, squared) if self._is_smooth else squared) / (degrees + rank)
        statistic = _as_chi2(degrees * share / max(1 - share, 1e-300), degrees, rank)
        # Student's tail has no floor, but a few units with a class each can be separated by luck.
        statistic = statistic if self._is_smooth else min(statistic, corrected)
        robust, robust_degrees, excess = self._sandwich(multipliers, left, variance, axes)
        if excess > _CLEAR_EXCESS or self._needs_sandwich:
            if self._groups and rank == 1 and robust_degrees < _FEW_DEGREES:
                evened, left = self._evened(multipliers, fitted)
                other, other_degrees, _ = self._sandwich(evened, left, variance, axes)
                if other_degrees > robust_degrees + 1:
                    score, robust, robust_degrees = max(evened @ self._residuals, 0), other, other_degrees
            by_sandwich = _as_chi2(score**2 / robust, robust_degrees, rank)
            if self._is_weighted and not self._groups and rank == 1:
                # Satterthwaite's tail is too heavy where a few weights dominate; that of sign flips is exact.
                parts = np.abs(multipliers * self._residuals)
                flipped = saddlepoint_z(parts, score / np.linalg.norm(parts), _SIGN_FLIPS) ** 2
                by_sandwich = max(by_sandwich, flipped)
            statistic = min(statistic, by_sandwich)
        return statistic, rank

    def _evened(self, multipliers: np.ndarray, fitted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Multipliers under which the groups count about equally, and the residuals after their estimate.

        With few groups, the degrees of freedom that this gains are worth more than the efficiency it loses.
        """
        assert self._groups
        shares = np.add(*self._parts(multipliers))
        evened = multipliers / self._groups.spread(np.sqrt(shares / shares.mean() + 0.2))
        evened -= self._design @ (evened * self._variances) @ self._inverse @ self._weighted / self._variances
        change = self._variances * fitted
        return evened, self._residuals - change * (evened @ self._residuals) / (evened @ change)

    def _saddlepoint(self, multipliers: np.ndarray, z: float) -> float:
        """Over rows; or over the groups' totals, where the score mostly compares whole groups."""
        if groups := self._groups:
            within, between = self._parts(multipliers)
            if between.sum() > within.sum():
                totals = groups.sums(self._residuals) / np.sqrt(self._total_variances)
                signed = np.sqrt(between) * np.sign(groups.sums(multipliers * self._variances))
                return saddlepoint_z(signed, z, ResidualLaw.empirical(totals))
        return saddlepoint_z(multipliers * self._sampling.weights, z, self._law)

    def _multipliers(self, features: np.ndarray) -> np.ndarray:
        """What each row's residual is multiplied by. The part between groups counts for what it is worth."""
        if not (groups := self._groups):
            return features
        if self._sampling.is_constant:
            return groups.spread(groups.sums(features * self._variances) / self._total_variances)
        return self._intercepts.absorb(features, self._variances)

    def _best_direction(self, features: np.ndarray) -> _Direction:
        new = features - features @ self._weighted.T @ self._inverse @ self._design
        multipliers, scale = (
            self._multipliers(new),
            np.sqrt((self._multipliers(features) * features) @ self._variances) + 1e-150,
        )
        information, axes = np.linalg.eigh((multipliers * self._variances) @ new.T / scale / scale[:, None])
        axes, information = (
            axes[:, information > _ALIASED] / scale[:, None],
            information[information > _ALIASED],
        )
        coefficients = axes @ (multipliers @ self._residuals @ axes / information)
        return _Direction(
            coefficients @ multipliers, coefficients @ new, (axes / np.sqrt(information)).T @ new
        )

    @cached_property
    def _dispersion(self) -> float:
        if self._is_known:
            return 1.0
        squares = self._residuals @ self._multipliers(self._residuals / self._variances)
        return (
            float(squares / (len(self._totals) if self._sampling.is_constant else len(self._residuals)))
            + _LEAST_DISPERSION
        )

    def _model_variance(self, multipliers: np.ndarray, left: np.ndarray, rank: int) -> tuple[float, float]:
        """The score's variance if rows are exchangeable within groups, and its degrees of freedom."""
        rows, spent = len(left), len(self._design)
        if not (groups := self._groups):
            degrees = max(rows - spent - rank, 0.01)
            dispersion = left @ left / self._variances.sum() * rows / degrees + _LEAST_DISPERSION
            return float(dispersion * multipliers**2 @ self._variances), degrees
        within, between = (float(part.sum()) for part in self._parts(multipliers))
        share, count = between / (within + between), len(self._totals)
        between_degrees = max(count - self._between_leverage - rank * share, 0.01)
        within_degrees = max(rows - count - (spent - self._between_leverage) - rank * (1 - share), 0.01)
        squares, expected = groups.within_variance(left, self._variances)
        within *= squares / (expected + 1e-300) * (rows - count) / within_degrees + _LEAST_DISPERSION
        between *= (
            groups.sums(left) ** 2 / self._total_variances
        ).sum() / between_degrees + _LEAST_DISPERSION
        share = between / (within + between)
        return within + between, 1 / ((1 - share) ** 2 / within_degrees + share**2 / between_degrees)

    def _parts(self, multipliers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each group's share of the score's variance, from within it and from its total."""
        assert self._groups
        means = self._groups.sums(multipliers * self._variances) / self._totals
        within = self._groups.sums((multipliers - self._groups.spread(means)) ** 2 * self._variances)
        return within, means**2 * self._total_variances

    def _sandwich(
        self, multipliers: np.ndarray, left: np.ndarray, variance: float, axes: np.ndarray
    ) -> tuple[float, float, float]:
        """The variance by the units' totals, its degrees of freedom, and its excess in standard errors."""
        totals = multipliers * left
        if self._groups:
            totals, shares = self._groups.sums(totals), np.add(*self._parts(multipliers))
        else:
            shares = multipliers**2 * self._variances * self._sampling.weights
        shares = shares / shares.sum()
        robust = float((totals**2 / np.maximum(1 - shares, 1e-6)).sum()) + 1e-300
        if self._groups:
            # Wilson and Hilferty's cube root makes the ratio normal even with a few groups.
            spread = 2 * shares @ shares / 9
            excess = (np.cbrt(robust / variance) - 1 + spread) / np.sqrt(spread)
            if self._sampling.is_serial:
                # A stretch in which a series moves far is one in which it trends, and so weighs twice over.
                shares = shares**1.5 / (shares**1.5).sum()
        else:
            # A table's small cells hide their own spread, which the other rows of high leverage then show.
            leverages = np.einsum("ij,ij->j", axes, axes) * self._variances
            spreads = left**2 / self._variances / np.maximum(1 - leverages, 1e-6)
            excess = max(_spread_excess(sizes, spreads) for sizes in (shares, leverages)[: len(axes)])
        return robust, max(1 / (shares @ shares) - len(axes), 0.01), float(excess)

    @cached_property
    def _needs_sandwich(self) -> bool:
        """A few groups cannot show that one column moves with the outcome in them, but all columns can."""
        if (
            self._is_weighted
            or self._sampling.is_serial
            or self._sampling.is_overdispersed
            or (self._groups and len(self._totals) >= _MANY_GROUPS)
        ):
            return True
        excesses = []
        for probe in self._sampling.probes if self._groups and self._sampling.probes is not None else ():
            multipliers, fitted, axes = self._best_direction(probe[None].astype(float))
            if len(axes) and multipliers.any():
                left = self._residuals - self._variances * fitted
                variance = self._model_variance(multipliers, left, 1)[0]
                excesses.append(self._sandwich(multipliers, left, variance, axes)[2])
        return sum(excesses) > _CLEAR_EXCESS * np.sqrt(len(excesses))


def arrangement_bits(values: np.ndarray) -> float:
    """No test can beat luck at guessing the exact order of the values, which matters for a few tied ones."""
    counts = np.unique(values, return_counts=True)[1]
    return float((gammaln(len(values) + 1) - gammaln(counts + 1).sum()) / np.log(2))


def _spread_excess(shares: np.ndarray, spreads: np.ndarray) -> float:
    """Breusch and Pagan's z. The root lets more rows speak where a few have most of the shares."""
    sizes = np.sqrt(shares)
    sizes = sizes / sizes.sum() - 1 / len(sizes)
    return float(sizes @ spreads / (spreads.mean() + 1e-300) / np.sqrt(2 * sizes @ sizes + 1e-4))


def _as_chi2(statistic: float, degrees: float, rank: int) -> float:
    """The chi-squared with the tail of Student's t squared, or of `rank` times Fisher's F."""
    if degrees < 0.5:
        return 0.0
    tail = fdtrc(rank, degrees, statistic / rank)
    # Beyond the range of floats, Bartlett's approximation serves.
    return float(
        chdtri(rank, tail) if tail > 1e-300 else (degrees + rank / 2 - 1) * np.log1p(statistic / degrees)
    )


def _bits(statistics: np.ndarray, degrees: int) -> np.ndarray:
    return -log_chi2_tail(statistics, np.full(len(statistics), degrees)) / np.log(2)
