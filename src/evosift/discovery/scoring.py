"""From a fit to a bedside score: yes/no lines with whole points, and the risk that goes with each sum."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from math import gcd

import numpy as np

from evosift.data.dataset import Dataset
from evosift.data.table import Table
from evosift.discovery.score_lines import candidate_lines, line_size
from evosift.discovery.score_search import ScoreSearch
from evosift.errors import InputError
from evosift.rules.expression import Rule, columns_of, holds
from evosift.rules.model import Candidate, Case, Fit, Model, Scale, Tally, Term
from evosift.rules.simplify import opposite
from evosift.search.baseline import fit_design
from evosift.stats.folds import even_sample

_MOST_COLUMNS, _MOST_ROWS = 60, 50_000
_PRICE, _STRANGER_PRICE = 0.5, 0.3
"""The nats that a condition must gain, and what it must add if the full model has no use for its column."""


def require_scorable(dataset: Dataset) -> None:
    if dataset.arms:
        raise InputError(
            "`points=` does not go with `treatment=`; to score the arm, give it to `covariates=`"
        )
    if (classes := dataset.outcome.channels) > 1:
        raise InputError(
            f"`points=` gives one score, which cannot tell {classes} classes apart; "
            "make the outcome two classes, or give its order"
        )


def as_score(fit: Fit, dataset: Dataset, searched: Table, most: int, seed: int) -> Fit:
    """The fit with scores on its front. What it says of the evidence and of each column stands."""
    full, covariates = fit.model, dataset.table.only(dataset.covariates)
    table = searched.beside(covariates)
    ranked = [
        name
        for _, name in sorted(
            zip(fit.verdicts.p_values, fit.verdicts.columns, strict=True), key=lambda pair: pair[0]
        )
    ]
    names = list(dict.fromkeys([*full.features, *ranked]))[:_MOST_COLUMNS] if full.features else []
    rules = candidate_lines(table, [*dataset.covariates, *names], full)
    rows = even_sample(np.arange(table.rows), dataset.outcome.strata(), _MOST_ROWS, seed)
    sample = Table(table.columns, table.values[:, rows])
    lines = np.array([holds(rule, sample) for rule in rules], np.float32)
    owners, known = [set(columns_of(rule)) for rule in rules], {*full.features, *dataset.covariates}
    sizes, weights = np.array(list(map(line_size, rules))), dataset.row_weights[rows]
    required = [np.array([own == {name} for own in owners]) for name in dataset.covariates]
    with_gaps = {name for name in set().union(*owners) if np.isnan(table[name]).any()}
    search = ScoreSearch(
        lines,
        sizes,
        _PRICE * sizes + _STRANGER_PRICE * np.array([not own <= known for own in owners]),
        np.array([bool(own & with_gaps) for own in owners]),
        [mask for mask in required if mask.any()],
        dataset.outcome.take(rows).standardised()[0],
        weights / weights.mean(),
        most if full.features else 0,
    )
    scorer = _Scorer(fit, dataset, table)
    front = tuple(
        scorer.candidate(
            {rules[line]: int(points) for line, points in score.items()},
            int(sizes[list(score)[len(search.required) :]].sum()),
        )
        for score in search.scores()[::-1]
    )
    return replace(fit, front=front, chosen=len(front) - 1)


@dataclass(frozen=True)
class _Scorer:
    fit: Fit
    dataset: Dataset
    table: Table

    def candidate(self, score: dict[Rule, int], size: int) -> Candidate:
        outcome, weights = self.dataset.outcome, self.dataset.row_weights / self.dataset.row_weights.mean()
        model = self._card(score)
        sums = model.points(self.table)[:, 0]
        standard, centre, spread = outcome.standardised()
        fitted = fit_design(np.array([np.ones(len(sums)), sums - sums.mean()]), standard, weights)
        start, worth = spread * fitted.coefficients[0]
        digits = 3 - int(np.floor(np.log10(spread)))
        worth = round(float(worth), digits)
        offset = round(float(centre + start - worth * sums.mean()), digits) + 0.0
        totals = (offset + worth * sums)[:, None]
        model = replace(model, link=outcome.fitted_link(totals, weights))
        predictions = model.outcome.predictions(totals)
        values, cells, counts = np.unique(sums, return_inverse=True, return_counts=True)
        measure, observed = outcome.summary(cells, weights)
        means = [
            (np.bincount(cells, weights * each) / np.bincount(cells, weights)).tolist()
            for each in (outcome.predicted_summary(predictions), observed)
        ]
        tallies = tuple(map(Tally, values.astype(int).tolist(), counts.tolist(), *means))
        model = replace(model, scale=Scale(offset, worth, measure, tallies))
        return Candidate(model, size, outcome.error(predictions, weights), self.fit.evidence if size else 0.0)

    def _card(self, score: dict[Rule, int]) -> Model:
        """Points that add are easier to count, so a line is turned round where its opposite is as plain."""
        full, common, terms = self.fit.model, gcd(*score.values()), []
        for rule, points in score.items():
            if points < 0 and (turned := opposite(rule, self.table)):
                rule, points = turned, -points
            terms.append(self._term(Case(rule, (float(points // common),))))
        order = [*full.features, *self.table.positions]
        terms.sort(
            key=lambda term: (
                term.standing == "covariate",
                [order.index(name) for name in term.features],
                -holds(term.cases[0].within, self.table).sum() if term.cases[0].within else 0,
            )
        )
        names = dict.fromkeys(name for term in terms for name in term.features)
        return Model(tuple(map(self.table.column, names)), full.target, full.classes, (0.0,), tuple(terms))

    def _term(self, case: Case) -> Term:
        """A line has the standing, and the evidence, of its weakest column."""
        names: set[Hashable] = set(case.features) - set(self.dataset.covariates)
        if not names:
            return Term((case,), "covariate")
        bits = dict(zip(self.fit.verdicts.columns, self.fit.verdicts.evidence, strict=True))
        is_proven = names <= set(self.fit.model.established)
        return Term(
            (case,), "established" if is_proven else "tentative", min(bits.get(name, 0.0) for name in names)
        )
