"""Any table as numbers without gaps, for the models that need them."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from evosift.data.encoding import OneHot, gapless
from evosift.data.table import Table, as_frame
from evosift.errors import InputError
from evosift.selection.column_choices import refuse_moved_columns, unchecked_names


class Encoder(TransformerMixin, BaseEstimator):
    """Turn unordered answers into 0/1 columns, and fill other gaps with the training rows' median."""

    def fit(self, X: Any, y: Any = None) -> Self:
        frame = as_frame(X)
        if frame.empty:
            unit = "feature" if len(frame) else "sample"
            raise InputError(f"X has 0 {unit}(s) (shape={frame.shape}) while a minimum of 1 is required.")
        validate_data(self, X, skip_check_array=True)
        self._unchecked_names = unchecked_names(X)
        table = Table.from_frame(frame)
        self.columns_, self.one_hot_ = table.columns, OneHot.fit(table)
        self.medians_ = np.median(gapless(self.one_hot_.transform(table))[0], axis=0)
        return self

    def transform(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        frame = as_frame(X)
        validate_data(self, X, skip_check_array=True, reset=False)
        refuse_moved_columns(self._unchecked_names, X)
        frame = frame.set_axis([column.name for column in self.columns_], axis=1)
        numbers = self.one_hot_.transform(Table.matching(frame, self.columns_))
        return np.where(np.isnan(numbers), self.medians_, numbers)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        check_is_fitted(self)
        names, encoder = [], self.one_hot_
        for owner, marks, category in zip(
            encoder.owners, encoder.is_indicator, encoder.categories, strict=True
        ):
            column = self.columns_[owner]
            ending = (
                ""
                if not marks
                else " is missing"
                if np.isnan(category)
                else f" = {column.levels[int(category)]}"
            )
            names.append(f"{column.name}{ending}")
        return np.array(names, object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.sparse = True
        return tags
