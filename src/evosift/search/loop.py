"""The evolutionary loop. A population is an array with one individual a row; higher scores win."""

from collections.abc import Callable
from dataclasses import dataclass
from time import monotonic

import numpy as np
from numpy.random import Generator

Fitness = Callable[[np.ndarray], np.ndarray]
"""Population -> one score for each individual."""
Selection = Callable[[np.ndarray, int, Generator], np.ndarray]
"""(scores, count, rng) -> the indices of `count` parents."""
Crossover = Callable[[np.ndarray, np.ndarray, Generator], np.ndarray]
"""(mothers, fathers, rng) -> one child for each pair."""
Mutation = Callable[[np.ndarray, Generator], np.ndarray]
"""(individuals, rng) -> changed copies."""
Survival = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""(parents' scores, children's scores) -> who lives on, as indices into the parents then the children."""


@dataclass(frozen=True)
class Strategy:
    """The parts that turn one generation into the next."""

    select: Selection
    crossover: Crossover
    mutate: Mutation
    survive: Survival
    crossover_rate: float
    """The share of children made by crossover; the others are mutants of one parent."""
    mutate_crossed: bool = False
    """Whether the children of crossover are mutated too, as in Holland's algorithm."""
    repair: Mutation | None = None
    """Brings every child back within the constraints."""


@dataclass(frozen=True)
class State:
    """A scored generation, and the best individual so far."""

    population: np.ndarray
    scores: np.ndarray
    best: np.ndarray
    best_score: float
    generation: int
    stalled: int
    """Generations since the best score rose."""


Stop = Callable[[State], bool]


def stop_after(
    generations: int, *, patience: int | None = None, seconds: float | None = None, goal: float = np.inf
) -> Stop:
    """Stop at the first of: enough generations, a long stall, the time limit, or a score of `goal`."""
    deadline = np.inf if seconds is None else monotonic() + seconds

    def stop(state: State) -> bool:
        return (
            state.generation >= generations
            or (patience is not None and state.stalled >= patience)
            or state.best_score >= goal
            or monotonic() >= deadline
        )

    return stop


def evolve(population: np.ndarray, fitness: Fitness, strategy: Strategy, stop: Stop, rng: Generator) -> State:
    """Evolve `population` until `stop`, which sees every generation and so can also record or report it."""
    scores = _score(population, fitness)
    leader = int(scores.argmax())
    state = State(population, scores, population[leader], float(scores[leader]), generation=0, stalled=0)
    while not stop(state):
        children = _breed(state, strategy, rng)
        state = _advance(state, children, _score(children, fitness), strategy.survive)
    return state


def _score(population: np.ndarray, fitness: Fitness) -> np.ndarray:
    scores = fitness(population)
    return np.where(np.isnan(scores), -np.inf, scores)


def _breed(state: State, strategy: Strategy, rng: Generator) -> np.ndarray:
    size = len(state.population)
    crossed = round(strategy.crossover_rate * size)
    parents = state.population[strategy.select(state.scores, size + crossed, rng)]
    children, fathers = parents[:size], parents[size:]
    children[:crossed] = strategy.crossover(children[:crossed], fathers, rng)
    first_mutant = 0 if strategy.mutate_crossed else crossed
    children[first_mutant:] = strategy.mutate(children[first_mutant:], rng)
    return strategy.repair(children, rng) if strategy.repair else children


def _advance(state: State, children: np.ndarray, scores: np.ndarray, survive: Survival) -> State:
    leader = int(scores.argmax())
    improved = scores[leader] > state.best_score
    survivors = survive(state.scores, scores)
    return State(
        population=np.concatenate([state.population, children])[survivors],
        scores=np.concatenate([state.scores, scores])[survivors],
        best=children[leader] if improved else state.best,
        best_score=float(scores[leader]) if improved else state.best_score,
        generation=state.generation + 1,
        stalled=0 if improved else state.stalled + 1,
    )
