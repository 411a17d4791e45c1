"""Bedside scores, and deciding at a threshold."""

import csv
import io
import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import evosift
from evosift import RuleClassifier, RuleRegressor
from evosift.rules.model import Case
from evosift.stats.decisions import Risks
from evosift.stats.folds import Folds


def patients(rows, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "age": rng.integers(20, 90, rows),
            "smoker": rng.choice(["no", "yes"], rows),
            "ward": rng.choice(["a", "b", "c"], rows),
            "crp": np.where(rng.random(rows) < 0.1, np.nan, rng.exponential(20, rows)),
        }
    )
    score = 3 * (X["age"] >= 60) + 2 * (X["smoker"] == "yes") + (X["ward"] == "c")
    return X, pd.Series(np.where(rng.random(rows) < expit(0.8 * score - 3.5), "yes", "no"), name="y"), score


@pytest.fixture(scope="module")
def model():
    return RuleClassifier(3, points=True, random_state=0).fit(*patients(4000)[:2])


def test_a_planted_score_is_recovered(model):
    X, _, score = patients(500, seed=1)
    assert all(
        type(case) is Case and case.points[0] in range(-5, 6)
        for term in model.model_.terms
        for case in term.cases
    )
    assert np.corrcoef(model.model_.points(model._table(X))[:, 0], score)[0, 1] > 0.99
    assert np.abs(model.predict_proba(X)[:, 1] - expit(0.8 * score - 3.5)).max() < 0.06
    assert model.pareto_front_["size"].tolist() == [0, 1, 2, 3]


def test_each_sum_has_its_predicted_and_observed_risk(model):
    X, y, _ = patients(4000)
    rows = pd.DataFrame({"predicted": model.predict_proba(X)[:, 1], "observed": y == "yes"})
    groups = rows.groupby(model.model_.points(model._table(X))[:, 0])
    tallies = pd.DataFrame(map(vars, model.model_.scale.tallies))
    np.testing.assert_allclose(tallies[["predicted", "observed"]], groups.mean())
    assert tallies["rows"].tolist() == groups.size().tolist() and (groups["predicted"].nunique() == 1).all()


@pytest.mark.parametrize("threshold", [None, 0.1, 0.8])
def test_every_form_decides_alike(model, threshold, cli, tmp_path):
    X, module = patients(200, seed=2)[0], {}
    expected = np.where(model.predict_proba(X)[:, 1] > (threshold or 0.5), "yes", "no").tolist()
    model.save(tmp_path / "model.json")
    X.to_csv(tmp_path / "new.csv", index=False)
    flags = ["--threshold", threshold] * bool(threshold)
    exec(cli("export", tmp_path, "--to", "python", *flags).out, module)
    with closing(sqlite3.connect(":memory:")) as database:
        X.to_sql("t", database)
        query = f"SELECT {cli('export', tmp_path, '--to', 'sql', *flags).out} FROM t"
        assert [label for (label,) in database.execute(query)] == expected
    rows = list(csv.DictReader(io.StringIO(cli("predict", tmp_path, tmp_path / "new.csv", *flags).out)))
    assert [row["prediction"] for row in rows] == expected == model.predict(X, threshold).tolist()
    assert list(map(module["predict"], X.to_dict("records"))) == expected and len(set(expected)) == 1 + (
        threshold != 0.8
    )


def test_a_covariate_has_a_line_and_a_number_has_a_score():
    X, _, score = patients(600)
    y = 1000 * (score + np.random.default_rng(0).normal(size=600))
    model = RuleRegressor(3, points=True, covariates=["crp"], random_state=0).fit(X, y)
    assert [term.features for term in model.model_.terms if term.standing == "covariate"] == [["crp"]]
    assert model.score(X, y) > 0.7 and set(model.established_) == {"age", "smoker", "ward"}


def test_a_difference_gets_lines_of_its_own():
    rng = np.random.default_rng(0)
    before, change = rng.normal(100, 30, 600), rng.normal(0, 3, 600)
    X, y = pd.DataFrame({"before": before, "after": before + change}), rng.random(600) < expit(change)
    assert RuleClassifier(4, points=True, random_state=0).fit(X, y).score(X, y) > 0.75


def test_what_has_no_score_or_no_threshold_is_refused(model):
    X, y, score = patients(200)
    assert (
        RuleClassifier(points=True, random_state=0).fit(X, y.sample(frac=1, random_state=1)).features_ == []
    )
    with pytest.raises(evosift.InputError, match="cannot tell 3 classes apart"):
        RuleClassifier(points=True).fit(X, X["ward"])
    with pytest.raises(evosift.InputError, match="between 0 and 1"):
        model.predict(X, threshold=20)
    with pytest.raises(evosift.InputError, match="two classes"):
        RuleRegressor().fit(X, score + 0.5).to_sql(threshold=0.2)


def test_decisions_are_the_weighted_counts():
    rng = np.random.default_rng(0)
    risk, weights = rng.random(300).round(1), rng.random(300)
    case, flagged = rng.random(300) < risk, risk > 0.3
    hit, alarm, miss, clear = (
        weights[(flagged == one) & (case == other)].sum() for one in (1, 0) for other in (1, 0)
    )
    risks = Risks(risk, 1.0 * case, Folds(np.zeros(300, int), np.arange(300)), weights)
    row = risks.at(0.3)
    found = [one.value for one in (row.sensitivity, row.specificity, row.ppv, row.npv)]
    assert found == pytest.approx(
        [hit / (hit + miss), clear / (clear + alarm), hit / (hit + alarm), clear / (clear + miss)]
    )
    assert row.net_benefit == pytest.approx((hit - alarm * 3 / 7) / weights.sum())
    assert row.net_benefit_all == pytest.approx((hit + miss - (alarm + clear) * 3 / 7) / weights.sum())
    assert (
        risks.at(1 - 1e-9).npv is not None
        and Risks(risk / 2, 1.0 * case, risks.folds, None).at(0.5).ppv is None
    )
