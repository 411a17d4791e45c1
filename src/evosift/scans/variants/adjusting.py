"""What covariates alone say about an outcome, which a scan must not credit to its variants."""

import numpy as np
from scipy.special import chdtri

from evosift.data.table import Table
from evosift.errors import InputError
from evosift.outcomes.base import Outcome
from evosift.search.baseline import Baseline, fit_design

RISK_GROUPS = 8
SMALLEST_SPREAD = 0.2
"""As a share of the mean."""
UNEQUAL_SPREAD = 1e-3
"""The p-value at which the covariates are taken to affect the spread."""
_NOTHING_LEFT = (
    "the covariates alone determine the outcome; leave out any that restates it or names people. "
    "Genotypes add ancestry and sex to them, unless read with `pcs=0` and `ignore='sex'`"
)


def covariate_design(covariates: Table | None, outcome: Outcome) -> np.ndarray:
    """Features by people, the intercept first."""
    if covariates is None:
        return np.ones((1, len(outcome.values)))
    return Baseline.fitting(covariates, outcome).design


def risk_groups(outcome: Outcome, design: np.ndarray, must_vary: bool) -> tuple[np.ndarray, np.ndarray]:
    """Group people whom the covariates give similar class probabilities. Returns groups, and their rates."""
    labels = outcome.values
    expected = fit_design(design, outcome, np.ones(len(labels))).expected
    risks = np.vstack([1 - expected, expected]).T if outcome.channels == 1 else expected.T
    seen = np.eye(risks.shape[1])[labels]
    if must_vary and ((seen - risks) ** 2).mean() < 0.02 * seen.var(axis=0).mean():
        raise InputError(_NOTHING_LEFT)
    centres, nearest = np.unique(risks.round(4), axis=0, return_inverse=True)
    if len(centres) > RISK_GROUPS:
        from scipy.cluster.vq import kmeans, vq  # slow to import, and not needed without covariates

        centres = kmeans(risks, centres[np.linspace(0, len(centres) - 1, RISK_GROUPS).astype(int)])[0]
        nearest = vq(risks, centres)[0]
    group_of = np.unique(nearest.ravel(), return_inverse=True)[1]
    rates = np.array([risks[group_of == group].mean(axis=0) for group in range(group_of.max() + 1)])
    return group_of, np.maximum(rates, 1e-9)


def residuals(values: np.ndarray, design: np.ndarray) -> tuple[np.ndarray, int]:
    """What least squares leaves of standardised values, and the degrees of freedom that it spent."""
    effects, _, rank, _ = np.linalg.lstsq(design.T, values)
    rest = values - effects @ design
    if rest.std() < 1e-3:
        raise InputError(_NOTHING_LEFT)
    return rest, int(rank) - 1


def evened(rest: np.ndarray, design: np.ndarray) -> np.ndarray:
    """Residuals over their fitted spread, if Glejser's test finds that it depends on the covariates.

    Otherwise the cells that belong to a population with a wide spread would stand out by chance.
    """
    sizes = np.abs(rest)
    effects, _, rank, _ = np.linalg.lstsq(design.T, sizes)
    spread = effects @ design
    if rank < 2 or len(rest) * spread.var() <= chdtri(rank - 1, UNEQUAL_SPREAD) * sizes.var():
        return rest
    return rest / np.maximum(spread, SMALLEST_SPREAD * sizes.mean())
