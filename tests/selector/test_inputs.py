"""Inputs that users bring to the selector, each with its right result."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array, issparse
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.decomposition import PCA
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.model_selection import GroupKFold, TimeSeriesSplit, cross_val_score
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier

from evosift import GeneticSelector, GeneticWeighter, InputError
from evosift.estimators.encoding import Encoder


def table(rows=150, columns=8, causes=(1, 4)):
    X = np.random.default_rng(0).normal(size=(rows, columns))
    return X, (X[:, list(causes)].sum(axis=1) > 0).astype(int)


def chosen(estimator, X, y, fitting=None, **settings):
    selector = GeneticSelector(estimator, random_state=0, **settings).fit(X, y, **(fitting or {}))
    return selector.get_support(indices=True).tolist()


def spy(watch):
    """A classifier that shows `watch` each pair of training and test tables."""

    class Spy(ClassifierMixin, BaseEstimator):
        def fit(self, X, y):
            self.seen_ = X
            return self

        def predict(self, X):
            watch(self.seen_, X)
            return np.zeros(X.shape[0], int)

    return Spy()


def test_a_wide_table_keeps_to_max_features_and_finds_the_causes():
    causes = [5, 700, 1500, 2200, 2999]
    X, y = table(400, 3000, causes)
    found = chosen(RidgeClassifier(), X, y, max_features=10)
    assert len(found) <= 10
    assert set(causes) <= set(found)


def test_no_subset_that_is_ever_tried_exceeds_max_features():
    sizes = []
    chosen(spy(lambda train, _: sizes.append(train.shape[1])), *table(40, 3000), max_features=10, cv=2)
    assert 1 < max(sizes) <= 10


def test_max_features_above_the_columns_is_no_limit():
    assert (
        chosen(RidgeClassifier(), *table(), max_features=50) == chosen(RidgeClassifier(), *table()) == [1, 4]
    )


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"min_features": 12}, "12.* 8 "),
        ({"fixed_features": [0, 1, 2], "max_features": 2}, "3.* 2"),
        ({"min_features": 5, "max_features": 4}, "5.* 4"),
        ({"fixed_features": [0], "feature_groups": [[0, 1, 2]], "max_features": 2}, "3.* 2"),
        ({"feature_groups": [[0, 1, 2, 3], [4, 5, 6, 7]], "max_features": 3}, "1 to 3"),
        ({"fixed_features": [8]}, "position 8.* 8 columns"),
        ({"fixed_features": ["x11"]}, "no column 'x11'"),
        ({"feature_groups": [0, 0, 1]}, "lists of columns"),
        ({"fitness": "relief"}, "not both"),
        ({"scoring": "acuracy"}, "acuracy"),
        ({"population_size": 1}, "population_size"),
        ({"rotation": "pca", "fixed_features": [0]}, "rotation"),
    ],
)
def test_impossible_settings_are_refused_before_any_search(settings, message):
    calls = []
    with pytest.raises(ValueError, match=message):
        chosen(spy(lambda *_: calls.append(1)), *table(), **settings)
    assert not calls


@pytest.mark.parametrize("cv", [GroupKFold(4), 5], ids=repr)
@pytest.mark.parametrize("routed", [False, True])
def test_no_group_is_on_both_sides(cv, routed):
    groups, shared = np.arange(60) % 12, []
    X, y = groups[:, None] + [0, 0.1, 0.2], table(60)[1]
    selector = GeneticSelector(spy(lambda train, test: shared.append(np.isin(test, train).any())), cv=cv)
    with config_context(enable_metadata_routing=routed):
        (make_pipeline(selector, GaussianNB()) if routed else selector).fit(X, y, groups=groups)
    assert shared
    assert not any(shared)


@pytest.mark.parametrize("cv", [TimeSeriesSplit(3), [([0, 1, 2, 3], [8, 9]), ([4, 5, 6], [0, 19])]], ids=repr)
def test_given_folds_serve_every_subset(cv):
    X, y, seen = np.arange(20)[:, None] + np.arange(1, 8) / 10, np.arange(20) % 2, set()
    chosen(spy(lambda train, test: seen.add((tuple(train[:, 0] // 1), tuple(test[:, 0] // 1)))), X, y, cv=cv)
    assert seen == {(tuple(a), tuple(b)) for a, b in (cv if isinstance(cv, list) else cv.split(X))}


def mixed():
    X, _ = table(90, 2, [0])
    colour = pd.Series(["red", "green", "blue"] * 30)
    frame = pd.DataFrame({"a": X[:, 0], "colour": colour, "shop": pd.Categorical(X[:, 1] > 0)})
    return frame, np.where(colour == "green", "yes", "no")


def test_a_pipeline_that_encodes_by_dtype_gets_names_and_types():
    frame, y = mixed()
    text = make_column_selector(dtype_exclude="number")
    model = make_pipeline(
        make_column_transformer((OneHotEncoder(), text), remainder="passthrough"), RidgeClassifier()
    )
    selector = GeneticSelector(model, cv=2).fit(frame, y)
    pd.testing.assert_frame_equal(selector.transform(frame), frame[["colour"]])
    assert make_pipeline(selector, model).fit(frame, y).score(frame, y) == 1


@pytest.mark.parametrize("columns", [["colour", "shop"], [1, 2], slice(1, 3)], ids=repr)
def test_a_transformer_that_names_columns_is_refused(columns):
    model = make_pipeline(make_column_transformer((OneHotEncoder(), columns)), RidgeClassifier())
    with pytest.raises(InputError, match="by dtype"):
        chosen(model, *mixed())


def test_a_transformer_may_name_fixed_columns():
    encoder = make_column_transformer((OneHotEncoder(), ["colour"]), remainder="passthrough")
    assert chosen(make_pipeline(encoder, RidgeClassifier()), *mixed(), fixed_features=["colour"], cv=2) == [1]


def test_higher_wins_when_scores_are_negative():
    assert chosen(GaussianNB(), *table(), scoring="neg_log_loss", max_features=2) == [1, 4]


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_score_that_is_no_number_never_wins(bad):
    def scoring(model, X, y):
        return bad if "b" in X else -1 / (model.score(X, y) + 0.1)

    X, y = table(columns=5)
    found = chosen(GaussianNB(), pd.DataFrame(X, columns=list("abcde")), y, scoring=scoring, cv=2)
    assert 4 in found
    assert 1 not in found


def test_subsets_on_which_the_estimator_fails_never_win():
    assert len(chosen(make_pipeline(PCA(6), GaussianNB()), *table(), cv=2)) >= 6


@pytest.mark.parametrize("search", [GeneticSelector, GeneticWeighter])
def test_when_all_fail_the_estimator_speaks(search):
    X, y = table()
    with pytest.raises(ValueError, match="Negative values"):
        search(MultinomialNB(), cv=2).fit(X, y)
    with pytest.raises(ValueError, match="n_neighbors"):
        search(KNeighborsClassifier(500), cv=2).fit(X, y)


@pytest.mark.parametrize(
    "model", [DecisionTreeClassifier(), make_pipeline(SimpleImputer(), GaussianNB())], ids=repr
)
def test_gaps_pass_through(model):
    X, y = table(columns=4, causes=[2])
    X[::9, 2] = np.nan
    selector = GeneticSelector(model, max_features=1, random_state=0).fit(X, y)
    np.testing.assert_array_equal(selector.transform(X), X[:, [2]])


def test_a_column_is_not_passed_over_for_a_gap_or_for_text():
    X, y = table()
    X[0, 1] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        chosen(make_pipeline(StandardScaler(), KNeighborsClassifier()), X, y)
    with pytest.raises(ValueError, match="could not convert"):
        chosen(LogisticRegression(), *mixed())


def test_sparse_stays_sparse():
    X, y = table()
    X, kinds = csr_array(X * (np.abs(X) > 0.3)), []
    chosen(spy(lambda train, test: kinds.append(issparse(train) and issparse(test))), X, y, cv=2)
    assert set(kinds) == {True}
    kept = GeneticSelector(RidgeClassifier(), max_features=2, cv=2, random_state=0).fit_transform(X, y)
    np.testing.assert_array_equal(kept.toarray(), X[:, [1, 4]].toarray())


@pytest.mark.parametrize(
    "settings",
    [{}, {"estimator": GaussianNB()}, {"estimator": LogisticRegression()}, {"fitness": "mutual_information"}],
    ids=repr,
)
def test_one_column_and_two_identical_ones(settings):
    X, y = table(columns=1, causes=[0])
    assert GeneticSelector(**settings, random_state=0).fit(X, y).support_.tolist() == [True]
    assert GeneticSelector(**settings, random_state=0).fit(np.tile(X, 2), y).support_.sum() == 1


def test_knn_with_many_ties():
    rng = np.random.default_rng(0)
    X = rng.integers(2, size=(400, 12))
    y = X[:, 0] ^ X[:, 5] ^ (rng.random(400) < 0.05)
    first, second = (GeneticSelector(KNeighborsClassifier(), random_state=0).fit(X, y) for _ in range(2))
    pd.testing.assert_frame_equal(first.pareto_front_, second.pareto_front_)
    assert first.get_support(indices=True).tolist() == [0, 5]
    own = cross_val_score(KNeighborsClassifier(), first.transform(X), y).mean()
    assert first.best_score_ == pytest.approx(own, abs=0.02)


def test_mutual_information_of_awkward_columns():
    rng = np.random.default_rng(0)
    y = rng.random(100_000) < 0.01
    entropy = -sum(share * np.log2(share) for share in (y.mean(), 1 - y.mean()))

    def bits(column):
        return (
            GeneticSelector(fitness="mutual_information", random_state=0).fit(column[:, None], y).best_score_
        )

    noise = rng.normal(size=len(y))
    assert abs(bits(np.ones(len(y)))) < entropy / 10
    assert abs(bits(1e9 + noise)) < entropy / 10
    assert entropy * 0.9 < bits(1e9 + noise + 50 * y) <= entropy + 1e-9
    assert bits(1000 * (noise + 2 * y)) == pytest.approx(bits(noise + 2 * y))


@pytest.mark.parametrize("search", [GeneticSelector, GeneticWeighter])
def test_a_fitted_estimator_is_left_as_it_was(search):
    X, y = table(columns=3, causes=[0])
    model = make_pipeline(StandardScaler(), DecisionTreeClassifier(max_depth=1)).fit(X[:, :2], y)
    before = pickle.dumps(model)
    search(model, cv=2, generations=1).fit(X, y)
    assert pickle.dumps(model) == before


@pytest.mark.parametrize(
    "step",
    [
        GeneticSelector(GaussianNB(), random_state=0),
        GeneticSelector(GaussianNB(), rotation="pca", random_state=0),
        GeneticWeighter(generations=1, random_state=0),
        Encoder(),
    ],
    ids=repr,
)
def test_numbered_columns_in_another_order_are_refused(step):
    X, y = table(columns=3, causes=[0])
    frame = pd.DataFrame(X, columns=[100, 101, 102])
    np.testing.assert_array_equal(step.fit(frame, y).transform(frame), step.transform(X))
    with pytest.raises(InputError, match="102 where it had 100"):
        step.transform(frame.iloc[:, ::-1])
