"""Noticing a follow-up time among the columns, which would be found as a cause of the event that ends it."""

import re

import numpy as np

from evosift.data.dataset import Dataset
from evosift.errors import InputError

_UNIT = r"(time|days?|weeks?|months?|years?|yrs)"
_FOLLOW_UP = re.compile(
    rf"({_UNIT}(of)?)?followup{_UNIT}?|(fu|(overall)?surv(ival)?|os|pfs|dfs|rfs|efs){_UNIT}"
    rf"|{_UNIT}to(event|death|relapse|recurrence|progression|lastfollowup)"
)
_TIME = re.compile(rf"[a-z]?time{_UNIT}?|{_UNIT}|duration|tenure")
_STATUS = re.compile(r"status|event|death|dead|died|recur|relapse|cens|churn|fail")
_MOST_CLASSES, _FEWEST_TIMES = 4, 10


def refuse_follow_up(dataset: Dataset) -> None:
    """Stop at a column that is named as a follow-up, or as a time where the outcome is named as a status."""
    outcome, table = dataset.outcome, dataset.table
    if not 2 <= len(outcome.classes or ()) <= _MOST_CLASSES:
        return
    for column, values in zip(table.columns, table.values, strict=True):
        name = re.sub(r"[^a-z]", "", str(column.name).casefold())
        is_named = _FOLLOW_UP.fullmatch(name) or (_TIME.fullmatch(name) and _STATUS.search(outcome.name.lower()))
        if not is_named or column.kind != "number" or column.name in dataset.covariates:
            continue
        times = np.unique(values[~np.isnan(values)])
        if len(times) >= _FEWEST_TIMES and times[0] >= 0:
            raise InputError(
                f"is {column.name!r} how long each row was followed for {outcome.name!r}? If so, it would be "
                "mistaken for a cause: name it with `time=`, or drop the column from X. "
                "If not, say `task='classes'`"
            )
