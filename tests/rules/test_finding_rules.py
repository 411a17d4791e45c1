"""Planted rules come out as they were planted, and noise as nothing."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_selection import SelectKBest
from sklearn.metrics import log_loss, roc_auc_score

from evosift import RuleClassifier, RuleRegressor
from evosift.search.trees.settings import TreeSettings
from evosift.simulate import make_problem
from evosift.stats.evidence import THRESHOLD


def flags(rows, columns, seed=0, levels=2):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(rng.integers(levels, size=(rows, columns))).add_prefix("v"), rng


def numbers(rows, columns, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(rng.normal(size=(rows, columns))).add_prefix("v"), rng


def flipped(truth, share, rng):
    return truth ^ (rng.random(len(truth)) < share)


@pytest.mark.parametrize("noise", [0.0, 0.2])
@pytest.mark.parametrize("seed", range(4))
def test_the_papers_problem_gives_its_columns_and_rule(seed, noise):
    problem = make_problem(noise=noise, random_state=seed)
    model = RuleClassifier(random_state=0).fit(problem.X, problem.y)
    fresh = problem.resample(random_state=99)
    assert set(model.features_) == set(problem.features)
    assert (model.predict(fresh.X) != fresh.clean).mean() <= 0.01
    assert [term.standing for term in model.model_.terms] == ["established"]


@pytest.mark.parametrize(
    "rule",
    [
        lambda t: (t.a1 == t.a2) | (t.a5 == 1),
        lambda t: (t == 1).sum(axis=1) == 2,
        lambda t: (t.a5 == 3) & (t.a4 == 1) | (t.a5 != 4) & (t.a2 != 3),
    ],
    ids=["equal", "exactly two", "two clauses"],
)
def test_rules_over_coded_answers_are_recovered_whole(rule):
    X = pd.DataFrame(
        product(*(range(1, size + 1) for size in (3, 3, 2, 3, 4, 2))), columns=[f"a{n}" for n in range(1, 7)]
    )
    model = RuleClassifier(random_state=0).fit(X, rule(X))
    assert model.score(X, rule(X)) == 1
    assert "\n" not in model.rule_


def test_a_cut_on_a_sum_is_fitted_to_within_a_row_or_two():
    X, _ = numbers(3000, 10)
    y = (X.v1 + X.v2 > 0.7) == (X.v3 > 0.123)
    model = RuleClassifier(random_state=0).fit(X, y)
    assert (model.predict(X) != y).sum() <= 2
    assert len(model.model_.terms) == 1


@pytest.mark.parametrize("order", [4, 5])
def test_four_and_five_columns_that_only_matter_together(order):
    X, rng = flags(1500, 60, levels=2)
    model = RuleClassifier(random_state=0).fit(X, flipped(X.iloc[:, :order].sum(axis=1) % 2 == 0, 0.1, rng))
    assert set(model.features_) == set(X.columns[:order])


def test_two_independent_interactions_are_two_terms():
    X, rng = flags(3000, 40)
    model = RuleClassifier(random_state=0).fit(
        X, 2 * (X.v0 ^ X.v1) + 1.5 * (X.v2 ^ X.v3) + rng.logistic(size=3000) > 1.75
    )
    assert [set(term.features) for term in model.model_.terms] == [{"v0", "v1"}, {"v2", "v3"}]


def test_a_pattern_with_no_short_formula_is_a_table():
    X, rng = flags(4000, 15, levels=3)
    risk = np.array([[0.1, 0.9, 0.5], [0.7, 0.3, 0.5], [0.7, 0.3, 0.5]]) + np.array(
        [[0, 0, 0], [0.2, 0.1, -0.3], [-0.2, -0.1, 0.3]]
    )
    model = RuleClassifier(random_state=0).fit(X, rng.random(4000) < risk[X.v3, X.v8])
    assert model.predict_proba(X)[:, 1] == pytest.approx(risk[X.v3, X.v8], abs=0.07)
    assert [len(term.cases) for term in model.model_.terms] == [8]


def test_many_small_causes_give_a_calibrated_sum_within_the_limit():
    areas, errors = [], []
    for seed in range(6):
        X, rng = numbers(6000, 20, seed)
        y = X.iloc[:, :8].sum(axis=1) / 2 + rng.logistic(size=6000) > 0
        model = RuleClassifier(max_conditions=8, random_state=0).fit(X[:800], y[:800])
        chances = model.predict_proba(X[800:])[:, 1]
        assert 5 <= len(model.model_.terms) <= 8
        areas.append(roc_auc_score(y[800:], chances))
        errors.append(y[800:][chances > 0.7].mean() - chances[chances > 0.7].mean())
    assert np.mean(areas) > 0.71
    assert abs(np.mean(errors)) < 0.04


@pytest.mark.parametrize("seed", range(4))
def test_a_sum_is_not_padded_with_columns_that_show_nothing(seed):
    X, rng = numbers(1500, 20, seed)
    model = RuleClassifier(random_state=0).fit(X, 2 * (X.v0 > 0) + X.v1 + rng.logistic(size=1500) > 1)
    assert set(model.features_) == {"v0", "v1"}


def test_many_classes():
    X, rng = flags(900, 20, levels=3)
    y = np.array(["red", "green", "blue"])[
        np.where(rng.random(900) < 0.1, rng.integers(3, size=900), (X.v4 + X.v9) % 3)
    ]
    model = RuleClassifier(random_state=0).fit(X, y)
    assert set(model.features_) == {"v4", "v9"}
    assert log_loss(y, model.predict_proba(X)) < 0.35


def test_a_numeric_outcome_has_points_in_its_own_units():
    X, rng = flags(800, 30)
    model = RuleRegressor(random_state=0).fit(X, 1000 + 50 * (X.v2 ^ X.v5) + rng.normal(0, 20, 800))
    assert set(model.features_) == {"v2", "v5"}
    assert model.predict(X) == pytest.approx(1000 + 50 * (X.v2 ^ X.v5), abs=3)


def test_a_set_among_hundreds_of_answers():
    rng = np.random.default_rng(0)
    town = rng.integers(300, size=9000)
    X = pd.DataFrame({"town": [f"t{code}" for code in town], "age": rng.integers(90, size=9000)})
    model = RuleClassifier(random_state=0).fit(X, flipped(town % 3 == 0, 0.1, rng))
    assert model.features_ == ["town"]
    assert model.score(X, town % 3 == 0) == 1


def unrelated(kind, seed):
    X, rng = numbers(300, 12, seed)
    y, arguments, model = rng.integers(2, size=300), {}, RuleClassifier(random_state=seed)
    if kind == "rare":
        y = rng.permutation(np.arange(300) < 6)
    elif kind == "classes":
        y = rng.integers(5, size=300)
    elif kind == "skewed":
        y, model = rng.pareto(1, 300) * (rng.random(300) < 0.3), RuleRegressor(random_state=seed)
    elif kind == "weights":
        arguments = {"sample_weight": rng.lognormal(0, 2, 300)}
    elif kind == "groups":
        patient = np.arange(300) // 10
        X, y, arguments = X.iloc[patient] + rng.normal(0, 0.01, X.shape), y[patient], {"groups": patient}
    elif kind == "covariates":
        X["v1"] += 2 * X.v0
        y = X.v0 * 2 + rng.logistic(size=300) > 0
        model.set_params(covariates=["v0"])
    return model.fit(X, y, **arguments)


@pytest.mark.parametrize("kind", ["plain", "rare", "classes", "skewed", "weights", "groups", "covariates"])
def test_unrelated_outcomes_give_nothing(kind):
    models = [unrelated(kind, seed) for seed in range(30)]
    assert sum(bool(model.features_) for model in models) <= 4
    assert all(bool(model.features_) == (model.evidence_ >= THRESHOLD) for model in models)


def test_nothing_found_predicts_the_base_rate_and_names_the_best_candidate():
    X, _ = numbers(200, 5)
    model = RuleClassifier(random_state=0).fit(X, np.arange(200) % 4 == 0)
    assert model.rule_ == "nothing found: outcome = False (75.0%) for every row"
    assert model.predict_proba(X[:1]) == pytest.approx(np.array([[0.75, 0.25]]))
    assert "v" in model.fit_.unproven


def test_covariates_stay_in_the_model_and_findings_add_to_them():
    X, rng = flags(2000, 20)
    X["age"], X["site"] = rng.uniform(20, 80, 2000), rng.choice(["north", "south", "east"], 2000)
    X["grey_hair"] = X.age + rng.normal(0, 5, 2000) > 55
    y = (X.age - 50) / 12 + (X.site == "east") + 2 * (X.v1 ^ X.v2) + rng.logistic(size=2000) > 1.3
    model = RuleClassifier(covariates=["age", "site"], random_state=0).fit(X, y)
    assert set(model.features_) == {"v1", "v2"}
    assert "for each 10 of age" in model.rule_
    assert roc_auc_score(y, model.predict_proba(X)[:, 1]) > 0.83


@pytest.mark.parametrize("shape", ["codes", "step", "skew"])
def test_a_stand_in_for_a_covariate_is_not_a_finding(shape):
    X, rng = numbers(6000, 3)
    X["known"] = rng.integers(30, size=6000) if shape == "codes" else rng.uniform(0, 30, 6000)
    effect = {
        "codes": lambda x: 2.0 * (x % 3 == 0),
        "step": lambda x: 3.0 * (x > 20),
        "skew": lambda x: x / 8,
    }[shape](X.known)
    X["stand_in"] = effect + rng.normal(0, 0.01, 6000)
    if shape == "skew":
        model, y = RuleRegressor(), np.exp(effect + rng.normal(size=6000))
    else:
        model, y = RuleClassifier(), effect + rng.logistic(size=6000) > 1
    assert model.set_params(covariates=["known"], random_state=0).fit(X, y).features_ == []


@pytest.mark.parametrize("covariates", [["visit"], None])
def test_a_trend_over_visits_does_not_hide_that_they_share_a_patient(covariates):
    people, rng = numbers(50, 10)
    patient = np.repeat(np.arange(50), 10)
    X = people.iloc[patient].assign(visit=np.tile(range(10), 50))
    y = X.visit + rng.normal(size=50)[patient] + rng.normal(0, 0.3, 500)
    model = RuleRegressor(covariates=covariates, random_state=0).fit(X, y, groups=patient)
    established = {
        name for term in model.model_.terms if term.standing == "established" for name in term.features
    }
    assert established == (set() if covariates else {"visit"})


def test_a_few_sites_are_searched_within_and_never_between():
    X, rng = numbers(600, 5)
    site = rng.integers(3, size=600)
    X["altitude"] = np.array([10, 900, 40])[site]
    y = 2 * (X.v0 > 0) + 2 * (site == 1) + rng.logistic(size=600) > 1.5
    assert RuleClassifier(random_state=0).fit(X, y, groups=site).features_ == ["v0"]


def test_large_groups_that_share_little_do_not_hide_a_rule():
    X, rng = flags(1000, 20)
    model = RuleClassifier(random_state=0).fit(
        X, flipped(X.v0 != X.v1, 0.2, rng), groups=np.arange(1000) % 20
    )
    assert set(model.features_) == {"v0", "v1"}


def test_weights_move_the_points_and_zero_drops_a_row():
    X, rng = flags(600, 5)
    y = flipped(X.v0 == 1, 0.2, rng)
    heavy = RuleClassifier(random_state=0).fit(X, y, sample_weight=np.where(y, 4, 1))
    assert heavy.predict_proba(X[X.v0 == 0])[0, 1] == pytest.approx(0.5, abs=0.07)
    halved = RuleClassifier(random_state=0).fit(X, y, sample_weight=np.arange(600) < 300)
    assert halved.rule_ == RuleClassifier(random_state=0).fit(X[:300], y[:300]).rule_


def test_a_seed_gives_one_result_on_any_number_of_threads():
    X, rng = flags(2000, 400, levels=3)
    y = flipped((X.v7 == 1) ^ (X.v300 == 1), 0.2, rng)
    before = np.random.get_state()[1].copy()  # noqa: NPY002
    one, two = (RuleClassifier(random_state=5, n_jobs=jobs).fit(X, y) for jobs in (1, 2))
    assert one.fit_ == two.fit_
    assert set(one.features_) == {"v7", "v300"}
    assert (np.random.get_state()[1] == before).all()  # noqa: NPY002


def test_the_result_says_how_much_was_scanned():
    X, rng = numbers(300, 400)
    fit = RuleClassifier(random_state=0).fit(X, rng.integers(2, size=300)).fit_
    assert fit.exhaustive == 2
    assert fit.searched[:2] == (
        "All pairs of the 400 columns were scanned.",
        "All triples of the 400 columns were scanned, at their most even cuts.",
    )


def test_a_time_limit_marks_the_result_as_partial():
    X, rng = flags(500, 20)
    model = RuleClassifier(max_time=1e-6, random_state=0).fit(X, flipped(X.v0 == 1, 0.1, rng))
    assert model.fit_.partial
    assert model.features_ == ["v0"]


def test_another_row_of_the_front_is_chosen_without_refitting():
    X, rng = flags(1000, 10)
    y = flipped((X.v0 & X.v1 | X.v2) == 1, 0.05, rng)
    model = RuleClassifier(random_state=0).fit(X, y)
    front = model.pareto_front_
    assert list(front.columns) == ["size", "error", "evidence", "rule"]
    assert front["size"].tolist() == [0, 1, 3]
    assert model.choose(1).features_ == ["v2"]
    assert 1 - model.score(X, y) == pytest.approx(front.error[1])


def test_a_selector_replaces_the_first_stage_and_its_columns_are_still_paid_for():
    X, rng = numbers(100, 2000)
    model = RuleClassifier(selector=SelectKBest(k=5), random_state=0)
    assert model.fit(X, rng.integers(2, size=100)).features_ == []
    assert model.fit(X, X.v77 > 0).features_ == ["v77"]
    assert model.selector_.get_support().sum() == 5


def test_plain_gp_finds_a_rule_from_small_constants():
    X, _ = flags(500, 3, levels=6)
    settings = TreeSettings(
        population=400, generations=200, patience=None, constants="1,2,3", fitness="error"
    )
    model = RuleClassifier(gp=settings, random_state=0).fit(X, X.v0 + 2 > X.v1)
    assert model.score(X, X.v0 + 2 > X.v1) == 1
    assert set(model.features_) == {"v0", "v1"}
