"""The tables, models and peers of the selector's benchmarks."""

import random
import warnings
from unittest.mock import patch

import numpy as np
import pandas as pd
from mlxtend.feature_selection import SequentialFeatureSelector
from sklearn.base import is_classifier
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge, RidgeClassifier
from sklearn.model_selection import check_cv
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from sklearn_genetic import GAFeatureSelectionCV

from evosift import GeneticSelector
from evosift.data.encoding import gapless
from evosift.selection.folds import Rows
from evosift.selection.wrapper import model_scorer

MODELS = {
    "kNN": make_pipeline(StandardScaler(), KNeighborsClassifier()),
    "naive Bayes": GaussianNB(),
    "QDA": QuadraticDiscriminantAnalysis(reg_param=0.01),
    "LDA": LinearDiscriminantAnalysis(),
    "ridge classifier": make_pipeline(StandardScaler(), RidgeClassifier()),
    "least squares": LinearRegression(),
    "ridge": make_pipeline(StandardScaler(), Ridge()),
    "SVC": make_pipeline(StandardScaler(), SVC()),
    "logistic": make_pipeline(StandardScaler(), LogisticRegression()),
    "boosting": GradientBoostingClassifier(n_estimators=15, random_state=0),
    "network": make_pipeline(StandardScaler(), MLPClassifier(8, max_iter=30, random_state=0)),
    "tree": DecisionTreeClassifier(random_state=0),
}
GENERAL = {"SVC", "tree"}


def load(data, name):
    """A public table as numbers, with its rows shuffled: some files are sorted by outcome."""
    index = pd.read_csv(data / "tables" / "INDEX.csv").set_index("file")
    path = next(data.glob(f"*/{name}.csv*"))
    target = index["outcome_column"].get(path.name, "class")
    frame = pd.read_csv(path).dropna(subset=target).sample(frac=1, random_state=0)
    y = frame.pop(target).to_numpy()
    return gapless(frame)[0], pd.factorize(y)[0] if y.dtype == object else y


def ours(model, X, y, seed):
    return GeneticSelector(model, random_state=seed).fit(X, y).support_


def genetic_opt(model, X, y, seed):
    # This peer draws from the global generators.
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    search = GAFeatureSelectionCV(model, cv=5, population_size=30, generations=20, verbose=False, refit=False)
    with warnings.catch_warnings(action="ignore"):
        return np.array(search.fit(X, y)._hof[0], bool)


def floating(model, X, y, _seed):
    """Floating forward search for the best size. On wide tables it may stop at 20 columns."""
    columns = X.shape[1]
    sizes = (1, columns if columns <= 64 else 20)
    search = SequentialFeatureSelector(model, k_features=sizes, floating=True, cv=5)
    with warnings.catch_warnings(action="ignore"):
        return np.isin(np.arange(columns), search.fit(X, y).k_feature_idx_)


PEERS = {"sklearn-genetic-opt": genetic_opt, "mlxtend": floating}


def with_native_scores(peer, model, X, y, seed):
    """A peer's own search, with its cross-validation answered natively: the same scores, far sooner."""
    splits = list(check_cv(5, y, classifier=is_classifier(model)).split(X, y))
    scorer = model_scorer(model, None, Rows(X, y), splits)

    def scores(_model, numbers, *_, **__):
        mask = np.zeros((1, X.shape[1]), bool)
        mask[0, numbers[0].astype(int)] = True
        return np.array([scorer(mask, fold)[0] if mask.any() else np.nan for fold in range(5)])

    def details(*arguments, **_):
        return {"test_score": scores(*arguments), "fit_time": np.zeros(5), "score_time": np.zeros(5)}

    with (
        patch("mlxtend.feature_selection.utilities.cross_val_score", scores),
        patch("sklearn_genetic.genetic_search.cross_validate", details),
    ):
        # Each cell holds its column's number, so a slice of this table shows which subset is meant.
        return peer(model, np.broadcast_to(np.arange(X.shape[1], dtype=float), X.shape), y, seed)
