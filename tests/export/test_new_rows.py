"""A model remembers how its columns were read, and every form of it holds new rows to that."""

import csv
import io
import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pyreadstat
import pytest

import evosift
from evosift.data.novelty import read_new_rows
from evosift.data.table import Column, Table
from evosift.errors import InputError
from evosift.io.cells.choices import Choice
from evosift.io.cells.notation import Notation

RNG = np.random.default_rng(0)
LEVEL = RNG.integers(1, 121, 240)
SIGNS = RNG.random((240, 4)) < 0.4


@pytest.fixture
def trained(cli, tmp_path):
    """Run `find` on a column `x`. Gives each form of the model, as a function of that column's cells."""

    def train(cells, is_yes, *options, write=lambda table, path: table.to_csv(path, index=False)):
        write(pd.DataFrame({"x": cells, "y": np.where(is_yes, "yes", "no")}), tmp_path / "train")
        run = cli("find", tmp_path / "train", "--target", "y", "--out", tmp_path, "--jobs", 1, *options)
        assert run.status == 0, run.err
        model, module = evosift.load(tmp_path), {}
        exec(model.to_python(), module)

        def command(new):
            pd.DataFrame({"id": range(len(new)), "x": new}).to_csv(tmp_path / "new.csv", index=False)
            run = cli("predict", tmp_path, tmp_path / "new.csv")
            if run.status:
                raise InputError(run.err)
            return [row["prediction"] for row in csv.DictReader(io.StringIO(run.out))]

        def sql(new):
            with closing(sqlite3.connect(":memory:")) as database:
                pd.DataFrame({"x": new}).to_sql("t", database)
                return [label for (label,) in database.execute(f"SELECT {model.to_sql()} FROM t")]

        return {
            "command": command,
            "estimator": lambda new: model.predict(pd.DataFrame({"x": new})).tolist(),
            "python": lambda new: [module["predict"]({"x": cell}) for cell in new],
            "sql": sql,
        }

    return train


def assert_all_predict(forms, rows):
    found = {name: form(list(rows)) for name, form in forms.items()}
    assert found == {name: list(rows.values()) for name in forms}


def test_limits_are_low_and_high(trained):
    forms = trained(["<5" if x < 20 else ">100" if x > 100 else x for x in LEVEL], LEVEL > 60)
    assert_all_predict(forms, {"<5": "no", ">100": "yes", "30": "no", "90": "yes"})


def test_another_unit_is_refused(trained):
    forms = trained([f"{x} kg" for x in LEVEL], LEVEL > 60)
    assert_all_predict(forms, {"50 kg": "no", "100kg": "yes"})
    for name in ("command", "estimator"):
        with pytest.raises(InputError, match=r"'x' had numbers in 'kg' in training, but has numbers in 'lb'"):
            forms[name](["130 lb"])
        with pytest.raises(InputError, match=r"'kg' in training, but has numbers without a unit"):
            forms[name](["130"])
    for cell in ("130 lb", "130"):
        with pytest.raises(ValueError, match="column 'x'"):
            forms["python"]([cell])
    assert forms["sql"](["130 lb"]) == [None]
    assert forms["estimator"]([100.0]) == forms["python"]([100.0]) == ["yes"]
    with pytest.raises(InputError, match="'kg' in training, from 1 to 120, but most"):
        forms["estimator"]([130, 150, 240])


def test_a_unit_under_the_column_names_is_remembered(cli, trained, tmp_path):
    def write(table, path, unit="kg"):
        path.write_text(table.to_csv(index=False).replace("\n", f"\n{unit},\n", 1))

    assert_all_predict(trained(LEVEL, LEVEL > 60, write=write), {50: "no", 100: "yes"})
    write(pd.DataFrame({"x": LEVEL, "id": "a"}), tmp_path / "new.csv", "(lb)")
    assert "'kg' in training, but has numbers in 'lb'" in cli("predict", tmp_path, tmp_path / "new.csv").err


def test_after_decimal_commas_a_point_is_in_doubt(trained):
    forms = trained([f"{x * 20},5" for x in LEVEL], LEVEL > 60)
    assert forms["command"](["2.000,5", "2.5"]) == ["yes", "no"]
    for name in ("command", "estimator"):
        with pytest.raises(InputError, match="fraction or thousands"):
            forms[name](["2.000"])


def test_a_label_may_come_as_its_code(trained):
    def write(table, path):
        pyreadstat.write_sav(table, path, variable_value_labels={"x": {1: "no", 2: "yes"}})

    assert_all_predict(trained(1 + LEVEL % 2, LEVEL % 2 == 1, write=write), {1: "no", 2: "yes"})


def test_a_sign_that_training_lacked_is_refused(trained):
    forms = trained(LEVEL, LEVEL > 60)
    for name in ("command", "estimator"):
        with pytest.raises(InputError, match=r"without a unit in training, but has numbers in '%'"):
            forms[name](["70%"])


def test_a_code_for_a_gap_is_a_gap_in_every_form(trained):
    forms = trained(np.where(LEVEL < 10, 999, LEVEL), LEVEL > 60, "--missing", 999)
    assert_all_predict(forms, {999: "no", 110: "yes", 20: "no"})


def test_a_labelled_code_for_a_gap_is_a_gap_by_code_and_by_label(trained):
    def write(table, path):
        pyreadstat.write_sav(table, path, variable_value_labels={"x": {1: "low", 2: "high", 9: "not asked"}})

    codes = np.array([1, 2, 9])[LEVEL % 3]
    forms = trained(codes, codes == 9, "--missing", 9, write=write)
    assert_all_predict(forms, {"not asked": "yes", "9": "yes", "": "yes", "low": "no"})


def test_several_answers_are_found_in_their_cell(trained):
    names = np.array(["Cough", "Fever", "Pain", "Rash"])
    forms = trained([";".join(names[row]) for row in SIGNS], SIGNS[:, 1])
    assert_all_predict(forms, {"Rash; fever": "yes", "Cough": "no", "Fever": "yes", None: "no"})
    with pytest.raises(InputError, match="separated by ';'"):
        forms["command"](["Cough, Fever"])


def test_durations_are_one_quantity(trained):
    forms = trained([f"{x}:00" for x in LEVEL], LEVEL > 60)
    assert_all_predict(forms, {"2:00": "no", "26:00": "no", "98:00": "yes"})
    stays = pd.to_timedelta([26, 98], "h")
    assert forms["estimator"](stays) == forms["python"](stays) == ["no", "yes"]


def test_a_fit_in_python_keeps_the_unit_of_text_and_finds_an_option():
    X = pd.DataFrame({"x": [f"{x} kg" for x in LEVEL], "signs: Fever": SIGNS[:, 1]})
    model = evosift.RuleClassifier(random_state=0).fit(X, (LEVEL > 60) & SIGNS[:, 1])
    new = pd.DataFrame({"x": ["99 kg", "99 kg"], "signs": ["Cough;Fever", "Cough"]})
    assert model.predict(new).tolist() == [True, False]
    with pytest.raises(InputError, match=r"'kg'.*'lb'"):
        model.predict(new.assign(x="200 lb"))


def test_an_option_is_found_in_a_question_that_was_split_already():
    column = Column("x: Fever", "boolean", notation=Notation(choice=Choice("x", ";", "Fever", ("Cough",))))
    split = pd.DataFrame({"x: Cough": [True, True], "x: fever": [True, False]})
    assert Table.matching(split, [column]).values.tolist() == [[1, 0]]
    assert Table.matching(split[["x: Cough"]], [column]).values.tolist() == [[0, 0]]


def converted(column, cells):
    return read_new_rows(pd.DataFrame({"x": cells}), [column])["x"].tolist()


@pytest.mark.parametrize(
    ("column", "cells", "values"),
    [
        (Column("x", "category", ("007", "012", "A")), [12, 7], [1, 0]),
        (Column("x", "category", ("no", "yes")), [1, 0], [1, 0]),
        (Column("x", "category", ("N", "Y")), [True, False], [1, 0]),
        (Column("x", "boolean"), ["Yes", "no"], [1, 0]),
        (Column("x", "number", span=(0, 1)), ["Yes", "no"], [1, 0]),
        (Column("x", "number"), np.float32([0.9]), [0.9]),
    ],
)
def test_cells_with_one_reading_are_matched(column, cells, values):
    assert converted(column, cells) == values


@pytest.mark.parametrize(
    ("column", "cells"),
    [
        (Column("x", "category", ("07", "007")), [7, 8]),
        (Column("x", "category", ("no", "yes")), [1, 2]),
        (Column("x", "category", ("female", "male")), ["F", "M"]),
        (Column("x", "ordered", ("0", "1-5", "over 5")), [0, 3.5, 12]),
        (Column("x", "ordered", ("small", "large")), [12]),
        (Column("x", "boolean"), [1, 2]),
        (Column("x", "number", span=(0, 9)), ["yes", "no"]),
        (Column("x", "number"), pd.to_datetime(["2020-01-01"])),
        (Column("x", "date"), [43904]),
    ],
)
def test_a_column_of_another_kind_is_refused(column, cells):
    with pytest.raises(InputError, match="column 'x'"):
        converted(column, cells)


def test_unseen_answers_and_far_values_are_counted():
    table = Table.from_frame(pd.DataFrame({"age": [18, 90], "town": ["Bern", "Lyon"]}))
    with pytest.warns(UserWarning) as caught:
        read_new_rows(pd.DataFrame({"age": [999, 95, -9], "town": ["Bern", "Oslo", "Oslo"]}), table.columns)
    assert [str(warning.message) for warning in caught] == [
        "In column 'age', 2 values far outside the 18 to 90 of training, such as -9, 999.",
        "In column 'town', not seen in training: 'Oslo' (2 rows).",
    ]
