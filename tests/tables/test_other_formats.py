"""Workbooks, Parquet, SPSS, Stata and SAS."""

import datetime
import gzip
import sys
import zipfile
from decimal import Decimal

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


def edited(path, change):
    book = openpyxl.load_workbook(path)
    change(book.active)
    book.save(path)
    return path


def test_merged_ranges_are_filled_but_titles_and_footnotes_are_not(tmp_path):
    body = [
        [age, ward, 7, 8] for age, ward in zip(range(30, 36), ["A", None, None, "B", None, None], strict=True)
    ]
    rows = [
        ["A title"],
        ["age", "ward", "Pressure", None],
        [None, None, "left", "right"],
        *body,
        ["From the ward's book"],
    ]
    ranges = ["A1:D1", "A2:A3", "B2:B3", "C2:D2", "B4:B6", "B7:B9", "C4:D4", "A10:C10"]
    frame = read_table(edited(workbook(tmp_path, data=rows), lambda sheet: [*map(sheet.merge_cells, ranges)]))
    assert list(frame) == ["age", "ward", "Pressure: left", "Pressure: right"]
    assert "".join(frame["ward"]) == "AAABBB" and frame["Pressure: right"].tolist() == [7, 8, 8, 8, 8, 8]
    assert "3 merged ranges" in frame.attrs["notes"][0]


def test_merged_ranges_in_an_open_document(tmp_path):
    def cell(text, spans=""):
        return (
            f'<table:table-cell office:value-type="string" {spans}><text:p>{text}</text:p></table:table-cell>'
        )

    rows = [
        cell("id") + cell("ward"),
        cell("p") + cell("A", 'table:number-rows-spanned="2"'),
        cell("q") + "<table:covered-table-cell/>",
    ]
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    table = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    with zipfile.ZipFile(tmp_path / "t.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest/>")
        book.writestr(
            "content.xml",
            f"<office:document-content {spaces}><office:body><office:spreadsheet>"
            f'<table:table table:name="data">{table}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )
    assert read_table(tmp_path / "t.ods")["ward"].tolist() == ["A", "A"]


@pytest.mark.parametrize("options", [{}, {"decimal": "comma"}, {"decimal": "point"}])
def test_a_typed_number_is_never_guessed_again(tmp_path, options):
    path = workbook(tmp_path, data=[["dose", "y"], [1.125, 0], [2.375, 1], ["2,5", 0]])
    assert read_table(path, **options)["dose"].tolist() == [1.125, 2.375, 2.5]
    pd.DataFrame({"dose": [Decimal("1.125"), Decimal("2.375")]}).to_parquet(tmp_path / "t.parquet")
    assert read_table(tmp_path / "t.parquet", **options)["dose"].tolist() == [1.125, 2.375]


@pytest.mark.parametrize(("text", "point", "comma"), [("23.517", 23.517, 23517), ("23,517", 23517, 23.517)])
def test_text_in_a_workbook_gets_the_same_question_for_either_mark(tmp_path, text, point, comma):
    path = workbook(tmp_path, data=[["dose", "y"], [1.5, 0.5], [text, 1]])
    with pytest.raises(InputError, match="fraction or thousands"):
        read_table(path)
    assert read_table(path, decimal="point")["dose"].tolist() == [1.5, point]
    assert read_table(path, decimal="comma")["dose"].tolist() == [1.5, comma]


HOURS = np.array([2.0, 24, 26, 50])


@pytest.mark.parametrize("form", ["[h]:mm:ss", "h:mm"])
def test_durations_in_a_workbook(tmp_path, form):
    def format_cells(sheet):
        for (cell,) in sheet["A2:A5"]:
            cell.number_format = form

    path = edited(workbook(tmp_path, data=[["stay"], *(HOURS[:, None] / 24).tolist()]), format_cells)
    assert read_table(path)["stay"].tolist() == pytest.approx(HOURS / 24)


@pytest.mark.parametrize(
    ("kind", "form", "ticks"),
    [("sav", "TIME8", 1), ("sav", "DTIME11", 1), ("xport", "TIME8.", 1), ("dta", "%tcHH:MM:SS", 1000)],
)
def test_durations_in_statistical_files(tmp_path, kind, form, ticks):
    table = pd.DataFrame({"id": range(5), "stay": [*HOURS * 3600 * ticks, np.nan]})
    getattr(pyreadstat, f"write_{kind}")(table, tmp_path / "t", variable_format={"stay": form})
    np.testing.assert_allclose(read_table(tmp_path / "t")["stay"], [*HOURS / 24, np.nan])


def test_times_and_periods_in_parquet(tmp_path):
    table = {
        "at": [datetime.time(6), datetime.time(18)],
        "month": pd.period_range("2020-01", periods=2, freq="M"),
    }
    pd.DataFrame(table).to_parquet(tmp_path / "t.parquet")
    assert read_table(tmp_path / "t.parquet").iloc[1].tolist() == [0.75, pd.Timestamp("2020-02-01")]


@pytest.mark.parametrize("write", [pd.DataFrame.to_parquet, pd.DataFrame.to_stata])
def test_short_floats_widen_by_the_shortest_decimal(tmp_path, write):
    write(pd.DataFrame({"x": np.float32([0.9, 1234.567, 1e-7, np.nan])}), tmp_path / "t.dta")
    np.testing.assert_array_equal(read_table(tmp_path / "t.dta")["x"], [0.9, 1234.567, 1e-7, np.nan])


def test_infinity_in_a_typed_column_is_a_number(tmp_path):
    pd.DataFrame({"x": [1.0, 2, 3, -np.inf, np.inf] * 9}).to_parquet(tmp_path / "t.parquet")
    assert read_table(tmp_path / "t.parquet")["x"].tolist()[:5] == [1, 2, 3, -np.inf, np.inf]


@pytest.mark.parametrize("missing", [9, "Not asked"])
@pytest.mark.parametrize(
    ("kind", "measure"), [("sav", "nominal"), ("sav", "ordinal"), ("sav", "scale"), ("dta", None)]
)
def test_a_code_for_a_gap_goes_by_code_or_by_label(tmp_path, kind, measure, missing):
    getattr(pyreadstat, f"write_{kind}")(
        pd.DataFrame({"x": [1, 2, 9]}),
        tmp_path / "t",
        variable_value_labels={"x": {1: "low", 2: "high", 9: "Not asked"}},
        **({"variable_measure": {"x": measure}} if measure else {}),
    )
    assert read_table(tmp_path / "t", missing=missing)["x"].isna().tolist() == [False, False, True]


@pytest.mark.parametrize("measure", ["nominal", "ordinal", "unknown"])
@pytest.mark.parametrize("inner", [{}, dict.fromkeys([2, 3, 4], "in between"), {3: "neutral"}])
def test_a_scale_with_labelled_ends_is_a_scale(tmp_path, measure, inner):
    pyreadstat.write_sav(
        pd.DataFrame({"x": [1, 2, 3, 4, 5, 98]}),
        tmp_path / "t.sav",
        variable_value_labels={"x": {1: "poor", **inner, 5: "excellent", 98: "Don't know"}},
        variable_measure={"x": measure},
    )
    np.testing.assert_array_equal(read_table(tmp_path / "t.sav")["x"], [1, 2, 3, 4, 5, np.nan])
