import json
import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.stats import norm
from statsmodels.miscmodels.ordinal_model import OrderedModel

import evosift
from benchmarks.outcome_simulator import KINDS, draw, estimator
from evosift.stats.selective import nearest_mean

ROWS = 900
COLUMNS = ["term", "features", "kind", "per", "measure", "value", "low", "high", "standing"]


def study(kind, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {"age": rng.uniform(20, 80, ROWS), "smoker": rng.integers(2, size=ROWS), "noise": rng.random(ROWS)}
    )
    return X, draw(kind, 0.045 * (X.age.to_numpy() - 50) + 0.5 * X.smoker.to_numpy(), rng)


def fitted(kind, X, y, **options):
    return estimator(kind, max_conditions=1, covariates=["smoker"], random_state=0).fit(X, y, **options)


def on_link_scale(model):
    """Estimates and ends for one year of age, then for smoking."""
    effects = model.effects_
    ends = effects[["value", "low", "high"]].to_numpy()
    ends = ends if effects.measure[0] == "difference" else np.log(ends)
    signs = np.where(effects.term.str.contains("smoker = 0"), -1, 1)
    ends = ends / (signs * effects.per.to_numpy())[:, None]
    return np.column_stack([ends[:, 0], np.sort(ends[:, 1:], axis=1)])


def peer(kind, X, y, **options):
    X = X[["age", "smoker"]]
    if kind == "survival":
        model = sm.PHReg(y.time, X, y.event, ties="efron").fit(**options)
    elif kind == "ordered":
        model = OrderedModel(y, X - X.mean(), distr="logit").fit(method="newton", disp=0, **options)
    elif kind == "number":
        model = sm.OLS(y, X.assign(one=1)).fit(**options)
    else:
        family = sm.Logit if kind == "classes" else sm.NegativeBinomial
        start = family(y, X.assign(one=1)).fit(disp=0, maxiter=200).params
        model = family(y, X.assign(one=1)).fit(start, method="newton", disp=0, **options)
    return np.column_stack([model.params, model.conf_int()])[:2]


@pytest.mark.parametrize("kind", KINDS)
def test_strong_effects_and_covariates_are_those_of_statsmodels(kind):
    X, y = study(kind)
    model = fitted(kind, X, y)
    assert list(model.effects_) == COLUMNS
    assert list(model.effects_.kind) == ["slope", "category"]
    assert list(model.effects_.standing) == ["established", "covariate"]
    np.testing.assert_allclose(on_link_scale(model), peer(kind, X, y), rtol=1e-4)


@pytest.mark.parametrize("kind", KINDS)
def test_copied_rows_in_groups_narrow_nothing(kind):
    X, y = study(kind)
    rows = np.repeat(np.arange(ROWS), 3)
    copied = on_link_scale(
        fitted(kind, X.iloc[rows], y.iloc[rows] if kind == "survival" else y[rows], groups=rows)
    )
    np.testing.assert_allclose(np.ptp(copied, axis=1), np.ptp(peer(kind, X, y), axis=1), rtol=0.07)


def test_groups_and_weights_give_sandwich_intervals():
    X, y = study("number")
    groups, weights = np.arange(ROWS) // 3, np.random.default_rng(1).lognormal(0, 0.5, ROWS)
    y = y + np.random.default_rng(2).normal(size=ROWS)[groups]
    expected = sm.WLS(y, X[["age", "smoker"]].assign(one=1), weights).fit(
        cov_type="cluster", cov_kwds={"groups": groups}
    )
    ours = on_link_scale(fitted("number", X, y, groups=groups, sample_weight=7 * weights))
    np.testing.assert_allclose(ours[:, 0], expected.params[:2], rtol=1e-6)
    np.testing.assert_allclose(np.ptp(ours, axis=1), np.ptp(expected.conf_int()[:2], axis=1), rtol=0.03)


def test_counts_stand_for_rows():
    table = pd.DataFrame({"exposed": [1, 1, 0, 0]})
    model = evosift.RuleClassifier().fit(table, [1, 0, 1, 0], counts=[90, 30, 40, 160])
    error = np.sqrt(1 / 90 + 1 / 30 + 1 / 40 + 1 / 160)
    expected = 12 * np.exp(norm.ppf([0.5, 0.025, 0.975]) * error)
    np.testing.assert_allclose(model.effects_[["value", "low", "high"]].iloc[0], expected, rtol=1e-6)


def test_several_classes_are_each_set_against_the_first():
    X, _ = study("classes")
    totals = np.outer(X.age - 50, [0, 0.05, -0.06])
    y = np.array(["a", "b", "c"])[
        (totals + np.random.default_rng(1).gumbel(size=totals.shape)).argmax(axis=1)
    ]
    effects = evosift.RuleClassifier(1, random_state=0).fit(X, y).effects_
    expected = sm.MNLogit(y, (X[["age"]] / 10).assign(one=1)).fit(disp=0)
    assert list(effects.term) == [f'for each 10 of age: "{name}" against "a"' for name in "bc"]
    np.testing.assert_allclose(np.log(effects.value), expected.params.loc["age"], rtol=1e-5)
    np.testing.assert_allclose(
        np.log(effects.high / effects.value), 1.959964 * expected.bse.loc["age"], rtol=1e-5
    )


@pytest.mark.parametrize("kind", ["classes", "ordered", "count", "survival"])
def test_separation_gives_finite_effects_that_exclude_none(kind):
    X, y = study(kind)
    is_immune = np.arange(ROWS) % 6 == 0
    X["immune"] = np.where(is_immune, "yes", "no")
    y = y.assign(event=y.event & ~is_immune) if kind == "survival" else np.where(is_immune, 0, y)
    effects = estimator(kind, max_conditions=2, random_state=0).fit(X, y).effects_
    ends = np.log(effects[effects.term.str.contains("immune")][["low", "value", "high"]].iloc[0])
    assert ends.is_monotonic_increasing
    assert 1 < ends.abs().min() < ends.abs().max() < 15


@pytest.mark.parametrize("mean", [0.0, 1.0, 2.5, 3.0, 6.0])
def test_intervals_cover_the_mean_of_selected_values(mean):
    bar, shares = 3.3, (np.arange(400) + 0.5) / 400
    below, above = norm.cdf(-bar - mean), norm.sf(bar - mean)
    tails = shares * (below + above)
    values = mean + np.where(tails < below, norm.ppf(tails), norm.isf(below + above - tails))
    covered = [nearest_mean(abs(z), bar) <= mean * np.sign(z) <= abs(z) + 1.96 for z in values]
    assert 0.945 <= np.mean(covered) <= 0.965


def test_a_narrow_pass_widens_only_the_end_near_no_effect():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.choice([0, 1], (400, 20))).add_prefix("x")
    noise = sm.OLS(rng.normal(size=400), X.assign(one=1)).fit().resid
    y = noise + 0.36 * X.x0
    (effect,) = evosift.RuleRegressor(1, random_state=0).fit(X, y).effects_.itertuples()
    low, high = sm.OLS(y, X[["x0"]].assign(one=1)).fit().conf_int().loc["x0"]
    assert effect.standing == "established"
    assert effect.high == pytest.approx(high)
    assert effect.low < low - 0.1


def test_effects_travel_with_the_model_and_the_rows_do_not(tmp_path):
    X, y = study("number")
    model = evosift.RuleRegressor(random_state=0).fit(X, y)
    pickled = pickle.dumps(model)
    model.save(tmp_path / "model.json")
    assert y[:4].tobytes() not in pickled
    for copy in (pickle.loads(pickled), evosift.load(tmp_path / "model.json")):
        pd.testing.assert_frame_equal(copy.effects_, model.effects_)
        assert list(copy.choose(1).effects_.features) == [["age"]]
        assert list(copy.choose(0).effects_) == COLUMNS


def test_find_prints_effects_and_traces_their_curves(cli, tmp_path):
    X, y = study("classes")
    X.assign(y=y).to_csv(tmp_path / "study.csv", index=False)
    options = ["--adjust", "smoker", "--max-conditions", "1", "--out", tmp_path]
    run = cli("find", tmp_path / "study.csv", "--target", "y", *options)
    age = json.loads((tmp_path / "result.json").read_text())["effects"][0]
    assert f"{age['value']:.2f} ({age['low']:.2f}, {age['high']:.2f})" in run.out
    curve, smoking = evosift.find(X, y, covariates=["smoker"], max_conditions=1).curves
    decades = (curve.values[-1] - curve.reference) / 10
    assert [curve.fitted[-1], curve.low[-1]] == pytest.approx(
        [age["value"] ** decades, age["low"] ** decades]
    )
    places, observed, _ = curve.observed.T
    assert np.abs(np.log(observed / np.interp(places, curve.values, curve.fitted))).max() < 0.7
    assert smoking.is_covariate


def test_many_separated_classes_get_finite_intervals_without_a_profile_for_each(monkeypatch):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.random((600, 4)) < 0.5).add_prefix("sign")
    monkeypatch.setattr("evosift.stats.regression.Regression.profile", None)
    effects = evosift.RuleClassifier(random_state=0).fit(X, (X @ [1, 2, 4, 8]).astype(str)).effects_
    assert len(effects) >= 4 * 15
    assert ((effects.low > 0) & (effects.low < effects.value) & (effects.value < effects.high)).all()
    assert np.isfinite(effects.high).all()
