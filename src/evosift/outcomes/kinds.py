"""Deciding which kind of outcome a column is, for every command and estimator."""

from typing import Any, Literal, get_args

import numpy as np
import pandas as pd
from pandas.api import types

from evosift.errors import InputError
from evosift.outcomes.base import Label, Link, Outcome
from evosift.outcomes.multiclass import of_classes
from evosift.outcomes.numeric import NumericOutcome
from evosift.outcomes.survival import SurvivalOutcome

Task = Literal["auto", "classes", "number", "survival"]

MOST_CLASS_CODES = 15
"""Whole numbers with more different values than this are a count or a measurement."""
_LARGEST_NUMBER = 1e100


def read_outcome(y: Any, task: Task = "auto") -> Outcome:
    """With `auto`, text, two values and a few whole numbers are classes; other numbers are a number."""
    if task not in get_args(Task):
        raise InputError(f"task must be 'auto', 'classes', 'number' or 'survival', not {task!r}")
    cells = as_series(y)
    name = str(cells.name)
    if gaps := int(cells.isna().sum()):
        raise InputError(f"the outcome {name!r} contains NaN or gaps in {gaps:,} rows; leave those rows out")
    if task == "survival":
        return SurvivalOutcome.read(cells)
    if types.is_datetime64_any_dtype(cells) or types.is_timedelta64_dtype(cells):
        raise InputError(f"the outcome {name!r} holds dates or times; turn them into numbers or classes")
    distinct = cells.nunique()
    if task == "number" or (task == "auto" and _is_measurement(cells, distinct)):
        return NumericOutcome(name, _numbers(cells))
    codes, classes = pd.factorize(_labels(cells, distinct), sort=True)
    return of_classes(name, codes, tuple(classes.tolist()))


def saved_outcome(name: str, classes: tuple[Label, ...] | None, link: Link | None = None) -> Outcome:
    """The outcome, without rows, that a saved model predicts."""
    if link:
        return SurvivalOutcome.saved(name, link)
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
    return series.reset_index(drop=True).infer_objects().rename(name if own in (None, "") else own)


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


def _numbers(cells: pd.Series) -> np.ndarray:
    try:
        numbers = np.array(cells, float)
    except (ValueError, TypeError) as error:
        raise InputError(f"the outcome {cells.name!r} is not a number: {error}") from error
    if huge := np.count_nonzero(np.abs(numbers) > _LARGEST_NUMBER):
        raise InputError(
            f"the outcome {cells.name!r} contains infinity or a number beyond 1e100 in {huge} rows"
        )
    return numbers
