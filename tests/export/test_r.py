"""Exported R, run by a real R, predicts as the model does."""

import math
import os
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, Phase, given, settings

from evosift.data.table import Column, Table
from evosift.io.cells.choices import Choice
from evosift.io.cells.notation import Notation
from evosift.outcomes.base import Link
from evosift.rules.expression import Compare, OneOf, Variable
from evosift.rules.model import Case, Model, Term
from evosift.rules.r import to_r
from evosift.rules.r_cells import literal, vector
from tests.export.random_models import models_with_rows

pytestmark = pytest.mark.skipif(not shutil.which("Rscript"), reason="Rscript is not on the PATH")
SHOW = 'show <- function(x) cat(sprintf("%a", as.numeric(x)), "\\n")\n'


def run_r(script, folder):
    """The numbers of each call of `show`."""
    (folder / "script.R").write_text("options(warn = 2)\n" + SHOW + script, encoding="ascii")
    environment = os.environ | {"LC_ALL": "C.UTF-8", "TZ": "Asia/Tokyo", "R_ENABLE_JIT": "0"}
    run = subprocess.run(
        ["Rscript", "--vanilla", "script.R"], cwd=folder, env=environment, capture_output=True, text=True
    )
    if run.returncode:
        raise ValueError(run.stderr)
    return [np.array(list(map(float.fromhex, line.split()))) for line in run.stdout.splitlines()]


def as_r(frame, columns):
    parts = []
    for column in columns:
        cells = frame[column.name]
        if column.kind == "date":
            seconds = replace(column, notation=Notation()).convert(cells).tolist()
            parts.append(f".POSIXct({vector(seconds)})")
        else:
            parts.append(vector(cells.astype(object).where(cells.notna(), math.nan)))
    names = vector(str(column.name) for column in columns)
    return f"data <- setNames(list2DF(list({', '.join(parts)})), {names})\n"


def test_random_models_agree_on_every_row(tmp_path):
    drawn = []

    @settings(max_examples=60, suppress_health_check=list(HealthCheck), phases=[Phase.generate])
    @given(models_with_rows())
    def collect(pair):
        drawn.append(pair)

    collect()
    script = ""
    for model, frame in drawn:
        script += to_r(model) + as_r(frame, model.columns) + "show(evosift_totals(data))\n"
        if model.classes:
            script += (
                "show(match(evosift_predict(data), evosift_classes)); show(evosift_predict_proba(data))\n"
            )
    results = iter(run_r(script, tmp_path))
    for model, frame in drawn:
        table = Table.matching(frame, model.columns)
        totals = model.scores(table).T.ravel()
        np.testing.assert_allclose(found := next(results), totals, rtol=1e-9, atol=1e-6)
        if model.classes:
            places = next(results) - 1
            assert (found != totals).any() or (places == model.predict(table)).all()
            np.testing.assert_allclose(next(results), model.predictions(table).T.ravel(), atol=1e-6)


def card(columns, rules, **fields):
    terms = tuple(Term((Case(rule, (2.0**-place,)),), "established") for place, rule in enumerate(rules))
    return Model(tuple(columns), "y", fields.pop("classes", None), (-0.5,), terms, **fields)


def above(name, cut):
    return Compare((Variable(name),), ">=", (cut,))


def test_a_file_as_read_csv_gives_it(tmp_path):
    columns = [
        Column("dose [mg]", "number", notation=Notation("mg", ("999",), (("<5", 2.5),))),
        Column("sex", "category", ("F", "M")),
        Column("seen", "date"),
        Column(
            "signs: Fever", "boolean", notation=Notation(choice=Choice("signs", ";", "Fever", ("Cough",)))
        ),
    ]
    rules = [
        above("dose [mg]", 2.0),
        OneOf("sex", ("F",)),
        above("seen", 1584181800.0),
        above("signs: Fever", 1.0),
    ]
    model = card(columns, rules)
    (tmp_path / "rows.csv").write_text(
        "dose [mg],sex,seen,signs\n<5,F,2020-03-14,Cough;Fever\n1 mg,F,2020-03-14T10:30:00,Cough\n"
        "999,F,2020-03-14 10:30+01:00,\n7mg,F,,Fever\n"
    )
    script = to_r(model) + 'data <- read.csv("rows.csv")\n'
    assert run_r(script + "show(evosift_predict(data))", tmp_path)[0].tolist() == [1.125, 0.25, 0, 1.125]
    with pytest.raises(ValueError, match=r"column 'dose \[mg\]' has '7 lb'"):
        run_r(script + 'data[1, 1] <- "7 lb"; evosift_predict(data)', tmp_path)
    with pytest.raises(ValueError, match="no column 'sex'"):
        run_r(script + "evosift_predict(data[-2])", tmp_path)


def test_every_kind_of_outcome_and_a_threshold(tmp_path):
    columns, rules, frame = (
        [Column("x", "number")],
        [above("x", 1.0), above("x", 2.0)],
        pd.DataFrame({"x": [0, 1, 2]}),
    )
    table = Table.matching(frame, columns)
    count = card(columns, rules, link=Link("count"))
    ordered = card(columns, rules, classes=("low", "mid", "high"), link=Link("ordered", (0.5, 0.7)))
    survival = card(columns, rules, link=Link("survival", (0.1, 0.4), (2.0, 5.0), (5.0,), ("1",)))
    cautious = card(columns, rules, classes=("no", "yes")).deciding_at(0.7)
    places = "match(evosift_predict(data), evosift_classes) - 1"
    cases = [
        (count, "evosift_predict(data)", count.predict(table)),
        (ordered, places, [0, 0, 2]),
        (ordered, "evosift_predict_proba(data)", ordered.predictions(table)),
        (
            survival,
            "evosift_predict_survival(data, c(1, 2, 9))",
            survival.outcome.chances(survival.scores(table), [1, 2, 9]),
        ),
        (cautious, places, [0, 0, 1]),
    ]
    script = as_r(frame, columns) + "".join(f"{to_r(model)}show({call})\n" for model, call, _ in cases)
    for found, (*_, expected) in zip(run_r(script, tmp_path), cases, strict=True):
        np.testing.assert_allclose(found, np.transpose(expected).ravel())


def test_text_stays_text(tmp_path):
    text = '"); stop("ran"); # \\ \n \u202e 年'
    assert run_r(f"show(utf8ToInt({literal(text)}))", tmp_path)[0].tolist() == list(map(ord, text))
