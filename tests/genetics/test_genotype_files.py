import gzip
import pickle
import tracemalloc
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from bed_reader import open_bed
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from evosift import InputError, read_genotypes
from evosift.io.genotypes import Genotypes
from tests.genetics.studies import draw, ids, with_gaps, write_plink, write_records, write_vcf


def everything(genotypes):
    return genotypes.to_frame(genotypes.columns).to_numpy()


@pytest.mark.parametrize("people", [1, 2, 3, 31, 32, 33, 65])
def test_plink_and_vcf_give_the_calls_that_were_written(tmp_path, people):
    counts = with_gaps(draw(people, 9), 0.2)
    for path in (write_plink(tmp_path / "a.bed", counts), write_vcf(tmp_path / "a.vcf", counts)):
        genotypes = read_genotypes(path, keep_all=True)
        np.testing.assert_array_equal(everything(genotypes), counts)
        assert genotypes.variants.loc["rs2"].tolist() == ["7", 3000, "G", "A"]
        assert genotypes.samples["IID"].tolist() == ids(people)
    np.testing.assert_array_equal(open_bed(tmp_path / "a.bed").read(), counts)


@given(st.integers(1, 70), st.lists(st.integers(0, 69), min_size=1, max_size=90))
def test_any_choice_of_people_keeps_their_calls_and_tallies(people, rows):
    counts = with_gaps(draw(people, 6), 0.2)
    rows = np.array(rows) % people
    chosen = pickle.loads(pickle.dumps(Genotypes.from_counts(counts)[rows]))
    expected = counts.to_numpy()[rows]
    np.testing.assert_array_equal(everything(chosen), expected)
    tally = [(np.nan_to_num(expected, nan=3) == level).sum(axis=0) for level in range(4)]
    np.testing.assert_array_equal(chosen.tally(), np.transpose(tally))


@pytest.mark.parametrize("name", ["study.v2", "study.v2.bed", "study.v2.fam"])
def test_a_plink_set_is_named_by_any_file_or_its_prefix(tmp_path, name):
    write_plink(tmp_path / "study.v2.bed", draw(30, 4))
    assert read_genotypes(tmp_path / name).shape == (30, 4)


def test_fam_codes_are_control_case_and_two_kinds_of_missing(tmp_path):
    path = write_plink(tmp_path / "a.bed", draw(40, 5), [1, 2, 0, -9] * 10)
    genotypes = read_genotypes(path, target="phenotype")
    assert genotypes.outcome.tolist() == ["control", "case"] * 10
    assert "Left out 20 people with no 'phenotype'." in genotypes.notes
    assert genotypes.covariates.shape == (20, 0)


def test_an_outcome_that_was_not_asked_for_says_how_to_get_the_fam_files():
    with pytest.raises(InputError, match="'phenotype' for a fam file"):
        Genotypes.from_counts([[0], [1]]).outcome  # noqa: B018


def test_a_measurement_in_the_fam_file_keeps_its_zeros(tmp_path):
    path = write_plink(tmp_path / "a.bed", draw(40, 5), [1.5, 0, -9, "NA"] * 10)
    assert read_genotypes(path, target="phenotype").outcome.tolist() == [1.5, 0] * 10


@pytest.mark.parametrize(("codes", "message"), [([0, 1], "1 = control, 2 = case"), ([-9, -9], "pheno=")])
def test_an_unusable_fam_phenotype_is_explained_only_when_it_is_needed(tmp_path, codes, message):
    path = write_plink(tmp_path / "a.bed", draw(40, 5), codes * 20)
    with pytest.raises(InputError, match=message):
        read_genotypes(path, target="phenotype")
    pheno = pd.DataFrame({"IID": ids(40), "phenotype": [0, 1] * 20})
    assert read_genotypes(path, pheno=pheno, target="phenotype").outcome.tolist() == [0, 1] * 20


@pytest.mark.parametrize(
    "line", ["{},{},{},{}", "{}\t{}\t{}\t{}", "{} {} {} {}", "  {:>4} {:>6}   {:<5} {:>4} ", "{} {}\t{} {}"]
)
@pytest.mark.parametrize("family", ["FID", "#FID"])
def test_phenotypes_are_joined_by_id_and_counted(tmp_path, line, family):
    counts = draw(30, 5)
    rows = [(family, "IID", "y", "age"), *[("f", f"p{n}", n % 2, n + 0.5) for n in range(34, 2, -1)]]
    (tmp_path / "p.txt").write_text("".join(line.format(*row) + "\n" for row in rows))
    genotypes = read_genotypes(write_plink(tmp_path / "a.bed", counts), pheno=tmp_path / "p.txt", target="y")
    assert genotypes.outcome.tolist() == [n % 2 for n in range(3, 30)]
    assert genotypes.covariates.to_dict("list") == {"age": [n + 0.5 for n in range(3, 30)]}
    np.testing.assert_array_equal(everything(genotypes), counts[3:])
    assert "Joined 27 people by ID; 3 had genotypes only and 5 had phenotypes only." in genotypes.notes


def test_ids_are_exact_text(tmp_path):
    names = ["007", "7", "1.10", "1.1", "ab", "AB", "NA", "123456789012345678"]
    path = write_plink(tmp_path / "a.bed", draw(8, 5), iid=names)
    (tmp_path / "p.csv").write_text("IID,y\n" + "".join(f"{names[n]},{n}.5\n" for n in range(7, -1, -1)))
    outcome = read_genotypes(path, pheno=tmp_path / "p.csv", target="y").outcome
    assert outcome.tolist() == [n + 0.5 for n in range(8)]


def test_one_id_in_two_families_is_two_people(tmp_path):
    path = write_plink(tmp_path / "a.bed", draw(4, 5), fid=list("aabb"), iid=list("1212"))
    pheno = pd.DataFrame({"FID": list("bbaa"), "IID": [2, 1, 2, 1], "y": [0.4, 0.3, 0.2, 0.1]})
    assert read_genotypes(path, pheno=pheno, target="y").outcome.tolist() == [0.1, 0.2, 0.3, 0.4]
    with pytest.raises(InputError, match="two people with the ID '1'; an FID column"):
        read_genotypes(path, pheno=pheno.drop(columns="FID")[:2], target="y")


def test_vcf_samples_match_by_iid_or_by_plinks_joined_name(tmp_path):
    pheno = pd.DataFrame({"FID": ["b", "a"], "IID": ["2", "1"], "y": [0.2, 0.1]})
    for samples in (["1", "2"], ["a_1", "b_2"]):
        path = write_records(tmp_path / "a.vcf", samples, [("rs1", "A", "G", ["0/0", "0/1"])])
        assert read_genotypes(path, pheno=pheno, target="y").outcome.tolist() == [0.1, 0.2]


@pytest.mark.parametrize(
    ("header", "cells", "expected"),
    [
        ("IID", "1 2 0 -9", [1, 2]),
        ("#IID", "1 2 0 2", [1, 2, 2]),
        ("IID", "1 2 0 2", [1, 2, 0, 2]),
        ("#IID", "1 0 0 -9", [1, 0, 0]),
        ("#IID", "-9 -7.2 0 -12", [-7.2, 0, -12]),
        ("#IID", "a NONE b c", ["a", "b", "c"]),
        ("#IID", "a -9 b a", ["a", "b", "a"]),
        ("#IID", "1 NONE 2 0", [1, 2]),
        ("IID", "1.5 NONE 2.5 NA", [1.5, 2.5]),
    ],
)
def test_plinks_missing_codes_apply_in_a_phenotype_file(tmp_path, header, cells, expected):
    lines = [
        f"{header}\ty\tage",
        *(f"p{n}\t{cell}\t{[50, -9][n % 2]}" for n, cell in enumerate(cells.split())),
    ]
    (tmp_path / "p.txt").write_text("\n".join(lines))
    path = write_plink(tmp_path / "a.bed", draw(4, 5))
    genotypes = read_genotypes(path, pheno=tmp_path / "p.txt", target="y", keep_all=True)
    assert genotypes.outcome.tolist() == expected and set(genotypes.covariates["age"].dropna()) == {50}
    assert any("In 'age', -9 (2 people) is read as missing" in note for note in genotypes.notes)


def test_covariates_are_the_other_columns_unless_named_or_ignored(tmp_path):
    path = write_plink(tmp_path / "a.bed", draw(30, 5))
    pheno = pd.DataFrame({"IID": ids(30), "y": [0, 1] * 15, "age": 1, "site": "a", "kin": 2})

    def read(**options):
        return read_genotypes(path, pheno=pheno, **options)

    chosen = read(target="Y", ignore=["site", "rs1"], group="kin")
    assert (list(chosen.covariates), list(chosen.columns)) == (["age"], ["rs0", "rs2", "rs3", "rs4"])
    assert list(read(target="y", covariates=["site", "sex"]).covariates) == ["site", "sex"]
    assert list(read().covariates) == []
    with pytest.raises(InputError, match="both the target and a covariate"):
        read(target="y", covariates=["y"])
    with pytest.raises(InputError, match="did you mean 'site'"):
        read(target="y", ignore=["sit"])


@pytest.mark.parametrize(
    ("pheno", "message"),
    [
        ({"id": ["p0"], "y": [1]}, "a column IID"),
        ({"IID": ["x"], "y": [1]}, "no ID is in both files.*'p0'.*'x'"),
        ({"IID": ["p0", "p0"], "y": [1, 0]}, "two people with the ID 'p0'"),
        ({"IID": ["p0"], "y": [None]}, "nobody"),
    ],
)
def test_an_unusable_phenotype_table_is_explained(tmp_path, pheno, message):
    with pytest.raises(InputError, match=message):
        read_genotypes(write_plink(tmp_path / "a.bed", draw(8, 5)), pheno=pd.DataFrame(pheno), target="y")


def test_a_bed_file_cut_short_names_both_sizes(tmp_path):
    path = write_plink(tmp_path / "a.bed", draw(10, 5))
    path.write_bytes(path.read_bytes()[:-2])
    with pytest.raises(InputError, match="has 16 bytes, but 5 variants and 10 people need 18"):
        read_genotypes(path)


@given(
    st.sampled_from([".bed", ".bim", ".fam", ".vcf"]),
    st.integers(0, 400),
    st.integers(0, 30),
    st.binary(max_size=6),
)
def test_damage_gives_genotypes_or_a_clear_error(tmp_path_factory, suffix, start, length, junk):
    folder = tmp_path_factory.mktemp("damaged")
    write_plink(folder / "a.bed", draw(10, 5), [1, 2] * 5)
    write_vcf(folder / "a.vcf", draw(10, 5))
    path = folder / f"a{suffix}"
    content = path.read_bytes()
    start %= len(content)
    path.write_bytes(content[:start] + junk + content[start + length :])
    with suppress(InputError):
        assert set(np.unique(read_genotypes(path).counts())) <= {0, 1, 2, 3}


def test_vcf_half_calls_phase_ploidy_and_several_alternates(tmp_path):
    records = [
        ("half", "A", "G", ["./1", "1/.", ".", "0/1"]),
        ("phased", "A", "G", ["0|1", "1|0", "1|1", "0|0"]),
        ("haploid", "A", "G", ["0", "1", "0/1", "."]),
        ("several", "A", "T,G", ["1/2", "0/2", "2/2", "0/0"]),
    ]
    genotypes = read_genotypes(write_records(tmp_path / "a.vcf", ids(4), records), keep_all=True)
    gap = np.nan
    expected = [[gap, gap, gap, 1], [1, 1, 2, 0], [0, 2, 1, gap], [2, 1, 2, 0]]
    np.testing.assert_array_equal(everything(genotypes).T, expected)
    assert genotypes.alleles(["several"]) == {"several": ("G,T", "A")}
    assert "several ALT alleles" in genotypes.notes[0]
    with pytest.raises(InputError, match="7:1000 has a call of more than two alleles"):
        read_genotypes(write_records(tmp_path / "b.vcf", ["p"], [("x", "A", "G", ["0/1/1"])]))


def test_a_compressed_vcf_reads_the_same_unless_it_is_cut_short(tmp_path):
    counts = draw(200, 600)
    packed = gzip.compress(write_vcf(tmp_path / "a.vcf", counts).read_bytes())
    (tmp_path / "a.vcf.gz").write_bytes(packed)
    np.testing.assert_array_equal(everything(read_genotypes(tmp_path / "a.vcf.gz")), counts)
    (tmp_path / "a.vcf.gz").write_bytes(packed[: len(packed) // 2])
    with pytest.raises(InputError, match="cut short"):
        read_genotypes(tmp_path / "a.vcf.gz")


def test_absent_and_repeated_variant_ids_become_unique(tmp_path):
    calls = ["0/0", "0/1"]
    sites = [(".", "G", "A"), ("rs1", "A", "G"), ("rs1", "A", "T"), ("rs1", "T", "A"), ("rs2", "A", "C")]
    genotypes = read_genotypes(write_records(tmp_path / "a.vcf", ids(2), [(*site, calls) for site in sites]))
    assert list(genotypes.columns) == ["7:1000:A:G", "rs1:A:G", "rs1:A:T", "rs1:A:T#2", "rs2"]


def test_unusable_and_filtered_variants_are_left_out_and_counted(tmp_path):
    counts = draw(100, 7).assign(rs0=0.0, rs1=2.0, rs2=np.nan, rs3=[1.0] + [0.0] * 99)
    counts.loc[:29, "rs4"] = np.nan
    path = write_plink(tmp_path / "a.bed", counts)
    assert read_genotypes(path).notes == ("Left out 3 of 7 variants: 1 with no calls, 2 with one allele.",)
    filtered = read_genotypes(path, min_maf=0.01, max_missing=0.25)
    assert list(filtered.columns) == ["rs5", "rs6"]
    assert "1 with over 25% of calls missing, 1 with a minor allele frequency below 0.01" in filtered.notes[0]
    assert read_genotypes(path, min_maf=0.005, max_missing=0.3).shape == (100, 4)


def test_swapped_alleles_are_recoded_and_other_alleles_refused(tmp_path):
    counts = with_gaps(draw(20, 3), 0.1).assign(rs2=0.0)
    model = read_genotypes(write_plink(tmp_path / "a.bed", counts), keep_all=True).alleles(counts.columns)
    other = write_plink(tmp_path / "b.bed", 2 - counts, allele_1=list("AaA"), allele_2=list("Gg0"))
    assert_frame_equal(read_genotypes(other, keep_all=True).recoded(model), counts, check_names=False)
    strand = read_genotypes(
        write_plink(tmp_path / "c.bed", counts, allele_1=list("CCC"), allele_2=list("TTT"))
    )
    with pytest.raises(InputError, match="'rs0' has alleles C/T here but G/A in the model"):
        strand.recoded({"rs0": model["rs0"]})
    with pytest.raises(InputError, match="no variant 'rs2'; read with keep_all=True"):
        strand.recoded(model)


def test_reading_never_expands_the_calls(tmp_path):
    path = write_plink(tmp_path / "a.bed", draw(8000, 1), [1, 2] * 4000)
    path.write_bytes(path.read_bytes()[:3] + path.read_bytes()[3:] * 8000)
    path.with_suffix(".bim").write_text("".join(f"1 rs{n} 0 {n} G A\n" for n in range(8000)))
    tracemalloc.start()
    genotypes = read_genotypes(path, target="phenotype")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert genotypes.shape == (8000, 8000)
    assert peak < 2 * path.stat().st_size


def test_alleles_and_chromosomes_that_look_like_numbers_stay_text(tmp_path):
    genotypes = read_genotypes(write_plink(tmp_path / "a.bed", draw(20, 2), allele_1=1, allele_2=2))
    assert genotypes.alleles(["rs0"]) == {"rs0": ("1", "2")}
