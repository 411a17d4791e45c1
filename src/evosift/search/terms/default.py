"""The default search: whether there is a model at all, and which terms make it.

It first looks for a few causes that can each be proven: rules, tables and simple conditions. If a smooth trend
over all columns then explains more than they do, the outcome has many small causes, and inner folds choose a
longer sum of conditions instead.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from evosift.fitness.evidence import THRESHOLD
from evosift.fitness.outcome import Outcome
from evosift.search.budget import Budget
from evosift.search.conditions import Conditions
from evosift.search.interactions import Recorder, find_subsets
from evosift.search.terms.baseline import Baseline
from evosift.search.terms.growth import Grower
from evosift.search.terms.plans import Plan, Verdict
from evosift.search.terms.proposals import SUM_BITS, Proposal, table_proposal, table_size, tree_proposal
from evosift.search.terms.regions import P
from evosift.search.terms.trend import trend_axes
from evosift.search.terms.weighing import Scales
from evosift.search.trees.search import search_rules

_INNER_FOLDS = 5
_ENOUGH_HELD_OUT_ROWS = 10_000
_TABLES = 3
_LONG_RULE = 5
DEBUG = P("DEBUG", 0)


@dataclass
class DefaultSearch:
    conditions: Conditions
    outcome: Outcome
    baseline: Baseline
    max_conditions: int
    budget: Budget
    rng: Generator
    record: Recorder

    def __post_init__(self) -> None:
        self._null = self.baseline.expected(self.outcome)
        self._scales = Scales(self.baseline, self.outcome.as_witness(self._null, self.rng))
        self._grower = Grower(self.conditions, self.outcome, self.baseline, self.budget)
        self._searched: tuple[str, ...] = ()
        self._sums: list[Plan] = []
        """Every sum grown so far, at full length."""

    def run(self) -> Verdict:
        simple = self._grow([])
        pool = self._propose(self._null if self.baseline.has_covariates else None, self.max_conditions, self.budget)
        singles = [Plan([term], self._scales.added([term])) for term in pool]
        # Columns picked by their link to this very outcome would fool both the trend and the inner folds.
        axes = None if self.conditions.were_screened else trend_axes(self.conditions, self.rng)
        trend = -np.inf if axes is None else self._scales.of_trend(axes, [])
        # The codes of all these findings are parts of one, so their shares of the evidence add up.
        evidence = float(np.logaddexp2.reduce([trend, simple.evidence, *(plan.evidence for plan in singles)]))
        chosen = Plan()
        if DEBUG: print("simple", simple.bits.round(1), "singles", [(p.size, len(p.terms[0].rules), round(p.evidence,1)) for p in singles], "trend", trend, evidence)
        if evidence >= THRESHOLD and (singles or simple.terms):
            chosen = self._few_causes(simple, singles)
            if DEBUG and axes is not None: print("few", chosen.bits, chosen.size, "cond trend", self._scales.of_trend(axes, chosen.terms))
            if axes is not None and (trend > chosen.evidence - P("T1", 6) or self._scales.of_trend(axes, chosen.terms) > P("T2", 2)):
                chosen = self._many_causes()
        alternatives = singles + [prefix for whole in self._sums for prefix in whole.prefixes()]
        return Verdict(chosen, alternatives, max(evidence, chosen.evidence), self._searched)

    def _few_causes(self, simple: Plan, singles: list[Plan]) -> Plan:
        """The best set of proven terms."""
        tables = [plan.terms[0] for plan in singles if plan.terms[0].rules[1:]]
        starts = [simple.proven()] if simple.terms else []
        if not singles:
            return starts[0]
        leader = max(singles, key=_rank)
        found = [self._with_interactions(max([*starts, self._grow(leader.terms).proven()], key=_rank), tables)]
        # A long rule may be two short ones run together, and leaves no room to find that out.
        shorter = [plan for plan in singles if 1 < len(plan.columns) < len(leader.columns) and plan.evidence >= THRESHOLD]
        if shorter and leader.size >= _LONG_RULE:
            part = max(shorter, key=lambda plan: plan.merit / len(plan.columns))
            found.append(self._with_interactions(self._grow(part.terms).proven(), tables))
        return max(found, key=_rank)

    def _with_interactions(self, best: Plan, pool: list[Proposal]) -> Plan:
        """For as long as one is found, add an interaction in what the terms leave unexplained."""
        while (room := self.max_conditions - sum(term.size for term in best.searched_terms)) > 1:
            if self.budget.is_spent:
                break
            expected = self.baseline.expected(self.outcome, best.terms)
            pool = [term for term in pool if term.size <= room and term not in best.terms]
            pool += self._propose(expected, room, self.budget.share(0.5))
            additions = [Plan([term], self._scales.added([*best.terms, term], len(best.terms))) for term in pool]
            additions = [plan for plan in additions if plan.evidence >= THRESHOLD]
            if DEBUG: print("round", [p.bits for p in additions])
            if not additions:
                break
            trial = self._grow(best.searched_terms + max(additions, key=lambda plan: plan.merit).terms).proven()
            if trial.merit <= best.merit:
                break
            best = trial
        return best

    def _many_causes(self) -> Plan:
        """Of the sums grown, the one that the inner folds favour, cut and shrunk as they say."""
        count = min(_INNER_FOLDS, -(-_INNER_FOLDS * _ENOUGH_HELD_OUT_ROWS // len(self.outcome.values)))
        folds = self.outcome.folds(_INNER_FOLDS, self.rng) == np.arange(count)[:, None]
        folds = folds[folds.any(axis=1)]
        scored = []
        for whole in (whole for whole in self._sums if whole.terms):
            given = whole.searched_terms
            fewest = max(len(whole.proven().terms) - len(given), 0)
            sizing = self._grower.size(given, fewest, len(whole.terms) - len(given), folds)
            # The searched terms saw the held-out rows, so they pay for their codes, and tables for their lines.
            handicap = P("COST", 1.0) * np.log(2) * sum(term.bits for term in given) + sum(len(term.rules) for term in given) * P("LINE", 1.0)
            if DEBUG: print("many", len(given), sizing, handicap)
            scored.append((sizing.loss + handicap, replace(whole.leading(len(given) + sizing.grown), ridge=sizing.ridge)))
        return min(scored, key=lambda pair: pair[0])[1]

    def _grow(self, given: list[Proposal]) -> Plan:
        terms = self._grower.grow(given, self.max_conditions - sum(term.size for term in given))
        bits = self._scales.added(terms)
        bits[:1] -= 0 if given else SUM_BITS
        self._sums.append(Plan(terms, bits))
        return self._sums[-1]

    def _propose(self, expected: np.ndarray | None, room: int, budget: Budget) -> list[Proposal]:
        """The best rules and tables for what `expected` leaves unexplained; after the first time, if promising."""
        labels, credit = self.outcome.unexplained(expected, self.rng), float(self.outcome.credit.mean())
        if not labels.any():
            return []
        leads = find_subsets(self.conditions, labels, credit, budget, self.rng, self.record)
        trees = search_rules(self.conditions, labels, credit, leads, room, budget, self.rng, self.record)
        is_first = len(self._sums) == 1 and budget is self.budget
        if is_first:
            self._searched = leads.searched
        floor = -np.inf if is_first else -THRESHOLD
        scores = trees.front_scores[: trees.front_scores.argmax() + 2]
        sizes = [size for size in range(1, len(scores)) if scores[size] > floor]
        subsets = [subset for subset, bits in leads.subsets.items() if bits > floor and 1 < table_size(subset, leads.fitness) <= room]
        tables = [table_proposal(subset, leads.fitness, self.conditions) for subset in subsets[:_TABLES]]
        return [tree_proposal(trees, size) for size in sizes] + [table for table in tables if table.rules[1:]]


def _rank(plan: Plan) -> tuple[bool, float]:
    return plan.evidence >= THRESHOLD, plan.merit
