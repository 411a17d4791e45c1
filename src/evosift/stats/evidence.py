"""The threshold of evidence, code lengths, and the quick measure by which scans rank tables and rules.

    bits = log2 Q(y | cells) - log2 max P(y | one rate) - L

Q is a Dirichlet-multinomial marginal likelihood and L the length of a prefix code for the cells' definition.
What a scan proposes is then judged by an exact test, like any other term.
"""

import numpy as np
from scipy.special import chdtrc, gammaln, xlogy

THRESHOLD = float(np.log2(20))
"""4.3 bits: what unrelated labels reach at most one time in twenty."""

PRIOR_ROWS = np.array([1.0, 8.0])
"""Q averages two priors centred on the class rates, for strong and for weak effects: their rows a class."""


def prior_counts(class_totals: np.ndarray) -> np.ndarray:
    """The Dirichlet parameters, priors by classes."""
    return np.outer(PRIOR_ROWS, len(class_totals) * class_totals / class_totals.sum()) + 1e-9


def null_log_likelihood(class_totals: np.ndarray) -> float:
    return float(xlogy(class_totals, class_totals / class_totals.sum()).sum())


def subset_bits(columns: int, size: np.ndarray | int) -> np.ndarray:
    """L for naming `size` of the columns: the size, for which k takes 1 / (k (k + 1)), then which ones."""
    choices = gammaln(columns + 1) - gammaln(np.add(size, 1)) - gammaln(np.subtract(columns + 1, size))
    return choices / np.log(2) + np.log2(np.maximum(np.multiply(size, np.add(size, 1)), 1))


class CountEvidence:
    """That measure from look-up tables, for scoring many candidates on whole-number counts."""

    def __init__(self, labels: np.ndarray, row_weight: float) -> None:
        """Each row counts as `row_weight` of an independent one."""
        self.totals = np.bincount(labels)
        priors = prior_counts(self.totals).T
        priors = np.vstack([priors, priors.sum(axis=0)])[:, None, :]
        self.lookup = gammaln(row_weight * np.arange(len(labels) + 1)[:, None] + priors) - gammaln(priors)
        """By class (the cell's total last), count and prior."""
        self.lookup[-1] *= -1
        self._null = null_log_likelihood(row_weight * self.totals) + np.log(len(PRIOR_ROWS))

    def of_marginals(self, marginals: np.ndarray) -> np.ndarray:
        """Bits from the sums of `lookup` over each candidate's cells."""
        return (np.logaddexp(marginals[:, 0], marginals[:, 1]) - self._null) / np.log(2)

    def of_rules(self, counts: np.ndarray) -> np.ndarray:
        """Bits from the rows of each class where each rule holds."""
        rows = counts.sum(axis=1)
        marginals = (self.lookup[-1] + self.lookup[-1, ::-1]).take(rows, axis=0)
        for by_count, total, inside in zip(self.lookup, self.totals, counts.T, strict=False):
            marginals += (by_count[: total + 1] + by_count[total::-1]).take(inside, axis=0)
        return self.of_marginals(marginals)


def log_chi2_tail(statistics: np.ndarray, freedoms: np.ndarray) -> np.ndarray:
    """The natural logarithm of chi-squared's p-value, also where that is too small for a float."""
    freedoms = np.maximum(freedoms, 1)
    tail = chdtrc(freedoms, statistics)
    far = tail < 1e-300
    log_p = np.log(np.where(far, 1, tail))
    shape, x = freedoms[far] / 2, statistics[far] / 2
    log_p[far] = shape * np.log(x) - x - gammaln(shape) - np.log(x + 1 - shape)
    return log_p


def corrected_p_value(bits: float) -> float:
    """Evidence as a p-value that is corrected for the search."""
    return float(2.0 ** -min(max(bits, 0.0), 1000.0))
