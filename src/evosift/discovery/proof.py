"""Which terms are established: each must pass an exact test, given the others, after paying for its code.

    bits = -log2 p(term | the other terms) - L(term)

This is Bonferroni's bound with weights 2^-L, so an unrelated outcome reaches b bits at most once in 2^b runs.
"""

from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np
from sklearn.utils.extmath import randomized_svd

from evosift.discovery.proposals import Proposal, Terms, columns_in, size_of
from evosift.discovery.term_search import TermSearch
from evosift.stats.evidence import THRESHOLD

_MIXING_BITS = 3.0
"""A model of Boolean rules pays this for its first ordinary term, as outcomes are mostly of one sort."""
_EXCEPTION_BITS = 7.0
"""Beyond its column, what names a rule's further condition: its cut, its side and its place in the rule."""
_EXCEPTION_SHARE = 0.08
"""A condition that adds less than this share to what the rule explains must pay the rule's full price."""
_MOST_TESTED, _NEAR_BITS = 6, 2.0
_FEW_COMPONENTS, _MANY_COMPONENTS = 3, 24
_COMPONENT_ROWS = 5000


@dataclass
class Prover:
    search: TermSearch
    runner_up: tuple[float, Proposal] | None = None
    """The best term that was tested alone, with its bits."""
    _tests: dict[tuple[Proposal, frozenset[Proposal]], float] = field(default_factory=dict)

    def tail_bits(self, term: Proposal, others: Terms) -> float:
        """-log2 p, given the others."""
        others = tuple(other for other in others if other is not term)
        if (key := (term, frozenset(others))) not in self._tests:
            self._tests[key] = self.search.fitter.null(others).bits(term.features)
        return self._tests[key]

    def bits(self, term: Proposal, others: Terms) -> float:
        others = tuple(other for other in others if other is not term)
        bits = self.tail_bits(term, others) - term.bits - (0 if term.is_boolean else mixing_bits(others))
        if not others and (self.runner_up is None or bits > self.runner_up[0]):
            self.runner_up = bits, term
        return bits

    def establish(self, terms: Terms) -> Terms:
        """Stepwise selection by exact tests, from the model that the likelihood favoured. Strongest first."""
        terms, seen = self._pruned(terms), set[frozenset[Proposal]]()
        while frozenset(terms) not in seen and size_of(terms) < self.search.room:
            seen.add(frozenset(terms))
            if refined := self._refined(terms):
                terms = self._pruned(refined)
            elif addition := self._addition(terms):
                terms = self._pruned((*terms, addition))
        terms = tuple(sorted(terms, key=lambda term: -self.bits(term, terms)))
        return terms if self.evidence(terms) >= THRESHOLD else ()

    def chain(self, terms: Terms) -> np.ndarray:
        """What each term adds to those before it."""
        return np.array([self.bits(term, terms[:place]) for place, term in enumerate(terms)])

    def evidence(self, terms: Terms) -> float:
        """That of the best leading part, in which each later term pays the threshold once more."""
        return float((self.chain(terms) - THRESHOLD).cumsum().max(initial=-np.inf) + THRESHOLD)

    def many_causes(self, given: Terms, without: Collection[int] = ()) -> float:
        """-log2 p for many small effects together: a test of the columns' leading principal components."""
        basis, rng = self.search.catalogue.basis, self.search.rng
        features = basis.features[~np.isin(basis.column, list(without))] if without else basis.features
        if self.search.catalogue.conditions.were_screened or not len(features):
            # Columns that were picked for their link to this very outcome would pass the test unfairly.
            return -np.inf
        sample = features[:, :: features.shape[1] // _COMPONENT_ROWS + 1]
        most = min(_MANY_COMPONENTS, len(features), max(features.shape[1] // 8, 1))
        axes = randomized_svd(sample, most, n_iter=2, random_state=int(rng.integers(2**31)))[0].T @ features
        # Correlated causes show in the first few, which a test of many would dilute.
        counts = [_FEW_COMPONENTS, most] if most > 4 * _FEW_COMPONENTS else [most]
        null = self.search.fitter.null(given)
        return max(null.bits(axes[:count]) for count in counts) - float(np.log2(len(counts)))

    def _pruned(self, terms: Terms) -> Terms:
        """Backward elimination."""
        while (
            terms
            and self.bits(weakest := min(terms, key=lambda term: self.bits(term, terms)), terms) < THRESHOLD
        ):
            terms = tuple(term for term in terms if term is not weakest)
        return terms

    def _refined(self, terms: Terms) -> Terms:
        """A proven interaction gives way to a rule with a further column, which pays only for that."""
        search, fitter = self.search, self.search.fitter
        interactions = [term for term in terms if len(term.columns) > 1]
        bits = {
            rule: self.tail_bits(rule, terms)
            for rule in search.rules
            if len(rule.features) == len(rule.columns - columns_in(terms)) == 1
            and any(old.columns < rule.columns and rule.size == old.size + 1 for old in interactions)
        }
        if (
            max(bits.values(), default=0)
            < search.catalogue.conditions.column_bits + _EXCEPTION_BITS + THRESHOLD
        ):
            return ()
        rule = max(bits, key=bits.__getitem__)
        refined = (rule, *(term for term in terms if not term.columns <= rule.columns))
        empty, before, after = (fitter.fit(model).nats for model in ((), terms, refined))
        is_worth_it = before - after > _EXCEPTION_SHARE * (empty - before)
        return refined if is_worth_it and self.bits(rule, refined) >= THRESHOLD else ()

    def _addition(self, terms: Terms) -> Proposal | None:
        search, used = self.search, columns_in(terms)
        offered = search.offer(search.fitter.fit(terms))[0]
        offered = [term for term in offered if term.size <= search.room - size_of(terms)]
        singles = [term for term in offered if len(term.features) == 1]
        rough = {term: self.bits(term, terms) for term in offered if len(term.features) > 1}
        if singles:
            screened = search.fitter.null(terms).screen(np.vstack([term.features for term in singles]))
            rough |= {term: bits - term.bits for term, bits in zip(singles, screened.tolist(), strict=True)}
        ranked = sorted(rough, key=lambda term: -rough[term])
        tested = ranked[:1] + [
            term for term in ranked[1:_MOST_TESTED] if rough[term] > THRESHOLD - _NEAR_BITS
        ]
        for term in sorted(tested, key=lambda term: -self.bits(term, terms)):
            # A column is established only if the model is clearly better than the best one without it.
            new = term.columns - used
            rivals = [
                other for other in ranked if other.columns - used < new and other.columns & term.columns
            ][:2]
            rival = max(rivals, key=lambda other: self.bits(other, terms), default=None)
            if self.bits(term, terms) - (max(self.bits(rival, terms), 0) if rival else 0) >= THRESHOLD:
                # A count would carry items that show nothing, however strong it is as a whole.
                if term.family != "formula" or len(new) <= 2:
                    return term
            elif rival and self.bits(rival, terms) >= THRESHOLD:
                return rival
        return None


def mixing_bits(terms: Terms) -> float:
    return _MIXING_BITS if terms and all(term.is_logical for term in terms) else 0.0
