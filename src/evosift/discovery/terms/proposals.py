"""Terms that a search proposes, before they have points."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np

from evosift.data.table import Table
from evosift.discovery.table_evidence import TABLE_CATEGORIES, TableEvidence
from evosift.rules.expression import And, Compare, Not, Operand, Or, Rule, Variable, columns_of, holds
from evosift.rules.expression import conditions as mentions
from evosift.search.conditions import Conditions
from evosift.stats.evidence import subset_bits

# The kinds of finding share one prefix code: 1/2 + 1/4 + 1/8 + 1/8.
TREE_BITS, TABLE_BITS, SUM_BITS, TREND_BITS = 1.0, 2.0, 3.0, 3.0
LONG_RULE = 5
_MOST_CELLS = 27
_FEWEST_ROWS_A_CELL = 2


@dataclass(frozen=True, eq=False)
class Proposal:
    rules: tuple[Rule, ...]
    """One rule, or the cells of a table."""
    truths: np.ndarray
    """Rules by rows."""
    bits: float
    """The length of its code."""
    size: int
    """The conditions that it adds to a model."""
    is_grown: bool = False
    """Whether it is one greedy step among many, rather than the winner of a search."""

    @property
    def is_table(self) -> bool:
        return len(self.rules) > 1

    @cached_property
    def columns(self) -> list[Hashable]:
        return columns_of(*self.rules)

    @cached_property
    def nesting(self) -> int:
        """In a long rule, the comparisons between rules."""
        return _nesting(self.rules[0]) if self.size >= LONG_RULE else 0

    @classmethod
    def of(
        cls, rules: list[Rule], table: Table, bits: float, size: int, is_grown: bool = False
    ) -> "Proposal":
        return cls(tuple(rules), np.array([holds(rule, table) for rule in rules]), bits, size, is_grown)


def _nesting(operand: Operand) -> int:
    match operand:
        case Compare(left, _, right):
            inner = [part for part in left + right if not isinstance(part, Variable | float)]
            return bool(inner) + sum(map(_nesting, inner))
        case And(parts) | Or(parts):
            return sum(map(_nesting, parts))
        case Not(rule):
            return _nesting(rule)
    return 0


def tree_proposal(rule: Rule, bits: float, table: Table) -> Proposal:
    """`bits` is the length of the tree's own code."""
    return Proposal.of([rule], table, bits + TREE_BITS, size=sum(1 for _ in mentions(rule)))


def table_size(subset: tuple[int, ...], tables: TableEvidence) -> float:
    """The conditions that tell a table's cells apart; infinite if it has too many cells to read."""
    levels = tables.radices[list(subset)]
    answers = levels - tables.has_gaps[list(subset)]
    return int((levels - 1).sum()) if answers.prod() <= _MOST_CELLS else np.inf


def table_proposal(subset: tuple[int, ...], tables: TableEvidence, conditions: Conditions) -> Proposal:
    """One case for each cell that has rows."""
    binned = conditions.binned
    level_of_bin = binned.level_of_bin(TABLE_CATEGORIES)
    axes = []
    for column in subset:
        levels = level_of_bin[binned.starts[column] : binned.starts[column + 1]]
        present = [*range(levels.max() + 1), *([-1] if binned.gaps[column] else [])]
        rules = [conditions.rule(column, np.flatnonzero(levels == level)) for level in present]
        axes.append([(rule, holds(rule, binned.table)) for rule in rules])
    cells, truths = [], []
    for cell in product(*axes):
        truth = np.logical_and.reduce([truth for _, truth in cell])
        if truth.sum() >= _FEWEST_ROWS_A_CELL:
            parts = [part for rule, _ in cell for part in (rule.parts if isinstance(rule, And) else [rule])]
            cells.append(And(tuple(parts)) if len(parts) > 1 else parts[0])
            truths.append(truth)
    bits = float(subset_bits(conditions.searched_columns, len(subset))) + TABLE_BITS
    return Proposal(
        tuple(cells), np.array(truths).reshape(-1, binned.table.rows), bits, int(table_size(subset, tables))
    )
