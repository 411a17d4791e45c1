import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_curve

from evosift.simulate import make_problem


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("true_columns", [3, 5])
def test_no_true_column_predicts_alone(seed, true_columns):
    problem = make_problem(true_columns=true_columns, random_state=seed)
    assert problem.X.shape == (1000, 110)
    assert (problem.X.max() == 1).sum() == 54
    assert len(problem.features) == true_columns
    assert 0.25 <= problem.y.mean() <= 0.75
    for name in problem.features:
        false_alarms, hits, _ = roc_curve(problem.y, problem.X[name])
        assert 0.5 + np.abs(hits - false_alarms).max() / 2 < 0.6


def test_literal_agreement_reads_a_value_as_true_or_false():
    problem = make_problem(agreement="literal", random_state=0)
    agreement = (problem.X[problem.features] != 0).eq(problem.y, axis=0).mean()
    assert agreement.between(0.4, 0.6).all()


def test_a_second_data_set_has_new_patients_under_the_same_rule():
    problem = make_problem(noise=0.2, random_state=1)
    second = problem.resample(5000, random_state=2)
    assert (second.rule, len(second.X)) == (problem.rule, 5000)
    assert (second.y != second.clean).mean() == pytest.approx(0.2, abs=0.02)


def test_the_command_writes_the_problem_and_says_its_rule(cli, tmp_path):
    run = cli(
        "simulate",
        "--out",
        tmp_path / "a.csv",
        "--validation",
        tmp_path / "b.csv",
        "--noise",
        0.1,
        "--seed",
        4,
    )
    problem = make_problem(noise=0.1, random_state=4)
    assert pd.read_csv(tmp_path / "a.csv").equals(problem.X.join(problem.y))
    assert list(pd.read_csv(tmp_path / "b.csv"))[-1] == "class"
    assert problem.rule in run.err


def test_impossible_noise_is_refused_before_anything_is_written(cli, tmp_path):
    run = cli("simulate", "--out", tmp_path / "a.csv", "--noise", 20)
    assert (run.status, run.err) == (2, "evosift: noise must be from 0 to 0.5, not 20.0\n")
    assert not list(tmp_path.iterdir())
