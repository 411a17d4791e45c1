"""Genotype scans of times, counts and ordered classes."""

import json

import numpy as np
import pandas as pd
import pytest

import evosift
from benchmarks.kinds import censored, exposed, graded
from evosift.scans import screening
from tests.genetics.studies import draw, ids, members, write_plink

CALLS = draw(1500, 160)
DRAWS = {"survival": censored, "count": exposed, "ordered": graded}


@pytest.mark.parametrize(
    ("kind", "options", "measure"),
    [
        ("survival", ["--time", "other"], "hazard ratio"),
        ("count", ["--exposure", "other"], "rate ratio"),
        ("ordered", ["--task", "ordered"], "odds ratio"),
    ],
)
def test_scan_and_find_name_a_pair(kind, options, measure, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(screening, "WHOLE_CALLS", 0)
    rng = np.random.default_rng(0)
    age, pair = rng.normal(size=len(CALLS)), (CALLS["rs0"] == 1) ^ (CALLS["rs1"] == 1)
    columns = np.column_stack([*DRAWS[kind](0.5 * age + pair.to_numpy(), rng).values()])
    pheno = pd.DataFrame(dict(zip(["y", "other"], columns.T, strict=False)))
    pheno.assign(IID=ids(len(CALLS)), age=age).to_csv("pheno.csv", index=False)
    arguments = [write_plink(tmp_path / "a.bed", CALLS), "--pheno", "pheno.csv", "--target", "y", *options]
    best, second = json.loads(cli("scan", *arguments, "--json", "--top", 5, "--jobs", 1).out)["combinations"][
        :2
    ]
    assert {best["feature_1"], best["feature_2"]} == {"rs0", "rs1"} and best["evidence"] > 20 > second[
        "evidence"
    ]
    # The heterozygotes' own cell lacks both of the effects that each has alone: exp(-2).
    assert (best["cell"], best["measure"]) == ("1/1", measure) and best["effect_low"] < 0.135 < best[
        "effect_high"
    ]
    result = json.loads(cli("find", *arguments, "--json", "--jobs", 1).out)
    assert sorted(result["established"]) == ["rs0", "rs1"] and result["settings"]["covariates"] == ["age"]


@pytest.mark.parametrize("kind", DRAWS)
def test_strong_separate_effects_are_no_interaction(kind):
    totals = 1.2 * (CALLS["rs0"] + CALLS["rs1"] - 2).to_numpy()
    table = evosift.scan(
        CALLS.iloc[:, :6], **DRAWS[kind](totals, np.random.default_rng(0)), task=kind, n_jobs=1
    )
    assert table["evidence"].max() < 4.3 and {"rs0", "rs1"} in [members(table, row) for row in range(15)]


def test_a_follow_up_among_the_phenotypes_stops_the_run(cli, tmp_path):
    status, time = censored(np.zeros(len(CALLS)), np.random.default_rng(0))["y"].T
    pd.DataFrame({"IID": ids(len(CALLS)), "status": status, "time": time}).to_csv(
        tmp_path / "p.csv", index=False
    )
    run = cli(
        "scan", write_plink(tmp_path / "a.bed", CALLS), "--pheno", tmp_path / "p.csv", "--target", "status"
    )
    assert run.status == 2 and "name it with --time" in run.err
