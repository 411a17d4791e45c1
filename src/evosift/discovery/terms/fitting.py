"""One whole fit: a checked sample in, a `Fit` out."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from evosift.data.binning import Binned
from evosift.data.dataset import Dataset
from evosift.data.table import Table
from evosift.data.usable import left_out_notes
from evosift.discovery.interactions import Recorder
from evosift.discovery.rule_search import evolve_plainly
from evosift.discovery.terms.adjustment import adjust_for
from evosift.discovery.terms.assembly import Assembler
from evosift.discovery.terms.default import DefaultSearch
from evosift.discovery.terms.evidence import TermEvidence
from evosift.discovery.terms.plans import Plan, Verdict
from evosift.discovery.terms.proposals import tree_proposal
from evosift.rules.model import Fit
from evosift.search.baseline import Baseline
from evosift.search.budget import Budget
from evosift.search.conditions import Conditions
from evosift.search.response import Response
from evosift.search.trees.decoding import decode
from evosift.search.trees.settings import TreeSettings
from evosift.stats.evidence import THRESHOLD

_SAME_WEIGHT = 0.8


@dataclass(frozen=True)
class Request:
    max_conditions: int
    budget: Budget
    gp: TreeSettings | None = None


def fit_rules(dataset: Dataset, table: Table, request: Request, rng: Generator, record: Recorder) -> Fit:
    """Search `table`: the dataset's columns, or those of them that a first stage picked."""
    outcome, centre, scale = Response.of(dataset), 0.0, 1.0
    if not outcome.classes:
        centre, scale = float(outcome.values.mean()), float(outcome.values.std()) or 1.0
        outcome = replace(outcome, values=(outcome.values - centre) / scale)
    covariates = dataset.table.without(
        [name for name in dataset.table.positions if name not in dataset.covariates]
    )
    baseline = adjust_for(covariates, outcome, rng)
    verdict = Verdict()
    if table.columns and np.ptp(outcome.values) > 0:
        conditions = Conditions(Binned.from_table(table), dataset.searched_columns)
        if len(conditions.coarse) and request.gp:
            evidence = TermEvidence(baseline, outcome.for_evidence(None, rng))
            verdict = _plain_gp(conditions, outcome.unexplained(None, rng), evidence, request.gp, rng, record)
        elif len(conditions.coarse):
            verdict, outcome = _search(conditions, outcome, baseline, request, rng, record)

    assembler = Assembler(
        table, outcome, baseline, dataset.outcome.name, dataset.outcome.classes, centre, scale
    )
    runner_up = max(verdict.alternatives, key=lambda plan: plan.bits[0], default=None)
    return Fit(
        *assembler.front(verdict.chosen, verdict.alternatives),
        evidence=verdict.evidence,
        inputs=() if dataset.source.variants else tuple(dataset.source.names),
        unproven=assembler.describe(runner_up) if runner_up and verdict.evidence < THRESHOLD else None,
        notes=_notes(dataset, outcome.strata),
        searched=verdict.coverage.notes,
        exhaustive=verdict.coverage.exhaustive,
        partial=request.budget.is_spent,
    )


def _search(
    conditions: Conditions,
    outcome: Response,
    baseline: Baseline,
    request: Request,
    rng: Generator,
    record: Recorder,
) -> tuple[Verdict, Response]:
    """The default search, and the outcome as it was last weighted.

    A trend within groups hides how alike their rows are. So that is measured again on what each leading part
    of the model leaves, and the search repeated if the rows then count for much less.
    """
    plans = [Plan()]
    verdict = None
    while True:
        counted = outcome.evidence_weights.sum()
        for plan in plans if outcome.groups is not None else []:
            outcome = outcome.discounted(baseline.expected(outcome, plan.terms))
        if verdict and (outcome.evidence_weights.sum() > _SAME_WEIGHT * counted or request.budget.is_spent):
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


def _notes(dataset: Dataset, strata: np.ndarray | None) -> tuple[str, ...]:
    notes = left_out_notes(dataset.left_out)
    if dataset.repeats is not None:
        copies = len(dataset) - dataset.repeats.max() - 1
        notes.append(
            f"Rows that repeat an earlier row, in all or most columns: {copies:,}. They count as groups."
        )
    if strata is not None:
        notes.append(
            f"There are only {strata.max() + 1} groups, so rows were compared within them, never between."
        )
    return (*notes, *dataset.outcome.notes())
