"""McCullagh's proportional odds model: P(level above k) = expit(total - cut k)."""

from dataclasses import dataclass

import numpy as np

from evosift.caching import cached_property
from evosift.stats.departures import unit_totals

_MOST_STEPS, _LONGEST_STEP = 50, 4.0
_LARGEST_TOTAL = 350.0
_LOGISTIC_VARIANCE = np.pi**2 / 3


@dataclass(frozen=True)
class ProportionalOdds:
    """The model at given totals, with the cuts that fit them best. Every level from 0 must have a row.

    A row's likelihood is that of being above its lower cut, times that of being below its upper one, times a
    factor for the gap between them. So the cuts' Hessian is tridiagonal.
    """

    levels: np.ndarray
    totals: np.ndarray
    weights: np.ndarray

    @cached_property
    def _sizes(self) -> np.ndarray:
        return np.bincount(self.levels, self.weights)

    @cached_property
    def cuts(self) -> np.ndarray:
        """Newton's method, from the cuts that would be right if the totals were logistic too."""
        shares = self.weights / self._sizes.sum()
        centre, below = self._centre, self._sizes.cumsum()[:-1]
        stretch = np.sqrt(1 + shares @ (self.totals - centre) ** 2 / _LOGISTIC_VARIANCE)
        cuts = centre + stretch * np.log(below / self._sizes[::-1].cumsum()[-2::-1])
        for _ in range(_MOST_STEPS):
            gradient, hessian = self._derivatives(cuts)
            step = np.linalg.solve(hessian, gradient)
            # No step may be long, or close more than most of a gap.
            closing = (-np.diff(step) / np.diff(cuts)).max(initial=0)
            cuts = cuts + step / max(1, np.abs(step).max(initial=0) / _LONGEST_STEP, closing / 0.8)
            if step @ gradient < 1e-5:
                break
        return cuts

    def above(self) -> np.ndarray:
        """Each row's chance of lying above each cut, as cuts by rows."""
        return self._odds / (self._odds + self._as_odds(self.cuts)[:, None])

    def losses(self) -> np.ndarray:
        lower, upper = self._margins(self.cuts, self.levels)
        gaps = np.concatenate([[0], np.log(-np.expm1(-np.diff(self.cuts))), [0]])
        return np.log(1 + lower) + np.log(1 + upper) - gaps[self.levels]

    def coupling(self, design: np.ndarray) -> np.ndarray:
        """What fitting the cuts takes from the information on the features."""
        shared = self._shared(design)
        return shared @ np.linalg.solve(self._derivatives(self.cuts)[1], shared.T)

    def score_residuals(self, design: np.ndarray) -> np.ndarray:
        """Each row's weighted part of the score, less what it does through the cuts, as features by rows."""
        scores = self._cut_scores(self.levels)
        loadings = np.linalg.solve(self._derivatives(self.cuts)[1], self._shared(design).T)
        return loadings.T @ scores - design * scores.sum(axis=0)

    def drift(self, design: np.ndarray, units: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        """The scores for each feature's effect changing from cut to cut, and their covariance.

        This is Newey's conditional moment test. With `units`, the covariance comes from their totals.
        """
        count, above = len(design), self.above()
        trend = np.arange(len(self.cuts)) - (len(self.cuts) - 1) / 2

        def moments(levels: np.ndarray) -> np.ndarray:
            """If the rows had these levels: the scores for the trends, the coefficients and the cuts."""
            surprises, own = np.r_[0, trend.cumsum()][levels] - trend @ above, self._cut_scores(levels)
            return np.vstack([design * surprises * self.weights, design * own.sum(axis=0), own])

        covariance, observed = np.zeros((2 * count + len(trend),) * 2), moments(self.levels)
        for level, chances in enumerate(-np.diff(above, axis=0, prepend=1, append=0)):
            parts = moments(np.full(len(chances), level))
            covariance += (parts * chances) @ parts.T
        loadings = covariance[:count, count:] @ np.linalg.pinv(covariance[count:, count:], hermitian=True)
        removing = np.hstack([np.eye(count), -loadings])
        left = unit_totals(removing @ observed, units)
        return left.sum(axis=1), removing @ covariance @ removing.T if units is None else left @ left.T

    def _by_cut(self, levels: np.ndarray, at_lower: np.ndarray, at_upper: np.ndarray) -> np.ndarray:
        """Each row's weighted values at its own two cuts, as cuts by rows."""
        by_cut, rows = np.zeros((len(self.cuts) + 2, len(self.levels))), np.arange(len(self.levels))
        by_cut[levels, rows], by_cut[levels + 1, rows] = at_lower, at_upper
        return by_cut[1:-1] * self.weights

    def _cut_scores(self, levels: np.ndarray) -> np.ndarray:
        (lower, upper), pull = self._tails(self.cuts, levels), self._pull(self.cuts)[levels]
        return self._by_cut(levels, -lower - pull, upper + pull)

    def _margins(self, cuts: np.ndarray, levels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's odds of lying below its level, and above it."""
        edges = np.concatenate([[0], self._as_odds(cuts), [np.inf]])
        return edges.take(levels) / self._odds, self._odds / edges[1:].take(levels)

    def _tails(self, cuts: np.ndarray, levels: np.ndarray) -> list[np.ndarray]:
        """The same as chances."""
        return [odds / (1 + odds) for odds in self._margins(cuts, levels)]

    @cached_property
    def _odds(self) -> np.ndarray:
        """The rows' exponentials are taken once, however many cuts are tried."""
        return self._as_odds(self.totals)

    @cached_property
    def _centre(self) -> float:
        return float(self.weights @ self.totals / self._sizes.sum())

    def _as_odds(self, totals: np.ndarray) -> np.ndarray:
        return np.exp((totals - self._centre).clip(-_LARGEST_TOTAL, _LARGEST_TOTAL))

    def _pull(self, cuts: np.ndarray) -> np.ndarray:
        """For each level, the derivative of a row's log-likelihood by the gap between its cuts."""
        return np.concatenate([[0], 1 / np.expm1(np.minimum(np.diff(cuts), 500)), [0]])

    def _sums(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.levels, values * self.weights)

    def _derivatives(self, cuts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        (lower, upper), pull = self._tails(cuts, self.levels), self._pull(cuts)
        pulls, stiffness = self._sizes * pull, self._sizes * pull * (1 + pull)
        gradient = (self._sums(upper) + pulls)[:-1] - (self._sums(lower) + pulls)[1:]
        from_below, from_above = (self._sums(side * (1 - side)) + stiffness for side in (upper, lower))
        hessian = np.diag(from_below[:-1] + from_above[1:] + 1e-12)
        hessian.flat[1 :: len(cuts) + 1] = hessian.flat[len(cuts) :: len(cuts) + 1] = -stiffness[1:-1]
        return gradient, hessian

    def _shared(self, design: np.ndarray) -> np.ndarray:
        """The Hessian between features and cuts, but for its sign."""
        variances = (side * (1 - side) for side in self._tails(self.cuts, self.levels))
        return design @ self._by_cut(self.levels, *variances).T
