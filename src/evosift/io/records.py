"""Noticing that one record's values are spread over several rows, as in a REDCap export."""

import re
from collections.abc import Collection, Hashable, Iterable

import numpy as np
import pandas as pd

from evosift.errors import InputError
from evosift.wording import named, quoted


def is_redcap_export(names: Iterable[Hashable]) -> bool:
    """With repeating forms or several events, each of which has a row of its own."""
    return not {"redcap_repeat_instrument", "redcap_event_name"}.isdisjoint(names)


def refuse_split_records(frame: pd.DataFrame, y: pd.Series, unused: Collection[Hashable] = ()) -> None:
    """Leaving out the rows with no outcome must not take whole columns of the other rows' records."""
    filled, has_outcome, names = frame.notna().to_numpy(), y.notna().to_numpy(), frame.columns
    beside, apart = filled[has_outcome].any(axis=0), filled[~has_outcome].any(axis=0)
    is_used = np.array([name not in unused and not str(name).startswith("redcap_") for name in names], bool)
    lost = np.flatnonzero(apart & ~beside & is_used)
    if not len(lost):
        return
    # Rows that merely lack an outcome have the other columns too, and at most some words on why.
    is_split = (beside & ~apart & is_used).any() or any(
        frame.dtypes.iloc[place].kind == "f" for place in lost
    )
    keys = (
        names[place]
        for place in np.flatnonzero(filled.all(axis=0))
        if _links(frame.iloc[:, place], has_outcome)
    )
    key = next(keys, None)
    if is_redcap_export(names) or (is_split and key is not None):
        raise InputError(
            f"each {'record' if key is None else quoted(key)} is spread over several rows, and no row has "
            f"both {quoted(y.name)} and {named('column', names[lost])}; join the rows of each record, "
            f"or drop the column{'s' * (len(lost) > 1)} from X"
        )


def _links(cells: pd.Series, has_outcome: np.ndarray) -> bool:
    """Whether a column names the records, and rows without an outcome belong to those with one."""
    kept, dropped = cells[has_outcome], cells[~has_outcome]
    is_key = kept.is_unique or re.search(r"(id|record|patient|subject)$", str(cells.name), re.IGNORECASE)
    return bool(is_key) and dropped.isin(kept).mean() > 0.5
