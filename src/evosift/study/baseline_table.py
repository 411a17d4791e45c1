"""A paper's "Table 1": each column in all rows and by outcome, with its gaps."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np

from evosift.data.dataset import Dataset
from evosift.data.profiles import Profile
from evosift.data.table import Column
from evosift.rules.model import Model

MOST_COLUMNS, _MOST_GROUPS = 100, 6


@dataclass(frozen=True)
class TableOne:
    groups: dict[str, int]
    """All rows, then those of each outcome or of each arm of a trial, with their number."""
    profiles: dict[Column, tuple[Profile, ...]]
    """One for each group."""
    left_off: int


def describe_rows(dataset: Dataset, model: Model) -> TableOne:
    """The model's columns come first. Rows are counted as they are, without weights."""
    own = dataset.source.read(model.columns)
    others: list[Hashable] = [name for name in dataset.table.positions if name not in own.positions]
    rest = dataset.table.only(others[: max(MOST_COLUMNS - len(own.columns), 0)])
    labels, codes = dataset.outcome.described_groups()
    masks = {"all rows": np.ones(len(dataset), bool)}
    if arms := dataset.arms:
        masks |= dict(
            zip((f"{arms.column} = {arm}" for arm in arms.labels), arms.members(dataset.table), strict=True)
        )
    elif len(labels) <= _MOST_GROUPS:
        masks |= {label: codes == code for code, label in enumerate(labels) if (codes == code).any()}
    profiles = {}
    for table in (own, rest):
        for column, values in zip(table.columns, table.values, strict=True):
            if arms and column.name == arms.column:
                continue
            whole = Profile.of(column, values)
            profiles[column] = (whole, *(whole.on(values[mask]) for mask in list(masks.values())[1:]))
    sizes = {label: int(mask.sum()) for label, mask in masks.items()}
    return TableOne(sizes, profiles, len(others) - len(rest.columns))
