"""What covariates alone say about an outcome, which a scan must not credit to its variants."""

import numpy as np
from scipy.cluster.vq import kmeans, vq

from evosift.data.table import Table
from evosift.errors import InputError
from evosift.outcomes.kinds import read_outcome
from evosift.search.baseline import Baseline

RISK_GROUPS = 8
_NOTHING_LEFT = "the covariates alone determine the outcome; leave out any that restates it or names people"


def risk_groups(labels: np.ndarray, covariates: Table) -> tuple[np.ndarray, np.ndarray]:
    """Group people whom the covariates give similar class probabilities. Returns groups, and their rates."""
    outcome = read_outcome(labels, "classes")
    expected = Baseline.fitting(covariates, outcome).expected(outcome)
    risks = np.vstack([1 - expected, expected]).T if outcome.channels == 1 else expected.T
    seen = np.eye(risks.shape[1])[labels]
    if ((seen - risks) ** 2).mean() < 0.02 * seen.var(axis=0).mean():
        raise InputError(_NOTHING_LEFT)
    centres = np.unique(risks.round(4), axis=0)
    if len(centres) > RISK_GROUPS:
        centres = kmeans(risks, centres[np.linspace(0, len(centres) - 1, RISK_GROUPS).astype(int)])[0]
    group_of = np.unique(vq(risks, centres)[0], return_inverse=True)[1]
    rates = np.array([risks[group_of == group].mean(axis=0) for group in range(group_of.max() + 1)])
    return group_of, np.maximum(rates, 1e-9)


def residuals(values: np.ndarray, covariates: Table) -> tuple[np.ndarray, int]:
    """What least squares leaves of standardised values, and the degrees of freedom that it spent."""
    design = Baseline.fitting(covariates, read_outcome(values, "number")).design.T
    effects, _, rank, _ = np.linalg.lstsq(design, values)
    rest = values - design @ effects
    if rest.std() < 1e-3:
        raise InputError(_NOTHING_LEFT)
    return rest, int(rank) - 1
