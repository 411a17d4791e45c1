"""The scan's kernels against plain twins on unpacked arrays."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.special import log_softmax
from scipy.stats import chi2

from evosift.data.cohort.panel import Panel
from evosift.data.table import Table
from evosift.io.genotypes import Genotypes
from evosift.scans.variants.sorted_outcome import SortedClasses, SortedNumbers
from evosift.scans.variants.tiles import VariantScan, count_combinations
from tests.genetics.studies import draw, parity, with_gaps


def prepare(counts, outcome, order=2, anchors=None):
    panel = Panel.pack(Genotypes.from_counts(counts), outcome.layout, 1)
    return VariantScan(panel, outcome, order, 100, anchors or counts.shape[1], np.arange(counts.shape[1]))


def by_person(outcome, per_word):
    slots = outcome.layout.slots
    return np.repeat(per_word, 32, axis=0)[slots >= 0][np.argsort(slots[slots >= 0])]


def weights(outcome):
    return by_person(outcome, np.repeat(outcome.layout.weights, np.diff(outcome.layout.runs), axis=0)).astype(
        float
    )


def complete(counts, chosen):
    """The rows that have every call, the head's level in them, and the last member's."""
    calls = counts.to_numpy()[:, list(chosen)]
    rows = ~np.isnan(calls).any(axis=1)
    calls = calls[rows].astype(int)
    return rows, calls[:, :-1] @ 3 ** np.arange(len(chosen) - 1)[::-1], calls[:, -1]


def plain_table(counts, chosen, weight):
    rows, head, last = complete(counts, chosen)
    table = np.zeros((3 ** (len(chosen) - 1), 3, weight.shape[1]))
    np.add.at(table, (head, last), weight[rows])
    return table


def some_gaps(counts, share):
    """Gaps in the last few variants only, so that both ways of counting are used."""
    return pd.concat([counts.iloc[:, :-2], with_gaps(counts.iloc[:, -2:], share)], axis=1)


@pytest.mark.parametrize("people", [2, 31, 32, 33, 63, 64, 65, 993, 2100])
@pytest.mark.parametrize(("classes", "share"), [(2, 0), (2, 0.2), (3, 0.2)])
def test_pair_tables(people, classes, share):
    # A constant column fills the tallies to their limit.
    counts = some_gaps(draw(people, 21).assign(rs3=0.0, rs4=np.nan if share else 1.0), share)
    outcome = SortedClasses.from_labels(np.minimum(np.arange(people), classes - 1))
    heads, others = np.array([0, 3, 4, 20]), np.arange(21)[::-1].copy()
    tables = prepare(counts, outcome).panel.pair_tables(heads, others)[:, :, :, :3]
    for position, head in enumerate(heads):
        for place, other in enumerate(others):
            table = tables[position, place // 16, ..., place % 16].transpose(1, 2, 0)
            np.testing.assert_allclose(table, plain_table(counts, (head, other), weights(outcome)), atol=2e-3)


def plain_gate(table, damping):
    sizes, sums = table[..., :1], table[..., 1:]
    rest = sums - sizes * sums.sum(axis=1, keepdims=True) / np.maximum(sizes.sum(axis=1, keepdims=True), 1)
    explained = (rest**2 / (sizes + damping)).sum() - (
        rest.sum(axis=0) ** 2 / (sizes.sum(axis=0) + damping)
    ).sum()
    filled = sizes[..., 0] > 0
    return explained, filled.sum() - filled.any(axis=0).sum() - filled.any(axis=1).sum() + 1


@pytest.mark.parametrize("order", [2, 3])
@pytest.mark.parametrize(("classes", "share"), [(2, 0), (3, 0), (2, 0.2)])
def test_the_gate(order, classes, share):
    counts = some_gaps(draw(1100, 20), share)
    outcome = SortedClasses.from_labels(np.random.default_rng(0).integers(classes, size=1100))
    panel = prepare(counts, outcome, order).panel
    base, slope, damping = gate = np.array([0.5, 0.9 * (classes - 1), 0.3], np.float32)
    passed = set(map(tuple, panel.passing([np.arange(20)] * order, gate)))
    weight, margin = weights(outcome), {}
    for chosen in combinations(range(20), order):
        explained, freedom = plain_gate(plain_table(counts, chosen, weight), damping)
        margin[chosen] = explained - panel.gate_scale[list(chosen)].prod() * (base + slope * freedom)
    assert (
        {key for key in margin if margin[key] > 0.01}
        <= passed
        <= {key for key in margin if margin[key] > -0.01}
    )
    assert 0.2 < len(passed) / len(margin) < 0.8


def test_linkage():
    counts = draw(300, 20)
    for number in range(1, 19):
        counts.iloc[8 * number :, number] = (counts["rs0"] if number % 2 else 2 - counts["rs0"])[8 * number :]
    counts = some_gaps(counts, 0.1)
    every = np.arange(20)
    linked = prepare(counts, SortedClasses.from_labels(np.arange(300) % 2)).panel.linked(every, every)
    np.testing.assert_array_equal(linked, counts.corr() ** 2 > 0.8)
    assert 1 < linked[0].sum() < 19


def indicators(*factors):
    return np.column_stack([factor == level for factor in factors for level in np.unique(factor)]).astype(
        float
    )


def splits(counts, chosen):
    for last in chosen if len(chosen) == 3 else chosen[-1:]:
        rows, head, tail = complete(counts, [*(member for member in chosen if member != last), last])
        apart, together = indicators(head, tail), indicators(3 * head + tail)
        yield rows, apart, together, together.shape[1] - np.linalg.matrix_rank(apart)


def logistic(design, labels, offset):
    seen = np.eye(offset.shape[1])[labels]

    def loss(effects):
        log_p = log_softmax(offset + design @ effects.reshape(design.shape[1], -1), axis=1)
        return -(seen * log_p).sum(), (design.T @ (np.exp(log_p) - seen)).ravel()

    fit = minimize(loss, np.zeros(design.shape[1] * offset.shape[1]), jac=True, method="L-BFGS-B", tol=1e-13)
    return -fit.fun, np.exp(log_softmax(offset + design @ fit.x.reshape(design.shape[1], -1), axis=1))


@pytest.mark.parametrize("chosen", [(0, 1), (2, 7), (5, 6), (0, 1, 2), (1, 5, 7)])
@pytest.mark.parametrize(("classes", "adjusted", "share"), [(2, False, 0), (3, False, 0.1), (2, True, 0.1)])
def test_class_tests_are_logistic_likelihood_ratios(chosen, classes, adjusted, share):
    rng = np.random.default_rng(3)
    counts, age = draw(600, 8), rng.normal(size=600)
    labels = (parity(counts, ["rs0", "rs1"], 0.3) + (counts["rs2"] + age > 2)).to_numpy() % classes
    counts = with_gaps(counts, share)
    outcome = SortedClasses.from_labels(
        labels, Table.from_frame(pd.DataFrame({"age": age})) if adjusted else None
    )
    group = np.repeat(np.arange(outcome.rates.size) % len(outcome.rates), np.diff(outcome.layout.segments))
    offset = np.log(by_person(outcome, outcome.rates[group]))
    expected = []
    for rows, apart, together, freedom in splits(counts, chosen):
        (null, fitted), (full, _) = (
            logistic(design, labels[rows], offset[rows]) for design in (apart, together)
        )
        excess = ((1 / (together.T @ fitted)).sum(axis=1) - 1 / together.sum(axis=0)) / (6 * (classes - 1))
        statistic = 2 * (full - null) / (1 + np.minimum(excess, 0.3).mean())
        expected.append(
            (chi2.logsf(statistic, freedom * (classes - 1)), statistic, freedom * (classes - 1), rows.sum())
        )
    [hit] = prepare(counts, outcome, len(chosen)).test(np.array([chosen]))
    assert hit[["log_p", "chi_squared", "df", "rows"]].item() == pytest.approx(max(expected), abs=0.03)


@pytest.mark.parametrize("chosen", [(0, 1), (2, 7), (0, 1, 2), (1, 5, 7)])
@pytest.mark.parametrize("share", [0, 0.1])
def test_number_tests_are_least_squares(chosen, share):
    counts = draw(500, 8)
    y = parity(counts, ["rs0", "rs1"]) + counts["rs2"].to_numpy() + np.random.default_rng(3).normal(size=500)
    counts, outcome = with_gaps(counts, share), SortedNumbers.from_values(y)
    slots = outcome.layout.slots
    scales = outcome.values[slots >= 0][np.argsort(slots[slots >= 0])]
    expected = []
    for rows, apart, together, freedom in splits(counts, chosen):
        null, full = (
            ((scales[rows] - design @ np.linalg.lstsq(design, scales[rows])[0]) ** 2).sum(axis=0)
            for design in (apart, together)
        )
        statistics = (rows.sum() - together.shape[1] + freedom / 2 - 1) * np.log(null / full)
        expected += list(chi2.logsf(statistics, freedom))
    [hit] = prepare(counts, outcome, len(chosen)).test(np.array([chosen]))
    assert hit["log_p"] == pytest.approx(max(expected), abs=1e-4)


@given(st.integers(3, 70), st.integers(1, 70), st.sampled_from([2, 3]))
def test_tiles_hold_each_combination_once(variants, anchors, order):
    anchors = min(anchors, variants)
    scan = prepare(draw(4, variants), SortedClasses.from_labels(np.arange(4) % 2), order, anchors)
    vars(scan)["edges"] = (7, 20, 16)[-order:]
    everything = np.array([-np.inf, 0, 1], np.float32)
    found = [scan.panel.passing([np.array(span) for span in tile], everything) for tile in scan.tiles()]
    assert list(map(len, found)) == list(map(count_combinations, scan.tiles()))
    expected = [list(chosen) for chosen in combinations(range(variants), order) if chosen[0] < anchors]
    assert sorted(np.concatenate(found).tolist()) == expected
    assert scan.tests == len(expected)
