"""Moves a rule's constants off the grid that trees are bred on, to exactly where the rows put them."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from evosift.data.table import Table
from evosift.rules.expression import And, Compare, Not, Operand, Or, Rule, Variable, holds, total
from evosift.rules.simplify import roundest
from evosift.stats.evidence import CountEvidence

_REACH = 1 / 24
"""A constant may pass this share of the rows in either direction."""
_FLAG_BITS = 3.0
_ALWAYS, _NEVER = Compare((0.0,), "=", (0.0,)), Compare((0.0,), "!=", (0.0,))

_Place = tuple[Compare, Callable[[Rule], Rule]]
"""A comparison within a rule, and how to rebuild the rule with another in its place."""


def refine(
    rule: Rule, bits: float, table: Table, labels: np.ndarray, evidence: CountEvidence
) -> tuple[Rule, float]:
    """The rule with each constant moved if that pays for naming it more finely, and its new code length."""
    for index in range(sum(1 for _ in _places(rule))):
        test, rebuild = list(_places(rule))[index]
        if moved := _moved(test, rebuild, table, labels, evidence):
            rule, bits = rebuild(moved[0]), bits + moved[1]
    return rule, bits


def _places(rule: Operand) -> Iterator[_Place]:
    match rule:
        case Not(inner):
            yield from _within((inner,), lambda parts: Not(parts[0]))
        case And(parts) | Or(parts):
            yield from _within(parts, type(rule))
        case Compare(left, relation, right):
            if relation not in ("=", "!=") and isinstance(left[0], Variable):
                yield rule, lambda other: other
            yield from _within(left, lambda parts: replace(rule, left=parts))
            yield from _within(right, lambda parts: replace(rule, right=parts))


def _within(parts: tuple[Operand, ...], rebuild: Callable[[tuple], Rule]) -> Iterator[_Place]:
    def put(index: int, inner: Callable[[Rule], Rule], other: Rule) -> Rule:
        return rebuild((*parts[:index], inner(other), *parts[index + 1 :]))

    for index, part in enumerate(parts):
        for test, inner in _places(part):
            yield test, partial(put, index, inner)


def _moved(
    test: Compare, rebuild: Callable[[Rule], Rule], table: Table, labels: np.ndarray, evidence: CountEvidence
) -> tuple[Compare, float] | None:
    left, right = (
        tuple(term for term in side if not isinstance(term, float)) for side in (test.left, test.right)
    )
    values, is_true = total(left, table) - total(right, table), holds(test, table)
    rows = np.argsort(values)[: np.count_nonzero(~np.isnan(values))]
    is_upward = test.relation in (">", ">=")
    now, reach = int((is_true[rows] != is_upward).sum()), int(_REACH * len(rows))
    first = max(now - reach, 1)
    window = rows[first - 1 : now + reach + 1]
    steps = np.flatnonzero(values[window[1:]] > values[window[:-1]])
    if len(steps) < 2 or not first <= now < first + len(window) - 1:
        return None
    # Raising the constant past a row turns its test; that changes the rule only where the test decides it.
    turn = holds(rebuild(_NEVER), table)[window].astype(int) - holds(rebuild(_ALWAYS), table)[window]
    changes = np.cumsum(
        (turn if is_upward else -turn)[:, None] * (labels[window, None] == np.arange(len(evidence.totals))),
        axis=0,
    )
    counts = np.bincount(labels[holds(rebuild(test), table)], minlength=len(evidence.totals))
    bits = evidence.of_rules(np.vstack([counts, counts + changes[steps] - changes[now - first]]))
    best, cost = steps[bits[1:] == bits[1:].max()], _FLAG_BITS + float(np.log2(len(steps)))
    if bits[1:].max() - bits[0] <= cost:
        return None
    step = best[len(best) // 2]
    cut = roundest(*values[window[step : step + 2]].tolist())
    sides = (
        ((*left, -cut), right) if cut < 0 and right else (left, (*right, cut) if cut or not right else right)
    )
    return Compare(sides[0], ">=" if is_upward else "<", sides[1]), cost
