"""Rules and models as text that means exactly what `predict` does."""

import json
import re
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from evosift.data.table import Column, as_date
from evosift.outcomes.base import Label
from evosift.rules.expression import And, Compare, Missing, Not, OneOf, Operand, Or, Rule, Variable
from evosift.rules.model import Model, Points, Slope, Standing

_WORDS = {"and", "or", "not", "in", "is", "missing", "if", "true", "false"}


@dataclass(frozen=True)
class Line:
    """One line of a score card."""

    points: Points
    text: str
    standing: Standing | None


def format_name(name: Hashable) -> str:
    """A column's name, in backticks unless it is one plain word."""
    text = str(name)
    is_plain = re.fullmatch(r"[^\W\d]\w*", text) and text not in _WORDS
    return text if is_plain else "`" + text.replace("`", "``") + "`"


def format_number(number: float) -> str:
    """The shortest spelling that reads back as the same number."""
    return repr(float(number) + 0.0).removesuffix(".0")


def format_label(label: Label) -> str:
    return json.dumps(label, ensure_ascii=False) if isinstance(label, str) else str(label)


def format_rule(rule: Rule, columns: Iterable[Column]) -> str:
    return _rule(rule, {column.name: column for column in columns})


def score_card(model: Model) -> list[Line]:
    """The lines whose points are added up, the intercept first."""
    columns = {column.name: column for column in model.columns}
    lines = [Line(model.intercept, "to start", None)]
    for term in model.terms:
        lines += [Line(case.points, f"if {_rule(case.rule, columns)}", term.standing) for case in term.cases]
    return lines + [Line(slope.points, _slope(slope, columns), "covariate") for slope in model.slopes]


def reading(model: Model) -> str:
    """How a total becomes a prediction."""
    return model.outcome.reading(format_name(model.target), format_label)


def format_model(model: Model) -> str:
    """One sentence for no rule or a single rule; a score card for more."""
    cases = [case for term in model.terms for case in term.cases]
    if len(cases) > 1 or model.slopes or len(model.findings) < len(model.terms):
        return ("" if model.findings else "nothing found beyond the covariates\n") + _card(model)
    target, otherwise = format_name(model.target), _outcome(model, model.intercept)
    if not cases:
        return f"nothing found: {target} = {otherwise} for every row"
    then = _outcome(model, tuple(np.add(model.intercept, cases[0].points)))
    return f"{target} = {then} if {format_rule(cases[0].rule, model.columns)}, otherwise {otherwise}"


def _outcome(model: Model, total: Points) -> str:
    return model.outcome.describe(np.array(total), format_label)


def _card(model: Model) -> str:
    lines = score_card(model)
    cells = [[("+" if value >= 0 else "") + format_number(value) for value in line.points] for line in lines]
    texts = [line.text + (f"  [{line.standing}]" if line.standing else "") for line in lines]
    if model.classes and len(model.intercept) > 1:
        cells.insert(0, [format_label(label) for label in model.classes])
        texts.insert(0, "")
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    rows = ["  ".join([*map(str.rjust, row, widths), text]) for row, text in zip(cells, texts, strict=True)]
    return "\n".join([*map(str.rstrip, rows), reading(model)])


def _slope(slope: Slope, columns: Mapping[Hashable, Column]) -> str:
    column = columns[slope.column]
    unit = "second" if column.kind == "date" else "unit"
    low, high = _constant(slope.low, column), _constant(slope.high, column)
    return f"for each {unit} of {format_name(slope.column)} from {low} up to {high}"


def _rule(rule: Rule, columns: Mapping[Hashable, Column]) -> str:
    match rule:
        case Compare((Variable(name),), relation, (float() | int() as constant,)):
            return f"{format_name(name)} {relation} {_constant(constant, columns[name])}"
        case Compare(left, relation, right):
            return f"{_sum(left, columns)} {relation} {_sum(right, columns)}"
        case OneOf(name, (level,)):
            return f"{format_name(name)} = {format_label(level)}"
        case OneOf(name, levels):
            return f"{format_name(name)} in {{{', '.join(map(format_label, levels))}}}"
        case Missing(name):
            return f"{format_name(name)} is missing"
        case Not(Missing(name)):
            return f"{format_name(name)} is not missing"
        case Not(inner):
            return f"not ({_rule(inner, columns)})"
        case And(parts) | Or(parts):
            word = " and " if isinstance(rule, And) else " or "
            return word.join(
                f"({_rule(part, columns)})" if isinstance(part, And | Or) else _rule(part, columns)
                for part in parts
            )


def _sum(operands: tuple[Operand, ...], columns: Mapping[Hashable, Column]) -> str:
    def text(operand: Operand) -> str:
        if isinstance(operand, Variable):
            return format_name(operand.column)
        return format_number(operand) if isinstance(operand, float | int) else f"({_rule(operand, columns)})"

    return " + ".join(map(text, operands))


def _constant(value: float, column: Column) -> str:
    if column.kind == "date":
        return as_date(value).isoformat(" ").removesuffix(" 00:00:00")
    if column.kind == "boolean" and value in (0, 1):
        return "true" if value else "false"
    return format_number(value)
