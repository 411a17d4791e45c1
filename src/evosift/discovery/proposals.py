"""Terms that the search proposes, and the prefix code by which each pays for having been searched for."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

import numpy as np

from evosift.caching import cached_property
from evosift.data.binning import Binned
from evosift.data.table import Table
from evosift.rules.expression import Rule, conditions, holds
from evosift.rules.model import Case
from evosift.search.baseline import Lines
from evosift.stats.evidence import THRESHOLD
from evosift.stats.selective import chi_squared

Family = Literal["single", "product", "formula", "rule", "table", "global", "with covariate"]

_SHARES: dict[Family, float] = {
    "single": 0.55,
    "product": 0.3,
    "formula": 0.02,
    "rule": 0.04,
    "table": 0.02,
    "global": 0.07,
    "with covariate": 0.15,
}
"""How the chance of a false finding is shared out. The commonest kinds of effect get the shortest codes."""


@dataclass(eq=False)
class Proposal:
    features: np.ndarray
    """What is fitted and tested, as float32 features by rows: one, except for a table."""
    columns: frozenset[int]
    bits: float
    """The length of its code."""
    size: int
    """The conditions that it adds to a model."""
    family: Family
    build: Callable[[], Lines]
    """Most proposals are never chosen, so their lines are made only on demand."""

    @cached_property
    def lines(self) -> Lines:
        return self.build()

    @property
    def is_boolean(self) -> bool:
        return self.family in ("rule", "table")

    @property
    def is_logical(self) -> bool:
        """Whether it joins conditions on several columns, whichever family proposed it."""
        return len(self.columns) > 1 and not self.is_sloped

    @cached_property
    def is_sloped(self) -> bool:
        return bool(self.features.min() < 0)

    @classmethod
    def of_rules(
        cls, rules: list[Rule], table: Table, bits: float, family: Family, size: int | None = None
    ) -> "Proposal":
        """One rule, or the cells of a table."""
        mentions = [table.positions[name] for rule in rules for name, _ in conditions(rule)]
        features = as_flags(np.array([holds(rule, table) for rule in rules]))
        lines = tuple(Case(rule, ()) for rule in rules)
        return cls(features, frozenset(mentions), bits, size or len(mentions), family, lambda: lines)


Terms = tuple[Proposal, ...]


def as_flags(truths: np.ndarray) -> np.ndarray:
    """Yes/no features, on the scale of `scaled_units`."""
    return truths * np.float32(2)


def as_slopes(values: np.ndarray) -> np.ndarray:
    """Each row of `values` with mean 0 and variance 1."""
    centred = values - values.sum(axis=-1, keepdims=True) / values.shape[-1]
    spread = np.sqrt(np.vecdot(centred, centred) / values.shape[-1])[..., None]
    centred *= 1 / (spread + (spread == 0))
    return centred.astype(np.float32, copy=False)


def columns_in(terms: Terms) -> frozenset[int]:
    return frozenset().union(*(term.columns for term in terms))


def size_of(terms: Terms) -> int:
    return sum(term.size for term in terms)


def family_bits(binned: Binned, searched_columns: int, has_covariates: bool) -> dict[Family, float]:
    """The length of each family's code. A family that has no candidates gives up its share."""
    shares = {
        family: share for family, share in _SHARES.items() if has_covariates or family != "with covariate"
    }
    if searched_columns == 1:
        absent = {"product", "formula", "global"} | ({"rule", "table"} if binned.bins[0] <= 2 else set())
        shares = {family: share for family, share in shares.items() if family not in absent}
    total = sum(shares.values())
    return {
        family: float(np.log2(total / shares[family])) if family in shares else np.inf for family in _SHARES
    }


def price(proposal: Proposal, degrees: int) -> float:
    """The gain in log-likelihood at which a term has just the evidence needed, less that threshold."""
    return _price(int(10 * (float(proposal.bits) + THRESHOLD) + 0.5), len(proposal.features) * degrees)


@lru_cache(4096)
def _price(tenths_of_bits: int, degrees: int) -> float:
    return float(chi_squared(tenths_of_bits / 10, degrees) / 2 - THRESHOLD * np.log(2))
