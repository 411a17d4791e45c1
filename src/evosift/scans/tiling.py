"""What the driver needs of a scan: combinations divided into tiles that can be tested in any order."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from math import factorial

import numpy as np

Tile = tuple[range, ...]
NOUNS = {2: "pair", 3: "triple"}


class TiledScan(ABC):
    """Hits are records with at least the field `members`. Results never depend on the tiling."""

    order: int

    @property
    @abstractmethod
    def tests(self) -> int: ...

    @property
    @abstractmethod
    def pool(self) -> int:
        """How many hits are worth keeping."""

    @property
    @abstractmethod
    def hit_type(self) -> np.dtype: ...

    @abstractmethod
    def tiles(self) -> Iterator[Tile]: ...

    @abstractmethod
    def count(self, tile: Tile) -> int:
        """The combinations in a tile."""

    @abstractmethod
    def run(self, tile: Tile) -> np.ndarray: ...

    @abstractmethod
    def best(self, hits: np.ndarray) -> np.ndarray:
        """The hits that are worth keeping, best first."""


@dataclass(frozen=True)
class ScanProgress:
    tiles: int
    """Tiles finish in order, so their number says which are done."""
    tested: int
    hits: np.ndarray


@dataclass(frozen=True)
class Coverage:
    exhaustive: int = 0
    """Every combination of up to this many columns was scanned."""
    notes: tuple[str, ...] = ()


def affordable_members(work: float, work_per_test: float, order: int) -> int:
    """How many members can have all their combinations tested within `work`."""
    return int((work / work_per_test * factorial(order)) ** (1 / order))
