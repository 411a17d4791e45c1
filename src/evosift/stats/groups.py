"""Rows in groups, and the random-intercept model of how alike they are."""

from dataclasses import dataclass

import numpy as np

from evosift.caching import cached_property


@dataclass(frozen=True)
class Groups:
    numbers: np.ndarray
    """Each row's group, from 0."""

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.numbers)

    @cached_property
    def _order(self) -> np.ndarray:
        return np.argsort(self.numbers, kind="stable")

    @cached_property
    def firsts(self) -> np.ndarray:
        """Each group's first row."""
        return self._order[self.sizes.cumsum() - self.sizes]

    def sums(self, values: np.ndarray) -> np.ndarray:
        """Each group's total, along the last axis."""
        return np.add.reduceat(values.take(self._order, axis=-1), self.sizes.cumsum() - self.sizes, axis=-1)

    def spread(self, by_group: np.ndarray) -> np.ndarray:
        return by_group.take(self.numbers, axis=-1)

    def hold_constant(self, values: np.ndarray) -> bool:
        """Whether the rows of each group all have one value."""
        return bool((values == self.spread(values[..., self.firsts])).all())

    def within_variance(self, residuals: np.ndarray, variances: np.ndarray) -> tuple[float, float]:
        """The sum of squares within groups, and its expectation if `variances` were the whole story."""
        shares = variances / self.spread(self.sums(variances))
        deviations = residuals - shares * self.spread(self.sums(residuals))
        return float(deviations @ deviations), float(variances @ (1 - shares))

    def intercept_variance(self, residuals: np.ndarray, variances: np.ndarray) -> float:
        """The intercepts' variance over the dispersion within groups, by the method of moments."""
        squares, expected = self.within_variance(residuals, variances)
        # One more row with the overall variance keeps a few small groups from giving a dispersion of 0.
        dispersion = (squares + np.mean(residuals**2)) / (expected + variances.mean()) + 1e-300
        totals, sizes, count = self.sums(residuals), self.sums(variances), len(self.sizes)
        between = (totals**2 / sizes).sum() / max(count - 1, 1)
        typical_size = (sizes.sum() - sizes @ sizes / sizes.sum()) / max(count - 1, 1)
        return max(float((between / dispersion - 1) / typical_size), 0.0) if typical_size > 0 else 0.0


@dataclass(frozen=True)
class RandomIntercepts:
    groups: Groups
    variance: float

    def shrinkage(self, curvatures: np.ndarray) -> np.ndarray:
        """What turns a group's total of residuals into the step for its intercept."""
        return self.variance / (1 + self.variance * self.groups.sums(curvatures))

    def absorb(self, features: np.ndarray, curvatures: np.ndarray) -> np.ndarray:
        """What the intercepts leave of some features: the transformation of generalised least squares."""
        return features - self.groups.spread(
            self.groups.sums(features * curvatures) * self.shrinkage(curvatures)
        )
