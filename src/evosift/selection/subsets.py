"""The search for a subset of columns: grow one greedily, evolve it, prune it, take the smallest that ties."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.random import Generator

from evosift.search.bitstrings import add_drop_or_swap, random_bits
from evosift.search.loop import Strategy, evolve
from evosift.search.recipe import Recipe
from evosift.search.selection import best_distinct, tournament
from evosift.selection.ledger import Entry, Ledger
from evosift.selection.subset_space import SubsetSpace
from evosift.selection.watch import Watch

Choice = Callable[[list[Entry]], Entry]
"""Picks the answer from a front."""

_POLISHING_STEPS = 3


@dataclass(frozen=True)
class Effort:
    """How much to try, which depends on what a score costs."""

    population: int
    generations: int
    patience: int | None
    """Generations without a better score before evolution stops."""
    exhaustive: int
    """Up to this many allowed subsets, all are scored."""
    opening: int
    """Genes tried at the first greedy step."""
    breadth: int
    """Genes tried at each later step."""
    lookahead: int
    """Greedy steps without a better score before growth stops."""
    leeway: float
    """Standard errors by which a subset may trail on its first folds and still be scored on the rest."""


def effort_for(genes: int, *, cheap: bool) -> Effort:
    if cheap:
        return Effort(
            population=int(np.clip(genes, 8, 40)),
            generations=20,
            patience=int(np.clip(genes // 6, 1, 4)),
            exhaustive=64,
            opening=int(np.clip(10**7 // max(genes, 1), 64, 3000)),
            breadth=64,
            # Among thousands of columns, late gains are nearly always luck.
            lookahead=int(np.clip(genes // 2, 3, 25 if genes <= 500 else 12)),
            leeway=3.0,
        )
    return Effort(
        population=int(np.clip(genes // 3, 4, 16)),
        generations=10,
        patience=1 if genes < 20 else 2,
        exhaustive=15,
        opening=64,
        breadth=int(np.clip(genes // 2, 4, 16)),
        lookahead=int(np.clip(genes // 6, 2, 5)),
        leeway=1.0,
    )


@dataclass(frozen=True)
class SubsetSearch:
    """Searches fill the ledger, from which the answer is then read."""

    space: SubsetSpace
    ledger: Ledger
    effort: Effort
    watch: Watch
    rng: Generator

    def follow(self, recipe: Recipe, *, limited: bool) -> None:
        """Run a recipe. Its individuals are repaired only if the user has `limited` their size."""
        population = random_bits(self.effort.population, self.space.genes, self.rng, density=recipe.density)
        strategy = recipe.strategy
        if limited:
            population = self.space.repair(population, self.rng)
            strategy = replace(strategy, repair=self.space.repair)
        evolve(population, self._score, strategy, self.watch, self.rng)

    def try_all(self) -> None:
        scores = []
        for population in self.space.everything():
            scores.append(self._score(population, in_full=True))
            if self.ledger.out_of_time:
                break
        self.watch.record(0, np.concatenate(scores))

    def run(self, promise: np.ndarray, seeds: np.ndarray, choose: Choice) -> None:
        """The default search. `promise` ranks the genes beforehand; `seeds` are individuals worth a try."""
        seeds = self.space.repair(seeds[: self.effort.population // 4 + 1], self.rng)
        self._grow(np.zeros(self.space.genes, bool), promise)
        self._grow_from_seed(seeds, promise)
        strategy = Strategy(
            select=partial(tournament, size=3),
            crossover=_uniform,
            mutate=add_drop_or_swap,
            survive=best_distinct,
            crossover_rate=0.5,
            repair=self.space.repair,
        )
        evolve(self._founders(seeds), self._score, strategy, self.watch, self.rng)
        if self.ledger.best and not self.watch.interrupted:
            self._prune(choose)

    def polish(self, judged: Ledger, related: np.ndarray) -> None:
        """Give a wider subset its chance under the final score: many related genes may each help a little.

        It is the best one, joined by the `related` genes of the largest that ties with it.
        """
        if not (best := self.ledger.best) or self.watch.interrupted:
            return
        floor = best.score - standard_error(best.folds)
        widest = self.ledger.leaders[
            max(size for size, entry in self.ledger.leaders.items() if entry.score >= floor)
        ]
        own, wider = self.space.covering(np.array([best.individual, widest.individual]))
        steps = (own | (wider & np.isin(np.arange(len(own)), related)))[None]
        for _ in range(1 + _POLISHING_STEPS):
            if not len(steps := steps[self.space.allows(steps)]):
                return
            current = steps[np.nan_to_num(judged(self.space.masks(steps)), nan=-np.inf).argmax()]
            steps = _toggled(current, np.union1d(np.flatnonzero(current), related[: self.effort.breadth]))

    def _score(self, population: np.ndarray, *, in_full: bool = False) -> np.ndarray:
        return self.ledger(self.space.masks(population), in_full=in_full)

    def _grow(self, current: np.ndarray, promise: np.ndarray) -> None:
        """Add the best gene, again and again. Only those that promised most when last tried are tried."""
        gains = np.full(self.space.genes, -np.inf)
        breadth, stalled, record = self.effort.opening, 0, -np.inf
        while stalled < self.effort.lookahead and not self.ledger.is_late:
            absent = np.flatnonzero(~current & self.space.has_room(current))
            ranked = absent[np.lexsort((-promise[absent], -gains[absent]))]
            # A gene may be of use only beside those added since, so a share of the tries is drawn by lot.
            kept = breadth if not current.any() else breadth - breadth // 3
            genes = np.concatenate([ranked[:kept], self.rng.permutation(ranked[kept:])[: breadth - kept]])
            if not len(genes):
                return
            steps = _toggled(current, genes)
            scores = np.nan_to_num(self._score(steps), nan=-np.inf, neginf=-np.inf)
            current, top = steps[scores.argmax()], scores.max()
            if np.isfinite(top):
                gains[genes] = scores - np.median(scores[np.isfinite(scores)])
            score = self._score(current[None], in_full=True)[0]
            stalled = 0 if score > record or not self.space.allows(current) else stalled + 1
            breadth, record = self.effort.breadth, np.fmax(record, score)

    def _grow_from_seed(self, seeds: np.ndarray, promise: np.ndarray) -> None:
        """Try the seeds, alone and joined to the best subset. One that wins is grown in its turn."""
        grown = self.ledger.best
        if grown:
            joined = seeds[:2] | self.space.covering(grown.individual[None])
            seeds = np.concatenate([seeds, joined[self.space.allows(joined)]])
        self._score(seeds)
        if self.ledger.best and self.ledger.best is not grown:
            self._grow(self.space.covering(self.ledger.best.individual[None])[0], promise)

    def _founders(self, seeds: np.ndarray) -> np.ndarray:
        """The best subsets so far, the seeds, and random subsets of sizes from small to large."""
        size = self.effort.population
        leaders = sorted(self.ledger.leaders.values(), key=lambda entry: -entry.score)[: (size + 1) // 2]
        known = self.space.covering(np.array([entry.individual for entry in leaders]))
        # Where nothing has worked yet, the estimator may need many columns.
        widest = min(1.0, 40 / self.space.genes) if leaders else 1.0
        densities = np.geomspace(widest, min(widest, 2 / self.space.genes), size)[:, None]
        drawn = self.rng.random((size, self.space.genes)) < densities
        return self.space.repair(np.concatenate([known, seeds, drawn])[:size], self.rng)

    def _prune(self, choose: Choice) -> None:
        """Drop a gene from the answer for as long as that gives a new answer, within the effort."""
        answer = None
        for _ in range(4 * self.effort.lookahead):
            if answer is (answer := choose(self.ledger.front())):
                return
            current = self.space.covering(answer.individual[None])[0]
            steps = _toggled(
                current, self.rng.permutation(np.flatnonzero(current))[: 2 * self.effort.breadth]
            )
            steps = steps[self.space.allows(steps)]
            scores = self._score(steps)
            self._score(steps[np.argsort(-scores, kind="stable")[:2]], in_full=True)


def smallest_within_noise(front: list[Entry], tolerance: float, score_error: float = 0.0) -> Entry:
    """The smallest entry that trails the best by at most `tolerance` standard errors."""
    best = front[-1]
    for entry in front:
        # Pairing the folds removes their own difficulty. The cap keeps an erratic subset from passing.
        noise = min(standard_error(best.folds - entry.folds), standard_error(best.folds))
        if best.score - entry.score <= tolerance * (noise + score_error):
            return entry
    return best


def standard_error(folds: np.ndarray) -> float:
    return float(folds.std(ddof=1) / np.sqrt(len(folds))) if len(folds) > 1 else 0.0


def _toggled(individual: np.ndarray, genes: np.ndarray) -> np.ndarray:
    """A copy of the individual for each gene, with that gene flipped."""
    copies = np.tile(individual, (len(genes), 1))
    copies[np.arange(len(genes)), genes] ^= True
    return copies


def _uniform(mothers: np.ndarray, fathers: np.ndarray, rng: Generator) -> np.ndarray:
    return np.where(rng.random(mothers.shape, dtype=np.float32) < 0.5, mothers, fathers)
