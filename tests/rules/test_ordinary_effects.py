"""Slopes, bends, products and formulas come out as the terms that they are."""

import gc
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2_contingency

from evosift import GeneticSelector, RuleClassifier, RuleRegressor, find
from evosift.data.binning import Binned
from evosift.data.dataset import Dataset
from evosift.data.table import Table
from evosift.discovery.catalogue import Catalogue
from evosift.discovery.evolution import Pricing
from evosift.discovery.fitter import Fitter
from evosift.discovery.fitting import Request, adjust_for, make_prover
from evosift.discovery.proposals import columns_in
from evosift.search.budget import Budget
from evosift.search.conditions import Conditions


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def X(rng):
    noise = pd.DataFrame(rng.normal(size=(500, 8))).add_prefix("v")
    return noise.assign(
        age=rng.integers(20, 80, 500),
        bmi=rng.normal(27, 5, 500).round(1),
        crp=rng.lognormal(1, 1.2, 500).round(2) + 0.1,
        diabetic=rng.choice(["no", "yes"], 500),
    )


def lines(model):
    return [
        line.split("  [")[0].split(None, 1)[1] for line in model.rule_.splitlines() if "[established]" in line
    ]


@pytest.mark.parametrize(
    ("effect", "expected"),
    [
        (lambda X: X.age / 10, ["for each 10 of age"]),
        (lambda X: np.log2(X.crp), ["for each doubling of crp"]),
        (lambda X: (X.bmi - 27).clip(0) / 2, ["for each 1 of bmi above 27"]),
        (
            lambda X: (X.age - 50) * (X.bmi - 27) / 40,
            ["for each 10 of (age - 50) times each 1 of (bmi - 27)"],
        ),
    ],
)
def test_one_effect_is_one_line(X, rng, effect, expected):
    model = RuleRegressor(random_state=0).fit(X, effect(X) + rng.normal(size=500))
    assert [line.replace("each 5", "each 1") for line in lines(model)] == expected
    assert model.features_ == model.established_
    assert np.corrcoef(model.predict(X), effect(X))[0, 1] > 0.99


def test_a_step_is_cut_where_it_is(X, rng):
    model = RuleRegressor(random_state=0).fit(X, 3.0 * (X.age >= 65) + rng.normal(size=500))
    assert "if age >= 65, otherwise" in model.rule_


def test_a_u_is_found_though_it_has_no_trend(X, rng):
    model = RuleClassifier(random_state=0).fit(X, ((X.age - 50) / 18) ** 2 + rng.logistic(size=500) > 1)
    young, middle, old = model.predict_proba(X[:3].assign(age=[20, 50, 79]))[:, 1]
    assert model.established_ == ["age"]
    assert min(young, old) > middle + 0.25


def test_a_slope_within_a_condition(X, rng):
    effect = (X.diabetic == "yes") * (X.age - 50) / 10
    model = RuleRegressor(random_state=0).fit(X, effect + rng.normal(size=500))
    assert set(model.established_) == {"age", "diabetic"}
    assert np.corrcoef(model.predict(X), effect)[0, 1] > 0.99


@pytest.mark.parametrize("form", ["a - b", "a / b"])
def test_a_formula_of_two_columns_that_show_nothing_alone(X, rng, form):
    shared = rng.normal(140, 20, 500) if "-" in form else rng.lognormal(3, 1.5, 500)
    X["a"], X["b"] = shared * rng.lognormal(0, 0.01 if "-" in form else 0.15, (2, 500))
    value = X.eval(form)
    model = RuleClassifier(random_state=0).fit(
        X, 2 * (value - value.mean()) / value.std() + rng.logistic(size=500) > 0
    )
    assert set(model.established_) == {"a", "b"}
    assert form in model.rule_ or form[::-1] in model.rule_


def test_sets_of_categories_in_exclusive_or(X, rng):
    X["a"], X["b"] = rng.choice(list("pqrstuvwxy"), (2, 500))
    truth = X.a.isin(list("prtvx")) ^ X.b.isin(list("pqrxy"))
    model = RuleClassifier(random_state=0).fit(X, truth ^ (rng.random(500) < 0.2))
    assert (model.predict(X) == truth).all()


def test_items_are_counted_for_a_middle_answer(rng):
    X = pd.DataFrame(rng.choice(["no", "maybe", "yes"], (800, 12))).add_prefix("q")
    count = (X.iloc[:, :5] == "maybe").sum(axis=1)
    model = RuleRegressor(random_state=0).fit(X, count + rng.normal(size=800))
    assert np.corrcoef(model.predict(X), count)[0, 1] > 0.99


def test_with_one_flag_the_evidence_is_the_usual_p_value():
    treated, y = np.repeat([0, 1], 300), np.concatenate([np.arange(300) < 52, np.arange(300) < 27])
    model = RuleClassifier(random_state=0).fit(pd.DataFrame({"treated": treated}), y)
    p_value = chi2_contingency(pd.crosstab(treated, y), correction=False).pvalue
    assert model.established_ == ["treated"]
    assert model.evidence_ == pytest.approx(-np.log2(p_value), abs=0.2)


def test_every_column_gets_a_verdict(X, rng):
    X["years"], X["constant"] = X.age + rng.normal(size=500), 1
    model = RuleRegressor(covariates=["bmi"], random_state=0).fit(X, X.age / 3 + rng.normal(size=500))
    verdicts = pickle.loads(pickle.dumps(model)).verdicts_
    assert list(verdicts.index) == list(X.columns)
    assert verdicts.verdict[["age", "bmi"]].tolist() == ["established", "covariate"]
    assert verdicts.verdict[["years", "constant", "v0"]].nunique() == 3
    assert verdicts.evidence["age"] > 100 > 0 > verdicts.evidence.filter(like="v").median()


def test_a_column_does_not_ride_in_on_a_product_with_a_true_one(X):
    outcomes = (X.age / 10 + np.random.default_rng(seed).normal(size=500) for seed in range(1, 11))
    assert sum(RuleRegressor(random_state=0).fit(X, y).established_ != ["age"] for y in outcomes) <= 1


def test_the_selector_without_a_model_finds_a_modest_slope(X, rng):
    y = X.v3 / 4 + rng.normal(size=500)
    assert list(GeneticSelector(random_state=0).fit(X, y).get_feature_names_out()) == ["v3"]


def test_many_small_causes_are_scored_held_out_though_none_is_proven(rng):
    X = pd.DataFrame(rng.normal(size=(400, 8))).add_prefix("v")
    finding = find(X, 0.27 * X.sum(axis=1) + rng.logistic(size=400) > 0)
    assert len(finding.features) >= 5
    assert finding.held_out.model["auc"].value > 0.6


def test_the_shapes_of_a_column_spend_no_more_than_its_share(X, rng):
    """Kraft's inequality, on which the bound on false findings rests."""
    X["few"], X["site"] = rng.integers(5, size=500), rng.choice(list("abcde"), 500)
    X.loc[::7, ["bmi", "site"]] = np.nan
    catalogue = Catalogue(Conditions(Binned.from_table(Table.from_frame(X)), X.shape[1]))
    spent = sum(2.0**-term.bits for column in range(X.shape[1]) for term in catalogue.shapes(column).all())
    assert 0.7 < spent / 2.0 ** -catalogue.bits["single"] <= 1
    assert sum(2.0**-bits for bits in catalogue.bits.values()) == pytest.approx(1)


def test_two_jobs_give_the_same_search_on_a_table_large_enough_to_share():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 30))
    y = X[:, 0] + 2 * np.sign(X[:, 1] * X[:, 2]) + rng.logistic(size=3000) > 0
    one, two = (RuleClassifier(n_jobs=jobs, random_state=0).fit(X, y) for jobs in (1, 2))
    assert one.rule_ == two.rule_ and one.history_.equals(two.history_)


@pytest.mark.parametrize("hidden", ["product", "difference"])
def test_a_pair_that_shows_nothing_alone_is_found_in_a_wide_table(hidden):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(300, 1200))).add_prefix("v")
    effect = 0.7 * X.v300 * X.v900
    if hidden == "difference":
        effect = rng.normal(size=300)
        X["v900"] = X.v300 + 0.05 * effect
    model = RuleRegressor(random_state=0).fit(X, X.v7 + effect + rng.normal(size=300))
    assert set(model.established_) == {"v7", "v300", "v900"}


def test_several_clear_causes_bring_no_idle_columns_with_them():
    def has_idle(seed):
        rng = np.random.default_rng(seed)
        X = pd.DataFrame(rng.normal(size=(500, 15))).add_prefix("v")
        return (
            len(
                RuleRegressor(random_state=0)
                .fit(X, X.iloc[:, :5].sum(axis=1) + rng.normal(size=500))
                .features_
            )
            > 5
        )

    assert sum(map(has_idle, range(15))) <= 3


def test_three_values_never_get_more_than_two_lines():
    for seed in range(4):
        rng = np.random.default_rng(seed)
        X = pd.DataFrame(rng.binomial(2, 0.3, (1600, 6))).add_prefix("v")
        y = np.array([0, 3.4, 1])[X.v0] - 1.5 + rng.logistic(size=1600) > 0
        terms = RuleClassifier(random_state=0).fit(X, y).model_.terms
        assert sum(case.features == ["v0"] for term in terms for case in term.cases) == 2


def test_a_rule_that_slopes_hide_in_the_outcome_is_found_in_what_they_leave(rng):
    X = pd.DataFrame(rng.normal(size=(600, 20))).add_prefix("v")
    flags = pd.DataFrame(rng.random((600, 40)) < 0.5).add_prefix("f")
    y = 10 * X.v0 - 8 * X.v1 + 1.5 * (flags.f0 ^ flags.f1 ^ flags.f2) + rng.normal(size=600)
    model = RuleRegressor(random_state=0).fit(X.join(flags), y)
    assert set(model.established_) == {"v0", "v1", "f0", "f1", "f2"}


def test_a_search_frees_its_arrays_without_the_cycle_collector(X, rng):
    y = X.v0 + X.v1 * (X.diabetic == "yes") + rng.logistic(size=500) > 0
    gc.collect()
    gc.disable()
    try:
        RuleClassifier(random_state=0).fit(X, y)
        assert not [one for one in gc.get_objects() if type(one) in (Catalogue, Fitter)]
    finally:
        gc.enable()


def test_one_category_takes_the_place_of_all_where_that_leaves_room_for_more():
    rng = np.random.default_rng(1)
    X = pd.DataFrame(rng.normal(size=(2000, 4))).add_prefix("v").assign(site=rng.choice(list("ABCDEF"), 2000))
    y = 2 * (X.site == "B") + 0.3 * (X.site == "C") + (X.v0 + X.v1 + X.v2) / 2 + rng.normal(size=2000)
    search = make_prover(
        (data := Dataset.checked(X, y)),
        data.table,
        adjust_for(data, rng),
        Request(5, Budget(1e8)),
        rng,
        lambda *_: None,
    ).search
    [factor] = [term for term in search.catalogue.shapes(4).all() if term.size == 5]
    fit = search.improve(search.fitter.fit((factor,)), Pricing(1))
    assert columns_in(fit.terms) == {0, 1, 2, 4}
    assert sum(term.columns == {4} for term in fit.terms) == 2


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("unit", [1e-4, 0.02, 1, 1e4])
def test_a_product_with_a_logarithm_is_centred_whatever_its_unit(X, rng, unit):
    dose = unit * rng.lognormal(0, 1.5, 500)
    y = np.log2(dose / unit) * (2 + X.v0) + rng.normal(size=500)
    model = RuleRegressor(random_state=0).fit(X.assign(dose=dose), y)
    assert model.score(X.assign(dose=dose), y) > 0.94
    assert len(model.model_.terms) == 2
