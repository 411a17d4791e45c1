"""Numbers with more to them: a unit, a limit such as `<5`, or hours and minutes."""

import math
import re
from decimal import Decimal

from evosift.io.cells.numbers import Number, parse_number
from evosift.wording import quoted

DURATION = "h:mm"
"""The unit of times of day and durations, which count in days."""
DAY = 86_400
CLOCK = r"(?:([+-]?\d+) days?,? )?([+-]?)(\d+):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))? ?([ap]m)?"

_CLOCK = re.compile(CLOCK, re.IGNORECASE | re.ASCII)
_ISO_DURATION = re.compile(r"P(?:(\d+)D)?T(?=\d)(?:(\d+)H)?(?:(\d+)M)?(?:(\d+(?:\.\d+)?)S)?", re.ASCII)
_IN_WORDS = re.compile(
    r"(?=\d+ ?[a-z]+ ?\d)(?:(\d+) ?d(?:ays?)? ?)?(?:(\d+) ?h(?:ours?|rs?)? ?)?(?:(\d+) ?m(?:ins?)? ?)?"
    r"(?:(\d+) ?s(?:ec)?)?",
    re.ASCII,
)
_INFINITE = re.compile(r"([+\-\u2212]?)(?:inf|infinity|∞)", re.IGNORECASE)
_QUANTITY = re.compile(
    r"(?:(?P<below>[<\uff1c](?!=)|less than|under|below)"
    r"|(?P<above>[>\uff1e](?!=)|more than|greater than|over|above)"
    r"|(?P<at>[<>]=|=[<>]|[≤≥~]))? ?(?P<number>[^a-z]*?\d(?:e[+-]?\d+)?(?: ?%)?)(?P<plus> ?\+)? ?"
    r"(?P<unit>°[CF]?|[^\W\d_]{1,12}[23]?(?:/[\w.]{1,8}){0,2}\.?|/[^\W\d]{1,8}3?)?"
    r"(?P<or> or (?:more|less|older|over))?",
    re.IGNORECASE,
)
_LETTERED = re.compile(r"(?=.*\d)(?=.*[a-z])(?!\d*\.\d+[a-z]+$)[a-z\d]+(?:[.\-][a-z\d]+)*", re.IGNORECASE)
_COMMON_UNIT = re.compile(r"[ghlms]|(?i:[kmcd][glm]|lbs?|oz|ft|in|mins?|sec|hrs?|yrs?|mo|mmhg|bpm)")


def parse_quantity(text: str) -> Number | None:
    """A strict limit lies half a step of its last digit beyond it: `<5` is 4.5, and `>0.25` is 0.255."""
    if (number := parse_number(text)) or len(text) > 64:
        return number
    if infinite := _INFINITE.fullmatch(text):
        value = -math.inf if infinite[1] not in "+" else math.inf
        return Number(value, value)
    if (seconds := _seconds(text)) is not None:
        return Number(seconds / DAY, seconds / DAY, DURATION)
    match = _QUANTITY.fullmatch(text)
    if not match or not (number := parse_number(match["number"])) or (number.unit and match["unit"]):
        return None
    side = -1 if match["below"] else 1 if match["above"] else 0
    point, comma = (
        value if value is None or not side else _beyond(value, side, match["number"], mark)
        for value, mark in ((number.point, "."), (number.comma, ","))
    )
    is_limit = bool(side or match["at"] or match["plus"] or match["or"])
    return Number(point, comma, number.unit or match["unit"] or "", is_limit)


def _beyond(value: float, side: int, written: str, mark: str) -> float:
    exact = Decimal(repr(value)).normalize()
    decimals = len(re.split(r"\D", written.partition(mark)[2])[0]) + 2 * written.endswith("%")
    last_digit = min(-decimals, int(exact.as_tuple().exponent))
    return float(exact + Decimal(5 * side).scaleb(last_digit - 1))


def _seconds(text: str) -> float | None:
    if match := _CLOCK.fullmatch(text):
        days, sign, hours, minutes, seconds, half = match.groups("")
    elif match := _ISO_DURATION.fullmatch(text) or _IN_WORDS.fullmatch(text):
        (days, hours, minutes, seconds), sign, half = match.groups("0"), "", ""
    else:
        return None
    hour = int(hours) % 12 + 12 * (half.lower() == "pm") if half else int(hours)
    clock = 3600 * hour + 60 * int(minutes) + float(seconds or 0)
    return DAY * int(days or 0) + (-clock if sign == "-" else clock)


def unit_key(unit: str) -> str:
    """The same for `lb`, `Lbs` and `lbs.`, but not for `m` and `ms`."""
    key = unit.lower().rstrip(".")
    return key.removesuffix("s") if len(key) > 2 and "/" not in key else key


def describe_unit(unit: str) -> str:
    return {"": "numbers without a unit", DURATION: "times or durations"}.get(
        unit, f"numbers in {quoted(unit)}"
    )


def is_lettered_code(text: str, number: Number | None) -> bool:
    """`V45.81` or `17b`, but not `70kg` or `1e5`."""
    if number and (not number.unit or _COMMON_UNIT.fullmatch(number.unit) or number.unit == DURATION):
        return False
    return _LETTERED.fullmatch(text) is not None
