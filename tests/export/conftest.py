import os
import sqlite3
from contextlib import ExitStack, closing

import duckdb
import psycopg
import pytest


@pytest.fixture(scope="session")
def databases():
    """By dialect. PostgreSQL takes part if EVOSIFT_TEST_POSTGRES holds a connection string, as in CI."""
    with ExitStack() as stack:
        found = {
            "sqlite": stack.enter_context(closing(sqlite3.connect(":memory:"))),
            "duckdb": stack.enter_context(duckdb.connect(config={"threads": 1})),
        }
        if address := os.environ.get("EVOSIFT_TEST_POSTGRES"):
            server = psycopg.connect(address, autocommit=True, cursor_factory=psycopg.RawCursor)
            found["postgresql"] = stack.enter_context(server)
            server.execute("SET search_path = pg_temp")
        for dialect in found.keys() - {"sqlite"}:
            found[dialect].execute("SET TimeZone = 'Asia/Tokyo'")
        yield found
