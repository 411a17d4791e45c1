"""Reading a model's columns in SQL as `predict` reads them."""

import math
from collections.abc import Sequence

from evosift.data.table import Column
from evosift.io.cells.choices import Choice
from evosift.io.cells.quantities import DAY, DURATION, unit_key
from evosift.io.cells.text import GAPS_AMONG_NUMBERS, TRUTHS, decimal_value
from evosift.rules.dialects import DuckDB


class SQLCells:
    """One column. Its value is NULL for a gap, and for a cell that `is_unreadable`."""

    def __init__(self, column: Column, dialect: DuckDB) -> None:
        self.column, self.sql, self.notation = column, dialect, column.notation
        self.name = dialect.name(self.notation.choice.question if self.notation.choice else column.name)
        self.text = dialect.as_text(self.name)
        self._folded = f"LOWER(TRIM({self.text}, ' '))"
        self._squeezed = f"REPLACE(LOWER({self.text}), ' ', '')"

    def value(self) -> str:
        """A number, 1 or 0 for a Boolean, or a date's seconds."""
        value = self._as_written()
        for code in self.column.gap_values:
            value = f"NULLIF({value}, {self.sql.number(code)})"
        return value

    def is_unreadable(self) -> str | None:
        """A test for a cell that is neither a value nor a gap; None if any cell can be read."""
        if self.column.is_text or self.notation.choice:
            return None
        gaps = sorted({*GAPS_AMONG_NUMBERS, *(code.lower() for code in self.notation.missing)})
        return f"({self._as_written()} IS NULL AND {self._folded} NOT IN ({self._listed(gaps)}))"

    def is_one_of(self, levels: Sequence[str]) -> str:
        places = {place for place, level in enumerate(self.column.levels) if level in levels}
        return self._is_spelled([text for text, code in self.column.spellings.items() if code in places])

    def is_missing(self) -> str:
        if not self.column.is_text:
            return f"{self.value()} IS NULL"
        gaps = [text for text, code in self.column.spellings.items() if math.isnan(code)]
        return f"({self.name} IS NULL OR {self._is_spelled(gaps)})"

    def _is_spelled(self, answers: Sequence[str]) -> str:
        sql = self.sql
        if self.column.is_literal:
            return f"{self.text} IN ({self._listed(answers)})" if answers else "FALSE"
        values = {answer: decimal_value(answer) for answer in answers}
        numbers = [sql.number(value) for value in values.values() if value is not None]
        words = [answer.strip(" ") for answer, value in values.items() if value is None]
        plain = [word.lower() for word in words if word.isascii()]
        tests = [f"{self._folded} IN ({self._listed(plain)})"] * bool(plain)
        tests += [f"{sql.read_number(self.name)} IN ({', '.join(numbers)})"] * bool(numbers)
        tests += [sql.is_in_any_case(f"TRIM({self.text}, ' ')", word) for word in words if not word.isascii()]
        return f"({' OR '.join(tests)})" if len(tests) > 1 else tests[0] if tests else "FALSE"

    def _as_written(self) -> str:
        if self.column.kind == "date":
            return self.sql.read_seconds(self.name)
        if self.column.kind == "boolean":
            return self.sql.double(
                self._ticked(choice) if (choice := self.notation.choice) else self._truth()
            )
        readings = [self.sql.read_number(self.name)]
        if self.notation.unit == DURATION:
            readings.append(f"{self.sql.read_clock(self.name)} / {self.sql.number(DAY)}")
        elif self.notation.unit:
            readings.append(self.sql.read_number(self._without_unit(self.notation.unit)))
        if self.notation.limits:
            arms = [
                f"WHEN {self._folded_like_cells(text.replace(' ', ''))} THEN {self.sql.number(value)}"
                for text, value in self.notation.limits
            ]
            readings.append(f"CASE {self._squeezed} {' '.join(arms)} END")
        return f"COALESCE({', '.join(readings)})" if readings[1:] else readings[0]

    def _without_unit(self, unit: str) -> str:
        if len(unit) == 1 and not unit.isalpha():
            return f"REPLACE({self._squeezed}, {self.sql.text(unit)}, '{'e-2' if unit == '%' else ''}')"
        # The bar marks the end of the cell, so that `m` does not take the unit off `5 mm`.
        text = f"{self._squeezed} || '|'"
        for spelling in sorted({unit.lower(), unit_key(unit)}, key=len, reverse=True):
            text = f"REPLACE({text}, {self.sql.text(spelling + '|')}, '')"
        return f"RTRIM({text}, '|')"

    def _truth(self) -> str:
        arms = [
            f"WHEN {self._folded} IN ({self._listed([word for word in TRUTHS if TRUTHS[word] == digit])}) "
            f"OR {self.sql.read_number(self.name)} = {digit} THEN {digit}"
            for digit in (1, 0)
        ]
        return f"CASE {' '.join(arms)} END"

    def _ticked(self, choice: Choice) -> str:
        mark = self.sql.text(choice.separator)
        cell = f"LOWER({self.text})" if choice.separator == " " else self._squeezed
        option = choice.option if choice.separator == " " else choice.option.replace(" ", "")
        wanted = self._folded_like_cells(choice.separator + option + choice.separator)
        return f"CASE WHEN {self.sql.find}({mark} || {cell} || {mark}, {wanted}) > 0 THEN 1 ELSE 0 END"

    def _folded_like_cells(self, text: str) -> str:
        """Beyond ASCII, databases differ in what lower case is, so both sides go through the same LOWER."""
        return (
            self.sql.text(text.lower())
            if text.isascii()
            else f"LOWER({self.sql.as_text(self.sql.text(text))})"
        )

    def _listed(self, texts: Sequence[str]) -> str:
        return ", ".join(map(self.sql.text, texts))
