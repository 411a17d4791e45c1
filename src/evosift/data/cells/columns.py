"""Deciding what a column holds, from its distinct cells."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from itertools import compress
from typing import Any, Literal

import numpy as np
import pandas as pd

from evosift.data.cells import text as texts
from evosift.data.cells.dates import CENTURY_TURNS, parse_date
from evosift.data.cells.numbers import BOUND, is_code, is_list, parse_number, proven_marks
from evosift.data.settings import Settings
from evosift.data.wording import counted, listed, named, quoted
from evosift.errors import InputError

Kind = Literal["number", "date", "text"]
FEW_ANSWERS = 12
_PROBE = 200
_DECIMAL_COMMA = "Numbers were read with a decimal comma in {}."


@dataclass
class Column:
    """A column's distinct cells, and each row's place among them (-1 for a gap)."""

    name: str
    cells: list[str]
    codes: np.ndarray
    rows: np.ndarray

    def __post_init__(self) -> None:
        self.counts = np.bincount(self.codes + 1, minlength=len(self.cells) + 1)[1:]

    def without(self, gaps: Sequence[bool]) -> "Column":
        if not any(gaps):
            return self
        kept = ~np.array([*gaps, True])
        places = np.where(kept, np.cumsum(kept) - 1, -1)
        return Column(self.name, list(compress(self.cells, kept)), places[self.codes], self.rows)

    def spread(self, values: Sequence[Any], dtype: str) -> np.ndarray:
        """One value for each distinct cell becomes one for each row."""
        return np.array([*values, None], dtype=dtype)[self.codes]

    def cite(self, place: int) -> str:
        return f"{quoted(self.cells[place])} in row {self.rows[np.argmax(self.codes == place)]}"


@dataclass
class Interpreter:
    """Types the columns of one file, and remembers what it did to them."""

    settings: Settings
    decimal: str | None = None  # the mark that the file's first rows prove
    point_is_decimal: bool = True  # whether 1.234 is a fraction when nothing else settles it
    _done: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    _details: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))

    def notes(self) -> list[str]:
        notes = [what.replace("{}", named("column", names), 1) for what, names in self._done.items()]
        for what, details in self._details.items():
            notes += details[:5]
            if len(details) > 5:
                notes.append(f"{what} in {counted(len(details) - 5, 'more column')}.")
        return notes

    def note_plain(self, name: str, values: np.ndarray, mark: str | None, gaps: Collection[str]) -> None:
        """Record a column that was plainly numbers, and so was read without looking at each cell."""
        if mark == "," and np.any(values % 1 > 0):
            self._done[_DECIMAL_COMMA].append(name)
        self._note_gaps(name, gaps)

    def _note_gaps(self, name: str, spellings: Collection[str]) -> None:
        for spelling in sorted(set(spellings) - {""}):
            self._done[f"In {{}}, {quoted(spelling)} was read as a gap."].append(name)

    def read(self, column: Column, kind: Kind | None = None, answers: Collection[str] = ()) -> Any:
        """The column as an array. `kind` and the known `answers` are given when a model has fixed them."""
        column.cells = [texts.tidy(cell) for cell in column.cells]
        if kind != "text":
            gaps = [self._is_declared(cell) or self._is_gap_among_numbers(cell) for cell in column.cells]
            filled = column.without(gaps)
            values = None
            if filled.cells or kind or all(map(texts.is_gap_among_answers, column.cells)):
                values = None if kind == "date" else self._numbers(filled, forced=bool(kind))
                values = self._dates(filled, forced=bool(kind)) if values is None else values
            if values is not None:
                self._note_gaps(column.name, list(compress(column.cells, gaps)))
                return values
        return self._answers(column, answers, forced=bool(kind))

    def _is_gap_among_numbers(self, cell: str) -> bool:
        return cell.lower() in texts.GAPS_AMONG_NUMBERS and cell not in self.settings.not_missing

    def _is_declared(self, cell: str) -> bool:
        return cell in self.settings.missing

    def _numbers(self, column: Column, forced: bool) -> np.ndarray | None:
        cells = column.cells
        if not forced and (_hopeless(cells, parse_number) or _are_codes(cells)):
            return None
        numbers = [parse_number(cell) for cell in cells]
        strays = [place for place, number in enumerate(numbers) if number is None]
        if not forced and (not _few(column, strays) or any(is_list(cells[place]) for place in strays)):
            return None
        marks = proven_marks(numbers)
        unsettled = next((place for place, number in enumerate(numbers) if number and number.ambiguous), None)
        mark = None if unsettled is None else self._decimal_mark(column, unsettled, marks)
        if "," in marks or mark == ",":
            self._done[_DECIMAL_COMMA].append(column.name)
        if any(cell.endswith("%") for cell in cells):
            self._done["Percentages were read as fractions in {}."].append(column.name)
        values = [number and number.value(mark) for number in numbers]
        strays = [place for place, value in enumerate(values) if value is None or not np.isfinite(value)]
        for place in strays:
            values[place] = None
        self._note_strays(column, strays, "number")
        return narrowed(column.spread(values, "float64"))

    def _decimal_mark(self, column: Column, place: int, marks: set[str]) -> str:
        if "." in column.cells[place] and self.point_is_decimal and not marks:
            return "."
        if mark := self.settings.decimal_mark or (marks.copy().pop() if len(marks) == 1 else None):
            return mark
        if self.decimal and not marks:
            return self.decimal
        raise InputError(
            f"column {quoted(column.name)}: {column.cite(place)} could be a fraction or thousands; "
            "say which mark is the decimal one with --decimal point or --decimal comma"
        )

    def _dates(self, column: Column, forced: bool) -> np.ndarray | None:
        if not forced and _hopeless(column.cells, parse_date):
            return None
        dates = [parse_date(cell) for cell in column.cells]
        strays = [place for place, date in enumerate(dates) if date is None]
        if not forced and not _few(column, strays):
            return None
        proofs = {date.order: place for place, date in enumerate(dates) if date and date.order}
        unsettled = next((place for place, date in enumerate(dates) if date and date.dmy != date.mdy), None)
        order = None if unsettled is None else self._date_order(column, unsettled, proofs)
        if any(date and date.short_year for date in dates):
            years = f"{1900 + CENTURY_TURNS} to {1999 + CENTURY_TURNS}"
            self._done[f"Years of two digits were read as {years} in {{}}."].append(column.name)
        self._note_strays(column, strays, "date")
        moments = pd.array([date and date.value(order) for date in dates], dtype="datetime64[us]")
        return moments.take(column.codes, allow_fill=True).to_numpy()

    def _date_order(self, column: Column, place: int, proofs: dict[str, int]) -> str:
        if len(proofs) == 2:
            raise InputError(
                f"column {quoted(column.name)} mixes dates with the day first ({column.cite(proofs['dmy'])}) "
                f"and with the month first ({column.cite(proofs['mdy'])}); write them one way"
            )
        order = next(iter(proofs), self.settings.date_order)
        if order is None:
            raise InputError(
                f"column {quoted(column.name)}: {column.cite(place)} could have the day or the month first; "
                "say which with --date-order dmy or --date-order mdy"
            )
        first = "day" if order == "dmy" else "month"
        self._done[f"Dates were read with the {first} first in {{}}."].append(column.name)
        return order

    def _note_strays(self, column: Column, strays: list[int], kind: str) -> None:
        if not strays:
            return
        if len(strays) == len(column.cells) and column.counts.sum() > FEW_ANSWERS:
            raise InputError(f"column {quoted(column.name)} should hold {kind}s, but has {column.cite(0)}")
        rows = column.rows[np.isin(column.codes, strays)]
        self._details[f"Cells that are not {kind}s were also read as gaps"].append(
            f"Column {quoted(column.name)} holds {kind}s, so {counted(len(rows), 'other cell')} became "
            f"{'a gap' if len(rows) == 1 else 'gaps'}: {listed([column.cells[place] for place in strays])} "
            f"({named('row', rows)})."
        )

    def _answers(self, column: Column, known: Collection[str], forced: bool) -> Any:
        kept = {*self.settings.not_missing, *known} - {""}
        if "NA" in column.cells and not known:
            others = [cell for cell in column.cells if not texts.is_gap_among_answers(cell)]
            kept |= {"NA"} if texts.na_is_a_code(others) else set()
        gaps = [
            self._is_declared(cell) or (texts.is_gap_among_answers(cell) and cell not in kept)
            for cell in column.cells
        ]
        self._note_gaps(column.name, list(compress(column.cells, gaps)))
        column = column.without(gaps)
        if "NA" in column.cells:
            self._done["In {}, 'NA' was read as an answer; --missing NA makes it a gap."].append(column.name)
        if not forced and column.cells and all(cell.lower() in ("true", "false") for cell in column.cells):
            truths = pd.array([cell.lower() == "true" for cell in column.cells], dtype="boolean")
            truths = truths.take(column.codes, allow_fill=True)
            return truths if truths.isna().any() else truths.to_numpy(bool)
        answers = self._merged(column, known)
        return pd.array(answers, dtype=_TEXT).take(column.codes, allow_fill=True)

    def _merged(self, column: Column, known: Collection[str]) -> list[str]:
        pairs = texts.genotypes([*known, *column.cells])
        if known:
            spelled = dict(zip(pairs, known, strict=False)) if pairs else {}
            return [spelled.get(pair, pair) for pair in pairs[len(known) :]] if pairs else column.cells
        if pairs and len(set(pairs)) < len({cell.upper() for cell in column.cells}):
            self._done["Letter pairs such as AG and GA were read as one genotype in {}."].append(column.name)
            return pairs
        answers = texts.usual_spellings(column.cells, column.counts)
        if answers != column.cells:
            self._done["Answers that differ only in case were read as one in {}."].append(column.name)
        return answers


_TEXT = pd.Series(["text"]).dtype  # pandas' own choice, which depends on its version


def narrowed(values: np.ndarray) -> np.ndarray:
    """Whole numbers without gaps as integers."""
    with np.errstate(invalid="ignore"):
        if not np.array_equal(values[:20], values[:20].astype(np.int64)):
            return values
        whole = values.astype(np.int64)
    return whole if np.array_equal(whole, values) else values


def _hopeless(cells: list[str], parse: Callable[[str], object]) -> bool:
    """Spare a long column of names from being parsed cell by cell."""
    return not any(map(parse, cells[:: max(1, len(cells) // _PROBE)])) and bool(cells)


def _are_codes(cells: list[str]) -> bool:
    return any(map(is_code, cells)) and not any("." in cell or "," in cell for cell in cells[:_PROBE])


def _few(column: Column, strays: list[int]) -> bool:
    """Whether the cells that cannot be parsed are slips, rather than a sign that the column holds answers."""
    parsed = len(column.cells) - len(strays)
    stray_rows, rows = column.counts[strays].sum(), column.counts.sum()
    if not strays or not parsed:
        return not strays
    bounds = all(BOUND.fullmatch(column.cells[place]) for place in strays)
    if parsed <= FEW_ANSWERS and parsed < (rows - stray_rows) / 2:
        # A short scale, where `3+` or `3a` is one more answer unless it is rare.
        return parsed > 2 and stray_rows <= max(1, rows * (0.05 if bounds else 0.01))
    if bounds or stray_rows <= max(1, rows / 10):
        return bounds or stray_rows < rows / 2
    return parsed > 2 * FEW_ANSWERS and len(strays) <= parsed / 8
