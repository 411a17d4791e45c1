"""Rewrites rules into shorter ones that hold on the same training rows."""

import math
from collections.abc import Hashable

import numpy as np

from evosift.data.table import Table
from evosift.rules.expression import (
    And,
    Compare,
    Missing,
    Not,
    OneOf,
    Operand,
    Or,
    Relation,
    Rule,
    Variable,
    columns_of,
    conditions,
    holds,
    total,
)

_OPPOSITE: dict[Relation, Relation] = {"<": ">=", "<=": ">", "=": "!=", "!=": "=", ">=": "<", ">": "<="}


def simplify(rule: Rule, table: Table) -> Rule:
    if not isinstance(rule, OneOf | Not) and (answers := _as_answers(rule, table)):
        return answers
    match rule:
        case Not(inner):
            return negate(simplify(inner, table), table)
        case And(parts) | Or(parts):
            return _join(type(rule), [simplify(part, table) for part in parts], table)
        case Compare(left, relation, right):
            return _comparison(_side(left, table), relation, _side(right, table), table)
    return rule


def negate(rule: Rule, table: Table) -> Rule:
    """The opposite of a simplified rule, without `not` where the columns have no gaps to make that wrong."""
    match rule:
        case Not(inner):
            return inner
        case And(parts) | Or(parts):
            opposites = tuple(negate(part, table) for part in parts)
            if sum(isinstance(part, Not) for part in opposites) <= 1:
                return Or(opposites) if isinstance(rule, And) else And(opposites)
        case Compare(left, relation, right) if not np.isnan(total(left + right, table)).any():
            if flag := _flag(rule, table):
                return Compare(left, "=", (1.0 - flag[1],))
            return _inclusive(Compare(left, _OPPOSITE[relation], right), table)
        case OneOf(column, levels) if not np.isnan(table[column]).any():
            others = tuple(level for level in table.column(column).levels if level not in levels)
            if 0 < len(others) <= len(levels):
                return OneOf(column, others)
        case OneOf(column, (level,)) if len(table.column(column).levels) == 2:
            [other] = set(table.column(column).levels) - {level}
            return Or((OneOf(column, (other,)), Missing(column)))
        case Compare((Variable(column),), relation, (float(),)) if relation != "=" and relation != "!=":
            # `not (x < 11)` would hide that the gaps get these points too.
            return Or((Compare(rule.left, _OPPOSITE[relation], rule.right), Missing(column)))
    return Not(rule)


def opposite(rule: Rule, table: Table) -> Rule | None:
    """The rule's negation, if that is no harder to read."""
    negated = negate(rule, table)
    is_longer = sum(1 for _ in conditions(negated)) > sum(1 for _ in conditions(rule))
    return (
        None
        if is_longer or isinstance(negated, Not) or (isinstance(rule, And) and isinstance(negated, Or))
        else negated
    )


def roundest(low: float, high: float) -> float:
    """The number with the fewest digits that is above `low` and at most `high`, near the middle."""
    if not (math.isfinite(low) and math.isfinite(high)):
        return high if np.isfinite(high) else float(np.floor(low) + 1) if np.isfinite(low) else 0.0
    middle = float(low / 2 + high / 2)
    coarsest = -math.floor(math.log10(high - low)) - 1
    return next(
        (cut for digits in range(coarsest, coarsest + 3) if low < (cut := round(middle, digits)) <= high),
        high,
    )


def _as_answers(rule: Rule, table: Table) -> Rule | None:
    """Any rule that only tests one column's answers is one set of them, or its opposite."""
    tests = [test for _, test in conditions(rule)]
    if len(columns_of(rule)) != 1 or not all(isinstance(test, OneOf) for test in tests):
        return None
    column = table.column(columns_of(rule)[0])
    *truths, for_gaps = holds(rule, Table((column,), np.array([[*range(len(column.levels)), np.nan]])))
    levels = tuple(level for level, truth in zip(column.levels, truths, strict=True) if truth != for_gaps)
    if not levels:
        return None
    return negate(OneOf(column.name, levels), table) if for_gaps else OneOf(column.name, levels)


def _inclusive(rule: Compare, table: Table) -> Compare:
    """On whole numbers, `x <= 1` reads better than `x < 2`."""
    match rule:
        case Compare((Variable(column),), "<" | ">", (float() as cut,)) if (
            table.column(column).kind == "number"
        ):
            nearest = cut - 1 if rule.relation == "<" else cut + 1
            values = table[column]
            if (values == nearest).any() and (values == np.round(values)).all():
                return Compare(rule.left, "<=" if rule.relation == "<" else ">=", (nearest,))
    return rule


def _join(kind: type[And] | type[Or], parts: list[Rule], table: Table) -> Rule:
    flat = [inner for part in parts for inner in (part.parts if isinstance(part, kind) else [part])]
    kept: list[Rule] = []
    for part in flat:
        twin = next(
            (old for old in kept if isinstance(old, OneOf) and old.column == getattr(part, "column", None)),
            None,
        )
        if isinstance(part, OneOf) and isinstance(twin, OneOf):
            levels = (set.intersection if kind is And else set.union)(set(twin.levels), set(part.levels))
            ordered = tuple(level for level in table.column(part.column).levels if level in levels)
            if ordered:
                kept[kept.index(twin)] = OneOf(part.column, ordered)
                continue
        kept.append(part)
    truth = holds(kind(tuple(kept)), table)
    for position in reversed(range(len(kept))):
        others = kept[:position] + kept[position + 1 :]
        if others and np.array_equal(holds(kind(tuple(others)), table), truth):
            kept = others
    return kind(tuple(kept)) if len(kept) > 1 else kept[0]


def _side(operands: tuple[Operand, ...], table: Table) -> tuple[Operand, ...]:
    """Simplify the terms of a sum, and gather its constants at the end."""
    terms = [
        term if isinstance(term, Variable) else simplify(term, table)
        for term in operands
        if not isinstance(term, float | int)
    ]
    constant = float(sum(term for term in operands if isinstance(term, float | int)))
    return (*terms, constant) if constant or not terms else tuple(terms)


def _comparison(
    left: tuple[Operand, ...], relation: Relation, right: tuple[Operand, ...], table: Table
) -> Rule:
    sides = [left, right]
    if relation == "=" and all(
        len(side) == 1 and not isinstance(side[0], Variable | float) for side in sides
    ):
        # (a = 0) = b says a != b, so move the negations into the relation.
        for position, (operand,) in enumerate(sides):
            flag = _flag(operand, table)
            if isinstance(operand, Not) or (flag and not flag[1]) or getattr(operand, "relation", "") == "!=":
                sides[position], relation = (negate(operand, table),), _OPPOSITE[relation]  # type: ignore[arg-type]
    left, right = (tuple(_bare(operand, table) for operand in side) for side in sides)
    return Compare(left, relation, right)


def _bare(operand: Operand, table: Table) -> Operand:
    """Where `x = 1` is counted and x is only ever 0 or 1, x itself says the same."""
    flag = _flag(operand, table)
    return Variable(flag[0]) if flag and flag[1] else operand


def _flag(operand: Operand, table: Table) -> tuple[Hashable, float] | None:
    """The column and value of a test `x = 0` or `x = 1` on a column that holds nothing else."""
    match operand:
        case Compare((Variable(column),), "=", (0.0 | 1.0 as value,)):
            if ((table[column] == 0) | (table[column] == 1)).all():
                return column, value
    return None
