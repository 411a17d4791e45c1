"""The default search: which terms are established, whether there is a model, and what else helps it."""

from dataclasses import dataclass, field

import numpy as np

from evosift.discovery.alternation import Alternation
from evosift.discovery.fitter import Fitter
from evosift.discovery.proof import Prover
from evosift.discovery.proposals import Proposal, Terms, size_of
from evosift.discovery.tentative import RIDGE, add_shapes, add_tentative, has_more
from evosift.scans.tiling import Coverage
from evosift.stats.evidence import THRESHOLD


@dataclass(frozen=True)
class Discovery:
    """A model before it has points."""

    established: Terms = ()
    tentative: Terms = ()
    bits: dict[Proposal, float] = field(default_factory=dict)
    """What each term adds to the established ones."""
    evidence: float = 0.0
    ridge: float = 0.0
    alternatives: tuple[dict[Proposal, float], ...] = ()
    """Other models for the front, with each term's bits: the best single terms, and sums of simple ones."""
    coverage: Coverage = field(default_factory=Coverage)

    @property
    def singles(self) -> list[tuple[Proposal, float]]:
        return [next(iter(model.items())) for model in self.alternatives if len(model) == 1]

    @property
    def terms(self) -> Terms:
        return self.established + self.tentative


def discover(prover: Prover, insist: bool = False, needs_model: bool = False) -> Discovery:
    """The two options, which `Request` describes, are for the folds of a study."""
    search = prover.search
    fit, coverage, others = Alternation(search).likeliest()
    established = prover.establish(fit.terms)
    evidence = max(prover.evidence(established), prover.runner_up[0] if prover.runner_up else -np.inf)
    if not established and search.catalogue.bits["global"] < np.inf:
        evidence = max(evidence, prover.many_causes(()) - search.catalogue.bits["global"])
    insist = insist or (needs_model and not established)
    tentative, ridge = Terms(), 0.0
    may_guess = not search.catalogue.conditions.were_screened
    if may_guess and (insist or (has_more(prover, established) if established else evidence >= THRESHOLD)):
        tentative, ridge = add_tentative(search, established), RIDGE
    elif may_guess and established:
        tentative = add_shapes(search, established)
    if prover.runner_up:
        others.append((prover.runner_up[1],))
        if not established and not tentative and (insist or evidence >= THRESHOLD):
            tentative = (prover.runner_up[1],)
    if established:
        others = [terms for terms in others if _beats_leading_terms(search.fitter, terms, established)]
    bits = {term: prover.bits(term, established) for term in established + tentative}
    return Discovery(
        established,
        tuple(sorted(tentative, key=lambda term: -bits[term])),
        bits,
        evidence if np.isfinite(evidence) else 0.0,
        ridge,
        tuple({term: prover.bits(term, terms) for term in terms} for terms in dict.fromkeys(others)),
        coverage,
    )


def _beats_leading_terms(fitter: Fitter, terms: Terms, model: Terms) -> bool:
    """Whether some terms fit better than as much of a model's start, and so belong on the front."""
    count = max(count for count in range(len(model) + 1) if size_of(model[:count]) <= size_of(terms))
    return fitter.fit(terms).nats < fitter.fit(model[:count]).nats
