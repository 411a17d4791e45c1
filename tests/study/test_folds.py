import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evosift.errors import InputError
from tests.study.folds import outer_folds


@given(st.integers(0, 999), st.integers(10, 200), st.integers(2, 6))
def test_each_class_is_spread_evenly(seed, rows, classes):
    y = np.random.default_rng(seed).integers(classes, size=rows)
    folds = outer_folds(y, seed=seed)
    for code in range(classes):
        assert np.ptp(np.bincount(folds.of_row[y == code], minlength=5)) <= 1
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(rows))


@given(st.integers(0, 999), st.integers(2, 40), st.booleans())
def test_groups_stay_whole(seed, count, numeric):
    rng = np.random.default_rng(seed)
    groups = rng.permutation(np.repeat([f"p{index}" for index in range(count)], rng.integers(1, 9, count)))
    folds = outer_folds(rng.integers(2, size=len(groups)), groups, numeric=numeric, seed=seed)
    assert len(folds) == min(5, count)
    for train, test in folds:
        assert len(test) and not set(groups[train]) & set(groups[test])


def test_the_seed_decides_the_folds_of_a_number():
    y = np.arange(100.0)
    first, again, other = (outer_folds(y, numeric=True, seed=seed).of_row for seed in (1, 1, 2))
    assert (first == again).all() and (first != other).any()
    assert np.ptp([y[first == fold].mean() for fold in range(5)]) < 5


@pytest.mark.parametrize(
    ("groups", "message"),
    [("aaaa", "one group"), ("abc", "each of the 4 rows"), (["a", None, "b", "b"], "no group")],
)
def test_unusable_groups_are_refused(groups, message):
    with pytest.raises(InputError, match=message):
        outer_folds([0, 1, 0, 1], list(groups))
