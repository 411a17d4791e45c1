"""`evosift predict` and `evosift export`."""

import csv
import io
import subprocess
import sys

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from evosift.data.table import Column
from evosift.io.cells.notation import Notation
from evosift.io.formats import delimited
from evosift.rules.expression import And, Compare, OneOf, Variable
from evosift.rules.model import Case, Model, Term
from evosift.rules.python import to_python
from evosift.rules.saving import load_fit, save_fit
from evosift.rules.sql import to_sql
from tests.export.random_models import as_fit

RULE = And((Compare((Variable("dose"),), ">=", (1.5,)), OneOf("ward", ("007", "NA"))))
COLUMNS = (Column("dose", "number"), Column("ward", "category", ("007", "12", "A", "NA")))


@pytest.fixture
def saved(tmp_path):
    def save(rule=RULE, columns=COLUMNS):
        model = Model(columns, "y", ("no", "=yes"), (-1.0,), (Term((Case(rule, (2.0,)),), "established"),))
        save_fit(as_fit(model), tmp_path / "model.json")
        return tmp_path / "model.json"

    return save


@pytest.fixture
def predict(cli, saved, tmp_path):
    def run(text, *options, model=None):
        (tmp_path / "rows.csv").write_text(text, encoding="utf-8")
        result = cli("predict", model or saved(), tmp_path / "rows.csv", *options)
        result.rows = list(csv.DictReader(io.StringIO(result.out)))
        result.yes = [row["prediction"] == "'=yes" for row in result.rows]
        return result

    return run


def test_other_columns_pass_through_unchanged(predict):
    run = predict(
        "id;Ward;seen;note;dose\n123456789012345678;007;03/04/2020;YES;1,50\n0042;NA;;=1+1;2\n7;B;;NA;\n"
    )
    assert [list(row.values())[:6] for row in run.rows] == [
        ["123456789012345678", "007", "03/04/2020", "YES", "1,50", "'=yes"],
        ["0042", "NA", "", "'=1+1", "2", "'=yes"],
        ["7", "B", "", "NA", "", "no"],
    ]
    assert float(run.rows[0]["probability_=yes"]) == pytest.approx(0.731, abs=1e-3)
    assert "3 rows: 1 had gaps and 1 had unseen answers" in run.err
    assert "'ward', not seen in training: 'B'" in run.err


def test_a_column_is_read_as_the_model_recorded_it(predict, saved):
    twelve = saved(OneOf("ward", ("12",)))
    assert predict("dose,ward\n<5,12\n<5,12.0\n<5,13\n", model=twelve).yes == [True, True, False]
    assert "'dose' should hold numbers, but has 'high' in row 2" in predict("dose,ward\nhigh,A\n").err


def test_pieces_do_not_change_how_cells_are_read(predict, saved, monkeypatch):
    monkeypatch.setattr(delimited, "PIECE", 640)
    model = saved(Compare((Variable("seen"),), ">=", (1585000000.0,)), (Column("seen", "date"),))
    run = predict(
        "id,seen\n" + "".join(f"{row},03/04/2020\n" for row in range(200)) + "200,13/01/2020\n", model=model
    )
    assert run.yes == [True] * 200 + [False]
    assert [row["id"] for row in run.rows] == list(map(str, range(201)))


def test_a_row_of_gaps_keeps_its_place_when_nothing_else_names_it(predict):
    assert predict("dose,ward\n2,007\n,\n3,007\n,\n\n").yes == [True, False, True, False]


def test_the_gap_codes_of_training_apply_again(predict, saved):
    model = saved()
    save_fit(load_fit(model).with_notations({"dose": Notation("", ("999",))}), model)
    assert predict("dose,ward\n999,007\n2,007\n", model=model).yes == [False, True]


def test_an_earlier_prediction_is_kept(predict):
    [row] = predict("dose,ward,prediction\n1,A,old\n").rows
    assert (row["earlier prediction"], row["prediction"]) == ("old", "no")


def test_another_row_of_the_front(predict):
    assert predict("dose,ward\n2,007\n", "--size", 0).yes == [False]
    assert "its sizes are 0, 3" in predict("dose,ward\n2,007\n", "--size", 2).err


@pytest.mark.parametrize(
    ("text", "message"),
    [("doze,ward\n1,A\n", "did you mean 'doze'"), ("dose,dose,ward\n1,2,A\n", "more than one column")],
)
def test_a_failed_run_leaves_earlier_results(predict, tmp_path, text, message):
    (tmp_path / "out.csv").write_text("earlier")
    run = predict(text, "--out", tmp_path / "out.csv")
    assert (run.status, (tmp_path / "out.csv").read_text()) == (2, "earlier")
    assert message in run.err


def test_an_input_is_never_overwritten(cli, predict, saved, tmp_path):
    for name in ("rows.csv", "model.json"):
        assert "is an input" in predict("dose,ward\n1,A\n", "--out", tmp_path / name).err
    assert "is an input" in cli("export", saved().parent, "--to", "sql", "--out", saved()).err


def test_parquet_keeps_its_identifiers(cli, saved, tmp_path):
    rows = {
        "id": pd.array([123456789012345679, None]),
        "dose": [2.0, 1.0],
        "ward": pd.Categorical(["007", "A"]),
    }
    pd.DataFrame(rows).to_parquet(tmp_path / "rows.parquet")
    lines = cli("predict", saved(), tmp_path / "rows.parquet").out.splitlines()
    assert [line.split(",")[::3] for line in lines[1:]] == [["123456789012345679", "'=yes"], ["", "no"]]


def test_spss_keeps_its_identifiers(cli, saved, tmp_path):
    rows = pd.DataFrame({"id": 1e14 + np.arange(4000), "dose": 2.0, "ward": "007"})
    pyreadstat.write_sav(rows, tmp_path / "rows.sav")
    assert (
        cli("predict", saved(), tmp_path / "rows.sav")
        .out.splitlines()[1]
        .startswith("100000000000000,2,007,")
    )


@pytest.mark.parametrize(("alleles", "yes"), [("G\tA", [False, False, True]), ("A\tG", [True, False, False])])
def test_variants_are_counted_by_the_models_allele(cli, saved, tmp_path, alleles, yes):
    model = saved(Compare((Variable("rs1"),), "=", (2.0,)), (Column("rs1", "number", alleles=("A", "G")),))
    (tmp_path / "new.vcf").write_text(
        '##fileformat=VCFv4.2\n##contig=<ID=1>\n##FORMAT=<ID=GT,Number=1,Type=String,Description="">\n'
        "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\t01\t02\t03\n"
        f"1\t5\trs1\t{alleles}\t.\t.\t.\tGT\t0/0\t0/1\t1/1\n"
    )
    rows = list(csv.DictReader(io.StringIO(cli("predict", model, tmp_path / "new.vcf").out)))
    assert [row["IID"] for row in rows] == ["01", "02", "03"]
    assert [row["prediction"] != "no" for row in rows] == yes


def test_export(cli, saved, tmp_path):
    model = load_fit(saved()).model
    sql = cli("export", saved(), "--to", "sql", "--dialect", "duckdb", "--probability")
    assert sql.out == to_sql(model, "duckdb", probability=True) + "\n"
    cli("export", saved(), "--to", "python", "--out", tmp_path / "rule.py")
    assert (tmp_path / "rule.py").read_text() == to_python(model)
    assert "dose >= 1.5" in cli("export", saved(), "--to", "text").out
    assert cli("export", saved(), "--to", "python", "--probability").status == 2


def test_standard_input_and_no_heavy_import(saved):
    script = (
        "import sys; from evosift.cli.app import main;"
        "main(['predict', sys.argv[1], '-']); main(['export', sys.argv[1], '--to', 'sql']);"
        "assert not {'numba', 'sklearn', 'scipy.stats'} & set(sys.modules)"
    )
    run = subprocess.run(
        [sys.executable, "-c", script, saved()], input=b"dose,ward\n2,007\n", capture_output=True
    )
    assert run.returncode == 0, run.stderr
    assert b"2,007,'=yes" in run.stdout
