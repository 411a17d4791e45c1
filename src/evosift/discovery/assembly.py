"""From the terms that a search chose to models with points, and their Pareto front."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from evosift.data.table import Table
from evosift.discovery.default import Discovery
from evosift.discovery.proposals import Terms, size_of
from evosift.discovery.tidying import Draft, tidied
from evosift.outcomes.base import Outcome
from evosift.rules.model import Candidate, Case, Model, Points, Slope, Standing, Term
from evosift.rules.simplify import opposite
from evosift.search.baseline import Baseline, fit_design, scaled_units
from evosift.stats.evidence import THRESHOLD

_SUM_RIDGE = 0.5
"""Where several lines share the rows, some may hold for very few, and they are shrunk at least this much."""
_GAP_RIDGE = 2.0


class _Assembled(NamedTuple):
    candidate: Candidate
    loss: float


@dataclass(frozen=True)
class Assembler:
    table: Table
    outcome: Outcome
    weights: np.ndarray
    baseline: Baseline

    def front(self, found: Discovery) -> tuple[tuple[Candidate, ...], int]:
        """The best model of each size that beats the smaller ones, and the chosen one's place."""
        chosen, options = size_of(found.terms), []
        for count in range(len(found.terms) + 1):
            terms = found.terms[:count]
            drafts = [
                Draft(term.lines, _standing(term in found.established), found.bits[term], term.bits)
                for term in terms
            ]
            # The ridge was chosen for the tentative terms, and the established ones need less.
            ridge = found.ridge if count > len(found.established) or count == len(found.terms) else 0.0
            options.append(self._assembled(drafts, terms, ridge, self._evidence(found, count)))
        for model in found.alternatives:
            if size_of(tuple(model)) != chosen and tuple(model) != found.terms[: len(model)]:
                drafts = [
                    Draft(term.lines, _standing(bits >= THRESHOLD), bits, term.bits)
                    for term, bits in model.items()
                ]
                options.append(self._assembled(drafts, tuple(model), 0.0, max(model.values())))
        best, front, lowest = options[len(found.terms)], [], np.inf
        for size in sorted({option.candidate.size for option in options}):
            rivals = [option for option in options if option.candidate.size == size]
            # The established terms alone stay on the front, as the model to fall back on.
            kept = [
                option for option in (best, options[len(found.established)]) if option.candidate.size == size
            ]
            option = kept[0] if kept else min(rivals, key=lambda option: option.loss)
            if kept or option.loss < lowest:
                front.append(option.candidate)
                lowest = min(lowest, option.loss)
        return tuple(front), [candidate.size for candidate in front].index(chosen)

    def _evidence(self, found: Discovery, count: int) -> float:
        if count >= len(found.established):
            return found.evidence if count else 0.0
        return sum(found.bits[term] - THRESHOLD for term in found.terms[:count]) + THRESHOLD * bool(count)

    def _assembled(self, drafts: list[Draft], terms: Terms, ridge: float, evidence: float) -> _Assembled:
        drafts = tidied(drafts, self.table)
        lines = tuple(line for draft in drafts for line in draft.lines)
        covariate_lines = sum(self.baseline.terms, ())
        parts = zip(
            scaled_units(lines, self.table), scaled_units(covariate_lines, self.baseline.table), strict=True
        )
        features, centres, scales = (np.concatenate(pair) for pair in parts)
        outcome, centre, scale = self.outcome.standardised()
        design, weights = np.vstack([np.ones(self.table.rows), features]), self.weights / self.weights.mean()
        shrinkage = max(ridge, _SUM_RIDGE * (len(lines) > 1))
        ridges = [max(shrinkage, _GAP_RIDGE * draft.is_gap) for draft in drafts for _ in draft.lines]
        penalties = np.array([0, *ridges, *[0] * len(covariate_lines)], float)
        # For a number, the ridge is a prior on the coefficients, so it grows with what is left unexplained.
        dispersion = (
            outcome.dispersion(fit_design(design, outcome, weights).objective, weights.sum())
            if outcome.has_dispersion
            else 1.0
        )
        fitted = fit_design(design, outcome, weights, penalties * dispersion)
        # The prior has heavy tails: an effect that proves far larger than it expects is shrunk less.
        widened = np.maximum(dispersion / (np.square(fitted.coefficients).max(axis=0) + 1e-300), _SUM_RIDGE)
        if (widened < penalties / 2).any():
            penalties = np.minimum(penalties, widened)
            fitted = fit_design(design, outcome, weights, penalties * dispersion, fitted.coefficients)
        # Rounding may move a total by 0.5% of the noise: the residual spread, or a unit of log-odds.
        slack = max(0.005 * np.sqrt(dispersion), 1e-6) * scale
        points = [
            _rounded(values, slack / unit)
            for values, unit in zip(scale * fitted.coefficients.T[1:] / scales[:, None], scales, strict=True)
        ]
        slopes = np.array(points).reshape(len(points), outcome.channels)
        start = centre + scale * fitted.coefficients[:, 0] - centres @ slopes
        totals = start + (features * scales[:, None] + centres[:, None]).T @ slopes
        pointed = iter(
            [
                replace(line, points=values)
                for line, values in zip(lines + covariate_lines, points, strict=True)
            ]
        )
        drafts += [Draft(term, "covariate", 0.0) for term in self.baseline.terms]
        model_terms = [
            Term(
                tuple(next(pointed) for _ in draft.lines),
                draft.standing,
                float(draft.bits),
                float(draft.code_length),
            )
            for draft in drafts
        ]
        for place, term in enumerate(model_terms):
            if turned := self._turned(term):
                model_terms[place], start = turned, start + term.cases[0].points
        used = dict.fromkeys(
            name for term in model_terms if term.standing != "covariate" for name in term.features
        )
        columns = tuple(dict.fromkeys([*map(self.table.column, used), *self.baseline.table.columns]))
        if not points:
            start = self.outcome.null_totals(weights)
        intercept = _rounded(start, slack) if points else tuple(start.tolist())
        link = self.outcome.fitted_link(totals + (intercept - start), weights)
        model = Model(columns, outcome.name, outcome.classes, intercept, tuple(model_terms), link)
        error = self.outcome.error(model.outcome.predictions(totals), weights)
        return _Assembled(Candidate(model, size_of(terms), error, evidence), float(fitted.losses @ weights))

    def _turned(self, term: Term) -> Term | None:
        """Points that add are easier to read, so a rule is turned round where its opposite is as plain."""
        case, *others = term.cases
        if (
            others
            or isinstance(case, Slope)
            or term.standing == "covariate"
            or len(case.points) > 1
            or case.points[0] >= 0
        ):
            return None
        rule = opposite(case.rule, self.table)
        return None if rule is None else replace(term, cases=(Case(rule, (-case.points[0],)),))


def _standing(is_established: bool) -> Standing:
    return "established" if is_established else "tentative"


def _rounded(values: np.ndarray, slack: float) -> Points:
    digits = -int(np.floor(np.log10(2 * slack)))
    return tuple(round(value, digits) + 0.0 for value in values.tolist())
