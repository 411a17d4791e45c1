"""Reading a time and a status as one outcome, and asking where the status could mean two things."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from pandas.api import types

from evosift.errors import InputError
from evosift.wording import listed, quoted

_MOST_CODES = 10
_YES, _NO = {"1", "true", "yes", "y"}, {"0", "false", "no", "n"}
_EVENTS = {
    *("dead", "death", "died", "deceased", "event", "case", "failed", "failure", "churned"),
    *("relapse", "relapsed", "recurrence", "recurred", "progression", "progressed"),
}
_NOT_EVENTS = {"alive", "living", "censored", "censor", "control", "no event", "lost to follow-up"}
_MAY_BE_REVERSED = re.compile(r"cens|cnsr|alive|living|surviv(ed|or)|free$", re.IGNORECASE)


class FollowUp(NamedTuple):
    time: float
    status: str
    is_event: bool
    column: str


def is_paired(y: Any) -> bool:
    """Whether `y` has two fields or two columns."""
    fields = getattr(getattr(y, "dtype", None), "names", None)
    return len(fields) == 2 if fields else getattr(y, "shape", ())[1:] == (2,)


def follow_ups(y: Any, event: Any = None, may_swap: bool = True, known: Sequence[str] = ()) -> pd.Series:
    """One `FollowUp` a row, or a gap. `event` is the status, or a list of those, that means the event.

    The `known` events of a fitted model serve in its place, if these rows spell any of them alike.
    """
    status, times = _columns(as_pairs(y), may_swap)
    is_known = (status.notna() & times.notna()).to_numpy()
    labels, days = [spelled(value) for value in status[is_known]], _durations(times[is_known])
    seen = sorted(set(labels))
    if event is None:
        event = [label for label in known if _meaning(label) in map(_meaning, seen)] or None
    events = _usual(seen, str(status.name)) if event is None else _named(event, seen, status.name)
    cells, name = np.full(len(status), None, object), str(times.name)
    for row, time, label in zip(np.flatnonzero(is_known), days.tolist(), labels, strict=True):
        cells[row] = FollowUp(time, label, label in events, name)
    return pd.Series(cells, name=str(status.name))


def as_pairs(y: Any) -> Any:
    y = np.array(y, object) if isinstance(y, list | tuple) else y
    if not is_paired(y):
        raise InputError("a time to an event needs two columns as its outcome: the event, then the time")
    return y


def as_times(times: Any) -> np.ndarray:
    """Times at which to predict."""
    return _durations(pd.Series(np.ravel(times), name="times"))


def _columns(y: Any, may_swap: bool) -> tuple[pd.Series, pd.Series]:
    if hasattr(y, "columns") and not isinstance(y, pd.DataFrame):
        y = pd.DataFrame({name: y[name].to_numpy() for name in y.columns})
    frame = pd.DataFrame(y).infer_objects()
    first, second = frame.iloc[:, 0], frame.iloc[:, 1]
    if may_swap and first.nunique() > second.nunique() <= _MOST_CODES:
        first, second = second, first
    if may_swap and second.isin([0, 1]).all():
        raise InputError("the outcome must be one column, or an event and its time; neither column is a time")
    if isinstance(frame.columns, pd.RangeIndex):
        return first.rename("event"), second.rename("time")
    return first, second


def spelled(value: Any) -> str:
    is_whole = isinstance(value, float | np.floating) and float(value).is_integer()
    return str(int(value) if is_whole else value).strip()


def _durations(times: pd.Series) -> np.ndarray:
    name = quoted(times.name)
    if types.is_datetime64_any_dtype(times):
        raise InputError(f"the time {name} holds dates; give the time from the start of follow-up instead")
    try:
        days = np.array(times / pd.Timedelta(days=1) if types.is_timedelta64_dtype(times) else times, float)
    except (ValueError, TypeError) as error:
        raise InputError(f"the time {name} is not a number: {error}") from error
    if wrong := np.count_nonzero((days < 0) | ~np.isfinite(days)):
        raise InputError(f"the time {name} is negative or infinite in {wrong:,} of the rows")
    return days


def _named(event: Any, seen: list[str], name: Any) -> set[str]:
    events = set()
    for wanted in map(spelled, event if isinstance(event, list | tuple | set) else [event]):
        matches = {label for label in seen if _meaning(label) == _meaning(wanted)}
        if not matches:
            raise InputError(f"no row has {quoted(wanted)} in {quoted(name)}, which holds {listed(seen)}")
        events |= matches
    return events


def _meaning(label: str) -> str:
    word = label.casefold()
    return "1" if word in _YES else "0" if word in _NO else word


def _usual(seen: list[str], name: str) -> set[str]:
    """1 and 2 are never guessed: R's data sets mean 2 by the event, and most questionnaires 1."""
    # Words may follow a code, as in "1:DECEASED".
    words = {label: re.sub(r"^\d+ ?[:=_] ?", "", label.casefold()) for label in seen}
    events, others = (_EVENTS, _NOT_EVENTS)
    if not _MAY_BE_REVERSED.search(name):
        events, others = events | _YES, others | _NO
    found = {label for label, word in words.items() if word in events}
    if len({words[label] for label in found}) > 1 or not set(words.values()) <= events | others:
        raise InputError(
            f"which value of {quoted(name)} is the event? It holds {listed(seen)}; name it with `event=`"
        )
    return found
