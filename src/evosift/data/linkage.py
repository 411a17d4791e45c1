"""Variants that are inherited together, and so can stand in for one another."""

from typing import Any

import numpy as np
import pandas as pd

from evosift.io.genotypes import MISSING, Genotypes

STAND_IN_R2 = 0.8
# Over a handful of shared calls, any two variants can agree.
FEWEST_SHARED_CALLS = 20
# Chi-squared for a correlation that chance gives less than once in a million.
SURELY_LINKED = 25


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


def stand_ins(genotypes: Genotypes, variant: Any) -> pd.Series:
    """The other variants whose r-squared with this one is at least 0.8, closest first."""
    [counts] = genotypes.select([variant]).counts()
    r2 = pd.Series(squared_correlation(_tables(genotypes, counts)), genotypes.columns, name="r2").drop(
        variant
    )
    return r2[r2 >= STAND_IN_R2].sort_values(ascending=False, kind="stable")


def fill_gaps(genotypes: Genotypes, rng: np.random.Generator) -> pd.DataFrame:
    """Allele counts in which each missing call is drawn from the variant's frequencies, blind to the outcome.

    Where a linked variant is known, the frequencies are those among people who share its call. Otherwise
    linked variants would disagree more wherever calls go missing more, which looks like an interaction.
    """
    counts = genotypes.counts()
    filled = counts.copy()
    for variant in np.flatnonzero((counts == MISSING).any(axis=1)):
        tables = _tables(genotypes, counts[variant])
        r2 = squared_correlation(tables)
        linked = np.flatnonzero(r2 * tables.sum(axis=(1, 2)) > SURELY_LINKED)
        own = tables[variant].sum(axis=1) + 1e-9
        own /= own.sum()
        gaps = np.flatnonzero(counts[variant] == MISSING)
        odds = np.tile(own, (len(gaps), 1))
        for partner in linked[np.argsort(r2[linked], kind="stable")]:  # The closest has the last word.
            calls = filled[partner, gaps]
            odds[calls != MISSING] = tables[partner].T[calls[calls != MISSING]] + 1e-3 * own
        running = odds.cumsum(axis=1)
        filled[variant, gaps] = (rng.random((len(gaps), 1)) * running[:, 2:] > running[:, :2]).sum(axis=1)
    return pd.DataFrame(filled.T.astype(np.int8), columns=genotypes.columns.rename(None))


def _tables(genotypes: Genotypes, counts: np.ndarray) -> np.ndarray:
    """People by one variant's `counts` and by each variant's: (variants, 3, 3)."""
    return np.stack([genotypes.tally(counts == dose)[:, :MISSING] for dose in range(3)], axis=1)
