import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import trapezoid
from scipy.spatial.distance import cdist
from scipy.stats import entropy, norm
from sklearn.metrics import mutual_info_score

from evosift.kernels.manhattan import count_neighbours, mean_distances
from evosift.papers.counter_propagation import CounterPropagation
from evosift.papers.filtering import MAX_ROWS, draw_rows
from evosift.papers.mutual_information import MutualInformation
from evosift.papers.relief import ReliefF

FILTERS = [MutualInformation, ReliefF, CounterPropagation]


def score(kind, X, y, *subsets):
    population = np.array([np.isin(np.arange(X.shape[1]), subset) for subset in subsets])
    return kind(X.astype(float), y, np.random.default_rng(0))(population)


@st.composite
def tied_tables(draw):
    """Small whole numbers, sorted by class: (columns, starts, classes, distances)."""
    sizes = draw(st.lists(st.integers(1, 40), min_size=1, max_size=3))
    rng = np.random.default_rng(draw(st.integers(0, 1000)))
    columns = rng.integers(draw(st.integers(1, 6)), size=(draw(st.integers(1, 9)), sum(sizes)))
    classes = np.repeat(np.arange(len(sizes)), sizes)
    distances = cdist(columns.T, columns.T, "cityblock")
    return columns.astype(np.float32), np.cumsum([0, *sizes]), classes, distances


@given(tied_tables())
def test_neighbour_counts_match_a_plain_sort(table):
    columns, starts, classes, distances = table
    shuffled = np.random.default_rng(0).permutation(len(classes))
    turns = np.concatenate([np.sort(part) for part in np.split(shuffled, starts[1:-1])]).astype(np.int32)
    counts = np.zeros((len(classes), len(starts) - 1))
    count_neighbours(columns, starts, turns, 3, counts)
    for row, own in enumerate(classes):
        order = np.array([other for other in np.lexsort((turns, distances[row])) if other != row], int)
        hits = np.flatnonzero(classes[order] == own)[:3]
        met = order[: hits[-1] + 1] if len(hits) else order[:0]
        if len(met) and distances[row, met[-1]] == 0:
            met = np.flatnonzero(distances[row] == 0)
        assert counts[row].tolist() == np.bincount(classes[met], minlength=counts.shape[1]).tolist()


@given(tied_tables())
def test_mean_distances_match_a_plain_sort(table):
    columns, starts, classes, distances = table
    means, copies = np.empty((2, len(classes), len(starts) - 1))
    mean_distances(columns, starts, 10, means, copies)
    for row, label in np.ndindex(means.shape):
        others = np.sort(distances[row, (classes == label) & (np.arange(len(classes)) != row)])
        np.testing.assert_allclose(means[row, label], others[:10].mean() if len(others) else np.nan)
        assert copies[row, label] == np.sum(others == 0)


@pytest.mark.parametrize("kind", FILTERS)
@pytest.mark.parametrize("continuous", [False, True])
def test_an_interaction_beats_its_parts_and_a_diluted_superset(kind, continuous):
    rng = np.random.default_rng(1)
    X = rng.random((800, 14))
    y = (X[:, :3] > 0.5).sum(axis=1) % 2 ^ (rng.random(800) < 0.1)
    exact, *others = score(kind, X if continuous else X > 0.5, y, [0, 1, 2], [0, 1], [0, 1, 5], range(14))
    assert exact > max(others) + 0.05


@pytest.mark.parametrize("kind", FILTERS)
@given(st.integers(2, 30), st.integers(1, 5), st.integers(1, 4), st.integers(0, 1000))
def test_only_an_empty_subset_scores_nan(kind, rows, classes, levels, seed):
    rng = np.random.default_rng(seed)
    X, y = rng.integers(levels, size=(rows, 2)), 3 * rng.integers(classes, size=rows)
    empty, *scores = score(kind, X, y, [], [0], [0, 1])
    assert np.isnan(empty)
    assert np.isfinite(scores).all()


@pytest.mark.parametrize("kind", FILTERS)
def test_rescaling_a_column_changes_nothing(kind):
    rng = np.random.default_rng(2)
    X = rng.normal(size=(300, 2))
    y = (X.sum(axis=1) + rng.normal(size=300) > 0).astype(int)
    moved = X * [1e-6, 1e3] + [0, 1e9]
    assert score(kind, moved, y, [0, 1]) == pytest.approx(score(kind, X, y, [0, 1]), abs=1e-4)


def test_information_with_a_rare_class_and_100_000_rows():
    rng = np.random.default_rng(3)
    y = (rng.random(100_000) < 0.002).astype(int)
    noise = rng.normal(size=len(y))
    X = np.column_stack([np.full(len(y), 7.0), 1e9 + noise, noise > 0, 1e9 + 50 * y + noise, y])
    constant, offset, binary, separating, copy = score(MutualInformation, X, y, *[[j] for j in range(5)])
    ceiling = entropy(np.bincount(y), base=2)
    assert constant == 0
    assert max(abs(offset), abs(binary)) < 0.1 * ceiling
    assert 0.9 * ceiling < min(separating, copy) <= max(separating, copy) <= ceiling + 1e-12


def test_information_of_two_gaussians_is_the_integral():
    rng = np.random.default_rng(4)
    y = rng.integers(2, size=2000)
    grid = np.linspace(-8, 10, 2000)
    mixture = (norm.pdf(grid) + norm.pdf(grid, 2)) / 2
    bits = (trapezoid(-mixture * np.log(mixture), grid) - norm.entropy()) / np.log(2)
    X = (2 * y + rng.normal(size=2000))[:, None]
    assert score(MutualInformation, X, y, [0])[0] == pytest.approx(bits, abs=0.04)


def test_information_of_a_discrete_column_is_its_tables():
    rng = np.random.default_rng(5)
    y = np.sort(rng.integers(3, size=1500))
    column = y + rng.integers(3, size=1500)
    bits = mutual_info_score(y, column) / np.log(2)
    assert score(MutualInformation, column[:, None], y, [0])[0] == pytest.approx(bits, abs=0.01)


def test_ties_add_no_information_when_rows_are_sorted_by_class():
    rng = np.random.default_rng(6)
    X, y = rng.integers(2, size=(1000, 12)), np.repeat([0, 1], 500)
    assert np.abs(score(MutualInformation, X, y, range(4), range(8), range(12))).max() < 0.05


def test_a_long_table_is_sampled_without_losing_a_rare_class():
    y = np.repeat([0, 1, 2], [60_000, 30_000, 40])
    rows, classes, weights = draw_rows(y, np.random.default_rng(0))
    assert len(set(rows)) == len(rows) <= 1.25 * MAX_ROWS
    assert np.bincount(classes)[2] == 40
    np.testing.assert_allclose(np.bincount(y[rows]) * weights, np.bincount(y))
