"""Initialisers, crossovers and mutations for individuals that are rows of Booleans."""

import numpy as np
from numpy.random import Generator


def random_bits(count: int, length: int, rng: Generator, *, density: float) -> np.ndarray:
    """A population in which each bit is set with probability `density`."""
    return rng.random((count, length)) < density


def intersect_or_unite(
    mothers: np.ndarray, fathers: np.ndarray, rng: Generator, *, intersection_rate: float
) -> np.ndarray:
    """DeHaas et al.'s recombination: what both parents have, or else what either has."""
    intersect = rng.random((len(mothers), 1)) < intersection_rate
    return np.where(intersect, mothers & fathers, mothers | fathers)


def one_point(mothers: np.ndarray, fathers: np.ndarray, rng: Generator) -> np.ndarray:
    """The mother's bits up to a random point, and the father's from there."""
    count, length = mothers.shape
    points = rng.integers(1, max(length, 2), size=(count, 1))
    return np.where(np.arange(length) < points, mothers, fathers)


def flip_bits(individuals: np.ndarray, rng: Generator, *, rate: float) -> np.ndarray:
    """Uniform mutation: flip each bit with probability `rate`."""
    return individuals ^ (rng.random(individuals.shape) < rate)


def add_drop_or_swap(individuals: np.ndarray, rng: Generator) -> np.ndarray:
    """Set one clear bit, clear one set bit, or both, so that small subsets stay small."""
    rows = np.arange(len(individuals))
    order = rng.random(individuals.shape, dtype=np.float32) + individuals
    move = rng.integers(3, size=len(individuals))
    adding, dropping = move != 0, move != 1
    mutants = individuals.copy()
    mutants[rows[dropping], order.argmax(axis=1)[dropping]] = False
    mutants[rows[adding], order.argmin(axis=1)[adding]] = True
    return mutants
