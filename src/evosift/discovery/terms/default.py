"""The default search: whether there is a model at all, and which terms make it.

It first looks for a few causes that can each be proven: rules, tables and simple conditions. If more is
plainly left to explain, the outcome has many small causes, and inner folds choose a longer sum instead.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from evosift.discovery.interactions import Recorder
from evosift.discovery.terms.evidence import TermEvidence
from evosift.discovery.terms.growth import Grower
from evosift.discovery.terms.plans import Plan, Verdict
from evosift.discovery.terms.proposals import LONG_RULE, SUM_BITS, Proposal
from evosift.discovery.terms.rounds import Proposer
from evosift.discovery.terms.trend import trend_axes
from evosift.search.baseline import Baseline
from evosift.search.budget import Budget
from evosift.search.conditions import Conditions
from evosift.search.response import Response
from evosift.stats.evidence import THRESHOLD

_INNER_FOLDS = 5
_ENOUGH_HELD_OUT_ROWS = 10_000
_RIVAL_BITS = 10.0
"""A trend that comes this close to the proven terms' evidence is a rival account of the outcome."""
_NEAR_MISS_BITS = -12.0
"""The next three terms are worth a try if their evidence adds up to this. Chance gives them about -20."""
_CLEAR_GAIN_NATS = 3.0
_MOST_LINES_IN_A_SUM = 9
_SEARCHED_HANDICAP = 0.05
"""The share of a searched term's gain that it forfeits to simple conditions, which rank rows more finely."""


@dataclass
class DefaultSearch:
    conditions: Conditions
    outcome: Response
    baseline: Baseline
    max_conditions: int
    budget: Budget
    rng: Generator
    record: Recorder

    def __post_init__(self) -> None:
        self._judged = replace(self.baseline, strata=self.outcome.strata)
        self._null = self._judged.expected(self.outcome) if self._judged.has_covariates else None
        self._evidence = TermEvidence(self._judged, self.outcome.for_evidence(self._null, self.rng))
        self._grower = Grower(self.conditions, self.outcome, self.baseline, self.budget)
        self._proposer = Proposer(self.conditions, self.outcome, self.rng, self.record)
        self._later_rounds = 0
        self._sums: list[Plan] = []
        """Every sum grown so far, at full length. The first has simple conditions only."""

    def run(self) -> Verdict:
        simple = self._grow([])
        pool, coverage = self._proposer.propose(self._null, self.max_conditions, self.budget)
        singles = [Plan([term], self._evidence.added([term])) for term in pool]
        # Columns picked by their link to this very outcome would fool both the trend and the inner folds.
        axes = None if self.conditions.were_screened else trend_axes(self.conditions, self.rng)
        trend = -np.inf if axes is None else self._evidence.of_trend(axes, [])
        # The codes of all these findings are parts of one, so their shares of the evidence add up.
        evidence = float(np.logaddexp2.reduce([trend, simple.evidence, *(plan.evidence for plan in singles)]))
        chosen = Plan()
        if evidence >= THRESHOLD and (singles or simple.terms):
            chosen = self._few_causes(simple, singles)
            if axes is not None:
                has_trend = self._has_trend(chosen, axes, trend)
                if has_trend or (trend > 0 and self._has_near_misses(chosen)):
                    chosen = self._many_causes(chosen, has_trend)
            chosen = self._without_strays(chosen)
        alternatives = singles + [prefix for whole in self._sums for prefix in whole.prefixes()]
        return Verdict(
            chosen, alternatives, max(evidence, chosen.evidence) if np.isfinite(evidence) else 0.0, coverage
        )

    def _few_causes(self, simple: Plan, singles: list[Plan]) -> Plan:
        """The best set of proven terms."""
        if not singles:
            return simple.proven()
        tables = [plan.terms[0] for plan in singles if plan.terms[0].is_table]
        leader = max(singles, key=_rank)
        found = [
            self._with_interactions(
                max(simple.proven(), self._grow(leader.terms).proven(), key=_rank), tables
            )
        ]
        # A long rule may be two short ones run together, and leaves no room to find that out.
        parts = [
            plan
            for plan in singles
            if 1 < len(plan.columns) < len(leader.columns) and plan.evidence >= THRESHOLD
        ]
        if parts and leader.size >= LONG_RULE:
            part = max(parts, key=lambda plan: plan.merit / len(plan.columns))
            found.append(self._with_interactions(self._grow(part.terms).proven(), tables))
        return max(found, key=_rank)

    def _with_interactions(self, best: Plan, pool: list[Proposal]) -> Plan:
        """For as long as one is found, add an interaction in what the terms leave unexplained."""
        while (room := self._room(best.searched_terms)) > 1 and not self.budget.is_spent:
            expected = self._judged.expected(self.outcome, best.terms)
            self._later_rounds += 1
            # Each round gets a smaller share, so that all of them together cost about as much as the first.
            budget = self.budget.share(0.35 / self._later_rounds**2)
            fresh, _ = self._proposer.propose(expected, room, budget, floor=-THRESHOLD)
            pool = [term for term in pool if term.size <= room and term not in best.terms] + fresh
            additions = [
                Plan([term], self._evidence.added([*best.terms, term], len(best.terms))) for term in pool
            ]
            addition = max(additions, key=_rank, default=Plan())
            if addition.evidence < THRESHOLD:
                break
            trial = self._grow(best.searched_terms + addition.terms).proven()
            if trial.merit <= best.merit:
                break
            best = trial
        return best

    def _has_trend(self, proven: Plan, axes: np.ndarray, trend: float) -> bool:
        """Whether the trend adds to the proven terms, or rivals them on the strength of other columns."""
        added = self._evidence.of_trend(axes, proven.terms)
        if added > (1 if trend > _RIVAL_BITS else THRESHOLD):
            return True
        is_rival = added + (trend - proven.evidence + _RIVAL_BITS) / 2 > 1
        return is_rival and self._evidence.of_trend(self._axes_beside(proven), []) > 0

    def _axes_beside(self, plan: Plan) -> np.ndarray:
        return trend_axes(self.conditions, self.rng, without=plan.columns)

    def _without_strays(self, plan: Plan) -> Plan:
        """Drop the terms that bring in an unproven column, unless the unproven columns matter as a whole."""
        established = Plan(
            [term for term, bits in zip(plan.terms, plan.bits, strict=True) if bits >= THRESHOLD]
        )
        kept = [
            term for term in plan.terms if not term.is_grown or set(term.columns) <= set(established.columns)
        ]
        if not established.terms or kept == plan.terms:
            return plan
        if not self.conditions.were_screened:
            # Some columns show only once the established ones are allowed for.
            axes = self._axes_beside(established)
            if any(self._evidence.of_trend(axes, given) > 0 for given in ([], established.terms)):
                return plan
        return replace(self._weigh(kept), ridge=plan.ridge)

    def _has_near_misses(self, proven: Plan) -> bool:
        following = self._source_of(proven).bits[len(proven.terms) :][:3]
        return len(following) == 3 and following.sum() >= _NEAR_MISS_BITS

    def _source_of(self, plan: Plan) -> Plan:
        """The sum that a plan is the leading part of."""
        return next(whole for whole in self._sums if whole.terms[: len(plan.terms)] == plan.terms)

    def _many_causes(self, proven: Plan, has_trend: bool) -> Plan:
        """The sum that inner folds favour, cut and shrunk as they say; or the proven terms, if enough."""
        longer = self._source_of(proven)
        count = min(_INNER_FOLDS, -(-_INNER_FOLDS * _ENOUGH_HELD_OUT_ROWS // len(self.outcome.values)))
        folds = self.outcome.folds(_INNER_FOLDS, self.rng) == np.arange(count)[:, None]
        best, lowest = proven, np.inf
        for whole in self._sums:
            if not (self._is_contender(whole) or (whole is longer and not has_trend)):
                continue
            given = whole.searched_terms
            fewest = max(len(whole.proven().terms) - len(given), 0)
            sizing = self._grower.size(given, fewest, len(whole.terms) - len(given), folds[folds.any(axis=1)])
            if whole is longer and not has_trend and sizing.gain < _CLEAR_GAIN_NATS:
                return proven
            if (loss := sizing.loss + _handicap(whole)) < lowest:
                best, lowest = replace(whole.leading(len(given) + sizing.grown), ridge=sizing.ridge), loss
        return best if best.terms else proven

    def _is_contender(self, plan: Plan) -> bool:
        """Searched terms must beat the simple sum, and a table too long to read among other lines by far."""
        simple = self._sums[0]
        if plan is simple:
            return bool(plan.terms)
        is_long = any(len(term.rules) > _MOST_LINES_IN_A_SUM for term in plan.terms)
        return plan.evidence > simple.evidence * (2 if is_long else 1)

    def _grow(self, given: list[Proposal]) -> Plan:
        self._sums.append(self._weigh(self._grower.grow(given, self._room(given))))
        return self._sums[-1]

    def _weigh(self, terms: list[Proposal]) -> Plan:
        bits = self._evidence.added(terms)
        if terms and terms[0].is_grown:
            bits[0] -= SUM_BITS
        return Plan(terms, bits)

    def _room(self, terms: list[Proposal]) -> int:
        return self.max_conditions - sum(term.size for term in terms)


def _rank(plan: Plan) -> tuple[bool, bool, float]:
    return plan.evidence >= THRESHOLD, bool(plan.terms), plan.merit


def _handicap(plan: Plan) -> float:
    """Nats against searched terms: they saw the held-out rows, so they pay for their codes and lines."""
    searched = zip(plan.searched_terms, plan.bits, strict=False)
    return sum(
        np.log(2) * (term.bits + _SEARCHED_HANDICAP * bits) + len(term.rules) for term, bits in searched
    )
