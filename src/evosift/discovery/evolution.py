"""Evolution over whole models. An individual is a set of terms, and fitness is likelihood less price."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from numpy.random import Generator

from evosift.caching import cached_property
from evosift.discovery.fitter import TermsFit
from evosift.discovery.proposals import Proposal, Terms, columns_in, price, size_of
from evosift.kernels.quadratic import quadratic_gains
from evosift.search.bitstrings import add_drop_or_swap, intersect_or_unite
from evosift.search.loop import Strategy, evolve, stop_after
from evosift.search.selection import best_distinct, tournament
from evosift.stats.evidence import THRESHOLD
from evosift.stats.fitting import weighted_features

_NATS_A_BIT = float(np.log(2))
_POPULATION, _GENERATIONS, _PATIENCE = 32, 15, 3
_FINALISTS, _REACH = 3, 4.0
"""So many models are refitted, of those within so many nats of the best."""
_BLOCK_ROWS = 8192
_CHANCE_GAIN = 0.7
"""However lenient the pricing, each coefficient must gain a little more than the half nat of chance."""
_CELL_NATS = 0.3
"""A table pays this for each cell beyond its price, or the luckiest of all columns would often join it."""
_RARITY_NATS = 2.0
"""Unproven terms that cost more than a plain slope are seldom real, so they pay up to this much twice."""
_MOST_SLOPES = 2
"""More on one column could not be read, and mostly cancel."""


@dataclass(frozen=True)
class Pricing:
    """What a model pays for its terms, in nats."""

    degrees: int
    discount: float = 0.0
    """With 0, a term pays the price of proof. One that need only help to predict pays so many bits less."""
    handicap: float = 0.0
    """What a Boolean rule or table pays for its length, as it is harder to read and ranks rows coarsely."""
    _known: dict[Proposal, float] = field(default_factory=dict, compare=False)

    @property
    def is_strict(self) -> bool:
        return not self.discount

    def of_term(self, term: Proposal) -> float:
        if (nats := self._known.get(term)) is None:
            nats = self._known[term] = self._priced(term)
        return nats

    def _priced(self, term: Proposal) -> float:
        nats = price(term, self.degrees)
        if not self.is_strict:
            floor = len(term.features) * self.degrees * _CHANCE_GAIN
            excess = max(nats + (THRESHOLD - self.discount) * _NATS_A_BIT - floor, 0)
            nats = floor + excess + min(excess, _RARITY_NATS)
        cells = len(term.features) - 1
        return nats + term.is_boolean * (self.handicap * (term.size**2 / 4 + cells) + _CELL_NATS * cells)

    @cached_property
    def margin(self) -> float:
        """Each term, and each column, must clear the threshold: a column cannot ride in on another's term."""
        return self.is_strict * THRESHOLD * _NATS_A_BIT

    def cost(self, fit: TermsFit) -> float:
        terms = fit.terms
        return (
            fit.nats + sum(map(self.of_term, terms)) + self.margin * max(len(terms), len(columns_in(terms)))
        )


class ModelSpace:
    """The models that a pool of terms can form, scored by the quadratic approximation about one fit.

    That is exact for numbers. For classes it is close near the fit, and the best few are then refitted.
    """

    def __init__(
        self, fit: TermsFit, pool: Sequence[Proposal], pricing: Pricing, room: int, fixed: Terms = ()
    ) -> None:
        self.pool, self._fit, self._room, self._margin = (
            list(dict.fromkeys([*fit.terms, *pool])),
            fit,
            room,
            pricing.margin,
        )
        self._fixed = self.individual(fixed)
        self._owners = np.repeat(np.arange(len(self.pool)), [len(term.features) for term in self.pool])
        self._prices = np.array([pricing.of_term(term) for term in self.pool])
        self._sizes = np.array([term.size for term in self.pool])
        places = {column: place for place, column in enumerate(sorted(columns_in(tuple(self.pool))))}
        self._columns = np.zeros((len(self.pool), len(places)))
        for row, term in zip(self._columns, self.pool, strict=True):
            for column in term.columns:
                row[places[column]] = 1
        self._shapes = (
            self._columns
            * np.array([term.family == "single" and term.is_sloped for term in self.pool])[:, None]
        )
        self._shares = fit.fitter.outcome.channel_shares()
        self._hessian, self._pull = self._quadratic()
        self._start = fit.fitted.objective + self._gains(self.individual(fit.terms)[None])[0]

    def individual(self, terms: Terms) -> np.ndarray:
        return np.array([term in terms for term in self.pool], bool)

    def terms(self, individual: np.ndarray) -> Terms:
        return tuple(self.pool[place] for place in np.flatnonzero(individual))

    def fits(self, terms: Terms) -> bool:
        return size_of(terms) <= self._room

    def fitness(self, population: np.ndarray) -> np.ndarray:
        count = np.maximum(population.sum(axis=1), np.count_nonzero(population @ self._columns, axis=1))
        cost = self._fit.nats_at(self._start - self._gains(population)) + population @ self._prices
        surplus = np.maximum(population @ self._shapes - _MOST_SLOPES, 0).sum(axis=1)
        # The small constant settles ties in favour of fewer columns.
        return -cost - (self._margin + 0.1) * count - 500 * surplus

    def grown(self, individual: np.ndarray) -> np.ndarray:
        """Forward selection, by gain for each condition."""
        score = self.fitness(individual[None])[0]
        while len(
            free := np.flatnonzero(~individual & (self._sizes <= self._room - individual @ self._sizes))
        ):
            steps = individual | (free[:, None] == np.arange(len(individual)))
            scores = self.fitness(steps)
            if scores.max() <= score:
                break
            best = int(((scores - score) / np.sqrt(self._sizes[free])).argmax())
            individual, score = steps[best], scores[best]
        return individual

    def evolved(
        self, seeds: Sequence[np.ndarray], rng: Generator, generations: int = _GENERATIONS
    ) -> list[Terms]:
        """The best few models, by DeHaas's intersection and union, and by single changes of terms."""
        population = self._repair(
            np.resize(np.array(seeds), (max(_POPULATION, len(seeds)), len(self.pool))), rng
        )
        strategy = Strategy(
            select=partial(tournament, size=3),
            crossover=partial(intersect_or_unite, intersection_rate=0.3),
            mutate=self._mutate,
            survive=best_distinct,
            crossover_rate=0.25,
            repair=self._repair,
        )
        state = evolve(population, self.fitness, strategy, stop_after(generations, patience=_PATIENCE), rng)
        costs, ranked = np.unique(-state.scores, return_index=True)
        return list(map(self.terms, state.population[ranked[costs < costs[0] + _REACH][:_FINALISTS]]))

    def _mutate(self, population: np.ndarray, rng: Generator) -> np.ndarray:
        """Half of the mutants reshape a term: they trade it for another that shares a column."""
        rows, mutants = np.arange(len(population) // 2), add_drop_or_swap(population, rng)
        old = (rng.random(population.shape) + population)[rows].argmax(axis=1)
        is_kin = (self._columns[old] @ self._columns.T > 0) & ~population[rows]
        mutants[rows] = population[rows]
        mutants[rows, old], mutants[rows, (rng.random(is_kin.shape) + is_kin).argmax(axis=1)] = False, True
        return mutants

    def _repair(self, population: np.ndarray, rng: Generator) -> np.ndarray:
        """Keep the fixed terms, and drop others at random until the model fits its room."""
        population = population | self._fixed
        if (population @ self._sizes).max() <= self._room:
            return population
        order = np.argsort(rng.random(population.shape) - self._fixed, axis=1)
        used = np.take_along_axis(population * self._sizes, order, axis=1).cumsum(axis=1)
        fits = np.empty_like(population)
        np.put_along_axis(fits, order, used <= self._room, axis=1)
        return population & fits

    def _quadratic(self) -> tuple[np.ndarray, np.ndarray]:
        """The pool's Hessian and linear term, with the baseline profiled out."""
        fit, fitter = self._fit, self._fit.fitter
        features, base = (
            np.vstack([fitter.base, *(term.features for term in self.pool)], dtype=np.float32),
            len(fitter.base),
        )
        residuals, curvatures = fit.derivatives()
        hessian, gradient = (
            np.zeros((len(residuals), len(features), len(features))),
            np.zeros((len(residuals), len(features))),
        )
        step = features.shape[1] if fitter.intercepts else max(64, _BLOCK_ROWS // len(residuals))
        for rows in (slice(first, first + step) for first in range(0, features.shape[1], step)):
            block = features[:, rows].astype(float)
            hessian += weighted_features(block, curvatures[:, rows], fitter.intercepts) @ block.T
            gradient += residuals[:, rows] @ block.T
        coefficients = fit.fitted.coefficients
        pull = gradient + (hessian[..., : coefficients.shape[1]] @ coefficients[..., None])[..., 0]
        loadings = np.linalg.solve(hessian[:, :base, :base] + 1e-8 * np.eye(base), hessian[:, :base, base:])
        hessian = hessian[:, base:, base:] - hessian[:, base:, :base] @ loadings
        pull = pull[:, base:] - (pull[:, None, :base] @ loadings)[:, 0]
        return hessian, pull

    def _gains(self, population: np.ndarray) -> np.ndarray:
        gains, ridge = np.empty((len(self._pull), len(population))), max(self._fit.ridge, 1e-6)
        quadratic_gains(population.take(self._owners, axis=1), self._hessian, self._pull, ridge, gains)
        return self._shares @ np.fmax(gains, 0)
