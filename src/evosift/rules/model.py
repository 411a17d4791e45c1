"""A fitted model: a sum of points, one for each rule that holds."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from evosift.data.table import Column, Table
from evosift.outcomes.base import Label, Outcome
from evosift.outcomes.kinds import saved_outcome
from evosift.rules.expression import Rule, columns_of, holds

Points = tuple[float, ...]
"""One number for a numeric outcome (in its units) or two classes (the second's log-odds); else one each."""
Standing = Literal["established", "tentative", "covariate"]


@dataclass(frozen=True)
class Case:
    rule: Rule
    points: Points


@dataclass(frozen=True)
class Term:
    """One rule with its points, or a table: several cases of which at most one holds for a row."""

    cases: tuple[Case, ...]
    standing: Standing
    evidence: float = 0.0
    """The bits that it adds to the terms before it, after paying for its own search."""

    @property
    def features(self) -> list[Hashable]:
        return columns_of(*(case.rule for case in self.cases))


@dataclass(frozen=True)
class Slope:
    """Points for each unit by which a numeric covariate exceeds `low`, up to `high`. A gap gets none."""

    column: Hashable
    low: float
    high: float
    points: Points

    def units(self, table: Table) -> np.ndarray:
        return np.nan_to_num(np.clip(table[self.column], self.low, self.high) - self.low)


@dataclass(frozen=True)
class Model:
    columns: tuple[Column, ...]
    """Every column that a prediction needs, covariates included."""
    target: str
    classes: tuple[Label, ...] | None
    """None for a numeric outcome."""
    intercept: Points
    terms: tuple[Term, ...] = ()
    slopes: tuple[Slope, ...] = ()

    @property
    def outcome(self) -> Outcome:
        return saved_outcome(self.target, self.classes)

    @property
    def findings(self) -> list[Term]:
        return [term for term in self.terms if term.standing != "covariate"]

    @property
    def features(self) -> list[Hashable]:
        """The columns of the findings; empty when nothing was found."""
        return list(dict.fromkeys(name for term in self.findings for name in term.features))

    def scores(self, table: Table) -> np.ndarray:
        """Each row's totals, added in order: the intercept, the terms' cases, then the slopes."""
        totals = np.tile(np.array(self.intercept, float), (table.rows, 1))
        for term in self.terms:
            for case in term.cases:
                totals += np.outer(holds(case.rule, table), case.points)
        for slope in self.slopes:
            totals += np.outer(slope.units(table), slope.points)
        return totals

    def predictions(self, table: Table) -> np.ndarray:
        """Numbers, or probabilities shaped (rows, classes)."""
        return self.outcome.predictions(self.scores(table))

    def predict(self, table: Table) -> np.ndarray:
        """Numbers, or the index of the most probable class, the first on a tie."""
        return self.outcome.decisions(self.scores(table))


@dataclass(frozen=True)
class Candidate:
    """One row of the Pareto front."""

    model: Model
    size: int
    """The number of different conditions."""
    error: float
    """On the training rows, so optimistic: the share misclassified, or the root mean squared error."""
    evidence: float


@dataclass(frozen=True)
class Fit:
    """Everything that a fit leaves behind, and that model.json holds."""

    front: tuple[Candidate, ...]
    """By rising size. The first has no findings."""
    chosen: int
    evidence: float
    """The bits for there being anything to find."""
    inputs: tuple[Hashable, ...]
    """The names of all columns given to `fit`, in order, so that unnamed arrays can be predicted."""
    unproven: str | None = None
    """When nothing was found: the best candidate, as text."""
    notes: tuple[str, ...] = ()
    """What was left out, or could not be estimated."""
    searched: tuple[str, ...] = ()
    """What was searched exhaustively, and what was not."""
    partial: bool = False
    """Whether the time limit or an interruption cut the search short."""
    exhaustive: int = 0
    """Every combination of up to this many columns was scanned."""
    missing: tuple[str, ...] = ()
    """The user's codes for a gap in the file, which `evosift predict` applies again."""

    @property
    def model(self) -> Model:
        return self.front[self.chosen].model
