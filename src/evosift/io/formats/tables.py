"""An open table of any format, which gives its columns typed or as they were written."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd

from evosift.errors import InputError
from evosift.io.cells.columns import Kind, TextColumn, narrowed
from evosift.io.cells.dates import look_like_serials
from evosift.io.cells.interpreter import Interpreter
from evosift.io.cells.log import DECIMAL_COMMA
from evosift.io.cells.numbers import parse_number
from evosift.io.cells.text import as_text
from evosift.io.formats.blocks import Block, ParsedNumbers, as_frame, joined, too_long
from evosift.io.formats.delimited import open_text
from evosift.io.formats.grids import Grid
from evosift.io.formats.sources import file_format, plain_file
from evosift.io.formats.typed import read_typed
from evosift.io.formats.workbooks import open_workbook
from evosift.io.names import repeated_names, unique_names
from evosift.io.settings import ReadOptions, check_size
from evosift.wording import listed, named, quoted

# What a column must be read as, and the answers already known for it.
Expected = Mapping[int, tuple[Kind, Sequence[str]]]


class OpenTable(ABC):
    def __init__(self, header: Sequence[str], interpreter: Interpreter) -> None:
        self.names = unique_names(header)
        self.repeated = repeated_names(header)
        self.keeps_empty_rows = False
        self._unnamed = {place for place, cell in enumerate(header) if not cell.strip()}
        self._interpreter = interpreter
        codes = map(parse_number, interpreter.settings.missing)
        self._gap_codes = np.array([code.value(".") for code in codes if code], dtype=float)

    @abstractmethod
    def written(self) -> Iterator[pd.DataFrame]:
        """Every column as the file has it, some rows at a time."""

    @abstractmethod
    def _columns(self, places: Sequence[int], expected: Expected) -> tuple[list[Any], int, list[str]]:
        """The typed columns, the number of rows, and notes."""

    def read(self, places: Sequence[int], expected: Expected) -> pd.DataFrame:
        """Some columns, typed. The frame's notes say what was done."""
        columns, rows, notes = self._columns(places, expected)
        if not rows:
            raise InputError("the file has column names but no rows")
        kept, empty = {}, []
        for place, values in zip(places, columns, strict=True):
            if place in self._unnamed and place not in expected and pd.isna(values).all():
                empty.append(place + 1)
            else:
                is_shared = isinstance(values, np.ndarray) and not values.flags.writeable
                name = self.names[place]
                kept[name] = self._without_gap_codes(values.copy() if is_shared else values, name)
        if empty:
            notes.append(f"Left out as empty and unnamed: {named('column', empty)}.")
        if self.repeated:
            second = quoted(f"{self.repeated[0]} (2)")
            notes.append(
                f"More than one column is named {listed(self.repeated)}; the second is now {second}."
            )
        # A copy gathers the columns into a few arrays, which makes later work on a wide table quicker.
        frame = pd.DataFrame(kept, pd.RangeIndex(rows), copy=len(kept) > 1000)
        frame.attrs["notes"] = notes + self._interpreter.log.notes()
        if self.repeated:
            frame.attrs["repeated_names"] = self.repeated
        return frame

    def _without_gap_codes(self, values: Any, name: str) -> Any:
        """Among numbers, the code 999 goes by value, so that it also means 999.0."""
        if not len(self._gap_codes) or not isinstance(values, np.ndarray) or values.dtype.kind not in "fi":
            return values
        gaps = np.isin(values, self._gap_codes)
        self._interpreter.log.gaps([f"{code:.15g}" for code in np.unique(values[gaps])], name)
        return np.where(gaps, np.nan, values) if gaps.any() else values


class _TextTable(OpenTable):
    def __init__(self, grid: Grid, settings: ReadOptions) -> None:
        decimal = settings.decimal_mark or grid.layout.decimal
        super().__init__(grid.layout.header, Interpreter(settings, decimal, grid.point_is_decimal))
        self._grid = grid
        self._plain_mark = "." if grid.point_is_decimal else "," if decimal == "," else None

    def written(self) -> Iterator[pd.DataFrame]:
        return (as_frame(block, self.names) for block in self._grid.blocks(self.keeps_empty_rows))

    def _columns(self, places: Sequence[int], expected: Expected) -> tuple[list[Any], int, list[str]]:
        check_size(self._grid.fewest_rows, len(places))
        blocks, rows, is_whole = [], 0, list(places) == list(range(len(self.names)))
        for block in self._grid.blocks(self.keeps_empty_rows):
            blocks.append(block if is_whole else block.select(places))
            rows += len(block.rows)
            check_size(rows, len(places))
        block = joined(blocks)
        kinds = [expected.get(place, (None, ())) for place in places]
        tried = [column for column, (kind, _) in enumerate(kinds) if kind in (None, "number")]
        plain = dict(zip(tried, block.numbers(tried, self._plain_mark), strict=True))
        columns = [
            self._column(block, column, self.names[place], plain.pop(column, None), *kinds[column])
            for column, place in enumerate(places)
        ]
        return columns, rows, self._grid.notes()

    def _column(
        self,
        block: Block,
        column: int,
        name: str,
        plain: ParsedNumbers | None,
        kind: Kind | None,
        known: Sequence[str],
    ) -> Any:
        settings, log = self._interpreter.settings, self._interpreter.log
        if plain and not set(plain.gaps).intersection(settings.not_missing):
            values, gaps = plain
            if self._plain_mark == "," and np.any(values % 1 > 0):
                log.did(DECIMAL_COMMA, name)
            if kind is None and look_like_serials(name, values):
                log.did("What may be a spreadsheet's day numbers were read as numbers, not dates,", name)
            log.gaps(gaps, name)
            return narrowed(values)
        if kind in (None, "date") and not settings.missing and (dates := block.dates(column)) is not None:
            return dates
        return self._interpreter.read(TextColumn(name, *block.distinct(column), block.rows), kind, known)


class _TypedTable(OpenTable):
    def __init__(self, frame: pd.DataFrame, notes: list[str], settings: ReadOptions) -> None:
        super().__init__(list(map(str, frame.columns)), Interpreter(settings, settings.decimal_mark))
        self._frame, self._notes = frame.set_axis(self.names, axis=1), notes

    def written(self) -> Iterator[pd.DataFrame]:
        # Statistical packages hold identifiers as floats, which must not gain an exponent.
        floats = ((name, values) for name, values in self._frame.items() if values.dtype.kind == "f")
        whole = [
            name
            for name, values in floats
            if (values.dropna() % 1 == 0).all() and not (values.abs() >= 2**63).any()
        ]
        yield self._frame.astype(dict.fromkeys(whole, "Int64"))

    def _columns(self, places: Sequence[int], expected: Expected) -> tuple[list[Any], int, list[str]]:
        columns = [self._column(self.names[place], *expected.get(place, (None, ()))) for place in places]
        return columns, len(self._frame), list(self._notes)

    def _column(self, name: str, kind: Kind | None, known: Sequence[str]) -> Any:
        values = self._frame[name]
        if values.dtype.kind == "m":
            values = pd.to_timedelta(values).dt.total_seconds() / 86_400
        if values.dtype.kind == "M" and kind in (None, "date"):
            return pd.to_datetime(values, utc=True).dt.tz_localize(None).to_numpy("datetime64[us]")
        if values.dtype.kind in "fiu" and kind in (None, "number"):
            numbers = values.to_numpy(np.float64, na_value=np.nan)
            if not (np.isinf(numbers).any() if values.dtype.kind == "f" else too_long(numbers)):
                return narrowed(numbers)
        if isinstance(values.dtype, pd.CategoricalDtype) and kind is None:
            if values.dtype.ordered:
                return values.array
            kind = "answers"
        codes, cells = pd.factorize(values.map(str, na_action="ignore") if values.dtype == object else values)
        column = TextColumn(name, list(map(as_text, cells)), codes, np.arange(1, len(codes) + 1))
        return self._interpreter.read(column, kind, known)


@contextmanager
def open_table(
    path: str | os.PathLike[str], settings: ReadOptions, wanted: Sequence[str] = ()
) -> Iterator[OpenTable]:
    """Open a file of any format. In a workbook, the `wanted` columns pick the sheet."""
    with plain_file(path) as file:
        kind = file_format(file)
        if settings.sheet is not None and kind != "workbook":
            raise InputError(f"a sheet was named, but {path} is not a workbook")
        if kind == "text":
            yield _TextTable(open_text(file, settings), settings)
        elif kind == "workbook":
            yield _TextTable(open_workbook(file, settings, wanted), settings)
        else:
            yield _TypedTable(*read_typed(file, kind, settings.encoding), settings)
