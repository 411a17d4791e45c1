"""A fitted model: a sum of points, for rules that hold and for units of amounts."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from functools import reduce
from operator import mul
from typing import Any, Literal

import numpy as np

from evosift.data.profiles import Profile
from evosift.data.table import Column, Table
from evosift.errors import InputError
from evosift.io.cells.notation import Notation
from evosift.outcomes.base import Label, Link, Outcome
from evosift.outcomes.kinds import saved_outcome
from evosift.rules.amounts import Amount
from evosift.rules.expression import Rule, columns_of, holds
from evosift.rules.treatment import Treatment

Points = tuple[float, ...]
"""One number for a numeric outcome (in its units) or two classes (the second's log-odds); else one each."""
Standing = Literal["established", "tentative", "covariate"]


@dataclass(frozen=True)
class Case:
    """Points for the rows where a rule holds."""

    rule: Rule
    points: Points

    @property
    def features(self) -> list[Hashable]:
        return columns_of(self.rule)

    @property
    def within(self) -> Rule:
        """Where the line gives points, as for a `Slope`."""
        return self.rule

    @property
    def factors(self) -> tuple[Amount, ...]:
        return ()

    def units(self, table: Table) -> np.ndarray:
        return holds(self.rule, table)


@dataclass(frozen=True)
class Slope:
    """Points for each unit of an amount, or of the product of two; perhaps only `within` some rows."""

    factors: tuple[Amount, ...]
    points: Points
    within: Rule | None = None

    @property
    def features(self) -> list[Hashable]:
        names = [name for factor in self.factors for name in factor.formula.mentions]
        return list(dict.fromkeys(names + (columns_of(self.within) if self.within else [])))

    def units(self, table: Table) -> np.ndarray:
        product = reduce(mul, (factor.units(table) for factor in self.factors))
        return product * holds(self.within, table) if self.within else product


@dataclass(frozen=True)
class Term:
    """Lines that are judged together: one rule or slope, a table's cells, or the two bends of a U."""

    cases: tuple[Case | Slope, ...]
    """At most one of those that are a `Case` holds for a row."""
    standing: Standing
    evidence: float = 0.0
    """The bits that it adds to the other established terms, after paying for its own search."""
    code_length: float = 0.0
    """The bits that it paid; 0 if it was not searched for."""

    @property
    def features(self) -> list[Hashable]:
        return list(dict.fromkeys(name for case in self.cases for name in case.features))


@dataclass(frozen=True)
class Tally:
    """The training rows that have one score, and the mean of their outcome's `measure`."""

    score: int
    rows: int
    predicted: float
    observed: float


@dataclass(frozen=True)
class Scale:
    """How a score, a sum of whole points, becomes a total: `offset + per_point * score`."""

    offset: float
    per_point: float
    measure: str
    tallies: tuple[Tally, ...]


@dataclass(frozen=True)
class Model:
    columns: tuple[Column, ...]
    """Every column that a prediction needs, covariates included."""
    target: str
    classes: tuple[Label, ...] | None
    """None for a numeric outcome."""
    intercept: Points
    terms: tuple[Term, ...] = ()
    link: Link | None = None
    scale: Scale | None = None
    threshold: float | None = None
    """The probability above which the second of two classes is predicted, if not one half."""

    @property
    def outcome(self) -> Outcome:
        outcome = saved_outcome(self.target, self.classes, self.link)
        return outcome if self.threshold is None else outcome.deciding_at(self.threshold)

    def deciding_at(self, threshold: float | None) -> "Model":
        """The same model, predicting the second class wherever its probability is above `threshold`."""
        if threshold is None:
            return self
        self.outcome.deciding_at(threshold)
        return replace(self, threshold=float(threshold))

    def at(self, time: float | None) -> "Model":
        """The same model, quoting its chance of no event by another time."""
        if time is None:
            return self
        if not (self.link and self.link.marks):
            raise InputError("`at=` is for a model of the time to an event")
        if not 0 <= time < np.inf:
            raise InputError(f"`at=` must be a time of 0 or more, not {time!r}")
        return replace(self, link=replace(self.link, marks=(float(time), *self.link.marks[1:])))

    @property
    def findings(self) -> list[Term]:
        return [term for term in self.terms if term.standing != "covariate"]

    @property
    def features(self) -> list[Hashable]:
        """The columns of the findings, covariates aside; empty when nothing was found."""
        given = {name for term in self.terms if term.standing == "covariate" for name in term.features}
        return list(
            dict.fromkeys(name for term in self.findings for name in term.features if name not in given)
        )

    @property
    def established(self) -> list[Hashable]:
        """The columns that are proven to matter."""
        proven = {name for term in self.terms if term.standing == "established" for name in term.features}
        return [name for name in self.features if name in proven]

    @property
    def amounts(self) -> list[Amount]:
        return [factor for term in self.terms for case in term.cases for factor in case.factors]

    def scores(self, table: Table) -> np.ndarray:
        """Each row's totals."""
        points = self.points(table)
        return points if self.scale is None else self.scale.offset + self.scale.per_point * points

    def points(self, table: Table) -> np.ndarray:
        """Each row's points, added in order: the intercept, then each term's cases."""
        totals = np.tile(np.array(self.intercept, float), (table.rows, 1))
        for term in self.terms:
            for case in term.cases:
                totals += np.outer(case.units(table), case.points)
        return totals

    def predictions(self, table: Table) -> np.ndarray:
        """Numbers, or probabilities shaped (rows, classes)."""
        return self.outcome.predictions(self.scores(table))

    def predict(self, table: Table) -> np.ndarray:
        """Numbers, or the index of the most probable class, the first on a tie."""
        return self.outcome.decisions(self.scores(table))


@dataclass(frozen=True)
class Effect:
    """One line's unshrunk coefficient, with its 95% interval."""

    term: str
    features: tuple[Hashable, ...]
    kind: str
    per: float
    measure: str
    value: float
    low: float
    high: float
    standing: Standing


@dataclass(frozen=True)
class Candidate:
    """One row of the Pareto front."""

    model: Model
    size: int
    """The number of different conditions."""
    error: float
    """On the training rows, so optimistic: the share misclassified, or the root mean squared error."""
    evidence: float
    effects: tuple[Effect, ...] | None = None
    """None until they have been estimated."""


@dataclass(frozen=True)
class Verdicts:
    """What the search says of each column that it weighed, in parallel tuples."""

    columns: tuple[Hashable, ...] = ()
    evidence: tuple[float, ...] = ()
    """The bits that the column adds to the established terms without it, after paying for the search."""
    p_values: tuple[float, ...] = ()
    """The same test's p-value, not corrected for the search."""
    stand_ins: tuple[tuple[Hashable, Hashable, float], ...] = ()
    """A model's column, another that could take its place, and the share of variation explained."""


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
    verdicts: Verdicts = Verdicts()
    treatment: Treatment | None = None
    profiles: tuple[Profile, ...] = ()
    """How the training rows were spread over the columns of the front's models."""

    @property
    def model(self) -> Model:
        return self.front[self.chosen].model

    @property
    def columns(self) -> list[Column]:
        """Those of every model on the front."""
        return list(dict.fromkeys(column for row in self.front for column in row.model.columns))

    def with_notations(self, notations: Mapping[Any, Notation]) -> "Fit":
        """The same fit, whose columns remember how their file wrote them."""
        front = []
        for row in self.front:
            columns = (
                replace(one, notation=notations.get(one.name, one.notation)) for one in row.model.columns
            )
            front.append(replace(row, model=replace(row.model, columns=tuple(columns))))
        return replace(self, front=tuple(front))
