"""What the selector and the weighter find, and how they are steered."""

import time
from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd
import polars as pl
import pytest
from matplotlib.figure import Figure
from scipy.spatial.distance import pdist
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import ExtraTreeClassifier

from evosift import GeneticSelector, GeneticWeighter, InputError
from evosift.papers.rotation import Rotation
from evosift.search.bitstrings import flip_bits, one_point
from evosift.search.loop import Strategy
from evosift.search.recipe import Recipe
from evosift.search.selection import elitist, roulette

SIMPLE = Strategy(roulette, one_point, partial(flip_bits, rate=0.05), partial(elitist, elite=1), 0.6, True)


def additive(rows=200, columns=14):
    X = np.random.default_rng(1).normal(size=(rows, columns))
    return X, (X[:, 1] + X[:, 3] > 0).astype(int)


def parity(rows=500, columns=40):
    X = np.random.default_rng(2).normal(size=(rows, columns))
    return X, (X[:, 3] > 0) ^ (X[:, 7] > 0) ^ (X[:, 11] > 0)


def picks(selector):
    return selector.get_support(indices=True).tolist()


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"estimator": KNeighborsClassifier()},
        {"estimator": KNeighborsClassifier(p=1), "cv": 2},
        {"fitness": "mutual_information"},
    ],
    ids=repr,
)
def test_columns_that_only_matter_together_are_found(settings):
    assert picks(GeneticSelector(**settings, random_state=0).fit(*parity())) == [3, 7, 11]


@pytest.mark.parametrize("fitness", [None, "mutual_information", "relief", "counter_propagation"])
def test_filters_read_text_and_gaps(fitness):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"n": rng.normal(size=300), "job": rng.choice(list("abcd"), 300), "m": rng.random(300)}
    )
    y = frame["job"].isin(["a", "c"])
    frame.loc[::20, ["n", "job"]] = None
    assert GeneticSelector(fitness=fitness, random_state=0).fit(
        frame, y
    ).get_feature_names_out().tolist() == ["job"]


def test_the_evidence_says_when_there_is_nothing():
    X, y = additive()
    y = np.random.default_rng(0).permutation(y)
    with pytest.warns(UserWarning, match="Nothing found"):
        assert GeneticSelector(random_state=0).fit_transform(X, y).shape[1] == 1
    assert GeneticSelector(min_features=0, random_state=0).fit_transform(X, y).shape[1] == 0


def test_a_regressor_gets_its_causes():
    X, _ = additive(columns=30)
    y = X[:, :3] @ [3, 2, 1] + np.random.default_rng(0).normal(size=len(X))
    found = picks(GeneticSelector(LinearRegression(), random_state=0).fit(X, y))
    assert found[:3] == [0, 1, 2]
    assert len(found) < 10


@pytest.mark.parametrize("model", [QuadraticDiscriminantAnalysis(), LogisticRegression()], ids=repr)
def test_reported_scores_are_the_estimators_own(model):
    X, y = additive(columns=8)
    frame = pd.DataFrame(X, columns=list("abcdefgh"))
    selector = GeneticSelector(model, random_state=0).fit(frame, y)
    front = selector.pareto_front_
    own = [cross_val_score(model, frame[names], y).mean() for names in front["features"]]
    np.testing.assert_allclose(front["score"], own)
    assert (front[["size", "score"]].diff().dropna() > 0).all(axis=None)
    assert selector.best_score_ == pytest.approx(cross_val_score(model, selector.transform(frame), y).mean())


def test_exhaustive_search_finds_the_optimum():
    X, y = additive(60, 7)
    y[::4] ^= 1
    subsets = [list(subset) for size in (1, 2) for subset in combinations(range(7), size)]
    best = max(cross_val_score(GaussianNB(), X[:, subset], y, cv=2).mean() for subset in subsets)
    selector = GeneticSelector(GaussianNB(), cv=2, strategy="exhaustive", max_features=2, tolerance=0).fit(
        X, y
    )
    assert (selector.n_evaluations_, selector.best_score_) == (28, pytest.approx(best))
    with pytest.raises(InputError, match="at most"):
        GeneticSelector(GaussianNB(), strategy="exhaustive").fit(*additive(columns=40))


def test_limits_fixed_columns_and_groups_hold_together():
    X, y = additive()
    frame = pd.DataFrame(X).add_prefix("c")
    selector = GeneticSelector(
        GaussianNB(),
        fixed_features=["c0"],
        feature_groups={"pair": ["c1", "c9"]},
        min_features=5,
        max_features=6,
        random_state=0,
    )
    found = picks(selector.fit(frame, y))
    assert {0, 1, 3, 9} < set(found)
    assert 5 <= len(found) <= 6


@pytest.mark.parametrize("scale", [1, 0.37])
def test_weights_decide_which_rows_matter(scale):
    X, y = additive(columns=4)
    late = np.arange(len(y)) % 3 == 0
    y = np.where(late, X[:, 0] > 0, X[:, 2] > 0)
    selector = GeneticSelector(make_pipeline(StandardScaler(), GaussianNB()), max_features=1)
    assert picks(selector.fit(X, y)) == [2]
    assert picks(selector.fit(X, y, sample_weight=scale * (1 + 8 * late))) == [0]


@pytest.mark.parametrize("search", [GeneticSelector, GeneticWeighter])
@pytest.mark.parametrize("model", [KNeighborsClassifier(), ExtraTreeClassifier()], ids=repr)
def test_a_seed_gives_one_result_at_any_n_jobs(search, model):
    X, y = additive(80, 9)
    state = np.random.get_state()[1].copy()  # noqa: NPY002
    one, two = (search(model, cv=3, generations=2, n_jobs=jobs, random_state=3).fit(X, y) for jobs in (1, 2))
    np.testing.assert_array_equal(one.transform(X), two.transform(X))
    pd.testing.assert_frame_equal(one.history_, two.history_)
    np.testing.assert_array_equal(np.random.get_state()[1], state)  # noqa: NPY002


def test_generations_patience_and_callback():
    def last(**settings):
        return GeneticSelector(GaussianNB(), random_state=0, **settings).fit(*additive()).history_.iloc[-1]

    assert last(generations=30)["generation"] == 30
    assert last(generations=30, patience=2)["generation"] < 30
    assert last(generations=30, callback=lambda record: record["generation"] == 3)["generation"] == 3


def test_max_time_returns_the_best_so_far():
    def slowly(model, X, y):
        time.sleep(0.01)
        return model.score(X, y)

    selector = GeneticSelector(GaussianNB(), scoring=slowly, max_time=0.01).fit(*additive())
    assert (selector.n_evaluations_, selector.support_.sum()) == (1, 1)


def test_verbose_draws_on_standard_error(capsys):
    GeneticSelector(GaussianNB()).fit(*additive())
    assert capsys.readouterr() == ("", "")
    GeneticSelector(GaussianNB(), verbose=1).fit(*additive())
    out, err = capsys.readouterr()
    assert (out, "100%" in err) == ("", True)


def test_a_recipe_runs_as_written():
    seen = []

    def count_bits(X, y, rng):
        return lambda masks: seen.append(masks) or masks.sum(axis=1)

    recipe = Recipe(SIMPLE, density=0.25)
    selector = GeneticSelector(
        fitness=count_bits, strategy=recipe, population_size=20, generations=5, random_state=0
    )
    selector.fit(*additive(columns=200))
    assert seen[0].mean() == pytest.approx(0.25, abs=0.03)
    assert (len(seen), selector.support_.sum()) == (6, max(masks.sum(axis=1).max() for masks in seen))


def test_a_recipe_spells_weights_in_bits():
    np.testing.assert_allclose(
        Recipe(SIMPLE, bits=2, high=9).weights(np.array([[0, 1, 1, 0, 1, 1]])), [[3, 6, 9]]
    )
    weighter = GeneticWeighter(KNeighborsClassifier(), strategy=Recipe(SIMPLE, bits=2, high=9), generations=2)
    assert set(weighter.fit(*additive()).weights_) <= {0, 3, 6, 9}


def test_weights_help_knn_on_new_rows_whatever_the_units():
    X, y = additive(600)
    X *= np.geomspace(0.01, 100, X.shape[1])
    plain = make_pipeline(StandardScaler(), KNeighborsClassifier())
    weighter = GeneticWeighter(plain, random_state=0)
    weighted = make_pipeline(weighter, KNeighborsClassifier()).fit(X[:300], y[:300])
    assert weighted.score(X[300:], y[300:]) > plain.fit(X[:300], y[:300]).score(X[300:], y[300:]) + 0.08
    assert set(np.argsort(weighter.weights_)[-2:]) == {1, 3}


@pytest.mark.parametrize("kind", ["pca", "lda", "both"])
def test_a_rotation_keeps_distances(kind):
    X, y = additive(50, 5)
    turned = Rotation(kind).fit_transform(X, y)
    np.testing.assert_allclose(pdist(turned), pdist(X))
    if kind == "pca":
        assert (np.diff(turned.var(axis=0)) < 0).all()
    else:
        discriminant = LinearDiscriminantAnalysis().fit_transform(X, y)[:, 0]
        assert abs(np.corrcoef(turned[:, 0], discriminant)[0, 1]) == pytest.approx(1)


def test_selection_after_a_rotation():
    selector = GeneticSelector(GaussianNB(), rotation="both", max_features=1).set_output(transform="pandas")
    assert selector.fit_transform(*additive()).columns.tolist() == ["lda0"]


def test_frames_keep_their_library_and_names():
    X, y = additive(columns=4)
    assert GeneticSelector(GaussianNB()).fit_transform(pl.DataFrame(X, list("abcd")), y).columns == ["b", "d"]
    numbered = pd.DataFrame(X, columns=[30, 20, 10, 0])
    kept = GeneticSelector(GaussianNB(), fixed_features=[10]).fit_transform(numbered, y)
    assert kept.columns.tolist() == [20, 10, 0]


def test_grid_search():
    model = make_pipeline(GeneticSelector(GaussianNB(), random_state=0), GaussianNB())
    grid = GridSearchCV(model, {"geneticselector__max_features": [1, 2]}, cv=2).fit(*additive())
    assert picks(grid.best_estimator_[0]) == [1, 3]


def test_plots_show_the_history_and_the_front():
    selector = GeneticSelector(GaussianNB(), random_state=0).fit(*additive())
    left, right = Figure().subplots(1, 2)
    np.testing.assert_array_equal(
        selector.plot_history(left).lines[0].get_ydata(), selector.history_["best_score"]
    )
    assert selector.plot_front(right).lines[-1].get_xydata().tolist() == [
        [selector.support_.sum(), selector.best_score_]
    ]


def test_processes_give_the_result_of_one_job(monkeypatch):
    monkeypatch.setattr("evosift.selection.general._SECONDS_ON_THREADS", -1)
    X = np.random.default_rng(0).normal(size=(80, 6))
    one, two = (
        GeneticSelector(ExtraTreeClassifier(), n_jobs=jobs, random_state=0).fit(X, X[:, 2] > 0)
        for jobs in (1, 2)
    )
    pd.testing.assert_frame_equal(one.pareto_front_, two.pareto_front_)


def test_logistic_regression_gets_its_columns_and_its_own_score():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 40))
    y = 2 * X[:, [3, 17, 30]].sum(axis=1) + rng.logistic(size=600) > 0
    selector = GeneticSelector(LogisticRegression(), random_state=0).fit(X, y)
    assert selector.support_[[3, 17, 30]].all() and selector.support_.sum() < 12
    own = cross_val_score(LogisticRegression(), selector.transform(X), y).mean()
    assert selector.best_score_ == pytest.approx(own)
