"""Terms in order, with the evidence that each adds: a model before it has points."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace

import numpy as np

from evosift.discovery.terms.proposals import Proposal
from evosift.scans.tiling import Coverage
from evosift.stats.evidence import THRESHOLD

_BITS_A_COLUMN = 2.5
"""A search tries many ways to add a column to a true rule, and one often gains a little by chance."""
_BITS_A_LINE = 0.7
"""A table must be this much better than a rule for each further line that it takes to print."""
_SHARE_A_NESTING = 0.02
"""The share of its evidence that a long rule forfeits for each comparison of rules in it, as hard to read."""


@dataclass(frozen=True)
class Plan:
    terms: list[Proposal] = field(default_factory=list)
    bits: np.ndarray = field(default_factory=lambda: np.empty(0))
    ridge: float = 0.3
    """The penalty on the points of tables and grown terms."""

    @property
    def size(self) -> int:
        return sum(term.size for term in self.terms)

    @property
    def columns(self) -> list[Hashable]:
        return list(dict.fromkeys(name for term in self.terms for name in term.columns))

    @property
    def searched_terms(self) -> list[Proposal]:
        return [term for term in self.terms if not term.is_grown]

    @property
    def evidence(self) -> float:
        """That of the best leading part: later, unproven terms do not count against it."""
        return float(np.cumsum(self.bits).max(initial=-np.inf))

    @property
    def merit(self) -> float:
        """Evidence, less the margins that each term, column and line must clear."""
        readability = 1 - _SHARE_A_NESTING * np.array([term.nesting for term in self.terms])
        lines = sum(len(term.rules) - 1 for term in self.terms)
        margins = THRESHOLD * len(self.terms) + _BITS_A_COLUMN * len(self.columns) + _BITS_A_LINE * lines
        return float(np.minimum(self.bits, self.bits * readability).sum() - margins)

    def leading(self, count: int) -> "Plan":
        return replace(self, terms=self.terms[:count], bits=self.bits[:count])

    def prefixes(self) -> list["Plan"]:
        return [self.leading(count) for count in range(1, len(self.terms) + 1)]

    def proven(self) -> "Plan":
        """The leading part whose terms earn their place; at least the first."""
        return max(self.prefixes(), key=lambda plan: plan.merit, default=self)


@dataclass(frozen=True)
class Verdict:
    chosen: Plan = field(default_factory=Plan)
    """Empty when nothing was found."""
    alternatives: list[Plan] = field(default_factory=list)
    evidence: float = 0.0
    coverage: Coverage = field(default_factory=Coverage)
