import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.stats import multivariate_normal
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.utils.estimator_checks import check_estimator

from evosift import InputError, presets
from evosift.estimators.encoding import Encoder


@pytest.fixture(scope="module")
def blobs():
    X, y = make_classification(400, 8, n_informative=4, n_redundant=0, n_classes=3, random_state=0)
    return X[:300], y[:300], X[300:]


def plain_prediction(classifier, X, y, fresh):
    if classifier == "knn":
        return KNeighborsClassifier(5).fit(X, y).predict(fresh)
    if classifier == "linear":
        return LinearRegression().fit(X, np.eye(3)[y]).predict(fresh).argmax(axis=1)
    classes = [X[y == label] for label in range(3)]
    normals = [multivariate_normal(rows.mean(axis=0), np.cov(rows.T, ddof=0)) for rows in classes]
    return np.argmax(
        [len(rows) * normal.pdf(fresh) for rows, normal in zip(classes, normals, strict=True)], 0
    )


@pytest.mark.parametrize("classifier", ["knn", "bayes", "linear"])
def test_huang_learns_on_40_percent_and_is_scored_on_the_rest(blobs, classifier):
    X, y, fresh = blobs
    model = presets.huang(classifier, "none", generations=5, random_state=0).fit(X, y)
    kept, train = model.weights_.to_numpy() > 0, model.training_rows_
    seen, fresh_seen = ((rows * model.weights_.to_numpy())[:, kept] for rows in (X, fresh))
    test = np.setdiff1d(np.arange(300), train)
    assert len(train) == 120
    assert (model.predict(fresh) == plain_prediction(classifier, seen[train], y[train], fresh_seen)).all()
    hits = plain_prediction(classifier, seen[train], y[train], seen[test]) == y[test]
    assert model.search_.best_score_ == pytest.approx(hits.mean())


def test_huangs_weights_are_ten_bits_from_0_to_10(blobs):
    steps = presets.huang(generations=2, random_state=0).fit(*blobs[:2]).weights_ * 1023 / 10
    assert steps.between(0, 1023).all()
    np.testing.assert_allclose(steps, steps.round())
    assert steps.index[0] == "lda0"


def test_the_rotation_never_sees_the_searchs_testing_rows(blobs):
    X, y, fresh = blobs
    model = presets.huang("knn", "both", random_state=0).set_params(search=None).fit(X, y)
    spoilt = np.where(np.isin(np.arange(300), model.training_rows_)[:, None], X, X[::-1] * 9)
    assert (clone(model).fit(spoilt, y).predict(fresh) == model.predict(fresh)).all()


def test_groups_stay_on_one_side_of_the_split(blobs):
    groups = np.arange(300) // 6
    train = presets.huang(generations=0, random_state=0).fit(*blobs[:2], groups).training_rows_
    assert set(np.bincount(groups[train])) == {0, 6}


def test_the_margin_is_the_mean_lead_of_the_true_class(blobs):
    X, y, _ = blobs
    model = presets.huang("knn", "none", generations=1, margin=0.5, random_state=0).fit(X, y)
    seen, train = X * model.weights_.to_numpy(), model.training_rows_
    test = np.setdiff1d(np.arange(300), train)
    shares = KNeighborsClassifier(5).fit(seen[train], y[train]).predict_proba(seen[test])
    leads = [row[label] - np.delete(row, label).max() for row, label in zip(shares, y[test], strict=True)]
    accuracy = np.mean(shares.argmax(axis=1) == y[test])
    assert model.search_.best_score_ == pytest.approx(accuracy + 0.5 * np.mean(leads))


def test_products_let_a_line_learn_an_interaction():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(600, 3)), columns=list("abc"))
    y = X["a"] * X["b"] > 0
    plain, curved = (
        presets.huang("linear", "none", products=products, random_state=0).fit(X[:400], y[:400])
        for products in (False, True)
    )
    assert "a b" in curved.features_
    assert curved.score(X[400:], y[400:]) > 0.85 > 0.7 > plain.score(X[400:], y[400:])


def test_the_encoder_keeps_what_it_learnt():
    known = pd.DataFrame(
        {"home": ["flat", "flat", "flat", None, None, "house"], "age": [1, 2, 3, 4, 9, None]}
    )
    encoder = Encoder().fit(known)
    fresh = pd.DataFrame({"home": ["house", None, "Flat", "boat"], "age": [np.nan, np.inf, 7, 8]})
    assert encoder.get_feature_names_out().tolist() == ["home = flat", "home is missing", "age"]
    assert encoder.transform(fresh).tolist() == [[0, 0, 3], [0, 1, 3], [1, 0, 7], [0, 0, 8]]
    with pytest.raises(ValueError, match="order"):
        encoder.transform(fresh[["age", "home"]])


@pytest.mark.parametrize(
    "preset",
    [
        lambda: presets.huang("bayes", generations=10, random_state=0),
        lambda: presets.sivakumar(generations=10, random_state=0),
    ],
)
def test_a_preset_takes_text_and_gaps_and_survives_clone_and_pickle(preset):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers(2, size=(300, 6))).add_prefix("q")
    X["home"] = rng.choice(np.array(["flat", "house", None]), 300)
    X["age"] = np.where(rng.random(300) < 0.1, np.nan, rng.integers(3, size=300))
    y = np.where(X["home"] == "flat", "ill", "well")
    model = preset().fit(X[:200], y[:200])
    assert model.score(X[200:], y[200:]) > 0.9
    again = pickle.loads(pickle.dumps(clone(model).fit(X[:200], y[:200])))
    assert (again.predict(X) == model.predict(X)).all()


def test_sivakumar_keeps_columns_that_matter_only_together():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(400, 8))).add_prefix("c")
    model = presets.sivakumar(generations=20, random_state=0).fit(X, X["c2"] * X["c5"] > 0)
    assert model["select"].get_feature_names_out().tolist() == ["c2", "c5"]


@pytest.mark.parametrize(("columns", "density", "size"), [(3, 0.5, 120), (5, 0.5, 480), (3, 0.25, 960)])
def test_equation_5_sets_the_population(columns, density, size):
    assert presets.dehaas_selector(true_features=columns, density=density).population_size == size


@pytest.mark.parametrize(
    "attempt",
    [
        lambda: presets.huang("knn", "ica"),
        lambda: presets.dehaas_selector(density=0),
        lambda: presets.dehaas_selector(true_features=20),
        lambda: presets.huang().fit(np.eye(6), [0, 1] * 3),
        lambda: presets.huang().fit(np.ones((40, 2)), [0, 1] * 20),
        lambda: presets.huang().set_params(classifier="bayes").fit(np.eye(40), [0, 1] * 20),
    ],
)
def test_impossible_settings_are_refused(attempt):
    with pytest.raises(InputError):
        attempt()


@pytest.mark.filterwarnings("ignore:invalid value encountered in cast")
@pytest.mark.parametrize(
    "estimator", [presets.huang("bayes", generations=2), presets.huang("knn", generations=2), Encoder()]
)
def test_scikit_learn_contract(estimator):
    check_estimator(estimator, on_skip=None)
