"""Alternates between evolving the model, and scanning what it leaves for Boolean rules."""

import numpy as np

from evosift.caching import cached_property
from evosift.discovery.boolean import RuleFinder
from evosift.discovery.evolution import Pricing
from evosift.discovery.fitter import TermsFit
from evosift.discovery.proposals import Proposal, Terms, columns_in, size_of
from evosift.discovery.term_search import TermSearch
from evosift.scans.tiling import Coverage
from evosift.stats.evidence import THRESHOLD

_LATER_SHARE = 0.35
"""The second scan's share of the budget. Later ones get less, so that all cost about as much as the first."""
_HANDICAP = 0.005
"""The share of what plain terms explain that a Boolean rule must add, for each pair of its conditions."""


class Alternation:
    def __init__(self, search: TermSearch) -> None:
        self._search, self._fitter = search, search.fitter
        self._finder = RuleFinder(
            search.catalogue, float(search.fitter.weights.mean()), search.rng, search.record
        )
        self._empty, self._plain_pricing = search.fitter.fit(()), Pricing(search.fitter.degrees)
        self._coverages: list[Coverage] = []

    def likeliest(self) -> tuple[TermsFit, Coverage, list[Terms]]:
        """The best model, what the first scan covered, and smaller models for the front."""
        search, fit = self._search, None
        for base in dict.fromkeys([self._main_effects(), self._empty]):
            rules = self._scan(base, 1.0)
            if flawless := self._flawless([*search.offer(self._empty)[0], *rules]):
                search.rules = rules
                return self._fitter.fit((flawless,)), self._coverages[0], self._singles()
            fit = self._challenged(fit or self._plain, base, rules)
            # Main effects of a rule's columns may be only its shadows, so the outcome is then scanned too.
            if not any(term.is_boolean and term.columns & columns_in(base.terms) for term in fit.terms):
                break
        assert fit
        if set(fit.terms) != set(base.terms):
            fit = self._extended(fit)
        return fit, self._coverages[0], [*self._singles(), *self._sums(fit)]

    @cached_property
    def _plain(self) -> TermsFit:
        """A long rule that is taken first leaves no room to learn that simpler terms do better."""
        return self._search.improve(self._empty, self._plain_pricing)

    @cached_property
    def _pricing(self) -> Pricing:
        return Pricing(self._fitter.degrees, handicap=_HANDICAP * (self._empty.nats - self._plain.nats))

    def _main_effects(self) -> TermsFit:
        """The plain model's main effects of columns that are in none of its interactions."""
        basis = self._search.catalogue.basis
        gains = self._empty.gains(basis.features)[0]
        if gains.max(initial=0) <= np.log(len(basis.code) + 1):
            return self._empty
        terms = self._plain.terms
        joined = columns_in(tuple(term for term in terms if len(term.columns) > 1))
        apart = tuple(term for term in terms if not term.columns & joined)
        # One step hides little, and is often part of a rule.
        return self._fitter.fit(apart if len(apart) > 1 or any(term.is_sloped for term in apart) else ())

    def _scan(self, fit: TermsFit, share: float) -> list[Proposal]:
        search = self._search
        labels, budget = self._fitter.unexplained(fit, search.rng), search.budget.share(share)
        rules, coverage = self._finder.propose(labels, search.room, budget, share < 1 and budget.effort < 1)
        self._coverages.append(coverage)
        return rules

    def _challenged(self, fit: TermsFit, base: TermsFit, rules: list[Proposal]) -> TermsFit:
        """The better of a model with the rules added, and of one that is grown from the best rule."""
        search, cost = self._search, self._pricing.cost
        search.rules += rules
        fit = search.improve(fit, self._pricing)
        # A rule on the very columns of a term has just had its chance to take that term's place.
        known = {term.columns for term in fit.terms if term.size == 2}
        room = search.room - size_of(base.terms)
        starts = (self._fitter.fit((*base.terms, rule), near=base) for rule in rules if rule.size <= room)
        start = min(starts, key=cost, default=base)
        new = [term for term in start.terms if term not in base.terms + fit.terms]
        if new and cost(start) < cost(base) and not (new[0].size == 2 and new[0].columns in known):
            return min(fit, search.improve(start, self._pricing), key=cost)
        return fit

    def _extended(self, fit: TermsFit) -> TermsFit:
        """Scan what the model leaves until no new rule joins it."""
        search, rounds = self._search, 0
        while fit.terms and search.room > 1 and not search.budget.is_spent:
            rounds += 1
            if not (fresh := self._scan(fit, _LATER_SHARE / rounds**2)):
                break
            search.rules += fresh
            fit = search.improve(fit, self._pricing)
            if not set(fresh) & set(fit.terms):
                break
        return fit

    def _singles(self) -> list[Terms]:
        """The best term of each size."""
        offered = [term for term in self._search.offer(self._empty)[0] if len(term.features) == 1]
        if not offered:
            return []
        gains = self._empty.gains([term.features[0] for term in offered])[0]
        order = np.argsort(gains - list(map(self._plain_pricing.of_term, offered)), kind="stable")
        return list({offered[place].size: (offered[place],) for place in order}.values())

    def _sums(self, fit: TermsFit) -> list[Terms]:
        """The plain model's leading terms, if rules have changed it."""
        if fit is self._plain:
            return []
        simple = tuple(sorted(self._plain.terms, key=lambda term: self._fitter.fit((term,)).nats))
        sums = (simple[:count] for count in range(2, len(simple) + 1))
        return [terms for terms in sums if size_of(terms) < size_of(fit.terms)]

    def _flawless(self, offered: list[Proposal]) -> Proposal | None:
        """The shortest proven rule with no mistake. A sum may part the classes too, but less plainly."""
        values = self._fitter.outcome.values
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
        return (
            best if best and self._fitter.null(()).bits(best.features) - best.bits >= 2 * THRESHOLD else None
        )
