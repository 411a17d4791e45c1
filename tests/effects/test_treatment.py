import json
import re
import sqlite3

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import evosift
from benchmarks.outcome_simulator import KINDS, draw, estimator
from evosift.errors import InputError

ROWS = 1000


def trial(seed=0, arms=("placebo", "drug")):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "rx": rng.choice(arms, ROWS),
            "age": rng.uniform(30, 80, ROWS).round(),
            "sex": rng.choice(["f", "m"], ROWS),
            "diabetic": rng.integers(2, size=ROWS),
            "noise": rng.normal(size=ROWS),
        }
    )
    return X, (X.rx == "drug").to_numpy(), 0.05 * (X.age.to_numpy() - 55), rng


def fitted(kind, X, y, **parameters):
    return estimator(kind, treatment="rx", effort=0.05, random_state=0, **parameters).fit(X, y)


def on_link_scale(effect):
    ends = np.array([effect.value, effect.low, effect.high])
    return ends if effect.measure == "difference" else np.log(ends)


@pytest.mark.parametrize("kind", KINDS)
def test_harm_in_one_subgroup_and_help_in_the_other(kind):
    X, treated, prognosis, rng = trial()
    model = fitted(kind, X, draw(kind, prognosis + treated * np.where(X.sex == "m", 0.9, -0.9), rng))
    assert model.treatment_.modifiers == ("sex",)
    assert set(model.established_) == {"age", "sex"}
    assert model.verdicts_.verdict["rx"] == "covariate"
    assert model.verdicts_.evidence["sex"] > 4.3
    effects = {group.rule: group.effects[0] for group in model.treatment_.subgroups}
    assert min(on_link_scale(effects['sex = "m"'])) > 0 > max(on_link_scale(effects['sex = "f"']))
    assert effects['sex = "m"'].difference_low > 0 > effects['sex = "f"'].difference_high


@pytest.mark.parametrize("kind", KINDS)
def test_a_column_that_only_predicts_is_no_modifier(kind):
    X, treated, prognosis, rng = trial(1)
    y = draw(kind, 1.5 * prognosis - 0.6 * treated, rng, censoring=prognosis)
    treatment = fitted(kind, X, y).treatment_
    assert (treatment.modifiers, treatment.confounders, treatment.control) == ((), (), "placebo")
    assert {group.columns for group in treatment.subgroups} == {("age",)}
    assert re.fullmatch(r"\d+ <= age <= \d+", treatment.subgroups[1].rule)


def test_overall_effects_are_the_usual_ones_whatever_else_is_found():
    X, treated, prognosis, rng = trial(arms=("drug", "other", "usual care"))
    y = draw("classes", prognosis - 0.2 * treated, rng)
    effects = fitted("classes", X, y).treatment_.effects
    design = pd.get_dummies(X.rx, dtype=float)[["drug", "other"]].assign(one=1)
    odds, risks = sm.Logit(y, design).fit(disp=0), sm.OLS(y, design).fit(cov_type="HC2")
    for effect in effects:
        expected = [odds.params[effect.arm], *odds.conf_int().loc[effect.arm]]
        np.testing.assert_allclose(on_link_scale(effect), expected, rtol=1e-5)
        assert effect.p_value == pytest.approx(odds.pvalues[effect.arm])
        ends = [effect.difference_low, effect.difference_high]
        np.testing.assert_allclose(ends, risks.conf_int().loc[effect.arm], atol=5e-4)
    assert fitted("classes", X, y, control="DRUG").treatment_.effects[1].value == pytest.approx(
        1 / effects[0].value
    )


@pytest.mark.parametrize(
    ("modifier", "names"),
    [
        (lambda X: (X.age - 55) / 30, {"age"}),
        (lambda X: X.age >= 62, {"age"}),
        (lambda X: (X.sex == "m") & (X.diabetic == 1), {"sex", "diabetic"}),
        (lambda X: (X.sex == "m") ^ (X.diabetic == 1), {"sex", "diabetic"}),
    ],
)
def test_models_with_modifiers_predict_save_and_export(modifier, names, tmp_path):
    X, treated, prognosis, rng = trial(2)
    gain = 1.5 * modifier(X).to_numpy()
    model = fitted("number", X, draw("number", prognosis + treated * gain, rng))
    assert set(model.treatment_.modifiers) == names
    predicted = model.predict(X.assign(rx="drug")) - model.predict(X.assign(rx="placebo"))
    assert np.abs(predicted - gain).mean() < 0.2
    model.save(tmp_path / "model.json")
    loaded, code = evosift.load(tmp_path / "model.json"), {}
    assert loaded.treatment_ == model.treatment_
    exec(loaded.to_python(), code)
    np.testing.assert_allclose(
        [code["predict"](row) for row in X.to_dict("records")], model.predict(X), atol=1e-9
    )
    database = sqlite3.connect(":memory:")
    X.to_sql("trial", database)
    queried = pd.read_sql(f"SELECT {loaded.to_sql()} FROM trial", database)
    database.close()
    np.testing.assert_allclose(queried.iloc[:, 0], model.predict(X), atol=1e-9)


def test_a_covariate_can_modify_and_a_small_model_keeps_the_modifier():
    X, treated, prognosis, rng = trial()
    y = draw("number", prognosis + treated * X.diabetic.to_numpy(), rng)
    adjusted = fitted("number", X, y, covariates=["diabetic"])
    assert (adjusted.treatment_.modifiers, adjusted.established_) == (("diabetic",), ["age"])
    assert fitted("number", X, y, max_conditions=1).features_ == ["diabetic"]


def test_arms_that_differ_at_baseline_are_adjusted_for():
    X, _, prognosis, rng = trial()
    X["rx"] = rng.logistic(size=ROWS) < 1.5 * prognosis
    treatment = fitted("number", X, draw("number", prognosis, rng)).treatment_
    assert treatment.confounders[0] == "age"
    assert treatment.crude[0].low > 0.3
    assert treatment.effects[0].low < 0 < treatment.effects[0].high


def test_an_interaction_in_unequal_arms_leaves_no_false_curve():
    X, _, prognosis, rng = trial()
    X["rx"] = rng.logistic(size=ROWS) < 2 * prognosis
    model = fitted("number", X, draw("number", prognosis * (1 + 2 * X.rx.to_numpy()), rng))
    assert (model.treatment_.modifiers, model.treatment_.confounders) == (("age",), ("age",))
    assert list(model.effects_.kind) == ["slope", "product", "category"]


def test_several_classes_have_an_effect_and_a_share_for_each():
    X, treated, _, rng = trial()
    totals = np.outer(treated, [0, 1, 0]) + rng.gumbel(size=(ROWS, 3))
    y = np.array(["a", "b", "c"])[totals.argmax(axis=1)]
    for effect, label in zip(fitted("classes", X, y).treatment_.effects, "bc", strict=True):
        odds = [np.sum(y[rows] == label) / np.sum(y[rows] == "a") for rows in (treated, ~treated)]
        assert effect.value == pytest.approx(odds[0] / odds[1])
        assert effect.difference == pytest.approx(
            np.mean(y[treated] == label) - np.mean(y[~treated] == label)
        )


def test_groups_that_were_assigned_whole_count_once():
    X, _, prognosis, rng = trial()
    sites = np.arange(ROWS) // 50
    X["rx"], y = sites % 2, draw("number", prognosis + rng.normal(size=20)[sites], rng)
    (effect,) = evosift.RuleRegressor(treatment="rx", effort=0.05).fit(X, y, sites).treatment_.effects
    means = pd.Series(y).groupby(sites).mean()
    expected = sm.OLS(means, sm.add_constant(np.arange(20) % 2)).fit().conf_int().iloc[1]
    np.testing.assert_allclose([effect.low, effect.high], expected, atol=0.02)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"rx": "drug"}, {}, "2 to 10 arms"),
        ({"rx": lambda X: X.age}, {}, "2 to 10 arms"),
        ({"rx": lambda X: X.rx.where(X.index > 0, "drgu")}, {}, "only one row"),
        ({}, {"control": "sham"}, "must be an arm"),
        ({"dose": lambda X: (X.rx == "drug") * X.age}, {}, "can be told from 'dose'"),
    ],
)
def test_bad_treatments_are_refused(change, options, message):
    X, _, prognosis, rng = trial()
    with pytest.raises(InputError, match=message):
        fitted("number", X.assign(**change), draw("number", prognosis, rng), **options)


def test_a_trial_from_file_to_report(cli, tmp_path):
    X, treated, prognosis, rng = trial()
    y = draw("classes", prognosis + treated * np.where(X.sex == "m", 1.2, -1.2), rng)
    X.assign(y=y, rx=X.rx.replace("drug", "<b>$drug$").where(X.index >= 10)).to_csv(
        tmp_path / "trial.csv", index=False
    )
    run = cli(
        "find",
        tmp_path / "trial.csv",
        "--target",
        "y",
        "--treatment",
        "rx",
        "--effort",
        0.05,
        "--out",
        tmp_path,
    )
    result, page = json.loads((tmp_path / "result.json").read_text()), (tmp_path / "report.html").read_text()
    treatment = result["treatment"]
    assert {"arm", "measure", "value", "low", "high", "p_value"} <= set(treatment["effects"][0])
    assert (treatment["modifiers"], result["rows"]) == (["sex"], ROWS - 10)
    assert treatment["held_out"]["lower"]["high"] < 1 < treatment["held_out"]["higher"]["low"]
    for text in (run.out, page):
        assert "The effect depends on sex" in text
        assert "Held-out rows bear this out" in " ".join(text.split())
    assert "Forest plot" in page
    assert pd.read_csv(tmp_path / "tables" / "treatment.csv").value[0] == pytest.approx(
        treatment["effects"][0]["value"], rel=1e-3
    )
    assert "<b>$drug$" not in page


def test_a_treatment_needs_no_other_column(tmp_path):
    X, treated, _, rng = trial()
    finding = evosift.find(X[["rx"]], draw("classes", 1.0 * treated, rng), treatment="rx")
    evosift.write_report(finding, tmp_path / "report.html")
    assert finding.fit.treatment.effects[0].low > 1


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("covariate", "column"), [("diabetic", "noise"), ("age", "sex")])
def test_a_column_whose_effect_depends_on_a_covariate_is_found(kind, covariate, column):
    X, _, prognosis, rng = trial()
    signs = {"diabetic": X.diabetic - 0.5, "noise": X.noise, "age": prognosis, "sex": (X.sex == "m") - 0.5}
    y = draw(kind, prognosis + 1.5 * np.asarray(signs[covariate] * signs[column]), rng)
    model = estimator(kind, covariates=[covariate], effort=0.05, random_state=0).fit(X, y)
    assert column in model.established_
    assert covariate not in model.features_
    assert any({covariate, column} == set(names) for names in model.effects_.features)
