"""Each variant alone, beyond the covariates: the inflation factor, and those that could mimic a pair."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtri

from evosift.data.cohort.panel import Panel
from evosift.scans.variants.regression import CovariateModel
from evosift.stats.evidence import log_chi2_tail

FEWEST_VARIANTS, FEWEST_CARRIERS = 100, 20
QUANTILES = 100


@dataclass(frozen=True)
class Singles:
    strength: np.ndarray
    """The chi-squared of a trend in the allele count. Of several classes, that of the one it tells best."""
    calibrating: np.ndarray
    """The same for one fixed class, and only for variants common enough for it to be chi-squared."""

    @classmethod
    def test(cls, panel: Panel, regression: CovariateModel) -> "Singles":
        slots, residuals = panel.layout.slots, regression.residuals
        scaled = residuals / np.sqrt(
            regression.variant_inflation * (residuals**2).mean(axis=1, keepdims=True)
        )
        columns = (
            np.vstack([scaled, regression.design / np.sqrt(len(residuals[0]))]).T[slots]
            * (slots >= 0)[:, None]
        ).astype(np.float32)
        people = panel.margins[:, 0].astype(float)
        called, statistics = people.sum(axis=1), np.empty((len(panel), len(residuals)))
        for block, doses in panel.standardised(np.arange(len(panel))):
            scores, shared = np.split(doses @ columns, [len(residuals)], axis=1)
            left = np.maximum(called[block] - (shared**2).sum(axis=1), 1e-3 * called[block] + 1e-9)
            statistics[block] = scores**2 / left[:, None]
        return cls(statistics.max(axis=1), statistics[called - people.max(axis=1) >= FEWEST_CARRIERS, 0])

    @property
    def inflation(self) -> float | None:
        """The genomic inflation factor: the median statistic over the median of chi-squared."""
        if len(self.calibrating) < FEWEST_VARIANTS:
            return None
        return float(np.median(self.calibrating) / chdtri(1, 0.5))

    def quantiles(self) -> dict[str, list[float]]:
        """The points of a QQ plot, as -log10 p, thinned where they are dense."""
        count = len(self.calibrating)
        ranks = np.unique(np.geomspace(1, max(count, 1), QUANTILES).round().astype(int))[:count]
        statistics = np.sort(self.calibrating)[count - ranks]
        observed = -log_chi2_tail(statistics, np.ones(len(ranks))) / np.log(10)
        return {
            "expected": (-np.log10(ranks / (count + 1))).round(3).tolist(),
            "observed": observed.round(3).tolist(),
        }
