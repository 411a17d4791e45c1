"""Noticing that a table has several rows for each patient when nobody said so."""

import re
from collections.abc import Hashable, Sequence
from dataclasses import replace

import numpy as np
from scipy.special import chdtrc

from evosift.data.table import Column, Table
from evosift.data.usable import names_a_key, names_a_person
from evosift.errors import InputError
from evosift.outcomes.base import Outcome
from evosift.stats.variance import MeanSquares

_FEWEST_NAMED, _FEWEST_UNNAMED = 8, 20
_MOST_VISITS = 12
_CHANCE = 1e-3
_COLUMNS_TRIED = 50
_STEPS_ALLOWED = 3


def refuse_hidden_groups(
    table: Table, outcome: Outcome, repeats: np.ndarray | None, explained: Sequence[Hashable] = ()
) -> None:
    """Stop at what looks like a repeated identifier that the outcome follows, unless it is `explained`."""
    # Rows pasted in twice are already kept together, and would make any identifier look repeated.
    rows = slice(None) if repeats is None else np.sort(np.unique(repeats, return_index=True)[1])
    table, y = Table(table.columns, table.values[:, rows]), outcome.summary()[1][rows]
    is_whole = ((table.values == np.round(table.values)) | np.isnan(table.values)).all(axis=1)
    for position in np.flatnonzero(is_whole):
        column = table.columns[position]
        if column.name not in explained and _is_followed_identifier(table, column, y.astype(float)):
            raise InputError(
                f"column {column.name!r} looks like an identifier with several rows each, and "
                f"{outcome.name!r} follows it, which would inflate the result: name it with `groups=` "
                "to keep its rows together; if the rows are independent, search it with `use=` "
                "or drop the column from X"
            )


def _is_followed_identifier(table: Table, column: Column, y: np.ndarray) -> bool:
    if column.kind not in ("number", "category"):
        return False
    values = table[column.name]
    sizes = np.unique(values[~np.isnan(values)], return_counts=True)[1]
    # A few plain words under a name such as `animal` are kinds, not individuals.
    are_kinds = (
        len(sizes) < _FEWEST_UNNAMED and column.is_text and not re.search(r"\d", "".join(column.levels))
    )
    if names_a_person(column.name) and not are_kinds:
        return len(sizes) >= _FEWEST_NAMED and _agreement(values, y) > 0
    if len(sizes) < _FEWEST_UNNAMED or sizes[sizes > 1].sum() < table.rows / 2:
        return False
    # Categories fill up by chance. Visits are planned, so their numbers vary less than Poisson's, or they are
    # filed together; but so are an experiment's treatments, and the two count as one sign.
    is_even = chdtrc(len(sizes) - 1, len(sizes) * sizes.var() / sizes.mean()) > 1 - _CHANCE**2
    is_sorted = np.count_nonzero(np.diff(values[~np.isnan(values)])) < 1.1 * len(sizes)
    signs = [names_a_key(column.name), sizes.mean() <= _MOST_VISITS, is_even or is_sorted]
    if not any(signs) or not _agreement(values, y):
        return False
    is_number = column.kind == "number"
    others = (table[other.name] for other in table.columns[:_COLUMNS_TRIED] if other is not column)
    # A patient's sex, birth date and so on come along with the identifier.
    carries = sum(_agreement(values, other, beyond_trend=is_number) > 0.8 for other in others) >= 2
    return bool(sum(signs) + carries >= 2) and (carries or _agreement(values, y, beyond_trend=is_number) > 0)


def _agreement(keys: np.ndarray, values: np.ndarray, beyond_trend: bool = False) -> float:
    """The intraclass correlation of values that share a key; 0 unless it is clearly above chance.

    Beyond the trend, a key is only compared with the next one: a true measurement, such as age, acts
    smoothly or in a few steps, while neighbouring identifiers have nothing in common.
    """
    known = np.isfinite(keys) & np.isfinite(values)
    _, level, sizes = np.unique(keys[known], return_inverse=True, return_counts=True)
    values, spare = values[known], known.sum() - len(sizes)
    if len(sizes) < _FEWEST_NAMED or spare < _FEWEST_NAMED or np.ptp(values) == 0:
        return 0.0
    values = (values - values.min()) / np.ptp(values)
    squares = MeanSquares.of(values, level)
    if beyond_trend:
        jumps = np.sort(np.diff(squares.means) ** 2 / (1 / sizes[1:] + 1 / sizes[:-1]))
        between = float(jumps[:-_STEPS_ALLOWED].mean())
        # A steady trend has small, even jumps, which must not count as differences between neighbours.
        squares = replace(squares, between=between if between > values.var() / 20 else 0.0)
    return squares.correlation if squares.p_value < _CHANCE and squares.correlation > 0.05 else 0.0
