"""Other libraries' tables and types act as their pandas equivalents."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.tree import DecisionTreeClassifier

import evosift
from evosift.data.table import Table, as_frame

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.integers(10, size=(120, 3)) / 10, columns=["a", "b", "c"])
Y = (X["b"] >= 0.5).to_numpy()
GRADES = pd.Categorical(["low", "high", None, "mid"], ["low", "mid", "high"], ordered=True)


def assert_same_table(first, second):
    first, second = Table.from_frame(as_frame(first)), Table.from_frame(as_frame(second))
    assert first.columns == second.columns
    np.testing.assert_array_equal(first.values, second.values)


def test_types():
    months = pd.period_range("2020-01", periods=4, freq="M")
    plain = pd.DataFrame({"grade": GRADES, "month": months.to_timestamp(), "x": [0.9, 0.1, np.nan, 7]})
    arrow = pa.table(plain.astype({"x": np.float32}))
    assert_same_table(plain.assign(month=months), plain)
    assert_same_table(arrow, plain)
    assert_same_table(arrow.to_pandas(types_mapper=pd.ArrowDtype), plain)
    assert_same_table(plain.astype({"x": "Float32"}), plain)


def test_masked_cells_are_gaps():
    hidden = RNG.random(X.shape) < 0.2
    masked, gaps = np.ma.array(np.where(hidden, 999, X), mask=hidden), X.mask(hidden).to_numpy()
    assert_same_table(masked, gaps)
    selector = evosift.GeneticSelector(DecisionTreeClassifier(), generations=2, random_state=0).fit(masked, Y)
    np.testing.assert_array_equal(selector.transform(masked), selector.transform(gaps))
    y = np.ma.array(Y.astype(int), mask=hidden[:, 0])
    assert evosift.find(masked, y).rows == y.count()
    with pytest.raises(evosift.InputError, match="gaps"):
        evosift.RuleClassifier().fit(masked, y)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("convert", [pa.table, lambda frame: pl.from_pandas(frame).lazy()])
def test_arrow_tables_and_lazy_frames(convert):
    model = evosift.RuleClassifier(random_state=0).fit(convert(X), Y)
    assert model.features_ == ["b"] and (model.predict(convert(X)) == Y).all()
    assert evosift.find(convert(X), Y).features == ["b"]
    selector = evosift.GeneticSelector(DecisionTreeClassifier(), random_state=0).fit(convert(X), Y)
    assert list(selector.transform(convert(X)).columns) == ["b"]
