"""The settings of a genetic-programming run."""

from dataclasses import dataclass
from typing import Literal

from evosift.errors import InputError

FUNCTIONS = ("and", "or", "not", "<", ">", "=", "+")


@dataclass(frozen=True)
class TreeSettings:
    """Give one to `RuleClassifier(gp=...)` to evolve a single rule by plain GP, as the settings say."""

    population: int = 256
    generations: int = 24
    patience: int | None = 5
    """Stop after this many generations without a better tree."""
    seconds: float | None = None
    tournament: int = 3
    crossover_rate: float = 0.5
    """The share of children made by subtree crossover; the others get a new random subtree."""
    internal_rate: float = 0.5
    """How often the point of crossover or mutation is a function rather than a leaf."""
    initial_height: int = 3
    """The first trees are ramped half-and-half, up to this height."""
    max_height: int = 17
    max_nodes: int = 32
    functions: tuple[str, ...] = FUNCTIONS
    constants: Literal["fitted", "1,2,3"] = "fitted"
    """Cuts and offsets taken from the data, or only the terminals 1, 2 and 3."""
    fitness: Literal["evidence", "error"] = "evidence"
    survival: Literal["best_distinct", "better_or_equal"] = "best_distinct"

    def __post_init__(self) -> None:
        if unknown := set(self.functions) - set(FUNCTIONS):
            raise InputError(f"unknown functions {sorted(unknown)}; choose from {FUNCTIONS}")
        if self.population < 2 or self.tournament < 1 or self.max_nodes < 8:
            raise InputError("population must be at least 2, tournament at least 1 and max_nodes at least 8")
