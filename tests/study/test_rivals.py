"""The comparison models are as good as scikit-learn's, and see no held-out outcome."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import log_loss

import evosift
from evosift.data.dataset import Dataset
from evosift.kernels.learners import grow_tree
from evosift.study.rivals import Rivals

TRAIN, TEST = np.arange(1500), np.arange(1500, 4000)


def predict(X, y, **options):
    dataset = Dataset.checked(X, y, **options)
    return Rivals.for_table(dataset.table).predict(dataset, (TRAIN, TEST), 0)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("classes", [2, 4])
def test_the_net_matches_logistic_regression_on_a_linear_outcome(rng, classes):
    X = rng.normal(size=(4000, 6))
    y = (X @ rng.normal(size=(6, classes)) + rng.gumbel(size=(4000, classes))).argmax(axis=1)
    plain = LogisticRegression().fit(X[TRAIN], y[TRAIN]).predict_proba(X[TEST])
    assert log_loss(y[TEST], predict(X, y)["regression"]) < log_loss(y[TEST], plain) + 0.005


def test_the_net_finds_the_few_of_many_columns_whatever_the_unit(rng):
    X = rng.normal(size=(4000, 1000))
    y = 5e6 + 1e4 * (X[:, 0] - X[:, 1] + rng.normal(size=4000))
    oracle = LinearRegression().fit(X[TRAIN, :2], y[TRAIN]).predict(X[TEST, :2])
    assert np.std(predict(X, y)["regression"] - y[TEST]) < 1.05 * np.std(oracle - y[TEST])


def test_the_trees_match_scikit_learn_s_boosting_with_gaps_and_categories(rng):
    X = pd.DataFrame(rng.normal(size=(4000, 4)), columns=list("abcd"))
    X["site"], X["d"] = pd.Categorical(rng.choice(list("pqrs"), 4000)), X["d"].mask(rng.random(4000) < 0.2)
    y = rng.random(4000) < expit(2 * X["a"] * X["b"] + 2 * (X["site"] == "q") - 2 * X["d"].isna())
    peer = HistGradientBoostingClassifier(early_stopping=True, random_state=0).fit(X.iloc[TRAIN], y[TRAIN])
    ours = predict(X, y)
    assert log_loss(y[TEST], ours["trees"]) < log_loss(y[TEST], peer.predict_proba(X.iloc[TEST])) + 0.01
    assert log_loss(y[TEST], ours["trees"]) < log_loss(y[TEST], ours["regression"]) - 0.1


def test_held_out_outcomes_change_nothing(rng):
    X = rng.normal(size=(4000, 3))
    dataset = Dataset.checked(X, X[:, 0] + rng.normal(size=4000))
    values = np.r_[dataset.outcome.values[TRAIN], rng.normal(size=len(TEST))]
    other = replace(dataset, outcome=replace(dataset.outcome, values=values))
    first, second = (Rivals.for_table(one.table).predict(one, (TRAIN, TEST), 0) for one in (dataset, other))
    assert all((first[name] == second[name]).all() for name in ("regression", "trees"))


@pytest.mark.parametrize("rows", [1, 63, 64, 65])
def test_a_split_is_the_best_of_all(rng, rows):
    codes, gradient = rng.integers(0, 5, (3, rows), np.uint8), rng.normal(size=rows)
    leaves = np.empty(rows, np.int64)
    grow_tree(codes, 5, np.arange(rows), np.arange(3)[None], gradient, np.ones(rows), 2.0, leaves)

    def gain(side):
        return sum(gradient[part].sum() ** 2 / (part.sum() + 2) for part in (side, ~side))

    assert gain(leaves == 1) == pytest.approx(max(gain(row > cut) for row in codes for cut in range(5)))


def test_a_level_that_a_fold_lacks_keeps_its_place():
    rng = np.random.default_rng(0)
    y = np.r_[1, rng.choice([0, 2, 3], 59)]
    held_out = evosift.find(rng.normal(size=(60, 3)), y, task="ordered").held_out
    assert 1 < held_out.all_columns["log_loss"].value < 1.5
