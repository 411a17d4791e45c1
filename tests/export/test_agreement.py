"""Every form of a model gives the same prediction on every row."""

import csv
import sqlite3
from contextlib import closing
from itertools import count

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st

from evosift.data.table import Column, Table
from evosift.errors import InputError
from evosift.io.settings import ReadOptions
from evosift.io.writing import write_table
from evosift.rules.dialects import DIALECTS
from evosift.rules.expression import Compare, Missing, Not, Variable
from evosift.rules.model import Case, Model, Term
from evosift.rules.printing import format_model
from evosift.rules.python import to_python
from evosift.rules.saving import load_fit, save_fit
from evosift.rules.sql import to_sql
from evosift.study.predicting import predict_table
from tests.export import by_hand
from tests.export.random_models import as_fit, models_with_rows

SQL_TYPES = {"number": "DOUBLE PRECISION", "boolean": "BOOLEAN", "date": "TIMESTAMP"}


def records(frame):
    return frame.astype(object).where(frame.notna(), None).to_dict("records")


def expected(model, frame):
    """The predictions, and the probabilities that SQL should give."""
    table = Table.matching(frame, model.columns)
    if model.classes is None:
        return model.predict(table).tolist(), None
    shares = model.predictions(table)
    labels = [model.classes[place] for place in model.predict(table)]
    return labels, shares[:, 1] if len(model.classes) == 2 else shares.max(axis=1)


def assert_same(found, model, frame):
    """To the bit, but for logarithms, whose last bit differs between libraries and can tip a tie."""
    labels, _ = expected(model, frame)
    if not any(amount.is_logarithmic for amount in model.amounts):
        assert found == labels
    elif model.classes is None:
        assert found == pytest.approx(labels, rel=1e-9, abs=1e-6)
    else:
        shares = np.sort(model.predictions(Table.matching(frame, model.columns)))
        clear = np.flatnonzero(shares[:, -1] - shares[:, -2] > 1e-6)
        assert [found[row] for row in clear] == [labels[row] for row in clear]


def load_rows(connection, model, frame):
    names = ['"' + str(column.name).replace('"', '""') + '"' for column in model.columns]
    types = [SQL_TYPES.get(column.kind, "TEXT") for column in model.columns]
    connection.execute("DROP TABLE IF EXISTS t")
    connection.execute(
        f"CREATE TABLE t (place INTEGER, {', '.join(map(' '.join, zip(names, types, strict=True)))})"
    )
    rows = [
        [place, *(str(cell) if isinstance(cell, pd.Timestamp) else cell for cell in row.values())]
        for place, row in enumerate(records(frame))
    ]
    places = count(1)
    is_numbered = not isinstance(connection, sqlite3.Connection)
    marks = ", ".join(
        f"({', '.join(f'${next(places)}' if is_numbered else '?' for _ in row)})" for row in rows
    )
    connection.execute(f"INSERT INTO t VALUES {marks}", [cell for row in rows for cell in row])


def run_sql(connection, expression):
    return [value for (value,) in connection.execute(f"SELECT {expression} FROM t ORDER BY place").fetchall()]


def check_sql(connection, dialect, model, frame):
    _, shares = expected(model, frame)
    load_rows(connection, model, frame)
    assert_same(run_sql(connection, to_sql(model, dialect)), model, frame)
    # SQL bounds a total at 700, which no fitted log-odds comes near.
    if model.classes and np.abs(model.scores(Table.matching(frame, model.columns))).max() < 700:
        np.testing.assert_allclose(run_sql(connection, to_sql(model, dialect, True)), shares, atol=1e-9)


def check_python(model, frame):
    module = {}
    exec(to_python(model), module)
    for rows in (records(frame), frame.to_dict("records")):
        assert_same(list(map(module["predict"], rows)), model, frame)
    if model.classes:
        shares = [list(module["predict_proba"](row).values()) for row in records(frame)]
        np.testing.assert_allclose(shares, model.predictions(Table.matching(frame, model.columns)))


def check_printed(model, frame):
    frame = frame.copy()
    for column in model.columns:
        if column.is_text:
            codes = column.convert(frame[column.name])
            frame[column.name] = [
                None if np.isnan(code) else [*column.levels, "other"][int(code)] for code in codes
            ]
        elif column.gap_values:
            frame[column.name] = frame[column.name].mask(np.isnan(column.convert(frame[column.name])))
    labels, _ = expected(model, frame)
    found = [by_hand.predict(format_model(model), row) for row in records(frame.rename(columns=str))]
    if model.classes:
        assert_same(found, model, frame)
    else:
        assert found == pytest.approx(labels, abs=1e-5)


def check_file(model, frame, path):
    write_table(frame, path)
    with predict_table(model, path, ReadOptions()) as predicted:
        found = pd.concat(predicted.frames)["prediction"].tolist()
    assert found == expected(model, frame)[0]


@settings(max_examples=80, suppress_health_check=list(HealthCheck), phases=[Phase.generate])
@given(models_with_rows())
def test_every_form_agrees_on_every_row(databases, tmp_path_factory, drawn):
    model, frame = drawn
    folder = tmp_path_factory.mktemp("model")
    save_fit(as_fit(model), folder / "model.json")
    assert load_fit(folder) == as_fit(model)
    for dialect, connection in databases.items():
        check_sql(connection, dialect, model, frame)
    check_python(model, frame)
    check_printed(model, frame)
    check_file(model, frame, folder / "rows.csv")


@settings(max_examples=200)
@given(st.floats(allow_nan=False) | st.decimals(-1000, 1000, places=6).map(float))
def test_numbers_reach_the_database_exactly(databases, number):
    for dialect, connection in databases.items():
        sql = DIALECTS[dialect]
        assert connection.execute(f"SELECT {sql.double(sql.number(number))}").fetchone() == (number,)


def one_rule(rule, column):
    return Model((column,), "y", ("no", "yes"), (-1.0,), (Term((Case(rule, (2.0,)),), "established"),))


def test_sqlite_reads_an_imported_csv_file_as_predict_does():
    model = one_rule(Compare((Variable("x"),), "<", (5.0,)), Column("x", "number"))
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute("CREATE TABLE t (place, x TEXT)")
        connection.executemany("INSERT INTO t VALUES (?, ?)", enumerate(["4", "10", "", "NA", "4.5"]))
        assert run_sql(connection, to_sql(model)) == ["yes", "no", "no", "no", "yes"]


def test_python_reads_rows_of_text():
    module = {}
    exec(to_python(one_rule(Not(Missing("x")), Column("x", "number"))), module)
    rows = csv.DictReader(["id,x", "1,4", "2,", "3,NA"])
    assert list(map(module["predict"], rows)) == ["yes", "no", "no"]


def test_nan_is_a_gap_in_duckdb(databases):
    model = one_rule(Compare((Variable("x"),), ">", (5.0,)), Column("x", "number"))
    query = f"SELECT {to_sql(model, 'duckdb')} FROM (SELECT 'NaN'::DOUBLE AS x)"
    assert databases["duckdb"].execute(query).fetchone() == ("no",)


def test_an_absent_column_is_an_error_in_sqlite(databases):
    with pytest.raises(sqlite3.OperationalError, match="no such column"):
        databases["sqlite"].execute(f"SELECT {to_sql(one_rule(Missing('x'), Column('x', 'number')))}")


def test_what_sql_cannot_give_is_refused():
    numeric = Model((), "y", None, (1.0,))
    with pytest.raises(InputError, match="no probability"):
        to_sql(numeric, probability=True)
    with pytest.raises(InputError, match="'oracle'"):
        to_sql(numeric, "oracle")
