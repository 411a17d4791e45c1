"""Genetic programming on the shared loop: the parts that know about trees."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.random import Generator

from evosift.kernels.breeding import graft_subtrees, grow_trees
from evosift.kernels.nodes import OPERATION_MASK, TAKES_NUMBERS
from evosift.search.loop import State, Strategy, evolve, stop_after
from evosift.search.selection import best_distinct, better_or_equal, tournament
from evosift.search.trees.grammar import SMALL_CONSTANTS, ZERO, function_nodes
from evosift.search.trees.settings import TreeSettings
from evosift.search.trees.space import TreeFitness, TreeSpace

_SURVIVAL = {"best_distinct": best_distinct, "better_or_equal": better_or_equal}
_MUTANT_HEIGHT = 2


def evolve_trees(
    fitness: TreeFitness,
    places: np.ndarray,
    settings: TreeSettings,
    seeds: np.ndarray,
    rng: Generator,
    record: Callable[[str, int, float], None],
) -> State:
    """Evolve trees over the columns at `places`, from `seeds` and enough random trees."""
    breeder = Breeder(fitness.space, places, settings)
    strategy = Strategy(
        select=partial(tournament, size=settings.tournament),
        crossover=breeder.cross,
        mutate=breeder.mutate,
        survive=_SURVIVAL[settings.survival],
        crossover_rate=settings.crossover_rate,
    )
    goal = 0.0 if settings.fitness == "error" else np.inf
    done = stop_after(settings.generations, patience=settings.patience, seconds=settings.seconds, goal=goal)

    def stop(state: State) -> bool:
        record("rules", state.generation, state.best_score)
        return done(state)

    population = breeder.ramped(settings.population, settings.initial_height, rng)
    population[: len(seeds)] = seeds[: len(population)]
    return evolve(population, fitness, strategy, stop, rng)


class Breeder:
    def __init__(self, space: TreeSpace, places: np.ndarray, settings: TreeSettings) -> None:
        self._settings = settings
        is_fitted = settings.constants == "fitted"
        truth_functions, number_functions = function_nodes(settings.functions, is_fitted)
        numbers = space.numbers(places)
        can_compare = TAKES_NUMBERS[truth_functions & OPERATION_MASK].any()
        if is_fitted:
            constants = np.full(1 + len(numbers) // 3, ZERO)
        else:
            # Without fitted cuts, a graded column is only ever a number, and a yes/no column a truth value.
            constants = SMALL_CONSTANTS
            is_graded = space.is_number[places] & (space.conditions.binned.bins[space.columns[places]] > 2)
            places = places[~(is_graded & can_compare)]
        leaves = space.coarse.on(places)
        truths = leaves.both_ways if is_fitted else leaves.nodes
        groups = [truths, truth_functions, np.concatenate([numbers, constants]), number_functions]
        self._nodes = np.concatenate(groups)
        self._bounds = np.cumsum([0, *map(len, groups)])

    def ramped(self, count: int, height: int, rng: Generator) -> np.ndarray:
        """Koza's ramped half-and-half: heights from one up, half of the trees full."""
        trees, turn = np.zeros((count, self._settings.max_nodes), np.int64), np.arange(count)
        grow_trees(trees, 1 + turn // 2 % height, turn % 2 == 0, self._nodes, self._bounds, _seed(rng))
        return trees

    def cross(self, mothers: np.ndarray, fathers: np.ndarray, rng: Generator) -> np.ndarray:
        children = np.zeros_like(mothers)
        graft_subtrees(
            mothers,
            fathers,
            children,
            float(self._settings.internal_rate),
            self._settings.max_height,
            _seed(rng),
        )
        return children

    def mutate(self, trees: np.ndarray, rng: Generator) -> np.ndarray:
        """Replace a subtree by a random one of its type."""
        return self.cross(trees, self.ramped(len(trees), _MUTANT_HEIGHT, rng), rng)


def _seed(rng: Generator) -> np.ndarray:
    return rng.bit_generator.random_raw(1)
