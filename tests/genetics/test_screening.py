import numpy as np
import pytest
from pandas.testing import assert_frame_equal

from evosift import scan
from evosift.data.linkage import fill_gaps, stand_ins
from evosift.io.genotypes import Genotypes
from evosift.scans import screening
from evosift.stats.evidence import THRESHOLD
from tests.genetics.studies import draw, parity, with_gaps


@pytest.fixture(autouse=True)
def screen_small_studies_too(monkeypatch):
    monkeypatch.setattr(screening, "WHOLE_CALLS", 0)


def screen(counts, labels, **options):
    return screening.screen(Genotypes.from_counts(counts), labels, rng=np.random.default_rng(0), **options)


def test_a_few_variants_all_go_through():
    counts = draw(100, 30)
    assert_frame_equal(screen(counts, np.arange(100) % 2).frame, counts, check_dtype=False)


def test_triples_are_scanned_when_they_fit():
    counts = draw(800, 300)
    shortlist = screen(counts, parity(counts, ["rs0", "rs1", "rs2"]))
    assert {"rs0", "rs1", "rs2"} <= set(shortlist.variants) and len(shortlist.variants) <= 150
    assert {"Tested all 44,850 pairs.", "Tested all 4,455,100 triples."} <= set(shortlist.coverage.notes)
    assert not shortlist.partial and shortlist.coverage.exhaustive == 3


def test_with_too_many_pairs_the_strongest_variants_meet_all_the_others(monkeypatch):
    monkeypatch.setattr(screening, "DEFAULT_SECONDS", 1e-3)
    counts = draw(1500, 2000).iloc[:, ::-1]
    # rs1 shows nothing alone, and rs0 does.
    risk = np.where(
        counts["rs0"] == 2, np.where(counts["rs1"] == 1, 0.95, 0.55), np.where(counts["rs1"] == 1, 0.3, 0.43)
    )
    shortlist = screen(counts, np.random.default_rng(0).random(1500) < risk)
    assert {"rs0", "rs1"} <= set(shortlist.variants)
    assert (
        "All 1,999,000 pairs did not fit" in shortlist.coverage.notes[1]
        and shortlist.coverage.exhaustive == 1
    )
    assert not any(note.startswith("Tested all") for note in shortlist.coverage.notes)
    assert shortlist.coverage.notes[-1].startswith("Triples and larger combinations were searched only among")


def test_ctrl_c_keeps_a_shortlist_and_the_checkpoint_completes_it(tmp_path):
    def press_ctrl_c(*_):
        raise KeyboardInterrupt

    counts = with_gaps(draw(200, 200), 0.02)
    labels = parity(counts, ["rs0", "rs1"])
    stopped = screen(counts, labels, progress=press_ctrl_c, checkpoint=tmp_path / "saved")
    assert stopped.partial and stopped.interrupted and "Partial result" in " ".join(stopped.coverage.notes)
    assert_frame_equal(
        screen(counts, labels, checkpoint=tmp_path / "saved", n_jobs=2).frame, screen(counts, labels).frame
    )


def test_filled_gaps_keep_the_calls_and_the_frequencies():
    counts = with_gaps(draw(4000, 6), 0.5).assign(rs5=np.nan)
    filled = fill_gaps(Genotypes.from_counts(counts), np.random.default_rng(0))
    assert_frame_equal(filled.where(counts.notna()).astype(float), counts)
    assert filled.isin([0, 1, 2]).all(axis=None)
    np.testing.assert_allclose(filled.mean()[:5], counts.mean()[:5], atol=0.04)


def test_gaps_in_cases_do_not_set_linked_variants_apart():
    counts, labels = draw(3000, 12), np.arange(3000) % 2
    counts.iloc[:, 4:] = np.tile(counts.iloc[:, :4], 2)
    counts.iloc[::3, 8:] = draw(1000, 4, seed=9).to_numpy()
    filled = screen(with_gaps(counts, 0.3 * labels), labels).frame
    assert scan(filled, labels)["evidence"][0] < THRESHOLD


def test_stand_ins_are_the_variants_in_strong_linkage():
    counts = draw(500, 10)
    counts = counts.assign(rs7=2 - counts["rs0"], rs5=counts["rs0"].mask(np.arange(500) < 20, 1), rs6=1.0)
    counts = with_gaps(counts, 0.05)
    found = stand_ins(Genotypes.from_counts(counts), "rs0")
    assert found.to_dict() == pytest.approx((counts.corr()["rs0"][["rs7", "rs5"]] ** 2).to_dict())
    assert list(found.index) == ["rs7", "rs5"]
