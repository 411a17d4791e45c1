"""The search for the best model under a pricing: propose terms, evolve models, refit, and repeat."""

from collections.abc import Hashable
from dataclasses import dataclass, field

import numpy as np
from numpy.random import Generator

from evosift.discovery.catalogue import Catalogue
from evosift.discovery.covariate_products import CovariateProducts
from evosift.discovery.evolution import ModelSpace, Pricing
from evosift.discovery.fitter import Fitter, TermsFit
from evosift.discovery.formulas import Formulas
from evosift.discovery.interactions import Recorder
from evosift.discovery.products import Products
from evosift.discovery.proposals import Proposal, Terms
from evosift.search.budget import Budget

_ADDITIONS, _SWAPS = 24, 2
_MOST_ROUNDS = 8
_LEAST_GAIN = 0.1


@dataclass
class TermSearch:
    catalogue: Catalogue
    fitter: Fitter
    room: int
    """The most conditions that a model may have."""
    budget: Budget
    rng: Generator
    record: Recorder
    evolves: bool = True
    """Without evolution, only forward selection is left. The benchmarks measure the difference."""
    rules: list[Proposal] = field(default_factory=list)
    """The Boolean rules and tables that have been proposed so far."""

    def __post_init__(self) -> None:
        self._products = Products(self.catalogue, self.budget)
        covariates = self.catalogue.covariates
        self._with_covariates = covariates and CovariateProducts(self.catalogue, covariates)
        self._formulas = Formulas(self.catalogue, self.budget)
        self._offers: dict[tuple[TermsFit, float], tuple[list[Proposal], list[Terms]]] = {}
        self._tried: set[Hashable] = set()
        """The rounds that gained nothing, which are not repeated."""

    def offer(self, fit: TermsFit, strictness: float = 1.0) -> tuple[list[Proposal], list[Terms]]:
        """The terms that might improve a fit, and pairs of them that only help together."""
        if (key := (fit, strictness)) not in self._offers:
            gains = fit.gains(self.catalogue.basis.features)[0]
            offered, pairs = self.catalogue.offer(fit, gains, strictness), list[Terms]()
            if self.room > 1 and len(self.catalogue.binned.bins) > 1 and len(gains):
                formulas, pairs = self._formulas.offer(fit, gains)
                offered += [*self._products.offer(fit, gains, strictness), *formulas]
            if self.room > 1 and self._with_covariates and len(gains):
                offered += self._with_covariates.offer(fit, gains, strictness)
            self._offers = dict([*list(self._offers.items())[:1], (key, (offered, pairs))])
        offered, pairs = self._offers[key]
        everything = dict.fromkeys([*offered, *self.rules])
        return [term for term in everything if term.size <= self.room and term not in fit.terms], pairs

    def improve(
        self,
        fit: TermsFit,
        pricing: Pricing,
        ridge: float = 0.0,
        fixed: Terms = (),
        within: frozenset[int] | None = None,
    ) -> TermsFit:
        """The best model found from this one. It keeps the `fixed` terms and adds only columns `within`."""
        cost, empty = pricing.cost, self.fitter.fit(()).nats
        for round_number in range(_MOST_ROUNDS):
            if (key := (fit, pricing, fixed, within, len(self.rules))) in self._tried:
                break
            models = self._models(fit, pricing, fixed, within)
            best = min((self.fitter.fit(terms, ridge, near=fit) for terms in models), key=cost, default=fit)
            has_gained = cost(best) < cost(fit) - _LEAST_GAIN
            fit = best if has_gained else fit
            if pricing.is_strict:
                self.record(
                    "models", round_number, (empty - cost(fit) + pricing.margin * bool(fit.terms)) / np.log(2)
                )
            if not has_gained:
                self._tried.add(key)
            if not has_gained or self.budget.is_spent:
                break
        return fit

    def _models(
        self, fit: TermsFit, pricing: Pricing, fixed: Terms, within: frozenset[int] | None
    ) -> list[Terms]:
        offered, pairs = self.offer(fit, 1.0 if pricing.is_strict or within is not None else 0.7)
        if within is not None:
            offered, pairs = [term for term in offered if term.columns <= within], []
        if not offered:
            return []
        tables = [term for term in offered if len(term.features) > 1]
        additions, swaps = self._shortlist(
            fit, [term for term in offered if len(term.features) == 1], pricing, fixed
        )
        rules = [term for term in offered if term.is_boolean]
        # Beside a term of many cells its parts add nothing, but one of them in its place frees room.
        celled = [term.columns for term in fit.terms if len(term.features) > 1]
        parts = [term for term in offered if term.columns in celled and not term.is_sloped]
        pool = [
            *additions,
            *parts,
            *(new for _, new in swaps),
            *tables,
            *rules,
            *(term for pair in pairs for term in pair),
        ]
        space = ModelSpace(fit, pool, pricing, self.room, fixed)
        current = space.individual(fit.terms)
        seeds = [space.grown(current), current]
        if self.evolves:
            seeds += [current | space.individual(pair) for pair in pairs]
            seeds += [current ^ space.individual(swap) for swap in swaps]
        evolved = space.evolved(seeds, self.rng) if self.evolves else []
        # The approximation is poor far from the fit, so the simplest steps are always refitted too.
        steps = [(*fit.terms, term) for term in additions[:1] if space.fits((*fit.terms, term))]
        return [*evolved, space.terms(seeds[0]), *steps]

    def _shortlist(
        self, fit: TermsFit, offered: list[Proposal], pricing: Pricing, fixed: Terms
    ) -> tuple[list[Proposal], list[Terms]]:
        """The terms that would add most; and for each of the model's, the best to take its place."""
        if not offered:
            return [], []
        added, swapped = fit.gains([term.features[0] for term in offered])
        prices = np.array(
            [pricing.of_term(term) + pricing.margin * (len(term.columns) - 1) for term in offered]
        )
        additions = [offered[place] for place in np.argsort(prices - added, kind="stable")[:_ADDITIONS]]
        swaps: list[Terms] = [
            (term, offered[place])
            for term, gains in zip(fit.terms, swapped.T, strict=True)
            for place in np.argsort(prices - gains, kind="stable")[:_SWAPS]
            if term not in fixed
        ]
        return additions, swaps
