"""The allowed subsets, the ledger, and the choice among subsets that tie."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import make_classification
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import KFold
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier

from evosift import InputError
from evosift.selection.folds import Rows
from evosift.selection.general import GeneralScorer
from evosift.selection.ledger import Entry, Ledger
from evosift.selection.soft_accuracy import soft_accuracy
from evosift.selection.subset_space import SubsetSpace
from evosift.selection.subsets import smallest_within_noise
from evosift.selection.wrapper import model_scorer

columns = st.lists(st.integers(0, 6), max_size=3)


@given(st.integers(0, 7), st.integers(1, 9), columns, st.lists(columns, max_size=3))
def test_the_space_holds_exactly_the_allowed_subsets(smallest, largest, fixed, groups):
    allowed = {
        mask
        for mask in product([False, True], repeat=7)
        if max(smallest, 1) <= sum(mask) <= largest
        and all(mask[column] for column in fixed)
        and all(len({mask[column] for column in group}) < 2 for group in groups)
    }
    if not allowed:
        with pytest.raises(InputError):
            SubsetSpace(7, smallest, largest, fixed, groups)
        return
    space, rng = SubsetSpace(7, smallest, largest, fixed, groups), np.random.default_rng(0)
    assert set(map(tuple, space.masks(np.concatenate(list(space.everything()))))) == allowed
    assert set(map(tuple, space.masks(space.repair(rng.random((30, space.genes)) < 0.5, rng)))) <= allowed


class Table:
    """Scores a single column by looking it up, and counts the look-ups."""

    folds, batch = 4, 1

    def __init__(self, scores):
        self.scores, self.calls = scores, np.zeros(len(scores), int)

    def __call__(self, population, fold):
        self.calls += population.sum(axis=0)
        return self.scores[population.argmax(axis=1), fold]


def test_nothing_is_scored_twice_and_the_hopeless_only_once():
    scores = 0.8 + np.random.default_rng(0).normal(0, 0.01, (12, 4))
    scores[9], scores[10], scores[11, 2] = 0.9, 0.5, np.nan
    scorer, singles = Table(scores), np.eye(12, dtype=bool)
    ledger = Ledger(scorer, leeway=2)
    first = ledger(singles)
    np.testing.assert_array_equal(ledger(singles), first)
    assert (scorer.calls[9], scorer.calls[10], ledger.best.individual.argmax()) == (4, 1, 9)
    assert ledger(singles[10:], in_full=True)[0] == pytest.approx(0.5)


def test_the_smallest_subset_within_noise_wins():
    folds = np.array([[0.6, 0.7, 0.7, 0.6], [0.93, 0.77, 0.87, 0.82], [0.9, 0.8, 0.9, 0.8]])
    front = [Entry(np.ones(1), size, row, row.mean()) for size, row in enumerate(folds, 1)]
    assert [smallest_within_noise(front, tolerance).size for tolerance in (0, 0.5, 100)] == [3, 2, 1]


def test_soft_accuracy_gives_partial_credit_near_the_boundary():
    margins = np.array([[10.0, 10, 10, 0, -10, 4]])
    beliefs = np.stack([np.zeros_like(margins), margins])
    assert soft_accuracy(beliefs, np.ones(6, int))[0] == pytest.approx((3 + 0.5 + 0 + 0.75) / 6)


@pytest.mark.parametrize("model", [KNeighborsClassifier(), RidgeClassifier(), GaussianNB()], ids=repr)
@pytest.mark.parametrize("classes", [2, 3])
def test_soft_accuracy_is_the_same_on_both_paths(model, classes):
    X, y = make_classification(90, 6, n_informative=4, n_classes=classes, random_state=0)
    problem, masks = (model, None, Rows(X, y), list(KFold(2).split(X))), np.tri(6, dtype=bool)
    native, general = model_scorer(*problem).softened(), GeneralScorer(*problem).softened()
    np.testing.assert_allclose(native(masks, 0), general(masks, 0), atol=1e-6)
