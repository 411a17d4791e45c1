"""Checks on the kind of outcome: a follow-up time among the columns would pass for a cause of the event."""

import re
from collections.abc import Collection, Hashable
from dataclasses import replace

import numpy as np
import pandas as pd
from pandas.api import types

from evosift.data.dataset import Dataset
from evosift.errors import InputError
from evosift.outcomes.base import Outcome
from evosift.outcomes.kinds import Task
from evosift.outcomes.survival import SurvivalOutcome
from evosift.stats.censored import Censored
from evosift.wording import joined, quoted

_UNIT = r"(time|days?|weeks?|months?|years?|yrs|mos?)"
_ENDPOINT = r"(os|pfs|dfs|rfs|efs|dss|fup?|(overall)?surv(ival|ived)?|event|obs(erved|ervation)?)"
_FOLLOW_UP = re.compile(
    rf"({_UNIT}(of)?|len(gth)?(of)?)?(follow(up|ed)|fol)(in)?{_UNIT}*|{_ENDPOINT}(in)?{_UNIT}+"
    rf"|{_UNIT}({_ENDPOINT}|atrisk|(to|until)(event|death|relapse|recur|progress|fail|censor|last).*)|tte"
)
_TIME = re.compile(rf"[a-z]?time(in)?{_UNIT}?")
_DURATION = re.compile(rf"{_UNIT}|(duration|tenure){_UNIT}?|t")
_STATUS = re.compile(r"status|event|death|dead|died|alive|surviv|mortal|recur|relapse|cens|churn|fail")
_MOST_CLASSES, _FEWEST_TIMES = 4, 10
_CUT_SHORT = 0.7
"""The chance that a row of one class has a shorter time than a row of the others."""
_SHARED_TIMES, _SAME_ORDER = 0.25, 0.98
_GUESSED = {"count": "counts", "ordered": "grades"}


def check_kind(dataset: Dataset, y: pd.Series, task: Task, allowed: Collection[Hashable]) -> Dataset:
    """Ask about a column that looks like follow-up, and note a kind of outcome that was only guessed."""
    outcome = dataset.outcome
    if task != "classes":
        # Genotypes take every other column of their phenotypes as a covariate, unasked.
        _refuse_follow_up(
            dataset, [*allowed, *(dataset.covariates if dataset.source.variants is None else ())]
        )
    if task == "auto" and outcome.task in _GUESSED and types.is_numeric_dtype(y):
        note = (
            f"The numbers in {outcome.name!r} thin out upward, so they are read as {_GUESSED[outcome.task]}; "
            "`task=` can say otherwise."
        )
        return replace(dataset, notes=(*dataset.notes, note))
    return dataset


def _refuse_follow_up(dataset: Dataset, allowed: Collection[Hashable]) -> None:
    """Stop with a question, unless the column is `allowed`."""
    outcome, table = dataset.outcome, dataset.table
    columns = {
        column.name: values
        for column, values in zip(table.columns, table.values, strict=True)
        if column.kind == "number" and column.name not in allowed
    }
    if isinstance(outcome, SurvivalOutcome):
        if found := [name for name, values in columns.items() if _ends_together(values, outcome.rows)]:
            raise InputError(
                f"is {joined(map(quoted, found), 'or')} another record of the follow-up? If so, neither "
                "it nor a status that goes with it is known at the start: drop the columns from X. "
                "If not, name it with `use=`"
            )
    elif found := [name for name, values in columns.items() if _is_follow_up(str(name), values, outcome)]:
        raise InputError(
            f"is {joined(map(quoted, found), 'or')} how long each row was followed for {outcome.name!r}? "
            "If so, it would be mistaken for a cause: name it with `time=`, or drop the column from X. "
            "If not, name it with `use=`, or say `task='classes'`"
        )


def _ends_together(values: np.ndarray, rows: Censored) -> bool:
    """Rows with neither of two events leave both follow-ups at once; other units keep a time's order."""
    shared, ended = rows.times[values == rows.times], rows.events & ~np.isnan(values)
    if len(shared) > _SHARED_TIMES * len(values) and len(np.unique(shared)) >= _FEWEST_TIMES:
        return True
    both = values[ended], rows.times[ended]
    if min(len(np.unique(one)) for one in both) < _FEWEST_TIMES:
        return False
    return bool(np.corrcoef(list(map(_ranks, both)))[0, 1] > _SAME_ORDER)


def _ranks(values: np.ndarray) -> np.ndarray:
    return pd.Series(values).rank(pct=True).to_numpy()


def _is_follow_up(name: str, values: np.ndarray, outcome: Outcome) -> bool:
    """A vague name needs more: an outcome that is named as a status, or times that one class cuts short."""
    name = re.sub(r"[^a-z]", "", name.casefold())
    is_named, is_time = _FOLLOW_UP.fullmatch(name), _TIME.fullmatch(name)
    if not (
        2 <= len(outcome.classes or ()) <= _MOST_CLASSES
        and (is_named or is_time or _DURATION.fullmatch(name))
    ):
        return False
    times, codes = values[~np.isnan(values)], outcome.values[~np.isnan(values)]
    if len(np.unique(times)) < _FEWEST_TIMES or times.min() < 0:
        return False
    is_status = bool(_STATUS.search(outcome.name.casefold()))
    if is_named or (is_time and is_status):
        return True
    ranks = _ranks(times)
    sides = [codes == code for code in np.unique(codes)]
    leads = [ranks[~side].mean() - ranks[side].mean() for side in sides if not side.all()]
    return bool(is_time or is_status) and 0.5 + max(leads, default=0) > _CUT_SHORT
