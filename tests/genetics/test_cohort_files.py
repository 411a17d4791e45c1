"""Files as sequencing centres, imputation servers and PLINK 2 write them, whole and damaged."""

import os
import shutil
import struct
import subprocess
import zlib

import cyvcf2
import numpy as np
import pandas as pd
import pgenlib
import pyarrow as pa
import pytest

from evosift import InputError, read_genotypes
from evosift.io.isolation import in_child
from tests.genetics.studies import draw, ids, with_gaps, write_plink, write_vcf

GAP = np.nan
HEADER = "##fileformat=VCFv4.4\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\ta\tb\tc\n"


def record(name, calls, fields="GT", position=1, flt="."):
    return "\t".join(["1", str(position), name, "A", "G", ".", flt, ".", fields, *calls.split()]) + "\n"


def by_variant(genotypes):
    return genotypes.to_frame(genotypes.columns).to_numpy().T


def test_vcf_blank_lines_filters_long_chromosomes_leading_phase_and_dosages(tmp_path):
    lines = [
        record("far", "0/0 0/1 1/1", position=3_000_000_000, flt="PASS"),
        "\n",
        record("failed", "0/0 0/1 1/1", flt="q10;s50"),
        record("phase", "|0|1 /1/1 |0").replace("\n", "\r\n"),
        record("dose", "0.1 0.5 1.9", "DS"),
        record("uncalled", "./.:0.95 ./.:. ./.:2", "GT:DS"),
        record("called", "0/1:0.5 ./.:1 0/0:0", "GT:DS"),
        record("odds", "0.02,0.97,0.01 0.5,0,0.5 0,0,1", "GP"),
        "\n",
    ]
    (tmp_path / "a.vcf").write_bytes((HEADER + "".join(lines)).encode())
    genotypes = read_genotypes(tmp_path / "a.vcf", keep_all=True)
    expected = [[0, 1, 2], [1, 2, 0], [0, GAP, 2], [1, GAP, 2], [1, GAP, 0], [1, GAP, 2]]
    np.testing.assert_array_equal(by_variant(genotypes), expected)
    assert genotypes.variants.loc["far", "position"] == 3_000_000_000
    assert genotypes.notes[0] == "Left out 1 variant that failed FILTER."
    assert "At 3 variants with dosages only, one within 0.1 of a whole number" in genotypes.notes[1]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("# checked by hand\n", "line 4 of .* is a comment"),
        (
            record("b", "0/0 0/1 1/1").replace("\t", " "),
            "line 4 of .* 12 columns with tabs between them, and has 1",
        ),
        (record("b", "0/0 x 1/1"), "cannot read line 4 of"),
    ],
)
def test_a_bad_vcf_line_is_named_and_htslib_says_nothing(tmp_path, capfd, line, message):
    (tmp_path / "a.vcf").write_text(HEADER + record("a", "0/0 0/1 1/1") + line)
    with pytest.raises(InputError, match=message):
        read_genotypes(tmp_path / "a.vcf")
    assert capfd.readouterr() == ("", "")


def bgzf_block(content):
    body = zlib.compress(content, wbits=-15)
    start = struct.pack("<4BI2BH2sHH", 31, 139, 8, 4, 0, 0, 255, 6, b"BC", 2, len(body) + 25)
    return start + body + struct.pack("<II", zlib.crc32(content), len(content))


def test_a_bgzip_file_cut_between_blocks_is_refused(tmp_path):
    blocks = [bgzf_block(text.encode()) for text in (HEADER, record("a", "0 1 1"), record("b", "1 0 1"), "")]
    (tmp_path / "a.vcf.gz").write_bytes(b"".join(blocks))
    assert read_genotypes(tmp_path / "a.vcf.gz").shape == (3, 2)
    (tmp_path / "a.vcf.gz").write_bytes(b"".join(blocks[:2]))
    with pytest.raises(InputError, match="cut short"):
        read_genotypes(tmp_path / "a.vcf.gz")


def test_bcf_reads_as_vcf_does(tmp_path):
    counts = with_gaps(draw(9, 6), 0.2)
    reader = cyvcf2.VCF(str(write_vcf(tmp_path / "a.vcf", counts)))
    writer = cyvcf2.Writer(str(tmp_path / "a.bcf"), reader, "wb")
    for variant in reader:
        writer.write_record(variant)
    writer.close()
    np.testing.assert_array_equal(by_variant(read_genotypes(tmp_path / "a.bcf", keep_all=True)).T, counts)


def test_a_reader_that_dies_costs_one_line():
    with pytest.raises(InputError, match="its reader crashed"):
        list(in_child(os._exit, 11))


def test_a_bim_file_may_lack_centimorgans_and_a_negative_position_leaves_a_variant_out(tmp_path):
    counts = draw(30, 3)
    path = write_plink(tmp_path / "a.bed", counts)
    path.with_suffix(".bim").write_text("1 rs0 10 G A\n1 rs1 -20 G A\n1 rs2 3000000000 G A\n")
    genotypes = read_genotypes(path)
    assert genotypes.variants["position"].to_dict() == {"rs0": 10, "rs2": 3_000_000_000}
    np.testing.assert_array_equal(by_variant(genotypes).T, counts[["rs0", "rs2"]])
    assert "Left out 1 variant with a negative position, as PLINK does." in genotypes.notes


def write_pgen(folder, counts):
    with pgenlib.PgenWriter(bytes(folder / "a.pgen"), len(counts), counts.shape[1], False) as writer:
        writer.append_biallelic_batch(np.ascontiguousarray(counts.fillna(-9).to_numpy(np.int8).T))
    lines = [
        f"2\t{at}\t{name}\tA\tG\t{'low' if at == 1 else '.'}\tNOTE=a b" for at, name in enumerate(counts)
    ]
    (folder / "a.pvar").write_text(
        "\n".join(["##source=x", "#CHROM\tPOS\tID\tREF\tALT\tFILTER\tINFO", *lines])
    )
    people = {"#IID": ids(8), "SEX": list("12MF") * 2, "ill": [1, 2, 0, "NA"] * 2, "site": ["a", "NONE"] * 4}
    pd.DataFrame(people).to_csv(folder / "a.psam", sep="\t", index=False)
    return folder / "a.pgen"


def test_pgen_with_its_filter_sex_and_phenotypes(tmp_path):
    counts = with_gaps(draw(8, 4), 0.2)
    path = write_pgen(tmp_path, counts)
    genotypes = read_genotypes(path, keep_all=True)
    np.testing.assert_array_equal(by_variant(genotypes).T, counts.drop(columns="rs1"))
    assert genotypes.variants.loc["rs2"].tolist() == ["2", 2, "G", "A"]
    assert genotypes.people.iloc[:4].astype(object).where(genotypes.people.notna(), None).to_dict("list") == {
        "ill": [1, 2, None, None],
        "site": ["a", None] * 2,
        "phenotype": ["control", "case", None, None],
        "sex": ["male", "female"] * 2,
    }
    with pa.output_stream(tmp_path / "a.pvar.zst") as packed:
        packed.write((tmp_path / "a.pvar").read_bytes())
    (tmp_path / "a.pvar").unlink()
    assert read_genotypes(tmp_path / "a", target="phenotype", keep_all=True).shape == (4, 3)
    path.write_bytes(path.read_bytes()[:-3])
    with pytest.raises(InputError, match=r"cannot read 4 variants and 8 people from .* cut short"):
        read_genotypes(path)


@pytest.mark.skipif(not shutil.which("plink2"), reason="needs plink2")
def test_plink2s_pgen_with_dosages_and_several_alternates_reads_as_its_vcf(tmp_path):
    lines = [record("a", "0/0 1/2 0/2").replace("\tG\t", "\tT,G\t"), record("b", "0|1 ./. 1|1", position=2)]
    (tmp_path / "several.vcf").write_text(HEADER + "".join(lines))
    (tmp_path / "doses.vcf").write_text(HEADER + record("c", "0.05 0.6 1.95", "DS"))
    for name, more in (("several", []), ("doses", ["dosage=DS"])):
        path = tmp_path / f"{name}.vcf"
        path.write_text(
            path.read_text().replace("#CHROM", '##FORMAT=<ID=DS,Number=A,Type=Float,Description="">\n#CHROM')
        )
        command = ["plink2", "--vcf", path, *more, "--make-pgen", "--memory", "640", "--out", tmp_path / name]
        subprocess.run(command, check=True, capture_output=True)
        ours, theirs = read_genotypes(path), read_genotypes(path.with_suffix(".pgen"))
        np.testing.assert_array_equal(by_variant(ours), by_variant(theirs))
        pd.testing.assert_frame_equal(ours.variants, theirs.variants)
