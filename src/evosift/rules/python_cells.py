"""Reading a model's columns in exported Python as `predict` reads them."""

import math
from collections.abc import Hashable, Sequence

from evosift.data.table import Column
from evosift.io.cells.choices import squeezed
from evosift.io.cells.quantities import CLOCK, DURATION, unit_key
from evosift.io.cells.text import DECIMAL, GAPS_AMONG_NUMBERS, TRUTHS
from evosift.rules.plain import to_plain

_CELL = f"""
_GAPS = {(*sorted(GAPS_AMONG_NUMBERS),)!r}


def _read(row, name, parse, missing=(), gap_values=(), **notation):
    \"\"\"The cell as a number, or NaN for a gap. A cell that is neither is refused.\"\"\"
    text = " ".join(str(row[name]).lower().split())
    if text in _GAPS or text in missing:
        return math.nan
    if not isinstance(row[name], str):
        notation.pop("units", None)  # a number is in the unit of training
    try:
        value = parse(text, **notation)
    except (ValueError, KeyError):
        raise ValueError(f"column {{name!r}} has {{row[name]!r}}, unlike its cells in training") from None
    return math.nan if value in gap_values else value
"""
_NUMBER = f"""
def _number(text, units=(), limits=(), is_time=False, is_binary=False):
    if is_binary and text in ("true", "yes", "false", "no"):
        return float(text in ("true", "yes"))
    if is_time and (clock := re.fullmatch({CLOCK!r}, text)):
        days, sign, hours, minutes, seconds, half = clock.groups("")
        hour = int(hours) % 12 + 12 * (half == "pm") if half else int(hours)
        seconds = 3600 * hour + 60 * int(minutes) + float(seconds or 0)
        return (86400 * int(days or 0) + (-seconds if sign == "-" else seconds)) / 86400
    if text.replace(" ", "") in limits:
        return limits[text.replace(" ", "")]
    for unit in units:
        if text.endswith(unit) or (not unit.isalpha() and unit in text):
            return float("".join(text.rsplit(unit, 1)).strip() + ("e-2" if unit == "%" else ""))
    if units and 0 < abs(float(text)) < math.inf:
        raise ValueError(text)
    return float(text)
"""
_TRUTH = f"""
def _truth(text):
    return float({TRUTHS!r}[text.removesuffix(".0")])
"""
_DATE = '''
def _date(text):
    """Seconds since 1970. A time without a zone is UTC."""
    moment = datetime.datetime.fromisoformat(text.upper())
    return moment.replace(tzinfo=moment.tzinfo or datetime.timezone.utc).timestamp()
'''
_ANSWER = f'''
def _answer(value, other_spellings, is_literal):
    """The answer, or None for a gap. Unless it is literal, case, outer spaces and zeros do not count."""
    if not isinstance(value, str) and str(value) in ("None", "nan", "<NA>", "NaT"):
        return None
    text = str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)
    if not is_literal:
        text = text.strip(" ").lower()
        text = repr(float(text) + 0.0) if re.fullmatch({DECIMAL!r}, text) else text
    return other_spellings.get(text, text)
'''
_TICKED = '''
def _ticked(row, name, question, separator, option):
    """Whether an option is among the several answers in the question's cell."""
    if name in row:
        return _read(row, name, _truth)
    text = str(row[question]).lower().removesuffix(".0")
    return float(option in (text if separator == " " else text.replace(" ", "")).split(separator))
'''


def helpers(columns: Sequence[Column]) -> list[str]:
    """The functions that the readers of these columns call."""
    kinds = {column.kind for column in columns}
    is_needed = {
        _CELL: not all(column.is_text for column in columns),
        _NUMBER: "number" in kinds,
        _TRUTH: "boolean" in kinds,
        _DATE: "date" in kinds,
        _ANSWER: any(column.is_text for column in columns),
        _TICKED: any(column.notation.choice for column in columns),
    }
    return [source for source, needed in is_needed.items() if needed]


def reader(column: Column) -> str:
    """An expression for the column's value in `row`."""
    name = _name(column.name)
    if column.is_text:
        others = {
            column.key(spelling): None if math.isnan(code) else column.key(column.levels[int(code)])
            for spelling, code in column.spellings.items()
            if spelling not in column.levels
        }
        return f"_answer(row[{name!r}], {others!r}, is_literal={column.is_literal})"
    if choice := column.notation.choice:
        option = squeezed(choice.option, choice.separator)
        return f"_ticked(row, {name!r}, {choice.question!r}, {choice.separator!r}, {option!r})"
    parse = {"number": "_number", "boolean": "_truth", "date": "_date"}[column.kind]
    given = [f"{key}={value!r}" for key, value in reading_options(column).items()]
    return f"_read({', '.join(['row', repr(name), parse, *given])})"


def reading_options(column: Column) -> dict[str, object]:
    """What exported code must know to read a column that is not text."""
    notation = column.notation
    options: dict[str, object] = {
        "missing": [code.lower() for code in notation.missing],
        "gap_values": column.gap_values,
    }
    if column.kind == "number":
        unit = "" if notation.unit == DURATION else notation.unit
        options |= {
            "units": unit and list(dict.fromkeys([unit.lower(), unit_key(unit)])),
            "limits": {text.lower().replace(" ", ""): value for text, value in notation.limits},
            "is_time": notation.unit in (DURATION, None),
            "is_binary": column.span in ((0, 1), None),
        }
    return {key: value for key, value in options.items() if value}


def _name(name: Hashable) -> object:
    plain = to_plain(name)
    return tuple(plain) if isinstance(plain, list) else plain
