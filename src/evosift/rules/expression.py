"""What a rule means. Every rule is true or false for every row: a comparison that meets a gap is false."""

import operator
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from functools import reduce
from typing import Any, Literal

import numpy as np

from evosift.data.table import Table

Relation = Literal["<", "<=", "=", "!=", ">=", ">"]
RELATIONS: dict[Relation, Callable[[Any, Any], Any]] = {
    "<": operator.lt,
    "<=": operator.le,
    "=": operator.eq,
    "!=": operator.ne,
    ">=": operator.ge,
    ">": operator.gt,
}


@dataclass(frozen=True)
class Variable:
    """The value of a number, Boolean (1 or 0) or date column."""

    column: Hashable


@dataclass(frozen=True)
class Compare:
    """Two sums, each added from the left. A rule in a sum counts 1 where it holds and 0 elsewhere.

    A date is only ever compared alone, on the left, with one constant.
    """

    left: tuple["Operand", ...]
    relation: Relation
    right: tuple["Operand", ...]


@dataclass(frozen=True)
class OneOf:
    """A text column has one of these answers. False for a gap and for an answer not seen in training."""

    column: Hashable
    levels: tuple[str, ...]


@dataclass(frozen=True)
class Missing:
    column: Hashable


@dataclass(frozen=True)
class Not:
    rule: "Rule"


@dataclass(frozen=True)
class And:
    parts: tuple["Rule", ...]


@dataclass(frozen=True)
class Or:
    parts: tuple["Rule", ...]


Rule = Compare | OneOf | Missing | Not | And | Or
Operand = Variable | float | Rule


def holds(rule: Rule, table: Table) -> np.ndarray:
    """For each row, whether the rule is true."""
    match rule:
        case Compare(left, relation, right):
            first, second = total(left, table), total(right, table)
            return RELATIONS[relation](first, second) & ~np.isnan(first) & ~np.isnan(second)
        case OneOf(column, levels):
            wanted = set(levels)
            is_wanted = np.array([*(level in wanted for level in table.column(column).levels), False])
            return is_wanted[np.nan_to_num(table[column], nan=-1).astype(np.intp)]
        case Missing(column):
            return np.isnan(table[column])
        case Not(inner):
            return ~holds(inner, table)
        case And(parts):
            return reduce(operator.and_, (holds(part, table) for part in parts))
        case Or(parts):
            return reduce(operator.or_, (holds(part, table) for part in parts))


def total(operands: tuple[Operand, ...], table: Table) -> np.ndarray:
    """The value of one side of a comparison, for each row."""
    result = np.zeros(table.rows)
    with np.errstate(invalid="ignore", over="ignore"):
        for operand in operands:
            if isinstance(operand, Variable):
                result += table[operand.column]
            else:
                result += operand if isinstance(operand, float | int) else holds(operand, table)
    return result


def conditions(rule: Rule) -> Iterator[tuple[Hashable, Rule]]:
    """Each mention of a column, with the test that it is part of. Their number is the rule's size."""
    match rule:
        case Compare(left, _, right):
            for operand in (*left, *right):
                if isinstance(operand, Variable):
                    yield operand.column, rule
                elif not isinstance(operand, float | int):
                    yield from conditions(operand)
        case OneOf(column) | Missing(column):
            yield column, rule
        case Not(inner):
            yield from conditions(inner)
        case And(parts) | Or(parts):
            for part in parts:
                yield from conditions(part)


def columns_of(*rules: Rule) -> list[Hashable]:
    """The columns that the rules mention, in order of first mention."""
    return list(dict.fromkeys(column for rule in rules for column, _ in conditions(rule)))
