"""One-way analysis of variance: how alike the rows of a group are."""

from dataclasses import dataclass

import numpy as np
from scipy.special import fdtrc


@dataclass(frozen=True)
class MeanSquares:
    between: float
    within: float
    sizes: np.ndarray
    means: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray, groups: np.ndarray) -> "MeanSquares":
        """Groups are numbered from 0. There must be two or more, and fewer than rows."""
        sizes = np.bincount(groups)
        means = np.bincount(groups, values) / sizes
        between = sizes @ (means - values.mean()) ** 2 / (len(sizes) - 1)
        within = ((values - means[groups]) ** 2).sum() / (len(values) - len(sizes))
        return cls(float(between), float(within), sizes, means)

    @property
    def degrees(self) -> tuple[int, int]:
        return len(self.sizes) - 1, int(self.sizes.sum()) - len(self.sizes)

    @property
    def correlation(self) -> float:
        """The intraclass correlation, with the usual adjustment for groups of unequal size."""
        rows = self.sizes.sum()
        size = (rows - self.sizes @ self.sizes / rows) / (len(self.sizes) - 1)
        total = self.between + (size - 1) * self.within
        return float((self.between - self.within) / total) if total else 0.0

    @property
    def p_value(self) -> float:
        return float(fdtrc(*self.degrees, self.between / (self.within + 1e-12)))
