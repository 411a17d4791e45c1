"""Times, counts and ordered classes, from the file to the exported model."""

import json
import sqlite3
from contextlib import closing

import duckdb
import numpy as np
import pandas as pd
import pyreadstat
import pytest
from sklearn.metrics import log_loss
from sklearn.model_selection import cross_val_score

import evosift
from evosift import InputError, RuleClassifier, RuleRegressor, RuleSurvival
from evosift.outcomes.follow_up import follow_ups
from evosift.outcomes.kinds import settled_task

LEVELS = ["none", "mild", "bad", "awful"]
OPTIONS = {
    "survival": ["--target", "status", "--time", "days"],
    "count": ["--target", "stays", "--exposure", "years"],
    "ordered": ["--target", "pain", "--levels", ",".join(LEVELS)],
}


def cohort(rows=400, seed=0):
    """The columns, the true totals, and an outcome of each kind."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "age": rng.normal(60, 10, rows).round(),
            "smokes": rng.choice(["yes", "no"], rows),
            "noise": rng.random(rows),
        }
    )
    totals = (0.07 * (X["age"] - 60) + 1.0 * (X["smokes"] == "yes")).to_numpy()
    ends, lost, years = (
        rng.exponential(500 * np.exp(-totals)),
        rng.uniform(0, 900, rows),
        rng.uniform(0.2, 3, rows),
    )
    pain = np.digitize(1.5 * totals + rng.logistic(size=rows), [-0.5, 1, 2.5])
    outcomes = {
        "survival": {"status": 1 * (ends <= lost), "days": np.ceil(np.minimum(ends, lost))},
        "count": {"stays": rng.poisson(years * np.exp(totals) * rng.gamma(2, 0.5, rows)), "years": years},
        "ordered": {"pain": pd.Categorical.from_codes(pain, LEVELS, True)},
    }
    return X, totals, {kind: pd.DataFrame(columns) for kind, columns in outcomes.items()}


def fitted(kind, X, y, **arguments):
    if kind == "count":
        return RuleRegressor(random_state=0).fit(X, y["stays"], exposure=y["years"], **arguments)
    model = RuleSurvival if kind == "survival" else RuleClassifier
    return model(random_state=0).fit(X, y.squeeze(), **arguments)


@pytest.mark.parametrize(
    ("kind", "figure", "least"),
    [
        ("survival", "concordance", 0.65),
        ("count", "deviance_explained", 0.25),
        ("ordered", "concordance", 0.7),
    ],
)
def test_a_file_is_searched_reported_and_predicted(kind, figure, least, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X, _, outcomes = cohort()
    frame = X.join(outcomes[kind])
    frame.iloc[:3, -1] = np.nan
    frame.to_csv("cohort.csv", index=False)
    run = cli("find", "cohort.csv", *OPTIONS[kind], "--json", "--jobs", 1)
    result = json.loads(run.out)
    assert sorted(result["established"]) == ["age", "smokes"] and result["rows"] == 397
    assert result["settings"]["task"] == kind and result["held_out"][figure]["value"] > least
    page = (tmp_path / "evosift-results/report.html").read_text("utf-8")
    assert ("Survival by predicted risk" in page) == (kind == "survival")
    assert cli("predict", "evosift-results", "cohort.csv", "--out", "new.csv").status == 0
    expected = evosift.load("evosift-results/model.json").predict(X)
    assert pd.read_csv("new.csv")["prediction"].tolist() == pytest.approx(expected.tolist())


@pytest.mark.parametrize("kind", OPTIONS)
def test_exports_agree_with_the_model(kind):
    X, _, outcomes = cohort()
    model, code = fitted(kind, X, outcomes[kind]), {}
    exec(model.to_python(), code)
    rows, expected = X.to_dict("records"), {False: model.predict(X).tolist()}
    assert [code["predict"](row) for row in rows] == pytest.approx(expected[False])
    if kind == "survival":
        time = model.model_.outcome.horizon
        expected[True] = model.predict_survival(X, time)[:, 0].tolist()
        assert [code["predict_survival"](row, time) for row in rows] == pytest.approx(expected[True])
    if kind == "ordered":
        shares = pd.DataFrame([code["predict_proba"](row) for row in rows])
        assert shares[model.classes_].to_numpy() == pytest.approx(model.predict_proba(X))
        assert shares.idxmax(axis=1).tolist() == expected[False]
        expected[True] = shares.max(axis=1).tolist()
    with closing(sqlite3.connect(":memory:")) as lite, duckdb.connect() as duck:
        X.to_sql("t", lite)
        duck.register("t", X.astype({"smokes": object}))
        for dialect, database in (("sqlite", lite), ("duckdb", duck)):
            for probability, values in expected.items():
                found = database.execute(f"SELECT {model.to_sql(dialect, probability)} FROM t").fetchall()
                assert [value for (value,) in found] == pytest.approx(values)


def test_predictions_are_those_of_the_true_model():
    X, totals, outcomes = cohort(3000)
    chances = fitted("survival", X, outcomes["survival"]).predict_survival(X, [0, 100, 400])
    assert np.abs(chances - np.exp(-np.outer(np.exp(totals), [0, 100, 400]) / 500)).mean() < 0.015
    assert np.abs(np.log(fitted("count", X, outcomes["count"]).predict(X)) - totals).mean() < 0.06
    model = fitted("ordered", X, outcomes["ordered"])
    none = model.predict_proba(X)[:, list(model.classes_).index("none")]
    assert np.abs(none - 1 / (1 + np.exp(0.5 + 1.5 * totals))).mean() < 0.02


@pytest.mark.parametrize("kind", OPTIONS)
def test_copies_of_a_row_add_no_evidence_in_groups_and_weights_have_no_scale(kind):
    X, _, outcomes = cohort()
    y, thrice, weights = outcomes[kind], np.arange(400).repeat(3), np.linspace(1, 3, 400)
    grouped = fitted(kind, X.iloc[thrice], y.iloc[thrice], groups=thrice)
    assert sorted(grouped.established_) == ["age", "smokes"]
    assert grouped.evidence_ < 1.3 * fitted(kind, X, y).evidence_
    light, heavy = (fitted(kind, X, y, sample_weight=weights * scale) for scale in (1, 1024))
    assert light.rule_ == heavy.rule_ and sorted(light.established_) == ["age", "smokes"]


def test_scikit_learn_s_tools_score_them_rightly():
    X, _, outcomes = cohort()
    y = outcomes["survival"].astype({"status": bool}).to_records(index=False)
    assert cross_val_score(RuleSurvival(random_state=0), X, y, cv=2).min() > 0.65
    pain = outcomes["ordered"]["pain"]
    model = RuleClassifier(random_state=0).fit(X, pain)
    assert model.levels_.tolist() == LEVELS and log_loss(pain, model.predict_proba(X)) < 1.25
    assert RuleClassifier(task="classes", random_state=0).fit(X, pain).model_.link is None


@pytest.mark.parametrize(
    ("name", "statuses", "event", "expected"),
    [
        ("status", [0, 1], None, [False, True]),
        ("status", ["Dead", "alive"], None, [True, False]),
        ("OS_STATUS", ["0:LIVING", "1:DECEASED"], None, [False, True]),
        ("status", [1.0, 2.0], "2", [False, True]),
        ("status", [0, 1, 2], [1, 2], [False, True, True]),
        ("status", [1, 2], None, "which value"),
        ("status", [0, 1, 2], None, "which value"),
        ("censored", [0, 1], None, "which value"),
        ("status", ["dead", "relapse", "alive"], None, "which value"),
        ("status", [0, 1], 2, "no row has '2'"),
    ],
)
def test_events_are_read_rightly_or_asked_about(name, statuses, event, expected):
    y = pd.DataFrame({name: statuses, "time": 5 + np.arange(len(statuses))})
    if isinstance(expected, str):
        with pytest.raises(InputError, match=expected):
            follow_ups(y, event)
    else:
        assert [cell.is_event for cell in follow_ups(y, event)] == expected


@pytest.mark.parametrize(("time", "target"), [("time", "status"), ("futime", "y"), ("days_to_death", "y")])
def test_a_follow_up_among_the_columns_stops_the_run(time, target):
    X, _, outcomes = cohort()
    status, days = outcomes["survival"].T.to_numpy()
    with pytest.raises(InputError, match=f"is '{time}' how long each row was followed"):
        evosift.find(X.assign(**{time: days}), pd.Series(status, name=target))


def test_another_event_s_follow_up_stops_the_run():
    X, _, outcomes = cohort()
    earlier = outcomes["survival"]["days"] * np.where(X["noise"] < 0.4, X["noise"], 1)
    for other in (earlier, (outcomes["survival"]["days"] / 30.4).round(1)):
        with pytest.raises(InputError, match="is 'other' another record of the follow-up"):
            evosift.find(X.assign(other=other), outcomes["survival"])


def test_a_column_that_only_events_have_is_a_giveaway():
    X, _, outcomes = cohort(150)
    cause = X["smokes"].where(outcomes["survival"]["status"] == 1)
    finding = evosift.find(X.assign(cause=cause), outcomes["survival"], n_jobs=1)
    assert [giveaway.column for giveaway in finding.giveaways] == ["cause"]


def test_a_wild_count_neither_hides_a_column_nor_proves_one():
    X, _, outcomes = cohort()
    is_wild = X.index == 7
    y = outcomes["count"].assign(stays=outcomes["count"]["stays"].mask(is_wild, 99_999))
    assert sorted(fitted("count", X.assign(rare=is_wild | (X.index < 3)), y).established_) == [
        "age",
        "smokes",
    ]


def test_the_term_that_breaks_proportional_hazards_is_named():
    X, _, _ = cohort(1000)
    power = np.where(X["smokes"] == "yes", 2.0, 0.7)
    draws = np.random.default_rng(1).exponential(np.exp(-0.05 * (X["age"] - 60) - (power > 1)))
    notes = " ".join(RuleSurvival(random_state=0).fit(X, np.c_[np.ones(1000), draws**power]).fit_.notes)
    assert "not proportional for smokes" in notes and "for age" not in notes


@pytest.mark.parametrize("labels", [dict(enumerate(LEVELS)), {0: "none", 3: "awful"}, {}])
def test_an_ordinal_spss_variable_is_ordered(labels, cli, tmp_path):
    X, _, outcomes = cohort(150)
    frame, path = X.assign(pain=outcomes["ordered"]["pain"].cat.codes * 1.0), tmp_path / "pain.sav"
    about = {"variable_value_labels": {"pain": labels}, "variable_measure": {"pain": "ordinal"}}
    pyreadstat.write_sav(frame, str(path), **about)
    result = json.loads(
        cli("find", path, "--target", "pain", "--json", "--out", tmp_path / "out", "--jobs", 1).out
    )
    assert result["settings"]["task"] == "ordered"
    assert result["classes"] == (LEVELS if len(labels) == 4 else [0, 1, 2, 3])


def test_the_term_that_breaks_proportional_odds_is_named():
    X, totals, _ = cohort(1500)
    noise = np.random.default_rng(1).logistic(size=1500) * np.where(X["smokes"] == "yes", 1.8, 1)
    model = RuleClassifier(task="ordered", random_state=0).fit(X, np.digitize(totals + noise, [-1, 0, 1]))
    assert [note.split(":")[0] for note in model.fit_.notes[1:]] == ["Odds are not proportional for smokes"]


@pytest.mark.parametrize(
    ("first", "rows", "task"),
    [
        (0, [3541, 599, 176, 48, 20, 12, 5, 1, 4], "count"),
        (0, [50, 149, 224, 224, 168, 101, 50, 22, 8, 3], "count"),
        (0, [600, 50, 100, 100, 80, 40, 30], "count"),
        (1, [40, 200, 120, 60, 20, 5], "ordered"),
        (0, [180] * 10, "auto"),
        (1, [70, 76, 17, 13, 9, 29], "auto"),
        (0, [500, 80, 20], "auto"),
    ],
)
def test_whole_numbers_that_thin_out_are_not_classes(first, rows, task):
    assert settled_task(pd.Series(first + np.arange(len(rows)).repeat(rows))) == task


@pytest.mark.parametrize(
    ("y", "arguments", "message"),
    [
        ([0, 1], {"time": -np.arange(20)}, "negative"),
        ([0, 1], {"time": np.arange(5)}, "one value for each"),
        ([0, 1], {"time": "ages"}, "age"),
        ([0, 0], {"time": np.arange(20)}, "no row has the event"),
        ([0, 1], {"event": 1}, "goes with `time=`"),
        ([0, 1], {"time": np.arange(20), "task": "count"}, "does not go with"),
        ([0, 1], {"time": "age", "exposure": "noise"}, "only one of"),
        ([0, 1], {"exposure": np.zeros(20)}, "0 beside an event"),
        ([0, 1.5], {"task": "count"}, "not a count"),
        (["a", "b"], {"task": "ordered"}, "in what order"),
        (["a", "b"], {"levels": ["a", "c"]}, "also holds 'b'"),
        (["a", "b"], {"levels": ["a", "b", "A"]}, "different values"),
    ],
)
def test_bad_outcomes_are_refused(y, arguments, message):
    with pytest.raises(InputError, match=message):
        evosift.find(cohort(20)[0], y * 10, **arguments)
