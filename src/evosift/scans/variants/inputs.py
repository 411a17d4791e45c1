"""What users hand to `scan`, turned into three-level columns and an outcome."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from evosift.data.binning import Binned
from evosift.data.cohort.survey import Cohort, survey
from evosift.data.dataset import Dataset
from evosift.data.kind_checks import check_kind
from evosift.data.repeats import repeat_groups
from evosift.data.sources import column_source
from evosift.data.table import Table, as_frame
from evosift.data.targets import state_outcome
from evosift.errors import InputError, require_columns
from evosift.io.cells.text import genotypes as ordered_letter_pairs
from evosift.io.genotypes import MISSING, Genotypes, as_counts, evenly_spread, pack_counts
from evosift.outcomes.base import Outcome
from evosift.outcomes.kinds import Task, settled_task
from evosift.scans.variants.adjusting import covariate_design
from evosift.scans.variants.regression import CovariateModel
from evosift.scans.variants.sorted_outcome import SortedClasses, SortedOutcome, measured, scored
from evosift.wording import counted, named

CELLS_AT_ONCE = 1 << 20
MOST_CLASSES = 50


@dataclass(frozen=True)
class ScanInput:
    genotypes: Genotypes
    has_calls: bool
    """Whether the columns are variants."""
    observed: Outcome
    outcome: SortedOutcome
    cohort: Cohort
    regression: CovariateModel


def prepare(
    X: Any, y: Any, covariates: Any, n_jobs: int | None = None, task: Task = "auto", **stated: Any
) -> ScanInput:
    """Pack the columns, keep the rows that count, and lay them out by outcome. Rows pair by position."""
    if y is None:
        if (packed := column_source(X).variants) is None:
            raise InputError("scan needs an outcome, y")
        y = packed.outcome
    X, y = state_outcome(X, y, **stated)
    if (packed := column_source(X).variants) is not None:
        others, _ = _covariates(packed.covariates if covariates is None else covariates, packed.people)
        has_calls = True
    else:
        others, frame = _covariates(covariates, as_frame(X))
        if frame.empty:
            raise InputError(f"X is empty: it has {frame.shape[0]} rows and {frame.shape[1]} columns to scan")
        (packed, has_calls), X = _packed(frame), frame.iloc[:, evenly_spread(frame.shape[1])]
    dataset = Dataset.checked(X, y, task=settled_task(y, task), skip_gaps=True)
    dataset = check_kind(dataset, y, task, () if covariates is None else dataset.table.positions)
    dataset.outcome.require_variation()
    if len(others) != len(packed):
        raise InputError(f"X has {counted(len(packed), 'row')}, but covariates has {len(others):,}")
    is_first, notes = ~_is_copy(dataset), list(dataset.notes)
    if not is_first.all():
        notes.append(f"Left out {counted(int((~is_first).sum()), 'row')} that repeat an earlier one.")
    kept = np.flatnonzero(y.notna())[is_first]
    packed = packed.take(kept)
    cohort = survey(packed, others.columns, n_jobs) if has_calls else Cohort.plain(len(kept))
    observed, adjusted = dataset.outcome.take(is_first), _adjusted_for(others.iloc[kept], cohort)
    if observed.has_link:
        regression = CovariateModel((observed,), covariate_design(adjusted, observed), cohort.relatives)
        outcome = scored(regression.residuals[0])
        notes += observed.notes()
    else:
        outcome = _sorted(observed, adjusted)
        regression = CovariateModel(outcome.outcomes, outcome.design, cohort.relatives)
    return ScanInput(packed.noting(*notes, *cohort.notes), has_calls, observed, outcome, cohort, regression)


def _adjusted_for(covariates: pd.DataFrame, cohort: Cohort) -> Table | None:
    both = covariates.assign(**{f"ancestry or sex {at}": values for at, values in enumerate(cohort.nuisance)})
    return None if both.empty else Table.from_frame(both)


def _covariates(covariates: Any, frame: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The covariates, given as values or as names in `frame`; and what is left of that."""
    names = [] if covariates is None else [covariates] if isinstance(covariates, str) else covariates
    if isinstance(names, list | tuple | pd.Index) and (len(names) != len(frame) or not len(names)):
        require_columns(names, frame.columns)
        return frame[list(names)], frame.drop(columns=list(names))
    return as_frame(covariates if np.ndim(covariates) > 1 else pd.DataFrame(covariates)), frame


def _packed(frame: pd.DataFrame) -> tuple[Genotypes, bool]:
    """Pack any columns like variants, a block at a time. Also, whether they all hold calls."""
    names, step = frame.columns, max(1, CELLS_AT_ONCE // len(frame))
    if not names.is_unique:
        raise InputError(f"two columns are named {names[names.duplicated()][0]!r}; rename one")
    calls, reduced, has_calls = [], np.zeros(len(names), bool), True
    for start in range(0, len(names), step):
        levels, reduced[start : start + step], are_calls = _three_levels(frame.iloc[:, start : start + step])
        has_calls &= are_calls
        calls.append(pack_counts(levels))
    people = pd.DataFrame(index=range(len(frame)))
    packed = Genotypes.from_packed(np.concatenate(calls), pd.DataFrame(index=names), people)
    tally = packed.tally()
    varies = np.count_nonzero(tally[:, :MISSING], axis=1) > 1
    if reduced.any():
        packed = packed.noting(f"Reduced {named('column', names[reduced])} to three levels.")
    if not varies.all():
        packed = packed.noting(f"Left out {named('column', names[~varies])}, with nothing to compare.")
    # Yes/no answers are 0 and 1 too, but never 2.
    return packed.take_variants(varies), has_calls and bool(tally[:, 2].any())


def _three_levels(frame: pd.DataFrame) -> tuple[np.ndarray, np.ndarray | bool, bool]:
    """Levels by column: thirds, or the two commonest answers and the rest.

    Also, which columns had more, and whether all were calls.
    """
    if all(isinstance(dtype, np.dtype) and dtype.kind in "iuf" for dtype in set(frame.dtypes)):
        counts = as_counts(frame.to_numpy())
        if counts is not None:
            return counts, False, True
    table, lettered = Table.from_frame(frame), 0
    for column, values in zip(table.columns, table.values, strict=True):
        if column.kind == "category" and (pairs := ordered_letter_pairs(column.levels)):
            known, lettered = ~np.isnan(values), lettered + 1
            values[known] = np.unique(pairs, return_inverse=True)[1][values[known].astype(int)]
    binned = Binned.from_table(table)
    used = np.add.reduceat(binned.counts > 0, binned.starts[:-1], dtype=int) - (binned.gaps > 0)
    # A gap's level, -1, ends in the two bits of `MISSING`.
    return (
        binned.coarse().view(np.uint8) & MISSING,
        used > 3,
        lettered == len(table.columns) and not (used > 3).any(),
    )


def _is_copy(dataset: Dataset) -> np.ndarray:
    """Whether each row repeats an earlier one, which would double its evidence."""
    groups = repeat_groups(dataset.source.fingerprint, dataset.outcome.summary()[1])
    if groups is None:
        return np.zeros(len(dataset), bool)
    return pd.DataFrame({"group": groups, "y": dataset.outcome.values}).duplicated().to_numpy()


def _sorted(outcome: Outcome, covariates: Table | None) -> SortedOutcome:
    if outcome.classes is None:
        return measured(outcome.values, covariates)
    if len(outcome.classes) > MOST_CLASSES:
        raise InputError(
            f"the outcome has {len(outcome.classes):,} classes; a scan takes at most {MOST_CLASSES}"
        )
    return SortedClasses.from_labels(outcome.values, covariates)
