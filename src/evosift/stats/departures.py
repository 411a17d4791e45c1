"""Score tests of whether each term's effect is the same at all times, or at all cuts."""

from collections.abc import Callable, Mapping

import numpy as np
import scipy

Departures = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]
"""Gives, for each feature of a design, the score for a trend in its effect; and the scores' covariance."""


def departing_terms(terms: Mapping[str, np.ndarray], departures: Departures) -> dict[str, float]:
    """The terms that fail at 5% after Bonferroni's correction, with their corrected p-values."""
    design = np.vstack(list(terms.values()))
    scores, covariance = departures(
        (design - design.mean(axis=1)[:, None]) / (design.std(axis=1)[:, None] + 1e-300)
    )
    owners, tails = np.repeat(list(terms), [len(lines) for lines in terms.values()]), {}
    for name in terms:
        own = owners == name
        statistic = (
            scores[own] @ np.linalg.pinv(covariance[np.ix_(own, own)], 1e-10, hermitian=True) @ scores[own]
        )
        tails[name] = len(terms) * float(scipy.special.chdtrc(own.sum(), max(statistic, 0)))
    return {name: max(tail, 1e-300) for name, tail in tails.items() if tail < 0.05}


def unit_totals(parts: np.ndarray, units: np.ndarray | None) -> np.ndarray:
    return parts if units is None else np.array([np.bincount(units, part) for part in parts])
