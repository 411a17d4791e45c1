"""`validate`: its figures against statsmodels and known miscalibration, for every kind of outcome."""

import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import expit, logit
from sklearn.metrics import roc_auc_score

import evosift
from evosift import RuleClassifier, RuleRegressor, RuleSurvival


def cohort(kind, rows, seed, slope=1.0, shift=0.0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"x": rng.normal(size=rows), "site": rng.choice(["a", "b"], rows)})
    total = slope * (X["x"] + 0.8 * (X["site"] == "b") - 0.4).to_numpy() + shift
    if kind == "survival":
        times, ends = rng.exponential(np.exp(-total)), rng.uniform(0, 4, rows)
        return X, pd.DataFrame({"dead": times < ends, "days": np.minimum(times, ends)})
    y = {
        "two": lambda: np.where(rng.random(rows) < expit(total), "yes", "no"),
        "number": lambda: 1e6 * (total + rng.normal(size=rows)),
        "count": lambda: rng.poisson(np.exp(total) * rng.gamma(4, 0.25, rows)),
        "ordered": lambda: np.digitize(total + rng.logistic(size=rows), [-1, 0, 1.5]),
        "several": lambda: (np.outer(total, [-1, 0, 1]) + rng.gumbel(size=(rows, 3))).argmax(axis=1),
    }[kind]()
    return X, pd.Series(y, name="y")


def fitted(kind, rows=4000):
    model = {
        "number": RuleRegressor(),
        "count": RuleRegressor(task="count"),
        "ordered": RuleClassifier(task="ordered"),
        "survival": RuleSurvival(),
    }.get(kind, RuleClassifier())
    return model.set_params(random_state=0, effort=0.01, max_conditions=2).fit(*cohort(kind, rows, 0))


@pytest.fixture(scope="module")
def model():
    return fitted("two", 1000)


@pytest.mark.parametrize("kind", ["two", "number", "count", "ordered", "survival", "several"])
def test_known_miscalibration_is_measured(kind, tmp_path):
    fitted(kind).save(tmp_path / "model.json")
    model, unit = evosift.load(tmp_path), 1e6 if kind == "number" else 1
    weaker = evosift.validate(model, *cohort(kind, 4000, 1, slope=0.5))
    assert weaker["calibration_slope"].value == pytest.approx(0.5, abs=0.1) and not weaker.moved
    shift = 0.0 if kind == "several" else 0.7
    raised = evosift.validate(tmp_path, *cohort(kind, 4000, 2, shift=shift))
    assert raised["calibration_slope"].value == pytest.approx(1, abs=0.12)
    assert raised["calibration_intercept"].value / unit == pytest.approx(shift, abs=0.12)
    json.dumps(raised.to_dict(), allow_nan=False)
    evosift.write_report(raised, tmp_path / "report.html")
    assert ("are too low" in (tmp_path / "report.html").read_text("utf-8")) == bool(shift)


def test_the_figures_are_those_of_statsmodels(model):
    X, y = cohort("two", 1500, 1, slope=0.7, shift=0.3)
    result, total, case = (
        evosift.validate(model, X, y),
        logit(model.predict_proba(X)[:, 1]),
        1.0 * (y == "yes"),
    )
    slope = sm.Logit(case, sm.add_constant(total)).fit(disp=0)
    level = sm.GLM(case, np.ones(len(y)), sm.families.Binomial(), offset=total).fit(cov_type="HC0")
    for name, fit in (("calibration_slope", slope), ("calibration_intercept", level)):
        expected = [fit.params.iloc[-1], *fit.conf_int().iloc[-1]]
        assert list(result.to_dict()[name].values()) == pytest.approx(expected, abs=5e-4)
    assert result["auc"].value == pytest.approx(roc_auc_score(case, total))


def test_copies_of_a_patient_do_not_narrow_the_intervals(model):
    X, y = cohort("two", 400, 1)
    rows = np.repeat(np.arange(400), 4)
    once, grouped = evosift.validate(model, X, y), evosift.validate(model, X.iloc[rows], y.iloc[rows], rows)
    for name in ("auc", "calibration_slope", "calibration_intercept"):
        assert grouped[name].high - grouped[name].low == pytest.approx(
            once[name].high - once[name].low, rel=0.15
        )


@pytest.mark.parametrize(
    ("change", "moved"),
    [
        (lambda X: X.assign(x=X["x"] + 0.6), ["x"]),
        (lambda X: X.assign(x=X["x"].mask(X.index % 4 == 0)), ["x"]),
        (lambda X: X.assign(site=X["site"].mask(X.index % 2 == 0, "a")), ["site"]),
        (lambda X: X[::-1], []),
    ],
)
def test_the_columns_that_moved_are_named(model, change, moved):
    X, y = cohort("two", 600, 1)
    assert evosift.validate(model, change(X), y).moved == moved


def test_the_training_rows_are_recognised(model):
    assert evosift.validate(model, *cohort("two", 1000, 0)).is_training
    assert not evosift.validate(model, *cohort("two", 1000, 1)).is_training


def test_labels_are_matched_or_refused(model):
    X, y = cohort("two", 200, 1)
    assert (
        evosift.validate(model, X, 1 * (y == "yes")).scores
        == evosift.validate(model, X, y.str.upper()).scores
    )
    assert evosift.validate(model, X, y.mask(X.index < 20)).rows == 180
    for wrong, message in [
        (y.replace("yes", "maybe"), "also holds 'maybe'"),
        (y.replace("yes", "no"), "only one class"),
        (y[:50], "one value for each"),
    ]:
        with pytest.raises(evosift.InputError, match=message):
            evosift.validate(model, X, wrong)
    with pytest.raises(evosift.InputError, match="fitted without `time=`"):
        evosift.validate(model, X, y, time="x")


def test_the_command_finds_the_outcome_and_the_time_by_their_names(cli, tmp_path):
    model, (X, y) = fitted("survival", 600), cohort("survival", 300, 1)
    model.save(tmp_path / "model.json")
    X.join(y).to_csv(tmp_path / "new.csv", index=False)
    run = cli("validate", tmp_path, tmp_path / "new.csv", "--out", tmp_path / "out", "--json")
    assert run.status == 0, run.err
    assert json.loads(run.out)["concordance"]["value"] == pytest.approx(model.score(X, y))
    assert {"report.html", "result.json", "figures", "tables"} == {
        path.name for path in (tmp_path / "out").iterdir()
    }
    assert "holds a model" in cli("validate", tmp_path, tmp_path / "new.csv", "--out", tmp_path).err
    assert (
        cli("validate", tmp_path, tmp_path / "new.csv", "--target", "alive", "--out", tmp_path / "out").status
        == 2
    )
