"""How each database spells names, values and the reading of a column."""

import math
from collections.abc import Hashable, Sequence
from fractions import Fraction

from evosift.data.table import Column, as_date
from evosift.errors import InputError
from evosift.wording import quoted


def _enclosed(text: str, quote: str) -> str:
    if "\0" in text:
        raise InputError(f"SQL cannot hold the NUL character in {quoted(text)}")
    return quote + text.replace(quote, quote * 2) + quote


class DuckDB:
    """Also the standard SQL that the others depart from."""

    greatest, least = "GREATEST", "LEAST"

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

    def read_number(self, name: str) -> str:
        return self.without_nan(self.double(name))

    def read_date(self, name: str) -> str:
        return f"CAST({name} AS TIMESTAMP)"

    def date(self, seconds: float) -> str:
        return f"TIMESTAMP '{as_date(seconds).isoformat(' ')}'"

    def read_seconds(self, name: str) -> str:
        return f"(EPOCH_US({self.read_date(name)}) / 1e6)"

    def is_one_of(self, column: Column, answers: Sequence[str]) -> str:
        value = f"CAST({self.name(column.name)} AS TEXT)"
        if column.is_case_sensitive:
            return f"{value} IN ({', '.join(map(self.text, answers))})"
        # Beyond ASCII, databases differ in what lower case is, so both sides go through the same function.
        keys = (
            self.text(column.key(answer)) if answer.isascii() else f"LOWER({self.text(answer.strip(' '))})"
            for answer in answers
        )
        return f"LOWER(TRIM({value}, ' ')) IN ({', '.join(keys)})"


class PostgreSQL(DuckDB):
    def text(self, text: str) -> str:
        """A backslash in a plain literal depends on a setting of the server."""
        return "E" + super().text(text.replace("\\", "\\\\")) if "\\" in text else super().text(text)

    def log2(self, value: str) -> str:
        return f"(LN({value}) / {self.number(math.log(2))})"

    def read_seconds(self, name: str) -> str:
        return self.double(f"EXTRACT(EPOCH FROM {self.read_date(name)})")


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

    def read_number(self, name: str) -> str:
        """A cast alone would turn the text of an imported gap into zero."""
        return f"CASE WHEN CAST({name} AS NUMERIC) = {name} THEN CAST({name} AS REAL) END"

    def read_date(self, name: str) -> str:
        return self.read_seconds(name)

    def date(self, seconds: float) -> str:
        return f"{self.number(seconds)} /* {as_date(seconds).isoformat(' ')} */"

    def read_seconds(self, name: str) -> str:
        """From ISO text. The fraction is read apart, because SQLite's dates stop at milliseconds."""
        rest = f"SUBSTR({name}, 20)"
        whole = f"STRFTIME('%s', SUBSTR({name}, 1, 19) || LTRIM({rest}, '.0123456789'))"
        return f"(({whole} * 1000000 + CAST(ROUND(('0' || {rest}) * 1e6) AS INTEGER)) / 1e6)"

    def is_one_of(self, column: Column, answers: Sequence[str]) -> str:
        """LOWER knows only ASCII here, so other answers are matched letter by letter."""
        plain = [answer for answer in answers if answer.isascii() or column.is_case_sensitive]
        tests = [super().is_one_of(column, plain)] if plain else []
        tests += [
            f"TRIM({self.name(column.name)}) GLOB {self.text(_in_any_case(answer.strip(' ')))}"
            for answer in answers
            if answer not in plain
        ]
        return tests[0] if len(tests) == 1 else f"({' OR '.join(tests)})"


def _in_powers_of_two(value: float) -> str:
    fraction, power = math.frexp(value)
    text, power = f"CAST({int(fraction * 2**53)} AS REAL)", power - 53
    while power:
        step = min(abs(power), 62)
        text += f" {'*' if power > 0 else '/'} {2**step}"
        power -= step if power > 0 else -step
    return f"({text} /* {value!r} */)"


def _in_any_case(answer: str) -> str:
    pattern = ""
    for place, letter in enumerate(answer):
        cases = {
            other
            for other in (letter, letter.lower(), letter.upper())
            if len(other) == 1 and (answer[:place] + other + answer[place + 1 :]).lower() == answer.lower()
        }
        pattern += f"[{''.join(sorted(cases))}]" if len(cases) > 1 or letter in "*?[" else letter
    return pattern


DIALECTS = {"sqlite": SQLite(), "postgresql": PostgreSQL(), "postgres": PostgreSQL(), "duckdb": DuckDB()}
