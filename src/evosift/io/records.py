"""Noticing that one record's values are spread over several rows, as in a REDCap export."""

from collections.abc import Hashable

import numpy as np
import pandas as pd

from evosift.errors import InputError
from evosift.wording import named, quoted

REPEAT_MARK = "redcap_repeat_instrument"


def refuse_split_records(frame: pd.DataFrame, has_outcome: np.ndarray, target: Hashable) -> None:
    """Leaving out the rows with no outcome must not take whole columns of the other rows' records."""
    filled = frame.notna().to_numpy()
    beside, apart = filled[has_outcome].any(axis=0), filled[~has_outcome].any(axis=0)
    names = frame.columns
    lost = [name for name in names[apart & ~beside] if not str(name).startswith("redcap_")]
    # Rows that merely lack an outcome still have the other columns.
    if not lost or not (REPEAT_MARK in names or np.count_nonzero(beside & ~apart) > 1):
        return
    for place in np.flatnonzero(filled.all(axis=0)):
        kept, dropped = frame.iloc[has_outcome, place], frame.iloc[~has_outcome, place]
        if kept.nunique() > max(2, len(kept) / 20) and dropped.isin(kept).mean() > 0.8:
            raise InputError(
                f"each {quoted(names[place])} is spread over several rows, and no row has both "
                f"{quoted(target)} and {named('column', lost)}; join the rows of each record, "
                "or set those columns aside with `text=`"
            )
