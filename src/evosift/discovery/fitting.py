"""One whole fit: a dataset in, a `Fit` out."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from evosift.data.binning import Binned
from evosift.data.dataset import Dataset
from evosift.data.table import Table
from evosift.data.usable import left_out_notes
from evosift.discovery.arm_effects import describe_trial
from evosift.discovery.assembly import Assembler
from evosift.discovery.catalogue import Catalogue
from evosift.discovery.default import Discovery, discover
from evosift.discovery.evolution import Pricing
from evosift.discovery.fitter import Fitter
from evosift.discovery.interactions import Recorder
from evosift.discovery.proof import Prover
from evosift.discovery.proposals import Proposal, as_slopes, columns_in
from evosift.discovery.rule_search import evolve_plainly
from evosift.discovery.term_search import TermSearch
from evosift.discovery.trial import (
    Trial,
    arm_rules,
    run_trial,
    with_arms,
    with_modifier_verdicts,
    with_modifiers,
)
from evosift.rules.model import Case, Fit, Verdicts
from evosift.rules.printing import format_rule
from evosift.rules.treatment import Treatment
from evosift.search.baseline import Baseline
from evosift.search.budget import Budget
from evosift.search.conditions import Conditions
from evosift.search.trees.decoding import decode
from evosift.search.trees.settings import TreeSettings
from evosift.stats.evidence import THRESHOLD

_PROBES = 24
_COVARIATE_CONDITIONS = 12
_COVARIATE_DISCOUNT = 4.5
"""A covariate's term is kept well short of proof, or a stand-in for it might be proven in its place."""


@dataclass(frozen=True)
class Request:
    max_conditions: int
    budget: Budget
    gp: TreeSettings | None = None
    insist: bool = False
    """Whether to add tentative terms even where the other columns show nothing as a whole."""
    needs_model: bool = False
    """Whether to give the best model even where nothing is found."""
    evolves: bool = True
    needs_modifier: bool = False
    """Whether to give a treatment's best modifier even where none is established."""
    describes: bool = False
    """Whether to estimate a treatment's effects, which the folds of a study do not need."""
    weighs_columns: bool = True
    """Whether to give every column a verdict."""


def fit_rules(dataset: Dataset, table: Table, request: Request, rng: Generator, record: Recorder) -> Fit:
    """Search `table`: the dataset's columns, or those of them that a first stage picked."""
    baseline = adjust_for(dataset, rng)
    found, verdicts = _search(dataset, table, baseline, request, rng, record)
    treatment = None
    if dataset.arms:
        found, verdicts, treatment = _try_treatment(dataset, table, baseline, found, verdicts, request, rng)
    table = table.beside(baseline.table)
    front, chosen = Assembler(table, dataset.outcome, dataset.row_weights, baseline).front(found)
    unproven = None
    if found.singles and found.evidence < THRESHOLD:
        unproven = _describe(max(found.singles, key=lambda pair: pair[1])[0], table)
    return Fit(
        front,
        chosen,
        evidence=found.evidence,
        inputs=() if dataset.source.variants else tuple(dataset.source.names),
        unproven=unproven,
        notes=_notes(dataset),
        searched=found.coverage.notes,
        exhaustive=found.coverage.exhaustive,
        partial=request.budget.is_spent,
        verdicts=verdicts,
        treatment=treatment,
    )


def _search(
    dataset: Dataset, table: Table, baseline: Baseline, request: Request, rng: Generator, record: Recorder
) -> tuple[Discovery, Verdicts]:
    if not table.columns or not np.ptp(dataset.outcome.values):
        return Discovery(), Verdicts()
    prover = make_prover(dataset, table, baseline, request, rng, record)
    found = (
        _plain_gp(prover, request.gp) if request.gp else discover(prover, request.insist, request.needs_model)
    )
    return found, weigh_columns(prover, found) if request.weighs_columns else Verdicts()


def _try_treatment(
    dataset: Dataset,
    table: Table,
    baseline: Baseline,
    found: Discovery,
    verdicts: Verdicts,
    request: Request,
    rng: Generator,
) -> tuple[Discovery, Verdicts, Treatment | None]:
    """Add its modifiers to what was `found` to predict the outcome. Covariates may be modifiers too."""
    assert dataset.arms
    arms, covariates = dataset.arms, baseline.table.without([dataset.arms.column])
    trial, candidates = Trial(), table.beside(covariates)
    if candidates.columns and np.ptp(dataset.outcome.values):
        adjusted = replace(dataset, covariates=(arms.column,))
        search = make_prover(adjusted, candidates, baseline, request, rng, lambda *_: None).search
        trial = run_trial(search, arms.members(baseline.table), found.terms)
    room = request.max_conditions - sum(modifier.shape.size for modifier in trial.modifiers)
    if trial.modifiers and room:
        # The first search could not see the interactions, and may have found shapes that only mimic them.
        joint = trial.interactions()
        nuisance = joint if dataset.nuisance is None else np.vstack([dataset.nuisance, joint])
        again = replace(request, max_conditions=room, needs_model=False)
        found, verdicts = _search(
            replace(dataset, nuisance=nuisance), table, baseline, again, rng, lambda *_: None
        )
    treatment = (
        describe_trial(dataset, table.beside(baseline.table), baseline, trial, found)
        if request.describes
        else None
    )
    best = (trial.unproven,) if request.needs_modifier and trial.unproven else ()
    if modifiers := trial.modifiers or best:
        rules = arm_rules(arms, baseline.table)
        found = with_modifiers(found, modifiers, rules, baseline, request.max_conditions)
        searched = [one.bits for one in trial.modifiers if min(one.shape.columns) < len(table.columns)]
        found = replace(found, evidence=max([found.evidence, *searched]))
    return found, with_modifier_verdicts(verdicts, trial.modifiers), treatment


def make_fitter(dataset: Dataset, baseline: Baseline) -> Fitter:
    base = (
        baseline.design
        if dataset.nuisance is None
        else np.vstack([baseline.design, as_slopes(dataset.nuisance)])
    )
    return Fitter(base, dataset.outcome, dataset.weights, dataset.units)


def make_prover(
    dataset: Dataset, table: Table, baseline: Baseline, request: Request, rng: Generator, record: Recorder
) -> Prover:
    catalogue = Catalogue(Conditions(Binned.from_table(table), dataset.searched_columns), _partners(dataset))
    fitter, features = make_fitter(dataset, baseline), catalogue.basis.features
    fitter.sampling = replace(
        fitter.sampling,
        probes=features[:: len(features) // _PROBES + 1],
        is_serial=dataset.periods is not None,
    )
    return Prover(
        TermSearch(catalogue, fitter, request.max_conditions, request.budget, rng, record, request.evolves)
    )


def _partners(dataset: Dataset) -> Catalogue | None:
    """The covariates on which a column's effect may depend. A treatment's modifiers have their own search."""
    names = [name for name in dataset.covariates if not dataset.arms or name != dataset.arms.column]
    if not names:
        return None
    catalogue = Catalogue(Conditions(Binned.from_table(dataset.table.only(names)), len(names)))
    return catalogue if len(catalogue.basis.features) else None


def adjust_for(dataset: Dataset, rng: Generator) -> Baseline:
    """Lines and categories for the covariates, with the steps, bends and products that those miss."""
    if arms := dataset.arms:
        others = tuple(name for name in dataset.covariates if name != arms.column)
        return with_arms(adjust_for(replace(dataset, covariates=others, arms=None), rng), arms, dataset.table)
    covariates = dataset.table.only(name for name in dataset.table.positions if name in dataset.covariates)
    baseline = Baseline.plain(covariates)
    if not baseline.terms or not np.ptp(dataset.outcome.values):
        return baseline
    catalogue, fitter = (
        Catalogue(Conditions(Binned.from_table(covariates), len(covariates.columns))),
        make_fitter(dataset, baseline),
    )
    search = TermSearch(catalogue, fitter, _COVARIATE_CONDITIONS, Budget(0), rng, lambda *_: None)
    terms = search.improve(fitter.fit(()), Pricing(fitter.degrees, _COVARIATE_DISCOUNT)).terms
    return Baseline.fitting(covariates, dataset.outcome, dataset.weights, [term.lines for term in terms])


def weigh_columns(prover: Prover, found: Discovery) -> Verdicts:
    """Each column's best term beyond the established ones: by exact test if it may count, else roughly."""
    search, catalogue = prover.search, prover.search.catalogue
    count, basis = len(catalogue.table.columns), catalogue.basis
    screened = search.fitter.null(found.established).screen(basis.features)
    tails = np.maximum(
        basis.by_column(screened, count) - np.log2(np.maximum(np.bincount(basis.column, minlength=count), 1)),
        0,
    )
    bits = tails - catalogue.bits["single"] - catalogue.conditions.column_bits
    for column in np.flatnonzero(bits > 0).tolist():
        if (term := catalogue.main(int(np.where(basis.column == column, screened, -1).argmax()))) is not None:
            tails[column], bits[column] = (
                prover.tail_bits(term, found.established),
                prover.bits(term, found.established),
            )
    for column in columns_in(found.terms):
        # All of the column's terms go together, or two that overlap would each hide the other's evidence.
        own = [term for term in found.established if column in term.columns] or [
            term for term in found.tentative if column in term.columns
        ]
        others = tuple(term for term in found.established if term not in own)
        best = max(own, key=lambda term: max(prover.bits(term, others), found.bits[term]))
        given = others if prover.bits(best, others) >= found.bits[best] else found.established
        tails[column], bits[column] = prover.tail_bits(best, given), prover.bits(best, given)
    return Verdicts(
        tuple(catalogue.table.positions),
        tuple(bits.round(2).tolist()),
        tuple(float(f"{2.0**-tail:.3g}") for tail in tails),
    )


def _plain_gp(prover: Prover, settings: TreeSettings) -> Discovery:
    """The best tree is the model, whatever its evidence."""
    search, catalogue = prover.search, prover.search.catalogue
    if not len(catalogue.conditions.coarse):
        return Discovery()
    labels, columns = (
        search.fitter.outcome.unexplained(None, search.rng),
        np.arange(len(catalogue.binned.bins)),
    )
    trees, best = evolve_plainly(catalogue.conditions, labels, columns, settings, search.rng, search.record)
    terms = {}
    for size in 1 + np.flatnonzero(np.isfinite(trees.front_scores[1 : best + 1])):
        bits = trees.front_bits[size] + min(catalogue.bits["rule"], THRESHOLD)
        terms[int(size)] = Proposal.of_rules(
            [decode(trees.front[size], trees.space)], catalogue.table, bits, "rule"
        )
    bits_alone = {term: prover.bits(term, ()) for term in terms.values()}
    if best not in terms:
        return Discovery()
    chosen, evidence = (terms[best],), bits_alone[terms[best]]
    established, tentative = (chosen, ()) if evidence >= THRESHOLD else ((), chosen)
    alternatives = tuple({term: bits} for term, bits in bits_alone.items())
    return Discovery(established, tentative, bits_alone, evidence, alternatives=alternatives)


def _describe(term: Proposal, table: Table) -> str:
    line, names = (
        term.lines[0],
        ", ".join(map(str, dict.fromkeys(name for one in term.lines for name in one.features))),
    )
    if len(term.lines) == 1 and isinstance(line, Case):
        return format_rule(line.rule, table.columns)
    shape = {
        "single": "a U shape in" if term.size == 2 and not isinstance(line, Case) else "a slope in",
        "product": "the product of",
        "formula": "a formula of",
    }
    return f"{'the table of' if isinstance(line, Case) else shape[term.family]} {names}"


def _notes(dataset: Dataset) -> tuple[str, ...]:
    return (*dataset.notes, *left_out_notes(dataset.left_out), *dataset.outcome.notes())
