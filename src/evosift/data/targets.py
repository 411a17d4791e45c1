"""An outcome that takes more than one column to state: with its time, its exposure, or its levels' order."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from evosift.data.frames import materialised
from evosift.data.table import as_frame
from evosift.errors import InputError
from evosift.io.genotypes import Genotypes
from evosift.io.names import find_columns
from evosift.outcomes.base import Link
from evosift.outcomes.count import Exposed
from evosift.outcomes.follow_up import follow_ups, is_paired, spelled
from evosift.outcomes.kinds import as_numbers, as_series
from evosift.wording import listed, quoted


def state_outcome(
    X: Any,
    y: Any,
    *,
    time: Any = None,
    event: Any = None,
    exposure: Any = None,
    levels: Sequence[Hashable] | None = None,
    known: Sequence[str] = (),
) -> tuple[Any, pd.Series]:
    """X without any column that `time` or `exposure` names, and one series that tells the outcome's kind."""
    is_timed = time is not None or is_paired(y)
    if is_timed + (exposure is not None) + (levels is not None) > 1:
        raise InputError("an outcome takes only one of `time=`, `exposure=` and `levels=`")
    if event is not None and not is_timed:
        raise InputError("`event=` goes with `time=`")
    if time is not None:
        y = as_series(y, "event")
        X, times = _column(X, time, "time", y)
        y = pd.concat([y, times], axis=1)
    if is_timed:
        return X, follow_ups(materialised(y), event, may_swap=time is None, known=known)
    y = as_series(y)
    if exposure is not None:
        X, exposures = _column(X, exposure, "exposure", y)
        return X, _exposed(y, exposures)
    return X, y if levels is None else _in_order(y, levels)


def _column(X: Any, given: Any, role: str, y: pd.Series) -> tuple[Any, pd.Series]:
    if isinstance(given, str):
        if given == y.name:
            raise InputError(f"column {quoted(given)} is the outcome, so it cannot also be the {role}")
        frame = X.people if isinstance(X, Genotypes) else as_frame(X)
        name = frame.columns[find_columns([given], list(frame.columns))[0]]
        given = frame[name]
        if not isinstance(X, Genotypes):
            X = frame.drop(columns=[name])
        elif name in X.covariate_names:
            X = replace(X, covariate_names=[other for other in X.covariate_names if other != name])
            X = X.noting(f"{quoted(name)} is the {role}, so it is no covariate.")
    if np.shape(given) not in ((len(y),), (len(y), 1)):
        raise InputError(f"`{role}=` must name a column, or have one value for each of the {len(y):,} rows")
    return X, as_series(given, role)


def _exposed(y: pd.Series, exposures: pd.Series) -> pd.Series:
    """A row with no exposure and no event says nothing, and becomes a gap."""
    counts, amounts, name = as_numbers(y), as_numbers(exposures, "exposure"), str(exposures.name)
    if wrong := np.count_nonzero((amounts < 0) | ((amounts == 0) & (counts > 0))):
        raise InputError(
            f"the exposure {quoted(name)} is negative, or 0 beside an event, in {wrong:,} of the rows"
        )
    pairs = zip(counts.tolist(), amounts.tolist(), (amounts > 0) & ~np.isnan(counts), strict=True)
    cells = [Exposed(count, amount, name) if is_known else None for count, amount, is_known in pairs]
    return pd.Series(cells, name=y.name, dtype=object)


def _in_order(y: pd.Series, levels: Sequence[Hashable]) -> pd.Series:
    """Levels match whatever their case, and a number matches its text. Those that no row has are dropped."""
    seen, keys = y.dropna().unique().tolist(), [spelled(level).casefold() for level in levels]
    if isinstance(levels, str) or len(set(keys)) < max(len(keys), 2):
        raise InputError("`levels=` must list two or more different values, the lowest first")
    if others := [value for value in seen if spelled(value).casefold() not in keys]:
        raise InputError(f"{quoted(y.name)} also holds {listed(others)}, which `levels=` does not list")
    places = {value: keys.index(spelled(value).casefold()) for value in seen}
    labels = {place: value for value, place in reversed(places.items())}
    cells = y.astype(object).map({value: labels[place] for value, place in places.items()})
    return pd.Series(pd.Categorical(cells, [labels[place] for place in sorted(labels)], True), name=y.name)


def link_column(link: Link | None) -> dict[str, str]:
    """The name that a model's `time` or `exposure` had in training."""
    return {"time" if link.marks else "exposure": link.column} if link and link.column else {}


def restate_outcome(
    link: Link | None, X: Any, y: Any, *, time: Any = None, event: Any = None, exposure: Any = None
) -> pd.Series:
    """The outcome of new rows, as a model with this link takes it."""
    usual = link_column(link)
    given = {role: cells for role, cells in (("time", time), ("exposure", exposure)) if cells is not None}
    if wrong := [role for role in given if role not in usual] + ["event"] * (
        event is not None and "time" not in usual
    ):
        raise InputError(f"the model was fitted without `{wrong[0]}=`, so it cannot be tested with one")
    if is_paired(y) and "time" not in usual:
        raise InputError("the model is not of the time to an event, so its outcome must be one column")
    roles = given if is_paired(y) else usual | given
    return state_outcome(X, y, event=event, known=link.events if link else (), **roles)[1]
