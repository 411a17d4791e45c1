"""One whole fit: a checked sample in, a `Fit` out."""

from collections.abc import Collection, Hashable
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from evosift.data.binning import Binned
from evosift.fitness.evidence import THRESHOLD
from evosift.fitness.outcome import Outcome
from evosift.rules.model import Fit
from evosift.search.budget import Budget
from evosift.search.conditions import Conditions
from evosift.search.interactions import Recorder
from evosift.search.sample import Sample
from evosift.search.terms.adjustment import adjust_for
from evosift.search.terms.assembly import Assembler
from evosift.search.terms.baseline import Baseline
from evosift.search.terms.default import DefaultSearch
from evosift.search.terms.evidence import TermEvidence
from evosift.search.terms.plans import Plan, Verdict
from evosift.search.terms.proposals import tree_proposal
from evosift.search.trees.decoding import decode
from evosift.search.trees.search import evolve_plainly
from evosift.search.trees.settings import TreeSettings

_SAME_WEIGHT = 0.8


@dataclass(frozen=True)
class Request:
    target: str
    inputs: tuple[Hashable, ...]
    covariates: Collection[Hashable]
    max_conditions: int
    budget: Budget
    screened_from: int | None = None
    """The number of columns that a first stage picked the sample's from."""
    gp: TreeSettings | None = None


def fit_rules(sample: Sample, request: Request, rng: Generator, record: Recorder) -> Fit:
    outcome, centre, scale = sample.outcome, 0.0, 1.0
    if sample.classes is None:
        centre, scale = float(outcome.values.mean()), float(outcome.values.std()) or 1.0
        outcome = replace(outcome, values=(outcome.values - centre) / scale)
    is_covariate = np.array([column.name in request.covariates for column in sample.table.columns], bool)
    table = sample.table.take_columns(np.flatnonzero(~is_covariate))
    baseline = adjust_for(sample.table.take_columns(np.flatnonzero(is_covariate)), outcome, rng)

    verdict = Verdict()
    if table.columns and np.ptp(outcome.values) > 0:
        conditions = Conditions(Binned.from_table(table), request.screened_from or len(table.columns))
        if len(conditions.coarse) and request.gp:
            evidence = TermEvidence(baseline, outcome.as_witness(None, rng))
            verdict = _plain_gp(conditions, outcome.unexplained(None, rng), evidence, request.gp, rng, record)
        elif len(conditions.coarse):
            verdict, outcome = _search(conditions, outcome, baseline, request, rng, record)

    classes = None if sample.classes is None else tuple(sample.classes.tolist())
    assembler = Assembler(table, outcome, baseline, request.target, classes, centre, scale)
    runner_up = max(verdict.alternatives, key=lambda plan: plan.bits[0], default=None)
    return Fit(
        *assembler.front(verdict.chosen, verdict.alternatives),
        evidence=verdict.evidence,
        inputs=request.inputs,
        unproven=assembler.describe(runner_up) if runner_up and verdict.evidence < THRESHOLD else None,
        notes=sample.notes,
        searched=verdict.coverage.notes,
        exhaustive=verdict.coverage.exhaustive,
        partial=request.budget.is_spent,
    )


def _search(
    conditions: Conditions,
    outcome: Outcome,
    baseline: Baseline,
    request: Request,
    rng: Generator,
    record: Recorder,
) -> tuple[Verdict, Outcome]:
    """The default search, and the outcome as it was last weighted.

    A trend within groups hides how alike their rows are. So that is measured again on what each leading part
    of the model leaves, and the search repeated if the rows then count for much less.
    """
    plans = [Plan()]
    verdict = None
    while True:
        counted = outcome.credit.sum()
        for plan in plans if outcome.groups is not None else []:
            outcome = outcome.discounted(baseline.expected(outcome, plan.terms))
        if verdict and (outcome.credit.sum() > _SAME_WEIGHT * counted or request.budget.is_spent):
            return verdict, outcome
        verdict = DefaultSearch(
            conditions, outcome, baseline, request.max_conditions, request.budget, rng, record
        ).run()
        plans = verdict.chosen.prefixes()


def _plain_gp(
    conditions: Conditions,
    labels: np.ndarray,
    evidence: TermEvidence,
    settings: TreeSettings,
    rng: Generator,
    record: Recorder,
) -> Verdict:
    """The best tree is the model, whatever its evidence."""
    trees, best = evolve_plainly(
        conditions, labels, np.arange(len(conditions.binned.bins)), settings, rng, record
    )
    plans = {}
    for size in 1 + np.flatnonzero(np.isfinite(trees.front_scores[1 : best + 1])):
        term = tree_proposal(
            decode(trees.front[size], trees.space), trees.front_bits[size], conditions.binned.table
        )
        plans[int(size)] = Plan([term], evidence.added([term]))
    chosen = plans.get(best, Plan())
    return Verdict(chosen, list(plans.values()), chosen.evidence if chosen.terms else 0.0)
