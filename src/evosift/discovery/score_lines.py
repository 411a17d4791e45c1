"""The yes/no lines from which a bedside score is chosen."""

from collections.abc import Hashable, Sequence
from itertools import pairwise, product

import numpy as np

from evosift.data.table import Column, Table
from evosift.io.cells.quantities import DAY
from evosift.rules.amounts import Formula
from evosift.rules.expression import And, Compare, Missing, OneOf, Rule, Variable, conditions
from evosift.rules.model import Model
from evosift.rules.simplify import opposite, roundest

_MOST_CUTS, _ROWS_A_CUT, _MOST_CATEGORIES = 20, 10, 20
_CUTS_IN_A_PAIR = 4
_TAILS = (0.01, 0.025)
_FEWEST_ROWS = 10


def candidate_lines(table: Table, names: Sequence[Hashable], model: Model) -> list[Rule]:
    """Round cuts and categories of the named columns, and the joint effects in the full `model`."""
    cuts = int(np.clip(table.rows // _ROWS_A_CUT, 4, _MOST_CUTS))
    lines = [line for name in names for line in _single(table.column(name), table[name], cuts)]
    for case in (case for term in model.findings for case in term.cases):
        lines += [case.within] if case.within else []
        lines += [line for factor in case.factors for line in _formula_cuts(factor.formula, table, cuts)]
        if case.factors and len(case.features) == 2:
            sides = [_both_ways(table, name) for name in case.features]
            lines += [And(pair) for pair in product(*sides)]
    return list(dict.fromkeys(lines))


def line_size(line: Rule) -> int:
    """A range or a set of one column's values is one condition."""
    mentions = [name for name, _ in conditions(line)]
    return len(mentions) if len(set(mentions)) > 1 else 1


def _formula_cuts(formula: Formula, table: Table, cuts: int) -> list[Rule]:
    """`a - b >= 5` is written `a >= b + 5`. A ratio has no such form."""
    if formula.column is not None or formula.divisor:
        return []
    values = formula.values(table)
    places = _round_cuts(np.sort(values[~np.isnan(values)]), cuts, 1.0)
    return [Compare(formula.added, ">=", (*formula.subtracted, place)) for place in places]


def _both_ways(table: Table, name: Hashable) -> list[Rule]:
    lines = _single(table.column(name), table[name], _CUTS_IN_A_PAIR)
    return list(dict.fromkeys([*lines, *filter(None, (opposite(line, table) for line in lines))]))


def _single(column: Column, values: np.ndarray, cuts: int) -> list[Rule]:
    name, known = column.name, np.sort(values[~np.isnan(values)])
    has_gaps = len(known) < len(values)
    lines: list[Rule] = [Missing(name)] * has_gaps
    if not len(known):
        return lines
    if column.kind == "category":
        counts = np.bincount(known.astype(int))
        commonest = np.argsort(-counts, kind="stable")[:_MOST_CATEGORIES]
        return lines + [OneOf(name, (column.levels[code],)) for code in commonest if counts[code]]
    distinct = np.unique(known)
    if column.kind == "ordered":
        places = distinct[1:].astype(int)
        lines += [OneOf(name, column.levels[place:]) for place in places]
        return lines + [OneOf(name, column.levels[:place]) for place in places if has_gaps]
    if len(distinct) == 2 and column.kind != "date":
        return lines + [Compare((Variable(name),), "=", (value,)) for value in distinct[::-1].tolist()]
    # A comparison that meets a gap is false, so its two directions differ where there are gaps.
    for cut in _round_cuts(known, cuts, DAY if column.kind == "date" else 1.0):
        lines.append(Compare((Variable(name),), ">=", (cut,)))
        lines += [Compare((Variable(name),), "<", (cut,))] * has_gaps
    return lines


def _round_cuts(known: np.ndarray, cuts: int, unit: float) -> list[float]:
    """The roundest number in each stretch of the sorted values. The tails have stretches of their own."""
    tails = [share for share in _TAILS if share * len(known) >= _FEWEST_ROWS]
    shares = np.r_[tails, (np.arange(cuts + 1) + 0.5) / (cuts + 1), 1 - np.array(tails[::-1])]
    edges = np.unique(known[(np.sort(shares) * len(known)).astype(int)])
    if len(distinct := np.unique(known)) <= cuts + 1:
        return distinct[1:][np.isfinite(distinct[1:])].tolist()
    if len(edges) < cuts / 2:
        edges = np.union1d(edges, distinct[np.linspace(0, len(distinct) - 1, cuts // 2).astype(int)])
    places = np.array([roundest(low, high) for low, high in pairwise((edges / unit).tolist())])
    is_whole = not (distinct[np.isfinite(distinct)] % unit).any()
    return (unit * (np.ceil(places) if is_whole else places) + 0.0).tolist()
