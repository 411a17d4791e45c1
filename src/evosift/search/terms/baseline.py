"""The model that findings must beat: one rate or mean, and the covariates' own fit."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np

from evosift.data.table import Column, Table
from evosift.errors import InputError
from evosift.fitness.outcome import Outcome
from evosift.fitness.points import Fitted, fit_points, log_loss
from evosift.rules.expression import Missing, OneOf, Rule, holds
from evosift.rules.model import Slope
from evosift.search.terms.proposals import Proposal

MAX_COVARIATE_LEVELS = 200
_INTERCEPT_RIDGE, _SLIGHT_RIDGE = 1e-8, 0.01
_ROWS_A_SEGMENT = 40


@dataclass(frozen=True)
class Baseline:
    table: Table
    """The covariates."""
    cases: tuple[tuple[Rule, ...], ...] = ()
    """For each covariate that needs them, one rule for each answer but the commonest, and one for gaps."""
    slopes: tuple[Slope, ...] = ()
    """Their points are not set yet."""
    design: np.ndarray = field(init=False)
    """Terms by rows: the intercept, the cases, then each slope as a share of its range."""

    def __post_init__(self) -> None:
        truths = [holds(rule, self.table) for rules in self.cases for rule in rules]
        shares = [slope.units(self.table) / (slope.high - slope.low) for slope in self.slopes]
        object.__setattr__(self, "design", np.array([np.ones(self.table.rows), *truths, *shares], float))

    @classmethod
    def fitting(cls, covariates: Table, outcome: Outcome) -> "Baseline":
        """Numbers get a straight line, bent at more quantiles for as long as that lowers the AIC."""
        cases = tuple(rules for column in covariates.columns if (rules := _cases(column, covariates)))
        segments = {column.name: 1 for column in covariates.columns if not column.is_text}
        best = cls(covariates, cases, _slopes(covariates, segments))
        for name in segments:
            lowest = best._aic(outcome)
            for count in (2, 4, 8):
                trial = replace(best, slopes=_slopes(covariates, segments | {name: count}))
                is_new = len(trial.slopes) > len(best.slopes) and count * _ROWS_A_SEGMENT <= covariates.rows
                if is_new and (aic := trial._aic(outcome)) < lowest:
                    best, lowest, segments[name] = trial, aic, count
        return best

    @property
    def ridge(self) -> np.ndarray:
        return np.array([_INTERCEPT_RIDGE, *[_SLIGHT_RIDGE] * (len(self.design) - 1)])

    @property
    def has_covariates(self) -> bool:
        return len(self.design) > 1

    def design_with(self, terms: Sequence[Proposal]) -> np.ndarray:
        return np.vstack([self.design, *(term.truths for term in terms)])

    def penalties_with(self, terms: Sequence[Proposal], ridge: float) -> np.ndarray:
        """The penalty on each row of that design. A rule that won a search is shrunk only to stay finite."""
        shrinkage = [
            ridge if term.is_grown or term.is_table else _SLIGHT_RIDGE for term in terms for _ in term.rules
        ]
        return np.concatenate([self.ridge, shrinkage])

    def expected(self, outcome: Outcome, terms: Sequence[Proposal] = ()) -> np.ndarray:
        """Each row's fitted probabilities or number, as channels by rows."""
        return self._fit(outcome, terms).expected[0]

    def _fit(self, outcome: Outcome, terms: Sequence[Proposal] = ()) -> Fitted:
        penalties = self.penalties_with(terms, _SLIGHT_RIDGE)
        return fit_points(self.design_with(terms)[None], outcome, outcome.weights[None], penalties[None])

    def _aic(self, outcome: Outcome) -> float:
        fitted = self._fit(outcome)
        return float(log_loss(fitted.objective, outcome.weights.sum(), outcome)[0] + fitted.points.size)


def _cases(column: Column, table: Table) -> tuple[Rule, ...]:
    values = table[column.name]
    gaps = np.isnan(values)
    rules: list[Rule] = []
    if column.is_text and column.levels:
        if len(column.levels) > MAX_COVARIATE_LEVELS:
            raise InputError(
                f"covariate {column.name!r} has {len(column.levels):,} different answers; "
                f"the limit is {MAX_COVARIATE_LEVELS}"
            )
        commonest = np.bincount(values[~gaps].astype(int), minlength=1).argmax()
        rules += [
            OneOf(column.name, (level,)) for code, level in enumerate(column.levels) if code != commonest
        ]
    return (*rules, *([Missing(column.name)] if gaps.any() and not gaps.all() else []))


def _slopes(table: Table, segments: dict[Hashable, int]) -> tuple[Slope, ...]:
    slopes = []
    for name, count in segments.items():
        values = table[name][np.isfinite(table[name])]
        knots = (
            np.unique(np.quantile(values, np.linspace(0, 1, count + 1), method="nearest")).tolist()
            if len(values)
            else []
        )
        slopes += [Slope(name, low, high, ()) for low, high in pairwise(knots)]
    return tuple(slopes)
