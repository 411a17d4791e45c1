import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from bed_reader import to_bed
from distributed import LocalCluster

import evosift

FILES = ["model.json", "report.html", "result.json"]


@pytest.fixture
def trial(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "smokes": rng.choice(["yes", "no"], 300),
            "dose [mg]": rng.integers(10, size=300),
            "age": rng.integers(20, 80, 300),
            "share": rng.uniform(0.5, 2, 300),
        }
    )
    is_ill = ((frame["smokes"] == "yes") != (frame["dose [mg]"] > 4)) ^ (rng.random(300) < 0.1)
    frame.assign(state=np.where(is_ill, "ill", "well")).to_csv("trial.csv", index=False)
    return Path("trial.csv")


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir() if path.is_file()}


def test_a_run_prints_a_summary_and_a_rerun_writes_the_same_files(cli, trial):
    run = cli("find", trial, "--target", "state")
    assert run.status == 0 and "2 of 4 columns predict state" in run.out and "base rate" in run.out
    assert sorted(contents("evosift-results")) == FILES

    again = cli("find", trial, "--target", "state", "--json", "--jobs", 1, "--out", "again")
    assert contents("again") == contents("evosift-results")
    assert again.out == Path("again/result.json").read_text()
    result = json.loads(again.out)
    assert sorted(result["features"]) == ["dose [mg]", "smokes"] and result["rows"] == 300
    assert result["evidence"] > 50 and result["held_out"]["auc"]["low"] > 0.8
    assert evosift.load("again/model.json").rule_ == result["rule"]


def test_roles_take_columns_out_of_the_search(cli, trial):
    run = cli("find", trial, "--target", "state", "--adjust", "AGE", "--weight", "share", "--json")
    result = json.loads(run.out)
    assert result["columns"] == 2 and result["settings"]["covariates"] == ["age"]
    assert result["held_out"]["covariates"]["auc"]["value"] < 0.6


def test_repeated_patients_stop_the_run_until_they_are_named(cli, trial):
    frame = pd.read_csv(trial).head(60).rename_axis("patient").reset_index()
    frame.loc[frame.index.repeat(4)].assign(age=np.arange(240) % 7).to_csv(trial, index=False)
    run = cli("find", trial, "--target", "state")
    assert run.status == 2 and "--group" in run.err and not Path("evosift-results").exists()
    assert "240 rows in 60 groups" in cli("find", trial, "--target", "state", "--group", "patient").out


@pytest.mark.parametrize(
    ("rows", "arguments", "message"),
    [
        ("index >= 0", "absent.csv --target state", "absent.csv"),
        ("index >= 0", "trial.csv --target stat", "did you mean 'state'"),
        ("index >= 0", "trial.csv", "--target"),
        ("index >= 0", "trial.csv --target state --adjust state", "two roles"),
        ("index >= 0", "trial.csv --target state --weight smokes", "weights must be numbers"),
        ("index >= 0", "trial.csv --target state --effort 0", "--effort"),
        ("index >= 0", "trial.csv --target state --pheno trial.csv", "for PLINK"),
        ("index >= 0", "trial.csv --target state --out trial.csv", "not a folder"),
        ("index >= 0", "trial.csv --target state --checkpoint trial.csv", "an input"),
        ("index >= 0", "trial.csv --target state --checkpoint evosift-results/model.json", "of its own"),
        ("index >= 0", "trial.csv --target state --checkpoint saved", "PLINK and VCF"),
        ("index >= 0", "evosift-results/result.json --target state", "an input"),
        ("state == 'ill'", "trial.csv --target state", "one class"),
        ("index < 0", "trial.csv --target state", "no rows"),
        ("index < 6", "trial.csv --target state", "too few rows"),
    ],
)
def test_a_mistake_gets_one_line_and_overwrites_nothing(cli, trial, rows, arguments, message):
    pd.read_csv(trial).query(rows).to_csv(trial, index=False)
    Path("evosift-results").mkdir()
    Path("evosift-results/result.json").write_text("earlier")
    before = contents("."), contents("evosift-results")
    run = cli("find", *arguments.split())
    assert (run.status, run.out, run.err.count("\n")) == (2, "", 1) and message in run.err
    assert (contents("."), contents("evosift-results")) == before


def test_an_interrupted_run_leaves_earlier_results_whole(cli, trial, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    cli("find", trial, "--target", "state")
    before = contents("evosift-results")
    monkeypatch.setattr("evosift.study.validation._run_fold", interrupt)
    run = cli("find", trial, "--target", "state")
    assert run.status == 130 and run.out.startswith("Partial result")
    assert contents("evosift-results") == before
    assert json.loads(contents("evosift-results/partial")["result.json"])["partial"]


def test_plink_with_a_phenotype_file(cli, tmp_path):
    rng = np.random.default_rng(0)
    counts, people = rng.binomial(2, 0.5, (400, 20)), [f"p{index}" for index in range(400)]
    to_bed(tmp_path / "study.bed", counts.astype("int8"), {"iid": people})
    is_case = ((counts[:, 2] == 1) != (counts[:, 6] == 1)) ^ (rng.random(400) < 0.1)
    phenotypes = pd.DataFrame(
        {"IID": people, "asthma": np.where(is_case, "yes", "no"), "age": rng.random(400)}
    )
    phenotypes[::-1].to_csv(tmp_path / "people.csv", index=False)
    run = cli(
        "find",
        tmp_path / "study.bed",
        "--pheno",
        tmp_path / "people.csv",
        "--target",
        "asthma",
        "--out",
        tmp_path,
        "--json",
    )
    result = json.loads(run.out)
    assert sorted(result["features"]) == ["sid3", "sid7"] and result["settings"]["covariates"] == ["age"]
    assert "sid3 (0:0) counts allele A1, not A2." in result["notes"]


def test_a_dask_cluster_gives_the_same_files(cli, trial):
    cli("find", trial, "--target", "state")
    with LocalCluster(
        n_workers=1, processes=False, dashboard_address=None, protocol="tcp://", host="127.0.0.1"
    ) as cluster:
        run = cli(
            "find", trial, "--target", "state", "--scheduler", cluster.scheduler_address, "--out", "far"
        )
        assert cluster.scheduler.n_tasks >= 5
    assert run.status == 0 and contents("far") == contents("evosift-results")


def test_the_demo_finds_its_hidden_rule_and_writes_nothing(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run = cli("demo")
    assert run.status == 0 and "These are exactly the hidden rule's columns" in run.out
    assert not list(tmp_path.iterdir())
