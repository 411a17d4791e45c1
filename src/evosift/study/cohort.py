"""The rows and columns that a study works on, decided once before any fit."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types

from evosift.data.genotypes import Genotypes
from evosift.data.repeats import copy_groups
from evosift.data.table import Column, Table, as_frame
from evosift.data.usable import unusable_columns
from evosift.data.wording import counted
from evosift.errors import InputError, require_columns
from evosift.study.folds import group_numbers, row_units
from evosift.study.identifiers import refuse_hidden_groups
from evosift.study.outcome import Outcome, Task, as_series, read_outcome

FEWEST_ROWS = 10


@dataclass(frozen=True)
class Cohort:
    X: pd.DataFrame | Genotypes
    y: pd.Series
    outcome: Outcome
    groups: np.ndarray | None
    weights: np.ndarray | None
    units: np.ndarray | None
    """The groups, joined wherever rows were pasted in more than once."""
    covariates: list[Hashable]
    table: Table | None = None
    """None for genotypes, which are never expanded to floats."""
    left_out: dict[Hashable, str] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    @property
    def searched_columns(self) -> int:
        return len(self.X.columns.difference(self.covariates, sort=False))

    def take(self, rows: np.ndarray) -> dict[str, Any]:
        """The arguments with which to fit these rows."""
        return {
            "X": self.X.take(rows),
            "y": self.y.take(rows),
            "groups": None if self.groups is None else self.groups[rows],
            "sample_weight": None if self.weights is None else self.weights[rows],
        }

    def read(self, columns: Sequence[Column], rows: np.ndarray) -> Table:
        """These rows, as a model with these columns sees them."""
        if isinstance(self.X, Genotypes):
            people = self.X.take(rows)
            variants = [column.name for column in columns if column.alleles]
            others = people.people[[column.name for column in columns if not column.alleles]]
            return Table.matching(people.to_frame(variants).join(others.reset_index(drop=True)), columns)
        return Table.matching(self.X[[column.name for column in columns]].take(rows), columns)

    def describe_variants(self, names: Sequence[Hashable]) -> list[str]:
        """Where each variant lies, and which allele its 0, 1 and 2 count."""
        if not isinstance(self.X, Genotypes):
            return []
        return [
            f"{variant.Index} ({variant.chromosome}:{variant.position}) counts "
            f"allele {variant.counted}, not {variant.other}."
            for variant in self.X.select(names).variants.itertuples()
        ]

    def without(self, names: Sequence[Hashable]) -> "Cohort":
        assert isinstance(self.X, pd.DataFrame) and self.table is not None
        kept = ~self.X.columns.isin(names)
        return replace(self, X=self.X.loc[:, kept], table=self.table.take_columns(np.flatnonzero(kept)))


def prepare(X: Any, y: Any, groups: Any, weights: Any, covariates: Sequence[Hashable], task: Task) -> Cohort:
    """Check the input, and leave out rows with no outcome and columns that cannot be used."""
    X, y = X if isinstance(X, Genotypes) else as_frame(X), as_series(y)
    if len(y) != len(X):
        raise InputError(f"X has {len(X):,} rows but the outcome has {len(y):,}")
    rows = np.flatnonzero(y.notna())
    if len(rows) < FEWEST_ROWS:
        raise InputError(f"too few rows: {len(rows)} have an outcome, and at least {FEWEST_ROWS} are needed")
    groups = None if groups is None else group_numbers(groups, len(X))[rows]
    weights = None if weights is None else _weights(weights, len(X))[rows]
    notes = list(X.notes if isinstance(X, Genotypes) else X.attrs.get("notes", ()))
    if len(rows) < len(X):
        notes.append(f"Left out {counted(len(X) - len(rows), 'row')} with no outcome.")
        X, y = X.take(rows), as_series(y.take(rows))
    outcome = read_outcome(y, task)
    if task == "auto" and len(outcome.classes or ()) > 2 and types.is_numeric_dtype(y):
        notes.append(
            f"The numbers in {outcome.name!r} were read as classes; --task number reads them as a scale."
        )
    cohort = Cohort(X, outcome.series, outcome, groups, weights, groups, list(covariates), notes=tuple(notes))
    if isinstance(X, Genotypes):
        return replace(cohort, covariates=list(covariates or X.covariate_names))
    return _with_usable_columns(cohort, X)


def _with_usable_columns(cohort: Cohort, frame: pd.DataFrame) -> Cohort:
    require_columns(cohort.covariates, frame.columns)
    whole = Table.from_frame(frame)
    left_out = {name: why for name, why in unusable_columns(whole).items() if name not in cohort.covariates}
    usable = replace(cohort, table=whole, left_out=left_out).without(list(left_out))
    if not usable.searched_columns:
        reasons = "".join(f"; {name!r}: {why}" for name, why in list(left_out.items())[:3])
        raise InputError(f"there is no column to search{reasons}")
    assert usable.table is not None
    units = row_units(usable.table, cohort.groups)
    if cohort.groups is None:
        refuse_hidden_groups(whole, cohort.outcome, copy_groups(usable.table), cohort.covariates)
    return replace(usable, units=units)


def _weights(weights: Any, rows: int) -> np.ndarray:
    try:
        numbers = np.asarray(weights, float)
    except (TypeError, ValueError) as error:
        raise InputError(f"weights must be numbers: {error}") from error
    if numbers.shape != (rows,) or not (np.isfinite(numbers) & (numbers >= 0)).all() or not numbers.any():
        raise InputError(f"each of the {rows:,} rows needs a weight of 0 or more, and not all may be 0")
    return numbers
