"""The typed table that every search and every model reads: any input becomes one array of numbers."""

import datetime
from collections.abc import Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd
from pandas.api import types

from evosift.data.categories import category_codes
from evosift.errors import InputError, require_columns
from evosift.io.cells.text import as_text
from evosift.io.settings import check_size

Kind = Literal["number", "boolean", "date", "category", "ordered"]
UNSEEN = -1
"""The value of an answer that is not among a column's levels."""

_NUMBER_TYPES = {"integer", "floating", "mixed-integer-float", "decimal", "empty"}
_DATE_TYPES = {"datetime64", "datetime", "date"}


@dataclass(frozen=True)
class Column:
    """How a column is read. Gaps are NaN, dates seconds since 1970 in UTC, answers indices into `levels`."""

    name: Hashable
    kind: Kind
    levels: tuple[str, ...] = ()
    alleles: tuple[str, str] | None = None
    """For a variant: the allele that is counted, and the other one."""

    @property
    def is_text(self) -> bool:
        return self.kind in ("category", "ordered")

    @cached_property
    def is_case_sensitive(self) -> bool:
        """Whether some levels differ only in case or outer spaces, as the genotypes `Aa` and `AA` do."""
        return len({_fold(level) for level in self.levels}) < len(self.levels)

    def key(self, answer: str) -> str:
        """An answer matches the level that has the same key."""
        return answer if self.is_case_sensitive else _fold(answer)

    def convert(self, cells: pd.Series) -> np.ndarray:
        """Turn this column's cells into numbers."""
        if self.is_text:
            codes, answers = _factorise(cells)
            index = {self.key(text): code for text, code in category_codes(self.levels, self.key).items()}
            return np.array([*(index.get(self.key(answer), UNSEEN) for answer in answers), np.nan])[codes]
        try:
            return _seconds(cells) if self.kind == "date" else _numbers(cells)
        except (ValueError, TypeError) as error:
            raise InputError(f"column {self.name!r} must hold {self.kind}s: {error}") from error


@dataclass(frozen=True)
class Table:
    columns: tuple[Column, ...]
    values: np.ndarray
    """float64, columns by rows."""

    @classmethod
    def from_frame(cls, frame: pd.DataFrame) -> "Table":
        """Decide each column's kind from its contents."""
        check_size(*frame.shape)
        _refuse_repeated_names(frame, frame.columns)
        dtypes = list(frame.dtypes)
        is_plain = np.array([isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in dtypes], bool)
        values = np.empty(frame.shape[::-1])
        # One conversion for all plain columns: a step for each would dominate on wide tables.
        values[is_plain] = frame.loc[:, is_plain].to_numpy(float).T
        columns = []
        for position, name in enumerate(frame.columns.tolist()):
            if is_plain[position]:
                columns.append(Column(name, "boolean" if dtypes[position].kind == "b" else "number"))
            else:
                cells = frame.iloc[:, position]
                columns.append(_describe(name, cells))
                values[position] = columns[-1].convert(cells)
        return cls(tuple(columns), values)

    @classmethod
    def matching(cls, frame: pd.DataFrame, columns: Sequence[Column]) -> "Table":
        """Read known columns from new rows, by name."""
        names = [column.name for column in columns]
        require_columns(names, frame.columns)
        _refuse_repeated_names(frame, names)
        values = np.empty((len(columns), len(frame)))
        for position, column in enumerate(columns):
            values[position] = column.convert(frame[column.name])
        return cls(tuple(columns), values)

    @property
    def rows(self) -> int:
        return self.values.shape[1]

    @cached_property
    def positions(self) -> dict[Hashable, int]:
        return {column.name: position for position, column in enumerate(self.columns)}

    def column(self, name: Hashable) -> Column:
        return self.columns[self.positions[name]]

    def __getitem__(self, name: Hashable) -> np.ndarray:
        return self.values[self.positions[name]]

    def take(self, rows: np.ndarray) -> "Table":
        """These rows, whose text columns know only the categories that occur in them."""
        part = Table(self.columns, self.values.take(rows, axis=1))
        columns = [
            replace(column, levels=tuple(column.levels[int(code)] for code in np.unique(values[values >= 0])))
            if column.is_text
            else column
            for column, values in zip(part.columns, part.values, strict=True)
        ]
        return part.recoded(columns)

    def recoded(self, columns: Sequence[Column]) -> "Table":
        """Some of the columns, with their categories numbered as `columns` number them."""
        values = self.values[[self.positions[column.name] for column in columns]]
        for column, cells in zip(columns, values, strict=True):
            if (own := self.column(column.name).levels) != column.levels:
                places = {level: place for place, level in enumerate(column.levels)}
                codes = np.array([*(places.get(level, UNSEEN) for level in own), np.nan])
                cells[:] = codes[np.nan_to_num(cells, nan=-1).astype(np.intp)]
        return Table(tuple(columns), values)

    def without(self, names: Collection[Hashable]) -> "Table":
        return self.take_columns(at for at, column in enumerate(self.columns) if column.name not in names)

    def only(self, names: Iterable[Hashable]) -> "Table":
        return self.take_columns(self.positions[name] for name in names)

    def take_columns(self, positions: Iterable[int]) -> "Table":
        chosen = list(positions)
        if chosen == list(range(len(self.columns))):
            return self
        return Table(tuple(self.columns[position] for position in chosen), self.values[chosen])


def as_frame(X: Any) -> pd.DataFrame:
    """Accept pandas, polars or anything array-like. Unnamed columns become x0, x1 and so on."""
    if isinstance(X, pd.DataFrame):
        return X
    if has_column_names(X):
        return pd.DataFrame({name: _foreign_column(X[name]) for name in X.columns})
    if len(getattr(X, "shape", ())) == 2:
        check_size(*X.shape)
    array = X.toarray() if hasattr(X, "toarray") else np.asarray(X, object if isinstance(X, list) else None)
    if array.ndim != 2:
        raise InputError(
            f"Expected a 2D array of rows and columns, got {array.ndim}D. "
            "Reshape your data with X.reshape(-1, 1) for one column, or X.reshape(1, -1) for one row."
        )
    return pd.DataFrame(array, columns=unnamed(array.shape[1]), copy=False)


def unnamed(columns: int) -> list[str]:
    return [f"x{position}" for position in range(columns)]


def has_column_names(X: Any) -> bool:
    return hasattr(X, "columns")


def as_date(seconds: float) -> datetime.datetime:
    return datetime.datetime(1970, 1, 1) + datetime.timedelta(seconds=seconds)


def _foreign_column(cells: Any) -> Any:
    # Going through NumPy needs no pyarrow; only polars's ordered type has more to keep.
    if type(cells.dtype).__name__ == "Enum":
        return pd.Categorical(cells.to_list(), cells.dtype.categories.to_list(), ordered=True)
    return cells.to_numpy()


def _describe(name: Hashable, cells: pd.Series) -> Column:
    if isinstance(cells.dtype, pd.CategoricalDtype):
        present = dict.fromkeys(map(as_text, cells.cat.remove_unused_categories().cat.categories))
        if cells.dtype.ordered:
            return Column(name, "ordered", tuple(present))
        return Column(name, "category", tuple(sorted(present)))
    contents = types.infer_dtype(cells.dropna() if cells.dtype == object else cells)
    if contents == "complex":
        raise InputError(f"Complex data not supported, in column {name!r}")
    if contents in _DATE_TYPES:
        return Column(name, "date")
    if contents == "boolean":
        return Column(name, "boolean")
    if contents in _NUMBER_TYPES or contents.startswith("timedelta"):
        return Column(name, "number")
    return Column(name, "category", tuple(sorted(set(_factorise(cells)[1]))))


def _factorise(cells: pd.Series) -> tuple[np.ndarray, list[str]]:
    if cells.dtype == object:
        cells = cells.map(as_text, na_action="ignore")
    codes, answers = pd.factorize(cells)
    return codes, [as_text(answer) for answer in answers]


def _numbers(cells: pd.Series) -> np.ndarray:
    if types.infer_dtype(cells).startswith("timedelta"):
        cells = pd.to_timedelta(cells) / pd.Timedelta(days=1)
    elif types.is_datetime64_any_dtype(cells):
        raise TypeError("it holds dates")
    if not types.is_numeric_dtype(cells):
        cells = cells.astype(object).where(cells.notna(), np.nan)
    return cells.to_numpy(float, na_value=np.nan)


def _seconds(cells: pd.Series) -> np.ndarray:
    if types.is_numeric_dtype(cells) and cells.notna().any():
        raise TypeError("it holds numbers")
    moments = (
        pd.to_datetime(cells, utc=True, format="ISO8601").dt.tz_localize(None).to_numpy("datetime64[us]")
    )
    return (moments - np.datetime64(0, "us")) / np.timedelta64(1, "s")


def _fold(answer: str) -> str:
    return answer.strip(" ").lower()


def _refuse_repeated_names(frame: pd.DataFrame, needed: Iterable[Hashable]) -> None:
    if not frame.columns.is_unique:
        repeated = set(frame.columns[frame.columns.duplicated()])
        for name in filter(repeated.__contains__, needed):
            raise InputError(f"two columns are named {name!r}; rename one")
