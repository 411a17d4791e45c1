"""The input of a fit, checked and prepared once, then sliced for folds."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from evosift.data.repeats import merge_groups, repeat_groups
from evosift.data.sources import ColumnSource, column_source
from evosift.data.table import Table, as_frame
from evosift.data.usable import unusable_columns
from evosift.errors import InputError
from evosift.outcomes.base import Outcome
from evosift.outcomes.kinds import Task, as_series, read_outcome
from evosift.stats.folds import FOLDS, Folds, make_folds
from evosift.wording import counted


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
        if skip_gaps and len(rows := np.flatnonzero(y.notna())) < len(y):
            notes.append(f"Left out {counted(len(y) - len(rows), 'row')} with no outcome.")
            source, y = source.take(rows), y.take(rows)
            groups, weights = _taken(groups, rows), _taken(weights, rows)
        groups = None if groups is None else _group_numbers(groups)
        weights = None if weights is None else _checked_weights(weights)
        return cls(source, read_outcome(y, task), groups, weights, names, notes=tuple(notes))

    def prepared(self) -> "Dataset":
        """Ready to search: without rows of weight 0 or unusable columns, and with repeated rows marked."""
        data = self if self.weights is None or self.weights.all() else self.take(np.flatnonzero(self.weights))
        left_out = {
            name: why for name, why in unusable_columns(data.table).items() if name not in data.covariates
        }
        source = data.source.without(left_out)
        structure = source.structure()
        return replace(
            data,
            source=source,
            outcome=data.outcome.narrowed(),
            groups=merge_groups(data.groups, structure.families),
            repeats=repeat_groups(source.fingerprint),
            left_out=left_out,
            notes=(*data.notes, *structure.notes),
            nuisance=structure.nuisance,
        )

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
        """What must stay together: the groups, joined wherever rows are copies."""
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
            nuisance=None if self.nuisance is None else self.nuisance[:, rows],
            repeats=repeats if repeats is not None and repeats.max() < len(rows) - 1 else None,
        )

    def without(self, names: Sequence[Hashable]) -> "Dataset":
        return replace(self, source=self.source.without(names))

    def folds(self, seed: int, count: int = FOLDS) -> Folds:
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
