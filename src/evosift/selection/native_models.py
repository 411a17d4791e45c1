"""Which scikit-learn estimators have a native model, and under which settings it gives their scores."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge, RidgeClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler
from sklearn.utils import get_tags

from evosift.selection.logistic import Logistic
from evosift.selection.moments import FullGaussian, LeastSquares, NaiveGaussian, PooledGaussian
from evosift.selection.neighbours import NeighbourVote

Predictor = Callable[[np.ndarray], np.ndarray]
"""Population -> outputs shaped (target, individual, test row)."""


@dataclass(frozen=True)
class NativeModel:
    build: Callable[[Any, np.ndarray, np.ndarray, np.ndarray], Predictor]
    outputs: Literal["shares", "log_posteriors", "margins"]
    free: tuple[str, ...]
    """Parameters that may differ from their defaults."""
    choices: tuple[tuple[str, Any], ...] = ()
    """Other (parameter, value) pairs that it reproduces."""


_NEIGHBOURS = NativeModel(
    NeighbourVote,
    "shares",
    ("n_neighbors", "algorithm", "leaf_size", "n_jobs"),
    (("weights", "distance"), ("metric", "euclidean")),
)
_RIDGE = NativeModel(
    LeastSquares, "margins", ("alpha", "copy_X", "random_state"), (("solver", "cholesky"), ("solver", "svd"))
)
_NATIVE_MODELS = {
    KNeighborsClassifier: _NEIGHBOURS,
    KNeighborsRegressor: _NEIGHBOURS,
    GaussianNB: NativeModel(NaiveGaussian, "log_posteriors", ("var_smoothing",)),
    LinearDiscriminantAnalysis: NativeModel(PooledGaussian, "log_posteriors", ("store_covariance",)),
    QuadraticDiscriminantAnalysis: NativeModel(
        FullGaussian, "log_posteriors", ("reg_param", "tol", "store_covariance")
    ),
    LinearRegression: NativeModel(LeastSquares, "margins", ("copy_X", "n_jobs")),
    LogisticRegression: NativeModel(
        Logistic, "log_posteriors", ("C", "max_iter", "tol", "random_state", "n_jobs")
    ),
    Ridge: _RIDGE,
    RidgeClassifier: _RIDGE,
}
_ADDITIVE = (
    GaussianNB,
    LinearDiscriminantAnalysis,
    LinearRegression,
    LogisticRegression,
    Ridge,
    RidgeClassifier,
)
_COLUMN_BY_COLUMN = (StandardScaler, MinMaxScaler, MaxAbsScaler, RobustScaler, SimpleImputer)


def native_model_for(model: Any) -> NativeModel | None:
    """The native model for exactly this class and these settings; a subclass may behave otherwise."""
    native = _NATIVE_MODELS.get(type(model))
    if native is None:
        return None
    defaults = vars(type(model)())
    for name, value in model.get_params(deep=False).items():
        plain = value is None or np.isscalar(value)
        if not (
            plain and (name in native.free or value == defaults[name] or (name, value) in native.choices)
        ):
            return None
    return native


def split_preparation(estimator: Any) -> tuple[list[Any], Any]:
    """A pipeline's leading steps that treat each column alone, and the rest of it."""
    if type(estimator) is not Pipeline:
        return [], estimator
    steps = [step for _, step in estimator.steps]
    count = 0
    while count < len(steps) - 1 and type(steps[count]) in _COLUMN_BY_COLUMN:
        if getattr(steps[count], "add_indicator", False):
            break
        count += 1
    return steps[:count], steps[-1] if count == len(steps) - 1 else estimator[count:]


def linearised(estimator: Any) -> Any:
    """For a native logistic regression, its quadratic approximation about zero; otherwise None."""
    steps, model = split_preparation(estimator)
    if type(model) is not LogisticRegression or native_model_for(model) is None:
        return None
    # The loss has a curvature of a quarter there.
    return make_pipeline(*steps, RidgeClassifier(alpha=4 / model.C))


def is_additive(estimator: Any) -> bool:
    """Whether the model is known to add up one effect for each column."""
    return isinstance(split_preparation(estimator)[1], _ADDITIVE)


def may_take_anything(estimator: Any) -> bool:
    """Whether the estimator has steps of its own that might encode text or fill gaps."""
    return isinstance(split_preparation(estimator)[1], Pipeline)


def may_take_gaps(estimator: Any) -> bool:
    # A pipeline's own tag says no, even when it starts with an imputer.
    steps, rest = split_preparation(estimator)
    imputes = any(isinstance(step, SimpleImputer) for step in steps)
    return imputes or may_take_anything(estimator) or get_tags(rest).input_tags.allow_nan
