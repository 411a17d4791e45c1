"""An open table of any format, which gives its columns typed or as they were written."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from evosift.errors import InputError
from evosift.io.cells.centuries import is_birth
from evosift.io.cells.choices import find_choices
from evosift.io.cells.columns import TextColumn, narrowed
from evosift.io.cells.dates import look_like_serials
from evosift.io.cells.interpreter import Interpreter
from evosift.io.cells.notation import Expected, Notation
from evosift.io.cells.quantities import DURATION
from evosift.io.cells.series import in_days, plain_series
from evosift.io.cells.text import as_text, value_key
from evosift.io.formats.blocks import Block, ParsedNumbers, as_frame, joined, too_long
from evosift.io.formats.delimited import open_text
from evosift.io.formats.grids import Grid
from evosift.io.formats.sources import file_format, plain_file
from evosift.io.formats.typed import TypedFile, read_typed
from evosift.io.formats.workbooks import open_workbook
from evosift.io.names import repeated_names, unique_names
from evosift.io.settings import ReadOptions, check_size
from evosift.wording import counted, listed, named, quoted

_ANYTHING, _PLAIN, _UNKNOWN = Expected(), Notation(""), Notation()


class OpenTable(ABC):
    def __init__(self, header: Sequence[str], interpreter: Interpreter) -> None:
        self.names = unique_names(header)
        self.repeated = repeated_names(header)
        self.keeps_empty_rows = False
        self.notations = interpreter.notations
        """How each column that has been read was written."""
        self._unnamed = {place for place, cell in enumerate(header) if not cell.strip()}
        self._interpreter, self._ordinal = interpreter, list[str]()

    @abstractmethod
    def written(self) -> Iterator[pd.DataFrame]:
        """Every column as the file has it, some rows at a time."""

    @abstractmethod
    def _columns(self, expected: Mapping[int, Expected]) -> tuple[list[Any], int, list[str]]:
        """The typed columns at these places, the number of rows, and notes."""

    def read(self, places: Sequence[int], expected: Mapping[int, Expected]) -> pd.DataFrame:
        """Some columns, typed; the frame's notes say what was done. No `expected` one is split or dropped."""
        columns, rows, notes = self._columns({place: expected.get(place, _ANYTHING) for place in places})
        if not rows:
            raise InputError("the file has column names but no rows")
        kept, empty = {}, []
        for place, values in zip(places, columns, strict=True):
            name = self.names[place]
            if place in expected:
                kept[name] = self._finished(name, values, expected[place])
            elif place in self._unnamed and pd.isna(values).all():
                empty.append(place + 1)
            else:
                kept |= self._options(name, values, notes) or {name: self._finished(name, values, _ANYTHING)}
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
        if self._ordinal:
            frame.attrs["ordinal"] = self._ordinal
        return frame

    def _finished(self, name: str, values: Any, expected: Expected) -> Any:
        notation = self.notations.get(name, _UNKNOWN)
        codes = (*self._interpreter.settings.missing, *expected.notation.missing, *notation.missing)
        if codes:
            notation = self.notations[name] = replace(notation, missing=tuple(dict.fromkeys(codes)))
            values = self._without_codes(name, values, notation)
        if not isinstance(values, np.ndarray):
            return values
        if expected.kind == "number":
            expected.require_unit(name, notation, values)
        if values.dtype.kind == "M" and is_birth(name):
            _refuse_future(name, values)
        return values if values.flags.writeable else values.copy()

    def _without_codes(self, name: str, values: Any, notation: Notation) -> Any:
        """Text has lost its codes already; typed values have not."""
        log = self._interpreter.log
        if isinstance(values, pd.Categorical):
            keys = set(map(value_key, notation.missing))
            found = [answer for answer in values.categories if value_key(as_text(answer)) in keys]
            log.gaps(list(map(as_text, found)), name)
            return values.remove_categories(found)
        if not isinstance(values, np.ndarray) or values.dtype.kind not in "fiM":
            return values
        if values.dtype.kind == "M":
            gaps = np.isin(values, np.array(notation.gap_values(is_date=True), int).astype("datetime64[s]"))
            log.gaps(np.datetime_as_string(np.unique(values[gaps]), "D").tolist(), name)
            return np.where(gaps, np.datetime64("NaT"), values)
        gaps = np.isin(values, notation.gap_values())
        log.gaps([f"{code:.15g}" for code in np.unique(values[gaps])], name)
        return np.where(gaps, np.nan, values) if gaps.any() else values

    def _options(self, name: str, values: Any, notes: list[str]) -> dict[str, np.ndarray]:
        """A yes/no column for each option, if the cells hold several answers."""
        if values.dtype.kind in "fibM" or isinstance(values, pd.Categorical):
            return {}
        choices, rarer = find_choices(name, values)
        if not choices or not {choice.name for choice in choices}.isdisjoint(self.names):
            return {}
        self.notations |= {choice.name: Notation(choice=choice) for choice in choices}
        notes.append(
            f"Column {quoted(name)} has several answers in a cell, so it became {len(choices)} yes/no "
            f"columns such as {quoted(choices[0].name)}; an empty cell is no to all."
            + f" Left out: {counted(rarer, 'rarer answer')}."
            * bool(rarer)
        )
        return {choice.name: choice.ticked(values) for choice in choices}


def _refuse_future(name: str, births: np.ndarray) -> None:
    future = births[births > np.datetime64("today") + np.timedelta64(2, "D")]
    if len(future):
        raise InputError(
            f"column {quoted(name)} has {counted(len(future), 'birth')} in the future, such as "
            f"{np.datetime_as_string(future[0], 'D')}; a spreadsheet may have guessed the century, so "
            "correct the file, or set the column aside with `text=`"
        )


class _TextTable(OpenTable):
    def __init__(self, grid: Grid, settings: ReadOptions) -> None:
        decimal = settings.decimal_mark or grid.layout.decimal
        super().__init__(grid.layout.header, Interpreter(settings, decimal, grid.point_is_decimal))
        self._grid = grid
        self._plain_mark = "." if grid.point_is_decimal else "," if decimal == "," else None

    def written(self) -> Iterator[pd.DataFrame]:
        return (as_frame(block, self.names) for block in self._grid.blocks(self.keeps_empty_rows))

    def _columns(self, expected: Mapping[int, Expected]) -> tuple[list[Any], int, list[str]]:
        places = list(expected)
        check_size(self._grid.fewest_rows, len(places))
        blocks, rows, is_whole = [], 0, places == list(range(len(self.names)))
        for block in self._grid.blocks(self.keeps_empty_rows):
            blocks.append(block if is_whole else block.select(places))
            rows += len(block.rows)
            check_size(rows, len(places))
        block = joined(blocks)
        tried = [
            column
            for column, wanted in enumerate(expected.values())
            if wanted.kind in (None, "number") and not wanted.notation.has_decimal_comma
        ]
        plain = dict(zip(tried, block.numbers(tried, self._plain_mark), strict=True))
        columns = [
            self._column(block, column, self.names[place], plain.pop(column, None), expected[place])
            for column, place in enumerate(places)
        ]
        for place, unit in self._grid.layout.units.items():
            if place in expected and (name := self.names[place]) in self.notations:
                self.notations[name] = replace(self.notations[name], heading_unit=unit)
        return columns, rows, self._grid.notes()

    def _column(
        self, block: Block, column: int, name: str, plain: ParsedNumbers | None, expected: Expected
    ) -> Any:
        settings, log = self._interpreter.settings, self._interpreter.log
        if plain and not set(plain.gaps).intersection(settings.not_missing):
            has_comma = plain.mark == "," and bool(np.any(plain.values % 1 > 0))
            self._interpreter.keep(name, Notation("", has_decimal_comma=True) if has_comma else _PLAIN)
            if expected.kind is None and look_like_serials(name, plain.values):
                log.did("What may be a spreadsheet's day numbers were read as numbers, not dates,", name)
            log.gaps(plain.gaps, name)
            return narrowed(plain.values)
        if expected.kind in (None, "date") and (dates := block.dates(column)) is not None:
            return dates
        return self._interpreter.read(TextColumn(name, *block.distinct(column), block.rows), expected)


class _TypedTable(OpenTable):
    def __init__(self, file: TypedFile, settings: ReadOptions) -> None:
        given = list(map(str, file.frame.columns))
        super().__init__(given, Interpreter(settings, settings.decimal_mark, settings.decimal_mark == "."))
        self._frame, self._notes = file.frame.set_axis(self.names, axis=1), file.notes
        self._ordinal = [name for name, old in zip(self.names, given, strict=True) if old in file.ordinal]
        self._labels = {
            name: file.labels[old] for name, old in zip(self.names, given, strict=True) if old in file.labels
        }

    def written(self) -> Iterator[pd.DataFrame]:
        frame = self._frame.copy(deep=False)
        for name, labels in self._labels.items():
            if labels.are_answers(frame[name], _ANYTHING):
                frame[name] = labels.applied(frame[name])
        # Statistical packages hold identifiers as floats, which must not gain an exponent.
        floats = ((name, values) for name, values in frame.items() if values.dtype.kind == "f")
        whole = [
            name
            for name, values in floats
            if (values.dropna() % 1 == 0).all() and not (values.abs() >= 2**63).any()
        ]
        yield frame.astype(dict.fromkeys(whole, "Int64"))

    def _columns(self, expected: Mapping[int, Expected]) -> tuple[list[Any], int, list[str]]:
        columns = [self._column(self.names[place], wanted) for place, wanted in expected.items()]
        return columns, len(self._frame), list(self._notes)

    def _column(self, name: str, expected: Expected) -> Any:
        cells = plain_series(self._frame[name])
        if name not in self._labels:
            return self._typed(name, cells, expected)
        cells, labelling = self._labelled(name, cells, expected)
        values = self._typed(name, cells, expected)
        self.notations[name] = replace(self.notations.get(name, labelling), missing=labelling.missing)
        return values

    def _typed(self, name: str, values: pd.Series, expected: Expected) -> Any:
        kind = expected.kind
        if values.dtype.kind == "m" and kind in (None, "number"):
            self._interpreter.keep(name, Notation(DURATION))
            return narrowed(in_days(values))
        if values.dtype.kind == "M" and kind in (None, "date"):
            return pd.to_datetime(values, utc=True).dt.tz_localize(None).to_numpy("datetime64[us]")
        if values.dtype.kind in "fiu" and kind in (None, "number"):
            numbers = values.to_numpy(np.float64, na_value=np.nan)
            if values.dtype.kind == "f" or not too_long(numbers):
                self.notations[name] = _PLAIN
                return narrowed(numbers)
        if isinstance(values.dtype, pd.CategoricalDtype) and kind is None:
            if values.dtype.ordered:
                return values.array
            expected = Expected("answers")
        return self._interpreter.read(TextColumn.of(name, values), expected)

    def _labelled(self, name: str, codes: pd.Series, expected: Expected) -> tuple[pd.Series, Notation]:
        labels, log = self._labels[name], self._interpreter.log
        missing = (*self._interpreter.settings.missing, *expected.notation.missing)
        declared = [*labels.gap_codes(missing, as_numbers=False), *Notation(missing=missing).gap_values()]
        are_answers = labels.are_answers(codes.mask(codes.isin(declared)), expected)
        gaps = labels.gap_codes(missing, as_numbers=not are_answers and codes.dtype.kind in "fiu")
        notation = Notation(
            missing=tuple(text for code in gaps for text in (as_text(code), labels.texts[code]) if text)
        )
        is_gap = codes.isin([*gaps, *declared])
        log.gaps([labels.texts.get(code) or as_text(code) for code in codes[is_gap].unique()], name)
        if not are_answers:
            return codes.mask(is_gap), notation
        log.did("Value labels stand for the codes", name)
        pairs = tuple((as_text(code), text) for code, text in labels.texts.items() if code not in gaps)
        return labels.applied(codes.mask(is_gap)), replace(notation, codes=pairs)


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
            yield _TypedTable(read_typed(file, kind, settings.encoding), settings)
