"""What users hand to `scan`, turned into three-level columns and an outcome."""

from typing import Any

import numpy as np
import pandas as pd

from evosift.data.binning import Binned
from evosift.data.cells.text import genotypes as ordered_letter_pairs
from evosift.data.genotypes import MISSING, Genotypes, pack_counts
from evosift.data.table import Column, Table, as_frame
from evosift.data.wording import counted, named
from evosift.errors import InputError
from evosift.search.exhaustive.outcome import Classes, Outcome, measured

MOST_CLASSES = 50
MOST_WHOLE_NUMBER_CLASSES = 10
MOST_COVARIATE_ANSWERS = 200


def three_levels(frame: pd.DataFrame) -> Genotypes:
    """Pack any table's columns like variants: thirds, or the two commonest answers and the rest."""
    table = Table.from_frame(frame)
    for position, column in enumerate(table.columns):
        if column.kind == "category" and (pairs := ordered_letter_pairs(column.levels)):
            known = ~np.isnan(table.values[position])
            merged = np.unique(pairs, return_inverse=True)[1]
            table.values[position, known] = merged[table.values[position, known].astype(int)]
    binned = Binned.from_table(table)
    # A gap's level, -1, ends in the two bits of `MISSING`.
    calls = pack_counts(binned.coarse().view(np.uint8) & MISSING)
    packed = Genotypes.from_packed(
        calls, pd.DataFrame(index=frame.columns), pd.DataFrame(index=range(len(frame)))
    )
    used = np.add.reduceat(binned.counts > 0, binned.starts[:-1], dtype=int) - (binned.gaps > 0)
    if (used > 3).any():
        packed = packed.noting(f"Reduced {named('column', frame.columns[used > 3])} to three levels.")
    if (used < 2).any():
        packed = packed.noting(
            f"Left out {named('column', frame.columns[used < 2])}, with nothing to compare."
        )
    return packed.take_variants(used >= 2)


def with_outcome(X: Genotypes, y: Any, covariates: Any) -> tuple[Genotypes, Outcome]:
    """Keep the rows that have an outcome, and lay them out by it. Everything is paired by position."""
    if np.ndim(y) != 1 and np.shape(y)[1:] != (1,):
        raise InputError(f"y must hold one value a row, not shape {np.shape(y)}")
    cells = (
        y
        if isinstance(y, pd.Series)
        else pd.Series(np.asarray(y, object if isinstance(y, list) else None).ravel())
    )
    target = Table.from_frame(cells.to_frame("y"))
    others = (
        None
        if covariates is None
        else as_frame(covariates if np.ndim(covariates) > 1 else pd.DataFrame(covariates))
    )
    for name, given in (("y", cells), ("covariates", others)):
        if given is not None and len(given) != len(X):
            raise InputError(f"X has {counted(len(X), 'row')}, but {name} has {len(given):,}")
    known = ~np.isnan(target.values[0])
    if not known.all():
        X = X.take(known).noting(f"Left out {counted(int((~known).sum()), 'row')} with no outcome.")
    design = None if others is None or others.empty else _design(Table.from_frame(others[known]))
    return X, _outcome(target.columns[0], target.values[0, known], design)


def _outcome(column: Column, values: np.ndarray, design: np.ndarray | None) -> Outcome:
    distinct = np.unique(values)
    if len(distinct) < 2:
        raise InputError("the outcome needs at least two different values")
    if np.isinf(distinct).any():
        raise InputError("the outcome holds an infinite value")
    are_codes = len(distinct) <= MOST_WHOLE_NUMBER_CLASSES and (distinct % 1 == 0).all()
    if not column.is_text and len(distinct) > 2 and not are_codes:
        return measured(values, design)
    if len(distinct) > MOST_CLASSES:
        raise InputError(f"the outcome has {len(distinct):,} classes; a scan takes at most {MOST_CLASSES}")
    return Classes.from_labels(values, design)


def _design(covariates: Table) -> np.ndarray | None:
    """Standardised columns: one for each number, answer and kind of gap."""
    parts = []
    for column, values in zip(covariates.columns, covariates.values, strict=True):
        gaps = ~np.isfinite(values)
        if len(column.levels) > min(MOST_COVARIATE_ANSWERS, max(2, covariates.rows // 4)):
            raise InputError(
                f"covariate {column.name!r} has {len(column.levels):,} different answers; leave it out"
            )
        if column.is_text:
            parts += [values == level for level in range(1, len(column.levels))]
        elif not gaps.all():
            parts.append(np.where(gaps, values[~gaps].mean(), values))
        parts.append(gaps)
    varied = [part - part.mean() for part in parts if part.min() < part.max()]
    return np.column_stack([part / part.std() for part in varied]) if varied else None
