"""From genotype files to a model, and from the model to predictions on other files."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from benchmarks.cohort_simulator import PLANTED, simulate_cohort
from evosift import RuleClassifier, read_genotypes
from evosift.scans import screening
from tests.genetics.studies import draw, ids, parity, with_gaps, write_plink, write_vcf

COUNTS = draw(600, 170)
Y = parity(COUNTS, ["rs0", "rs1"], 0.1)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # Small files would otherwise skip the screen that large ones go through.
    monkeypatch.setattr(screening, "WHOLE_CALLS", 0)


def find(cli, *arguments):
    run = cli("find", *arguments, "--out", "results", "--json", "--jobs", 1)
    assert run.status == 0, run.err
    return json.loads(run.out)


def predict(cli, *arguments):
    run = cli("predict", "results/model.json", *arguments)
    assert run.status == 0, run.err
    return pd.read_csv(io.StringIO(run.out))


def test_plink_in_and_a_model_that_follows_the_alleles(cli, tmp_path):
    risk = 0.1 + 0.8 * ((COUNTS["rs0"] == 2) ^ (COUNTS["rs1"] == 0))
    y = np.random.default_rng(3).random(600) < risk
    result = find(cli, write_plink(tmp_path / "a.bed", with_gaps(COUNTS, 0.01), 1 + y))
    assert sorted(result["features"]) == ["rs0", "rs1"]
    new = draw(201, 170, seed=8)
    expected = np.where((new["rs0"] == 2) ^ (new["rs1"] == 0), "case", "control").tolist()
    swapped = write_plink(tmp_path / "c.bed", 2 - new.iloc[:, ::-1], allele_1="A", allele_2="G")
    for path in (write_plink(tmp_path / "b.bed", new), swapped, write_vcf(tmp_path / "b.vcf", new)):
        table = predict(cli, path)
        assert (table["IID"].tolist(), table["prediction"].tolist()) == (ids(201), expected)
    assert predict(cli, write_plink(tmp_path / "one.bed", new[:1]))["prediction"].tolist() == expected[:1]
    cases = 1 + (np.array(expected) == "case")
    second = write_plink(tmp_path / "e.bed", 2 - new, cases, allele_1="A", allele_2="G")
    assert json.loads(cli("validate", "results", second, "--json").out)["auc"]["value"] == 1
    refused = cli("predict", "results/model.json", write_plink(tmp_path / "d.bed", new, allele_1="C"))
    assert refused.status == 2 and "alleles C/A here but G/A" in refused.err


def test_vcf_with_a_phenotype_file_and_a_covariate(cli, tmp_path):
    site = parity(COUNTS, ["rs2", "rs3"], 0.05)
    y = np.random.default_rng(3).random(600) < expit(2.5 * site + 3 * parity(COUNTS, ["rs0", "rs1"], 0) - 2.7)
    pd.DataFrame({"IID": ids(600), "ill": y * 1, "site": site})[::-1].to_csv("p.csv", index=False)
    path = write_vcf(tmp_path / "a.vcf", COUNTS)
    assert set(find(cli, path, "--pheno", "p.csv", "--target", "ill")["features"]) - {"site"} == {
        "rs0",
        "rs1",
    }
    assert (predict(cli, path, "--pheno", "p.csv")["prediction"] == y).mean() > 0.7
    tested = cli("validate", "results", path, "--pheno", "p.csv", "--json")
    assert json.loads(tested.out)["accuracy"]["value"] > 0.7


def test_variants_in_perfect_linkage_are_one_finding_with_stand_ins(cli, tmp_path):
    counts = COUNTS.assign(rs50=COUNTS["rs0"], rs90=2 - COUNTS["rs0"])
    result = find(cli, write_plink(tmp_path / "a.bed", counts, 1 + Y))
    [used] = set(result["features"]) - {"rs1"}
    assert "rs1" in result["features"]
    assert all(f'"{name}"' in json.dumps(result["stand_ins"]) for name in {"rs0", "rs50", "rs90"} - {used})


def test_calls_missing_more_in_cases_are_no_finding(cli, tmp_path):
    y, counts = np.arange(600) % 2, COUNTS.copy()
    counts.iloc[:, 85:] = counts.iloc[:, :85].to_numpy()
    assert (
        find(cli, write_plink(tmp_path / "a.bed", with_gaps(counts, 0.01 + 0.3 * y), 1 + y))["features"] == []
    )


def test_find_in_a_real_cohort_and_a_model_that_needs_only_its_variants(cli, tmp_path):
    rng = np.random.default_rng(7)
    cohort = simulate_cohort(rng, 1500, 2000)
    result = find(cli, cohort.write(tmp_path / "a.bed", cohort.outcome(rng, 2.0), with_sex=False))
    assert set(result["features"]) == {*PLANTED, cohort.causal}
    notes = json.dumps([result["notes"], result["searched"]])
    assert all(words in notes for words in ("sex and ancestry (2 principal", "relatives", "inflation factor"))
    counts = pd.DataFrame(cohort.counts.T, columns=cohort.variants.index)[result["features"]]
    bare = predict(cli, write_plink(tmp_path / "b.bed", counts[:9]))
    assert bare["probability_case"].tolist() == predict(cli, "a.bed")["probability_case"][:9].tolist()


@pytest.mark.parametrize("artefact", ["ancestry", "sex"])
@pytest.mark.parametrize("whole_calls", [0, 10**7])
def test_the_estimators_take_no_variant_for_ancestry_or_sex(tmp_path, monkeypatch, artefact, whole_calls):
    monkeypatch.setattr(screening, "WHOLE_CALLS", whole_calls)
    rng = np.random.default_rng(7)
    cohort = simulate_cohort(rng, 1000, 400, [artefact])
    path, y = cohort.write(tmp_path / "a.bed", with_sex=False), cohort.outcome(rng)
    assert not RuleClassifier(random_state=0).fit(read_genotypes(path), y).features_


def test_a_few_hundred_variants_are_searched_whole_for_four_that_act_together(tmp_path, monkeypatch):
    monkeypatch.undo()
    counts, planted = draw(1000, 250), ["rs0", "rs1", "rs2", "rs3"]
    path = write_plink(tmp_path / "a.bed", counts, 1 + parity(counts, planted, 0.05))
    genotypes = read_genotypes(path, target="phenotype")
    assert sorted(RuleClassifier(random_state=0).fit(genotypes, genotypes.outcome).features_) == planted


def test_predict_on_plink_takes_covariates_from_the_phenotype_file_by_name(cli, tmp_path):
    rng = np.random.default_rng(3)
    people = pd.DataFrame({"IID": ids(600), "age": rng.integers(20, 90, 600)})
    risk = expit((people["age"] - 55) / 15 + 3 * parity(COUNTS, ["rs0", "rs1"], 0) - 1.5)
    people.assign(ill=1 * (rng.random(600) < risk)).to_csv("p.csv", index=False)
    path = write_plink(tmp_path / "a.bed", COUNTS)
    find(cli, path, "--pheno", "p.csv", "--target", "ill")
    people[::-1].to_csv("new.csv", index=False)
    table = predict(cli, path, "--pheno", "new.csv")
    assert table["IID"].tolist() == ids(600) and np.abs(table["probability_1"] - risk).mean() < 0.06
    refused = cli("predict", "results/model.json", path)
    assert refused.status == 2 and "'age'" in refused.err and "--pheno" in refused.err


def test_a_variant_that_modifies_a_treatment(cli, tmp_path):
    rng = np.random.default_rng(0)
    arm = rng.choice(["drug", "placebo"], len(COUNTS))
    y = (arm == "drug") * COUNTS["rs2"] + rng.normal(size=len(COUNTS))
    write_plink(tmp_path / "trial.bed", COUNTS)
    pd.DataFrame({"IID": ids(len(COUNTS)), "arm": arm, "y": y}).to_csv("people.csv", index=False)
    result = find(cli, "trial.bed", "--pheno", "people.csv", "--target", "y", "--treatment", "arm")
    assert result["treatment"]["modifiers"] == result["established"] == ["rs2"]
