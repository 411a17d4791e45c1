"""A file as people save it gives the clean file's table, or a message that names the cause."""

import gzip
import io
import sys

import pandas as pd
import pytest

from evosift.errors import InputError
from evosift.io import settings
from evosift.io.formats import delimited
from evosift.io.reading import read_table

TABLE = pd.DataFrame(
    {
        "age": [20 + 3 * row for row in range(30)],
        "weight": [60.25 + row if row != 4 else None for row in range(30)],
        "city": ["Zürich", "Köln", "Lyon, FR"] * 10,
        "outcome": ["yes", "no"] * 15,
    }
)
CLEAN = TABLE.to_csv(index=False, lineterminator="\n")
HEADER, BODY = CLEAN.split("\n", 1)
EUROPEAN = TABLE.to_csv(index=False, sep=";", decimal=",")
SAVED = {
    "clean": CLEAN,
    "semicolons and decimal commas": EUROPEAN,
    "quoted decimal commas": TABLE.to_csv(index=False, decimal=","),
    "tabs": TABLE.to_csv(index=False, sep="\t"),
    "bars": TABLE.to_csv(index=False, sep="|"),
    "spaces": TABLE.to_csv(index=False, sep=" ", na_rep="NA"),
    "all quoted": TABLE.to_csv(index=False, quoting=1),
    "space after separator": TABLE.to_csv(index=False, sep="|", quoting=1).replace("|", ", "),
    "sep line": "sep=;\n" + EUROPEAN,
    "title": "Study of weight, wave 2\n" + CLEAN,
    "padded title": "Study of weight;;;\n;;;\n" + EUROPEAN,
    "export details": "Exported,2024-01-02\nBy,the clinic\n\n" + CLEAN,
    "groups above": "Body,,Other,\n" + CLEAN,
    "questions below": f"{HEADER}\nHow old are you?,Your weight,Where do you live?,Are you ill?\n{BODY}",
    "two rows below": f'{HEADER}\nAge,Weight,City,Ill\n"{{""id"":1}}","{{""id"":2}}",c,d\n{BODY}',
    "units below": f"{HEADER}\nyears,kg,,\n{BODY}",
    "dashes below": f"{HEADER}\n-,-,,\n{BODY}",
    "totals": CLEAN + "Total,2000.5,,\n",
    "mean and spread": CLEAN + "Mean,70.5,,\nSD,8.5,,\n",
    "footnote": CLEAN + "\nSource: the clinic's own records\n",
    "header again": CLEAN.replace("\n50,", f"\n{HEADER}\n50,"),
    "empty rows": CLEAN.replace("\n50,", "\n\n,,,\n  \n50,") + ",,,\n\n\n",
    "empty columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "separator after each row": f"{HEADER}\n" + BODY.replace("\n", ",\n"),
    "windows line ends": CLEAN.replace("\n", "\r\n"),
    "old mac line ends": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 big endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "windows-1252": CLEAN.encode("cp1252"),
    "separate accents": CLEAN.replace("ü", "u\u0308"),
    "gzip": gzip.compress(CLEAN.encode()),
    "case and spaces": CLEAN.replace("yes", "YES", 2).replace("no\n", " No \n", 3).replace("age", "age "),
}


@pytest.mark.parametrize("saved", SAVED)
def test_same_as_the_clean_file(read, saved):
    pd.testing.assert_frame_equal(read(SAVED[saved]), TABLE)


@pytest.mark.parametrize(
    ("saved", "said"),
    [
        ("title", "left out above it: row 1"),
        ("questions below", "questions under the column names: row 2"),
        ("totals", "totals or footnotes: row 32"),
        ("header again", "repeat of the header: row 12"),
        ("empty rows", "empty: rows 12, 13, 14 and 35"),
        ("empty columns", "columns 1, 6 and 7"),
        ("windows-1252", "windows-1252"),
        ("semicolons and decimal commas", "decimal comma in column 'weight'"),
    ],
)
def test_what_was_done_is_said(read, saved, said):
    assert said in " ".join(read(SAVED[saved]).attrs["notes"])


def test_a_clean_file_has_no_notes(read):
    assert read(CLEAN).attrs["notes"] == []


def test_the_table_can_be_changed(read):
    frame = read("x,seen\n1.5,2020-01-02\n2.5,2020-01-03\n")
    frame.loc[0, "x"], frame.loc[0, "seen"] = 0, None
    assert frame.isna().sum().sum() == 1


def test_whole_questions_as_names(read):
    frame = read('"Age, in years","Did you say ""no""?","How often\ndo you run?"\n1,a,b\n2,c,d\n')
    assert list(frame) == ["Age, in years", 'Did you say "no"?', "How often do you run?"]


def test_questions_above_answers_alone(read):
    frame = read("Q1,Q2\nDo you smoke?,How often do you run?\n" + "yes,never\nno,often\n" * 5)
    assert set(frame["Q1"]) == {"yes", "no"}


@pytest.mark.parametrize(
    ("first", "rest"),
    [
        ("<5,<2,a", "7,8,a\n9,10,b\n"),
        ("NA,NA,a", "7,8,a\n9,10,b\n"),
        ("refused,4,a", "7,8,a\n9,10,b\n"),
        ("refused,refused,a", "7,8,a\n9,10,b\n"),
        ("rare,odd,new", "a,b,c\nd,e,f\n"),
    ],
)
def test_an_unusual_first_row_is_data(read, first, rest):
    assert len(read(f"x,y,z\n{first}\n" + rest * 10)) == 21


@pytest.mark.parametrize("last", ["Average,3,4", "a long answer here,,"])
def test_a_last_row_like_others_is_data(read, last):
    assert len(read(f"x,y,z\nGood,1,2\n{last}\nGood,5,6\n{last}\n")) == 4


@pytest.mark.parametrize("text", ["0,1\n0,1\n1,0\n0,1\n", "A,B\nA,B\nA,C\nB,B\n", "a,b\n-,-\n+,-\n-,+\n"])
def test_data_that_looks_like_a_header_or_a_ruled_line(read, text):
    assert len(read(text)) == 3


def test_south_dakota_is_no_summary(read):
    assert len(read("state,n\nND,1\nSC,2\nSD,3\n")) == 3


def test_names_that_are_numbers(read):
    assert read("id,2020-01-01,2020-02-01\na,5,3\nb,6,1\n").shape == (2, 3)
    assert list(read("0,1,2,class\n5,3,4,1\n6,1,9,0\n")) == ["0", "1", "2", "class"]
    assert list(read("2019,2020\n5,3\n6,1\n")) == ["2019", "2020"]


def test_no_header_is_asked_about(read):
    with pytest.raises(InputError, match=r"row 1 looks like data.*header_row=0"):
        read(BODY)
    frame = read(BODY, header_row=0)
    assert frame.shape == TABLE.shape
    assert frame["column 1"].equals(TABLE["age"])


def test_unnamed_and_repeated_columns_are_kept(read):
    frame = read(",a,a,a (2)\n0,1,2,3\n1,4,5,6\n")
    assert frame.iloc[0].to_dict() == {"column 1": 0, "a": 1, "a (3)": 2, "a (2)": 3}


@pytest.mark.parametrize(("header", "rows"), [(",y", "n{},a\nm{},b\n"), ("x,,,y", "1,{},{},a\n9,2,5,b\n")])
def test_a_header_with_few_names(read, header, rows):
    frame = read(header + "\n" + "".join(rows.format(row, row) for row in range(6)))
    assert frame["y"].tolist() == ["a", "b"] * 6


def test_row_names_as_r_writes_them(read):
    assert read('"a" "b"\n"1" 5 "x"\n"2" 6 "y"\n')["a"].tolist() == [5, 6]


def test_one_column(read):
    assert read("city\nNew York\nLyon\nSan Juan\n")["city"].tolist() == ["New York", "Lyon", "San Juan"]


def test_plink_style_spacing(read):
    frame = read("#FID IID\tbmi\n 01   NA 20.5\n01\ta  21\n01 A\t22\n", text=["#FID", "IID", "absent"])
    assert frame.to_dict("list") == {"#FID": ["01"] * 3, "IID": ["NA", "a", "A"], "bmi": [20.5, 21, 22]}


def test_short_rows_are_filled_and_reported(read):
    frame = read(CLEAN + "99,70\n")
    assert frame.iloc[-1].isna().tolist() == [False, False, True, True]
    assert "row 32" in frame.attrs["notes"][0]


def test_inches_and_cells_of_several_lines(read):
    frame = read("size,note\n" + '5" pipe,"one\ntwo"\n7,plain\n' * 60)
    assert frame["note"].tolist() == ["one two", "plain"] * 60


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        (HEADER, "no rows"),
        (TABLE.to_csv(index=False, sep=" "), "row 6 lacks a cell"),
        (CLEAN + "1,2,Lyon, FR,yes\n", "row 32 has 5 cells"),
        (CLEAN.replace("Köln", '"Köln', 1), "row 3 has a quote that is never closed"),
        ("a,b\n" + "1,x\n" * 200 + '2,"y\n' + "3,z\n" * 9, "row 202 has a quote"),
        (gzip.compress(CLEAN.encode())[:-20], "damaged gzip"),
        (CLEAN.replace("ü", "u").replace("ö", "o").encode("utf-16-le"), "encoding="),
        ('[{"a": 1}, {"a": 2}]', "JSON"),
        (b"PK\x03\x04 cut short", "workbook"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_what_cannot_be_read_is_named(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_another_code_page(read):
    assert read("city,n\nŁódź,1\n".encode("cp1250"), encoding="cp1250").iloc[0, 0] == "Łódź"


def test_an_accent_late_in_a_large_file(read):
    assert read(("a,b\n" + f"{'x' * 500},1\n" * 2200 + "é,2\n").encode("cp1252")).iloc[-1, 0] == "é"


@pytest.mark.parametrize(
    "option",
    [
        {"encoding": "nope"},
        {"encoding": "hex"},
        {"separator": "ab"},
        {"decimal": "x"},
        {"date_order": "x"},
        {"header_row": -1},
        {"header_row": 99},
        {"sheet": 1},
    ],
)
def test_bad_options(read, option):
    with pytest.raises(InputError):
        read(CLEAN, **option)


@pytest.mark.parametrize("saved", ["clean", "gzip", "utf-16"])
def test_standard_input(monkeypatch, saved):
    content = SAVED[saved].encode() if saved == "clean" else SAVED[saved]
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    pd.testing.assert_frame_equal(read_table("-"), TABLE)


def test_absent_file_and_folder(tmp_path):
    for path in (tmp_path / "absent.csv", tmp_path):
        with pytest.raises(InputError, match="cannot read"):
            read_table(path)


@pytest.mark.parametrize(
    ("module", "limit"),
    [(settings, "MAX_ROWS"), (settings, "MAX_COLUMNS"), (settings, "MAX_CELLS"), (delimited, "MAX_LINE")],
)
def test_limits(read, monkeypatch, module, limit):
    monkeypatch.setattr(module, limit, 3)
    with pytest.raises(InputError, match="the limit"):
        read(CLEAN)


def test_undecodable_text_gets_one_message_and_no_guess(tmp_path, caplog):
    # Windows-1252 has no letter at 0x81.
    (tmp_path / "a.csv").write_bytes(b"name,town\n\x81\xee\xf0\x83\xe8,\xd1\xea\xee\xef\xbc\xe5\n")
    with pytest.raises(InputError, match="name its code page with `encoding="):
        read_table(tmp_path / "a.csv")
    assert not caplog.records


SURVEY = "1,yes,Cat,,45-60\n2,no,,Dog,18-29\n3,yes,Cat,Dog,18-29\n4,no,,,45-60\n" * 5


@pytest.mark.parametrize(
    ("header", "names"),
    [
        ("ID,Return?,Pets?,,Age\n,Response,Cat,Dog,Response", ["Return?", "Pets? Cat", "Pets? Dog", "Age"]),
        ("Survey\nID,Return,Pets,,Age\n,,Cat,Dog,", ["Return", "Pets: Cat", "Pets: Dog", "Age"]),
        ("ID,Return,Pets,Pets,Age\n,,Cat,Dog,", ["Return", "Pets: Cat", "Pets: Dog", "Age"]),
    ],
)
def test_questions_and_their_options_name_the_columns_together(read, header, names):
    frame = read(f"{header}\n{SURVEY}")
    assert list(frame) == ["ID", *names] and len(frame) == 20


def test_groups_tell_repeated_names_apart(read):
    frame = read(
        "id,Before,,After,\n,sys,dia,sys,dia\n" + "".join(f"{at},120,80,13{at},85\n" for at in range(9))
    )
    assert list(frame) == ["id", "Before: sys", "Before: dia", "After: sys", "After: dia"]


def test_a_first_row_under_an_unnamed_column_is_data(read):
    assert len(read(f"ID,Return,Pets,,Age\n{SURVEY}")) == 20


def test_two_header_rows_above_mostly_empty_boxes(read):
    boxes = [f"o{place}" for place in range(12)]
    ticks = [[box if place < row else "" for place, box in enumerate(boxes)] for row in [1, 2, 0, 12, 3] * 4]
    body = "".join(f"{at},{','.join(row)},a{at % 2}\n" for at, row in enumerate(ticks))
    frame = read(f"ID,Which?{',' * 12}Why?\n,{','.join(boxes)},\n{body}")
    assert list(frame) == ["ID", *(f"Which? {box}" for box in boxes), "Why?"] and len(frame) == 20
