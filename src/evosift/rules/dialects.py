"""How each database spells names, values and the reading of a column."""

import math
import re
from collections.abc import Hashable, Iterator
from fractions import Fraction

from evosift.data.table import as_date
from evosift.errors import InputError
from evosift.wording import quoted

_NUMBER = " *[+-]?(([0-9]+[.]?|[0-9]*[.][0-9]+)([eE][+-]?[0-9]+)?|[iI]nf(inity)?) *"
_INTERVAL = "-?[0-9]+(:[0-9:.]+| (day|mon|year).*)"
_ZONED = ".*[0-9]:[0-9][0-9.]* ?(Z|[A-Z][A-Z][A-Z]+|[+-][0-9:]+) *"


def _enclosed(text: str, quote: str) -> str:
    if "\0" in text:
        raise InputError(f"SQL cannot hold the NUL character in {quoted(text)}")
    return quote + text.replace(quote, quote * 2) + quote


class DuckDB:
    """Also the standard SQL that the others depart from."""

    greatest, least = "GREATEST", "LEAST"
    find = "INSTR"

    def name(self, name: Hashable) -> str:
        return _enclosed(str(name), '"')

    def text(self, text: str) -> str:
        return _enclosed(text, "'")

    def number(self, value: float) -> str:
        """With an exponent it is a double; without one it would be a decimal, which rounds differently."""
        if math.isinf(value):
            return self.double(f"'{value}'")
        text = repr(float(value)).removesuffix(".0")
        return text if "e" in text else text + "e0"

    def double(self, value: str) -> str:
        return f"CAST({value} AS DOUBLE PRECISION)"

    def log2(self, value: str) -> str:
        return f"LOG2({value})"

    def without_nan(self, value: str) -> str:
        """These databases sort NaN above every number, so it must become NULL."""
        return f"NULLIF({value}, 'NaN')"

    def as_text(self, value: str) -> str:
        """Free of the column's collation, under which `Aa` may equal `AA`, or `I` not be a capital `i`."""
        return f'CAST({value} AS TEXT) COLLATE "C"'

    def matches(self, text: str, pattern: str) -> str:
        return f"{text} ~ {self.text(f'^({pattern})$')}"

    def read_number(self, value: str) -> str:
        """NULL if it is no number. Going through text widens a REAL 0.9 to 0.9, not to 0.89999998."""
        return self.without_nan(f"TRY_CAST(CAST({value} AS TEXT) AS DOUBLE)")

    def epoch(self, value: str) -> str:
        return f"(EPOCH_US({value}) / 1e6)"

    def read_clock(self, name: str) -> str:
        """The seconds of an interval, a time, or their text."""
        text = f"CAST({name} AS TEXT)"
        seconds = self.double(f"EXTRACT(EPOCH FROM CAST({text} AS INTERVAL))")
        return f"CASE WHEN {self.matches(text, _INTERVAL)} THEN {seconds} END"

    def read_seconds(self, name: str) -> str:
        """A cast to TIMESTAMP would drop an offset, and one to TIMESTAMPTZ would assume the session's."""
        text = f"CAST({name} AS TEXT)"
        zoned, plain = (self.epoch(f"CAST({text} AS {kind})") for kind in ("TIMESTAMPTZ", "TIMESTAMP"))
        return (
            f"CASE WHEN {self.matches(text, _ZONED)} THEN {zoned} "
            f"WHEN {self.matches(text, ' *[0-9]+[-/.][0-9]+[-/.].*')} THEN {plain} END"
        )

    def date(self, seconds: float) -> str:
        return f"{self.number(seconds)} /* {as_date(seconds).isoformat(' ')} */"

    def is_in_any_case(self, text: str, answer: str) -> str:
        """LOWER may know only ASCII, so other answers are matched letter by letter."""
        letters = (f"[{cases}]" if cases[1:] else re.escape(cases) for cases in _cases(answer))
        return self.matches(text, "".join(letters))


class PostgreSQL(DuckDB):
    find = "STRPOS"

    def text(self, text: str) -> str:
        """A backslash in a plain literal depends on a setting of the server."""
        return "E" + super().text(text.replace("\\", "\\\\")) if "\\" in text else super().text(text)

    def log2(self, value: str) -> str:
        return f"(LN({value}) / {self.number(math.log(2))})"

    def read_number(self, value: str) -> str:
        text = f"CAST({value} AS TEXT)"
        return f"CASE WHEN {self.matches(text, _NUMBER)} THEN {self.double(text)} END"

    def epoch(self, value: str) -> str:
        return self.double(f"EXTRACT(EPOCH FROM {value})")


class SQLite(DuckDB):
    greatest, least = "MAX", "MIN"

    def name(self, name: Hashable) -> str:
        """In double quotes, a name that is not a column would silently become text."""
        return _enclosed(str(name), "`")

    def number(self, value: float) -> str:
        """SQLite may read a decimal fraction one bit off, but it divides exactly."""
        if math.isinf(value):
            return "9e999" if value > 0 else "-9e999"
        text = repr(float(value))
        exact = Fraction(text)
        if exact == value and "e" not in text and len(text) <= 16:
            return text
        scale = 10 ** len(text.partition(".")[2])
        if "e" not in text and abs(exact * scale) < 2**53 and scale <= 10**15:
            return f"({exact * scale}.0 / {scale})"
        return _in_powers_of_two(value)

    def double(self, value: str) -> str:
        return value

    def without_nan(self, value: str) -> str:
        return value

    def as_text(self, value: str) -> str:
        return f"CAST({value} AS TEXT) COLLATE BINARY"

    def read_number(self, value: str) -> str:
        """A cast alone would turn any text into zero."""
        return f"CASE WHEN CAST({value} AS NUMERIC) = {value} THEN CAST({value} AS REAL) END"

    def read_clock(self, name: str) -> str:
        """From `H:MM` or `H:MM:SS`. A cast reads the number that a text starts with."""
        rest = f"SUBSTR({name}, INSTR({name}, ':') + 1)"
        seconds = f"3600 * CAST({name} AS REAL) + 60 * CAST({rest} AS REAL) + CAST(SUBSTR({rest}, 4) AS REAL)"
        return (
            f"CASE WHEN {name} GLOB '[0-9]*:[0-5][0-9]*' AND {name} NOT GLOB '*[^0-9:.]*' THEN {seconds} END"
        )

    def read_seconds(self, name: str) -> str:
        """From ISO text. SQLite's dates stop at milliseconds, and take an offset only as `+02:00`."""
        text = (
            f"CASE WHEN {name} GLOB '*:*[+-][0-9][0-9]' THEN {name} || ':00' "
            f"WHEN {name} GLOB '*:*[+-][0-9][0-9][0-9][0-9]' "
            f"THEN SUBSTR({name}, 1, LENGTH({name}) - 2) || ':' || SUBSTR({name}, -2) "
            f"WHEN {name} GLOB '[0-9][0-9][0-9][0-9]-*' THEN {name} END"
        )
        rest, has_fraction = f"SUBSTR({text}, 20)", f"SUBSTR({name}, 20, 1) = '.'"
        without_fraction = f"SUBSTR({name}, 1, 19) || LTRIM({rest}, '.0123456789')"
        whole = f"CASE WHEN {has_fraction} THEN {without_fraction} ELSE {text} END"
        fraction = (
            f"CASE WHEN {has_fraction} THEN CAST(ROUND(SUBSTR({name}, 20) * 1e6) AS INTEGER) ELSE 0 END"
        )
        return f"((STRFTIME('%s', {whole}) * 1000000 + {fraction}) / 1e6)"

    def is_in_any_case(self, text: str, answer: str) -> str:
        letters = (f"[{cases}]" if cases[1:] or cases in "*?[" else cases for cases in _cases(answer))
        return f"{text} GLOB {self.text(''.join(letters))}"


def _in_powers_of_two(value: float) -> str:
    fraction, power = math.frexp(value)
    text, power = f"CAST({int(fraction * 2**53)} AS REAL)", power - 53
    while power:
        step = min(abs(power), 62)
        text += f" {'*' if power > 0 else '/'} {2**step}"
        power -= step if power > 0 else -step
    return f"({text} /* {value!r} */)"


def _cases(answer: str) -> Iterator[str]:
    """For each letter of an answer, its forms in upper and lower case."""
    for place, letter in enumerate(answer):
        forms = {
            other
            for other in (letter, letter.lower(), letter.upper(), answer.lower()[place])
            if len(other) == 1 and (answer[:place] + other + answer[place + 1 :]).lower() == answer.lower()
        }
        yield "".join(sorted(forms))


DIALECTS = {"sqlite": SQLite(), "postgresql": PostgreSQL(), "postgres": PostgreSQL(), "duckdb": DuckDB()}
