"""Effects as a table, and the names that their rows go by."""

from collections.abc import Iterable
from dataclasses import asdict, fields

import pandas as pd

from evosift.io.cells.quantities import DAY
from evosift.rules.expression import And, Compare, Missing, Not, OneOf, Rule
from evosift.rules.model import Case, Effect, Model, Slope


def effect_table(effects: Iterable[Effect]) -> pd.DataFrame:
    rows = [asdict(effect) | {"features": list(effect.features)} for effect in effects]
    table = pd.DataFrame(rows, columns=[field.name for field in fields(Effect)])
    return table.astype(dict.fromkeys(["per", "value", "low", "high"], float))


def line_kind(line: Case | Slope, model: Model) -> str:
    if isinstance(line, Case):
        return "rule" if len(line.features) > 1 else _condition_kind(line.rule, model)
    if line.within or len(line.factors) > 1:
        return "product"
    (amount,) = line.factors
    if amount.formula.column is None:
        return "formula"
    column = next(column for column in model.columns if column.name == amount.formula.column)
    lowest, highest = column.span or (0, len(column.levels) - 1)
    has_knot = amount.origin in (amount.low, amount.high) and lowest < amount.origin < highest
    # The first of a covariate's segments has its knot at the other end.
    is_segment = any(one.formula == amount.formula and one.origin == amount.high for one in model.amounts)
    return "bend" if (has_knot or is_segment) and not amount.is_logarithmic else "slope"


def line_unit(line: Case | Slope, model: Model) -> float:
    """How much of its column, formula or product a line's effect is for. Dates count in days."""
    dates, unit = {column.name for column in model.columns if column.kind == "date"}, 1.0
    for amount in line.factors:
        unit *= abs(amount.per) / (DAY if amount.formula.column in dates else 1)
    return unit


def _condition_kind(rule: Rule, model: Model) -> str:
    match rule:
        case Missing():
            return "gap"
        case OneOf() | Compare(_, "=" | "!=", _):
            return "category"
        case Not(inner):
            return _condition_kind(inner, model)
        case Compare() | And():
            return "step"
    return "rule"
