"""A scan's hits in a full regression, against statsmodels and in cohorts with the usual artefacts."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import expit
from scipy.stats import chi2

from benchmarks.cohort_simulator import ARTEFACTS, PLANTED, simulate_cohort
from benchmarks.cohorts import findings, read, uncorrected_evidence
from evosift import Genotypes, InputError, plot_qq, read_genotypes, scan
from evosift.report.scan_figure import save_scan_figure
from evosift.scans.scanning import PartialScanWarning
from evosift.scans.variants.neighbours import _expected_copies
from evosift.scans.variants.results import Results
from evosift.stats.evidence import THRESHOLD
from tests.genetics.studies import draw, parity, with_gaps, write_plink


def dummies(codes):
    return pd.get_dummies(codes, drop_first=True, dtype=float).to_numpy()


@pytest.mark.parametrize("classes", [2, 3, 0])
def test_the_statistic_and_effect_are_those_of_statsmodels(classes):
    rng = np.random.default_rng(5)
    counts = draw(3000, 2)
    site = 1.0 * (rng.random(3000) < expit(counts["rs0"] + counts["rs1"] - 2))
    total = site + 0.9 * ((counts["rs0"] == 2) & (counts["rs1"] == 0)) + 0.3 * counts["rs1"] - 1
    y = (
        np.digitize(total + rng.logistic(size=3000), [0, 1][: classes - 1])
        if classes
        else 9 * (total + rng.normal(size=3000))
    )
    counts = with_gaps(counts, 0.03)
    [hit] = scan(Genotypes.from_counts(counts), y, covariates=site).itertuples()
    rows = counts.notna().all(axis=1)
    first, second, y = counts["rs0"][rows], counts["rs1"][rows], np.asarray(y)[rows]
    apart = np.column_stack([np.ones(len(y)), site[rows], dummies(first), dummies(second)])
    together = np.column_stack([apart[:, :2], dummies(3 * first + second)])

    def fit(design, y=y, model=sm.MNLogit):
        return model(y, design).fit(disp=0) if classes else sm.OLS(y, design).fit()

    assert hit.chi_squared == pytest.approx(2 * (fit(together).llf - fit(apart).llf), rel=0.03)
    assert (hit.df, hit.rows, hit.cell) == (4 * max(classes - 1, 1), rows.sum(), "2/0")
    in_cell = (first == 2) & (second == 0)
    event = 1 * (y == int(hit.measure[-2])) if classes else y
    one = fit(np.column_stack([apart, in_cell]), event, sm.Logit)
    expected = np.array([one.params[-1], *one.conf_int()[-1]])
    assert [hit.effect, hit.effect_low, hit.effect_high] == pytest.approx(
        np.exp(expected) if classes else expected, rel=2e-3
    )
    summary = {2: f"{y[in_cell].sum()} of {in_cell.sum()}", 0: f"{y[in_cell].mean():.4g} in {in_cell.sum()}"}
    assert (
        f"2/0: {summary.get(classes) or '+'.join(map(str, np.bincount(y[in_cell])))};" in hit.genotype_table
    )


def test_three_cases_in_a_cell_of_three_are_no_rarer_than_they_are():
    """Chi-squared's tail would make them six times rarer."""
    sizes, cases = [3, 4000, 4000, 4000], [3, 80, 80, 80]
    counts = pd.DataFrame({"a": np.repeat([1, 1, 0, 0], sizes), "b": np.repeat([1, 0, 1, 0], sizes)})
    y = np.concatenate([np.arange(size) < ill for size, ill in zip(sizes, cases, strict=True)])
    [hit] = scan(counts, y).itertuples()
    assert hit.df == 1 and hit.p_value == pytest.approx(0.02**3, rel=0.3)


def test_one_empty_sided_cell_does_not_hide_the_rest_of_the_table():
    counts = draw(2000, 2)
    counts[:] = np.random.default_rng(0).binomial(2, 0.2, counts.shape)
    y = parity(counts, ["rs0", "rs1"], 0.35) | (counts == 2).all(axis=1)
    null = sm.Logit(y, np.column_stack([np.ones(2000), *map(dummies, counts.to_numpy().T)])).fit(disp=0)
    rates = y.groupby([counts["rs0"], counts["rs1"]]).transform("mean")
    ratio = 2 * (np.log(np.where(y, rates, 1 - rates)).sum() - null.llf)
    assert scan(counts, y)["chi_squared"][0] == pytest.approx(ratio, rel=0.06)


def test_twins_with_one_outcome_count_once():
    counts, rng = draw(300, 600), np.random.default_rng(5)
    y = parity(counts, ["rs0", "rs1"], 0.25)
    twins = pd.concat(
        [
            counts,
            counts.mask(rng.random(counts.shape) < 0.03, 1.0).assign(rs0=counts["rs0"], rs1=counts["rs1"]),
        ]
    )
    once, twice = scan(counts, y, top=1), scan(Genotypes.from_counts(twins), np.tile(y, 2), top=1)
    assert twice["rows"][0] > 550 and twice["chi_squared"][0] == pytest.approx(
        once["chi_squared"][0], rel=0.03
    )


def test_haplotypes_are_phased_by_their_frequencies():
    frequencies, parts = np.array([0.5, 0.1, 0.15, 0.25]), np.array([0, 1, 3, 4])
    people = np.bincount((parts[:, None] + parts).ravel(), np.outer(frequencies, frequencies).ravel())
    coupled = 0.5 * 0.25 / (0.5 * 0.25 + 0.1 * 0.15)
    np.testing.assert_allclose(
        _expected_copies(parts, people)[3], [0, 0, 0, 0, coupled, 1, 0, 1, 2], atol=1e-4
    )


@pytest.mark.parametrize(
    ("artefacts", "typed", "measured"),
    [
        (["ancestry"], True, False),
        (["sex"], True, False),
        (["linkage"], True, False),
        (["linkage"], False, False),
        (ARTEFACTS, True, False),
        (ARTEFACTS, True, True),
    ],
)
def test_an_artefact_is_no_finding_and_a_planted_pair_is(tmp_path, artefacts, typed, measured):
    rng = np.random.default_rng(7)
    cohort = simulate_cohort(rng, 2000, 1200, artefacts, typed)
    genotypes = read(cohort, tmp_path)
    assert uncorrected_evidence(genotypes, cohort.outcome(rng, 0, measured)) > THRESHOLD
    table = scan(genotypes, cohort.outcome(rng, 1.5, measured), top=5)
    assert findings(table) == [set(PLANTED)] and 0.75 < table.attrs["inflation"] < 1.3


def test_populations_that_differ_only_in_spread_give_no_finding(tmp_path):
    rng = np.random.default_rng(7)
    cohort = simulate_cohort(rng, 1000, 2000, ["ancestry"])
    genotypes, y = read(cohort, tmp_path), rng.normal(0, np.array([0.5, 1, 2.5])[cohort.people["population"]])
    assert uncorrected_evidence(genotypes, y) > THRESHOLD and findings(scan(genotypes, y, top=1)) == []


def test_the_variant_that_explains_a_pair_is_named(tmp_path):
    counts = draw(3000, 3)
    counts["rs2"] = 1.0 * ((counts["rs0"] == 1) ^ (counts["rs1"] == 1) ^ (np.arange(3000) % 20 == 0))
    y = np.random.default_rng(0).random(3000) < 0.3 + 0.4 * counts["rs2"]
    for place, expected in ((3000, "rs2"), (9_000_000, "")):
        path = write_plink(tmp_path / "a.bed", counts, bp=[1000, 2000, place])
        hit = scan(read_genotypes(path), y).set_index(["feature_1", "feature_2"]).loc["rs0", "rs1"]
        assert hit["conditioned_on"] == expected and (hit["evidence"] > THRESHOLD) == (not expected)


def test_sampling_cases_does_not_make_neighbours_look_linked():
    counts = draw(40_000, 2)
    ill = np.random.default_rng(0).random(40_000) < expit(0.8 * (counts - 1).prod(axis=1) - 3.5)
    chosen = ill | (np.arange(40_000) < 1500)
    table = scan(Genotypes.from_counts(counts[chosen]), ill[chosen])
    assert counts[chosen].corr().iloc[0, 1] > 0.1 and table["conditioned_on"][0] == ""


def test_a_variant_that_acts_in_one_sex_does_not_interact_with_x(tmp_path):
    rng = np.random.default_rng(0)
    cohort = simulate_cohort(rng, 3000, 600, ["sex"])
    risk = 1.5 * cohort.people["male"] * (cohort.counts[0] - 1.0)
    genotypes = read(cohort, tmp_path)
    y = replace(cohort, people=cohort.people.assign(risk=risk)).outcome(rng)
    assert uncorrected_evidence(genotypes, y) > THRESHOLD and findings(scan(genotypes, y, top=5)) == []


def test_inflation_is_reported_and_drawn_and_falls_with_the_components(tmp_path):
    rng = np.random.default_rng(0)
    cohort = simulate_cohort(rng, 600, 1000, ["ancestry"])
    y, path = cohort.outcome(rng), cohort.write(tmp_path / "a.bed", with_sex=False)
    genotypes = read_genotypes(path, pcs=0)
    crude, adjusted = scan(genotypes, y, top=1), scan(read_genotypes(path), y, top=1)
    counts = genotypes.to_frame(genotypes.columns)
    common = counts.loc[:, counts.apply(lambda calls: 600 - calls.value_counts().max()) >= 20]
    trends = 600 * common.corrwith(pd.Series(y)) ** 2
    assert crude.attrs["inflation"] == pytest.approx(trends.median() / chi2.median(1), rel=1e-3)
    assert crude.attrs["inflation"] > 3 and 0.75 < adjusted.attrs["inflation"] < 1.25
    top = plot_qq(crude).collections[0].get_offsets()[0].tolist()
    assert top == pytest.approx([np.log10(len(trends) + 1), -np.log10(chi2.sf(trends.max(), 1))], abs=0.01)
    save_scan_figure(adjusted, tmp_path / "a.svg")
    assert f"inflation {adjusted.attrs['inflation']:.2f}" in (tmp_path / "a.svg").read_text()
    with pytest.raises(InputError, match="100 or more"):
        plot_qq(scan(draw(50, 5), np.arange(50) % 2))


def test_ctrl_c_while_retesting_keeps_those_done(monkeypatch):
    def row(results, *arguments):
        if len(results.rows) == 3:
            raise KeyboardInterrupt
        return original(results, *arguments)

    original, counts = Results._row, draw(200, 20)
    monkeypatch.setattr(Results, "_row", row)
    with pytest.warns(PartialScanWarning, match="interrupted while retesting"):
        table = scan(counts, parity(counts, ["rs0", "rs1"]))
    assert len(table) == 3 and table.attrs["interrupted"] and table["partial"].all()


def test_members_with_no_call_in_common_are_no_finding():
    counts = draw(100, 3)
    counts.iloc[:50, 0] = counts.iloc[50:, 1] = np.nan
    table = scan(Genotypes.from_counts(counts), np.arange(100) % 2).set_index(["feature_1", "feature_2"])
    assert table.loc[("rs0", "rs1"), ["p_value", "df", "rows", "genotype_table"]].tolist() == [1, 0, 0, ""]
