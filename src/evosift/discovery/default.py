"""The default search: which terms are established, whether there is a model, and what else helps it."""

from dataclasses import dataclass, field

import numpy as np

from evosift.discovery.boolean import RuleFinder
from evosift.discovery.evolution import Pricing
from evosift.discovery.fitter import TermsFit
from evosift.discovery.proof import Prover
from evosift.discovery.proposals import Proposal, Terms, size_of
from evosift.discovery.tentative import RIDGE, add_shapes, add_tentative, has_more
from evosift.discovery.term_search import TermSearch
from evosift.scans.tiling import Coverage
from evosift.stats.evidence import THRESHOLD

_LATER_SHARE = 0.35
"""The second scan's share of the budget. Later ones get less, so that all cost about as much as the first."""
_HANDICAP = 0.005
"""The share of what plain terms explain that a Boolean rule must add, for each pair of its conditions."""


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
    fit, coverage, others = _likeliest(search)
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


def _likeliest(search: TermSearch) -> tuple[TermsFit, Coverage, list[Terms]]:
    """Alternate between scanning what the model leaves for Boolean rules, and evolving the model."""
    fitter, pricing = search.fitter, Pricing(search.fitter.degrees)
    finder = RuleFinder(search.catalogue, float(fitter.weights.mean()), search.rng, search.record)
    fit = fitter.fit(())
    rules, coverage = finder.propose(fitter.unexplained(fit, search.rng), search.room, search.budget)
    if flawless := _flawless(search, [*search.offer(fit)[0], *rules]):
        search.rules = rules
        return (
            fitter.fit((flawless,)),
            coverage,
            [(term,) for term in _best_of_each_size(search, fit, pricing)],
        )
    # A long rule that is taken first leaves no room to learn that simpler terms do better.
    empty, plain = fit, search.improve(fit, pricing)
    search.rules = rules
    others: list[Terms] = [(term,) for term in _best_of_each_size(search, empty, pricing)]
    pricing = Pricing(fitter.degrees, handicap=_HANDICAP * (empty.nats - plain.nats))
    fit, rounds = search.improve(plain, pricing), 0
    starts = [fitter.fit((rule,)) for rule in rules]
    if (
        starts
        and pricing.cost(start := min(starts, key=pricing.cost)) < pricing.cost(empty)
        and start.terms[0] not in fit.terms
    ):
        fit = min(fit, search.improve(start, pricing), key=pricing.cost)
    while fit.terms and search.room > 1 and not search.budget.is_spent:
        rounds += 1
        labels = fitter.unexplained(fit, search.rng)
        fresh = finder.propose(labels, search.room, search.budget.share(_LATER_SHARE / rounds**2))[0]
        search.rules += fresh
        fit = search.improve(fit, pricing)
        if not set(fresh) & set(fit.terms):
            break
    if fit is not plain:
        simple = tuple(sorted(plain.terms, key=lambda term: fitter.fit((term,)).nats))
        others += [
            simple[:count]
            for count in range(2, len(simple) + 1)
            if size_of(simple[:count]) < size_of(fit.terms)
        ]
    return fit, coverage, others


def _best_of_each_size(search: TermSearch, empty: TermsFit, pricing: Pricing) -> list[Proposal]:
    offered = [term for term in search.offer(empty)[0] if len(term.features) == 1]
    if not offered:
        return []
    gains = empty.gains([term.features[0] for term in offered])[0]
    order = np.argsort(gains - [pricing.of_term(term) for term in offered], kind="stable")
    return list({offered[place].size: offered[place] for place in order}.values())


def _flawless(search: TermSearch, offered: list[Proposal]) -> Proposal | None:
    """The shortest proven rule that makes no mistake. A sum may part the classes too, but less plainly."""
    values = search.fitter.outcome.values
    is_first = values == values[0]
    if np.ptp(values[~is_first]):
        return None
    exact = [
        term
        for term in offered
        if len(term.features) == 1
        and not term.is_sloped
        and not np.ptp((term.features[0] > 0) ^ is_first * 1)
    ]
    best = min(exact, key=lambda term: term.bits, default=None)
    return best if best and search.fitter.null(()).bits(best.features) - best.bits >= 2 * THRESHOLD else None
