"""The models that `evosift select` offers, and a selector that lets them read text columns."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from evosift.data.encoding import indicators
from evosift.data.table import Table
from evosift.errors import InputError
from evosift.estimators.objectives import Objective
from evosift.estimators.selector import GeneticSelector
from evosift.selection.cross_validation import CrossValidation
from evosift.selection.folds import Rows
from evosift.selection.wrapper import Spread


def build_model(name: str, *, numeric: bool, gaps: bool, seed: int) -> Pipeline:
    """The named model, on standardised columns whose gaps are filled by their medians."""
    trees = {"min_samples_leaf": 5, "random_state": seed}
    classifier, regressor = {
        "knn": (KNeighborsClassifier(), KNeighborsRegressor()),
        "linear": (RidgeClassifier(), Ridge()),
        # A 0/1 column is often constant within a class, and unsmoothed would overrule all the others.
        "bayes": (GaussianNB(var_smoothing=0.05), None),
        "lda": (LinearDiscriminantAnalysis(), None),
        "qda": (QuadraticDiscriminantAnalysis(reg_param=0.05), None),
        "logistic": (LogisticRegression(max_iter=1000), None),
        "svm": (SVC(), None),
        "tree": (DecisionTreeClassifier(**trees), DecisionTreeRegressor(**trees)),
        "forest": (RandomForestClassifier(25, **trees), RandomForestRegressor(25, **trees)),
    }[name]
    model = regressor if numeric else classifier
    if model is None:
        raise InputError(f"the model {name!r} needs classes; for a number use knn, linear, tree or forest")
    filling = [SimpleImputer(strategy="median", keep_empty_features=True)] if gaps else []
    return make_pipeline(*filling, StandardScaler(), model)


class EncodingSelector(GeneticSelector):
    """Shows the model a text column as 0/1 columns, which go in or out together and count as one."""

    def _objective(self, table: Rows, training: CrossValidation, rng: Generator) -> Objective:
        numbers, owners = indicators(Table.from_frame(table.X))
        objective = super()._objective(replace(table, X=np.ascontiguousarray(numbers)), training, rng)
        return replace(objective, scorer=Spread(objective.scorer, owners), guide=None)
