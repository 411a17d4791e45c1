"""The numbers that a slope multiplies. Each is finite for every row, whatever the row holds."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np

from evosift.caching import cached_property
from evosift.data.table import UNSEEN, Table
from evosift.rules.expression import Rule, Variable, conditions, total


@dataclass(frozen=True)
class Formula:
    """`(added - subtracted) / divisor`, most often one column alone. A rule counts 1 where it holds.

    A date, or an ordered category with its place in `levels` as its value, only ever stands alone.
    """

    added: tuple[Variable | Rule, ...]
    subtracted: tuple[Variable, ...] = ()
    divisor: Variable | None = None

    @property
    def mentions(self) -> list[Hashable]:
        """Each mention of a column."""
        names: list[Hashable] = []
        for part in (*self.added, *self.subtracted, *([self.divisor] if self.divisor else [])):
            names += [part.column] if isinstance(part, Variable) else [name for name, _ in conditions(part)]
        return names

    @cached_property
    def column(self) -> Hashable | None:
        """The name of the column, if it stands alone."""
        first, *others = self.added
        is_alone = not (others or self.subtracted or self.divisor)
        return first.column if is_alone and isinstance(first, Variable) else None

    @property
    def is_count(self) -> bool:
        """Whether it only counts the rules that hold, and so never meets a gap."""
        return not (self.subtracted or self.divisor or any(isinstance(part, Variable) for part in self.added))

    def values(self, table: Table) -> np.ndarray:
        """NaN where a column has a gap or an unseen category, or the divisor is not above 0."""
        first = self.added[0]
        if self.column is not None and not table.column(self.column).is_text:
            return table[self.column]
        with np.errstate(all="ignore"):
            values = total(self.added, table) - total(self.subtracted, table)
            if self.divisor:
                values /= np.where(table[self.divisor.column] > 0, table[self.divisor.column], np.nan)
        if isinstance(first, Variable) and table.column(first.column).is_text:
            values[values == UNSEEN] = np.nan
        return values


@dataclass(frozen=True)
class Amount:
    """How many steps of `per` a formula lies from `origin`. It is flat outside `low` to `high`.

    A plain slope has `origin` 0, a bend above a knot has it at `low`, and a bend below a knot has it at
    `high`, with a negative `per`. The factors of a product have it near their middle.
    """

    formula: Formula
    low: float
    high: float
    typical: float
    """What a gap counts as; from `low` to `high`."""
    origin: float = 0.0
    per: float = 1.0
    is_logarithmic: bool = False
    """Whether it counts doublings from `origin` instead; `low` and `origin` are then above 0."""

    def units(self, table: Table) -> np.ndarray:
        return self.units_at(self.formula.values(table))

    def units_at(self, values: np.ndarray) -> np.ndarray:
        """For given values of the formula."""
        values = np.minimum(np.maximum(values, self.low), self.high)
        values[np.isnan(values)] = self.typical
        return np.log2(values / self.origin) if self.is_logarithmic else (values - self.origin) / self.per
