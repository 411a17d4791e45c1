"""Deciding what a column holds: numbers, dates, truths or answers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from evosift.errors import InputError
from evosift.io.cells import text as texts
from evosift.io.cells.columns import Kind, TextColumn, narrowed
from evosift.io.cells.dates import CENTURY_TURNS, parse_date
from evosift.io.cells.log import DECIMAL_COMMA, Log
from evosift.io.cells.numbers import BOUND, is_code, is_list, parse_number, proven_marks, shared_unit
from evosift.io.settings import ReadOptions
from evosift.wording import quoted

FEW_ANSWERS = 12
_PROBE = 200
_TEXT = pd.Series(["text"]).dtype  # pandas' own choice, which depends on its version
_TRUTHS = {"true": True, "false": False}
_ANY_TRUTH = _TRUTHS | {"1": True, "1.0": True, "yes": True, "0": False, "0.0": False, "no": False}


@dataclass
class Interpreter:
    """Types the columns of one file, and logs what it did to them."""

    settings: ReadOptions
    decimal: str | None = None  # the mark that the user gave, or that the file's first rows prove
    point_is_decimal: bool = True  # whether 1.234 is a fraction unless its own column says otherwise
    log: Log = field(default_factory=Log)

    def read(self, column: TextColumn, kind: Kind | None = None, known: Sequence[str] = ()) -> Any:
        """The column as an array. `kind` and the `known` answers are given where a model has fixed them."""
        if kind == "verbatim":
            return column.spread([texts.unguarded(cell).strip() or None for cell in column.cells], _TEXT)
        column = replace(column, cells=texts.as_known(column.cells, known))
        values = None if kind == "answers" else self._values(column, kind)
        return self._answers(column, known) if values is None else values

    def _values(self, column: TextColumn, kind: Kind | None) -> Any:
        missing, kept = self.settings.missing, self.settings.not_missing
        gaps = [
            cell in missing or (cell.lower() in texts.GAPS_AMONG_NUMBERS and cell not in kept)
            for cell in column.cells
        ]
        spellings = list(compress(column.cells, gaps))
        only_gaps = all(cell in missing or texts.is_gap_among_answers(cell) for cell in spellings)
        filled = column.without(gaps)
        if kind:
            values = {"number": self._numbers, "date": self._dates}.get(kind, self._truths)(filled, True)
        elif not filled.cells:
            values = np.full(len(column.codes), np.nan) if only_gaps else None
        elif only_gaps and all(cell.lower() in _TRUTHS for cell in filled.cells):
            values = self._truths(filled, False)
        elif (values := self._numbers(filled, False)) is None:
            values = self._dates(filled, False)
        if values is not None:
            self.log.gaps(spellings, column.name)
        return values

    def _truths(self, column: TextColumn, forced: bool) -> Any:
        values = [_ANY_TRUTH.get(cell.lower()) for cell in column.cells]
        self._account_for(column, values, "Boolean", forced)
        truths = column.spread(values, "boolean")
        return truths if truths.isna().any() else truths.to_numpy(bool)

    def _numbers(self, column: TextColumn, forced: bool) -> np.ndarray | None:
        unit = shared_unit(column.cells) if forced or len(column.cells) > FEW_ANSWERS else None
        cells = [cell.removesuffix(unit).rstrip() for cell in column.cells] if unit else column.cells
        if not forced and (_hopeless(cells, parse_number) or _are_codes(cells)):
            return None
        numbers = list(map(parse_number, cells))
        strays = _places_of_none(numbers)
        if not forced and (not _are_slips(column, strays) or any(is_list(cells[place]) for place in strays)):
            return None
        marks = proven_marks(numbers)
        unsettled = next((place for place, number in enumerate(numbers) if number and number.ambiguous), None)
        mark = None if unsettled is None else self._decimal_mark(column, unsettled, marks)
        if unit:
            self.log.did(f"The unit {quoted(unit)} was taken off the numbers", column.name)
        if "," in marks or mark == ",":
            self.log.did(DECIMAL_COMMA, column.name)
        if any(number and cell.endswith("%") for cell, number in zip(cells, numbers, strict=True)):
            self.log.did("Percentages were read as fractions", column.name)
        values = [number and number.value(mark) for number in numbers]
        self._account_for(column, values, "number", forced)
        return narrowed(np.array([*values, None], dtype=float)[column.codes])

    def _decimal_mark(self, column: TextColumn, place: int, marks: set[str]) -> str:
        if len(marks) == 1:
            return next(iter(marks))
        if not marks and self.point_is_decimal and "." in column.cells[place]:
            return "."
        if mark := self.settings.decimal_mark if marks else self.decimal:
            return mark
        raise InputError(
            f"column {quoted(column.name)}: {column.cite(place)} could be a fraction or thousands; "
            "say which mark is the decimal one with `decimal='point'` or `decimal='comma'`"
        )

    def _dates(self, column: TextColumn, forced: bool) -> np.ndarray | None:
        if not forced and _hopeless(column.cells, parse_date):
            return None
        dates = list(map(parse_date, column.cells))
        if not forced and not _are_slips(column, _places_of_none(dates)):
            return None
        proofs = {date.order: place for place, date in enumerate(dates) if date and date.order}
        unsettled = next((place for place, date in enumerate(dates) if date and date.dmy != date.mdy), None)
        order = None if unsettled is None else self._date_order(column, unsettled, proofs)
        if any(date and date.short_year for date in dates):
            years = f"{1900 + CENTURY_TURNS} to {1999 + CENTURY_TURNS}"
            self.log.did(f"Years of two digits were read as {years}", column.name)
        values = [date and date.value(order) for date in dates]
        self._account_for(column, values, "date", forced)
        return column.spread(values, "datetime64[us]").to_numpy()

    def _date_order(self, column: TextColumn, place: int, proofs: dict[str, int]) -> str:
        if len(proofs) == 2:
            raise InputError(
                f"column {quoted(column.name)} mixes dates with the day first ({column.cite(proofs['dmy'])}) "
                f"and with the month first ({column.cite(proofs['mdy'])}); write them one way"
            )
        order = next(iter(proofs), self.settings.date_order)
        if order is None:
            raise InputError(
                f"column {quoted(column.name)}: {column.cite(place)} could have the day or the month first; "
                "say which with `date_order='dmy'` or `date_order='mdy'`"
            )
        self.log.did(f"Dates were read with the {'day' if order == 'dmy' else 'month'} first", column.name)
        return order

    def _account_for(self, column: TextColumn, values: Sequence[object], kind: str, forced: bool) -> None:
        """Report the cells that gave no value. Where none did, this is not the column that a model needs."""
        strays = _places_of_none(values)
        if forced and len(strays) == len(values) and not all(map(BOUND.fullmatch, column.cells)):
            raise InputError(f"column {quoted(column.name)} should hold {kind}s, but has {column.cite(0)}")
        if strays:
            self.log.strays(column, strays, kind)

    def _answers(self, column: TextColumn, known: Sequence[str]) -> Any:
        kept = {*self.settings.not_missing, *known} - {""}
        if "NA" in column.cells and not known and texts.na_is_a_code(column.cells):
            kept.add("NA")
        gaps = [
            cell in self.settings.missing or (texts.is_gap_among_answers(cell) and cell not in kept)
            for cell in column.cells
        ]
        self.log.gaps(list(compress(column.cells, gaps)), column.name)
        column = column.without(gaps)
        if "NA" in column.cells:
            self.log.did("'NA' was read as an answer (`missing='NA'` makes it a gap)", column.name)
        return column.spread(column.cells if known else self._merged(column), _TEXT)

    def _merged(self, column: TextColumn) -> list[str]:
        pairs = texts.genotypes(column.cells)
        if pairs and len(set(pairs)) < len({cell.upper() for cell in column.cells}):
            self.log.did("Letter pairs such as AG and GA were read as one genotype", column.name)
            return pairs
        answers = texts.usual_spellings(column.cells, column.counts)
        if answers != column.cells:
            self.log.did("Answers that differ only in case were read as one", column.name)
        return answers


def _places_of_none(values: Sequence[object]) -> list[int]:
    return [place for place, value in enumerate(values) if value is None]


def _hopeless(cells: list[str], parse: Callable[[str], object]) -> bool:
    """Spare a long column of names from being parsed cell by cell."""
    return not any(map(parse, cells[:: max(1, len(cells) // _PROBE)]))


def _are_codes(cells: list[str]) -> bool:
    """Among fractions, `07` is only a padded number, unless the fractions are padded too, as in `038.9`."""
    if any("." in cell or "," in cell for cell in cells):
        return any(is_code(cell.partition(".")[0]) and "." in cell for cell in cells)
    return any(map(is_code, cells))


def _are_slips(column: TextColumn, strays: list[int]) -> bool:
    """Whether the cells that cannot be parsed are slips, rather than a sign that the column holds answers."""
    parsed = len(column.cells) - len(strays)
    if not strays or not parsed:
        return not strays
    stray_rows, rows = column.counts[strays].sum(), column.counts.sum()
    bounds = all(BOUND.fullmatch(column.cells[place]) for place in strays)
    if parsed <= FEW_ANSWERS and parsed < (rows - stray_rows) / 2:
        # A short scale, on which `3+` or `3a` is one more answer unless it is rare.
        below = all(column.cells[place].startswith("<") for place in strays)
        return parsed > 2 and stray_rows <= max(1, rows * (0.1 if below else 0.01))
    if bounds or stray_rows <= max(1, rows / 10):
        return bounds or stray_rows < rows / 2
    return parsed > 2 * FEW_ANSWERS and len(strays) <= parsed / 8
