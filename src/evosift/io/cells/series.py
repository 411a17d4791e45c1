"""Typed columns in the few plain types that the rest of the package knows."""

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api import types

from evosift.io.cells.quantities import DAY


def plain_series(cells: pd.Series) -> pd.Series:
    """Arrow types become pandas' own, periods their first moments, and short floats doubles."""
    if isinstance(cells.dtype, pd.ArrowDtype):
        cells = pa.array(cells).to_pandas(date_as_object=False, integer_object_nulls=True)
    contents = types.infer_dtype(cells) if cells.dtype == object else None
    if contents == "period" or isinstance(cells.dtype, pd.PeriodDtype):
        return pd.Series(pd.PeriodIndex(cells).to_timestamp())
    if contents in ("timedelta", "timedelta64"):
        return pd.to_timedelta(cells)
    if cells.dtype.kind == "f" and is_short(dtype := getattr(cells.dtype, "numpy_dtype", cells.dtype)):
        return pd.Series(widened(cells.to_numpy(dtype, na_value=np.nan)))
    return cells


def is_short(dtype: object) -> bool:
    return dtype in (np.float32, np.float16)


def widened(values: np.ndarray) -> np.ndarray:
    """By the shortest decimal: a float32 0.9 is 0.9, not 0.89999998."""
    if values.dtype == np.float16:
        return values.astype(str).astype(float)
    decimals = pa.array(values.ravel()).cast(pa.large_string())
    return decimals.cast(pa.float64()).to_numpy().reshape(values.shape)


def in_days(durations: pd.Series) -> np.ndarray:
    return (durations.dt.total_seconds() / DAY).to_numpy(float, na_value=np.nan)
