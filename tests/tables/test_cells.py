"""What the cells of a column are read as."""

import numpy as np
import pandas as pd
import pytest

from evosift.errors import InputError
from evosift.io.reading import split_table


@pytest.fixture
def column(read):
    """Read cells as a column, beside another. Gives their values, None for a gap, and the notes."""

    def run(cells, separator=",", **options):
        lines = [f'r{place}{separator}"{cell}"' for place, cell in enumerate(cells)]
        frame = read("\n".join([f"id{separator}x", *lines]), **options)
        return frame["x"].astype(object).where(frame["x"].notna(), None).tolist(), " ".join(
            frame.attrs["notes"]
        )

    return run


@pytest.mark.parametrize("gap", ["NA", "N/A", ".", "?", "#N/A", "n/a", " ", "None", "-", "#DIV/0!", "NaN"])
def test_gaps_among_numbers(column, gap):
    values, notes = column(["1.5", gap, "3"])
    assert values == [1.5, None, 3]
    assert gap.strip() in notes


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,234.5", "2,000", "7"], [1234.5, 2000, 7]),
        (["1.234,5", "2.000", "7"], [1234.5, 2000, 7]),
        (["1\u00a0234,5", "1'000", "12,34,567"], [1234.5, 1000, 1234567]),
        (["\u22125", "(6.5)", "7-", "+8", "\uff11\uff12"], [-5, -6.5, -7, 8, 12]),
        (["$1,200.50", "-$3", "4 €"], [1200.5, -3, 4]),
        (["25%", "7.1 %", "0%"], [0.25, 0.071, 0]),
        (["1e3", "1.5E-2", "2,5e1"], [1000, 0.015, 25]),
        (["0.1", "0.30000000000000004", "1e22"], [0.1, 0.1 + 0.2, 1e22]),
        (["1.234", "2.345"], [1.234, 2.345]),
    ],
)
def test_numbers_as_people_write_them(column, cells, values):
    assert column(cells)[0] == values


@pytest.mark.parametrize(
    ("cell", "separator", "point", "comma"), [("1,234", ",", 1234, 1.234), ("1.234", ";", 1.234, 1234)]
)
def test_a_fraction_or_thousands_is_asked_about(column, cell, separator, point, comma):
    with pytest.raises(InputError, match=rf"column 'x': '{cell}' in row 3.*decimal="):
        column(["7", cell], separator)
    assert column(["7", cell], separator, decimal="point")[0] == [7, point]
    assert column(["7", cell], separator, decimal="comma")[0] == [7, comma]


def test_one_unit_is_taken_off_but_two_are_not(column):
    assert column([*(f"{kilos} kg" for kilos in range(20)), "20kg", "21"])[0] == list(range(22))
    assert column([*(f"{kilos} kg" for kilos in range(20)), "20 lb"])[0][-1] == "20 lb"


def test_ticked_boxes_say_nothing_about_the_decimal_mark(read):
    assert read('a,b\n"1,3",1.234\n"1,2,4",2.345\n')["b"].tolist() == [1.234, 2.345]


def test_other_columns_settle_the_decimal_mark(read):
    assert read("a;b\n1,5;1.234\n2;7\n")["b"].tolist() == [1234, 7]
    assert read("a;b\n1.5;1.234\n2;7\n")["b"].tolist() == [1.234, 7]


@pytest.mark.parametrize("stray", ["<5", "> 1000", "pending", "inf"])
def test_a_few_other_cells_leave_a_column_numeric(column, stray):
    values, notes = column([*range(5, 300), stray, stray])
    assert values == [*range(5, 300), None, None]
    assert f"{stray!r} (rows 297 and 298)" in notes


@pytest.mark.parametrize(
    "cells",
    [
        ["007", "012", "103"],
        [*map(str, range(1000, 1200)), "0123"],
        ["123456789012345678", "123456789012345679"],
        ["038.9", "250.00", "401.9"],
        ["0", "1", "2", "3+"] * 10,
        ["1", "1,3", "2,4", "1,2,4"] * 10,
        ["1-5", "6-25", "26-100"],
        ["1.2.10", "1.3.11"],
        ["None", "aspirin", "-", "unknown"],
        ["AA", "Aa", "aa"],
        ["AT", "GA", "CA", "TA"],
        ["AB", "BA", "AA"],
        ["Never", "Sometimes", "Often"],
    ],
    ids=lambda cells: cells[-1],
)
def test_codes_and_answers_stay_as_written(column, cells):
    assert column(cells)[0] == cells


def test_how_na_was_read_is_said(column):
    assert column(["EU", "NA", "APAC"]) == (["EU", "NA", "APAC"], column(["EU", "NA", "AS"])[1])
    assert "'NA' was read as an answer" in column(["EU", "NA", "APAC"])[1]
    assert column(["yes", "NA", "no"]) == (["yes", None, "no"], "'NA' was read as a gap in column 'x'.")
    assert column(["YES", "NA", "NO"])[0] == ["YES", None, "NO"]
    assert column(["AA", "NA", "AG"])[0] == ["AA", None, "AG"]
    assert column(["EU", "NA", "APAC"], missing="NA")[0] == ["EU", None, "APAC"]
    assert column(["Europe", "NA"], not_missing="NA")[0] == ["Europe", "NA"]


def test_declared_gaps(column):
    values, notes = column(["1", "999", "999.0", "2"], missing=999)
    assert values == [1, None, None, 2]
    assert "'999' was read as a gap" in notes


def test_dates_that_lost_their_format_are_pointed_out(read):
    assert "day numbers" in read("visit_date,y\n43904,a\n44522,b\n").attrs["notes"][0]
    assert read("income,y\n43904,a\n44522,b\n").attrs["notes"] == []


def test_spellings_of_one_answer(column):
    assert column(["Don't know", "Don\u2019t know", "Don't know"])[0] == ["Don't know"] * 3
    assert column(["Yes", "yes ", "YES", "Yes", "no"])[0] == ["Yes", "Yes", "Yes", "Yes", "no"]
    assert column(["TRUE", "false", "", "True"])[0] == [True, False, None, True]


def test_letter_pairs_are_one_genotype(column):
    assert column(["AG", "GA", "AA", "GG"])[0] == ["AG", "AG", "AA", "GG"]
    assert column(["T/C", "C/T", "T/T"])[0] == ["C/T", "C/T", "T/T"]


@pytest.mark.parametrize(
    "spelling",
    [
        "%Y-%m-%d",
        "%Y/%m/%d",
        "%d/%m/%Y",
        "%m/%d/%Y",
        "%d.%m.%Y",
        "%d-%m-%y",
        "%d %b %Y",
        "%B %d, %Y",
        "%d%b%Y",
        "%a, %d %b %Y",
        "%Y-%m-%dT%H:%M:%SZ",
        "%m/%d/%Y %I:%M %p",
    ],
)
def test_dates_as_people_write_them(column, spelling):
    dates = [pd.Timestamp("2020-04-03"), pd.Timestamp("1999-12-31")]
    assert column([*(date.strftime(spelling) for date in dates), ""])[0] == [*dates, None]


def test_times_with_an_offset_become_utc(column):
    values, _ = column(["2020-04-03T10:00:00+02:00", "3 Apr 2020 06:30 -01:30"])
    assert values == [pd.Timestamp("2020-04-03 08:00")] * 2


def test_day_or_month_first_is_asked_about(column):
    cells = ["01/01/2020", "03/04/2020"]
    with pytest.raises(InputError, match=r"column 'x': '03/04/2020' in row 3.*date_order="):
        column(cells)
    assert column(cells, date_order="dmy")[0][1] == pd.Timestamp("2020-04-03")
    assert column(cells, date_order="mdy")[0][1] == pd.Timestamp("2020-03-04")
    assert column(cells, text="x")[0] == cells
    with pytest.raises(InputError, match=r"mixes dates.*row 2.*row 3"):
        column(["13/01/2020", "01/13/2020"])


def test_rows_without_an_outcome_are_left_out_and_counted(read):
    frame = read("id,a,b,Ill\n1,1,2,1\n1,3,4,\n2,5,6,0\n3,7,8,NA\n")
    X, y, groups = split_table(frame, "ill", "ID", ["b"])
    assert (X.to_dict("list"), y.tolist(), groups.tolist()) == ({"a": [1, 5]}, [1, 0], [1, 2])
    assert y.dtype == np.int64
    assert X.attrs["notes"][-1] == "Left out 2 rows with no value for 'ill'."


def test_a_group_keeps_its_odd_identifiers(read):
    frame = read("id,y\n" + "".join(f"{name},1\n" for name in [*range(40), "17b"]), group="id")
    assert frame["id"].iloc[-1] == "17b"


@pytest.mark.parametrize(
    ("roles", "message"),
    [
        (("outcom",), "did you mean 'outcome'"),
        (("a",), "more than one column is named 'a'"),
        (("outcome", "outcome"), "cannot also be"),
        (("outcome", None, ["nope"]), "no column 'nope'"),
        (("outcome", "g"), "'g' is empty in 1 row"),
        (("none",), "empty in every row"),
        (("outcome", None, ["a", "a (2)", "g", "none"]), "no column left"),
    ],
)
def test_roles_that_cannot_work(read, roles, message):
    with pytest.raises(InputError, match=message):
        split_table(read("a,a,g,none,outcome\n1,2,x,,yes\n3,4,,,no\n"), *roles)
