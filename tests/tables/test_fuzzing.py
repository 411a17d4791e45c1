"""Whatever the bytes, reading gives a table or an InputError, and Arrow changes neither."""

import contextlib
from unittest.mock import patch

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evosift.errors import InputError
from evosift.io.formats import delimited
from evosift.io.reading import read_table

CELLS = [
    *[
        "",
        " ",
        "1",
        "-2",
        "+3",
        "007",
        "-07",
        "0.5",
        ".5",
        "5.",
        "1,5",
        "1.234",
        "1,234",
        "1e5",
        "1e999",
        " 4",
    ],
    *[
        "nan",
        "NAN",
        "inf",
        "NA",
        ".",
        "-",
        "<5",
        "5%",
        "(1)",
        "1_0",
        "0x1f",
        "9" * 18,
        "²",
        "٣",
        "e",
        "$",
        "1 2",
    ],
    *[
        "2020-01-02",
        "2020-02-30",
        "0000-01-01",
        "2020-01-02T03:04:05.678",
        "2020-01-02 03",
        "1/2/2020",
        "13/1/20",
    ],
    *[
        "a",
        "A",
        "é",
        "true",
        "Total",
        "AG",
        "GA",
        '"',
        '""',
        '"a,b"',
        '"a\nb"',
        "\0",
        "\ufeff",
        "'=1",
        "\x85",
    ],
]


@st.composite
def texts(draw):
    pools = draw(st.lists(st.lists(st.sampled_from(CELLS), min_size=1, max_size=3), min_size=1, max_size=3))
    rows = draw(st.lists(st.tuples(*map(st.sampled_from, pools)), max_size=8))
    separator = draw(st.sampled_from(",;\t "))
    header = [[f"c{place}" for place in range(len(pools))]] * draw(st.sampled_from([1, 1, 1, 0]))
    return "\n".join(map(separator.join, [*header, *rows])) + draw(st.sampled_from(["", "\n", "\n\n", "\nx"]))


def outcome(path, parse):
    with patch.object(delimited, "parse", parse):
        try:
            frame = read_table(path)
        except InputError as error:
            return str(error)
    return frame.dtypes.to_dict(), frame.to_csv(quoting=1, escapechar="\\"), frame.attrs


@settings(max_examples=300)
@given(texts())
def test_both_ways_through_text_agree(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "fuzzed.csv"
    path.write_bytes(text.encode())
    assert outcome(path, delimited.parse) == outcome(path, lambda *_: None)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("suffix", ["csv", "csv.gz", "xlsx", "parquet", "sav", "dta", "xpt"])
def test_damaged_files_give_only_input_errors(tmp_path, suffix):
    table = pd.DataFrame({"age": [1.5, 2, 3], "city": ["Köln", "Lyon", "Bern"]})
    path = tmp_path / f"t.{suffix}"
    {
        "xlsx": table.to_excel,
        "parquet": table.to_parquet,
        "sav": lambda path: pyreadstat.write_sav(table, path),
        "dta": lambda path: pyreadstat.write_dta(table, path),
        "xpt": lambda path: pyreadstat.write_xport(table, path),
    }.get(suffix, table.to_csv)(path)
    assert read_table(path)["city"].tolist() == ["Köln", "Lyon", "Bern"]
    whole, rng = np.frombuffer(path.read_bytes(), np.uint8), np.random.default_rng(0)
    for attempt in range(6 if suffix in ("sav", "dta", "xpt") else 40):  # those start a process each
        damaged = whole[: rng.integers(1, len(whole))].copy() if attempt % 2 else whole.copy()
        damaged[rng.integers(len(damaged), size=2)] = rng.integers(256, size=2)
        path.write_bytes(damaged.tobytes())
        with contextlib.suppress(InputError):
            assert isinstance(read_table(path), pd.DataFrame)
