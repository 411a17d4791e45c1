import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import load_breast_cancer

from evosift.data.association import explained, find_stand_ins
from evosift.data.binning import Binned
from evosift.data.dataset import Dataset
from evosift.data.table import Table
from evosift.outcomes.kinds import read_outcome
from evosift.study.giveaways import find_giveaways
from tests.study.folds import outer_folds


def binned(columns):
    return Binned.from_table(Table.from_frame(pd.DataFrame(columns)))


def giveaways(columns, y, groups=None):
    outcome = read_outcome(y)
    folds = outer_folds(outcome.values, groups, numeric=outcome.classes is None)
    return {found.column: found.by for found in find_giveaways(binned(columns), outcome, folds)}


@given(st.integers(0, 999))
def test_explained_is_the_held_out_r_squared_of_cell_means(seed):
    rng = np.random.default_rng(seed)
    y, fold = rng.integers(3, size=60), np.arange(60) % 5
    columns = np.where(rng.random((4, 60)) < 0.7, y, rng.choice([0, 1, 2, 3, np.nan], (4, 60)))
    indicators, expected = np.eye(3)[y], []
    for cells in np.nan_to_num(columns, nan=-1):
        peers = (cells == cells[:, None]) & (fold != fold[:, None])
        means = np.array([indicators[row if row.any() else slice(None)].mean(axis=0) for row in peers])
        expected.append(max(0, 1 - ((indicators - means) ** 2).sum() / (60 * indicators.var(axis=0).sum())))
    assert explained(binned(columns.T), y, True, fold, 0.0) == pytest.approx(expected)
    reached = np.array(expected) >= 0.4
    assert explained(binned(columns.T), y, True, fold, 0.4)[reached] == pytest.approx(
        np.array(expected)[reached]
    )


@pytest.mark.parametrize("rate", [0.03, 0.5])
def test_a_column_that_settles_the_class_is_named(rate):
    rng = np.random.default_rng(0)
    severity = rng.random(2000)
    died = severity < rate
    columns = {
        "severity": severity,
        "discharge": np.where(died, "morgue", rng.choice(["home", "ward"], 2000)),
        "autopsy weight": np.where(died & (rng.random(2000) < 0.4), rng.random(2000), np.nan),
        "marker": died + rng.normal(size=2000) / 2,
        "sometimes skipped": np.where(rng.random(2000) < 0.2 + 0.2 * died, np.nan, 1.0),
        "never recorded": np.nan,
    }
    assert giveaways(columns, died) == {"severity": "values", "discharge": "values", "autopsy weight": "gaps"}


def test_a_transformed_copy_of_a_number_is_named():
    rng = np.random.default_rng(0)
    log_pay = rng.normal(size=300)
    columns = {"log pay": log_pay, "last year": log_pay + rng.normal(size=300) / 2}
    assert giveaways(columns, np.exp(log_pay)) == {"log pay": "values"}


def test_honest_strong_predictors_are_not_named():
    assert giveaways(*load_breast_cancer(return_X_y=True, as_frame=True)) == {}


def test_a_patients_own_measurement_is_not_named_for_telling_patients_apart():
    rng = np.random.default_rng(0)
    patient = np.repeat(np.arange(50), 10)
    assert giveaways({"height": rng.normal(size=50)[patient]}, (rng.random(50) < 0.5)[patient], patient) == {}


def test_stand_ins_may_be_rescaled_or_renamed_but_not_merely_related():
    rng = np.random.default_rng(0)
    size, site = rng.random(500), rng.integers(4, size=500)
    columns = {
        "size": size,
        "volume": size**3,
        "related": size + rng.normal(size=500) / 3,
        "site": np.array(list("abcd"))[site],
        "site code": np.array([7, 2, 9, 4])[site],
    }
    found = find_stand_ins(Dataset.checked(pd.DataFrame(columns), site), ["size", "site"])
    assert [pair[:2] for pair in found] == [("size", "volume"), ("site", "site code")]
