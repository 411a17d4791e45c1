"""SQL agrees with `predict` whatever type and collation a column has, or else gives no prediction."""

from datetime import UTC, datetime

import pytest

from evosift.data.table import Column
from evosift.io.cells.choices import Choice
from evosift.io.cells.notation import Notation
from evosift.io.cells.quantities import DURATION
from evosift.rules.expression import Compare, OneOf, Variable
from evosift.rules.sql import to_sql
from tests.export.test_agreement import one_rule, run_sql

NINE_UTC = datetime(2020, 3, 14, 9, tzinfo=UTC).timestamp()


def at_least(cut, kind="number", **notation):
    return one_rule(Compare((Variable("x"),), ">=", (cut,)), Column("x", kind, notation=Notation(**notation)))


def first_of(*levels, **notation):
    return one_rule(OneOf("x", levels[:1]), Column("x", "category", levels, notation=Notation(**notation)))


def types(**others):
    return dict.fromkeys(["sqlite", "duckdb", "postgresql"], others.pop("usual", "TEXT")) | others


CASES = {
    "text among numbers": (
        at_least(5.0),
        types(),
        {
            "'7'": "yes",
            "'NA'": "no",
            "''": "no",
            "NULL": "no",
            "'true'": None,
            "'70%'": None,
            "'95 kg'": None,
        },
    ),
    "a unit": (
        at_least(90.0, unit="kg"),
        types(),
        {"'95 kg'": "yes", "'85KG'": "no", "'95'": "yes", "'200 lb'": None},
    ),
    "a longer unit": (at_least(2.0, unit="m"), types(), {"'5 m'": "yes", "'5 mm'": None}),
    "percent": (at_least(0.7, unit="%"), types(), {"'70%'": "yes", "'69 %'": "no"}),
    "money": (at_least(5.0, unit="$"), types(), {"'$5'": "yes", "'-$7'": "no", "'7 €'": None}),
    "limits": (
        at_least(99.0, limits=(("<5", 4.5), (">100", 100.5))),
        types(),
        {"'> 100'": "yes", "'<5'": "no"},
    ),
    "a code for a gap": (
        at_least(5.0, missing=("999",)),
        types(usual="INTEGER"),
        {"999": "no", "998": "yes"},
    ),
    "a code as a decimal": (first_of("2", "3"), types(usual="NUMERIC(5,2)"), {"2": "yes", "3": "no"}),
    "a code without its zeros": (first_of("007", "012"), types(usual="INTEGER"), {"7": "yes", "12": "no"}),
    "a collation without case": (
        first_of("Aa", "AA", "aa"),
        types(
            sqlite="TEXT COLLATE NOCASE",
            duckdb="TEXT COLLATE NOCASE",
            postgresql="TEXT COLLATE pg_temp.nocase",
        ),
        {"'Aa'": "yes", "'AA'": "no", "'aa'": "no"},
    ),
    "a Turkish collation": (
        first_of("mild", "severe"),
        types(duckdb="TEXT COLLATE tr", postgresql='TEXT COLLATE "tr-x-icu"'),
        {"'MILD'": "yes", "'SEVERE'": "no"},
    ),
    "Booleans as answers": (
        first_of("True", "False"),
        types(usual="BOOLEAN"),
        {"TRUE": "yes", "FALSE": "no"},
    ),
    "words as Booleans": (at_least(1.0, "boolean"), types(), {"'yes'": "yes", "'No'": "no", "'2'": None}),
    "a REAL on its cut": (at_least(0.9), types(usual="REAL"), {"0.9": "yes", "0.8999": "no"}),
    "an interval": (
        at_least(26 / 24, unit=DURATION),
        types(usual="INTERVAL"),
        {"'26:00:00'": "yes", "'02:00:00'": "no", "'25:59:59'": "no", "'50:00'": "yes"},
    ),
    "a time": (at_least(0.5, unit=DURATION), types(usual="TIME"), {"'12:00:00'": "yes", "'11:59:00'": "no"}),
    "days": (at_least(1.5, unit=DURATION), types(usual="DOUBLE PRECISION"), {"2": "yes", "1": "no"}),
    "offsets in text": (
        at_least(NINE_UTC, "date"),
        types(),
        {
            **{
                "'2020-03-14 10:00:00+02'": "no",
                "'2020-03-14 11:00:00+02'": "yes",
                "'2020-03-14 09:00'": "yes",
            },
            **{"'2020-03-14T10:59:59.5+0200'": "no", "'2020-03-14T09:00:00Z'": "yes", "'2020-03-14'": "no"},
            **{"'2020-03-14 04:00:00-05:00'": "yes", "'NA'": "no", "'spring'": None},
        },
    ),
    "a zoned type": (
        at_least(NINE_UTC, "date"),
        types(usual="TIMESTAMPTZ"),
        {"'2020-03-14 10:00:00+02'": "no", "'2020-03-14 11:00:00+02'": "yes"},
    ),
    "several answers": (
        one_rule(
            Compare((Variable("o"),), "=", (1.0,)),
            Column("o", "boolean", notation=Notation(choice=Choice("x", ";", "High fever"))),
        ),
        types(),
        {"'Cough; high fever'": "yes", "'High fever'": "yes", "'No high fever;Cough'": "no", "NULL": "no"},
    ),
}


@pytest.fixture(scope="module", params=["sqlite", "duckdb", "postgresql"])
def database(request, databases):
    if request.param not in databases:
        pytest.skip("EVOSIFT_TEST_POSTGRES names no server")
    if request.param == "postgresql":
        databases["postgresql"].execute(
            "CREATE COLLATION pg_temp.nocase "
            "(provider = icu, locale = 'und-u-ks-level2', deterministic = false)"
        )
    return request.param, databases[request.param]


@pytest.mark.parametrize("case", CASES)
def test_a_column_as_a_database_holds_it(database, case):
    (dialect, connection), (model, kinds, rows) = database, CASES[case]
    connection.execute("DROP TABLE IF EXISTS t")
    connection.execute(f"CREATE TABLE t (place INTEGER, x {kinds[dialect]})")
    for place, cell in enumerate(rows):
        connection.execute(f"INSERT INTO t VALUES ({place}, {cell})")
    assert dict(zip(rows, run_sql(connection, to_sql(model, dialect)), strict=True)) == rows
