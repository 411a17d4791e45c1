import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evosift.data.table import Column, Table
from evosift.errors import InputError
from evosift.rules import saving
from evosift.rules.expression import Missing, Not
from evosift.rules.model import Case, Model, Term
from evosift.rules.printing import format_model
from evosift.rules.python import to_python
from evosift.rules.saving import dump_fit, load_fit, save_fit
from evosift.rules.sql import to_sql
from tests.export.random_models import as_fit
from tests.export.test_printing import EVERY_FORM

# Never rewrite this file: every later release must open it. A new format version gets a new sample.
SAMPLE = Path(__file__).with_name("model_version_1.json")


def test_the_sample_of_version_1_opens_and_predicts():
    model = load_fit(SAMPLE).model
    rows = pd.DataFrame(
        {
            "age": [70, 30, None],
            "sleep": [6, 2, 1],
            "lives alone": [True, False, None],
            "region": ["north", "east", None],
            "seen": pd.to_datetime(["2021-01-01", "2019-01-01", None]),
            "rs1": [2, 0, 1],
        }
    )
    table = Table.matching(rows, model.columns)
    assert model.scores(table)[:, 0].tolist() == [-2 + 2 + 0.5 + 1.5 + 20 / 64, -2 + 0.5 + 10 / 64, -2 + 0.75]
    assert model.columns[-1].alleles == ("A", "G")
    assert "+0.015625  for each 1 of age above 20  [covariate]" in format_model(model)
    assert json.loads(dump_fit(load_fit(SAMPLE)))["version"] == 2


def test_the_sample_of_version_2_opens_and_predicts():
    model = load_fit(SAMPLE.with_name("model_version_2.json")).model
    rows = pd.DataFrame(
        {"crp": ["<5", "16 mg/L", "999"], "signs": ["Cough", "Cough;Fever", None], "sex": [1, 2, 1]}
    )
    totals = model.scores(Table.matching(rows, model.columns))[:, 0]
    assert totals.tolist() == [1 + 0.5 * 0, 1 + 0.5 * 1 + 2 + 4, 1 + 0.5 * 2]


def test_the_codes_for_a_gap_of_version_1_reach_every_column(tmp_path):
    (tmp_path / "model.json").write_text(
        SAMPLE.read_text().replace('"partial"', '"missing": ["999"], "partial"')
    )
    table = Table.matching(pd.DataFrame({"age": [999, 70]}), load_fit(tmp_path).model.columns[:1])
    np.testing.assert_array_equal(table["age"], [np.nan, 70])


def test_names_and_numbers_keep_their_types(tmp_path):
    names = ["7", np.int64(8), 1.5, ("a", 1), "inf", np.str_("s")]
    model = Model(
        tuple(Column(name, "number") for name in names), "y", (np.False_, np.True_), (np.float32(1),)
    )
    save_fit(as_fit(model), tmp_path / "new" / "model.json")
    loaded = load_fit(tmp_path / "new")
    assert repr(loaded.inputs) == "('7', 8, 1.5, ('a', 1), 'inf', 's')"
    assert repr(loaded.model.classes) == "(False, True)"
    assert loaded.front[0].evidence == -np.inf


def test_what_could_not_be_opened_is_not_saved():
    rule = Missing("x")
    for _ in range(saving.MAX_DEPTH):
        rule = Not(rule)
    model = Model((Column("x", "number"),), "y", None, (0.0,), (Term((Case(rule, (1.0,)),), "tentative"),))
    with pytest.raises(InputError, match="levels deep"):
        dump_fit(as_fit(model))
    with pytest.raises(InputError, match="cannot save"):
        dump_fit(replace(as_fit(model), inputs=(pd.Timestamp(0),)))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text[:200], "not JSON"),
        (lambda text: "[" * 100_000, "not JSON"),
        (lambda text: '{"features": []}', "not an evosift model"),
        (lambda text: text.replace('"version": 1', '"version": 3'), "version 3.*newer evosift"),
        (lambda text: text.replace('"slopes"', '"slants"'), "not laid out as version 1"),
        (lambda text: text.replace('"chosen": 1', '"chosen": 5'), "chosen row"),
        (lambda text: text.replace('"name": "sleep"', '"name": "nap"'), "'sleep', which it does not list"),
        (lambda text: text.replace('">="', '"); import os"'), "damaged: at .*relation"),
        (lambda text: text.replace('"ill"', '"ill", "other"'), "points do not match"),
    ],
)
def test_a_damaged_file_is_named(tmp_path, change, message):
    (tmp_path / "model.json").write_text(change(SAMPLE.read_text()))
    with pytest.raises(InputError, match=message):
        load_fit(tmp_path)


def test_a_huge_or_absent_file_is_refused(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="cannot read"):
        load_fit(tmp_path)
    monkeypatch.setattr(saving, "MAX_BYTES", 100)
    with pytest.raises(InputError, match="the limit"):
        load_fit(SAMPLE)


VALUES = [
    None,
    True,
    -1,
    1e300,
    10**400,
    "inf",
    "nan",
    "",
    "age",
    "seen",
    "region",
    "date",
    "or",
    [],
    {},
    [[]],
]


@settings(max_examples=300)
@given(st.data())
def test_any_changed_value_is_refused_or_still_works(tmp_path_factory, data):
    text = data.draw(st.sampled_from([SAMPLE.read_text(), dump_fit(as_fit(EVERY_FORM))]))
    path = tmp_path_factory.getbasetemp() / "changed.json"
    start, end = data.draw(st.sampled_from([match.span() for match in re.finditer(r'"[^"]*"|[-\w.]+', text)]))
    path.write_text(text[:start] + json.dumps(data.draw(st.sampled_from(VALUES))) + text[end:])
    try:
        model = load_fit(path).model
    except InputError as error:
        assert "\n" not in str(error)
        return
    assert len(model.predict(Table(model.columns, np.zeros((len(model.columns), 2))))) == 2
    assert all([format_model(model), to_sql(model), to_sql(model, "duckdb")])
    compile(to_python(model), "model.py", "exec")
