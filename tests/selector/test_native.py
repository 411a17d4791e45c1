"""The native scorers give scikit-learn's own scores."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist
from sklearn.datasets import make_classification, make_regression
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge, RidgeClassifier
from sklearn.model_selection import KFold, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, Normalizer, StandardScaler

from evosift.selection.folds import Rows
from evosift.selection.metrics import SCORERS
from evosift.selection.native import NativeScorer
from evosift.selection.neighbours import Neighbours
from evosift.selection.wrapper import model_scorer

CLASSIFIERS = [
    KNeighborsClassifier(),
    KNeighborsClassifier(4, weights="distance"),
    GaussianNB(),
    LinearDiscriminantAnalysis(),
    QuadraticDiscriminantAnalysis(),
    QuadraticDiscriminantAnalysis(reg_param=0.2),
    RidgeClassifier(alpha=3),
]
REGRESSORS = [
    LinearRegression(),
    Ridge(alpha=20),
    KNeighborsRegressor(3),
    KNeighborsRegressor(weights="distance"),
]
CV = KFold(2, shuffle=True, random_state=0)


def classes(count=2, columns=7):
    X, y = make_classification(120, columns, n_informative=4, n_redundant=0, n_classes=count, random_state=1)
    return X * np.geomspace(0.1, 300, columns) + 50, y


def masks(columns, count=4):
    drawn = np.random.default_rng(0).random((count, columns)) < min(0.5, 8 / columns)
    drawn[:, 1] |= ~drawn.any(axis=1)
    return drawn


def own_scores(model, X, y, scoring, cv):
    try:
        return cross_val_score(model, X, y, scoring=scoring, cv=cv, error_score="raise")
    except np.linalg.LinAlgError:
        return np.full(cv.get_n_splits(), np.nan)


def assert_same_scores(model, X, y, scoring=None, population=None, cv=CV):
    population = masks(X.shape[1]) if population is None else population
    weighing = population.dtype != bool
    scorer = model_scorer(model, scoring, Rows(X, y), list(cv.split(X)), weighing=weighing)
    assert isinstance(scorer, NativeScorer)
    ours = np.transpose([scorer(population, fold) for fold in range(scorer.folds)])
    theirs = [own_scores(model, X * row if weighing else X[:, row], y, scoring, cv) for row in population]
    np.testing.assert_allclose(ours, theirs, rtol=1e-6, atol=1e-9)


@pytest.mark.parametrize("scoring", [None, "neg_log_loss", "roc_auc_ovr"])
@pytest.mark.parametrize("count", [2, 3])
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_logistic_regression_even_where_it_stops_early(count, scoring):
    X, y = classes(count)
    assert_same_scores(make_pipeline(StandardScaler(), LogisticRegression(C=0.3)), X, y, scoring)
    assert_same_scores(LogisticRegression(max_iter=8), X, y, scoring)


@pytest.mark.parametrize("model", CLASSIFIERS, ids=repr)
@pytest.mark.parametrize("count", [2, 3])
def test_classifiers(model, count):
    X, y = classes(count)
    assert_same_scores(model, X, np.array(["b", "c", "a"])[y])
    smooth = "f1_macro" if isinstance(model, RidgeClassifier) else "neg_log_loss"
    assert_same_scores(make_pipeline(StandardScaler(), model), X, y, smooth)
    if count == 2:
        assert_same_scores(model, X, y, "roc_auc")


@pytest.mark.parametrize("model", REGRESSORS, ids=repr)
def test_regressors(model):
    X, y = make_regression(90, 7, noise=20, bias=1000, random_state=0)
    assert_same_scores(model, X + 100, y)
    assert_same_scores(make_pipeline(MinMaxScaler(), model), X, y)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("scoring", SCORERS)
def test_every_scorer(scoring):
    scorer = SCORERS[scoring]
    X, y = classes(2 if scorer.two_classes else 3)
    assert_same_scores(Ridge() if scorer.reads == "numbers" else KNeighborsClassifier(), X, y, scoring)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("model", [*CLASSIFIERS[2:], LinearRegression()], ids=repr)
def test_constant_copied_and_telltale_columns(model):
    X, y = classes()
    X[:, 0], X[:, 2], X[:, 3] = 0.5, X[:, 1], y
    population = np.array([[1, 1, 0, 0, 1, 0, 0], [0, 1, 1, 0, 0, 1, 0], [0, 0, 0, 1, 1, 0, 0]], bool)
    assert_same_scores(model, X, y, population=population)


@pytest.mark.parametrize("model", [LinearDiscriminantAnalysis(), RidgeClassifier(), CLASSIFIERS[5]], ids=repr)
def test_wide_tables(model):
    assert_same_scores(model, *classes(columns=700))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("model", [KNeighborsClassifier(), GaussianNB(), RidgeClassifier()], ids=repr)
def test_a_class_that_the_training_rows_lack(model):
    X, y = classes()
    y = y + 1
    y[:3] = 0
    assert_same_scores(model, X, y, "f1_macro", cv=KFold(2))


def test_gaps_behind_an_imputer():
    X, y = classes()
    X[::7, ::2] = np.nan
    assert_same_scores(make_pipeline(SimpleImputer(), StandardScaler(), GaussianNB()), X, y, "neg_log_loss")


def test_column_weights():
    X, y = classes()
    weights = np.random.default_rng(0).random((3, 7)) / X.std(axis=0)
    assert_same_scores(KNeighborsClassifier(weights="distance"), X, y, "neg_log_loss", weights)


class Subclass(GaussianNB):
    pass


@pytest.mark.parametrize(
    ("model", "scoring", "convert"),
    [
        (KNeighborsClassifier(p=1), None, np.asarray),
        (KNeighborsClassifier(), None, csr_array),
        (KNeighborsClassifier(), "average_precision", np.asarray),
        (GaussianNB(priors=np.array([0.9, 0.1])), None, np.asarray),
        (Subclass(), None, np.asarray),
        (LinearDiscriminantAnalysis(solver="lsqr", shrinkage=0.5), None, np.asarray),
        (RidgeClassifier(class_weight="balanced"), None, np.asarray),
        (RidgeClassifier(), "neg_log_loss", np.asarray),
        (Ridge(fit_intercept=False), None, np.asarray),
        (make_pipeline(Normalizer(), GaussianNB()), None, np.asarray),
    ],
    ids=repr,
)
def test_other_settings_take_the_general_path(model, scoring, convert):
    X, y = classes()
    assert not isinstance(model_scorer(model, scoring, Rows(convert(X), y), list(CV.split(X))), NativeScorer)


@given(
    st.sampled_from([1, 5, 64, 1023, 1024, 1025]),
    st.sampled_from([1, 127, 128, 129]),
    st.integers(1, 9),
    st.integers(1, 7),
)
def test_neighbours_match_a_stable_sort_even_with_ties(rows, queries, columns, k):
    rng = np.random.default_rng(rows + queries + columns)
    train, test = (rng.integers(4, size=(count, columns)) + 1e9 for count in (rows, queries))
    weights, k = rng.integers(3, size=(2, columns)), min(k, rows)
    for found, weight in zip(Neighbours(train, test, k)(weights), weights, strict=True):
        distances = cdist(test * weight, train * weight, "sqeuclidean")
        np.testing.assert_array_equal(found.T, np.argsort(distances, kind="stable")[:, :k])


@pytest.mark.parametrize("model", [LinearDiscriminantAnalysis(), LinearRegression()], ids=repr)
def test_exact_blends_need_no_fit(model, monkeypatch):
    X, y = classes(3)
    X[:, 2] = X[:, 0] - 2 * X[:, 1]
    X[:, 4:] = np.eye(3)[np.arange(len(y)) % 3]
    monkeypatch.setattr("evosift.selection.general.GeneralScorer.__call__", None)
    scoring = "r2" if isinstance(model, LinearRegression) else "neg_log_loss"
    assert_same_scores(model, X, y, scoring, np.tri(7, dtype=bool))
