"""A genetic algorithm to be run exactly as written."""

from dataclasses import dataclass

import numpy as np

from evosift.errors import InputError
from evosift.search.loop import Strategy


@dataclass(frozen=True)
class Recipe:
    """Random bit strings, one strategy, and the best raw score wins: no seeding, pruning or shortcut."""

    strategy: Strategy
    density: float = 0.5
    """The share of bits that are set in the first generation."""
    bits: int = 10
    """When weights are sought, the bits that spell each one, in plain binary from `low` to `high`."""
    low: float = 0.0
    high: float = 10.0

    def __post_init__(self) -> None:
        if not (0 < self.density <= 1 and 1 <= self.bits <= 52 and 0 <= self.low < self.high):
            raise InputError("a recipe needs 0 < density <= 1, 1 <= bits <= 52 and 0 <= low < high")

    def weights(self, population: np.ndarray) -> np.ndarray:
        """Read each individual's bits as weights, the highest bit first."""
        levels = population.reshape(len(population), -1, self.bits) @ 2.0 ** np.arange(self.bits)[::-1]
        return self.low + (self.high - self.low) * levels / (2**self.bits - 1)
