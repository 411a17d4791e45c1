"""Flat trees as rules, with round constants that pick the same training rows."""

from collections.abc import Iterator

import numpy as np

from evosift.kernels import nodes
from evosift.rules.expression import And, Compare, Not, Operand, Or, Rule, Variable, total
from evosift.rules.simplify import roundest, simplify
from evosift.search.trees.space import TreeSpace

_Sum = tuple[Operand, ...]


def decode(tree: np.ndarray, space: TreeSpace) -> Rule:
    return simplify(_truth(iter(tree.tolist()), space), space.conditions.binned.table)


def _truth(stream: Iterator[int], space: TreeSpace) -> Rule:
    operation, place, low, high = nodes.unpack(next(stream))
    if operation == nodes.CONDITION:
        return space.conditions.rule(space.columns[place], np.arange(low, high + 1))
    if operation == nodes.NOT:
        return Not(_truth(stream, space))
    if operation in (nodes.AND, nodes.OR, nodes.SAME):
        first, second = _truth(stream, space), _truth(stream, space)
        if operation == nodes.SAME:
            return Compare((first,), "=", (second,))
        return And((first, second)) if operation == nodes.AND else Or((first, second))
    left, right = _number(stream, space), _number(stream, space)
    if low == 0:
        return Compare(left, {nodes.LESS: "<", nodes.GREATER: ">", nodes.EQUAL: "="}[operation], right)  # type: ignore[arg-type]
    if operation == nodes.LESS:
        left, right = right, left
    return _with_offset(left, operation == nodes.EQUAL, right, low - 1, space)


def _number(stream: Iterator[int], space: TreeSpace) -> _Sum:
    operation, place, low, _ = nodes.unpack(next(stream))
    if operation == nodes.NUMBER:
        return (Variable(space.conditions.binned.table.columns[space.columns[place]].name),)
    if operation == nodes.CONSTANT:
        return (float(low),)
    if operation == nodes.COUNT:
        return (_truth(stream, space),)
    return _number(stream, space) + _number(stream, space)


def _with_offset(left: _Sum, is_equality: bool, right: _Sum, reference: int, space: TreeSpace) -> Rule:
    """`left - right` equals, or exceeds, what it is in the reference row."""
    table = space.conditions.binned.table
    left, right = (tuple(term for term in side if not isinstance(term, float)) for side in (left, right))
    with np.errstate(invalid="ignore"):
        differences = total(left, table) - total(right, table)
    offset = float(differences[space.rows[reference % len(space.rows)]])
    offset = offset if np.isfinite(offset) else 0.0
    if not is_equality and (differences[np.isfinite(differences)] % 1).any():
        # Sums of decimals that are equal on paper can differ in the last digit.
        offset += 1e-12 * np.abs(differences[np.isfinite(differences)]).max()
        offset = roundest(
            offset, float(differences[differences > offset].min(initial=np.inf)) - 1e-12 * abs(offset)
        )
    if not left:
        return Compare(right, "=" if is_equality else "<", (-offset,))
    if offset < 0 and right:
        return Compare((*left, -offset), "=" if is_equality else ">", right)
    return Compare(left, "=" if is_equality else ">", (*right, offset))
