"""What users hand to `scan`, turned into three-level columns and an outcome."""

from typing import Any

import numpy as np
import pandas as pd

from evosift.data.binning import Binned
from evosift.data.cells.text import genotypes as ordered_letter_pairs
from evosift.data.genotypes import MISSING, Genotypes, as_counts, evenly_spread, pack_counts
from evosift.data.repeats import repeat_groups
from evosift.data.table import Column, Table, as_frame
from evosift.data.wording import counted, named
from evosift.errors import InputError, require_columns
from evosift.search.exhaustive.sorted_outcome import Classes, SortedOutcome, measured

CELLS_AT_ONCE = 1 << 20
MOST_CLASSES = 50
MOST_WHOLE_NUMBER_CLASSES = 10


def prepare(X: Any, y: Any, covariates: Any) -> tuple[Genotypes, SortedOutcome]:
    """Pack the columns, keep the rows that count, and lay them out by outcome. Rows pair by position."""
    if isinstance(X, Genotypes):
        y, covariates = X.outcome if y is None else y, X.covariates if covariates is None else covariates
        others, _ = _covariates(covariates, X.people)
        packed, telling = X, Table.from_frame(X.fingerprint())
    else:
        others, frame = _covariates(covariates, as_frame(X))
        if frame.empty:
            raise InputError(f"X is empty: it has {frame.shape[0]} rows and {frame.shape[1]} columns to scan")
        packed, telling = _packed(frame), Table.from_frame(frame.iloc[:, evenly_spread(frame.shape[1])])
    target = _target(y)
    for name, rows in (("y", target.rows), ("covariates", len(others))):
        if rows != len(packed):
            raise InputError(f"X has {counted(len(packed), 'row')}, but {name} has {rows:,}")
    kept, notes = _rows_that_count(telling, target)
    adjusted = None if others.empty else Table.from_frame(others[kept])
    return packed.take(kept).noting(*notes), _outcome(target.columns[0], target.values[0, kept], adjusted)


def _covariates(covariates: Any, frame: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The covariates, given as values or as names in `frame`; and what is left of that."""
    names = [] if covariates is None else [covariates] if isinstance(covariates, str) else covariates
    if isinstance(names, list | tuple | pd.Index) and (len(names) != len(frame) or not len(names)):
        require_columns(names, frame.columns)
        return frame[list(names)], frame.drop(columns=list(names))
    return as_frame(covariates if np.ndim(covariates) > 1 else pd.DataFrame(covariates)), frame


def _packed(frame: pd.DataFrame) -> Genotypes:
    """Pack any columns like variants, a block at a time, so that a wide table is never copied whole."""
    names, step = frame.columns, max(1, CELLS_AT_ONCE // len(frame))
    if not names.is_unique:
        raise InputError(f"two columns are named {names[names.duplicated()][0]!r}; rename one")
    calls, reduced = [], np.zeros(len(names), bool)
    for start in range(0, len(names), step):
        levels, reduced[start : start + step] = _three_levels(frame.iloc[:, start : start + step])
        calls.append(pack_counts(levels))
    people = pd.DataFrame(index=range(len(frame)))
    packed = Genotypes.from_packed(np.concatenate(calls), pd.DataFrame(index=names), people)
    varies = np.count_nonzero(packed.tally()[:, :MISSING], axis=1) > 1
    if reduced.any():
        packed = packed.noting(f"Reduced {named('column', names[reduced])} to three levels.")
    if not varies.all():
        packed = packed.noting(f"Left out {named('column', names[~varies])}, with nothing to compare.")
    return packed.take_variants(varies)


def _three_levels(frame: pd.DataFrame) -> tuple[np.ndarray, np.ndarray | bool]:
    """Levels by column: thirds, or the two commonest answers and the rest. Also, which columns had more."""
    if all(isinstance(dtype, np.dtype) and dtype.kind in "iuf" for dtype in set(frame.dtypes)):
        counts = as_counts(frame.to_numpy())
        if counts is not None:
            return counts, False
    table = Table.from_frame(frame)
    for column, values in zip(table.columns, table.values, strict=True):
        if column.kind == "category" and (pairs := ordered_letter_pairs(column.levels)):
            known = ~np.isnan(values)
            values[known] = np.unique(pairs, return_inverse=True)[1][values[known].astype(int)]
    binned = Binned.from_table(table)
    used = np.add.reduceat(binned.counts > 0, binned.starts[:-1], dtype=int) - (binned.gaps > 0)
    # A gap's level, -1, ends in the two bits of `MISSING`.
    return binned.coarse().view(np.uint8) & MISSING, used > 3


def _target(y: Any) -> Table:
    if y is None:
        raise InputError("scan needs an outcome, y")
    if np.ndim(y) != 1 and np.shape(y)[1:] != (1,):
        raise InputError(f"y must hold one value a row, not shape {np.shape(y)}")
    if not isinstance(y, pd.Series):
        y = pd.Series(np.asarray(y, object if isinstance(y, list) else None).ravel())
    return Table.from_frame(y.to_frame("y"))


def _rows_that_count(telling: Table, target: Table) -> tuple[np.ndarray, list[str]]:
    """A row counts if it has an outcome and is no copy of an earlier one, which would double its evidence."""
    kept, notes = ~np.isnan(target.values[0]), []
    if not kept.all():
        notes.append(f"Left out {counted(int((~kept).sum()), 'row')} with no outcome.")
    groups = repeat_groups(telling)
    if groups is not None:
        copies = pd.DataFrame({"group": groups, "y": target.values[0]}).duplicated().to_numpy() & kept
        if copies.any():
            notes.append(f"Left out {counted(int(copies.sum()), 'row')} that repeat an earlier one.")
            kept &= ~copies
    return kept, notes


def _outcome(column: Column, values: np.ndarray, covariates: Table | None) -> SortedOutcome:
    distinct = np.unique(values)
    if len(distinct) < 2:
        raise InputError("the outcome needs at least two different values")
    if np.isinf(distinct).any():
        raise InputError("the outcome holds an infinite value")
    are_codes = len(distinct) <= MOST_WHOLE_NUMBER_CLASSES and (distinct % 1 == 0).all()
    if not column.is_text and len(distinct) > 2 and not are_codes:
        return measured(values, covariates)
    if len(distinct) > MOST_CLASSES:
        raise InputError(f"the outcome has {len(distinct):,} classes; a scan takes at most {MOST_CLASSES}")
    return Classes.from_labels(values, covariates)
