"""Which century a column's years of two digits belong to."""

import re
from collections.abc import Iterable
from datetime import datetime, timedelta

import numpy as np

_BIRTH = re.compile(r"birth|geburt|naissance|nacimiento|(?<![a-z])(dob|born)(?![a-z])", re.IGNORECASE)
_PLANNED = re.compile(r"expected|estimated|planned|due|next", re.IGNORECASE)
_LAST_USUAL_YEAR = 2029  # as in spreadsheets
_NEAR, _FURTHEST_BACK, _FURTHEST_AHEAD = 5, 30, 15  # years


def is_birth(name: str) -> bool:
    return bool(_BIRTH.search(name)) and not _PLANNED.search(name)


def latest_date(name: str, dates: Iterable[datetime], span: tuple[float, float] | None) -> datetime | None:
    """The end of the hundred years that the dates lie in; None if they do not show it.

    New rows take the hundred years around those of training, whose `span` is in seconds since 1970.
    """
    now = datetime.now()
    if span:
        year: int | None = (datetime(1970, 1, 1) + timedelta(seconds=sum(span) / 2)).year + 50
    else:
        year = _last_year({date.year for date in dates}, is_birth(name), now.year)
    if year is None:
        return None
    end = datetime.max.replace(year=min(max(year, 101), 9999))
    return min(end, now) if is_birth(name) else end


def _last_year(years: set[int], is_past: bool, this_year: int) -> int | None:
    """A run of years is never cut in two: the century turns where the column has none."""
    usual = this_year if is_past else max(_LAST_USUAL_YEAR, this_year)
    taken = np.unique([usual - (usual - year) % 100 for year in years])
    at_turn = taken[0] + 100 - taken[-1]
    if at_turn > _NEAR:
        return usual
    can_move_ahead = (taken[:-1] + 100 <= this_year + _FURTHEST_AHEAD) & (not is_past)
    stretches = np.diff(taken) * (can_move_ahead | (taken[1:] >= usual - _FURTHEST_BACK))
    widest, second = np.sort([0, at_turn, *stretches])[[-1, -2]]
    if widest == at_turn and (widest > second or not is_past):
        return usual
    if widest < 2 * second:
        return None
    place = stretches.argmax()
    return int(taken[place] + 100 if can_move_ahead[place] else taken[place + 1] - 1)


def in_century(date: datetime, latest: datetime) -> datetime:
    year = latest.year - (latest.year - date.year) % 100
    if year == latest.year and (date.month, date.day) > (latest.month, latest.day):
        year -= 100
    # 1900 has no 29 February, so that date can only be of 2000.
    return date if (date.month, date.day, year % 100) == (2, 29, 0) else date.replace(year=year)
