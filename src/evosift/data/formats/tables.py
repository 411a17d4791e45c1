"""An open table of any format, which gives its columns typed or as they were written."""

import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd

from evosift.data.cells.columns import Column, Interpreter, Kind, narrowed
from evosift.data.cells.numbers import parse_number
from evosift.data.formats.blocks import Block, as_frame, joined
from evosift.data.formats.delimited import open_text
from evosift.data.formats.grids import Grid, note_repeated, repeated_names
from evosift.data.formats.sources import file_format, plain_file
from evosift.data.formats.typed import read_typed
from evosift.data.formats.workbooks import open_workbook
from evosift.data.names import unique_names
from evosift.data.settings import Settings, check_size
from evosift.data.wording import named
from evosift.errors import InputError

# What a column must be read as, and the answers already known for it.
Expected = Mapping[int, tuple[Kind, Collection[str]]]


class OpenTable:
    def __init__(self, header: Sequence[str], interpreter: Interpreter) -> None:
        self.names = unique_names(header)
        self.repeated = repeated_names(header)
        self._unnamed = {place for place, cell in enumerate(header) if not cell.strip()}
        self._interpreter = interpreter

    def written(self) -> Iterator[pd.DataFrame]:
        """Every column as the file has it, some rows at a time."""
        raise NotImplementedError

    def _columns(self, places: Sequence[int], expected: Expected) -> tuple[list[Any], int, list[str]]:
        """The typed columns, the number of rows, and notes."""
        raise NotImplementedError

    def read(self, places: Sequence[int], expected: Expected) -> pd.DataFrame:
        """Some columns, typed. The frame's notes say what was done."""
        columns, rows, notes = self._columns(places, expected)
        if not rows:
            raise InputError("the file has column names but no rows")
        kept = dict(zip(places, map(self._without_declared, columns), strict=True))
        empty = [place for place in kept if place in self._unnamed and pd.isna(kept[place]).all()]
        if empty and not expected.keys() & empty:
            notes.append(f"Left out as empty and unnamed: {named('column', [place + 1 for place in empty])}.")
            kept = {place: values for place, values in kept.items() if place not in set(empty)}
        frame = pd.DataFrame(
            {self.names[place]: values for place, values in kept.items()}, pd.RangeIndex(rows)
        )
        frame.attrs["notes"] = notes + note_repeated(self.repeated) + self._interpreter.notes()
        if self.repeated:
            frame.attrs["repeated_names"] = self.repeated
        return frame

    def _without_declared(self, values: Any) -> Any:
        """`--missing 999` also means 999.0."""
        codes = [
            number.point for code in self._interpreter.settings.missing if (number := parse_number(code))
        ]
        if codes and isinstance(values, np.ndarray) and values.dtype.kind in "fiu":
            gaps = np.isin(values, np.array(codes, dtype=float))
            return np.where(gaps, np.nan, values) if gaps.any() else values
        return values


class _TextTable(OpenTable):
    def __init__(self, grid: Grid, settings: Settings) -> None:
        super().__init__(
            grid.layout.header, Interpreter(settings, grid.layout.decimal, grid.point_is_decimal)
        )
        self._grid = grid

    def written(self) -> Iterator[pd.DataFrame]:
        return (as_frame(block, self.names) for block in self._grid.blocks())

    def _columns(self, places: Sequence[int], expected: Expected) -> tuple[list[Any], int, list[str]]:
        blocks, rows = [], 0
        for block in self._grid.blocks():
            blocks.append(block if len(places) == len(self.names) else block.select(places))
            rows += len(block.rows)
            check_size(rows, len(places))
        block = joined(blocks)
        order = range(len(self.names)) if len(places) == len(self.names) else places
        held = {place: column for column, place in enumerate(order)}
        columns = [
            self._column(block, held[place], self.names[place], expected.get(place)) for place in places
        ]
        return columns, rows, self._grid.notes()

    def _column(
        self, block: Block, column: int, name: str, expected: tuple[Kind, Collection[str]] | None
    ) -> Any:
        interpreter, settings = self._interpreter, self._interpreter.settings
        kind, answers = expected or (None, ())
        if kind in (None, "number") and not settings.not_missing:
            decimal_comma = (settings.decimal_mark or interpreter.decimal) == ","
            mark = "." if interpreter.point_is_decimal else "," if decimal_comma else None
            if plain := block.numbers(column, mark):
                values = narrowed(plain[0])
                interpreter.note_plain(name, values, mark, plain[1])
                return values
        return interpreter.read(Column(name, *block.distinct(column), block.rows), kind, answers)


class _TypedTable(OpenTable):
    def __init__(self, frame: pd.DataFrame, notes: list[str], settings: Settings) -> None:
        super().__init__(list(map(str, frame.columns)), Interpreter(settings))
        self._frame, self._notes = frame.set_axis(self.names, axis=1), notes

    def written(self) -> Iterator[pd.DataFrame]:
        yield self._frame

    def _columns(self, places: Sequence[int], expected: Expected) -> tuple[list[Any], int, list[str]]:
        columns = [self._column(self.names[place], *expected.get(place, (None, ()))) for place in places]
        return columns, len(self._frame), list(self._notes)

    def _column(self, name: str, kind: Kind | None, answers: Collection[str]) -> Any:
        values = self._frame[name]
        if isinstance(values.dtype, pd.CategoricalDtype) and kind is None:
            return values.array
        if values.dtype.kind == "M" and kind in (None, "date"):
            return pd.to_datetime(values, utc=True).dt.tz_localize(None).to_numpy("datetime64[us]")
        if values.dtype.kind in "fiu" and kind in (None, "number"):
            numbers = values.to_numpy(np.float64, na_value=np.nan)
            largest = np.fmax.reduce(np.abs(numbers), initial=0)
            if largest < (np.inf if values.dtype.kind == "f" else 1e15):
                return narrowed(numbers)
        whole = values.dtype.kind == "f"
        codes, cells = pd.factorize(values.map(str, na_action="ignore") if values.dtype == object else values)
        texts = [str(cell).removesuffix(".0") if whole else str(cell) for cell in cells]
        return self._interpreter.read(Column(name, texts, codes, np.arange(1, len(codes) + 1)), kind, answers)


@contextmanager
def open_table(
    path: str | os.PathLike[str], settings: Settings, wanted: Sequence[str] = ()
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
