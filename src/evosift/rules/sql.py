"""A model as one SQL expression."""

import math
from collections.abc import Hashable
from itertools import groupby, pairwise

from evosift.errors import InputError
from evosift.outcomes.base import Label
from evosift.outcomes.count import LARGEST_TOTAL, CountOutcome
from evosift.outcomes.ordered import OrderedOutcome
from evosift.outcomes.survival import SurvivalOutcome
from evosift.rules.amounts import Amount, Formula
from evosift.rules.dialects import DIALECTS, DuckDB
from evosift.rules.expression import And, Compare, Missing, Not, OneOf, Operand, Or, Rule, Variable
from evosift.rules.model import Case, Model, Slope
from evosift.rules.plain import to_plain
from evosift.rules.sql_cells import SQLCells

_LARGEST_POWER = 700  # beyond it, EXP is an error in some databases
_LARGEST_LOG_HAZARD = 6.5


def to_sql(model: Model, dialect: str = "sqlite", probability: bool = False) -> str:
    """An expression whose value is the prediction, for "sqlite", "postgresql" or "duckdb".

    With `probability`, it is the probability of the second of two classes, or of the predicted one of more;
    for a time to an event, it is the chance of no event by the model's quoted time.
    """
    if str(dialect).lower() not in DIALECTS:
        raise InputError(f"the SQL dialect must be 'sqlite', 'postgresql' or 'duckdb', not {dialect!r}")
    if probability and not model.outcome.is_rate:
        raise InputError("a model of a numeric outcome has no probability")
    writer = _Writer(model, DIALECTS[dialect.lower()])
    return writer.guarded(writer.probability() if probability else writer.prediction())


class _Writer:
    """A test that meets a gap is NULL, which CASE, AND and OR treat as false. Only negation needs care."""

    def __init__(self, model: Model, dialect: DuckDB) -> None:
        self.model, self.dialect = model, dialect
        self.columns = {column.name: column for column in model.columns}
        self.cells = {column.name: SQLCells(column, dialect) for column in model.columns}
        self.totals = [self._total(place) for place in range(len(model.intercept))]

    def guarded(self, result: str) -> str:
        """NULL for a row with a cell that cannot be read, which must not pass for a gap."""
        arms = [f"WHEN {test} THEN NULL" for cells in self.cells.values() if (test := cells.is_unreadable())]
        return "\n".join(["CASE", *arms, f"ELSE {result}", "END"]) if arms else result

    def prediction(self) -> str:
        if isinstance(self.model.outcome, CountOutcome):
            return f"EXP({self._bounded(self.totals[0], -LARGEST_TOTAL, LARGEST_TOTAL)})"
        if self.model.classes is None:
            return self.totals[0]
        labels = list(map(self._label, to_plain(self.model.classes)))
        if isinstance(outcome := self.model.outcome, OrderedOutcome):
            return self._by_level(outcome, labels)
        if len(self.totals) == 1:
            cut = self.dialect.number(self.model.outcome.cut)
            return f"CASE WHEN {self.totals[0]} > {cut} THEN {labels[-1]} ELSE {labels[0]} END"
        arms = [f"WHEN {total} THEN {label}" for total, label in zip(self.totals[:-1], labels, strict=False)]
        return "\n".join([f"CASE {self._greatest(self.totals)}", *arms, f"ELSE {labels[-1]} END"])

    def probability(self) -> str:
        bounded = list(map(self._bounded, self.totals))
        if isinstance(outcome := self.model.outcome, SurvivalOutcome):
            if not (hazard := float(outcome.baseline(outcome.horizon))):
                return self.dialect.double("1")
            # On the log scale, so that no step can overflow or underflow.
            logged = f"{self.totals[0]} + {self.dialect.number(math.log(hazard))}"
            return f"EXP(-EXP({self._bounded(logged, high=_LARGEST_LOG_HAZARD)}))"
        if isinstance(outcome, OrderedOutcome):
            margins = [
                self._bounded(f"{self.dialect.number(cut)} - {self.totals[0]}") for cut in outcome.cuts
            ]
            above = ["1", *(f"1 / (1 + EXP({margin}))" for margin in margins), "0"]
            return self._by_level(outcome, [f"{reached} - {passed}" for reached, passed in pairwise(above)])
        if len(bounded) == 1:
            return f"(1 / (1 + EXP(-{bounded[0]})))"
        odds = " + ".join(f"EXP({total})" for total in bounded)
        return f"(EXP({self._greatest(bounded)}) / ({odds}))"

    def _bounded(self, value: str, low: float = -_LARGEST_POWER, high: float = _LARGEST_POWER) -> str:
        return f"{self.dialect.least}({self.dialect.greatest}({value}, {low:g}), {high:g})"

    def _by_level(self, outcome: OrderedOutcome, results: list[str]) -> str:
        """The result that belongs to the likeliest of ordered classes."""
        cuts = map(self.dialect.number, outcome.limits)
        arms = [
            f"WHEN {self.totals[0]} <= {cut} THEN {result}"
            for cut, result in zip(cuts, results, strict=False)
        ]
        return "\n".join(["CASE", *arms, f"ELSE {results[-1]} END"])

    def _greatest(self, values: list[str]) -> str:
        # SQLite's functions take only so many arguments.
        if len(values) > 100:
            values = [*values[:99], self._greatest(values[99:])]
        return f"{self.dialect.greatest}({', '.join(values)})"

    def _label(self, label: Label) -> str:
        if any(isinstance(other, str) for other in self.model.classes or ()):
            return self.dialect.text(str(label))
        return self.dialect.number(label) if isinstance(label, float) else str(label).upper()

    def _total(self, place: int) -> str:
        """Added in the model's own order, as doubles, so that even a tie comes out the same."""
        sql, number = self.dialect, self.dialect.number
        parts = [sql.double(number(self.model.intercept[place]))]
        for term in self.model.terms:
            for kind, cases in groupby(term.cases, type):
                lines = [self._line(case, number(case.points[place])) for case in cases]
                parts += ["CASE " + "\n         ".join(lines) + " ELSE 0 END"] if kind is Case else lines
        points, scale = "(\n    " + "\n  + ".join(parts) + "\n)", self.model.scale
        return points if scale is None else f"({number(scale.offset)} + {number(scale.per_point)} * {points})"

    def _line(self, case: Case | Slope, points: str) -> str:
        if isinstance(case, Case):
            return f"WHEN {self._rule(case.rule)} THEN {points}"
        product = " * ".join([*map(self._units, case.factors), points])
        return f"CASE WHEN {self._rule(case.within)} THEN {product} ELSE 0 END" if case.within else product

    def _units(self, amount: Amount) -> str:
        sql, number = self.dialect, self.dialect.number
        value = f"COALESCE({self._formula(amount.formula)}, {number(amount.typical)})"
        value = f"{sql.least}({sql.greatest}({value}, {number(amount.low)}), {number(amount.high)})"
        if amount.is_logarithmic:
            return sql.log2(f"{value} / {number(amount.origin)}")
        value = f"({value} - {number(amount.origin)})" if amount.origin else value
        return f"({value} / {number(amount.per)})" if amount.per != 1 else value

    def _formula(self, formula: Formula) -> str:
        if formula.column is not None and self.columns[formula.column].is_text:
            arms = [
                f"WHEN {self._rule(OneOf(formula.column, (level,)))} THEN {place}"
                for place, level in enumerate(self.columns[formula.column].levels)
            ]
            return self.dialect.double(f"CASE {' '.join(arms)} END")
        if formula.column is not None:
            return self._value(formula.column)
        value = self.dialect.double(self._sum(formula.added))
        if formula.subtracted:
            value = f"{value} - ({self._sum(formula.subtracted)})"
        if formula.divisor:
            divisor = self._value(formula.divisor.column)
            value = f"({value}) / CASE WHEN {divisor} > 0 THEN {divisor} END"
        return self.dialect.without_nan(value)

    def _value(self, name: Hashable) -> str:
        return self.cells[name].value()

    def _rule(self, rule: Rule) -> str:
        match rule:
            case Compare((Variable(name),), relation, (float() | int() as cut,)) if (
                self.columns[name].kind == "date"
            ):
                return f"{self._value(name)} {relation} {self.dialect.date(cut)}"
            case Compare(left, relation, right):
                return f"{self._sum(left)} {relation} {self._sum(right)}"
            case OneOf(name, levels):
                return self.cells[name].is_one_of(levels)
            case Missing(name):
                return self.cells[name].is_missing()
            case Not(inner):
                return f"({self._rule(inner)}) IS NOT TRUE"
            case And(parts) | Or(parts):
                return "(" + (" AND " if isinstance(rule, And) else " OR ").join(map(self._rule, parts)) + ")"

    def _sum(self, operands: tuple[Operand, ...]) -> str:
        parts = list(map(self._operand, operands))
        if len(parts) == 1:
            return parts[0]
        if not isinstance(operands[0], Variable):
            parts[0] = self.dialect.double(parts[0])
        return self.dialect.without_nan(" + ".join(parts))

    def _operand(self, operand: Operand) -> str:
        if isinstance(operand, Variable):
            return self._value(operand.column)
        if isinstance(operand, float | int):
            return self.dialect.number(operand)
        return f"CASE WHEN {self._rule(operand)} THEN 1 ELSE 0 END"
