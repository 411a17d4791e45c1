"""A model with every form of term, through the figures, the page, the summary and result.json."""

import json
from copy import copy
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from evosift.cli.finding_summary import summarise
from evosift.data.table import Table
from evosift.outcomes.numeric import NumericOutcome
from evosift.report.page import render_report
from evosift.study.cells import tabulate
from evosift.study.shapes import trace_shapes
from tests.export.test_printing import EVERY_FORM


def rows_for_every_form(rows=500):
    rng = np.random.default_rng(0)
    before = rng.uniform(10, 30, rows)
    frame = pd.DataFrame(
        {
            "age": np.where(rng.random(rows) < 0.1, np.nan, rng.integers(18, 91, rows)),
            "crp": np.exp(rng.normal(1, 1, rows)),
            "bmi": rng.uniform(16, 45, rows),
            "before": before,
            "after": before + rng.normal(size=rows) * 3,
            "diabetic": rng.choice(["no", "yes"], rows),
            "smoker": rng.choice(["no", "yes"], rows),
            "seen": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(366, size=rows), "D"),
            "pain": rng.choice(["none", "mild", "severe"], rows),
        }
    )
    return Table.matching(frame, EVERY_FORM.columns)


TABLE = rows_for_every_form()
OUTCOME = NumericOutcome("y", EVERY_FORM.predict(TABLE))


def with_every_form(finding):
    estimator, fit = copy(finding.estimator), finding.fit
    front = tuple(replace(candidate, model=EVERY_FORM) for candidate in fit.front)
    estimator.fit_ = replace(fit, front=front)
    cells, shapes = tabulate(EVERY_FORM, TABLE, OUTCOME, None), trace_shapes(EVERY_FORM, TABLE)
    return replace(finding, estimator=estimator, cells=cells, shapes=shapes)


def test_a_shape_is_the_sum_of_its_columns_lines():
    shapes = {shape.column.name: shape for shape in trace_shapes(EVERY_FORM, TABLE)}
    crp, age = shapes["crp"], shapes["age"]
    doublings = np.log2(crp.values.clip(0.2, 80)) - np.log2(TABLE["crp"].clip(0.2, 80)).mean()
    np.testing.assert_allclose(crp.curves[""], 0.7 * doublings)
    assert np.ptp(age.curves["otherwise"]) == pytest.approx(0.31 * 7.2)
    assert np.ptp(age.curves['if diabetic = "yes"']) == pytest.approx(0.31 * 7.2 + 0.4 * 4)
    assert np.diff(shapes["pain"].curves[""]) == pytest.approx([0.3, 0.3])
    assert len(shapes["bmi"].curves) == 2 and "(after - before)" in shapes


@pytest.mark.parametrize(
    ("place", "axes"),
    [(0, ["age"]), (1, ["age", "diabetic"]), (4, ["age", "bmi"]), (5, ["(after - before)"]), (9, ["pain"])],
)
def test_cells_follow_a_slope(place, axes):
    model = replace(EVERY_FORM, terms=EVERY_FORM.terms[place : place + 1])
    cells = tabulate(model, TABLE, NumericOutcome("y", model.predict(TABLE)), None)
    assert [axis.name for axis in cells.axes] == axes
    assert len(cells.axes[0].levels) >= 3 and np.ptp(cells.span) > 0.5 and cells.rows.sum() == TABLE.rows


def test_every_output_shows_the_slopes(results):
    finding = with_every_form(results["number"])
    for text in (summarise(finding), render_report(finding)):
        assert "for each doubling of crp" in text and "age from 18 to 90" in text
    assert "The shape of each term" in render_report(finding)
    (case,) = json.loads(json.dumps(finding.to_dict()))["terms"][1]["cases"]
    assert case["rule"] == 'diabetic = "yes"' and case["points"] == [0.4]
    assert {"formula": "age", "origin": 50, "per": 10}.items() <= case["factors"][0].items()
