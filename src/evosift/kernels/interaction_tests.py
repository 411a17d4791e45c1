"""Likelihood-ratio tests of what a pair or triple adds to its parts, on the people who have all its calls.

A combination is split into a head and one last member. The null model gives the head's levels and the last
member's levels separate effects; the other model gives each cell its own. A pair has one split, a triple
three. `planes` is as in `genotype_tables`, and `present[word]` has a bit for each real person.
"""

import numpy as np

from evosift.kernels.bits import popcount
from evosift.kernels.jit import helper, kernel

MOST_SWEEPS = 500
# Fitting stops when a sweep improves the statistic by less than about this.
SETTLED = 1e-4
LARGEST_SMALL_CELL_EXCESS = 0.3
_TINY, _TINY_WEIGHT = 1e-100, 1e-6


@kernel
def class_tests(
    planes: np.ndarray,
    present: np.ndarray,
    combinations: np.ndarray,
    splits: np.ndarray,
    segments: np.ndarray,
    rates: np.ndarray,
    floors: np.ndarray,
    masks: np.ndarray,
    statistics: np.ndarray,
    freedoms: np.ndarray,
    people: np.ndarray,
) -> None:
    """Logistic models, offset by each risk group's class `rates`.

    `segments[class * groups + group]` is the first word of those people, and `splits[split, row, column]`
    is a cell. A combination gets 0 at once if its score test is under the line `floors[combination]` in the
    degrees of freedom.
    """
    groups, classes = rates.shape
    cells = len(masks)
    counts, fitted = np.empty((cells, groups, classes)), np.empty((cells, groups, classes))
    observed, expected = np.empty((cells, classes)), np.empty((cells, classes))
    members, sizes = np.empty((cells, groups)), np.empty(cells)
    scratch = np.empty((3, cells))
    for at in range(len(combinations)):
        _cell_masks(planes, present, combinations, at, masks)
        people[at] = _count_classes(masks, segments, counts, observed, members, sizes)
        freedom = _freedom(sizes, splits, 0)
        if (
            groups > 1
            and _score(observed, members, rates, splits, scratch) < floors[at, 0] + floors[at, 1] * freedom
        ):
            for split in range(len(splits)):
                statistics[at, split], freedoms[at, split] = 0.0, freedom * (classes - 1)
            continue
        saturated = 0.0
        for split in range(-1, len(splits)):
            _fit_classes(observed, members, rates, splits, split, fitted, expected)
            likelihood = _log_likelihood(counts, fitted)
            if split < 0:
                saturated = likelihood
            else:
                statistics[at, split] = 2 * (saturated - likelihood) / small_cell_inflation(expected, sizes)
                freedoms[at, split] = _freedom(sizes, splits, split) * (classes - 1)


@kernel
def number_tests(
    planes: np.ndarray,
    present: np.ndarray,
    combinations: np.ndarray,
    splits: np.ndarray,
    values: np.ndarray,
    spent: int,
    _floors: np.ndarray,
    masks: np.ndarray,
    statistics: np.ndarray,
    freedoms: np.ndarray,
    people: np.ndarray,
) -> None:
    """Least squares on both scales of `values[slot, scale]`, which have `spent` covariates taken out."""
    cells = len(masks)
    sums, sizes, rest = np.empty((2, cells)), np.empty(cells), np.empty(cells)
    for at in range(len(combinations)):
        _cell_masks(planes, present, combinations, at, masks)
        people[at] = 0
        first_within = second_within = 0.0
        spare = -spent
        for cell in range(cells):
            count, first, second = 0, 0.0, 0.0
            for word in range(masks.shape[1]):
                bits = np.uint64(masks[cell, word])
                while bits:
                    below = bits - np.uint64(1)
                    slot = 32 * word + popcount(below & ~bits)
                    bits &= below
                    count, first, second = count + 1, first + values[slot, 0], second + values[slot, 1]
                    first_within += values[slot, 0] * values[slot, 0]
                    second_within += values[slot, 1] * values[slot, 1]
            sizes[cell], sums[0, cell], sums[1, cell] = count, first, second
            people[at] += count
            if count:
                first_within -= first * first / count
                second_within -= second * second / count
                spare += count - 1
        for split in range(len(splits)):
            freedom = _freedom(sizes, splits, split) if spare > 0 else 0
            for scale in range(2):
                within = max(second_within if scale else first_within, 1e-9 * people[at], 1e-9)
                beyond = _beyond_additive(sums, scale, sizes, splits, split, rest)
                # Bartlett's factor makes the F test's likelihood ratio follow chi-squared closely.
                statistics[at, 2 * split + scale] = (spare + freedom / 2 - 1) * np.log1p(beyond / within)
                freedoms[at, 2 * split + scale] = freedom


@helper
def _cell_masks(
    planes: np.ndarray, present: np.ndarray, combinations: np.ndarray, at: int, masks: np.ndarray
) -> None:
    """The people in each cell. The first member's level is the cell's last digit in base three."""
    for word in range(len(present)):
        masks[0, word] = present[word]
    cells = 1
    for member in range(combinations.shape[1]):
        variant = combinations[at, member]
        for cell in range(cells):
            for level in range(planes.shape[1] - 1, -1, -1):
                if level == 1 and planes.shape[1] == 2:
                    for word in range(len(present)):
                        others = planes[variant, 0, word] | planes[variant, 1, word]
                        masks[cell + 2 * cells, word] = masks[cell, word] & ~others
                for word in range(len(present)):
                    masks[cell + level * cells, word] = masks[cell, word] & planes[variant, level, word]
        cells *= 3


@helper
def _count_classes(
    masks: np.ndarray,
    segments: np.ndarray,
    counts: np.ndarray,
    observed: np.ndarray,
    members: np.ndarray,
    sizes: np.ndarray,
) -> int:
    """People by cell, group and class; then without the group, without the class, and without both."""
    cells, groups, classes = counts.shape
    people = 0
    for cell in range(cells):
        sizes[cell] = 0.0
        for label in range(classes):
            observed[cell, label] = 0.0
        for group in range(groups):
            members[cell, group] = 0.0
            for label in range(classes):
                count, segment = 0, label * groups + group
                for word in range(np.uint32(segments[segment]), np.uint32(segments[segment + 1])):
                    count += popcount(np.uint64(masks[cell, word]))
                counts[cell, group, label] = count
                observed[cell, label] += count
                members[cell, group] += count
                sizes[cell] += count
                people += count
    return people


@helper
def _score(
    observed: np.ndarray, members: np.ndarray, rates: np.ndarray, splits: np.ndarray, scratch: np.ndarray
) -> float:
    """Nearly the likelihood ratio of the first split, at a tenth of the cost."""
    groups, classes = rates.shape
    statistic = 0.0
    for label in range(classes == 2, classes):
        for cell in range(len(observed)):
            surplus, variance = observed[cell, label], 0.0
            for group in range(groups):
                surplus -= members[cell, group] * rates[group, label]
                variance += members[cell, group] * rates[group, label] * (1 - rates[group, label])
            scratch[0, cell], scratch[1, cell] = surplus, variance
        statistic += _beyond_additive(scratch, 0, scratch[1], splits, 0, scratch[2])
    return statistic


@helper
def _fit_classes(
    observed: np.ndarray,
    members: np.ndarray,
    rates: np.ndarray,
    splits: np.ndarray,
    split: int,
    fitted: np.ndarray,
    expected: np.ndarray,
) -> None:
    """Maximum likelihood by proportional fitting. Split -1 gives each cell its own effect."""
    cells, groups, classes = fitted.shape
    for cell in range(cells):
        for group in range(groups):
            for label in range(classes):
                fitted[cell, group, label] = rates[group, label]
    _match_members(members, fitted, expected)
    for _ in range(MOST_SWEEPS):
        misfit = 0.0
        for side in range(2 if split >= 0 else 1):
            size = 1 if split < 0 else cells // 3 if side else 3
            for line in range(cells // size):
                for label in range(classes):
                    seen = due = 0.0
                    for step in range(size):
                        cell = _cell_of(splits, split, side, line, step)
                        seen, due = seen + observed[cell, label], due + expected[cell, label]
                    ratio = seen / (due + _TINY)
                    misfit += (seen - due) * (ratio - 1)
                    for step in range(size):
                        for group in range(groups):
                            fitted[_cell_of(splits, split, side, line, step), group, label] *= ratio
            _match_members(members, fitted, expected)
        if misfit < SETTLED:
            break


@helper
def _cell_of(splits: np.ndarray, split: int, side: int, line: int, step: int) -> int:
    return line if split < 0 else splits[split, step, line] if side else splits[split, line, step]


@helper
def _match_members(members: np.ndarray, fitted: np.ndarray, expected: np.ndarray) -> None:
    """Scale each cell's groups back to their sizes, and sum them into `expected`."""
    cells, groups, classes = fitted.shape
    for cell in range(cells):
        for group in range(groups):
            whole = _TINY
            for label in range(classes):
                whole += fitted[cell, group, label]
            ratio = members[cell, group] / whole
            for label in range(classes):
                fitted[cell, group, label] *= ratio
                expected[cell, label] = fitted[cell, group, label] + (expected[cell, label] if group else 0.0)


@helper
def _log_likelihood(counts: np.ndarray, fitted: np.ndarray) -> float:
    likelihood = 0.0
    for index in range(counts.size):
        if counts.flat[index]:
            likelihood += counts.flat[index] * np.log(fitted.flat[index])
    return likelihood


@kernel
def small_cell_inflation(expected: np.ndarray, sizes: np.ndarray) -> float:
    """Williams's factor, cell by cell: how much small expected counts swell the statistic."""
    classes = expected.shape[1]
    excess = filled = 0.0
    for cell in range(len(sizes)):
        if sizes[cell]:
            reciprocals = -1 / sizes[cell]
            for label in range(classes):
                reciprocals += 1 / (expected[cell, label] + 1e-9)
            excess += min(reciprocals / (6 * (classes - 1)), LARGEST_SMALL_CELL_EXCESS)
            filled += 1
    return 1 + excess / max(filled, 1.0)


@helper
def _beyond_additive(
    sums: np.ndarray, scale: int, sizes: np.ndarray, splits: np.ndarray, split: int, rest: np.ndarray
) -> float:
    """The sum of squares between cells that row and column effects leave, by backfitting."""
    cells = len(sizes)
    left = 0.0
    for cell in range(cells):
        rest[cell] = sums[scale, cell]
        left += rest[cell] * rest[cell] / max(sizes[cell], _TINY_WEIGHT)
    for _ in range(MOST_SWEEPS):
        gain = 0.0
        for side in range(2):
            size = cells // 3 if side else 3
            for line in range(cells // size):
                amount = count = 0.0
                for step in range(size):
                    cell = _cell_of(splits, split, side, line, step)
                    amount, count = amount + rest[cell], count + sizes[cell]
                mean = amount / max(count, _TINY_WEIGHT)
                gain += amount * mean
                for step in range(size):
                    cell = _cell_of(splits, split, side, line, step)
                    rest[cell] -= sizes[cell] * mean
        left -= gain
        if gain < SETTLED * SETTLED:
            break
    return max(left, 0.0)


@helper
def _freedom(sizes: np.ndarray, splits: np.ndarray, split: int) -> int:
    """Filled cells less the rank of the null model."""
    spare = links = 0
    for row in range(splits.shape[1]):
        a, b, c = (
            sizes[splits[split, row, 0]] > 0,
            sizes[splits[split, row, 1]] > 0,
            sizes[splits[split, row, 2]] > 0,
        )
        spare += max(a + b + c - 1, 0)
        links |= (a and b) + 2 * (a and c) + 4 * (b and c)
    # Each pair of columns that some row joins costs one effect, and two effects join all three.
    return spare - min(popcount(np.uint64(links)), 2)
