"""The evolutionary loop and its parts, each alone."""

from functools import partial

import numpy as np
import pytest

from evosift.search.bitstrings import add_drop_or_swap, flip_bits, intersect_or_unite, one_point, random_bits
from evosift.search.loop import Strategy, evolve, stop_after
from evosift.search.selection import best_distinct, better_or_equal, elitist, roulette, tournament

STRATEGY = Strategy(
    partial(tournament, size=3), one_point, partial(flip_bits, rate=0.05), partial(elitist, elite=1), 0.5
)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_evolution_climbs_to_its_goal_and_nan_never_wins(rng):
    def fitness(population):
        return np.where(population[:, 0], np.nan, population.sum(axis=1))

    state = evolve(random_bits(40, 20, rng, density=0.3), fitness, STRATEGY, stop_after(500, goal=19), rng)
    assert state.best.tolist() == [False] + [True] * 19
    assert state.generation < 500


def test_a_stall_stops_the_search(rng):
    state = evolve(
        random_bits(9, 5, rng, density=0.5),
        lambda p: np.zeros(len(p)),
        STRATEGY,
        stop_after(50, patience=4),
        rng,
    )
    assert state.generation == 4


def test_selection_favours_higher_scores(rng):
    scores = np.array([1.0, 3.0, -np.inf])
    assert np.bincount(roulette(scores, 8000, rng), minlength=3) / 8000 == pytest.approx(
        [0.25, 0.75, 0], abs=0.02
    )
    assert np.bincount(tournament(scores, 9000, rng, size=2)) / 9000 == pytest.approx(
        [3 / 9, 5 / 9, 1 / 9], abs=0.02
    )


def test_survival():
    parents, children = np.array([5.0, 1.0, 3.0]), np.array([5.0, 2.0, 0.0])
    assert elitist(parents, children, elite=1).tolist() == [0, 4, 5]
    assert better_or_equal(parents, children).tolist() == [3, 4, 2]
    assert best_distinct(parents, children).tolist() == [0, 2, 4]


def test_recombination_intersects_or_unites(rng):
    mothers, fathers = (
        np.tile([True, True, False, False], (1000, 1)),
        np.tile([True, False, True, False], (1000, 1)),
    )
    children, counts = np.unique(
        intersect_or_unite(mothers, fathers, rng, intersection_rate=0.9), axis=0, return_counts=True
    )
    assert children.astype(int).tolist() == [[1, 0, 0, 0], [1, 1, 1, 0]]
    assert counts[0] == pytest.approx(900, abs=40)


def test_a_subset_mutates_by_one_column(rng):
    parents = np.tile(np.arange(12) < 4, (300, 1))
    mutants = add_drop_or_swap(parents, rng)
    changes = zip((mutants & ~parents).sum(axis=1), (parents & ~mutants).sum(axis=1), strict=True)
    assert set(changes) == {(1, 0), (0, 1), (1, 1)}
