"""Turning the axes before columns are selected or weighted."""

from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from evosift.parameters import StrOptions, check_parameters

KINDS = StrOptions({"pca", "lda", "both"})


class Rotation(TransformerMixin, BaseEstimator):
    """Centre the rows and rotate them, keeping every distance between training rows.

    Parameters
    ----------
    kind : {"pca", "lda", "both"}
        Principal axes; the discriminants first, completed to an orthonormal basis; or one and then the other.
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {"kind": [KINDS]}

    def __init__(self, kind: str = "pca") -> None:
        self.kind = kind

    def fit(self, X: Any, y: Any = None) -> Self:
        check_parameters(self)
        if self.kind == "pca":
            X = validate_data(self, X, dtype=np.float64, ensure_min_samples=2)
        else:
            X, y = validate_data(self, X, y, dtype=np.float64, ensure_min_samples=2)
        self.mean_ = X.mean(axis=0)
        axes = np.eye(X.shape[1]) if self.kind == "lda" else PCA(svd_solver="full").fit(X).components_.T
        if self.kind != "pca":
            discriminants = LinearDiscriminantAnalysis().fit((X - self.mean_) @ axes, y).scalings_
            axes = axes @ np.linalg.qr(discriminants, mode="complete").Q
        self.axes_ = axes
        return self

    def transform(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return (validate_data(self, X, dtype=np.float64, reset=False) - self.mean_) @ self.axes_

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        check_is_fitted(self)
        prefix = "pca" if self.kind == "pca" else "lda"
        return np.array([f"{prefix}{axis}" for axis in range(self.axes_.shape[1])], object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = self.kind != "pca"
        return tags
