"""Grows a sum of terms one condition at a time, on all rows and in inner folds side by side."""

from dataclasses import dataclass

import numpy as np

from evosift.fitness.outcome import Outcome
from evosift.fitness.points import Fitted, fit_points, log_loss, variances
from evosift.kernels.splits import ABOVE, BELOW, LEVEL, best_splits
from evosift.rules.expression import And, Not, Rule
from evosift.rules.simplify import simplify
from evosift.search.budget import Budget
from evosift.search.conditions import Conditions
from evosift.search.terms.baseline import Baseline
from evosift.search.terms.proposals import Proposal

import os

P = lambda k, v: float(os.environ.get(k, v))
_PRICE = P("PRICE", 0.35)
"""Nats that a bit of code counts for in choosing the next step. The full 0.69 would be too timid."""
_JOINT_NATS = P("JOINT", 2.0)
"""What a condition must gain beyond others to be tied to an earlier one."""
_DEEPEST = int(P("DEEP", 3))
_PARTNERS = 8
_PATIENCE = int(P("PATIENCE", 3))
RIDGE = P("RIDGE", 1.0)
SPLIT_RIDGE = P("SRIDGE", 1.0)


@dataclass(frozen=True)
class _Test:
    column: int
    codes: np.ndarray
    holds: bool


@dataclass(frozen=True)
class Growth:
    terms: list[Proposal]
    """Those given, then those grown on all rows."""
    held_out: np.ndarray
    """The loss in nats across the inner folds, with 0, 1, 2 and more terms grown."""
    promise: np.ndarray
    """The bits, less its code, of each column's best condition at the first step."""


def ridges(terms: list[Proposal], outcome: Outcome) -> np.ndarray:
    """The penalty on each case's points. A rule that won a search is shrunk only enough to stay finite."""
    scale = 1.0 if outcome.classes else 0.1
    slight = 0.02 if outcome.classes else 1e-9
    return np.array(
        [RIDGE * scale if term.is_grown or term.rules[1:] else slight for term in terms for _ in term.rules]
    )


def grow(
    conditions: Conditions,
    outcome: Outcome,
    baseline: Baseline,
    given: list[Proposal],
    steps: int,
    folds: np.ndarray,
    budget: Budget,
) -> Growth:
    """Add up to `steps` terms to those `given`. `folds` marks each inner fold's held-out rows."""
    is_training = np.vstack([np.ones(len(outcome.values), bool), ~folds])
    weights, held_out_weights = outcome.weights * is_training, outcome.weights * folds
    fixed = np.vstack([baseline.design, *(term.truths for term in given)])
    design = np.zeros((len(weights), len(fixed) + steps, weights.shape[1]))
    design[:, : len(fixed)] = fixed
    ridge = np.concatenate(
        [baseline.ridge, ridges(given, outcome), np.full(steps, RIDGE * (1.0 if outcome.classes else 0.1))]
    )
    ridge = np.tile(ridge, (len(weights), 1))
    paths = [_Path(conditions, rows) for rows in is_training]
    terms, losses = list(given), []
    points = np.zeros((len(weights), len(outcome.targets), design.shape[1]))
    for step in range(steps + 1):
        width = len(fixed) + step
        fitted = fit_points(design[:, :width], outcome, weights, ridge[:, :width], points[..., :width])
        points[..., :width] = fitted.points
        loss = log_loss((fitted.losses[1:] * held_out_weights).sum(), held_out_weights.sum(), outcome)
        losses.append(loss * outcome.weights.sum() / held_out_weights.sum())
        is_getting_worse = step - np.argmin(losses) >= _PATIENCE
        if step == steps or is_getting_worse or budget.is_spent:
            break
        for path, derivatives, row in zip(
            paths, _derivatives(outcome, weights, fitted), design[:, width], strict=True
        ):
            row[:] = path.extend(derivatives)
        if not design[0, width].any():
            break
        terms.append(paths[0].last_term())
    return Growth(terms, np.array(losses), paths[0].promise)


def _derivatives(outcome: Outcome, weights: np.ndarray, fitted: Fitted) -> np.ndarray:
    """For each fit: rows by (slope, curvature) of the log-likelihood in each channel."""
    slopes = (outcome.targets - fitted.expected) * weights[:, None]
    if not outcome.classes:
        slopes /= np.sqrt(2 * fitted.objective / weights.sum(axis=1) + 1e-12)[:, None, None]
    both = np.stack([slopes.mT, (variances(outcome, fitted) * weights[:, None]).mT], axis=3)
    return both.reshape(*weights.shape, -1)


class _Path:
    """The conditions that one fit has taken. Each splits a region of the rows, and both sides become regions."""

    def __init__(self, conditions: Conditions, is_training: np.ndarray) -> None:
        self._conditions, self._is_training = conditions, is_training
        self._regions: list[tuple[_Test, ...]] = [()]
        self._members = [np.ones(len(is_training), bool)]
        self._taken: set[bytes] = set()
        self._used: list[int] = []
        self._last: tuple[tuple[_Test, ...], float] = ((), 0.0)
        self.promise = np.full(len(conditions.binned.bins), -np.inf)

    def extend(self, derivatives: np.ndarray) -> np.ndarray:
        """Take the best next condition, and return the rows of its term: none if nothing is left to gain."""
        everything = np.arange(len(self.promise))
        options = self._options(derivatives, 0, 1, everything)
        if not self._used:
            self.promise = options[0][0] / np.log(2) - self._conditions.column_bits
        batches = [(0, everything, *options)]
        if len(self._regions) > 1:
            partners = np.array(
                list({*self._used, *np.argsort(-options[0][0], kind="stable")[:_PARTNERS].tolist()})
            )
            gains, *rest = self._options(derivatives, 1, len(self._regions), partners)
            batches.append((1, partners, gains - _JOINT_NATS, *rest))
        while True:
            first, columns, gains, splits, marked = max(
                batches, key=lambda batch: batch[2].max(initial=-np.inf)
            )
            if gains.max(initial=-np.inf) == -np.inf:
                return np.zeros(len(self._is_training), bool)
            region, place = divmod(int(gains.argmax()), len(columns))
            gains[region, place] = -np.inf
            rows = self._take(
                first + region, int(columns[place]), *splits[region, place].tolist(), marked[region]
            )
            if rows is not None:
                return rows

    def last_term(self) -> Proposal:
        tests, bits = self._last
        table = self._conditions.binned.table
        rules: list[Rule] = [self._conditions.rule(test.column, test.codes) for test in tests]
        parts = tuple(rule if test.holds else Not(rule) for rule, test in zip(rules, tests, strict=True))
        return Proposal.of([simplify(And(parts), table)], table, bits, size=1, is_grown=True)

    def _options(
        self, derivatives: np.ndarray, first: int, last: int, columns: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        binned, regions = self._conditions.binned, np.array(self._members[first:last]) & self._is_training
        gains, splits = (
            np.empty((len(regions), len(columns))),
            np.empty((len(regions), len(columns), 2), np.int64),
        )
        marked = np.empty((len(regions), binned.starts[-1]), bool)
        best_splits(
            binned.codes, binned.starts, binned.is_nominal, self._conditions.costs, derivatives, regions, columns, SPLIT_RIDGE, _PRICE, gains, splits, marked,
        )  # fmt: skip
        return gains, splits, marked

    def _take(self, region: int, column: int, form: int, code: int, marked: np.ndarray) -> np.ndarray | None:
        """Split a region, unless that gives no rows or those of an earlier term."""
        binned, costs = self._conditions.binned, self._conditions.costs
        start, bins = binned.starts[column], binned.bins[column]
        if form in (ABOVE, BELOW):
            codes = np.arange(code, bins) if form == ABOVE else np.arange(code)
            bits = costs[0, start + code] + (binned.gaps[column] > 0)
        elif form == LEVEL:
            codes, bits = np.array([code]), costs[1, start + code]
        else:
            codes = np.flatnonzero(marked[start : start + bins])
            bits = costs[2, start : start + len(codes)].sum()
        is_chosen = np.zeros(bins + 1, bool)
        is_chosen[codes] = True
        inside = self._members[region] & is_chosen[binned.codes[column]]
        sides = [(inside, True), (self._members[region] ^ inside, False)]
        sides.sort(key=lambda side: np.count_nonzero(side[0]))
        if not sides[0][0].any() or sides[0][0].tobytes() in self._taken:
            return None
        self._taken.add(sides[0][0].tobytes())
        tests = [(*self._regions[region], _Test(column, codes, holds)) for _, holds in sides]
        # One bit says that a term follows; from the second on, one more says whether it splits a region.
        bits += (
            self._conditions.column_bits
            + 1
            + bool(self._used)
            + (np.log2(len(self._regions) - 1) if region else 0)
        )
        self._last = tests[0], float(bits)
        self._used.append(column)
        if len(tests[0]) < _DEEPEST:
            self._regions += tests
            self._members += [rows for rows, _ in sides]
        return sides[0][0]
