"""Columns that must not be searched, because they name rows rather than describe them."""

import re
from collections.abc import Collection, Hashable, Mapping

import numpy as np

from evosift.data.binning import MAX_LEVELS
from evosift.data.table import Column, Table
from evosift.wording import listed

_FEWEST_FOR_IDENTIFIER = 20
_PERSON = (
    "(patient|pat|subject|subj|usubj|participant|respondent|person|individual|animal|donor|user|customer)"
)
_NUMBER = "(id|identifier|no|nr|nbr|num|number|code|key|name)"
_NAMES_A_PERSON = re.compile(f"id|pid|iid|ptid|mrn|{_PERSON}{_NUMBER}?")
_NAMES_A_ROW = re.compile(f"index|idx|unnamed0|(row|record|case|sample|serial|accession){_NUMBER}?")
_NAMES_A_KEY = re.compile(r"([\W_](id|Id|ID)|[a-z](Id|ID))$")
_NAMES_A_MEASURE = re.compile(r"(?<![a-z])(year|month|week|day|hour|minute|time|age|dose)s?(?![a-z])")


def names_a_person(name: Hashable) -> bool:
    return bool(_NAMES_A_PERSON.fullmatch(_letters(name)))


def names_a_key(name: Hashable) -> bool:
    """Whether a name ends as `visit_id` or `VisitID` does."""
    return bool(_NAMES_A_KEY.search(str(name)))


def unusable_columns(table: Table, vouched: Collection[Hashable] = ()) -> dict[Hashable, str]:
    """The reason for leaving out each such column. One that is `vouched` for need only vary."""
    ordered = np.sort(table.values, axis=1)
    present = table.rows - np.isnan(ordered).sum(axis=1)
    distinct = (ordered[:, 1:] > ordered[:, :-1]).sum(axis=1) + (present > 0)
    is_whole = (ordered[:, :_FEWEST_FOR_IDENTIFIER] == ordered[:, :_FEWEST_FOR_IDENTIFIER].round()).all(
        axis=1
    )
    suspects = (distinct <= 1) | (is_whole & (distinct > np.minimum(present / 4, MAX_LEVELS)))
    reasons = {}
    for position in np.flatnonzero(suspects):
        column, values = table.columns[position], table.values[position]
        if column.name in vouched and distinct[position] > 1 and len(column.levels) <= MAX_LEVELS:
            continue
        if reason := _reason(column, values[~np.isnan(values)], distinct[position], table.rows):
            reasons[column.name] = reason
    return reasons


def left_out_notes(reasons: Mapping[Hashable, str]) -> list[str]:
    """One sentence for each reason, however many columns share it."""
    by_reason: dict[str, list[Hashable]] = {}
    for name, reason in reasons.items():
        by_reason.setdefault(reason, []).append(name)
    return [
        f"Left out {listed(names, most=8)}: {reason.replace('it ', 'each ', 1) if names[1:] else reason}."
        for reason, names in by_reason.items()
    ]


def _reason(column: Column, values: np.ndarray, distinct: int, rows: int) -> str | None:
    if distinct == 0:
        return "it is empty"
    if distinct == 1:
        return "it has one value" if len(values) == rows else None
    if distinct < _FEWEST_FOR_IDENTIFIER:
        return None
    if column.kind == "category" and distinct > min(len(values) / 2, MAX_LEVELS):
        return "it looks like an identifier or free text"
    if (
        column.kind == "number"
        and (values == values.round()).all()
        and _numbers_rows(column.name, values, distinct)
    ):
        return "it looks like a row number or an identifier"
    return None


def _numbers_rows(name: Hashable, values: np.ndarray, distinct: int) -> bool:
    if _NAMES_A_MEASURE.search(str(name).lower()):
        return False
    is_named_so = names_a_person(name) or names_a_key(name) or bool(_NAMES_A_ROW.fullmatch(_letters(name)))
    if is_named_so and distinct > len(values) / 2:
        return True
    moves = np.diff(values)
    # Counting up by one, perhaps starting again where files were joined.
    if np.mean(np.abs(moves) == 1) > 0.9 and abs(np.sign(moves).mean()) > 0.9:
        return True
    # Measurements that fill a grid this closely would repeat by chance. A designed grid has wider steps.
    steps, is_in_row_order = np.diff(np.unique(values)), abs(np.sign(moves).mean()) > 0.98
    return (
        distinct >= 0.98 * len(values)
        and steps.min() == 1
        and np.median(steps) <= (10 if is_in_row_order else 1)
    )


def _letters(name: Hashable) -> str:
    return re.sub(r"[\W_]", "", str(name)).lower()
