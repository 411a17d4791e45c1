"""One round of the search for Boolean rules and tables: scan, evolve subsets, evolve rules."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.random import Generator

from evosift.discovery.catalogue import Catalogue
from evosift.discovery.interactions import Recorder, find_subsets
from evosift.discovery.proposals import Proposal, as_flags
from evosift.discovery.rule_constants import refine
from evosift.discovery.rule_search import search_rules
from evosift.discovery.table_evidence import TABLE_CATEGORIES, TableEvidence
from evosift.rules.expression import And
from evosift.rules.model import Case
from evosift.scans.tiling import Coverage
from evosift.search.baseline import Lines
from evosift.search.budget import Budget
from evosift.search.trees.decoding import decode
from evosift.stats.evidence import THRESHOLD, subset_bits

_TABLES = 4
_MOST_CELLS = 27
_FEWEST_ROWS_A_CELL = 2
_CONTENDER_SHARE = 0.8
"""Only rules with this share of the best one's evidence have their constants refined."""


@dataclass(frozen=True)
class RuleFinder:
    catalogue: Catalogue
    row_weight: float
    """The share of an independent row that each row is worth."""
    rng: Generator
    record: Recorder

    def propose(
        self, labels: np.ndarray, room: int, budget: Budget, needs_lead: bool
    ) -> tuple[list[Proposal], Coverage]:
        """The best rule of each size, and the best tables, for some class codes."""
        conditions, table = self.catalogue.conditions, self.catalogue.table
        if not labels.any() or not len(conditions.coarse) or self.catalogue.bits["rule"] == np.inf:
            return [], Coverage()
        leads = find_subsets(conditions, labels, self.row_weight, budget, self.rng, self.record, needs_lead)
        trees = search_rules(
            conditions, labels, self.row_weight, leads, room, budget, self.rng, self.record, needs_lead
        )
        if trees is None:
            return [], leads.coverage
        scores = trees.front_scores[: trees.front_scores.argmax() + 2]
        proposals = []
        # Single conditions are the catalogue's to offer.
        for size in 2 + np.flatnonzero(np.isfinite(scores[2:])):
            rule, bits = decode(trees.front[size], trees.space), trees.front_bits[size]
            if scores[size] > max(0, _CONTENDER_SHARE * scores.max()):
                rule, bits = refine(rule, bits, table, labels, leads.fitness.evidence)
            proposals.append(Proposal.of_rules([rule], table, bits + self.catalogue.bits["rule"], "rule"))
        subsets = [
            subset for subset in leads.subsets if subset[1:] and _table_size(subset, leads.fitness) <= room
        ]
        # A long rule or table may be two short ones run together, so the best pairs are offered too.
        pairs = [subset for subset in subsets if len(subset) == 2][:2]
        tables = (
            self._table(subset, leads.fitness)
            for subset in dict.fromkeys(subsets[:_TABLES] + pairs)
            if not _has_idle_column(subset, leads.subsets)
        )
        return proposals + list(filter(None, tables)), leads.coverage

    def _table(self, subset: tuple[int, ...], tables: TableEvidence) -> Proposal | None:
        """One case for each cell that has rows, but the largest, which the others are set against."""
        radices = tables.radices[list(subset)]
        cell_of_row = np.ravel_multi_index(tuple(tables.levels[list(subset)]), radices)
        sizes = np.bincount(cell_of_row)
        cells = np.flatnonzero(sizes >= _FEWEST_ROWS_A_CELL)
        if len(cells) < 3:
            return None
        cells = cells[cells != sizes.argmax()]
        bits = float(subset_bits(self.catalogue.conditions.searched_columns, len(subset)))
        return Proposal(
            as_flags(cell_of_row == cells[:, None]),
            frozenset(subset),
            bits + self.catalogue.bits["table"],
            int(_table_size(subset, tables)),
            "table",
            partial(self._cases, subset, np.transpose(np.unravel_index(cells, radices))),
        )

    def _cases(self, subset: tuple[int, ...], cells: np.ndarray) -> Lines:
        """`cells` holds a level of each column, a cell a row."""
        rules = (self.catalogue.conditions.level_rules(column, TABLE_CATEGORIES) for column in subset)
        axes = [[rule.parts if isinstance(rule, And) else (rule,) for rule in axis] for axis in rules]
        return tuple(
            Case(And(tuple(part for axis, level in zip(axes, cell, strict=True) for part in axis[level])), ())
            for cell in cells
        )


def _has_idle_column(subset: tuple[int, ...], bits: dict[tuple[int, ...], float]) -> bool:
    """Whether a smaller table of its columns has clearly more evidence."""
    return any(
        part[1:] and set(part) < set(subset) and bits[part] > bits[subset] + 2 * THRESHOLD for part in bits
    )


def _table_size(subset: tuple[int, ...], tables: TableEvidence) -> float:
    """The conditions that tell a table's cells apart; infinite if it has too many cells to read."""
    levels = tables.radices[list(subset)]
    answers = levels - tables.has_gaps[list(subset)]
    return int((levels - 1).sum()) if answers.prod() <= _MOST_CELLS else np.inf
