"""The input of a fit, checked and prepared once, then sliced for folds."""

from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from evosift.blas import one_blas_thread
from evosift.data.arms import Arms
from evosift.data.drift import find_drift
from evosift.data.interpolated import interpolated_rows
from evosift.data.repeats import merge_groups, repeat_groups
from evosift.data.sources import ColumnSource, column_source
from evosift.data.table import Table, as_frame
from evosift.data.usable import unusable_columns
from evosift.errors import InputError
from evosift.outcomes.base import Label, Outcome
from evosift.outcomes.kinds import Task, as_series, read_outcome
from evosift.stats.folds import FOLDS, Folds, make_folds
from evosift.wording import counted, named

MAX_COUNTED_CELLS = 200_000_000


@dataclass(frozen=True, eq=False)
class Dataset:
    source: ColumnSource
    outcome: Outcome
    groups: np.ndarray | None = None
    """Each row's patient, family or site, numbered from 0."""
    weights: np.ndarray | None = None
    covariates: tuple[Hashable, ...] = ()
    repeats: np.ndarray | None = None
    """A number shared by rows that are copies of one another; None if there are none."""
    left_out: dict[Hashable, str] = field(default_factory=dict)
    """The reason for each column that is not searched."""
    notes: tuple[str, ...] = ()
    nuisance: np.ndarray | None = None
    """Variables by rows that findings must add to, but that are no part of the model."""
    periods: np.ndarray | None = None
    """Each row's stretch of time, if the outcome drifts. Rows are then compared only within their stretch."""
    positions: np.ndarray | None = None
    """Where each row stood in the input, if rows have been left out or repeated."""
    is_counted: bool = False
    """Whether the rows were expanded from counts, so that equal rows are different people."""
    arms: Arms | None = None
    """Those of a treatment, whose column is among the `covariates`."""

    @classmethod
    def checked(
        cls,
        X: Any,
        y: Any,
        groups: Any = None,
        weights: Any = None,
        *,
        task: Task = "auto",
        covariates: Sequence[Hashable] | None = None,
        counts: Any = None,
        skip_gaps: bool = False,
    ) -> "Dataset":
        """Pair the rows by position. A gap in the outcome is refused, unless `skip_gaps` drops its row."""
        source, y = column_source(X), as_series(y)
        given = (
            [covariates] if isinstance(covariates, str) else [] if covariates is None else list(covariates)
        )
        names = tuple(dict.fromkeys(given or source.default_covariates))
        source, notes = source.with_covariates(names), []
        _one_a_row("the outcome", y, len(source))
        groups = None if groups is None else _one_a_row("groups", groups, len(source))
        weights = None if weights is None else _one_a_row("sample_weight", weights, len(source))
        rows = (
            None
            if counts is None
            else _counted_rows(_one_a_row("counts", counts, len(source)), source.shape[1])
        )
        if skip_gaps and y.isna().any():
            rows = np.arange(len(y)) if rows is None else rows
            is_known = y.notna().to_numpy()[rows]
            notes.append(f"Left out {counted(int((~is_known).sum()), 'row')} with no outcome.")
            rows = rows[is_known]
        if rows is not None:
            source, y = source.take(rows), y.take(rows)
            groups, weights = _taken(groups, rows), _taken(weights, rows)
        groups = None if groups is None else _group_numbers(groups)
        weights = None if weights is None else _checked_weights(weights)
        return cls(
            source,
            read_outcome(y, task),
            groups,
            weights,
            names,
            notes=tuple(notes),
            positions=rows,
            is_counted=counts is not None,
        )

    def with_treatment(self, name: Hashable | None, control: Label | None = None) -> "Dataset":
        """Rows that were given no arm are left out."""
        if name is None:
            if control is not None:
                raise InputError("`control=` names an arm, so it needs `treatment=`")
            return self
        covariates = tuple(dict.fromkeys([name, *self.covariates]))
        data = replace(self, source=self.source.with_covariates(covariates), covariates=covariates)
        is_known = ~np.isnan(data.table[name])
        is_used = is_known & (data.row_weights > 0)
        arms = Arms.read(data.table.only([name]).take(np.flatnonzero(is_used)), name, control)
        if not is_known.all():
            note = f"Left out {counted(int((~is_known).sum()), 'row')} with no {name}."
            data = replace(data.take(np.flatnonzero(is_known)), notes=(*data.notes, note))
        return replace(data, arms=arms)

    @one_blas_thread()
    def prepared(self, use: Collection[Hashable] = (), only: Collection[Hashable] = ()) -> "Dataset":
        """Ready to search: without unusable rows and columns, and knowing which rows belong together.

        Columns in `use` are searched whatever they look like. If there are any in `only`, no others are.
        """
        data = self if self.weights is None or self.weights.all() else self.take(np.flatnonzero(self.weights))
        unusable = unusable_columns(data.table, [*data.covariates, *use, *only])
        left_out = {name: why for name, why in unusable.items() if name not in data.covariates}
        data = replace(data, source=data.source.without(left_out), left_out=left_out)._without_made_up_rows()
        structure = data.source.structure()
        data = replace(
            data,
            outcome=data.outcome.narrowed(),
            groups=merge_groups(data.groups, structure.families),
            notes=(*data.notes, *structure.notes),
            nuisance=structure.nuisance,
        )
        if not data.is_counted and np.ptp(data.outcome.values):
            data = data._with_repeats()._with_drift()
        kept = {*only, *data.covariates}
        return data.without([name for name in data.table.positions if name not in kept]) if only else data

    def _without_made_up_rows(self) -> "Dataset":
        if (
            self.outcome.classes is None
            or not (made_up := interpolated_rows(self.table, self.outcome.values)).any()
        ):
            return self
        note = (
            f"Left out {self._named(np.flatnonzero(made_up))}: each lies on the line between two others "
            "of its class, as rows that were made up to balance the classes do."
        )
        return replace(self.take(np.flatnonzero(~made_up)), notes=(*self.notes, note))

    def _with_repeats(self) -> "Dataset":
        if (repeats := repeat_groups(self.source.fingerprint, self.outcome.summary()[1])) is None:
            return self
        copies = np.setdiff1d(np.arange(len(self)), np.unique(repeats, return_index=True)[1])
        note = f"Counted with an earlier row that is equal in all or most columns: {self._named(copies)}."
        return replace(self, repeats=repeats, notes=(*self.notes, note))

    def _with_drift(self) -> "Dataset":
        # Where groups are named, their own variance already allows for any drift within each.
        if self.groups is not None or self.source.variants is not None or len(self.table.columns) < 2:
            return self
        if not (drift := find_drift(self.table, self.outcome.summary()[1])):
            return self
        count = drift.periods.max() + 1
        note = (
            f"The outcome drifts along {drift.column!r}, so that is adjusted for, rows are compared within "
            f"{count} stretches of time, and the folds are blocks of time."
        )
        return replace(
            self,
            covariates=tuple(dict.fromkeys([*self.covariates, drift.column])),
            periods=drift.periods,
            nuisance=1.0 * (drift.periods == np.arange(1, count)[:, None]),
            notes=(*self.notes, note),
        )

    def _named(self, rows: np.ndarray) -> str:
        """Rows by their number in the input, from 1."""
        return named("row", ((rows if self.positions is None else self.positions[rows]) + 1).tolist())

    def __len__(self) -> int:
        return len(self.outcome.values)

    @property
    def table(self) -> Table:
        return self.source.table

    @property
    def frame(self) -> pd.DataFrame:
        """The columns of `table` with the user's own types, for the user's own models."""
        return as_frame(self.source.X)[list(self.table.positions)]

    @property
    def searched_columns(self) -> int:
        variants = self.source.variants
        return len(self.table.columns) - len(self.covariates) + (0 if variants is None else variants.shape[1])

    @property
    def units(self) -> np.ndarray | None:
        """What must stay together: the groups, joined wherever rows are copies; or the stretches of time."""
        if self.periods is not None:
            return np.unique(self.periods, return_inverse=True)[1]
        return merge_groups(self.groups, self.repeats)

    @property
    def row_weights(self) -> np.ndarray:
        return np.ones(len(self)) if self.weights is None else self.weights

    def take(self, rows: np.ndarray) -> "Dataset":
        groups, repeats = (
            merge_groups(_taken(numbers, rows), None) for numbers in (self.groups, self.repeats)
        )
        return replace(
            self,
            source=self.source.take(rows),
            outcome=self.outcome.take(rows),
            groups=groups,
            weights=_taken(self.weights, rows),
            periods=_taken(self.periods, rows),
            positions=rows if self.positions is None else self.positions[rows],
            nuisance=None if self.nuisance is None else self.nuisance[:, rows],
            repeats=repeats if repeats is not None and repeats.max() < len(rows) - 1 else None,
        )

    def without(self, names: Sequence[Hashable]) -> "Dataset":
        return replace(self, source=self.source.without(names))

    def folds(self, seed: int, count: int = FOLDS) -> Folds:
        if (units := self.units) is not None and self.periods is not None:
            return Folds(units * min(count, units.max() + 1) // (units.max() + 1), units)
        return make_folds(self.outcome.strata(), self.units, np.random.default_rng(seed).permutation, count)


def _taken(values: np.ndarray | None, rows: np.ndarray) -> np.ndarray | None:
    return None if values is None else values[rows]


def _one_a_row(name: str, given: Any, rows: int) -> np.ndarray:
    array = np.asarray(given)
    if array.shape not in ((rows,), (rows, 1)):
        raise InputError(
            f"{name} must have one value for each of the {rows:,} rows of X; its shape is {array.shape}"
        )
    return array.reshape(rows)


def _group_numbers(labels: np.ndarray) -> np.ndarray:
    numbers = pd.factorize(labels)[0]
    if gaps := np.count_nonzero(numbers < 0):
        raise InputError(f"{gaps} rows have no group; fill them in or leave those rows out")
    return numbers


def _counted_rows(counts: np.ndarray, columns: int) -> np.ndarray:
    """Each row's position, as many times as its count says."""
    numbers = pd.to_numeric(counts, errors="coerce").astype(float)
    if not (np.isfinite(numbers) & (numbers >= 0) & (numbers == numbers.round())).all() or not numbers.any():
        raise InputError("counts must be whole numbers, zero or more, and not all zero")
    if numbers.sum() > (most := MAX_COUNTED_CELLS // max(columns, 20)):
        raise InputError(f"the counts add up to {numbers.sum():,.0f} rows; the limit is {most:,}")
    return np.repeat(np.arange(len(numbers)), numbers.astype(np.intp))


def _checked_weights(given: np.ndarray) -> np.ndarray:
    try:
        weights = given.astype(float)
    except (TypeError, ValueError) as error:
        raise InputError(f"weights must be numbers: {error}") from error
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise InputError("every sample weight must be a finite number, zero or more")
    if not weights.any():
        raise InputError("every sample weight is zero")
    return weights
