import numpy as np
import pandas as pd
import polars as pl
import pytest

from evosift import GeneticWeighter, find, scan
from evosift.errors import InputError
from evosift.outcomes.kinds import read_outcome
from evosift.study.intake import study_dataset


@pytest.mark.parametrize(
    ("y", "task", "classes"),
    [
        (["yes", "no"] * 20, "auto", ("no", "yes")),
        (np.array([7, 2] * 20), "auto", (2, 7)),
        ([0.5, 1.5] * 20, "auto", (0.5, 1.5)),
        (pl.Series("ill", [True, False] * 20), "auto", (False, True)),
        (pd.Categorical(["case", "control"] * 20, ["control", "case"], True), "auto", ("case", "control")),
        (pd.DataFrame({"stage": [1, 2, 3, 4] * 10}), "auto", (1, 2, 3, 4)),
        ([1, 2, 3, 4] * 10, "number", None),
        (list(range(30)) * 10, "auto", None),
        ([0.5, 1.5, 2.5] * 20, "auto", None),
        ([0.5, 1.5, 2.5] * 20, "classes", ("0.5", "1.5", "2.5")),
        ([1, "other"] * 20, "auto", ("1", "other")),
    ],
)
def test_classes_are_told_from_numbers(y, task, classes):
    outcome = read_outcome(y, task)
    assert outcome.classes == classes
    labels = outcome.values if classes is None else np.array(classes)[outcome.values]
    assert list(labels) in (list(np.ravel(y)), list(map(str, y)))


@pytest.mark.parametrize(
    ("y", "task", "message"),
    [
        (["a"] * 20, "auto", "only one class"),
        (list("abcdefghij"), "auto", "too many to be classes"),
        (["a", "b"] * 10, "number", "not a number"),
        ([0.5, 1] * 5 + [np.inf], "auto", "infinity .* in 1 rows"),
        (np.zeros((4, 2)), "auto", "one column"),
        ([0, 1] * 5, "regression", "task must be"),
    ],
)
def test_an_unusable_outcome_is_refused(y, task, message):
    with pytest.raises(InputError, match=message):
        study_dataset(np.arange(len(y))[:, None] / 7, y, None, None, None, task)


@pytest.mark.parametrize(("values", "is_number"), [(12, False), (18, True)])
def test_every_interface_reads_whole_numbers_alike(values, is_number):
    rng = np.random.default_rng(0)
    X, y = rng.integers(3, size=(400, 3)), rng.integers(values, size=400)
    assert (find(X, y).outcome.classes is None) == is_number
    assert (scan(X, y)["df"].max() < 4 * (values - 1)) == is_number
    # R-squared is below 0 for an unrelated outcome, and accuracy never is.
    assert (GeneticWeighter(generations=0, random_state=0).fit(X, y).best_score_ < 0) == is_number
