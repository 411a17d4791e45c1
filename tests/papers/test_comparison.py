import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from evosift import InputError
from evosift.stats.paired_tests import holm, paired_test
from evosift.study import comparison
from evosift.study.comparison import compare

QUICK = {"folds": 5, "generations": 8}


@pytest.fixture(scope="module")
def survey():
    """The outcome follows one text answer and one number with gaps, among 20 columns of noise."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(300, 20))).add_prefix("noise ")
    X["home"], X["age"] = rng.choice(["flat", "house", "none"], 300), rng.normal(50, 10, 300)
    y = pd.Series(np.where((X["home"] == "flat") | (X["age"] > 58), "ill", "well"), name="state")
    X.loc[::17, "age"] = X.loc[::23, "home"] = np.nan
    return X, y


def test_without_overlap_the_test_is_students():
    differences = np.random.default_rng(0).normal(0.02, 0.03, 10)
    student, ours = stats.ttest_1samp(differences, 0), paired_test(differences, overlap=0)
    assert ours[1:] == pytest.approx([*student.confidence_interval(), student.pvalue])
    corrected = paired_test(differences, overlap=1 / 9)
    assert corrected.high - corrected.low == pytest.approx((ours.high - ours.low) * (1 + 10 / 9) ** 0.5)


def test_folds_that_agree_exactly_are_no_certainty():
    assert paired_test(np.zeros(5), 0.25).p_value == 1
    assert paired_test(np.full(2, 0.1), 1).p_value == 0.5


def test_holm():
    assert holm(np.array([0.04, 0.01, 0.03, 0.9])) == pytest.approx([0.09, 0.04, 0.09, 0.9])


def test_weights_clearly_help_neighbours_among_noise(survey):
    result = compare(*survey, classifiers=["knn"], transforms=["none"], generations=40)
    [row] = result.table.to_dict("records")
    assert 0 < row["low"] < row["gain"] < row["high"]
    assert row["gain"] == pytest.approx(row["after"] - row["before"])
    assert result.verdict == "The search clearly helps: knn (none)."


def test_unrelated_labels_score_at_chance_however_the_search_flatters_itself():
    rng = np.random.default_rng(1)
    result = compare(rng.normal(size=(200, 40)), rng.integers(2, size=200), transforms=["both"], **QUICK)
    assert abs(result.table["after"].mean() - 0.5) < 0.07
    assert result.table["search"].mean() > 0.58
    assert result.verdict.startswith("No gain")


def test_a_group_is_never_on_both_sides():
    rng = np.random.default_rng(2)
    patient = np.repeat(np.arange(60), 15)
    X, y = (
        rng.normal(size=(60, 8))[patient] + rng.normal(0, 0.01, (900, 8)),
        rng.integers(2, size=60)[patient],
    )
    settings = {"classifiers": ["knn"], "transforms": ["none"], "folds": 5, "generations": 1}
    assert compare(X, y, **settings).table["after"].item() > 0.85
    assert compare(X, y, patient, **settings).table["after"].item() < 0.7


def test_workers_and_units_change_nothing(survey):
    X, y = survey
    settings = {"transforms": ["none"], "folds": 3, "generations": 3}
    one, two = compare(X, y, **settings), compare(X.assign(age=X["age"] * 1024), y, n_jobs=2, **settings)
    pd.testing.assert_frame_equal(one.by_fold, two.by_fold)


def test_more_columns_than_rows_and_a_class_of_one_row():
    rng = np.random.default_rng(3)
    y = np.array([0, 1] * 20 + [2])
    result = compare(rng.normal(size=(41, 60)) + 3 * (y == 1)[:, None], y, folds=2, generations=1)
    assert result.table["before"].min() > 0.8


def test_a_long_table_is_sampled_and_says_so(survey, monkeypatch):
    monkeypatch.setattr(comparison, "MOST_FITTED_ROWS", 150)
    result = compare(*survey, classifiers=["linear"], transforms=["none"], **QUICK)
    assert "sample of 150" in result.notes[-1]
    assert result.table["after"].item() > 0.7


@pytest.mark.parametrize(
    ("shape", "options", "message"),
    [((20, 3), {}, "too few rows"), ((40, 501), {}, "at most 500"), ((40, 3), {"folds": 1}, "at least 2")],
)
def test_refusals(shape, options, message):
    with pytest.raises(InputError, match=message):
        compare(np.random.default_rng(0).random(shape), np.arange(shape[0]) % 2, **options)


def test_the_command_prints_the_grid_or_only_json(survey, cli, tmp_path):
    X, y = survey
    X.assign(state=y, ward=np.arange(300) // 3, copy=y).to_csv(tmp_path / "survey.csv", index=False)
    arguments = [
        "compare",
        tmp_path / "survey.csv",
        "--target",
        "state",
        "--group",
        "ward",
        "--ignore",
        "copy",
    ]
    arguments += ["--folds", 3, "--generations", 2, "--out", tmp_path / "out"]
    run = cli(*arguments, "--json")
    result = json.loads(run.out)
    assert run.out == (tmp_path / "out/result.json").read_text()
    assert len(result["table"]) == 12
    assert result["columns"] == list(X.columns)
    assert "survey.csv" in (tmp_path / "out/report.html").read_text(encoding="utf-8")
    shown = cli(*arguments, "--model", "bayes", "--transform", "none").out.splitlines()[3].split()
    cell = result["table"][4]
    assert shown[:4] == ["bayes", "none", f"{100 * cell['before']:.1f}", f"{100 * cell['after']:.1f}"]


def test_the_command_refuses_a_measurement(survey, cli, tmp_path):
    survey[0].to_csv(tmp_path / "survey.csv", index=False)
    run = cli("compare", tmp_path / "survey.csv", "--target", "noise 0", "--out", tmp_path / "out")
    assert run.status == 2
    assert "too many to be classes" in run.err


def test_the_command_reads_as_find_does_and_spares_its_files(survey, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X, y = survey
    wards = ["7b" if row < 2 else str(row // 3) for row in range(300)]
    X.assign(state=y.mask(y.index == 5), ward=wards).to_csv("survey.csv", index=False)
    earlier = Path("evosift-results/report.html")
    earlier.parent.mkdir()
    earlier.write_text("a finding")
    grid = ["--model", "linear", "--transform", "none", "--folds", 3, "--generations", 1]
    run = cli("compare", "survey.csv", "--target", "state", "--group", "ward", *grid, "--json")
    assert json.loads(run.out)["notes"] == ["Left out 1 row with no value for 'state'."]
    assert earlier.read_text() == "a finding"
    assert Path("evosift-results/compare/report.html").exists()
