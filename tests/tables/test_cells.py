"""What the cells of a column are read as."""

import re

import numpy as np
import pandas as pd
import pytest

import evosift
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
        (["$1,200.50", "-$3", "4 $"], [1200.5, -3, 4]),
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


KILOS = [f"{kilos} kg" for kilos in range(20)]


def test_one_unit_is_taken_off(column):
    assert column([*KILOS, "20kg", "21 Kgs", "0", "<1"])[0] == [*range(22), 0, 0.5]
    assert column([f"{dose},5 mg/dL" for dose in range(20)])[0][-1] == 19.5


@pytest.mark.parametrize(
    ("cells", "first", "other"),
    [
        (KILOS, "0 kg", "20 lb"),
        (KILOS, "0 kg", "180"),
        (list(map(str, range(1, 21))), "1", "82kg"),
        (["25%", "30%"], "25%", "0.4"),
        (["$1", "$2"], "$1", "4 €"),
        (["1:02:10", "1:30:00"], "1:02:10", "59:30"),
    ],
)
def test_a_column_of_two_units_is_asked_about(column, cells, first, other):
    with pytest.raises(InputError, match=re.escape(f"'x' mixes units: '{first}' in row 2, but '{other}'")):
        column([*cells, other])


def test_ticked_boxes_say_nothing_about_the_decimal_mark(read):
    assert read('a,b\n"1,3",1.234\n"1,2,4",2.345\n')["b"].tolist() == [1.234, 2.345]


def test_other_columns_settle_the_decimal_mark(read):
    assert read("a;b\n1,5;1.234\n2;7\n")["b"].tolist() == [1234, 7]
    assert read("a;b\n1.5;1.234\n2;7\n")["b"].tolist() == [1.234, 7]


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        *[("<5", 4.5), ("> 1000", 1000.5), ("<0.01", 0.005), ("<0,10", 0.095), ("less than 5", 4.5)],
        *[(">1,000.0", 1000.05), ("\u22645", 5), (">=300", 300), ("300+", 300), ("<-2", -2.5)],
        *[("inf", np.inf), ("-Infinity", -np.inf), ("pending", None), ("Not done", None)],
    ],
)
@pytest.mark.parametrize("times", [1, 600])
def test_limits_and_infinities_are_values_however_common(column, cell, value, times):
    assert column([*range(5, 300), *[cell] * times])[0] == [*range(5, 300), *[value] * times]


def test_a_limit_in_the_outcome_keeps_its_rows(read):
    rows = [f"placebo,{20 + row}\ndrug,{'<20' if row % 4 else 21}\n" for row in range(40)]
    X, y, _ = split_table(read("arm,load\n" + "".join(rows)), "load")
    assert len(y) == 80 and y[X["arm"] == "drug"].median() == 19.5


@pytest.mark.parametrize(
    ("cells", "stray"),
    [
        (range(5, 300), "haemolysed"),
        (range(5, 300), "10-20"),
        ([1, 2, 3, 4, 5] * 40, "five"),
        (pd.date_range("2020", periods=30).date, "spring"),
    ],
)
def test_a_cell_that_is_no_value_and_no_gap_is_asked_about(column, cells, stray):
    with pytest.raises(InputError, match=f"'x' should hold .*'{stray}' in row {len(cells) + 2}.*missing="):
        column([*cells, stray])
    assert column([*cells, stray], missing=stray)[0][-1] is None


@pytest.mark.parametrize(
    ("cells", "hours"),
    [
        (["2:00", "26:00", "50:30", "-0:30"], [2, 26, 50.5, -0.5]),
        (["2h 30m", "1d 2h", "0 h 45 min"], [2.5, 26, 0.75]),
        (["12:00 AM", "8:30 am", "1:15 PM"], [0, 8.5, 13.25]),
        (["02:00:00", "1 day, 2:00:00", "2 days 02:00:00", "PT26H30M"], [2, 26, 50, 26.5]),
    ],
)
def test_times_and_durations_are_days(column, cells, hours):
    assert column(cells)[0] == pytest.approx(np.divide(hours, 24))


@pytest.mark.parametrize(
    ("name", "years"),
    [
        ("date_of_birth", range(1918, 1963)),
        ("DOB", range(1921, 2005, 2)),
        ("born", [1950, 2010, 1990]),
        ("seen", range(1995, 2021)),
        ("seen", range(1915, 1961)),
        ("expires", range(2024, 2036)),
    ],
)
def test_years_of_two_digits_stay_in_one_run(read, name, years):
    frame = read(f"{name},y\n" + "".join(f"4/29/{year % 100:02},a\n" for year in years))
    assert frame[name].dt.year.tolist() == list(years)


def test_a_birth_that_cannot_be_placed_is_asked_about(read):
    with pytest.raises(InputError, match="either century"):
        read("dob,y\n" + "".join(f"4/29/{year:02},a\n" for year in range(100)))
    with pytest.raises(InputError, match="1 birth in the future, such as 2925-04-29"):
        read("dob,y\n1950-01-01,a\n2925-04-29,b\n")


@pytest.mark.parametrize("separator", [";", ", ", "|", " ", " + ", "/"])
def test_several_answers_become_a_column_each(read, separator):
    ticks = pd.DataFrame(
        np.random.default_rng(0).random((60, 4)) < 0.4, columns=["Cough", "Fever", "Pain", "Rash"]
    )
    text = "id,signs\n" + "".join(
        f'{at},"{separator.join(ticks.columns[row])}"\n' for at, row in ticks.iterrows()
    )
    pd.testing.assert_frame_equal(read(text).drop(columns="id"), ticks.add_prefix("signs: "))
    assert list(read(text, target="signs")) == ["id", "signs"]


def test_a_record_on_several_rows_is_refused_with_the_cause(read):
    rows = "".join(
        f"{record},{30 + record},{record % 2},,\n{record},,,labs,{record}.5\n" for record in range(20)
    )
    for mark in ("redcap_repeat_instrument", "form"):
        with pytest.raises(InputError, match=r"each 'record_id' is spread over several rows.*'lactate'"):
            split_table(read(f"record_id,age,y,{mark},lactate\n{rows}"), "y")
    events = "".join(f"{at},baseline,{30 + at},\n{at},month 6,,{at % 2}\n" for at in range(20))
    for mark in ("redcap_event_name", "visit"):
        frame = read(f"record_id,{mark},age,y\n{events}")
        with pytest.raises(InputError, match="no row has both 'y' and column 'age'"):
            split_table(frame, "y", ignore=["record_id"])
        with pytest.raises(InputError, match="no row has both 'y' and column 'age'"):
            evosift.find(frame.drop(columns="y"), frame["y"])
    dropouts = "".join(f"{at // 2},{at},{'' if at % 2 else at},{'moved' * (at % 2)}\n" for at in range(40))
    assert len(split_table(read(f"id,age,y,why\n{dropouts}"), "y").y) == 20


@pytest.mark.parametrize(
    "cells",
    [
        ["007", "012", "103"],
        [*map(str, range(1000, 1200)), "0123"],
        ["123456789012345678", "123456789012345679"],
        ["038.9", "250.00", "401.9"],
        ["0", "1", "2", "3+"] * 10,
        [*map(str, range(4000, 4300)), "V45", "E8800"],
        [*map(str, range(100, 400)), "17b"],
        [*(f"{code}.9" for code in range(100, 400)), "V45.81"],
        [f"{high}/80" for high in range(100, 140)],
        ["<=50K", ">50K"] * 5,
        ["<18", "18-64", "65+"] * 5,
        ["Yes, often", "Yes, sometimes", "No, never", "No", "Yes"] * 5,
        ["very good", "good", "not good", "not very good", "bad", "very bad"] * 5,
        [f"{number} {street}" for number in (1, 2, 3, 4) for street in ("Oak", "Elm", "Main", "High")],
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
