"""The page of limits states the code's numbers, and input past them is refused by name."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from evosift import InputError, RuleClassifier, read_table, simulate
from evosift.data import binning, dataset
from evosift.estimators import rule_base, selector
from evosift.imaging import settings as imaging
from evosift.imaging import slices
from evosift.io import settings
from evosift.io.formats import delimited, sources
from evosift.rules import saving
from evosift.scans import scanning
from evosift.scans.variants import inputs
from evosift.search import baseline
from evosift.study import comparison

LIMITS = {
    "Rows of a table": settings.MAX_ROWS,
    "Columns of a table": settings.MAX_COLUMNS,
    "Cells of a table": settings.MAX_CELLS,
    "Rows that counts stand for": dataset.MAX_COUNTED_CELLS // 20,
    "Characters in a line of text": settings.MAX_LINE,
    "A gzipped file once unpacked, or standard input": sources.MAX_UNPACKED >> 30,
    "Pixels along a side of a CT slice": slices.MAX_SIDE,
    "Classes of an outcome, for a rule model": rule_base.MAX_CLASSES,
    "Classes of an outcome, for a scan": inputs.MOST_CLASSES,
    "Different answers in a text column": binning.MAX_LEVELS,
    "Different answers in a covariate of a rule model": baseline.MAX_COVARIATE_LEVELS,
    "Conditions in a rule model": RuleClassifier._parameter_constraints["max_conditions"][0].right,
    "Effort of a rule search": RuleClassifier._parameter_constraints["effort"][0].right,
    "Combinations in a scan": scanning.MOST_TESTS,
    "Findings kept by a scan": scanning.MOST_RESULTS,
    'Subsets tried by `strategy="exhaustive"`': selector.MOST_SUBSETS,
    "Columns for `evosift compare`": comparison.MOST_COLUMNS,
    "Grey levels of a texture": imaging.MAX_LEVELS,
    "Rows of a simulated problem": simulate._MOST_ROWS,
    "Size of `model.json`": saving.MAX_BYTES >> 20,
    "Levels of nesting in a rule": saving.MAX_DEPTH,
    "Classes in a model file": saving.MAX_CLASSES,
}


def test_the_page_states_the_limits_of_the_code():
    page = (Path(__file__).parents[2] / "docs/limits.md").read_text("utf-8")
    rows = re.findall(r"^\| (.+?) \| ([\d,]+)", page, re.MULTILINE)
    assert {what: int(number.replace(",", "")) for what, number in rows} == LIMITS


def test_a_huge_file_is_refused_before_its_rows_are_parsed(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "HUGE", 0)
    monkeypatch.setattr(settings, "MAX_ROWS", 1000)
    path = tmp_path / "a.csv"
    path.write_text("a,b\n" + "1,2\n" * 1000)
    assert len(read_table(path)) == 1000
    path.write_text("a,b\n" + "1,2\n" * 1001)
    monkeypatch.setattr(delimited, "_pieces", None)
    with pytest.raises(InputError, match="more than 1,000 rows"):
        read_table(path)


def test_line_ends_within_cells_are_not_counted_as_rows(tmp_path):
    (tmp_path / "a.csv").write_text("a,b\n" + '1,"x\ny\nz"\n' * 100)
    assert delimited._sure_lines(tmp_path / "a.csv", "utf-8") <= 101


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("find --target classes", "101 classes; the limit is 100"),
        ("find --target y --adjust site", "201 different answers; the limit is 200"),
        ("find --target y --max-conditions 201", "<= 200"),
        ("find --target y --effort 10001", "<= 10000"),
        ("scan --target classes --ignore site", "at most 50"),
        ("scan --target y --ignore site --ignore classes --top 100001", "1 to 100,000"),
    ],
)
def test_a_search_past_a_limit_is_refused(cli, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.integers(2, size=(5000, 3)), columns=["a", "b", "y"])
    for name, count in (("classes", 101), ("site", 201)):
        table[name] = [f"k{code}" for code in rng.integers(count, size=len(table))]
    table.to_csv("a.csv", index=False)
    run = cli(*arguments.split(), "a.csv")
    assert run.status == 2 and message in run.err


def test_a_column_with_too_many_answers_is_left_out_and_named():
    rows = np.arange(3 * (binning.MAX_LEVELS + 1))
    X = pd.DataFrame({"town": [f"t{row // 3}" for row in rows], "a": rows % 2})
    model = RuleClassifier(random_state=0).fit(X, rows % 2)
    assert model.features_ == ["a"] and "Left out 'town'" in " ".join(model.fit_.notes)
