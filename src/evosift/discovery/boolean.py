"""One round of the search for Boolean rules and tables: scan, evolve subsets, evolve rules."""

from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.random import Generator

from evosift.discovery.catalogue import Catalogue
from evosift.discovery.interactions import Recorder, find_subsets
from evosift.discovery.proposals import Proposal
from evosift.discovery.rule_constants import refine
from evosift.discovery.rule_search import search_rules
from evosift.discovery.table_evidence import TABLE_CATEGORIES, TableEvidence
from evosift.rules.expression import And, holds
from evosift.scans.tiling import Coverage
from evosift.search.budget import Budget
from evosift.search.trees.decoding import decode
from evosift.stats.evidence import subset_bits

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

    def propose(self, labels: np.ndarray, room: int, budget: Budget) -> tuple[list[Proposal], Coverage]:
        """The best rule of each size, and the best tables, for some class codes."""
        conditions, table = self.catalogue.conditions, self.catalogue.table
        if not labels.any() or not len(conditions.coarse) or self.catalogue.bits["rule"] == np.inf:
            return [], Coverage()
        leads = find_subsets(conditions, labels, self.row_weight, budget, self.rng, self.record)
        trees = search_rules(conditions, labels, self.row_weight, leads, room, budget, self.rng, self.record)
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
        tables = (self._table(subset, leads.fitness) for subset in dict.fromkeys(subsets[:_TABLES] + pairs))
        return proposals + list(filter(None, tables)), leads.coverage

    def _table(self, subset: tuple[int, ...], tables: TableEvidence) -> Proposal | None:
        """One case for each cell that has rows, but the largest, which the others are set against."""
        conditions, binned = self.catalogue.conditions, self.catalogue.binned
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
                parts = [
                    part for rule, _ in cell for part in (rule.parts if isinstance(rule, And) else [rule])
                ]
                cells.append(And(tuple(parts)) if len(parts) > 1 else parts[0])
                truths.append(truth)
        if len(cells) < 3:
            return None
        cells.pop(int(np.sum(truths, axis=1).argmax()))
        bits = float(subset_bits(conditions.searched_columns, len(subset))) + self.catalogue.bits["table"]
        return Proposal.of_rules(cells, binned.table, bits, "table", int(_table_size(subset, tables)))


def _table_size(subset: tuple[int, ...], tables: TableEvidence) -> float:
    """The conditions that tell a table's cells apart; infinite if it has too many cells to read."""
    levels = tables.radices[list(subset)]
    answers = levels - tables.has_gaps[list(subset)]
    return int((levels - 1).sum()) if answers.prod() <= _MOST_CELLS else np.inf
