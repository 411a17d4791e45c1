"""`evosift select`."""

import json

import numpy as np
import pandas as pd
import pytest

from evosift.study import selection


@pytest.fixture
def clinic():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(160, 3)).round(2), columns=["dose", "age", "pulse"])
    frame["ward"] = rng.choice(["north", "south", "east", "west"], 160)
    frame["level"] = 2 * frame["dose"] + 4 * frame["ward"].isin(["north", "east"]) + rng.normal(0, 0.3, 160)
    frame["ill"] = np.where(frame["level"] > 2, "yes", "no")
    frame.loc[::25, ["dose", "ward"]] = None
    return frame


@pytest.fixture
def select(cli, tmp_path):
    def run(frame, *options):
        frame.to_csv(tmp_path / "table.csv", index=False)
        return cli("select", tmp_path / "table.csv", "--out", tmp_path / "out", "--jobs", 1, *options)

    return run


@pytest.mark.parametrize("model", ["knn", "linear", "bayes", "lda", "qda", "logistic", "svm", "tree"])
def test_text_and_gaps_with_each_model(select, clinic, model, tmp_path):
    table = clinic.drop(columns="pulse")
    run = select(
        table, "--target", "ill", "--ignore", "level", "--model", model, "--max-features", 2, "--json"
    )
    result = json.loads(run.out)
    assert (result["features"], result["rows"], result["beats_chance"]) == (["dose", "ward"], 160, True)
    assert result["held_out"]["auc"]["value"] > 0.85
    assert json.loads((tmp_path / "out" / "result.json").read_text()) == result


def test_a_number_with_a_kept_column(select, clinic, tmp_path):
    run = select(
        clinic,
        "--target",
        "level",
        "--ignore",
        "ill",
        "--model",
        "linear",
        "--keep",
        "Age",
        "--max-features",
        3,
    )
    assert "dose, age, ward" in run.out
    assert "all columns" in run.out
    reduced = pd.read_csv(tmp_path / "out" / "selected.csv")
    assert set(reduced) == {"dose", "age", "ward", "level"}
    pd.testing.assert_frame_equal(reduced, clinic[reduced.columns], check_dtype=False)
    assert "ward" in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")


def test_noise_is_not_flattered(select):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 150))).add_prefix("g")
    run = select(frame.assign(y=["a", "b"] * 30), "--target", "y", "--model", "linear", "--json")
    result = json.loads(run.out)
    assert result["pareto_front"][-1]["search_score"] > 0.85
    assert result["held_out"]["auc"]["low"] < 0.5
    assert not result["beats_chance"]


def test_a_patients_visits_stay_together(select):
    rng = np.random.default_rng(0)
    patient = np.repeat(np.arange(40), 5)
    frame = pd.DataFrame(
        rng.normal(size=(40, 4))[patient] + rng.normal(0, 0.01, (200, 4)), columns=list("abcd")
    )
    run = select(frame.assign(who=patient, y=patient % 2), "--target", "y", "--group", "who")
    assert "Nothing found" in run.out


def test_a_tall_table_is_searched_on_a_sample(clinic, monkeypatch):
    monkeypatch.setitem(selection.MOST_ROWS_SEARCHED, "knn", 100)
    result = selection.select_columns(clinic[["dose", "age", "ward"]], clinic["ill"])
    assert (result.features, result.rows) == (["dose", "ward"], 160)
    assert "100 rows" in result.notes[-1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--target", "level", "--model", "lda"], "needs classes"),
        (["--target", "ill", "--min-features", 9], "9"),
        (["--target", "ill", "--scoring", "acuracy"], "'accuracy'"),
        (["--target", "ill", "--scoring", "r2"], "r2"),
        (["--target", "ill", "--keep", "dos"], "'dose'"),
    ],
)
def test_a_mistake_gets_one_line(select, clinic, options, message, tmp_path):
    run = select(clinic, *options)
    assert (run.status, run.out, run.err.count("\n")) == (2, "", 1)
    assert message in run.err
    assert not (tmp_path / "out").exists()
