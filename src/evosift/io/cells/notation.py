"""How a column's cells were written: what a model records in training, and holds new rows to."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from datetime import UTC
from typing import Literal

import numpy as np

from evosift.errors import InputError
from evosift.io.cells.choices import Choice
from evosift.io.cells.dates import parse_date
from evosift.io.cells.numbers import parse_number
from evosift.io.cells.quantities import describe_unit, unit_key
from evosift.wording import quoted

Kind = Literal["number", "boolean", "date", "answers", "verbatim"]
Span = tuple[float, float]


@dataclass(frozen=True)
class Notation:
    unit: str | None = None
    """Such as `kg` or `%`; empty for plain numbers, and None if the numbers were never seen as text."""
    missing: tuple[str, ...] = ()
    """Codes for a gap, beyond the usual spellings."""
    limits: tuple[tuple[str, float], ...] = ()
    """Cells such as `<5`, with the values that they stand for."""
    heading_unit: str = ""
    """The unit that a row under the column names gave."""
    has_decimal_comma: bool = False
    codes: tuple[tuple[str, str], ...] = ()
    """The codes of a labelled variable, with the answers that they stand for."""
    choice: Choice | None = None
    """For a yes/no column that was split from a column of several answers."""

    def gap_values(self, is_date: bool = False) -> list[float]:
        """Codes go by value, so that 999 also means 999.0. Dates are seconds since 1970."""
        if is_date:
            moments = [date.value(date.order) for date in map(parse_date, self.missing) if date]
            return [moment.replace(tzinfo=UTC).timestamp() for moment in moments if moment]
        values = [number.value(".") for number in map(parse_number, self.missing) if number]
        return list(dict.fromkeys(value for value in values if value is not None))


@dataclass(frozen=True)
class Expected:
    """What is known of a column before it is read; by default, nothing."""

    kind: Kind | None = None
    answers: Sequence[str] = ()
    notation: Notation = field(default_factory=Notation)
    span: Span | None = None

    def require_unit(self, name: Hashable, found: Notation, values: np.ndarray) -> None:
        """Refuse numbers in another unit than in training. Zero is the same in all."""
        trained, unit = self.notation.unit, found.unit
        if (trained or self.notation.heading_unit) and (unit or found.heading_unit):
            trained, unit = trained or self.notation.heading_unit, unit or found.heading_unit
        if unit is None or not np.nan_to_num(values).any() or unit_key(unit) == unit_key(trained or ""):
            return
        if trained is None and self._could_have_been(unit, values):
            return
        raise InputError(
            f"column {quoted(name)} had {describe_unit(trained or '')} in training, but has "
            f"{describe_unit(unit)} here; write its values as they were in training"
        )

    def _could_have_been(self, unit: str, values: np.ndarray) -> bool:
        """A model that was given bare numbers cannot know their unit, but it knows their range."""
        if self.span is None:
            return True
        middle, (low, high) = np.nanmedian(values), self.span
        return low <= middle <= high and not (unit == "%" and low <= 100 * middle <= high)
