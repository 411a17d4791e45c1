"""The search for a weight for each column."""

from functools import partial

import numpy as np
from numpy.random import Generator

from evosift.search.bitstrings import random_bits
from evosift.search.loop import Strategy, evolve
from evosift.search.recipe import Recipe
from evosift.search.selection import best_distinct, tournament
from evosift.selection.ledger import Ledger
from evosift.selection.watch import Watch

_LEVELS = 8
"""Weights are eighths. Finer steps fit only the folds' noise, and would never be met twice."""


def follow_recipe(
    recipe: Recipe, columns: int, size: int, ledger: Ledger, watch: Watch, rng: Generator
) -> None:
    population = random_bits(size, columns * recipe.bits, rng, density=recipe.density)
    evolve(population, lambda bits: ledger(recipe.weights(bits)), recipe.strategy, watch, rng)


def search_weights(promise: np.ndarray, size: int, ledger: Ledger, watch: Watch, rng: Generator) -> None:
    """Evolve weights from 0 to 1, starting from equal weights and from ever sharper uses of `promise`."""
    relative = promise / promise.max() if promise.max() > 0 else np.ones(len(promise))
    graded = relative ** np.linspace(0, 2, max(size // 3, 1))[:, None]
    drawn = rng.random((size - len(graded), len(promise)))
    drawn *= rng.random(drawn.shape) < np.linspace(0.2, 1, len(drawn))[:, None]
    strategy = Strategy(
        select=partial(tournament, size=3),
        crossover=_blend,
        mutate=_nudge,
        survive=best_distinct,
        crossover_rate=0.5,
        repair=_snap,
    )
    evolve(_snap(np.concatenate([graded, drawn]), rng), ledger, strategy, watch, rng)


def _blend(mothers: np.ndarray, fathers: np.ndarray, rng: Generator) -> np.ndarray:
    """Each weight from the mother, from the father, or halfway between."""
    return mothers + (fathers - mothers) * rng.integers(3, size=mothers.shape) / 2


def _nudge(individuals: np.ndarray, rng: Generator) -> np.ndarray:
    """Silence or redraw a few weights."""
    columns = individuals.shape[1]
    changed = rng.random(individuals.shape) < max(0.05, 1.5 / columns)
    drawn = rng.random(individuals.shape) * (rng.random(individuals.shape) < 0.5)
    return np.where(changed, drawn, individuals)


def _snap(individuals: np.ndarray, _rng: Generator) -> np.ndarray:
    """Scale each individual's largest weight to 1, and round to the levels."""
    largest = individuals.max(axis=1, keepdims=True)
    return np.round(individuals / np.where(largest > 0, largest, 1) * _LEVELS) / _LEVELS
