import io
import json

import pandas as pd
import pytest

from evosift import scan
from evosift.report.scan_figure import plot_scan
from evosift.scans import driver as sweep
from tests.genetics.studies import draw, ids, members, parity, write_plink, write_vcf

COUNTS = draw(400, 30)
Y = parity(COUNTS, ["rs0", "rs1"])


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_plink(tmp_path / "a.bed", COUNTS, 1 + Y)
    write_vcf(tmp_path / "a.vcf", COUNTS)
    pd.DataFrame({"IID": ids(400), "y": Y})[::-1].to_csv("p.csv", index=False)
    COUNTS.assign(y=Y).to_csv("a.csv", index=False)


@pytest.mark.parametrize("arguments", ["a.bed", "a", "a.vcf --pheno p.csv --target y", "a.csv --target y"])
def test_every_format_gives_the_same_csv(cli, arguments):
    run = cli("scan", *arguments.split(), "--top", 5)
    table = pd.read_csv(io.StringIO(run.out))
    assert run.status == 0 and members(table) == {"rs0", "rs1"}
    assert table["evidence"].tolist() == pytest.approx(scan(COUNTS, Y, top=5)["evidence"].tolist(), abs=1e-3)
    assert (
        "Tested all 435 pairs." in run.err
        and f"Findings: {(table['evidence'] > 4.3).sum()} of the 5" in run.err
    )


def test_files_json_and_triples(cli, tmp_path):
    run = cli("scan", "a.bed", "--order", 3, "--out", "out/t.csv", "--plot", "t.svg", "--json")
    result = json.loads(run.out)
    assert (result["tests"], result["partial"], len(result["combinations"])) == (4060, False, 100)
    assert pd.read_csv("out/t.csv")["feature_3"][0] == result["combinations"][0]["feature_3"]
    assert "Nothing found" in run.err and "<svg" in (tmp_path / "t.svg").read_text()


def test_a_finding_is_shown_with_its_genotypes_and_effect(cli):
    run = cli("scan", "a.bed", "--out", "t.csv")
    in_cell = (COUNTS["rs0"] == 2) & (COUNTS["rs1"] == 1)
    assert "Copies of rs0 G / rs1 G:" in run.out and f"2/1: {Y[in_cell].sum()} of {in_cell.sum()}" in run.out
    assert "1/1 stands out most: odds ratio for 'case' 0.00" in run.out


def test_ctrl_c_writes_the_partial_result_and_exits_130(cli, monkeypatch):
    def press_ctrl_c(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(sweep, "_run_batch", press_ctrl_c)
    run = cli("scan", "a.bed", "--out", "t.csv", "--plot", "t.png")
    assert run.status == 130 and "Partial result: interrupted after 0 of 435 pairs." in run.err
    assert "partial" in pd.read_csv("t.csv")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("a.bed --out a.fam", "is an input"),
        ("a.bed --pheno p.csv --target y --checkpoint p.csv", "is an input"),
        ("a.bed --out t.png --plot t.png", "different files"),
        ("a.bed --plot t.doc", ".png, .svg or .pdf"),
        ("a.bed --pheno p.csv", "--pheno needs --target"),
        ("a.bed --min-maf 5", "min_maf must be"),
        ("a.vcf", "--pheno"),
        ("a.csv", "needs --target"),
        ("a.csv --target y --min-maf 0.1", "for PLINK and VCF"),
        ("b.bed", "there is no file b.bed"),
    ],
)
def test_mistakes_get_one_line(cli, arguments, message):
    run = cli("scan", *arguments.split())
    assert (run.status, run.out, run.err.count("\n")) == (2, "", 1) and message in run.err


def test_the_plot_shows_each_combination_and_leaves_names_as_text():
    table = scan(COUNTS.rename(columns={"rs0": r"$\oops$"}), Y)
    ax = plot_scan(table, top=5)
    ax.figure.savefig(io.BytesIO())
    assert ax.get_yticklabels()[0].get_text() == r"$\oops$ + rs1"
    assert ax.collections[0].get_offsets()[:, 0].tolist() == table["evidence"][:5].tolist()
