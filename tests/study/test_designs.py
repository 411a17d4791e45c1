"""Real study designs: glaring effects are found, and dependence between rows fakes none."""

import json

import numpy as np
import pandas as pd
import pytest

from evosift import RuleClassifier, RuleRegressor, find
from evosift.cli.flags import one_name_each
from evosift.errors import InputError
from evosift.study.intake import study_dataset


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def noise(rng, rows, columns=5):
    return pd.DataFrame(rng.normal(size=(rows, columns))).add_prefix("v")


def numeric(X, y, groups=None, **parameters):
    return RuleRegressor(random_state=0, **parameters).fit(X, y, groups)


def prepared(X, y, weights=None, **options):
    return study_dataset(X, y, None, weights, None, "auto", **options)


def false_findings(fit, runs):
    return sum(bool(fit(np.random.default_rng(seed)).features_) for seed in range(runs))


@pytest.mark.parametrize(("patients", "visits"), [(100, 2), (2, 10), (12, 10), (13, 10), (39, 4), (40, 4)])
def test_an_effect_within_patients_is_found_at_any_number_of_them(rng, patients, visits):
    patient = np.repeat(np.arange(patients), visits)
    X = noise(rng, len(patient)).assign(drug=np.arange(len(patient)) % 2)
    y = 5 * rng.normal(size=patients)[patient] + 2 * X.drug + rng.normal(0, 0.3, len(patient))
    assert numeric(X, y, patient).established_ == ["drug"]


def test_unrelated_trends_within_patients_are_nothing():
    patient, visit = np.repeat(np.arange(12), 12), np.tile(np.arange(12), 12)

    def fit(rng):
        y, *X = rng.normal(size=(9, 12))[:, patient] * visit + rng.normal(size=(9, 144))
        return numeric(np.transpose(X), y, patient)

    assert false_findings(fit, 20) <= 2


def walks(rng):
    X = noise(rng, 400).cumsum().assign(day=pd.date_range("2020-01-01", periods=400))
    return X.assign(y=rng.normal(size=400).cumsum()).sample(frac=1, random_state=0)


def test_unrelated_random_walks_are_nothing():
    assert false_findings(lambda rng: numeric(X := walks(rng), X.pop("y")), 30) <= 4


def test_a_drifting_outcome_gets_blocks_of_time_and_its_cause_is_still_found(rng):
    X = walks(rng).assign(dose=rng.normal(size=400))
    finding = find(X, X.pop("y") + X.dose)
    assert finding.established == ["dose"]
    assert (np.diff(finding.held_out.folds.of_row[np.argsort(X.day.to_numpy())]) >= 0).all()
    assert "drifts along 'day'" in " ".join(finding.notes)


def test_a_plain_effect_of_the_date_and_a_file_sorted_by_outcome_are_no_drift(rng):
    X = noise(rng, 400).assign(day=pd.date_range("2020-01-01", periods=400))
    for y in (X.day >= "2020-06-01", np.arange(400) / 100 + rng.normal(size=400)):
        assert prepared(X, y).periods is None
    assert prepared(X.assign(day=rng.permutation(X.day)), np.arange(400) < 200).periods is None


def balanced(rng, make):
    """Seven answers and an unrelated rare class, whose 60 cases are made as many as the controls."""
    X = rng.integers(1, 6, (600, 7)).astype(float)
    return pd.DataFrame(np.vstack([X, make(X[:60])])).add_prefix("q"), ~np.isin(
        np.arange(1080), range(60, 600)
    )


def test_copied_cases_count_once_and_stay_in_one_fold(rng):
    X, y = balanced(rng, lambda cases: cases[rng.integers(60, size=480)])
    finding = find(X, y)
    assert finding.features == []
    assert (X.assign(fold=finding.held_out.folds.of_row).groupby(list(X)).fold.nunique() == 1).all()
    assert "601 and 4" in " ".join(finding.notes)


@pytest.mark.parametrize("decimals", [3, 12])
def test_interpolated_cases_are_left_out(rng, decimals):
    def smote(cases):
        first = rng.integers(60, size=480)
        near = np.argsort(((cases[:, None] - cases) ** 2).sum(axis=2), axis=1)[first, rng.integers(1, 6, 480)]
        return (cases[first] + rng.random((480, 1)) * (cases[near] - cases[first])).round(decimals)

    X, y = balanced(rng, smote)
    kept = prepared(X, y).positions
    assert (kept[:600] == np.arange(600)).all()
    assert len(kept) < 610
    assert RuleClassifier(random_state=0).fit(X, y).features_ == []


def test_real_rows_are_never_taken_for_made_up_ones(rng):
    path = np.sin(np.linspace(0, 3, 500)[:, None] * np.arange(1, 7))
    for X in (path, rng.normal(size=(500, 4)), rng.integers(4, size=(500, 5)) / 2):
        assert len(prepared(pd.DataFrame(X), X[:, 0] + rng.normal(size=500) > 0.5)) == 500


def test_a_marker_of_two_covariates_product_is_nothing():
    def fit(rng):
        X = noise(rng, 1000).assign(age=rng.uniform(20, 80, 1000), sex=rng.integers(2, size=1000))
        joint = (X.age - 50) / 10 * (X.sex - 0.5)
        X["marker"] = joint + rng.normal(0, 0.3, 1000)
        return numeric(X, joint + rng.normal(size=1000), covariates=["age", "sex"])

    assert false_findings(fit, 8) <= 1


def test_unequal_spread_is_nothing():
    def fit(rng):
        X = noise(rng, 300).assign(wide=rng.random(300) < 0.08)
        return numeric(X, rng.normal(size=300) * (1 + 4 * X.wide))

    assert false_findings(fit, 40) <= 4


@pytest.fixture
def frequencies():
    cells = pd.MultiIndex.from_product(
        [["no", "yes"], list("abc"), ["ill", "well"]], names=["smoker", "site", "y"]
    )
    table = cells.to_frame(index=False)
    return table.assign(n=np.where((table.smoker == "yes") == (table.y == "ill"), 60, 30) + np.arange(12) % 3)


def test_counts_give_the_result_of_the_expanded_table(frequencies):
    X, y, rows = frequencies[["smoker", "site"]], frequencies.y, frequencies.index.repeat(frequencies.n)
    counted, expanded = find(X, y, counts=frequencies.n), find(X.loc[rows], y.loc[rows])
    assert (counted.rule, counted.evidence, counted.rows) == (expanded.rule, expanded.evidence, expanded.rows)
    assert RuleClassifier(random_state=0).fit(X, y, counts=frequencies.n).established_ == ["smoker"]


@pytest.mark.parametrize(
    ("count", "message"), [(1.5, "whole"), (-1, "whole"), ("x", "whole"), (1e12, "limit")]
)
def test_bad_counts_are_refused(frequencies, count, message):
    with pytest.raises(InputError, match=message):
        find(frequencies[["smoker"]], frequencies.y, counts=[count] * 12)


def test_weights_that_are_plainly_counts_get_a_question(cli, frequencies, tmp_path):
    frequencies.to_csv(path := tmp_path / "table.csv", index=False)
    assert "--counts" in cli("find", path, "--target", "y", "--weight", "n", "--out", tmp_path / "a").err
    run = cli("find", path, "--target", "y", "--counts", "n", "--json", "--out", tmp_path / "a")
    assert json.loads(run.out)["rows"] == frequencies.n.sum()


def test_columns_that_share_their_gaps_are_no_stand_ins(rng):
    X = pd.DataFrame(rng.integers(2, size=(400, 2)), columns=["ascites", "arm"], dtype=float)
    y = 3 * X.ascites + rng.normal(size=400)
    X.iloc[280:] = np.nan
    assert numeric(X, y).verdicts_.stand_ins["ascites"] == []


@pytest.mark.parametrize("is_shuffled", [True, False])
def test_a_designed_grid_is_searched(rng, is_shuffled):
    X = noise(rng, 40).assign(concentration=5 * (rng.permutation(40) if is_shuffled else np.arange(40)))
    assert numeric(X, X.concentration / 20 + rng.normal(size=40)).established_ == ["concentration"]


@pytest.mark.parametrize(
    ("name", "levels"),
    [
        ("drug", [f"D{n}" for n in range(20)]),
        ("animal", ["cat", "dog", "cow", "hen", "pig", "rat", "fox", "owl"]),
    ],
)
def test_treatments_and_species_are_no_identifiers(rng, name, levels):
    X = noise(rng, 30 * len(levels)).assign(**{name: np.repeat(levels, 30)})
    y = np.repeat(rng.normal(size=len(levels)), 30) + rng.normal(size=len(X))
    assert name in prepared(X, y).table.positions


def test_use_answers_the_question_and_only_narrows_the_search(cli, rng, tmp_path):
    subject = np.repeat(np.arange(40), 5)
    X = noise(rng, 200).assign(subject=subject, serial=np.arange(200), y=subject / 5 + rng.normal(size=200))
    X.to_csv(path := tmp_path / "table.csv", index=False)

    def run(*options):
        return cli("find", "--target", "y", "--json", "--out", tmp_path / "out", *options, path)

    assert "--use" in run().err
    assert "--group" in run("--only", "v0").err
    assert json.loads(run("--use", "subject", "serial").out)["columns"] == 7
    result = json.loads(run("--adjust", "v0,v1", "--ignore", "v2,v3", "--only", "subject", "v4").out)
    assert (result["columns"], result["established"], result["settings"]["covariates"]) == (
        2,
        ["subject"],
        ["v0", "v1"],
    )


def test_several_names_follow_one_flag():
    spread = one_name_each(["find", "a.csv", "--ignore", "a", "b", "--target", "y", "--use", "c"])
    assert spread == ["find", "a.csv", "--ignore", "a", "--ignore", "b", "--target", "y", "--use", "c"]


def test_one_of_sixty_codes_is_one_line():
    def lines(seed):
        rng = np.random.default_rng(seed)
        X = noise(rng, 3000, 3).assign(code=np.char.add("C", rng.integers(60, size=3000).astype(str)))
        y = rng.random(3000) < np.where(X.code == "C7", 0.8, 0.2)
        return RuleClassifier(random_state=0).fit(X, y).rule_

    assert sum('if code = "C7", otherwise' in lines(seed) for seed in range(4)) >= 3
