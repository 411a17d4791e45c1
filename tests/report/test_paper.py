"""What goes into a paper: the tables, the Methods, and the files beside the page."""

from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import evosift
from evosift.report.page import report_files
from evosift.rules.card import model_card
from evosift.simulate import make_study


@pytest.fixture(scope="module")
def study():
    rows = make_study(1000, random_state=0)
    X = rows[["patient_id", "age", "smoker", "crp", "albumin", "surgery"]]
    finding = evosift.find(X, rows["complication"], effort=0.05)
    return rows, finding, report_files(finding, None, str)


def test_table_one_has_the_rows_own_figures_and_gaps(study):
    rows, _, files = study
    table = files["tables/table1.csv"].set_index(["column", "shown as"])["complication = yes"]
    cases = rows[rows["complication"] == "yes"]
    gaps, smokers = cases["albumin"].isna(), cases["smoker"] == "yes"
    assert table["albumin", "missing"] == f"{gaps.sum()} ({gaps.mean():.1%})"
    assert table["smoker", "yes"] == f"{smokers.sum()} ({smokers.mean():.1%})"
    assert table["age", "median (IQR)"] == "{:.3g} ({:.3g} to {:.3g})".format(
        *cases["age"].quantile([0.5, 0.25, 0.75])
    )


def test_every_column_has_a_verdict_and_every_effect_a_corrected_p_value(study):
    _, finding, files = study
    verdicts, effects = files["tables/verdicts.csv"].set_index("column"), files["tables/effects.csv"]
    assert len(verdicts) == 6 and verdicts.loc["patient_id", "verdict"] == "left out"
    assert set(verdicts.index[verdicts["corrected_p_value"] < 0.05]) == set(finding.established)
    np.testing.assert_allclose(effects["value"], finding.estimator.effects_["value"])
    assert (effects.query("standing == 'established'")["corrected_p_value"] < 0.05).all()
    assert finding.to_dict()["p_value"] == 2**-finding.evidence


def test_the_page_leads_with_effects_and_its_methods_state_events_and_gaps(study):
    rows, _, files = study
    page, events = files["report.html"], (rows["complication"] == "yes").sum()
    titles = [
        "Effects on complication = yes",
        "verdict on every column",
        "Score card",
        "Decisions",
        "Table 1:",
    ]
    assert sorted(titles, key=page.index) == titles and "Held-out accuracy" not in page
    assert f"yes in {events} " in page and f"albumin ({rows['albumin'].isna().mean():.1%})" in page


def test_tables_and_figures_are_written_and_stale_ones_go(results, study, tmp_path):
    evosift.write_report(study[1], tmp_path / "report.html", extras=tmp_path)
    assert ElementTree.parse(tmp_path / "figures/curve_1.svg").getroot().tag.endswith("svg")
    assert pd.read_csv(tmp_path / "tables/decisions.csv")["sensitivity"].is_monotonic_decreasing
    (tmp_path / "figures/mine.svg").touch()
    evosift.write_report(results["number"], tmp_path / "report.html", extras=tmp_path)
    assert not (tmp_path / "figures/roc.svg").exists() and (tmp_path / "figures/mine.svg").exists()
    assert ",'=1+1" in (tmp_path / "tables/table1.csv").read_text("utf-8")


def test_the_simulated_study_has_the_effects_that_it_states():
    rows = pd.concat(
        [
            make_study(40_000, second=second, random_state=second + 0).assign(second=second)
            for second in (False, True)
        ]
    )
    diabetic = rows["diabetic"] == "yes"
    terms = [
        rows["age"] / 10,
        np.log2(rows["crp"]),
        rows["smoker"] == "yes",
        diabetic,
        diabetic * (rows["bmi"] - 28) / 5,
        rows["second"],
    ]
    fit = LogisticRegression(C=1e6, solver="newton-cholesky").fit(
        np.array(terms, float).T, rows["complication"]
    )
    np.testing.assert_allclose(np.exp(fit.coef_[0]), [1.5, 1.4, 2.5, 2, 2, 1.5], rtol=0.06)


def test_cells_are_labelled_crude_beside_a_covariate(results):
    page = report_files(results["number"], None, str)["report.html"]
    assert "Together, crude" in page and "It is not adjusted for noise." in page


def test_a_card_has_a_headed_column_for_each_class(results):
    model = results["classes"].fit.model
    card = model_card(model)
    lines = 1 + sum(len(term.cases) for term in model.terms)
    assert card.count("<th>") == 1 + len(model.classes) and card.count("<td>") == lines * len(model.classes)
