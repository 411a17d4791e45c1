import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from evosift import CounterPropagationClassifier
from evosift.papers.counter_propagation import train_network


def plain_training(rows, classes, units, iterations):
    """Both layers, a row at a time, with no shortcut."""
    kohonen = np.array(list(dict.fromkeys(map(tuple, rows)))[:units])
    grossberg, wins = np.full((len(kohonen), 3), 1 / 3), np.zeros(len(kohonen))
    for _ in range(iterations):
        for row, label in zip(rows, classes, strict=True):
            unit = np.linalg.norm(kohonen - row, axis=1).argmin()
            wins[unit] += 1
            kohonen[unit] += (row - kohonen[unit]) / wins[unit]
            grossberg[unit] += (np.eye(3)[label] - grossberg[unit]) / wins[unit]
    return kohonen, grossberg


@given(st.integers(1, 9), st.sampled_from([1, 5, 17, 33, 100]), st.integers(0, 1000))
def test_training_matches_a_plain_twin(width, units, seed):
    rng = np.random.default_rng(seed)
    rows, classes = rng.random((50, width))[rng.integers(50, size=90)], rng.integers(3, size=90)
    network = train_network(rows, classes, 3, units, 30)
    kohonen, grossberg = plain_training(rows, classes, units, network.iterations)
    np.testing.assert_allclose(network.kohonen[:width].T, kohonen, atol=1e-5)
    np.testing.assert_allclose(network.grossberg, grossberg, atol=1e-5)
    fresh = rng.random((20, width))
    winners = np.linalg.norm(fresh[:, None] - kohonen, axis=2).argmin(axis=1)
    np.testing.assert_allclose(network.shares(fresh), grossberg[winners], atol=1e-5)


@parametrize_with_checks([CounterPropagationClassifier(), CounterPropagationClassifier(8)])
def test_scikit_learn_contract(estimator, check):
    check(estimator)


@pytest.fixture
def noisy():
    rng = np.random.default_rng(0)
    X = rng.random((2000, 2)) * [1, 1000]
    truth = X[:, 0] > X[:, 1] / 1000
    return X[:1000], (truth ^ (rng.random(2000) < 0.2))[:1000], X[1000:], truth[1000:]


def test_a_unit_for_every_row_is_the_nearest_neighbour(noisy):
    X, y, fresh, _ = noisy
    nearest = make_pipeline(MinMaxScaler(), KNeighborsClassifier(1)).fit(X, y)
    assert CounterPropagationClassifier(random_state=0).fit(X, y).score(fresh, nearest.predict(fresh)) == 1


def test_fewer_units_smooth_out_noise(noisy):
    X, y, fresh, truth = noisy
    few, many = (CounterPropagationClassifier(units, random_state=0).fit(X, y) for units in (40, 1000))
    assert few.score(fresh, truth) > many.score(fresh, truth) + 0.05
    assert 1 < few.n_iter_ < few.max_iter
