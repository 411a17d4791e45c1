"""Each kernel of the rule search against a plain NumPy twin."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import gammaln, logsumexp

from evosift.data.binning import MAX_BINS, Binned
from evosift.data.table import Table
from evosift.discovery.interactions import find_subsets
from evosift.discovery.table_evidence import TableEvidence
from evosift.kernels import nodes
from evosift.kernels.bits import pack
from evosift.kernels.interpreter import count_true_rows, workspace
from evosift.kernels.quadratic import quadratic_gains
from evosift.kernels.splits import ABOVE, BELOW, LEVEL, best_splits
from evosift.rules.expression import holds
from evosift.scans.parity import sample_long_parity, scan_conditions
from evosift.search.budget import Budget
from evosift.search.conditions import Conditions
from evosift.search.trees.decoding import decode
from evosift.search.trees.evolution import Breeder
from evosift.search.trees.settings import TreeSettings
from evosift.search.trees.space import TreeSpace
from evosift.stats.evidence import CountEvidence, prior_counts, subset_bits

ROWS = [1, 63, 64, 65, 1100]
seeds = st.integers(0, 2**32 - 1)


def awkward_table(rows, rng):
    gappy = rng.integers(6, size=rows).astype(float)
    gappy[rng.random(rows) < 0.2] = np.nan
    frame = {
        "flag": rng.integers(2, size=rows),
        "grade": rng.integers(9, size=rows),
        "real": rng.integers(4000, size=rows) / 8,
        "gappy": gappy,
        "answer": rng.choice(["a", "b", "c", "d", None], size=rows),
        "constant": np.ones(rows),
        "empty": np.full(rows, np.nan),
    }
    return Table.from_frame(pd.DataFrame(frame))


def conditions_of(table):
    return Conditions(Binned.from_table(table), len(table.columns))


def truths_of(conditions, ranges):
    codes = conditions.binned.codes[ranges.column]
    return (codes >= ranges.low[:, None]) & (codes <= ranges.high[:, None])


@pytest.mark.parametrize("rows", ROWS)
def test_bins_keep_the_order_of_the_values(rows):
    table = awkward_table(rows, np.random.default_rng(rows))
    binned = Binned.from_table(table)
    for position in (0, 1, 2, 3, 5, 6):
        values, bins = table.values[position], binned.bins[position]
        distinct = np.unique(values[~np.isnan(values)])
        floors = binned.floors[position, :bins]
        assert floors.tolist() == distinct.tolist() if len(distinct) <= MAX_BINS else 200 < bins <= MAX_BINS
        expected = np.where(np.isnan(values), bins, np.searchsorted(floors, values, side="right") - 1)
        assert binned.codes[position].tolist() == expected.tolist()


def walk(stream, space, rows):
    """The interpreter's twin: a tree's value on each row."""
    operation, place, low, high = nodes.unpack(next(stream))
    operands = [walk(stream, space, rows) for _ in range(nodes.ARITY[operation])]
    if operation in (nodes.LESS, nodes.GREATER, nodes.EQUAL):
        difference = (operands[0] - operands[1]) * (-1 if operation == nodes.LESS else 1)
        offset = np.nan_to_num(difference[low - 1]) if low else 0
        return difference == offset if operation == nodes.EQUAL else difference > offset
    return {
        nodes.CONDITION: lambda: (space.codes[place, :rows] >= low) & (space.codes[place, :rows] <= high),
        nodes.NUMBER: lambda: space.values[place, :rows],
        nodes.CONSTANT: lambda: np.full(rows, float(low)),
        nodes.NOT: np.logical_not,
        nodes.AND: np.logical_and,
        nodes.OR: np.logical_or,
        nodes.SAME: np.equal,
        nodes.ADD: np.add,
        nodes.COUNT: lambda truth: truth * 1.0,
    }[operation](*operands)


def bred_trees(rows, seed, **settings):
    rng = np.random.default_rng(seed)
    space = TreeSpace(conditions_of(awkward_table(rows, rng)), np.arange(7), rng)
    breeder = Breeder(space, np.arange(7), TreeSettings(**settings))
    trees = breeder.ramped(60, 4, rng)
    return space, np.vstack(
        [trees, breeder.cross(trees, trees[::-1].copy(), rng), breeder.mutate(trees, rng)]
    )


@pytest.mark.parametrize("rows", ROWS)
def test_the_interpreter_counts_what_its_twin_does(rows):
    space, trees = bred_trees(rows, rows)
    offsets = (trees >> nodes.LOW_SHIFT & nodes.CODE_MASK) * np.isin(
        trees & nodes.OPERATION_MASK, range(6, 9)
    )
    trees = trees[offsets.max(axis=1) <= rows]
    classes = np.random.default_rng(0).integers(3, size=rows) == np.arange(3)[:, None]
    counts, bits, sizes = np.zeros((len(trees), 3), int), np.empty(len(trees)), np.empty(len(trees), int)
    count_true_rows(trees, space.codes, space.values, pack(classes), 32, workspace(32), counts, bits, sizes)
    expected = [(walk(iter(tree.tolist()), space, rows) & classes).sum(axis=1) for tree in trees]
    assert len(trees) > 20
    assert counts.tolist() == np.array(expected).tolist()
    assert (
        sizes.tolist()
        == np.isin(trees & nodes.OPERATION_MASK, [nodes.CONDITION, nodes.NUMBER]).sum(axis=1).tolist()
    )


@given(seeds, st.sampled_from(["fitted", "1,2,3"]))
def test_a_decoded_rule_holds_on_the_rows_of_its_tree(seed, constants):
    space, trees = bred_trees(90, seed, constants=constants)
    for tree in trees[::9]:
        truth = holds(decode(tree, space), space.conditions.binned.table)
        assert truth[space.rows].tolist() == walk(iter(tree.tolist()), space, 90).tolist()


def typed_height(stream, wants_number):
    operation = next(stream) & nodes.OPERATION_MASK
    assert operation != nodes.END
    assert (operation >= nodes.NUMBER) == wants_number
    below = [typed_height(stream, nodes.TAKES_NUMBERS[operation]) for _ in range(nodes.ARITY[operation])]
    return max(below, default=-1) + 1


@given(seeds, st.sampled_from([("and", "or", "not", "<", ">", "=", "+"), ("and", "not"), ("<",), ()]))
def test_bred_trees_are_well_typed_and_within_their_limits(seed, functions):
    for tree in bred_trees(70, seed, functions=functions, max_height=6, max_nodes=20)[1]:
        stream = iter(tree.tolist())
        assert typed_height(stream, wants_number=False) <= 6
        assert not any(stream)


@pytest.mark.parametrize("rows", [63, 64, 65, 300])
def test_the_scan_ranks_as_centred_products_do(rows):
    rng = np.random.default_rng(rows)
    conditions, labels = conditions_of(awkward_table(rows, rng)), (rng.random(rows) < 0.4).astype(int)
    signs = 1 - 2.0 * truths_of(conditions, conditions.coarse)
    means = signs.mean(axis=1)

    def strength(members):
        joint = (signs[members] - means[members, None]).prod(axis=0)
        return (joint[labels == 1].mean() - joint[labels == 0].mean()) ** 2 / (
            1.1 - means[members] ** 2
        ).prod()

    hits = scan_conditions(conditions, labels, Budget(1e9))
    for order, found in ((2, hits.pairs), (3, hits.triples)):
        everything = [list(c) for c in combinations(range(len(signs)), order)]
        expected = sorted(
            (strength(c) for c in everything if len(set(conditions.coarse.column[c])) == order), reverse=True
        )
        assert len(found) == 96
        assert [strength(members) for members in found] == pytest.approx(expected[:96], rel=1e-3, abs=1e-7)


@pytest.mark.parametrize("order", [4, 5])
def test_sampling_meets_the_parity_that_a_full_search_finds(order):
    rng = np.random.default_rng(order)
    flags = rng.integers(2, size=(400, 14))
    labels = flags[:, 3 : 3 + order].sum(axis=1) % 2 ^ (rng.random(400) < 0.1)
    candidates = [*combinations(range(14), 4), *combinations(range(14), 5)]
    best = max(
        candidates, key=lambda members: abs((flags[:, members].sum(axis=1) % 2 == labels).mean() - 0.5)
    )
    conditions = conditions_of(Table.from_frame(pd.DataFrame(flags)))
    found = sample_long_parity(conditions, labels, Budget(1e8), rng)
    assert sorted(conditions.coarse.column[found]) == list(best) == list(range(3, 3 + order))


def cell_evidence(counts):
    """The Dirichlet-multinomial likelihood of cells by classes, over the best single rate's, in bits."""
    totals = counts.sum(axis=0)

    def log_beta(values):
        return gammaln(values).sum(axis=-1) - gammaln(values.sum(axis=-1))

    by_prior = [(log_beta(counts + prior) - log_beta(prior)).sum() for prior in prior_counts(totals)]
    return (logsumexp(by_prior, b=0.5) - totals @ np.log(totals / totals.sum())) / np.log(2)


@pytest.mark.parametrize("rows", ROWS[1:])
def test_table_evidence_matches_a_crosstab(rows):
    rng = np.random.default_rng(rows)
    binned, labels = Binned.from_table(awkward_table(rows, rng)), rng.integers(3, size=rows)
    population = np.vstack([rng.random((30, 7)) < 0.4, np.zeros(7, bool)])
    for subset, bits in zip(population, TableEvidence(binned, labels, 0.5, 7)(population), strict=True):
        if subset.any():
            cells = np.unique(binned.coarse(6)[subset], axis=1, return_inverse=True)[1].ravel()
            expected = cell_evidence(0.5 * pd.crosstab(cells, labels).to_numpy()) - subset_bits(
                7, subset.sum()
            )
            assert bits == pytest.approx(expected)
        else:
            assert np.isnan(bits)


def test_rule_evidence_matches_its_two_cells():
    labels = np.repeat([0, 1], [30, 50])
    inside = np.array([[0, 0], [30, 50], [4, 41]])
    expected = [cell_evidence(np.array([row, [30, 50] - row])) for row in inside]
    assert CountEvidence(labels, 1.0).of_rules(inside) == pytest.approx(expected)


@pytest.mark.parametrize(("rows", "channels"), [(63, 1), (65, 3), (400, 1)])
def test_the_best_split_is_the_best_of_all_splits(rows, channels):
    rng = np.random.default_rng(rows)
    conditions = conditions_of(awkward_table(rows, rng))
    binned, region = conditions.binned, rng.random(rows) < 0.8
    slopes, curvatures = rng.normal(size=(rows, channels)), rng.uniform(0.1, 1, (rows, channels))
    derivatives = np.stack([slopes, curvatures], axis=2).reshape(rows, -1)
    found = np.empty((1, 7)), np.empty((1, 7, 2), int), np.zeros((1, binned.starts[-1]), bool)
    layout = binned.codes, binned.starts, binned.is_nominal, conditions.costs
    best_splits(*layout, derivatives, region[None], np.arange(7), 0.0, 0.0, *found)

    def gain(truth):
        sides = [side for side in (region & truth, region & ~truth) if side.any()]
        scores = [
            (slopes[side].sum(axis=0) ** 2 / curvatures[side].sum(axis=0)).sum() for side in (*sides, region)
        ]
        return (sum(scores[:-1]) - scores[-1]) / 2

    for column in range(5):
        codes, bins, start = binned.codes[column], binned.bins[column], binned.starts[column]
        cuts, levels = (
            np.flatnonzero(np.isfinite(row[start : start + bins + 1])) for row in conditions.costs[:2]
        )
        options = [codes < cut for cut in cuts] + [(codes >= cut) & (codes < bins) for cut in cuts]
        best = max(map(gain, options + [codes == level for level in levels]))
        form, code = found[1][0, column]
        forms = {ABOVE: (codes >= code) & (codes < bins), BELOW: codes < code, LEVEL: codes == code}
        assert found[0][0, column] == pytest.approx(gain(forms.get(form, found[2][0, start:][codes])))
        assert (
            found[0][0, column] >= best - 1e-9
            if form not in forms
            else found[0][0, column] == pytest.approx(best)
        )
    assert np.isneginf(found[0][0, 5:]).all()


def test_each_columns_conditions_form_a_prefix_code():
    conditions = conditions_of(awkward_table(500, np.random.default_rng(0)))
    shares = np.add.reduceat((2.0 ** -conditions.costs[:2]).sum(axis=0), conditions.binned.starts[:-1])
    members = conditions.costs[2, conditions.binned.starts[4] :][:4]
    shares[4] += sum(
        len(list(combinations(range(4), size))) * 2.0 ** -members[:size].sum() for size in range(1, 5)
    )
    assert shares == pytest.approx([1, 1, 1, 1, 1, 0, 0])
    assert (
        sum(len(list(combinations(range(9), size))) * 2.0 ** -subset_bits(9, size) for size in range(1, 10))
        <= 1
    )


def test_a_table_of_many_columns_is_no_start_for_rules():
    """Where rows are repeated, the table that tells all of them apart has the most evidence."""
    rng = np.random.default_rng(0)
    table = Table.from_frame(pd.DataFrame(rng.binomial(1, 0.3, (200, 20)).repeat(4, axis=0)))
    conditions, labels = Conditions(Binned.from_table(table), 20), rng.integers(2, size=200).repeat(4)
    leads = find_subsets(conditions, labels, 1.0, Budget(1e7), rng, lambda *_: None)
    assert max(map(len, leads.subsets)) > 8 >= max(map(len, leads.starts), default=0)


@given(st.integers(0, 999))
def test_quadratic_gains_are_those_of_solving_each_block(seed):
    rng = np.random.default_rng(seed)
    features, pull, masks = rng.normal(size=(2, 7, 12)), rng.normal(size=(2, 7)), rng.random((9, 7)) < 0.4
    hessian, gains = features @ features.transpose(0, 2, 1), np.empty((2, 9))
    quadratic_gains(masks, hessian, pull, 0.5, gains)
    for channel, model in np.ndindex(gains.shape):
        block, own = (
            (hessian[channel] + np.eye(7) / 2)[np.ix_(masks[model], masks[model])],
            pull[channel, masks[model]],
        )
        assert gains[channel, model] == pytest.approx(own @ np.linalg.solve(block, own) / 2)


def test_the_pair_scan_of_a_wide_table_meets_members_that_lie_far_apart():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers(2, size=(200, 3000)))
    conditions = Conditions(Binned.from_table(Table.from_frame(X)), 3000)
    for a, b in [(0, 2999), (1500, 1501), (2998, 2999)]:
        hits = scan_conditions(conditions, (X[a] ^ X[b]).to_numpy(), Budget.for_table(*X.shape, n_jobs=2))
        assert conditions.coarse.column[hits.pairs[0]].tolist() == [a, b]
