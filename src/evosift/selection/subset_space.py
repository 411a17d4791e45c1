"""The subsets that the user allows. A gene stands for a column, or for columns that go in or out together."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, chain, combinations, islice
from math import comb

import numpy as np
from numpy.random import Generator
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from evosift.errors import InputError


class SubsetSpace:
    """Subsets of `smallest` to `largest` columns that hold the `fixed` ones and keep each group whole.

    `spare` columns are left out, unless they are fixed, in a group, or needed to reach `smallest`.
    """

    def __init__(
        self,
        columns: int,
        smallest: int = 1,
        largest: int | None = None,
        fixed: Sequence[int] = (),
        groups: Sequence[Sequence[int]] = (),
        spare: Sequence[int] = (),
    ) -> None:
        unit = _units(columns, groups)
        self.fixed = np.isin(unit, unit[list(fixed)])
        barred = np.isin(np.arange(columns), spare) & (np.bincount(unit)[unit] == 1) & ~self.fixed
        barred &= columns - barred.sum() >= smallest
        self._free = np.flatnonzero(~self.fixed & ~barred)
        _, self._gene_of, self.widths = np.unique(unit[self._free], return_inverse=True, return_counts=True)
        self.genes = len(self.widths)
        held = int(self.fixed.sum())
        if smallest > columns:
            raise InputError(f"min_features is {smallest}, but X has only {columns} feature(s)")
        if largest is not None and smallest > largest:
            raise InputError(f"min_features is {smallest}, above max_features, which is {largest}")
        if largest is not None and held > largest:
            raise InputError(f"fixed_features holds {held} columns, but max_features is {largest}")
        self._least = max(smallest, 1) - held
        self._most = min(largest or columns, columns) - held
        self._feasible = self._any_allowed()

    def masks(self, population: np.ndarray) -> np.ndarray:
        """The columns that each individual stands for."""
        masks = np.tile(self.fixed, (len(population), 1))
        masks[:, self._free] = population[:, self._gene_of]
        return masks

    def totals(self, by_column: np.ndarray) -> np.ndarray:
        """Sum a value over each gene's columns."""
        return np.bincount(self._gene_of, by_column[self._free], self.genes)

    def covering(self, masks: np.ndarray) -> np.ndarray:
        """The individuals that hold every column of each mask."""
        return np.array([self.totals(mask) > 0 for mask in masks], bool).reshape(len(masks), self.genes)

    def has_room(self, individual: np.ndarray) -> np.ndarray:
        """Whether each gene could join an individual within the upper limit."""
        return individual @ self.widths + self.widths <= self._most

    def allows(self, population: np.ndarray) -> np.ndarray:
        free = population @ self.widths
        return (self._least <= free) & (free <= self._most)

    def repair(self, population: np.ndarray, rng: Generator) -> np.ndarray:
        """Drop or add random genes until each individual is within the limits."""
        repaired = population.copy()
        for row in np.flatnonzero(~self.allows(population)):
            order = rng.permutation(self.genes)
            order = order[np.argsort(~population[row, order], kind="stable")]
            wanted = self._most if population[row] @ self.widths > self._most else self._least
            repaired[row] = self._fill(order, wanted)
        return repaired

    def more_than(self, limit: int) -> bool:
        """Whether trying every subset means looking at more than `limit`."""
        return any(total > limit for total in accumulate(comb(self.genes, count) for count in self._counts()))

    def everything(self) -> Iterator[np.ndarray]:
        """All the allowed individuals, smallest first, a few thousand at a time."""
        every = chain.from_iterable(combinations(range(self.genes), count) for count in self._counts())
        while chosen := list(islice(every, 2048)):
            population = np.zeros((len(chosen), self.genes), bool)
            for individual, genes in zip(population, chosen, strict=True):
                individual[list(genes)] = True
            yield population[self.allows(population)]

    def _counts(self) -> list[int]:
        """The numbers of genes that an allowed individual might have."""
        ascending = np.sort(self.widths)
        lightest, heaviest = np.cumsum([0, *ascending]), np.cumsum([0, *ascending[::-1]])
        return np.flatnonzero((lightest <= self._most) & (heaviest >= self._least)).tolist()

    def _fill(self, order: np.ndarray, wanted: int) -> np.ndarray:
        individual, size = np.zeros(self.genes, bool), 0
        for gene in order:
            if size >= wanted:
                break
            if size + self.widths[gene] <= self._most:
                individual[gene] = True
                size += int(self.widths[gene])
        return individual if size >= self._least else self._feasible

    def _any_allowed(self) -> np.ndarray:
        """One allowed individual, by the subset-sum table: `last[size]` is the gene that first reached it."""
        last, individual = np.full(self._most + 1, -1), np.zeros(self.genes, bool)
        last[0] = self.genes
        floor = max(self._least, 0)
        for gene, width in enumerate(self.widths):
            if (last[floor:] >= 0).any():
                break
            reached = np.flatnonzero(last[: max(len(last) - width, 0)] >= 0) + width
            last[reached[last[reached] < 0]] = gene
        if not (last[floor:] >= 0).any():
            low, high = (limit + self.fixed.sum() for limit in (self._least, self._most))
            raise InputError(f"no choice of whole feature_groups has from {low} to {high} columns")
        size = floor + int((last[floor:] >= 0).argmax())
        while size:
            individual[last[size]] = True
            size -= self.widths[last[size]]
        return individual


def _units(columns: int, groups: Sequence[Sequence[int]]) -> np.ndarray:
    """A number for each column, shared within a group. Groups that overlap become one."""
    links = np.array([(group[0], column) for group in groups for column in group], int).reshape(-1, 2)
    if not len(links):
        return np.arange(columns)
    graph = coo_array((np.ones(len(links)), tuple(links.T)), shape=(columns, columns))
    return connected_components(graph, directed=False)[1]
