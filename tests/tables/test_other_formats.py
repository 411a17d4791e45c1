"""Workbooks, Parquet, SPSS, Stata and SAS."""

import datetime
import gzip
import sys

import numpy as np
import openpyxl
import pandas as pd
import pyreadstat
import pytest

from evosift.errors import InputError
from evosift.io.reading import read_table

ROWS = [
    ["age", "dose", "code", "seen", "smokes", "outcome"],
    [34, 1.234, "007", datetime.date(2020, 4, 3), True, "yes"],
    [51, None, "012", datetime.datetime(2021, 1, 2, 10, 30), False, "no"],
]
TABLE = pd.DataFrame(ROWS[1:], columns=ROWS[0]).astype({"seen": "datetime64[us]"})


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path / "book.xlsx")
    return path / "book.xlsx"


def test_a_workbook_keeps_each_cell(tmp_path):
    path = workbook(tmp_path, data=[["A title"], [], *([None, *row] for row in ROWS)])
    pd.testing.assert_frame_equal(read_table(path), TABLE)
    pd.testing.assert_frame_equal(read_table(path, decimal="comma"), TABLE)


def test_the_sheet_is_found_or_asked_for(tmp_path):
    notes = [["Read me"], ["Collected in spring"]]
    assert read_table(workbook(tmp_path, notes=notes, data=ROWS)).attrs["notes"] == ["Read the sheet 'data'."]
    path = workbook(tmp_path, notes=notes, codes=[["name", "meaning"], ["outcome", "ill"]], data=ROWS)
    for choice in ({"target": "outcome"}, {"sheet": "Data"}, {"sheet": 3}):
        pd.testing.assert_frame_equal(read_table(path, **choice), TABLE)
    for choice in ({}, {"target": "absent"}, {"sheet": "absent"}):
        with pytest.raises(InputError, match="'codes' and 'data'"):
            read_table(path, **choice)


def test_text_named_as_a_workbook(tmp_path):
    TABLE.to_csv(tmp_path / "export.xls", sep="\t", index=False)
    pd.testing.assert_frame_equal(read_table(tmp_path / "export.xls"), TABLE)


def test_parquet(tmp_path):
    table = TABLE.assign(level=pd.Categorical(["low", "high"], ["low", "high"], ordered=True))
    table.to_parquet(tmp_path / "t.parquet")
    (tmp_path / "t.gz").write_bytes(gzip.compress((tmp_path / "t.parquet").read_bytes()))
    for name in ("t.parquet", "t.gz"):
        pd.testing.assert_frame_equal(read_table(tmp_path / name), table)


def test_parquet_keeps_long_identifiers_and_a_named_index(tmp_path):
    table = pd.DataFrame({"id": pd.array([123456789012345679, None]), "list": [[1], [2, 3]]})
    table.rename_axis("visit").set_axis(pd.Index([5, 9], name="visit")).to_parquet(tmp_path / "t.parquet")
    frame = read_table(tmp_path / "t.parquet")
    assert (frame["id"][0], frame["visit"].tolist()) == ("123456789012345679", [5, 9])


def test_spss_labels_and_declared_gaps(tmp_path):
    pyreadstat.write_sav(
        pd.DataFrame({"age": [30, 999, 41], "pain": [0, 5, 10], "often": [3, 1, 2], "sex": [1, 2, 9]}),
        tmp_path / "t.sav",
        missing_ranges={"age": [999], "sex": [9]},
        variable_measure={"age": "scale", "pain": "scale", "often": "ordinal", "sex": "nominal"},
        variable_value_labels={
            "age": {999: "refused"},
            "pain": {0: "none", 5: "some", 10: "worst"},
            "often": {1: "Never", 2: "Sometimes", 3: "Always"},
            "sex": {1: "male", 2: "female", 9: "not asked"},
        },
    )
    frame = read_table(tmp_path / "t.sav")
    np.testing.assert_array_equal(frame["age"], [30, np.nan, 41])
    assert frame["pain"].tolist() == [0, 5, 10]
    assert frame["often"].sort_values().tolist() == ["Never", "Sometimes", "Always"]
    assert frame["sex"].fillna("gap").tolist() == ["male", "female", "gap"]
    assert "declared missing were read as gaps in columns 'age' and 'sex'" in frame.attrs["notes"][0]


def test_an_spss_header_that_crashes_its_reader(tmp_path):
    pyreadstat.write_sav(TABLE[["age"]], tmp_path / "t.sav")
    content = bytearray((tmp_path / "t.sav").read_bytes())
    content[180] = 89  # the first variable's type
    (tmp_path / "t.sav").write_bytes(content)
    with pytest.raises(InputError, match="cannot be read as SPSS"):
        read_table(tmp_path / "t.sav")


def test_stata_labels(tmp_path):
    table = pd.DataFrame({"sex": [1, 2, 1], "age": [30, 90, 41], "seen": [datetime.date(2020, 4, 3)] * 3})
    labels = {"sex": {1: "male", 2: "female"}, "age": {90: "90 or more"}}
    pyreadstat.write_dta(table, tmp_path / "t.dta", variable_value_labels=labels)
    assert read_table(tmp_path / "t.dta").iloc[1].tolist() == ["female", 90, pd.Timestamp("2020-04-03")]


def test_sas_transport(tmp_path):
    pyreadstat.write_xport(pd.DataFrame({"x": [1.5, None], "y": ["", "a"]}), tmp_path / "t.xpt")
    assert read_table(tmp_path / "t.xpt").isna().to_numpy().tolist() == [[False, True], [True, False]]


def test_an_absent_extra_is_named(tmp_path, monkeypatch):
    pyreadstat.write_sav(TABLE[["age"]], tmp_path / "t.sav")
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    with pytest.raises(InputError, match="'stats' extra"):
        read_table(tmp_path / "t.sav")
