"""Terms by which a column's effect depends on a covariate."""

from collections.abc import Hashable

import numpy as np

from evosift.discovery.catalogue import Catalogue
from evosift.discovery.fitter import TermsFit
from evosift.discovery.pairs import LEAST_SCORE, best_cells, product_scores
from evosift.discovery.products import Products
from evosift.discovery.proposals import Proposal, as_slopes
from evosift.discovery.shapes import ColumnShapes
from evosift.rules.model import Case
from evosift.search.budget import Budget

_PAIRS, _EXTENSIONS = 3, 2


class CovariateProducts(Products):
    """A proposal's `columns` are the searched one alone: the covariate is in the model anyway."""

    def __init__(self, catalogue: Catalogue, covariates: Catalogue) -> None:
        super().__init__(catalogue, Budget(0))
        self._covariates, self._table = covariates, catalogue.table.beside(covariates.table)

    def offer(self, fit: TermsFit, gains: np.ndarray, strictness: float) -> list[Proposal]:
        derivatives, partners = fit.standardised_derivatives, self._covariates.basis.features
        scores = product_scores(partners, self._catalogue.basis.features, *derivatives)
        pairs = [
            (self._covariates.main(a), self._catalogue.main(b))
            for a, b in best_cells(scores, _PAIRS, LEAST_SCORE)
        ]
        if factors := [term for term in fit.terms if term.size == len(term.lines) == 1]:
            scores = product_scores(
                partners, as_slopes(np.vstack([one.features for one in factors])), *derivatives
            )
            pairs += [
                (self._covariates.main(a), factors[b])
                for a, b in best_cells(scores, _EXTENSIONS, LEAST_SCORE)
            ]
        return [term for partner, own in pairs if partner and own for term in self._with(partner, own)]

    def _with(self, partner: Proposal, own: Proposal) -> list[Proposal]:
        if (key := frozenset([partner, own])) not in self._made:
            naming = self._catalogue.bits["with covariate"] + sum(
                catalogue.conditions.column_bits + catalogue.shapes(min(term.columns)).factor_bits(term)
                for catalogue, term in ((self._catalogue, own), (self._covariates, partner))
            )
            forms = self._forms(*sorted([own, partner], key=lambda term: isinstance(term.lines[0], Case)))
            self._made[key] = [
                Proposal(feature[None], own.columns, naming - np.log2(share), 2, "product", build)
                for share, feature, build in forms
            ]
        return self._made[key]

    def _shapes_of(self, name: Hashable) -> ColumnShapes:
        positions = self._covariates.table.positions
        return self._covariates.shapes(positions[name]) if name in positions else super()._shapes_of(name)
