"""Ancestry, kinship and sex, as told from the calls."""

import shutil
import subprocess
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

from benchmarks.cohort_simulator import simulate_cohort
from evosift import InputError, read_genotypes
from evosift.data.cohort.kinship import _transposed, king
from evosift.data.cohort.markers import choose_markers
from evosift.data.cohort.panel import Panel
from evosift.data.cohort.survey import survey
from evosift.data.dataset import Dataset
from evosift.io.genotypes import Genotypes
from tests.genetics.studies import draw, ids, with_gaps, write_plink, write_records


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    cohort = simulate_cohort(np.random.default_rng(0), 500, 6000)
    return cohort, cohort.write(tmp_path_factory.mktemp("cohort") / "a.bed", with_sex=False)


def explained(variables, target):
    design = np.vstack([np.ones(len(target)), variables]).T
    return 1 - (target - design @ np.linalg.lstsq(design, target)[0]).var() / target.var()


def test_populations_families_and_sex_are_recovered(mixed):
    cohort, path = mixed
    genotypes = read_genotypes(path)
    found = survey(genotypes, [])
    assert len(found.components) == 2
    assert all(
        explained(found.components, 1.0 * (cohort.people["population"] == one)) > 0.98 for one in range(3)
    )
    np.testing.assert_array_equal(pd.factorize(found.relatives.families)[0], cohort.people["family"])
    np.testing.assert_array_equal(found.male, cohort.people["male"])
    assert "200 people are relatives, and count as 50 groups" in found.notes[1]
    dataset = Dataset.checked(genotypes, np.arange(500) % 2).prepared()
    assert dataset.nuisance.shape == (3, 500) and dataset.groups.max() == 349
    np.testing.assert_array_equal(survey(genotypes, [], n_jobs=3).nuisance, found.nuisance)


@pytest.mark.parametrize("artefacts", [(), ("kinship",), ("sex",)])
def test_linkage_families_and_x_are_not_taken_for_ancestry(tmp_path, artefacts):
    cohort = simulate_cohort(np.random.default_rng(1), 300, 6000, artefacts)
    found = survey(read_genotypes(cohort.write(tmp_path / "a.bed")), [])
    assert not len(found.components) and bool(len(found.relatives.pairs)) == ("kinship" in artefacts)


def test_the_components_are_those_of_an_exact_svd():
    rng = np.random.default_rng(0)
    origins = rng.dirichlet([1, 0.5, 0.2], 400)
    counts = with_gaps(pd.DataFrame(rng.binomial(2, origins @ rng.uniform(0.2, 0.8, (3, 1500)))), 0.03)
    genotypes = Genotypes.from_counts(counts)
    markers = counts[choose_markers(genotypes, 1).genotypes.columns]
    exact = np.linalg.svd(((markers - markers.mean()) / markers.std()).fillna(0), full_matrices=False)[0]
    found = survey(genotypes, []).components
    assert len(found) == 2 and all(
        abs(np.corrcoef(*both)[0, 1]) > 0.999 for both in zip(found, exact.T, strict=False)
    )


def test_the_users_own_components_or_number_of_them_stand(mixed):
    path = mixed[1]
    assert not len(survey(read_genotypes(path), ["age", "PC1", "PC2"]).components)
    assert [len(survey(read_genotypes(path, pcs=count), ["PC1"]).components) for count in (0, 5)] == [0, 5]
    assert survey(read_genotypes(path, ignore=["sex"]), []).male is None
    assert survey(read_genotypes(path, target="sex"), []).male is None
    with pytest.raises(InputError, match="`pcs=` must be a whole number from 0 to 50"):
        read_genotypes(path, pcs=-1)


def test_markers_are_unlinked():
    counts = draw(400, 60)
    counts.iloc[:, 40:] = counts.iloc[:, :20].to_numpy()
    assert list(choose_markers(Genotypes.from_counts(counts), 1).genotypes.columns) == list(counts)[:40]


def family_calls():
    cohort = simulate_cohort(np.random.default_rng(2), 70, 700, ("ancestry", "kinship"))
    return with_gaps(pd.DataFrame(cohort.counts.T, columns=cohort.variants.index), 0.05)


def test_kinship_is_kings_formula_in_the_kernel_and_out():
    counts, pairs = family_calls(), np.array(list(combinations(range(70), 2)))
    one, other = counts.to_numpy()[pairs.T]
    both = ~np.isnan(one + other)
    mixed = np.minimum(((one == 1) & both).sum(axis=1), ((other == 1) & both).sum(axis=1))
    expected, genotypes = (
        0.5 - np.nansum((one - other) ** 2, axis=1) / (4 * mixed),
        Genotypes.from_counts(counts),
    )
    np.testing.assert_allclose(king(genotypes, pairs)[0], expected)
    passed = Panel.pack(_transposed(genotypes)).related(np.arange(70), np.arange(70), 0.0501)
    assert sorted(passed.tolist()) == pairs[expected > 0.0501].tolist()


@pytest.mark.skipif(not shutil.which("plink2"), reason="needs plink2")
def test_kinship_agrees_with_plink2(tmp_path):
    path = write_plink(tmp_path / "a.bed", family_calls())
    options = "--bfile a --make-king square --threads 1 --memory 640 --out a"
    subprocess.run(["plink2", *options.split()], cwd=tmp_path, check=True, capture_output=True)
    pairs = np.array(list(combinations(range(70), 2)))
    theirs = np.loadtxt(tmp_path / "a.king")[tuple(pairs.T)]
    np.testing.assert_allclose(king(read_genotypes(path, keep_all=True), pairs)[0], theirs, atol=1e-5)


def test_parents_twins_and_half_siblings_are_told_apart():
    rng = np.random.default_rng(0)
    copies = rng.random((100, 2, 6000)) < rng.uniform(0.1, 0.5, 6000)
    for child, parents in {0: (10, 11), 1: (10, 12)}.items():
        copies[child] = [np.where(rng.random(6000) < 0.5, *copies[parent]) for parent in parents]
    copies[20] = copies[21] ^ (rng.random((2, 6000)) < 0.005)
    relatives = survey(Genotypes.from_counts(copies.sum(axis=1)), []).relatives
    found = dict(zip(map(tuple, relatives.pairs.tolist()), relatives.degrees, strict=True))
    assert found == {(0, 1): 2, (0, 10): 1, (0, 11): 1, (1, 10): 1, (1, 12): 1, (20, 21): 0}


def test_a_cross_in_which_all_are_siblings_is_not_one_group():
    counts = np.random.default_rng(0).random((2, 120, 3000)) < 0.5
    counts[1, :, ::2] = False
    assert not len(survey(Genotypes.from_counts(counts.sum(axis=0)), []).relatives.pairs)


def test_the_pedigree_names_relatives_that_a_few_variants_cannot_show(tmp_path):
    parents = {"father": ["0", "p0", "x", "x", "x", "0"], "mother": ["0", "0", "y", "y", "y", "0"]}
    path = write_plink(tmp_path / "a.bed", draw(6, 5), fid=list("aabbcd"), **parents)
    assert survey(read_genotypes(path)[::-1], []).relatives.pairs.tolist() == [[2, 3], [4, 5]]


@pytest.mark.parametrize(
    "names", [("X", "Y", "MT", "XY"), ("23", "24", "26", "25"), ("chrX", "chrY", "chrM", "chrX")]
)
def test_calls_that_sex_rules_out_are_missing(tmp_path, names):
    counts, male = draw(200, 43, lowest=0.3), np.arange(200) < 100
    pseudoautosomal = counts["rs42"].copy()
    counts.iloc[male, :40] = 2 * (counts.iloc[male, :40] == 2)
    counts.iloc[:, 40:42] = 2 * (counts.iloc[:, 40:42] == 2)
    counts.iloc[0, [0, 40, 41]] = 1
    recorded = np.where(male, 1, 2)
    recorded[[1, 100, 101]] = 0, 0, 1
    path = write_plink(tmp_path / "a.bed", counts, sex=recorded, chromosome=[names[0]] * 40 + list(names[1:]))
    genotypes = read_genotypes(path)
    counts.iloc[0, [0, 40, 41]] = counts.iloc[~male, 40] = np.nan
    np.testing.assert_array_equal(genotypes.to_frame(counts.columns), counts.assign(rs42=pseudoautosomal))
    np.testing.assert_array_equal(genotypes.people["sex"] == "male", male)
    notes = " ".join(genotypes.notes)
    assert all(words in notes for words in ("sex of 2 people", "Took 1 people", "103 calls on X, Y or MT"))


def test_chromosomes_23_to_26_of_cattle_are_autosomes(tmp_path):
    counts = draw(60, 8)
    path = write_plink(tmp_path / "a.bed", counts, sex=[1, 2] * 30, chromosome=range(22, 30))
    np.testing.assert_array_equal(read_genotypes(path).to_frame(counts.columns), counts)


def test_haploid_calls_in_a_vcf_tell_the_males(tmp_path):
    male = np.arange(60) % 2 == 0
    calls = np.where(
        male[:, None],
        np.array(list("001"))[draw(60, 40).astype(int)],
        np.array(["0/0", "0/1", "1/1"])[draw(60, 40).astype(int)],
    )
    path = write_records(tmp_path / "a.vcf", ids(60), [(".", "A", "G", column) for column in calls.T])
    path.write_text(path.read_text().replace("\n7\t", "\nX\t"))
    np.testing.assert_array_equal(read_genotypes(path).people["sex"] == "male", male)
