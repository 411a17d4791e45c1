"""Where a dataset's columns come from: a table, or packed genotypes, which are never expanded whole."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from evosift.caching import cached_property
from evosift.data.cohort.survey import survey
from evosift.data.table import Column, Table, as_frame, has_column_names
from evosift.errors import require_columns
from evosift.io.genotypes import Genotypes


@dataclass(frozen=True)
class Structure:
    """What the columns themselves show of how the rows are related."""

    nuisance: np.ndarray | None = None
    """Variables by rows that findings must add to, but that a prediction will not have."""
    families: np.ndarray | None = None
    notes: tuple[str, ...] = ()


class ColumnSource(ABC):
    X: Any
    """The columns in the form that the user gave."""
    variants: Genotypes | None = None
    """Columns too many to hold as numbers, which a scan must narrow down first."""
    default_covariates: Sequence[Hashable] = ()

    @property
    @abstractmethod
    def table(self) -> Table:
        """The columns that are held as numbers."""

    @property
    @abstractmethod
    def names(self) -> list[Hashable]:
        """Every column of X, in order."""

    @property
    @abstractmethod
    def notes(self) -> Sequence[str]:
        """What the reader did."""

    @property
    def fingerprint(self) -> Table:
        """Enough columns to tell any two rows apart."""
        return self.table

    @abstractmethod
    def take(self, rows: np.ndarray) -> "ColumnSource": ...

    @abstractmethod
    def with_covariates(self, names: Sequence[Hashable]) -> "ColumnSource":
        """A source whose `table` has these columns. Refuses a name that there is no column for."""

    def without(self, names: Collection[Hashable]) -> "ColumnSource":
        """A source that no longer offers these columns of `table` to a search."""
        return self

    @abstractmethod
    def read(self, columns: Sequence[Column]) -> Table:
        """The rows as a model with these columns sees them."""

    def structure(self) -> Structure:
        return Structure()

    def describe(self, names: Sequence[Hashable]) -> list[str]:
        """What a reader must know to interpret these columns."""
        return []

    @property
    def shape(self) -> tuple[int, int]:
        return self.X.shape[0], self.X.shape[1]

    def __len__(self) -> int:
        return int(self.shape[0])


def column_source(X: Any) -> ColumnSource:
    if isinstance(X, Genotypes):
        return GenotypeSource(X)
    return TableSource(as_frame(X) if has_column_names(X) or not hasattr(X, "shape") else X)


def take_rows(X: Any, rows: np.ndarray) -> Any:
    return X.iloc[rows] if hasattr(X, "iloc") else X[rows]


@dataclass(frozen=True, eq=False)
class TableSource(ColumnSource):
    """A DataFrame, array or sparse matrix. It is converted once, and only if numbers are asked for."""

    given: Any
    converted: Table | None = None
    rows: np.ndarray | None = None
    """Those of `given` that it has, if not all."""

    @cached_property
    def X(self) -> Any:
        """Cutting a DataFrame of many columns is slow, and a search needs only the numbers."""
        return self.given if self.rows is None else take_rows(self.given, self.rows)

    @property
    def shape(self) -> tuple[int, int]:
        return self.given.shape[0] if self.rows is None else len(self.rows), self.given.shape[1]

    @cached_property
    def table(self) -> Table:
        return self.converted or Table.from_frame(as_frame(self.X))

    @property
    def names(self) -> list[Hashable]:
        return list(as_frame(self.given).columns.tolist())

    @property
    def notes(self) -> Sequence[str]:
        return tuple(getattr(self.given, "attrs", {}).get("notes", ()))

    def take(self, rows: np.ndarray) -> "TableSource":
        given_rows = rows if self.rows is None else self.rows[rows]
        return TableSource(self.given, self.converted and self.converted.take(rows), given_rows)

    def with_covariates(self, names: Sequence[Hashable]) -> "TableSource":
        if names:
            require_columns(names, self.names)
        return self

    def without(self, names: Collection[Hashable]) -> "TableSource":
        return TableSource(self.given, self.table.without(names), self.rows)

    def read(self, columns: Sequence[Column]) -> Table:
        if self.converted:
            return self.converted.recoded(columns)
        return Table.matching(as_frame(self.X), columns)


@dataclass(frozen=True, eq=False)
class GenotypeSource(ColumnSource):
    X: Genotypes

    def __post_init__(self) -> None:
        object.__setattr__(self, "variants", self.X)
        object.__setattr__(self, "default_covariates", self.X.covariate_names)

    @cached_property
    def table(self) -> Table:
        return Table.from_frame(self.X.covariates)

    @property
    def names(self) -> list[Hashable]:
        return list(self.X.columns)

    @property
    def notes(self) -> Sequence[str]:
        return self.X.notes

    @property
    def fingerprint(self) -> Table:
        return Table.from_frame(self.X.fingerprint())

    def take(self, rows: np.ndarray) -> "GenotypeSource":
        return GenotypeSource(self.X.take(rows))

    def with_covariates(self, names: Sequence[Any]) -> "GenotypeSource":
        require_columns(names, self.X.people.columns)
        return GenotypeSource(replace(self.X, covariate_names=list(names)))

    def read(self, columns: Sequence[Column]) -> Table:
        """Variants are counted by the model's alleles, whichever way the file has them."""
        variants = self.X.recoded({column.name: column.alleles for column in columns if column.alleles})
        parts = [part.reset_index(drop=True) for part in (variants, self.X.people)]
        return Table.matching(pd.concat(parts, axis=1), columns)

    def structure(self) -> Structure:
        cohort = survey(self.X, self.X.covariate_names)
        return Structure(
            cohort.nuisance if len(cohort.nuisance) else None,
            cohort.relatives.families if len(cohort.relatives.pairs) else None,
            cohort.notes,
        )

    def describe(self, names: Sequence[Hashable]) -> list[str]:
        return [
            f"{variant.Index} ({variant.chromosome}:{variant.position}) counts "
            f"allele {variant.counted}, not {variant.other}."
            for variant in self.X.select(names).variants.itertuples()
        ]
