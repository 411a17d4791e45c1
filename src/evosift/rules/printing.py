"""Rules and models as text that means exactly what `predict` does."""

import json
import re
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from evosift.data.table import Column, as_date
from evosift.io.cells.quantities import DAY
from evosift.outcomes.base import Label
from evosift.rules.amounts import Amount, Formula
from evosift.rules.expression import And, Compare, Missing, Not, OneOf, Operand, Or, Rule, Variable
from evosift.rules.model import Case, Model, Points, Slope, Standing

_WORDS = {"and", "or", "not", "in", "is", "missing", "if", "true", "false"}
RANGES = "A value outside its range counts as the nearer end:"


@dataclass(frozen=True)
class Line:
    """One line of a score card."""

    points: Points
    text: str
    standing: Standing | None


class _Range(NamedTuple):
    """What the lines of one formula have in common, and the card states once, at its foot."""

    low: float
    high: float
    typical: float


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


def format_formula(formula: Formula, columns: Iterable[Column]) -> str:
    return _formula(formula, {column.name: column for column in columns})


def format_case(case: Case | Slope, model: Model) -> str:
    """What follows the points on a line of the model's card."""
    columns = {column.name: column for column in model.columns}
    if isinstance(case, Case):
        return f"if {_rule(case.rule, columns)}"
    factors = [_amount(factor, _shared(factor.formula, model.amounts), columns) for factor in case.factors]
    within = f", if {_rule(case.within, columns)}" if case.within else ""
    return "for each " + " times each ".join(factors) + within


def score_card(model: Model) -> list[Line]:
    """The lines whose points are added up, the intercept first."""
    lines = [] if model.scale and not any(model.intercept) else [Line(model.intercept, "to start", None)]
    for term in model.terms:
        lines += [Line(case.points, format_case(case, model), term.standing) for case in term.cases]
    return lines


def ranges(model: Model) -> list[str]:
    """For each formula that has a slope: its range, and what a gap counts as."""
    columns, entries = {column.name: column for column in model.columns}, []
    for formula in dict.fromkeys(amount.formula for amount in model.amounts):
        shared, column = _shared(formula, model.amounts), columns.get(formula.column)
        if formula.is_count and shared.low <= 0 and shared.high >= len(formula.added):
            continue
        low, high, typical = (_position(value, column) for value in shared)
        parts = [f"{_formula(formula, columns)} from {low} to {high}"]
        if column and column.is_text:
            parts.append(f"the steps, from 0, are {', '.join(map(format_label, column.levels))}")
            parts.append(f"a gap or another answer counts as {typical}")
        elif formula.divisor:
            parts.append(f"a gap or {format_name(formula.divisor.column)} <= 0 counts as {typical}")
        elif not formula.is_count:
            parts.append(f"a gap counts as {typical}")
        if any(one.formula == formula and one.is_logarithmic and one.origin == 1 for one in model.amounts):
            parts.append("doublings count from 1")
        entries.append("; ".join(parts))
    return entries


def reading(model: Model) -> str:
    """How a total becomes a prediction."""
    text = model.outcome.reading(format_name(model.target), format_label)
    if scale := model.scale:
        return f"total = {format_number(scale.offset)} + {format_number(scale.per_point)} * score; {text}"
    return text


def score_heading(model: Model) -> str:
    return f"The score is the sum of the points. By score, the {model.scale and model.scale.measure}:"


def score_risks(model: Model) -> list[list[str]]:
    """For a model with whole points: a heading, then a row for each score that training had."""
    shown = "{:.1%}".format if model.outcome.is_rate else lambda mean: format_number(float(f"{mean:.4g}"))
    return [["score", "predicted", "observed", "rows"]] + [
        [str(tally.score), shown(tally.predicted), shown(tally.observed), f"{tally.rows:,}"]
        for tally in (model.scale.tallies if model.scale else ())
    ]


def format_model(model: Model) -> str:
    """One sentence for no rule or a single rule; a score card for more."""
    match [case for term in model.terms for case in term.cases]:
        case []:
            constant = _outcome(model, (model.scale.offset,) if model.scale else model.intercept)
            return f"nothing found: {format_name(model.target)} = {constant} for every row"
        case [Case() as case] if model.findings and not model.scale and (sentence := _sentence(model, case)):
            return sentence
    return ("" if model.findings else "nothing found beyond the covariates\n") + _card(model)


def _sentence(model: Model, case: Case) -> str | None:
    """None if it would say the same on both sides of the rule."""
    totals = np.array([np.add(model.intercept, case.points), model.intercept])
    subject, ending = format_name(model.target), ""
    then, otherwise = (_outcome(model, tuple(total)) for total in totals)
    winner, other_winner = model.outcome.decisions(totals)
    if model.classes and winner == other_winner:
        # As with a rare outcome: the rule changes the risk, but not the likeliest class.
        shares = model.outcome.predictions(totals)
        moved = int(np.argmax(np.where(np.arange(len(model.classes)) == winner, -1, np.ptp(shares, axis=0))))
        subject = f"P({subject} = {format_label(model.classes[moved])})"
        then, otherwise = (f"{share:.1%}" for share in shares[:, moved])
        ending = f"; {format_label(model.classes[winner])} is always "
        ending += "likelier" if model.threshold is None else "predicted"
    if then == otherwise:
        return None
    return f"{subject} = {then} if {format_rule(case.rule, model.columns)}, otherwise {otherwise}{ending}"


def _outcome(model: Model, total: Points) -> str:
    return model.outcome.describe(np.array(total), format_label)


def _card(model: Model) -> str:
    lines = score_card(model)
    cells = [[("+" if value >= 0 else "") + format_number(value) for value in line.points] for line in lines]
    texts = [line.text + (f"  [{line.standing}]" if line.standing else "") for line in lines]
    if model.classes and len(model.intercept) > 1:
        cells.insert(0, [format_label(label) for label in model.classes])
        texts.insert(0, "")
    rows = [f"{row}  {text}" for row, text in zip(_aligned(cells), texts, strict=True)]
    if model.scale:
        return "\n".join(
            [
                *rows,
                score_heading(model),
                *(f"  {row}" for row in _aligned(score_risks(model))),
                reading(model),
            ]
        )
    foot = [f"  {entry}" for entry in ranges(model)]
    return "\n".join([*map(str.rstrip, rows), reading(model), *[RANGES] * bool(foot), *foot])


def _aligned(cells: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ["  ".join(map(str.rjust, row, widths)) for row in cells]


def _shared(formula: Formula, amounts: Sequence[Amount]) -> _Range:
    """Each amount's typical value is the formula's, moved into its own range; here that is undone."""
    own = [amount for amount in amounts if amount.formula == formula]
    unraised = [amount.typical for amount in own if amount.typical > amount.low]
    typical = max(unraised) if unraised else min(amount.typical for amount in own)
    return _Range(min(amount.low for amount in own), max(amount.high for amount in own), typical)


def _amount(amount: Amount, shared: _Range, columns: Mapping[Hashable, Column]) -> str:
    """Such as `10 of age above 50`, with any limit that the foot of the card does not give."""
    column = columns.get(amount.formula.column)
    counted, low, high = _counted(amount, shared, _formula(amount.formula, columns), column)
    limits = []
    if amount.low > low:
        limits.append(f"at least {_position(amount.low, column)}")
    # A slope that covers under half of its column must say so even where there is no foot, as among effects.
    reach = column.span[1] if column and column.span and amount.per > 0 else amount.high
    if amount.high < high or reach - amount.high > amount.high - amount.low:
        limits.append(f"at most {_position(amount.high, column)}")
    if amount.typical != min(max(shared.typical, amount.low), amount.high):
        limits.append(f"{_position(amount.typical, column)} for a gap")
    return f"{_step(amount, column)} of {counted}" + (f" (taken as {', '.join(limits)})" if limits else "")


def _counted(amount: Amount, shared: _Range, name: str, column: Column | None) -> tuple[str, float, float]:
    """What is counted and from where, with the range that those words and the foot of the card imply."""
    is_date = column is not None and column.kind == "date"
    is_rising = amount.is_logarithmic or amount.per > 0
    origin, zero = _position(amount.origin, column), float(amount.is_logarithmic)
    # A range that starts at zero may be a bend, unless nothing can lie below zero.
    lowest = column.span[0] if column and column.span else -np.inf
    has_floor = amount.formula.is_count or lowest >= zero or (column is not None and column.kind != "number")
    if is_rising and amount.origin == zero and not is_date and (amount.low != zero or has_floor):
        return name, shared.low, shared.high
    if is_rising and amount.origin <= amount.low:
        return (
            f"{name} {'after' if is_date else 'above'} {origin}",
            max(shared.low, amount.origin),
            shared.high,
        )
    if not is_rising and amount.origin >= amount.high:
        return (
            f"{name} {'before' if is_date else 'below'} {origin}",
            shared.low,
            min(shared.high, amount.origin),
        )
    if amount.is_logarithmic:
        centred = f"{name} / {origin}"
    elif is_rising:
        centred = f"{name} + {origin[1:]}" if origin[0] == "-" else f"{name} - {origin}"
    else:
        centred = f"{origin} - {name}"
    return f"({centred})", shared.low, shared.high


def _step(amount: Amount, column: Column | None) -> str:
    per = abs(amount.per)
    if amount.is_logarithmic:
        return "doubling"
    if column and column.kind == "date":
        per, unit = (per, "second") if per % DAY else (per / DAY, "day")
    elif column and column.is_text:
        unit = "step"
    else:
        return format_number(per)
    return unit if per == 1 else f"{format_number(per)} {unit}s"


def _position(value: float, column: Column | None) -> str:
    """A value of a formula, in the terms of its column if it is one alone."""
    if column and column.is_text and value in range(len(column.levels)):
        return format_label(column.levels[int(value)])
    return _constant(value, column) if column and column.kind == "date" else format_number(value)


def _formula(formula: Formula, columns: Mapping[Hashable, Column]) -> str:
    if formula.is_count:
        rules = [_rule(part, columns) for part in formula.added if not isinstance(part, Variable)]
        return f"count({', '.join(rules)})"
    text = _sum(formula.added, columns)
    if formula.subtracted:
        taken = _sum(formula.subtracted, columns)
        text += f" - ({taken})" if len(formula.subtracted) > 1 else f" - {taken}"
    if len(formula.added) + len(formula.subtracted) > 1:
        text = f"({text})"
    return f"({text} / {format_name(formula.divisor.column)})" if formula.divisor else text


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
