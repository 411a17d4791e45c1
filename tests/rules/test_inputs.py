"""Tables as users bring them to the rule estimators."""

import pickle
import re

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from evosift import InputError, RuleClassifier, RuleRegressor, load


def fit(X, y, **arguments):
    return RuleClassifier(random_state=0).fit(X, y, **arguments)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def X(rng):
    return pd.DataFrame(rng.integers(5, size=(300, 4)), columns=["blood pressure", "b", "c", "d"])


@parametrize_with_checks([RuleClassifier(), RuleRegressor()])
def test_the_scikit_learn_contract(estimator, check):
    check(estimator)


def test_pipelines_grid_searches_and_pickles(X):
    pipeline = make_pipeline(StandardScaler(), RuleClassifier(random_state=0))
    search = GridSearchCV(pipeline, {"ruleclassifier__max_conditions": [1, 2]}, cv=2).fit(X, X.b > X.c)
    assert search.best_params_ == {"ruleclassifier__max_conditions": 2}
    assert pickle.loads(pickle.dumps(search)).score(X, X.b > X.c) > 0.85


@pytest.mark.parametrize(
    ("no", "yes", "printed"),
    [("well", "ill", '"well"'), (False, True, "True"), (2, 7, "7")],
)
def test_labels_come_back_as_they_were_given(X, no, yes, printed):
    y = pd.Series(np.where(X.b >= 3, yes, no), name="status")
    model = fit(X, y)
    assert model.predict(X).tolist() == y.tolist()
    assert model.score(X, y) == 1
    assert re.match(
        rf"status = {printed} \(\S+\) if b {'<= 2' if yes == 'ill' else '>= 3'}, otherwise", model.rule_
    )


def test_a_rare_outcome_is_predicted_as_the_most_probable_class(rng):
    X = pd.DataFrame(rng.integers(2, size=(5000, 5)))
    model = fit(X, rng.random(5000) < 0.01 + 0.05 * X[3])
    assert model.features_ == [3]
    assert not model.predict(X).any()
    assert model.predict_proba(X).argmax(axis=1).tolist() == [0] * 5000


def test_columns_keep_their_names_and_are_matched_by_them(X):
    y = X["blood pressure"] >= 2
    model = fit(X, y)
    assert model.features_ == ["blood pressure"]
    assert "`blood pressure` >= 2" in model.rule_
    assert (
        model.score(X.iloc[:, ::-1], y)
        == model.score(X[["blood pressure"]], y)
        == model.score(X.to_numpy(), y)
        == 1
    )
    with pytest.raises(InputError, match="did you mean 'Blood pressure'"):
        model.predict(X.rename(columns=str.capitalize))


def test_a_cut_in_the_seventh_digit_is_printed_in_full(rng):
    X = pd.DataFrame({"dose": 1 + rng.integers(40, size=300) * 1e-7})
    y = X.dose > 1 + 17.5e-7
    cut = float(re.search(r"dose >= ([\d.]+)", fit(X, y).rule_)[1])
    assert (X.dose >= cut).tolist() == y.tolist()


def test_nullable_and_polars_columns_equal_their_plain_forms(X, rng):
    plain = pd.DataFrame(
        {"n": X.b.where(rng.random(300) > 0.1), "flag": X.c > 1, "text": X.d.map("abcde".__getitem__)}
    )
    plain.loc[:9, "text"] = None
    y = (plain.n >= 2) & plain.flag & (plain.text != "a")
    expected = fit(plain, y)
    for same in (plain.astype({"n": "Int64", "flag": "boolean", "text": "string"}), pl.from_pandas(plain)):
        assert fit(same, y).rule_ == expected.rule_
        assert expected.score(same, y) == 1


def test_the_order_of_an_ordered_categorical_is_used(X):
    scale = ["never", "rarely", "sometimes", "often", "always"]
    model = fit(pd.DataFrame({"drinks": pd.Categorical.from_codes(X.b, scale, ordered=True)}), X.b >= 2)
    assert 'drinks in {"sometimes", "often", "always"}' in model.rule_
    assert model.fit_.front[model.fit_.chosen].size == 1


def test_cuts_on_dates_print_as_dates(rng):
    X = pd.DataFrame({"seen": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(60, size=400), "D")})
    model = fit(X, X.seen >= "2020-02-03")
    assert "seen >= 2020-02-03," in model.rule_
    assert model.predict(pd.DataFrame({"seen": ["2020-02-02", "2020-02-03", None]})).tolist() == [
        False,
        True,
        False,
    ]


def test_rows_are_paired_by_position(X):
    y = pd.Series((X.b >= 3).to_numpy(), index=X.index[::-1])
    assert fit(X.set_axis([7] * 300), y).features_ == ["b"]


def test_a_new_gap_or_answer_fails_its_test(X):
    X["drug"] = X.c.map("abcde".__getitem__)
    model = fit(X[["b", "drug"]], (X.b >= 2) & (X.drug == "a"))
    new = pd.DataFrame({"b": [4, np.nan, 4, 4, 4], "drug": ["a", "a", None, "unheard of", " A"]})
    assert model.predict(new).tolist() == [True, False, False, False, True]


def test_tiny_classes_and_useless_columns_are_reported(X):
    y = np.where(X.b >= 3, "yes", "no").astype(object)
    y[0] = "maybe"
    model = fit(X.assign(same=1, blank=np.nan, name=[f"person {n}" for n in range(300)]), y)
    assert model.features_ == ["b"]
    assert model.fit_.notes == (
        "Left out 'same': it has one value.",
        "Left out 'blank': it is empty.",
        "Left out 'name': it looks like an identifier or free text.",
        "Too few rows to estimate a rule for these classes: 'maybe'.",
    )


@pytest.mark.parametrize("step", [1, 7])
def test_a_row_number_is_not_the_finding(X, step, rng):
    X["row"], y = 1001 + step * np.arange(300), np.arange(300) >= 120
    assert fit(X, y).features_ == []
    training = rng.permutation(300)[:240]
    assert fit(X.iloc[training], y[training]).features_ == []


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("patient_id", np.arange(300) ** 2),
        ("MRN", np.r_[0:150:1, 9000:1000000:6607][:300]),
        ("n", np.r_[1:61, 1:61, 1:181]),
    ],
)
def test_identifiers_with_wide_steps_or_restarts_are_left_out(X, name, values):
    model = fit(X.assign(**{name: values}), np.arange(300) >= 120)
    assert model.features_ == []
    assert model.fit_.notes[0] == f"Left out {name!r}: it looks like a row number or an identifier."


def test_a_year_is_not_a_row_number():
    X = pd.DataFrame({"Year": np.arange(1940, 2020)})
    assert fit(X, X.Year >= 1975).established_ == ["Year"]


@pytest.mark.parametrize("measurements", [3, 30])
def test_visits_without_an_identifier_count_as_one_person(rng, measurements):
    person = np.repeat(np.arange(60), 6)
    X = pd.DataFrame(rng.normal(size=(60, measurements)).round(2)[person]).assign(visit=np.tile(range(6), 60))
    model = fit(X, rng.integers(2, size=60)[person])
    assert model.features_ == []
    assert "rows 2, 3, 4, 5 and 296 more" in model.fit_.notes[0]


def test_columns_that_restate_one_another_do_not_make_rows_repeats(rng):
    kilos = rng.integers(50, 100, size=500)
    X = pd.DataFrame(
        {"kilos": kilos, "pounds": kilos * 2.2, "log": np.log(kilos), "other": rng.normal(size=500)}
    )
    assert fit(X, kilos > 70).fit_.notes == ()


def test_a_set_of_answers_is_one_condition(X):
    answers = X.b.map(["Never", "Rarely", "Sometimes", "Often", "None"].__getitem__).where(X.c > 0)
    model = fit(answers.to_frame("drinks"), ~answers.isin(["Never", "None"]))
    assert 'drinks in {"Never", "None"}' in model.rule_
    assert model.fit_.front[model.fit_.chosen].size == 1


def test_rows_pasted_twice_add_no_evidence(rng):
    X, y = pd.DataFrame(rng.normal(size=(60, 400))), rng.integers(2, size=60)
    model = fit(pd.concat([X] * 4), np.tile(y, 4))
    assert model.features_ == []
    assert "equal in all or most columns: rows 61, 62, 63, 64 and 176 more." in model.fit_.notes[0]


def test_people_who_give_the_same_few_answers_are_not_repeats(rng):
    X = pd.DataFrame(rng.integers(2, size=(400, 3)))
    model = fit(X, X[0] ^ X[1])
    assert (sorted(model.features_), model.fit_.notes) == ([0, 1], ())


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda X, y: (X, y * 0), "one class"),
        (lambda X, y: (X, y[:10]), "one value for each of the 300 rows"),
        (lambda X, y: (X, y.where(y.index > 2)), "gaps in 3 rows"),
        (lambda X, y: (X.iloc[:, :0], y), "0 feature"),
        (lambda X, y: (X[:0], y[:0]), "0 sample"),
        (lambda X, y: (X, np.arange(300)), "300 classes; the limit is 100"),
        (lambda X, y: (X.set_axis(list("aabc"), axis=1), y), "two columns are named 'a'"),
        (lambda X, y: (X, y, None, -np.ones(300)), "zero or more"),
    ],
)
def test_bad_input_is_refused_with_its_cause(X, change, message):
    with pytest.raises(InputError, match=message):
        RuleClassifier().fit(*change(X, X.b % 2))


@given(
    st.integers(0, 2**32 - 1),
    st.integers(2, 120),
    st.sampled_from([RuleClassifier, RuleRegressor]),
    st.booleans(),
)
def test_any_small_table_fits_and_survives_saving(tmp_path_factory, seed, rows, kind, adjusted):
    rng = np.random.default_rng(seed)
    pools = [
        [0, 1],
        [1.5, np.nan],
        [np.inf, -np.inf, 0, 1e300],
        ["a", "A", "", None],
        [True, None],
        np.arange(40) / 7,
    ]
    pools.append(pd.to_datetime(["1900-01-01 00:00:01", "2020-05-05 12:00:00", None]).to_numpy())
    X = pd.DataFrame(
        {
            f"c{n}": rng.choice(np.array(pools[n]), rows)
            for n in rng.permutation(len(pools))[: rng.integers(1, 7)]
        }
    )
    y = np.append([0, 1], (pd.factorize(X.iloc[:, 0])[0] % rng.integers(2, 4))[2:])
    model = kind(covariates=[X.columns[-1]] if adjusted else None, random_state=0)
    model.fit(X, y, groups=rng.integers(rows, size=rows) if seed % 3 == 0 else None)
    path = tmp_path_factory.mktemp("models") / "model.json"
    model.save(path)
    assert np.isfinite(model.predict(X)).all()
    assert load(path).predict(X).tolist() == model.predict(X).tolist()
