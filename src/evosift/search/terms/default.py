"""The default search: which terms make the model, and whether there is one at all.

A sum of simple conditions is grown first. Then each round searches for one interaction in what is still
unexplained, and keeps it if the sum grown around it is better.
"""

from dataclasses import dataclass, field

import numpy as np
from numpy.random import Generator

from evosift.fitness.evidence import THRESHOLD
from evosift.fitness.outcome import Outcome
from evosift.fitness.points import fit_points
from evosift.rules.expression import columns_of
from evosift.search.budget import Budget
from evosift.search.conditions import Conditions
from evosift.search.interactions import Recorder, find_subsets
from evosift.search.terms.baseline import Baseline
from evosift.search.terms.growth import P, Growth, grow, ridges
from evosift.search.terms.proposals import SUM_BITS, Proposal, table_proposal, table_size, tree_proposal
from evosift.search.terms.weighing import Scales
from evosift.search.trees.search import search_rules

_INNER_FOLDS = 5
_ENOUGH_HELD_OUT_ROWS = 10_000
_TABLES = 3
_LONE_MARGIN = P("LONE", 4.0)
"""Held-out nats that unproven terms must gain where no other column shows anything by itself."""
DEBUG = P("DEBUG", 0)


@dataclass(frozen=True)
class Plan:
    """Terms, with the bits that each adds to those before it."""

    terms: list[Proposal]
    bits: np.ndarray

    @property
    def size(self) -> int:
        return sum(term.size for term in self.terms)

    @property
    def evidence(self) -> float:
        """That of the best leading part: later, unproven terms do not count against it."""
        return float(np.cumsum(self.bits).max(initial=-np.inf))

    def leading(self, count: int) -> "Plan":
        return Plan(self.terms[:count], self.bits[:count])


@dataclass(frozen=True)
class Verdict:
    chosen: Plan
    """Empty when nothing was found."""
    alternatives: list[Plan]
    evidence: float
    searched: tuple[str, ...]


@dataclass(frozen=True)
class _Trial:
    """A grown sum, cut to its best length."""

    whole: Plan
    plan: Plan
    given: int
    held_out: float


@dataclass
class DefaultSearch:
    conditions: Conditions
    outcome: Outcome
    baseline: Baseline
    max_conditions: int
    budget: Budget
    rng: Generator
    record: Recorder
    was_screened: bool = False
    """Whether the columns were picked by their link to this outcome, which inner folds cannot see through."""
    _alternatives: list[Plan] = field(default_factory=list)
    _searched: dict[str, None] = field(default_factory=dict)

    def __post_init__(self) -> None:
        outcome = self.outcome
        self._null = self._expected([])
        self._scales = Scales(self.baseline, outcome.as_witness(self._null, self.rng))
        count = int(
            np.clip(np.ceil(_INNER_FOLDS * _ENOUGH_HELD_OUT_ROWS / len(outcome.values)), 1, _INNER_FOLDS)
        )
        self._folds = outcome.folds(_INNER_FOLDS, self.rng) == np.arange(count)[:, None]

    def run(self) -> Verdict:
        growth = self._grow([])
        self._promise = growth.promise
        simple = self._weigh(growth.terms, 0)
        pool = self._propose(
            self._null if self.baseline.has_covariates else None,
            self.max_conditions,
            self.budget,
            whole_front=True,
        )
        singles = [self._weigh([term], 1) for term in pool]
        self._alternatives += singles
        # The codes of all these findings are parts of one, so their shares of the evidence add up.
        evidence = np.logaddexp2.reduce([simple.evidence, *(single.evidence for single in singles)])
        leader = max(singles, key=lambda single: single.evidence, default=simple)
        self._is_trend = False
        if max(simple.evidence, leader.evidence) < THRESHOLD + 6 and not self.was_screened:
            trend = self._scales.trend(self.conditions, self.rng)
            self._is_trend = trend >= THRESHOLD
            evidence = np.logaddexp2(evidence, trend)
        best = self._cut(growth, simple, 0)
        if DEBUG:
            print(
                "simple",
                simple.bits.round(1),
                (growth.held_out - growth.held_out[0]).round(1),
                len(best.plan.terms),
                "leader",
                leader.bits,
                leader.size,
                "ev",
                evidence,
                self._is_trend,
            )
        if evidence < THRESHOLD:
            return self._verdict(simple.leading(0), best, evidence)
        if leader.evidence < THRESHOLD and not best.plan.terms:
            return self._verdict(
                leader if leader.evidence > simple.evidence else simple.leading(1), best, evidence
            )
        best = self._add_interactions(best, leader, pool)
        return self._verdict(best.plan, best, max(evidence, best.plan.evidence))

    def _add_interactions(self, best: _Trial, leader: Plan, pool: list[Proposal]) -> _Trial:
        if leader.evidence >= THRESHOLD:
            best = self._better(best, self._trial(leader.terms))
        while not self.budget.is_spent:
            given = best.plan.terms[: best.given]
            room = self.max_conditions - sum(term.size for term in given)
            if room < 2:
                break
            fresh = self._propose(
                self._expected(best.plan.terms), room, self.budget.share(0.5), whole_front=False
            )
            pool = [
                term for term in pool if term.rules[1:] and term.size <= room and term not in given
            ] + fresh
            context = best.plan.terms
            bits = [self._scales.added([*context, term], len(context))[0] for term in pool]
            if DEBUG:
                print("round", np.round(bits, 1))
            if max(bits, default=-np.inf) < THRESHOLD:
                break
            trial = self._trial([*given, pool[int(np.argmax(bits))]])
            if self._better(best, trial) is best:
                break
            best = trial
        return best

    def _better(self, old: _Trial, new: _Trial) -> _Trial:
        """A searched term saw the inner folds' rows, so it pays for its code, unless it is the whole story."""
        self._alternatives += [
            trial.whole.leading(count)
            for trial in (old, new)
            for count in range(1, len(trial.whole.terms) + 1)
        ]
        is_whole_story = len(new.plan.terms) == new.given and new.plan.evidence >= old.plan.evidence
        lead = old.held_out - new.held_out
        cost = new.plan.terms[new.given - 1].bits * np.log(2)
        if DEBUG:
            print(
                "better?",
                new.whole.bits.round(1),
                len(new.plan.terms),
                "lead",
                lead,
                "cost",
                cost,
                "ev",
                old.plan.evidence,
                new.plan.evidence,
                is_whole_story,
            )
        if not old.plan.terms or lead > P("COST", 1.0) * cost:
            return new
        return (
            new
            if is_whole_story
            and (
                lead > -1
                and not self._has_many_causes(new.plan)
                or new.plan.evidence >= old.plan.evidence + P("STORY", 8)
            )
            else old
        )

    def _trial(self, given: list[Proposal]) -> _Trial:
        growth = self._grow(given)
        return self._cut(growth, self._weigh(growth.terms, len(given)), len(given))

    def _cut(self, growth: Growth, whole: Plan, given: int) -> _Trial:
        """Keep the proven terms, and as many more as the inner folds favour."""
        surplus = np.cumsum([0, *(whole.bits[given:] - THRESHOLD)])
        proven = int(surplus.argmax())
        losses = growth.held_out[: len(surplus)].copy()
        if self.was_screened:
            losses[proven + 1 :] = np.inf
        elif not self._has_many_causes(whole.leading(given + proven)):
            losses[proven + 1 :] += _LONE_MARGIN
        elif not given:
            losses -= P("BONUS", 0.0) * np.arange(len(losses))
        count = proven + int(losses[proven:].argmin())
        return _Trial(whole, whole.leading(given + count), given, float(growth.held_out[count]))

    def _has_many_causes(self, plan: Plan) -> bool:
        positions = self.conditions.binned.table.positions
        used = [positions[name] for term in plan.terms for name in columns_of(*term.rules)]
        return self._is_trend or np.delete(self._promise, used).max(initial=-np.inf) >= P("MANY", THRESHOLD)

    def _grow(self, given: list[Proposal]) -> Growth:
        steps = self.max_conditions - sum(term.size for term in given)
        return grow(self.conditions, self.outcome, self.baseline, given, steps, self._folds, self.budget)

    def _weigh(self, terms: list[Proposal], given: int) -> Plan:
        bits = self._scales.added(terms)
        bits[:1] -= SUM_BITS * (given == 0)
        return Plan(terms, bits)

    def _propose(
        self, expected: np.ndarray | None, room: int, budget: Budget, whole_front: bool
    ) -> list[Proposal]:
        """The best rules and tables for what `expected` leaves unexplained."""
        labels, credit = self.outcome.unexplained(expected, self.rng), float(self.outcome.credit.mean())
        if not labels.any():
            return []
        leads = find_subsets(self.conditions, labels, credit, budget, self.rng, self.record)
        if whole_front:
            self._searched.update(dict.fromkeys(leads.searched))
        trees = search_rules(self.conditions, labels, credit, leads, room, budget, self.rng, self.record)
        scores = trees.front_scores[: trees.front_scores.argmax() + 2]
        sizes = [size for size in range(1, len(scores)) if scores[size] > -np.inf]
        sizes = (
            sizes
            if whole_front
            else [size for size in sizes if scores[size] == scores.max() and scores[size] > -THRESHOLD]
        )
        subsets = [subset for subset in leads.subsets if 1 < table_size(subset, leads.fitness) <= room]
        subsets = [
            subset for subset in subsets[:_TABLES] if whole_front or leads.subsets[subset] > -THRESHOLD
        ]
        tables = [table_proposal(subset, leads.fitness, self.conditions) for subset in subsets]
        return [tree_proposal(trees, size) for size in sizes] + [table for table in tables if table.rules[1:]]

    def _expected(self, terms: list[Proposal]) -> np.ndarray:
        design = np.vstack([self.baseline.design, *(term.truths for term in terms)])
        ridge = np.concatenate([self.baseline.ridge, ridges(terms, self.outcome)])
        return fit_points(design[None], self.outcome, self.outcome.weights[None], ridge[None]).expected[0]

    def _verdict(self, chosen: Plan, best: _Trial, evidence: float) -> Verdict:
        prefixes = [best.whole.leading(count) for count in range(1, len(best.whole.terms) + 1)]
        return Verdict(chosen, self._alternatives + prefixes, float(evidence), tuple(self._searched))
