"""One round of the search for interactions: scan, evolve subsets, evolve rules."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from evosift.discovery.interactions import Recorder, find_subsets
from evosift.discovery.rule_constants import refine
from evosift.discovery.rule_search import search_rules
from evosift.discovery.terms.proposals import Proposal, table_proposal, table_size, tree_proposal
from evosift.scans.tiling import Coverage
from evosift.search.budget import Budget
from evosift.search.conditions import Conditions
from evosift.search.response import Response
from evosift.search.trees.decoding import decode

_TABLES = 3
_CONTENDER_SHARE = 0.8
"""Only rules with this share of the best one's evidence have their constants refined."""


@dataclass(frozen=True)
class Proposer:
    conditions: Conditions
    outcome: Response
    rng: Generator
    record: Recorder

    def propose(
        self, expected: np.ndarray | None, room: int, budget: Budget, floor: float = -np.inf
    ) -> tuple[list[Proposal], Coverage]:
        """The best rule of each size and the best tables, above `floor` bits, for what `expected` leaves."""
        labels, evidence_weights = (
            self.outcome.unexplained(expected, self.rng),
            float(self.outcome.evidence_weights.mean()),
        )
        if not labels.any():
            return [], Coverage()
        table = self.conditions.binned.table
        leads = find_subsets(self.conditions, labels, evidence_weights, budget, self.rng, self.record)
        trees = search_rules(
            self.conditions, labels, evidence_weights, leads, room, budget, self.rng, self.record
        )
        scores = trees.front_scores[: trees.front_scores.argmax() + 2]
        proposals = []
        for size in 1 + np.flatnonzero(scores[1:] > floor):
            rule, bits = decode(trees.front[size], trees.space), trees.front_bits[size]
            if scores[size] > max(0, _CONTENDER_SHARE * scores.max()):
                rule, bits = refine(rule, bits, table, labels, leads.fitness.evidence)
            proposals.append(tree_proposal(rule, bits, table))
        subsets = [
            subset
            for subset, bits in leads.subsets.items()
            if bits > floor and 1 < table_size(subset, leads.fitness) <= room
        ]
        tables = [table_proposal(subset, leads.fitness, self.conditions) for subset in subsets[:_TABLES]]
        return proposals + [proposal for proposal in tables if proposal.is_table], leads.coverage
