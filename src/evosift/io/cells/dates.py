"""Dates as people write them."""

import re
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import numpy as np

_MONTH_NAMES = [
    "january januar janvier janv enero ene",
    "february februar février févr febrero",
    "march märz mär mrz mars marzo",
    "april avril avr abril abr",
    "may mai mayo",
    "june juni juin junio",
    "july juli juillet juil julio",
    "august août agosto ago",
    "september sept septembre septiembre",
    "october oktober okt octobre octubre",
    "november novembre noviembre",
    "december dezember dez décembre déc diciembre dic",
]
_MONTHS = {
    name: number for number, names in enumerate(_MONTH_NAMES, start=1) for name in [names[:3], *names.split()]
}
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?"
_MONTH = r"(?P<name>[^\W\d_]{3,10})\.?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_TIME = (
    r"(?:(?:[t :]|, | at )(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,]\d+)?))?"
    r" ?(?P<half>[ap]m)? ?(?:z|utc|gmt)?(?P<zone>[+-]\d\d(?::?\d\d)?)?)?"
)
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_FORMS = [
    re.compile(_WEEKDAY + form + _TIME)
    for form in [
        r"(?P<year>\d{4})(?P<mark>[-/.])(?P<month>\d\d?)(?P=mark)(?P<day>\d\d?)",
        r"(?P<year>\d{4})年(?P<month>\d\d?)月(?P<day>\d\d?)日",
        # With points the day is always first. `1.2.10` is a version or a section.
        r"(?P<day>\d\d?)\. ?(?P<month>\d\d?)\. ?(?P<year>\d{4})",
        r"(?P<day>\d\d)\.(?P<month>\d\d)\.(?P<year>\d\d)",
        rf"(?P<day>\d\d?)(?P<either>[-/])(?P<month>\d\d?)(?P=either){_YEAR}",
        rf"{_DAY}[-/ ]?{_MONTH}[-/, ]{{0,2}}{_YEAR}",
        rf"{_MONTH}[-/ ]{_DAY}[-/, ]{{1,2}}{_YEAR}",
    ]
]
_DATE_NAME = re.compile(r"(?<![a-z])(date|datum|dob|timestamp)(?![a-z])", re.IGNORECASE)


class Date(NamedTuple):
    """A cell's value with the day first and with the month first; None where that gives no date."""

    dmy: datetime | None
    mdy: datetime | None
    short_year: bool = False

    @property
    def order(self) -> str | None:
        """The order that this cell proves."""
        return "dmy" if self.mdy is None else "mdy" if self.dmy is None else None

    def value(self, order: str | None) -> datetime | None:
        return self.mdy if order == "mdy" else self.dmy


def parse_date(text: str) -> Date | None:
    """Read a date with or without a time. A time with an offset becomes UTC."""
    if not 6 <= len(text) <= 48:
        return None
    if text[4] == "-" and text[7:8] == "-" and (moment := _from_iso(text)):
        return Date(moment, moment)
    lower = text.lower()
    match = next(filter(None, (form.fullmatch(lower) for form in _FORMS)), None)
    if not match:
        return None
    parts = match.groupdict()
    day = int(parts["day"])
    month = _MONTHS.get(parts["name"], 0) if "name" in parts else int(parts["month"])
    first = _moment(parts, month, day)
    second = _moment(parts, day, month) if "either" in parts else first
    return Date(first, second, len(parts["year"]) == 2) if first or second else None


def look_like_serials(name: str, values: np.ndarray) -> bool:
    """Whether these may be dates that lost their format. Programs count from different first days."""
    return bool(_DATE_NAME.search(name)) and 10_000 < np.fmax.reduce(values, initial=0) < 60_000


def _from_iso(text: str) -> datetime | None:
    try:
        moment = datetime.fromisoformat(text)
        return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment
    except (ValueError, OverflowError):
        return None


def _moment(parts: dict[str, str], month: int, day: int) -> datetime | None:
    year, hour = int(parts["year"]), int(parts["hour"] or 0)
    if len(parts["year"]) == 2:
        year += 2000  # until the whole column settles the century
    if parts["half"]:
        hour = hour % 12 + 12 * (parts["half"] == "pm")
    zone = (parts["zone"] or "+00").replace(":", "").ljust(5, "0")
    offset = timedelta(hours=int(zone[:3]), minutes=int(zone[0] + zone[3:]))
    seconds = timedelta(seconds=float((parts["second"] or "0").replace(",", ".")))
    try:
        return datetime(year, month, day, hour, int(parts["minute"] or 0)) + seconds - offset
    except (ValueError, OverflowError):
        return None
