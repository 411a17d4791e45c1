"""Terms that help to predict without being proven, and the shrinkage that they need."""

from evosift.discovery.evolution import Pricing
from evosift.discovery.proof import Prover, mixing_bits
from evosift.discovery.proposals import Terms, columns_in, size_of
from evosift.discovery.term_search import TermSearch
from evosift.stats.evidence import THRESHOLD

RIDGE = 4.0
"""A prior deviation of 0.5 for the effect of one standard deviation, in log-odds or residual deviations."""


def has_more(prover: Prover, established: Terms) -> bool:
    """Whether the other columns matter as a whole."""
    bits = prover.many_causes(established, columns_in(established))
    return bits >= THRESHOLD + 2 * mixing_bits(established)


def tentative_discount(column_bits: float) -> float:
    """How many bits short of proof a tentative term may fall."""
    return 0.9 * column_bits + 3.4


def add_tentative(search: TermSearch, established: Terms) -> Terms:
    """Terms under a price close to Akaike's for a plain slope, and higher for rarer shapes."""
    fitter = search.fitter
    ridge = RIDGE * fitter.fit(established).dispersion
    pricing = Pricing(fitter.degrees, tentative_discount(search.catalogue.conditions.column_bits))
    if size_of(established) >= search.room:
        return ()
    fit = search.improve(fitter.fit(established, ridge), pricing, ridge, established)
    return tuple(term for term in fit.terms if term not in established)


def add_shapes(search: TermSearch, established: Terms) -> Terms:
    """Further terms on the established columns alone, which need not pay for naming them again."""
    if mixing_bits(established) or size_of(established) >= search.room:
        return ()
    pricing = Pricing(search.fitter.degrees, search.catalogue.conditions.column_bits + 1)
    fit = search.improve(search.fitter.fit(established), pricing, 0.0, established, columns_in(established))
    return tuple(term for term in fit.terms if term not in established)
