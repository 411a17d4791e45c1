"""The columns that a user names, in settings and in X."""

from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer

from evosift.data.table import has_column_names
from evosift.errors import InputError, require_columns


def positions(wanted: Any, names: Sequence[Any], setting: str) -> list[int]:
    """The positions of columns given by name, by position or as a mask."""
    items: list[Any] = [] if wanted is None else [wanted] if np.isscalar(wanted) else list(wanted)
    if items and all(isinstance(item, bool | np.bool_) for item in items):
        if len(items) != len(names):
            raise InputError(f"{setting} is a mask of {len(items)}, but X has {len(names)} columns")
        return np.flatnonzero(items).tolist()
    known = {name: position for position, name in enumerate(names)} if items else {}
    found = []
    for item in items:
        if not np.isscalar(item) and not isinstance(item, tuple):
            raise InputError(f"{setting} must hold names or positions of columns, not {item!r}")
        if item in known or not isinstance(item, Integral):
            require_columns([item], known)
            found.append(known[item])
        elif -len(names) <= int(item) < len(names):
            found.append(int(item) % len(names))
        else:
            raise InputError(f"{setting} has position {item}, but X has {len(names)} columns")
    return found


def groups_of(feature_groups: Any, names: Sequence[Any]) -> list[list[int]]:
    """Lists of positions, from lists of columns or from a mapping to such lists."""
    groups = feature_groups.values() if isinstance(feature_groups, Mapping) else feature_groups
    found = []
    for group in [] if groups is None else groups:
        if isinstance(group, str) or not isinstance(group, Iterable):
            raise InputError(
                f"feature_groups must hold lists of columns, such as [['a', 'b']], not {group!r}"
            )
        found.append(positions(group, names, "feature_groups"))
    return found


def refuse_named_columns(estimator: Any, fixed: set[Any]) -> None:
    """A transformer that names its columns fails on subsets without them, or reads the wrong ones."""
    for part in [estimator, *estimator.get_params().values()]:
        for name, _, columns in part.transformers if isinstance(part, ColumnTransformer) else ():
            if callable(columns) or (isinstance(columns, slice) and columns == slice(None)):
                continue
            listed = [columns] if isinstance(columns, slice) or np.isscalar(columns) else list(columns)
            if not all(isinstance(column, str) and column in fixed for column in listed):
                raise InputError(
                    f"the ColumnTransformer's step {name!r} names columns that a subset may lack; choose "
                    "them by dtype with make_column_selector, or list them in fixed_features"
                )


def unchecked_names(X: Any) -> list[Any]:
    """X's column names if they are not text, as scikit-learn compares only those that are."""
    names = list(X.columns) if has_column_names(X) else []
    return [] if all(isinstance(name, str) for name in names) else names


def refuse_moved_columns(fitted: list[Any], X: Any) -> None:
    """Columns are taken by position, so the `unchecked_names` of new rows must be the `fitted` ones."""
    for seen, given in zip(fitted, unchecked_names(X), strict=False):
        if seen != given and not (pd.isna(seen) and pd.isna(given)):
            raise InputError(
                f"X has the column {given!r} where it had {seen!r} in fit; keep the same columns in order"
            )
