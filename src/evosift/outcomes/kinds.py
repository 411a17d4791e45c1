"""Deciding which kind of outcome a column is, for every command and estimator."""

from typing import Any, Literal, get_args

import numpy as np
import pandas as pd
from pandas.api import types

from evosift.errors import InputError
from evosift.outcomes.base import Label, Link, Outcome
from evosift.outcomes.count import CountOutcome, Exposed, looks_counted
from evosift.outcomes.follow_up import FollowUp
from evosift.outcomes.multiclass import of_classes
from evosift.outcomes.numeric import NumericOutcome
from evosift.outcomes.ordered import OrderedOutcome, of_levels
from evosift.outcomes.survival import SurvivalOutcome
from evosift.wording import joined, listed

Task = Literal["auto", "classes", "number", "count", "ordered", "survival"]

MOST_CLASS_CODES = 15
"""Whole numbers with more different values than this are a count or a measurement."""
_LARGEST_NUMBER, _LARGEST_COUNT = 1e100, 1e12


def read_outcome(y: Any, task: Task = "auto") -> Outcome:
    """With `auto`, text, two values and a few whole numbers are classes; other numbers are a number.

    `settled_task` finds the other kinds, for the methods that have them.
    """
    if task not in get_args(Task):
        raise InputError(f"task must be {joined(map(repr, get_args(Task)), 'or')}, not {task!r}")
    cells = as_series(y)
    name = str(cells.name)
    if gaps := int(cells.isna().sum()):
        raise InputError(f"the outcome {name!r} contains NaN or gaps in {gaps:,} rows; leave those rows out")
    if task == "survival":
        return SurvivalOutcome.read(cells)
    if types.is_datetime64_any_dtype(cells) or types.is_timedelta64_dtype(cells):
        raise InputError(f"the outcome {name!r} holds dates or times; turn them into numbers or classes")
    if task in ("count", "ordered"):
        return _read_count(cells) if task == "count" else _read_ordered(cells)
    distinct = cells.nunique()
    if task == "number" or (task == "auto" and _is_measurement(cells, distinct)):
        return NumericOutcome(name, as_numbers(cells))
    codes, classes = pd.factorize(_labels(cells, distinct), sort=True)
    return of_classes(name, codes, tuple(classes.tolist()))


def settled_task(cells: pd.Series, task: Task = "auto", usual: Task = "auto") -> Task:
    """The task that some cells call for. Plain ones get the `usual` task, or are judged by their looks."""
    known = cells.dropna()
    stated: dict[type, Task] = {FollowUp: "survival", Exposed: "count"}
    if len(known) and (own := stated.get(type(known.iloc[0]))):
        if task not in ("auto", own):
            raise InputError(f"`task='{task}'` does not go with `time=` or `exposure=`")
        return own
    if task != "auto":
        return task
    if getattr(cells.dtype, "ordered", False):
        return "ordered"
    are_few = (
        usual == "auto" and types.is_numeric_dtype(known) and not _is_measurement(known, known.nunique())
    )
    if not (are_few and len(known) and looks_counted(known.to_numpy(float))):
        return usual
    return "count" if known.min() == 0 else "ordered"


def saved_outcome(name: str, classes: tuple[Label, ...] | None, link: Link | None = None) -> Outcome:
    """The outcome, without rows, that a saved model predicts."""
    if link and link.task == "survival":
        return SurvivalOutcome.saved(name, link)
    if link and link.task == "ordered":
        return OrderedOutcome(name, np.empty(0, int), classes=classes or (), cuts=link.levels)
    if link:
        return CountOutcome(name, np.empty(0), exposures=np.empty(0), exposure_name=link.column)
    return (
        NumericOutcome(name, np.empty(0)) if classes is None else of_classes(name, np.empty(0, int), classes)
    )


def as_series(y: Any, name: str = "y") -> pd.Series:
    """Any one-column outcome, paired with the rows by position, and given `name` if it has none."""
    if isinstance(y, pd.DataFrame) and y.shape[1] == 1:
        y = y.iloc[:, 0]
    own = getattr(y, "name", None)
    cells = (
        y
        if isinstance(y, pd.Series | pd.Categorical | np.ma.MaskedArray)
        else np.asarray(y, object if isinstance(y, list) else None)
    )
    if cells.ndim != 1 and cells.shape[1:] != (1,):
        raise InputError(f"the outcome must be one column, not shape {cells.shape}")
    series = pd.Series(cells[:, 0] if cells.ndim == 2 else cells)
    # A scale whose points lack labels is read as numbers, though its file calls it ordinal.
    is_scale = own in getattr(y, "attrs", {}).get("ordinal", ()) and types.is_numeric_dtype(series)
    if is_scale and 2 < series.nunique() <= MOST_CLASS_CODES:
        series = series.astype(pd.CategoricalDtype(ordered=True))
    return series.reset_index(drop=True).infer_objects().rename(name if own in (None, "") else own)


def _read_count(cells: pd.Series) -> Outcome:
    name, exposures, column = str(cells.name), np.ones(len(cells)), ""
    if len(cells) and isinstance(cells.iloc[0], Exposed):
        column, (counts, exposures) = cells.iloc[0].column, np.array([cell[:2] for cell in cells]).T.copy()
    else:
        counts = as_numbers(cells)
    if wrong := np.count_nonzero((counts < 0) | (counts % 1 != 0) | (counts > _LARGEST_COUNT)):
        raise InputError(
            f"the outcome {name!r} is not a count in {wrong:,} of the rows: counts are whole numbers "
            "from 0 to 10^12. For a rate, give the count and its `exposure=`"
        )
    return CountOutcome(name, counts, exposures=exposures, exposure_name=column)


def _read_ordered(cells: pd.Series) -> Outcome:
    """An ordered category keeps its order, and numbers have their own."""
    distinct = cells.nunique()
    is_ordered = getattr(cells.dtype, "ordered", False)
    keys = cells.cat.codes if is_ordered else pd.Series(np.asarray(cells)).infer_objects()
    if not types.is_numeric_dtype(keys):
        raise InputError(
            f"in what order do {listed(keys.unique(), 8)} come? List them with `levels=`, the lowest first"
        )
    _, firsts, codes = np.unique(keys, return_index=True, return_inverse=True)
    return of_levels(str(cells.name), codes, tuple(_labels(cells, distinct).iloc[firsts].tolist()))


def _is_measurement(cells: pd.Series, distinct: int) -> bool:
    if not types.is_numeric_dtype(cells) or distinct == 2:
        return False
    return distinct > min(MOST_CLASS_CODES, len(cells) // 5) or bool((cells % 1 != 0).any())


def _labels(cells: pd.Series, distinct: int) -> pd.Series:
    """Labels as scikit-learn takes them: of one type, and not fractions if there are more than two."""
    labels = pd.Series(np.asarray(cells)).infer_objects()
    if types.is_numeric_dtype(labels) and (distinct == 2 or (labels % 1 == 0).all()):
        return labels
    return labels.astype(str)


def as_numbers(cells: pd.Series, role: str = "outcome") -> np.ndarray:
    try:
        numbers = np.array(cells.where(cells.notna()).astype(float))
    except (ValueError, TypeError) as error:
        raise InputError(f"the {role} {cells.name!r} is not a number: {error}") from error
    if huge := np.count_nonzero(np.abs(numbers) > _LARGEST_NUMBER):
        raise InputError(
            f"the {role} {cells.name!r} contains infinity or a number beyond 1e100 in {huge} rows"
        )
    return numbers
