import numpy as np
import pandas as pd
import polars as pl
import pytest

from evosift.errors import InputError
from evosift.study.outcome import read_outcome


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
    assert list(outcome.series) in (list(np.ravel(y)), list(map(str, y)))


@pytest.mark.parametrize(
    ("y", "task", "message"),
    [
        (["a"] * 20, "auto", "only one class"),
        (list("abcdefghij"), "auto", "too many to be classes"),
        (["a", "b"] * 10, "number", "not a number"),
        ([0.5, 1, np.inf], "auto", "infinite in 1"),
        (np.zeros((4, 2)), "auto", "one column"),
        ([0, 1], "regression", "task must be"),
    ],
)
def test_an_unusable_outcome_is_refused(y, task, message):
    with pytest.raises(InputError, match=message):
        read_outcome(y, task)
