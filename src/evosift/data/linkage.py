"""Variants that are inherited together, and so can stand in for one another."""

from typing import Any

import numpy as np
import pandas as pd

from evosift.data.genotypes import Genotypes

STAND_IN_R2 = 0.8
# Over a handful of shared calls, any two variants can agree.
FEWEST_SHARED_CALLS = 20


def squared_correlation(tables: np.ndarray) -> np.ndarray:
    """The r-squared of two allele counts, from tables of people shaped (..., 3, 3)."""
    tables = tables.astype(float)
    dose = np.arange(3.0)
    rows, columns = tables.sum(axis=-1), tables.sum(axis=-2)
    people = rows.sum(axis=-1)
    covariance = people * (tables @ dose @ dose) - (rows @ dose) * (columns @ dose)
    spread = (people * (rows @ dose**2) - (rows @ dose) ** 2) * (
        people * (columns @ dose**2) - (columns @ dose) ** 2
    )
    known = (spread > 0) & (people >= FEWEST_SHARED_CALLS)
    return np.divide(covariance**2, spread, out=np.zeros_like(spread), where=known)


def linkage(genotypes: Genotypes, variant: Any) -> np.ndarray:
    """The r-squared of one variant with every variant, over the people who have both calls."""
    [counts] = genotypes.select([variant]).counts()
    return squared_correlation(
        np.stack([genotypes.tally(counts == dose)[:, :3] for dose in range(3)], axis=1)
    )


def stand_ins(genotypes: Genotypes, variant: Any) -> pd.Series:
    """The other variants whose r-squared with this one is at least 0.8, closest first."""
    r2 = pd.Series(linkage(genotypes, variant), genotypes.columns, name="r2").drop(variant)
    return r2[r2 >= STAND_IN_R2].sort_values(ascending=False, kind="stable")
