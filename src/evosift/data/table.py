"""The typed table that every search and every model reads: any input becomes one array of numbers."""

import datetime
from collections.abc import Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from evosift.caching import cached_property
from evosift.data.columns import UNSEEN, Column
from evosift.data.frames import as_frame, has_column_names, unnamed
from evosift.errors import InputError, require_columns
from evosift.io.cells.choices import Choice, question_of
from evosift.io.cells.notation import Span
from evosift.io.cells.series import is_short, widened
from evosift.io.names import name_key
from evosift.io.settings import check_size

__all__ = ["UNSEEN", "Column", "Table", "as_date", "as_frame", "has_column_names", "unnamed"]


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
        if (is_single := np.array([is_short(dtype) for dtype in dtypes], bool) & is_plain).any():
            values[is_single] = widened(values[is_single].astype(np.float32))
        names, described = frame.columns.tolist(), {}
        for position in np.flatnonzero(~is_plain).tolist():
            cells = frame.iloc[:, position]
            described[position] = Column.describing(names[position], cells)
            values[position] = described[position].convert(cells)
        columns = []
        for position, (name, span) in enumerate(zip(names, _spans(values), strict=True)):
            if column := described.get(position):
                columns.append(column if column.is_text else replace(column, span=span))
            else:
                columns.append(
                    Column(name, "boolean" if dtypes[position].kind == "b" else "number", span=span)
                )
        return cls(tuple(columns), values)

    @classmethod
    def matching(cls, frame: pd.DataFrame, columns: Sequence[Column]) -> "Table":
        """Read known columns from new rows, by name."""
        sources = [source_of(column, frame.columns) for column in columns]
        require_columns((source for source in sources if source is not None), frame.columns)
        _refuse_repeated_names(frame, sources)
        values = np.zeros((len(columns), len(frame)))
        for position, (column, source) in enumerate(zip(columns, sources, strict=True)):
            if source is None:
                continue
            if source == column.name or name_key(source) == name_key(column.name):
                values[position] = column.convert(frame[source])
            else:
                choice = column.notation.choice or Choice.named(str(column.name), str(source), frame[source])
                values[position] = choice.ticked(frame[source])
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
        columns = list(self.columns)
        for position, column in enumerate(columns):
            if column.levels:
                values = part.values[position]
                codes = np.flatnonzero(np.bincount(values[values >= 0].astype(np.intp)))
                if len(codes) < len(column.levels):
                    columns[position] = replace(column, levels=tuple(column.levels[code] for code in codes))
        return part if tuple(columns) == self.columns else part.recoded(columns)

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
        kept = (at for at, column in enumerate(self.columns) if column.name not in names)
        return self.take_columns(kept) if names else self

    def only(self, names: Iterable[Hashable]) -> "Table":
        return self.take_columns(self.positions[name] for name in names)

    def beside(self, other: "Table") -> "Table":
        """These columns, then the other's."""
        if not other.columns:
            return self
        return Table((*self.columns, *other.columns), np.vstack([self.values, other.values]))

    def take_columns(self, positions: Iterable[int]) -> "Table":
        chosen = list(positions)
        if chosen == list(range(len(self.columns))):
            return self
        return Table(tuple(self.columns[position] for position in chosen), self.values[chosen])


def source_of(column: Column, present: Collection[Hashable]) -> Hashable | None:
    """The name under which new rows give a column. An option may come in its question's cells.

    None for an option that nobody chose, where the question has been split already.
    """
    if column.kind != "boolean" or column.name in present:
        return column.name
    if not (choice := column.notation.choice):
        return question_of(column.name, list(present)) or column.name
    is_split = any(replace(choice, option=other).name in present for other in choice.others)
    if not is_split or choice.question in present:
        return choice.question
    return next((name for name in present if name_key(name) == name_key(column.name)), None)


def as_date(seconds: float) -> datetime.datetime:
    return datetime.datetime(1970, 1, 1) + datetime.timedelta(seconds=seconds)


def _spans(values: np.ndarray) -> list[Span | None]:
    is_finite = np.isfinite(values)
    lows = values.min(axis=1, initial=np.inf, where=is_finite).tolist()
    highs = values.max(axis=1, initial=-np.inf, where=is_finite).tolist()
    return [(low, high) if low <= high else None for low, high in zip(lows, highs, strict=True)]


def _refuse_repeated_names(frame: pd.DataFrame, needed: Iterable[Hashable]) -> None:
    if not frame.columns.is_unique:
        repeated = set(frame.columns[frame.columns.duplicated()])
        for name in filter(repeated.__contains__, needed):
            raise InputError(f"two columns are named {name!r}; rename one")
