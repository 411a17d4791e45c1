"""A treatment column's arms, and which of them the others are compared with."""

import re
from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np

from evosift.data.table import Column, Table
from evosift.errors import InputError
from evosift.io.cells.text import value_key
from evosift.outcomes.base import Label
from evosift.wording import listed

MOST_ARMS = 10
_FEWEST_ROWS = 2
_CONTROL_WORDS = (
    {"placebo", "pbo", "sham", "vehicle"},
    {"control", "controls", "ctrl", "ctl", "comparator", "reference"},
    {"obs", "observation", "usual", "standard", "soc", "waitlist", "untreated", "unexposed"},
    {"none", "no", "not", "false"},
)
"""The surest first."""


@dataclass(frozen=True)
class Arms:
    column: Hashable
    labels: tuple[Label, ...]
    """The control arm first."""

    @classmethod
    def read(cls, table: Table, name: Hashable, control: Label | None = None) -> "Arms":
        column, values = table.column(name), table[name]
        codes, sizes = np.unique(values[~np.isnan(values)], return_counts=True)
        if column.kind == "date" or not 2 <= len(codes) <= MOST_ARMS:
            found = "holds dates" if column.kind == "date" else f"has {len(codes):,}"
            raise InputError(f"a treatment needs 2 to {MOST_ARMS} arms, and {name!r} {found}")
        labels = [_label(column, code) for code in codes.tolist()]
        if sizes.min() < _FEWEST_ROWS:
            raise InputError(f"only one row has {labels[sizes.argmin()]!r} as its {name!r}; mend or drop it")
        place = _likely_control(labels) if control is None else _named_control(labels, control, name)
        return cls(name, (labels.pop(place), *labels))

    def codes(self, column: Column) -> list[float]:
        """Each arm as a table with this column holds it; NaN for one that it lacks."""
        if not column.is_text:
            return [float(label) for label in self.labels]
        places = {level: float(place) for place, level in enumerate(column.levels)}
        return [places.get(str(label), np.nan) for label in self.labels]

    def members(self, table: Table) -> np.ndarray:
        """Arms by rows."""
        return table[self.column] == np.array(self.codes(table.column(self.column)))[:, None]


def _label(column: Column, code: float) -> Label:
    if column.is_text:
        return column.levels[int(code)]
    return bool(code) if column.kind == "boolean" else int(code) if code.is_integer() else code


def _likely_control(labels: list[Label]) -> int:
    """The arm whose name says so; the plainest, of `placebo` and `drug + placebo`. Otherwise the first."""
    words = [re.findall(r"[a-z]+", str(label).lower()) for label in labels]
    for signs in _CONTROL_WORDS:
        if places := [place for place, own in enumerate(words) if signs.intersection(own)]:
            return min(places, key=lambda place: sum(word not in signs for word in words[place]))
    return 0


def _named_control(labels: list[Label], control: Label, name: Hashable) -> int:
    if control in labels:
        return labels.index(control)
    keys = [value_key(str(label)) for label in labels]
    if (key := value_key(str(control))) not in keys:
        raise InputError(f"`control=` must be an arm of {name!r}: {listed(labels, MOST_ARMS)}")
    return keys.index(key)
