"""From the terms that a search chose to models with points, and their Pareto front."""

from dataclasses import dataclass, replace

import numpy as np

from evosift.data.table import Table
from evosift.discovery.terms.plans import Plan
from evosift.outcomes.base import Label
from evosift.outcomes.kinds import saved_outcome
from evosift.rules.expression import And, Not, Rule, columns_of
from evosift.rules.model import Candidate, Case, Model, Points, Slope, Standing, Term
from evosift.rules.printing import format_rule
from evosift.rules.simplify import negate
from evosift.search.baseline import Baseline
from evosift.search.points import EXCLUDED, condense, fit_points
from evosift.search.response import Response
from evosift.stats.evidence import THRESHOLD


@dataclass(frozen=True)
class Assembler:
    table: Table
    outcome: Response
    baseline: Baseline
    target: str
    classes: tuple[Label, ...] | None
    centre: float = 0.0
    scale: float = 1.0
    """A numeric outcome is searched as (y - centre) / scale."""

    def front(self, chosen: Plan, alternatives: list[Plan]) -> tuple[tuple[Candidate, ...], int]:
        """The best model of each size that beats the smaller ones, and the chosen one's place."""
        by_size = {plan.size: plan for plan in sorted(alternatives, key=lambda plan: plan.bits.sum())}
        by_size |= {0: chosen.leading(0), chosen.size: chosen}
        plans = [by_size[size] for size in sorted(by_size)]
        front: list[Candidate] = []
        lowest, place = np.inf, 0
        for plan, points, loss in zip(plans, *self._fit(plans, chosen.ridge), strict=True):
            if plan is chosen:
                place = len(front)
            if loss < lowest or plan is chosen:
                front.append(self._candidate(plan, points))
                lowest = min(lowest, loss)
        return tuple(front), place

    def describe(self, plan: Plan) -> str:
        term = plan.terms[0]
        if term.is_table:
            return "the table of " + ", ".join(map(str, columns_of(*term.rules)))
        return format_rule(term.rules[0], self.table.columns)

    def _fit(self, plans: list[Plan], shrinkage: float) -> tuple[list[np.ndarray], list[float]]:
        """Each plan's points (cases by channels) and loss. Plans that extend one another share a fit."""
        points, losses = {}, {}
        for longest in sorted(plans, key=lambda plan: -len(plan.terms)):
            if id(longest) in points:
                continue
            family = [
                plan
                for plan in plans
                if id(plan) not in points and plan.terms == longest.terms[: len(plan.terms)]
            ]
            design, outcome = condense(self.baseline.design_with(longest.terms), self.outcome)
            widths = np.array(
                [len(self.baseline.design) + sum(len(term.rules) for term in plan.terms) for plan in family]
            )
            ridge = self.baseline.penalties_with(longest.terms, shrinkage)
            ridge = np.where(np.arange(len(design)) < widths[:, None], ridge, EXCLUDED)
            fitted = fit_points(design[None], outcome, outcome.weights[None], ridge, tolerance=0.01)
            for plan, width, found, loss in zip(family, widths, fitted.points, fitted.objective, strict=True):
                points[id(plan)], losses[id(plan)] = found.T[:width], loss
        return [points[id(plan)] for plan in plans], [losses[id(plan)] for plan in plans]

    def _candidate(self, plan: Plan, points: np.ndarray) -> Candidate:
        if len(points) == 1:
            points = self._base_rate()
        error = self._error(self.baseline.design_with(plan.terms).T @ points)
        points = points * self.scale
        intercept, rest = points[0] + self.centre, iter(points[1:])
        covariates = [
            Term(tuple(Case(rule, self._rounded(next(rest))) for rule in rules), "covariate")
            for rules in self.baseline.cases
        ]
        for amount in self.baseline.slopes:
            each = tuple(float(f"{value:.4g}") for value in next(rest) / (amount.high - amount.low))
            covariates.append(Term((Slope((amount,), each),), "covariate"))
        findings = []
        for term, bits in zip(plan.terms, plan.bits.tolist(), strict=True):
            cases = [(rule, next(rest)) for rule in term.rules]
            if opposite := self._turned(cases, is_alone=len(plan.terms) == 1):
                intercept, cases = intercept + cases[0][1], [(opposite, -cases[0][1])]
            standing: Standing = "established" if bits >= THRESHOLD else "tentative"
            findings.append(
                Term(tuple(Case(rule, self._rounded(value)) for rule, value in cases), standing, bits)
            )
        used = columns_of(*(rule for term in plan.terms for rule in term.rules))
        columns = (*(self.table.column(name) for name in used), *self.baseline.table.columns)
        start = self._rounded(intercept) if len(points) > 1 else tuple(intercept.tolist())
        model = Model(columns, self.target, self.classes, start, (*findings, *covariates))
        return Candidate(model, plan.size, error, plan.evidence if plan.terms else 0.0)

    def _turned(self, cases: list[tuple[Rule, np.ndarray]], is_alone: bool) -> Rule | None:
        """Points that add are easier to read, so a rule is turned round where its opposite is as plain."""
        (rule, points), *others = cases
        if others or len(points) > 1 or points[0] >= 0 or (isinstance(rule, And) and not is_alone):
            return None
        opposite = negate(rule, self.table)
        return None if isinstance(opposite, Not) else opposite

    def _base_rate(self) -> np.ndarray:
        means = np.average(self.outcome.targets, axis=1, weights=self.outcome.weights)[None]
        if self.classes is None:
            return means
        return np.log(means / (1 - means)) if len(self.classes) == 2 else np.log(means)

    def _error(self, scores: np.ndarray) -> float:
        outcome = self.outcome
        kind = replace(saved_outcome(self.target, self.classes), values=outcome.values)
        return self.scale * kind.error(kind.predictions(scores), outcome.weights)

    def _rounded(self, points: np.ndarray) -> Points:
        """To about a hundredth of a unit of log-odds, or a thousandth of the outcome's spread."""
        digits = 2 if self.classes else 3 - int(np.floor(np.log10(self.scale)))
        return tuple(round(value, digits) + 0.0 for value in points.tolist())
