"""Any table-like input as a pandas DataFrame."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from evosift.errors import InputError
from evosift.io.settings import check_size


def as_frame(X: Any) -> pd.DataFrame:
    """Accept pandas, polars, Arrow or anything array-like. Unnamed columns become x0, x1 and so on."""
    if isinstance(X := materialised(X), pd.DataFrame):
        return X
    if has_column_names(X):
        return pd.DataFrame({name: _foreign_column(X[name]) for name in X.columns})
    if len(getattr(X, "shape", ())) == 2:
        check_size(*X.shape)
    array = X.toarray() if hasattr(X, "toarray") else np.asarray(X, object if isinstance(X, list) else None)
    if array.ndim != 2:
        raise InputError(
            f"Expected a 2D array of rows and columns, got {array.ndim}D. "
            "Reshape your data with X.reshape(-1, 1) for one column, or X.reshape(1, -1) for one row."
        )
    return pd.DataFrame(array, columns=unnamed(array.shape[1]), copy=False)


def materialised(X: Any) -> Any:
    """What scikit-learn can index: a lazy frame collected, Arrow as pandas, and masked cells as gaps."""
    if isinstance(X, pa.Table | pa.RecordBatch):
        return X.to_pandas(date_as_object=False)
    if isinstance(X, np.ma.MaskedArray):
        if not np.ma.is_masked(X):
            return X.data
        return np.where(X.mask, np.nan, X.data if X.dtype.kind in "biuf" else X.data.astype(object))
    return X.collect() if hasattr(type(X), "collect_schema") and hasattr(type(X), "collect") else X


def unnamed(columns: int) -> list[str]:
    return [f"x{position}" for position in range(columns)]


def has_column_names(X: Any) -> bool:
    # Asking a lazy frame itself would run its query plan.
    return hasattr(type(X), "columns") or hasattr(X, "columns")


def _foreign_column(cells: Any) -> Any:
    # Going through NumPy loses only the order of polars's ordered type.
    if type(cells.dtype).__name__ == "Enum":
        return pd.Categorical(cells.to_list(), cells.dtype.categories.to_list(), ordered=True)
    return cells.to_numpy()
