"""Deciding what a column holds: numbers, dates, truths or answers."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import compress, count
from typing import Any

import numpy as np
import pandas as pd

from evosift.errors import InputError
from evosift.io.cells import text as texts
from evosift.io.cells.centuries import in_century, latest_date
from evosift.io.cells.columns import TextColumn, narrowed
from evosift.io.cells.dates import parse_date
from evosift.io.cells.log import Log
from evosift.io.cells.notation import Expected, Notation
from evosift.io.cells.numbers import Number, is_code, is_list, proven_marks
from evosift.io.cells.quantities import DURATION, is_lettered_code, parse_quantity, unit_key
from evosift.io.settings import ReadOptions
from evosift.wording import listed, quoted

FEW_ANSWERS = 12
_MOST_UNITS = 3  # with more, the words after the numbers are streets or answers
_PROBE = 200
_TEXT = pd.Series(["text"]).dtype  # pandas' own choice, which depends on its version
_MINUTES = re.compile(r"(2[4-9]|[3-5]\d):\d\d")
_SET_ASIDE = "or set the column aside with `text=`"


@dataclass
class Interpreter:
    """Types the columns of one file, logs what it did to them, and keeps how their numbers were written."""

    settings: ReadOptions
    decimal: str | None = None  # the mark that the user gave, or that the file's first rows prove
    point_is_decimal: bool = True  # whether 1.234 is a fraction unless its own column says otherwise
    log: Log = field(default_factory=Log)
    notations: dict[str, Notation] = field(default_factory=dict)

    def read(self, column: TextColumn, expected: Expected) -> Any:
        """The column as an array."""
        if expected.kind == "verbatim":
            return column.spread([texts.unguarded(cell).strip() or None for cell in column.cells], _TEXT)
        column = replace(column, cells=texts.as_known(column.cells, expected.answers))
        column = self._without_codes(column, expected)
        values = None if expected.kind == "answers" else self._values(column, expected)
        return self._answers(column, expected.answers) if values is None else values

    def _without_codes(self, column: TextColumn, expected: Expected) -> TextColumn:
        codes = {*self.settings.missing, *expected.notation.missing}
        if not codes:
            return column
        keys, known = set(map(texts.value_key, codes)), set(expected.answers) - codes
        gaps = [texts.value_key(cell) in keys and cell not in known for cell in column.cells]
        self.log.gaps(list(compress(column.cells, gaps)), column.name)
        return column.without(gaps)

    def _values(self, column: TextColumn, expected: Expected) -> Any:
        kept = self.settings.not_missing
        gaps = [texts.folded(cell) in texts.GAPS_AMONG_NUMBERS and cell not in kept for cell in column.cells]
        spellings = list(compress(column.cells, gaps))
        only_gaps = all(map(texts.is_gap_among_answers, spellings))
        filled = column.without(gaps)
        if expected.kind == "date":
            values = self._dates(filled, expected)
        elif expected.kind == "boolean" or _are_truths_for_digits(filled, expected):
            values = self._truths(filled)
        elif expected.kind:
            values = self._numbers(filled, expected)
        elif not filled.cells:
            values = np.full(len(column.codes), np.nan) if only_gaps else None
        elif only_gaps and all(cell.lower() in ("true", "false") for cell in filled.cells):
            values = self._truths(filled)
        elif (values := self._numbers(filled, expected)) is None:
            values = self._dates(filled, expected)
        if values is not None:
            self.log.gaps(spellings, column.name)
        return values

    def _truths(self, column: TextColumn) -> Any:
        values = [_truth(cell) for cell in column.cells]
        _refuse_strays(column, values, "yes or no", forced=True)
        truths = column.spread(values, "boolean")
        return truths if truths.isna().any() else truths.to_numpy(bool)

    def _numbers(self, column: TextColumn, expected: Expected) -> np.ndarray | None:
        forced = expected.kind is not None
        if not forced and (is_hopeless(column.cells, parse_quantity) or _are_codes(column.cells)):
            return None
        numbers = list(map(parse_quantity, column.cells))
        units = _units(numbers)
        if not forced and self._are_answers(column, numbers, units):
            return None
        _refuse_strays(column, numbers, "numbers", forced)
        unit = _one_unit(column, numbers, units, forced)
        marks = proven_marks(numbers)
        unsettled = next((place for place, number in enumerate(numbers) if number and number.ambiguous), None)
        mark = None if unsettled is None else self._decimal_mark(column, unsettled, marks, expected)
        values = np.array([*(number and number.value(mark) for number in numbers), None], dtype=float)
        limits = {
            column.cells[place]: float(values[place])
            for place, number in enumerate(numbers)
            if number and number.is_limit
        }
        has_comma = "," in marks or mark == ","
        self.keep(column.name, Notation(unit, limits=tuple(limits.items()), has_decimal_comma=has_comma))
        return narrowed(values[column.codes])

    def keep(self, name: str, notation: Notation) -> None:
        """Record how a column's numbers were written, and log what that meant."""
        self.notations[name] = notation
        if notation.has_decimal_comma:
            self.log.did("Numbers were read with a decimal comma", name)
        if unit := notation.unit:
            usual = {
                "%": "Percentages were read as fractions",
                DURATION: "Times and durations were read as numbers of days",
            }
            self.log.did(usual.get(unit, f"The unit {quoted(unit)} was taken off the numbers"), name)
        if notation.limits:
            cells, values = zip(*notation.limits, strict=True)
            self.log.did(f"Limits were read as values, {listed(cells)} as {listed(values)},", name)

    def _are_answers(self, column: TextColumn, numbers: list[Number | None], units: dict[str, int]) -> bool:
        """Whether cells that partly look like numbers are codes, or the answers to a question."""
        cells, strays = column.cells, _places_of_none(numbers)
        if strays or len(units) > 1:
            lettered = next(compress(count(), map(is_lettered_code, cells, numbers)), None)
            if lettered is not None:
                if "" in units and len(cells) > FEW_ANSWERS:
                    self.log.did(
                        f"Because of {column.cite(lettered)}, digits were read as codes", column.name
                    )
                return True
        if any(is_list(cells[place]) for place in strays) or not _are_slips(column, strays):
            return True
        if len(units) > _MOST_UNITS or not units:
            return bool(units) or any(number and number.is_limit for number in numbers)
        if len(cells) > FEW_ANSWERS:
            return False
        if any(unit != DURATION and any(map(str.isalpha, unit)) for unit in units):
            return True
        exact = sum(bool(number and not number.is_limit) for number in numbers)
        has_bands = exact + len(strays) < len(cells) and (exact <= 2 or any("+" in cell for cell in cells))
        return _is_short_scale(column, len(cells)) and (has_bands or len(units) > 1)

    def _decimal_mark(self, column: TextColumn, place: int, marks: set[str], expected: Expected) -> str:
        if len(marks) == 1:
            return next(iter(marks))
        is_usual = self.point_is_decimal and not expected.notation.has_decimal_comma
        if not marks and is_usual and "." in column.cells[place]:
            return "."
        if mark := self.settings.decimal_mark if marks else self.decimal:
            return mark
        raise InputError(
            f"column {quoted(column.name)}: {column.cite(place)} could be a fraction or thousands; "
            "say which mark is the decimal one with `decimal='point'` or `decimal='comma'`"
        )

    def _dates(self, column: TextColumn, expected: Expected) -> np.ndarray | None:
        forced = expected.kind is not None
        if not forced and is_hopeless(column.cells, parse_date):
            return None
        dates = list(map(parse_date, column.cells))
        if not forced and not _are_slips(column, _places_of_none(dates)):
            return None
        _refuse_strays(column, dates, "dates", forced)
        proofs = {date.order: place for place, date in enumerate(dates) if date and date.order}
        unsettled = next((place for place, date in enumerate(dates) if date and date.dmy != date.mdy), None)
        order = None if unsettled is None else self._date_order(column, unsettled, proofs)
        values = [date and date.value(date.order or order) for date in dates]
        short = {
            at: value for at, date in enumerate(dates) if date and date.short_year and (value := values[at])
        }
        for place, value in self._with_centuries(column, short, expected).items():
            values[place] = value
        return column.spread(values, "datetime64[us]").to_numpy()

    def _with_centuries(
        self, column: TextColumn, dates: dict[int, datetime], expected: Expected
    ) -> dict[int, datetime]:
        if not dates:
            return {}
        if (latest := latest_date(column.name, dates.values(), expected.span)) is None:
            raise InputError(
                f"column {quoted(column.name)}: years of two digits, as in {column.cite(next(iter(dates)))}, "
                f"could belong to either century; write them with four, {_SET_ASIDE}"
            )
        dates = {place: in_century(date, latest) for place, date in dates.items()}
        years = f"{min(dates.values()).year} to {max(dates.values()).year}"
        self.log.did(f"Years of two digits were read as {years}", column.name)
        return dates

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

    def _answers(self, column: TextColumn, known: Sequence[str]) -> Any:
        kept = {*self.settings.not_missing, *known} - {""}
        if "NA" in column.cells and not known and texts.na_is_a_code(column.cells):
            kept.add("NA")
        gaps = [texts.is_gap_among_answers(cell) and cell not in kept for cell in column.cells]
        self.log.gaps(list(compress(column.cells, gaps)), column.name)
        column = column.without(gaps)
        if "NA" in column.cells:
            self.log.did("'NA' was read as an answer (`missing='NA'` makes it a gap)", column.name)
        return column.spread(list(map(str.__str__, column.cells if known else self._merged(column))), _TEXT)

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


def is_hopeless(cells: list[str], parse: Callable[[str], object]) -> bool:
    """Spare a long column of names from being parsed cell by cell."""
    return not any(map(parse, cells[:: max(1, len(cells) // _PROBE)]))


def _are_codes(cells: list[str]) -> bool:
    """Among fractions, `07` is only a padded number, unless the fractions are padded too, as in `038.9`."""
    if any("." in cell or "," in cell for cell in cells):
        return any(is_code(cell.partition(".")[0]) and "." in cell for cell in cells)
    return any(map(is_code, cells))


def _truth(cell: str) -> bool | None:
    return texts.TRUTHS.get(cell.lower().removesuffix(".0"))


def _are_truths_for_digits(column: TextColumn, expected: Expected) -> bool:
    """Yes and no, where training had only 0 and 1."""
    is_binary = expected.kind == "number" and expected.span == (0, 1)
    return is_binary and all(_truth(cell) is not None for cell in column.cells)


def _units(numbers: Sequence[Number | None]) -> dict[str, int]:
    """Each unit, or "" for none, with the first cell that has it. Zero, infinity and limits need none."""
    units: dict[str, int] = {}
    for place, number in enumerate(numbers):
        if number and (number.unit or not (number.is_limit or number.value(None) in (0, np.inf, -np.inf))):
            units.setdefault(number.unit and unit_key(number.unit), place)
    return units


def _one_unit(
    column: TextColumn, numbers: Sequence[Number | None], units: dict[str, int], forced: bool
) -> str | None:
    places = list(units.values())
    if list(units) == [DURATION] and any(cell.count(":") == 2 for cell in column.cells):
        # Beside 1:02:10, the cell 59:30 is minutes and seconds.
        unclear = [at for at, cell in enumerate(column.cells) if _MINUTES.fullmatch(cell)]
        places = [next(at for at, cell in enumerate(column.cells) if cell.count(":") == 2), *unclear]
    if len(places) > 1:
        raise InputError(
            f"column {quoted(column.name)} mixes units: {column.cite(places[0])}, "
            f"but {column.cite(places[1])}; write every cell in one unit{'' if forced else f', {_SET_ASIDE}'}"
        )
    return next((number.unit for place in places if (number := numbers[place])), None)


def _refuse_strays(column: TextColumn, values: Sequence[object], kind: str, forced: bool) -> None:
    """A cell that is neither a value nor a known spelling of a gap needs the user's word."""
    if not (strays := _places_of_none(values)):
        return
    rest = [column.cells[place] for place in strays[1:]]
    more = f", and also {listed(rest)}" if rest else ""
    problem = f"column {quoted(column.name)} should hold {kind}, but has {column.cite(strays[0])}"
    if len(strays) == len(values) > 1:
        raise InputError(problem)
    fix = "correct the file, or name a text that means no value with `missing=`"
    raise InputError(f"{problem}{more}; {fix}{'' if forced else f', {_SET_ASIDE}'}")


def _is_short_scale(column: TextColumn, points: int) -> bool:
    return points <= FEW_ANSWERS and points < column.counts.sum() / 2


def _are_slips(column: TextColumn, strays: list[int]) -> bool:
    """Whether the cells that cannot be parsed are slips, rather than a sign that the column holds answers."""
    parsed = len(column.cells) - len(strays)
    if not strays or not parsed:
        return not strays
    stray_rows, rows = column.counts[strays].sum(), column.counts.sum()
    if _is_short_scale(column, parsed):
        # Unless they are rare, they are just more answers.
        return parsed > 2 and stray_rows <= max(1, rows / 100)
    if stray_rows <= max(1, rows / 10):
        return stray_rows < rows / 2
    return parsed > 2 * FEW_ANSWERS and len(strays) <= parsed / 8
