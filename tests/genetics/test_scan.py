import shutil
import subprocess
from itertools import combinations

import numpy as np
import pandas as pd
import polars as pl
import pytest
from pandas.testing import assert_frame_equal
from scipy.special import expit

from evosift import InputError, read_genotypes, read_table, scan
from evosift.data.cohort.panel import Panel
from evosift.io.genotypes import Genotypes
from evosift.scans.driver import sweep
from evosift.scans.variants.inputs import prepare
from evosift.scans.variants.tiles import VariantScan
from evosift.stats.evidence import THRESHOLD
from tests.genetics.studies import draw, members, parity, with_gaps, write_plink

PAIR = ["rs0", "rs1"]


def findings(table):
    return [members(table, row) for row in np.flatnonzero(table["evidence"] > THRESHOLD)]


@pytest.mark.parametrize("planted", [PAIR, ["rs0", "rs1", "rs2"]])
@pytest.mark.parametrize("kind", ["two classes", "words", "three classes", "measurement", "mostly zero"])
@pytest.mark.parametrize("gaps", [0, 0.05])
def test_the_planted_combination_is_the_one_finding(planted, kind, gaps):
    counts, rng = draw(1200, 90), np.random.default_rng(5)
    odd = parity(counts, planted)
    y = {
        "two classes": odd,
        "words": np.where(odd, "ill", "well").tolist(),
        "three classes": odd * rng.integers(1, 3, 1200),
        "measurement": odd + rng.normal(size=1200) / 2,
        "mostly zero": odd * rng.exponential(size=1200),
    }[kind]
    assert findings(scan(with_gaps(counts, gaps), y, len(planted))) == [set(planted)]


def test_the_table_says_where_and_how_sure(tmp_path):
    counts = draw(500, 40)
    path = write_plink(tmp_path / "a.bed", counts, 1 + parity(counts, ["rs1", "rs3"]))
    table = scan(read_genotypes(path, target="phenotype"), top=7)
    best = table.iloc[0]
    assert best[["feature_1", "chromosome_1", "position_1", "position_2"]].tolist() == [
        "rs1",
        "7",
        2000,
        4000,
    ]
    assert (len(table), best["df"], best["rows"], table.attrs["tests"]) == (7, 4, 500, 780)
    assert table["evidence"].is_monotonic_decreasing
    np.testing.assert_allclose(table["evidence"], -np.log2(780 * table["p_value"]))


def test_evidence_stays_finite_past_the_smallest_float():
    counts = draw(5000, 5)
    assert 3000 < scan(counts, parity(counts, PAIR, 0))["evidence"][0] < 5000


@pytest.mark.parametrize(("order", "variants", "adjusted"), [(2, 250, False), (3, 50, False), (2, 250, True)])
def test_the_gate_loses_none_of_the_best(order, variants, adjusted):
    counts = draw(800, variants, lowest=0.02)
    y = np.random.default_rng(4).random(800) < expit(2 * counts["rs0"] - 3)
    genotypes = Genotypes.from_counts(counts)
    covariate = np.random.default_rng(0).normal(counts["rs0"]) if adjusted else None
    outcome = prepare(genotypes, y, covariate).outcome
    everything = VariantScan(Panel.pack(genotypes, outcome.layout, 1), outcome, order, 50, variants)
    best = everything.best(everything.test(np.array(list(combinations(range(variants), order)))))[:50]
    np.testing.assert_array_equal(sweep(everything, n_jobs=1).hits[:50], best)


@pytest.mark.parametrize("kind", ["balanced", "rare", "four classes", "skewed", "mostly zero", "two effects"])
def test_outcomes_without_interaction_rarely_give_a_finding(kind):
    counts, rng = draw(400, 150, lowest=0.02), np.random.default_rng(6)
    genotypes = Genotypes.from_counts(counts)
    outcome = {
        "balanced": lambda: rng.random(400) < 0.5,
        "rare": lambda: rng.random(400) < 0.04,
        "four classes": lambda: rng.integers(4, size=400),
        "skewed": lambda: np.exp(2 * rng.normal(size=400)),
        "mostly zero": lambda: (rng.random(400) < 0.1) * rng.exponential(size=400),
        "two effects": lambda: 3 * counts["rs0"] + 3 * counts["rs1"] + rng.normal(size=400),
    }[kind]
    assert sum(bool(findings(scan(genotypes, outcome(), top=1))) for _ in range(20)) <= 3


def test_one_strong_variant_does_not_fill_the_list():
    counts = draw(2000, 300)
    risk = expit(2.5 * (counts["rs4"] - 1) + 1.5 * parity(counts, PAIR, 0) - 0.75)
    table = scan(counts, np.random.default_rng(0).random(2000) < risk)
    assert findings(table) == [set(PAIR)]
    assert (table[["feature_1", "feature_2"]] == "rs4").to_numpy().sum() <= 5


def test_one_strong_pair_does_not_fill_the_triples():
    counts = draw(1000, 60)
    assert findings(scan(counts, parity(counts, PAIR), 3)) == []


def test_an_interaction_is_found_where_a_strong_variant_makes_the_outcome_rare():
    counts = draw(6000, 600)
    risk = np.where(counts["rs0"] > 0, 0.6, np.where(counts["rs1"] == 2, 0.12, 0.002))
    assert findings(scan(counts, np.random.default_rng(0).random(6000) < risk))[0] == set(PAIR)


def test_variants_in_perfect_linkage_are_one_finding_with_stand_ins():
    counts = draw(800, 60)
    counts = counts.assign(rs20=counts["rs0"], rs30=2 - counts["rs0"], rs40=counts["rs1"])
    table = scan(counts, parity(counts, PAIR), top=10)
    assert len(findings(table)) == 1 and len(table) == 10
    places = [{table[f"feature_{place}"][0], *table[f"stand_ins_{place}"][0].split(", ")} for place in (1, 2)]
    assert sorted(map(sorted, places)) == [["rs0", "rs20", "rs30"], ["rs1", "rs40"]]


@pytest.mark.parametrize("order", [2, 3])
def test_calls_missing_more_in_cases_are_no_interaction(order):
    counts, y = draw(2000, 40), np.arange(2000) % 2
    counts.iloc[:, 20:] = counts.iloc[:, :20].to_numpy()
    assert findings(scan(with_gaps(counts, 0.01 + 0.3 * y), y, order)) == []


@pytest.mark.parametrize("measured", [False, True])
def test_a_covariate_explains_away_what_it_causes_and_nothing_else(measured):
    counts, rng = draw(3000, 30), np.random.default_rng(0)
    site = parity(counts, ["rs2", "rs3"], 0.1)
    risk = 1.5 * site + 1.2 * parity(counts, PAIR, 0) - 1.3
    y = risk + rng.normal(size=3000) if measured else rng.random(3000) < expit(risk)
    people = pd.DataFrame({"site": np.where(site, "north", "south"), "age": rng.normal(50, 9, 3000)})
    people.loc[::7, "age"] = np.nan
    assert sorted(map(sorted, findings(scan(counts, y)))) == [PAIR, ["rs2", "rs3"]]
    adjusted = scan(counts, y, covariates=people)
    assert findings(adjusted) == [set(PAIR)]
    assert_frame_equal(scan(counts.join(people), y, covariates=["site", "age"]), adjusted)
    with pytest.raises(InputError, match="covariates alone determine"):
        scan(counts, y, covariates=y)


def test_letter_pairs_in_either_order_are_one_genotype(tmp_path):
    counts = draw(600, 12)
    y, rng = parity(counts, PAIR), np.random.default_rng(0)
    letters = counts.map(lambda count: "".join(rng.permutation(["A"] * int(count) + ["G"] * int(2 - count))))
    letters.to_csv(tmp_path / "letters.csv", index=False)
    expected = scan(counts, y, top=5)
    assert_frame_equal(scan(letters, y, top=5), expected, atol=1e-3)
    assert_frame_equal(scan(read_table(tmp_path / "letters.csv"), y, top=5), expected, atol=1e-3)


def test_any_table_can_be_scanned():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {"dose": rng.normal(size=900), "town": rng.choice(list("abcde"), 900), 7: rng.random(900)}
    )
    X = X.assign(smokes=rng.random(900) < 0.5, same=1, empty=np.nan).set_axis([0] * 900)
    y = pd.Series((X["dose"] > 0.4).to_numpy() ^ X["smokes"].to_numpy(), dtype="boolean").mask(
        np.arange(900) < 9
    )
    table = scan(X, y)
    assert findings(table) == [{"dose", "smokes"}]
    assert (len(table), table["rows"][0]) == (6, 891)
    assert all(words in " ".join(table.attrs["notes"]) for words in ("three levels", "'same'", "9 rows"))
    counts = draw(300, 6)
    assert members(scan(counts.to_numpy(), parity(counts, PAIR))) == {"x0", "x1"}
    assert members(scan(pl.DataFrame(counts.to_dict("list")), pl.Series(parity(counts, PAIR)))) == set(PAIR)


@pytest.mark.parametrize("pack", [Genotypes.from_counts, pd.DataFrame])
def test_rows_pasted_in_twice_count_once(pack):
    counts, y = draw(200, 60), np.arange(200) % 2
    twice = scan(pack(pd.concat([counts, counts])), np.tile(y, 2))
    assert_frame_equal(twice, scan(pack(counts), y))
    assert "Left out 200 rows that repeat an earlier one." in twice.attrs["notes"]


def test_the_coding_of_three_values_does_not_matter():
    counts = with_gaps(draw(300, 8), 0.05)
    y = parity(counts, PAIR)
    for recoded in (counts - 1, counts + 1, counts / 2, counts.astype("Int8")):
        assert_frame_equal(scan(recoded, y, top=5).loc[:, :"rows"], scan(counts, y, top=5).loc[:, :"rows"])


def test_threads_change_nothing():
    counts = with_gaps(draw(300, 1200), 0.01)
    y = parity(counts, PAIR)
    assert_frame_equal(scan(counts, y, n_jobs=1), scan(counts, y, n_jobs=3), check_exact=True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"order": 4}, "order must be 2 or 3"),
        ({"top": 0}, "top must be"),
        ({"n_jobs": 0}, "n_jobs must be"),
        ({"max_time": 0}, "max_time must be"),
        ({"y": None}, "needs an outcome"),
        ({"y": [1] * 60}, "only one class or value"),
        ({"y": [0, 1]}, "each of the 60 rows"),
        ({"y": np.zeros((60, 2))}, "must be one column"),
        ({"y": list(map(str, range(60)))}, "60 classes"),
        ({"covariates": ["age"]}, "no column 'age'"),
        ({"covariates": pd.DataFrame({"name": list(map(str, range(60)))})}, "covariates alone determine"),
        ({"X": draw(60, 1)}, "at least 2 columns"),
        ({"X": draw(60, 2).set_axis(["a", "a"], axis=1)}, "two columns are named 'a'"),
        ({"X": draw(60, 0)}, "X is empty"),
    ],
)
def test_mistakes_are_named(options, message):
    with pytest.raises(InputError, match=message):
        scan(**{"X": draw(60, 5), "y": np.arange(60) % 2} | options)


@pytest.mark.skipif(not shutil.which("plink1.9"), reason="needs plink1.9")
def test_the_top_pairs_and_their_statistics_agree_with_plink(tmp_path):
    counts = draw(3000, 200, lowest=0.25)
    risk = expit(parity(counts, PAIR, 0) + 0.8 * parity(counts, ["rs2", "rs3"], 0) - 1)
    path = write_plink(tmp_path / "a.bed", counts, 1 + (np.random.default_rng(0).random(3000) < risk))
    options = "--bfile a --allow-no-sex --fast-epistasis boost --epi1 0.01 --threads 1 --memory 256 --out a"
    subprocess.run(["plink1.9", *options.split()], cwd=tmp_path, check=True, capture_output=True)
    theirs = pd.read_csv(tmp_path / "a.epi.cc", sep=r"\s+").nlargest(10, "STAT").set_index(["SNP1", "SNP2"])
    ours = scan(read_genotypes(path, target="phenotype"), top=20).set_index(["feature_1", "feature_2"])
    assert list(ours.index[:2]) == list(theirs.index[:2]) == [("rs0", "rs1"), ("rs2", "rs3")]
    np.testing.assert_allclose(ours["chi_squared"][theirs.index], theirs["STAT"], rtol=0.02)
