"""A model's record of one column, and the one way in which its cells become numbers."""

from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd
from pandas.api import types

from evosift.caching import cached_property
from evosift.data.categories import category_codes
from evosift.errors import InputError
from evosift.io.cells.columns import TextColumn
from evosift.io.cells.interpreter import FEW_ANSWERS, Interpreter, is_hopeless
from evosift.io.cells.notation import Expected, Notation, Span
from evosift.io.cells.quantities import DURATION, parse_quantity
from evosift.io.cells.series import in_days, plain_series
from evosift.io.cells.text import as_text, value_key
from evosift.io.settings import ReadOptions

Kind = Literal["number", "boolean", "date", "category", "ordered"]
UNSEEN = -1
"""The value of an answer that is not among a column's levels."""

_NUMBER_TYPES = {"integer", "floating", "mixed-integer-float", "decimal", "empty"}
_PLAIN = Notation()
_DATE_TYPES = {"datetime64", "datetime", "date"}


@dataclass(frozen=True)
class Column:
    """How a column is read. Gaps are NaN, dates seconds since 1970 in UTC, answers indices into `levels`."""

    name: Hashable
    kind: Kind
    levels: tuple[str, ...] = ()
    alleles: tuple[str, str] | None = None
    """For a variant: the allele that is counted, and the other one."""
    span: Span | None = None
    """The lowest and highest finite number or date in training."""
    notation: Notation = _PLAIN

    @classmethod
    def describing(cls, name: Hashable, cells: pd.Series) -> "Column":
        cells = plain_series(cells)
        if isinstance(cells.dtype, pd.CategoricalDtype):
            present = dict.fromkeys(map(as_text, cells.cat.remove_unused_categories().cat.categories))
            if cells.dtype.ordered:
                return cls(name, "ordered", tuple(present))
            return cls(name, "category", tuple(sorted(present)))
        contents = types.infer_dtype(cells.dropna() if cells.dtype == object else cells)
        if contents == "complex":
            raise InputError(f"Complex data not supported, in column {name!r}")
        if contents in _DATE_TYPES:
            return cls(name, "date")
        if contents == "boolean":
            return cls(name, "boolean")
        if contents == "time" or contents.startswith("timedelta"):
            return cls(name, "number", notation=Notation(DURATION))
        if contents in _NUMBER_TYPES:
            return cls(name, "number")
        answers = sorted(set(factorised(cells)[1]))
        could_be_numbers = len(answers) > FEW_ANSWERS and not is_hopeless(answers, parse_quantity)
        if could_be_numbers and (notation := _notation_of_quantities(name, cells)):
            return cls(name, "number", notation=notation)
        return cls(name, "category", tuple(answers))

    @property
    def is_text(self) -> bool:
        return self.kind in ("category", "ordered")

    @cached_property
    def is_literal(self) -> bool:
        """Whether some levels differ only in case, outer spaces or zeros, as `Aa` and `AA` do."""
        return len(set(map(value_key, self.levels))) < len(self.levels)

    def key(self, answer: str) -> str:
        """An answer matches the level that has the same key."""
        return answer if self.is_literal else value_key(answer)

    @property
    def spellings(self) -> dict[str, float]:
        """For answers: each spelling that a new row may use, with its level's place or NaN for a gap."""
        return category_codes(self.levels, self.key, self.notation)

    @property
    def gap_values(self) -> list[float]:
        return self.notation.gap_values(self.kind == "date") if self.kind != "boolean" else []

    @property
    def expected(self) -> Expected:
        kind = "answers" if self.kind == "category" or self.kind == "ordered" else self.kind
        return Expected(kind, self.levels, self.notation, self.span)

    def convert(self, cells: pd.Series) -> np.ndarray:
        """Turn this column's cells into numbers. Typed numbers are taken to be in the unit of training."""
        cells = plain_series(cells)
        if self.is_text:
            codes, answers = factorised(cells)
            index = {self.key(text): code for text, code in self.spellings.items()}
            return np.array([*(index.get(self.key(answer), UNSEEN) for answer in answers), np.nan])[codes]
        values = _seconds(self._dates(cells)) if self.kind == "date" else self._numbers(cells)
        return np.where(np.isin(values, self.gap_values), np.nan, values) if self.gap_values else values

    def _numbers(self, cells: pd.Series) -> np.ndarray:
        if cells.dtype == object and types.infer_dtype(cells.dropna()) in _NUMBER_TYPES:
            cells = cells.where(cells.notna(), np.nan).astype(float)
        if self.kind == "number" and cells.dtype.kind == "m":
            self.expected.require_unit(self.name, Notation(DURATION), values := in_days(cells))
            return values
        if cells.dtype.kind in ("fiu" if self.kind == "number" else "b"):
            return cells.to_numpy(float, na_value=np.nan)
        interpreter, column = Interpreter(ReadOptions()), TextColumn.of(self.name, cells)
        values = pd.Series(interpreter.read(column, self.expected)).to_numpy(float, na_value=np.nan)
        if found := interpreter.notations.get(column.name):
            strict = replace(self.expected, notation=replace(self.notation, unit=self.notation.unit or ""))
            strict.require_unit(self.name, found, values)
        return values

    def _dates(self, cells: pd.Series) -> pd.Series:
        if not types.is_numeric_dtype(cells):
            with suppress(ValueError, TypeError):
                return pd.to_datetime(cells, utc=True, format="ISO8601")
        dates = Interpreter(ReadOptions()).read(TextColumn.of(self.name, cells), self.expected)
        return pd.to_datetime(pd.Series(dates), utc=True)


def factorised(cells: pd.Series) -> tuple[np.ndarray, list[str]]:
    """Each row's place among the distinct answers, or -1 for a gap; and those answers."""
    if cells.dtype == object:
        cells = cells.map(as_text, na_action="ignore")
    codes, answers = pd.factorize(cells)
    return codes, [as_text(answer) for answer in answers]


def _notation_of_quantities(name: Hashable, cells: pd.Series) -> Notation | None:
    """Text such as `82 kg` or `<5` holds numbers that pandas could not type. Mere digits stay codes."""
    interpreter = Interpreter(ReadOptions())
    with suppress(InputError):
        interpreter.read(TextColumn.of(name, cells), Expected())
    notation = interpreter.notations.get(str(name))
    return notation if notation and (notation.unit or notation.limits) else None


def _seconds(dates: pd.Series) -> np.ndarray:
    moments = dates.dt.tz_localize(None).to_numpy("datetime64[us]")
    return (moments - np.datetime64(0, "us")) / np.timedelta64(1, "s")
