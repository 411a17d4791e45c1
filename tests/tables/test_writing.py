import csv

import numpy as np
import pandas as pd
import pytest

from evosift.io.reading import read_table
from evosift.io.writing import write_table

TABLE = pd.DataFrame(
    {
        "=name": ["=1+1", "@cmd", "-2+3", 'say "a", b', "é;=x", None, "-"],
        "sum": ["-1-2", "3", "+4+5", "a", "b", "c", "d"],
        "number": [-1.5, 0.1 + 0.2, 1e-9, np.nan, 1.234, 5, 6],
        "count": range(7),
        "truth": [True, False] * 3 + [True],
        "date": pd.date_range("2020-01-01", periods=7, unit="us"),
    }
)


@pytest.mark.parametrize("name", ["out.csv", "out.csv.gz"])
def test_what_is_written_reads_back(tmp_path, engine, name):
    write_table([TABLE[:3], TABLE[3:]], tmp_path / name)
    pd.testing.assert_frame_equal(read_table(tmp_path / name), TABLE, check_exact=True)


def test_formulas_are_guarded_and_numbers_are_not(engine, capsys):
    write_table(TABLE.assign(text=["-1.5", "-2", "+3", "-1e-5", "5", "6", " =7"]), None)
    columns = list(zip(*csv.reader(capsys.readouterr().out.splitlines()), strict=True))
    assert columns[0] == ("'=name", "'=1+1", "'@cmd", "'-2+3", 'say "a", b', "é;=x", "", "-")
    assert columns[1][:4] == ("sum", "'-1-2", "3", "'+4+5")
    assert columns[-1] == ("text", "-1.5", "-2", "+3", "-1e-5", "5", "6", "' =7")


def test_a_failed_write_leaves_the_earlier_file(tmp_path):
    def frames():
        yield TABLE
        raise KeyboardInterrupt

    (tmp_path / "out.csv").write_text("earlier")
    with pytest.raises(KeyboardInterrupt):
        write_table(frames(), tmp_path / "out.csv")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]
