"""Running a scan's tiles: in parallel, against a deadline, with checkpoints, and through Ctrl-C."""

from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import islice
from math import inf
from time import monotonic

import numpy as np

from evosift.parallel import count_workers, map_tasks
from evosift.scans.checkpoint import Checkpoint
from evosift.scans.tiling import NOUNS, ScanProgress, Tile, TiledScan
from evosift.wording import counted

SECONDS_BETWEEN_SAVES = 10
# Larger clusters get several tiles a task, so that the scheduler sees a few hundred tasks a second at most.
WORKERS_PER_BATCHED_TILE = 16
BATCHES_BETWEEN_COUNTS = 256


@dataclass(frozen=True)
class Swept:
    hits: np.ndarray
    tested: int
    tests: int
    interrupted: bool
    unchecked: bool = False
    """Whether the checking of the hits was cut short."""

    @property
    def partial(self) -> bool:
        return self.tested < self.tests or self.unchecked

    def summary(self, order: int) -> str:
        planned = counted(self.tests, NOUNS[order])
        if not self.partial:
            return f"Tested all {planned}."
        cause = "interrupted" if self.interrupted else "out of time"
        if self.tested == self.tests:
            return f"Partial result: {cause} while retesting the best of {planned}."
        return f"Partial result: {cause} after {self.tested:,} of {planned}."


def sweep(
    scan: TiledScan,
    *,
    n_jobs: int | None,
    deadline: float = inf,
    checkpoint: Checkpoint | None = None,
    progress: Callable[[int, int], None] | None = None,
    announce: Callable[[int], None] | None = None,
) -> Swept:
    """Run tiles until they are done, `time.monotonic()` passes `deadline`, or Ctrl-C is pressed.

    `announce` is told first how many combinations are left.
    """
    state = (checkpoint and checkpoint.load()) or ScanProgress(0, 0, np.empty(0, scan.hit_type))
    saved_at, interrupted = -inf, False
    try:
        if announce is not None:
            announce(scan.tests - state.tested)
        with closing(map_tasks(_run_batch, scan, _batches(scan, state.tiles, n_jobs), n_jobs)) as batches:
            for batch in batches:
                # One assignment, so that Ctrl-C cannot leave the state half changed.
                state = _merged(scan, state, batch)
                if checkpoint is not None and monotonic() > saved_at + SECONDS_BETWEEN_SAVES:
                    checkpoint.save(state)
                    saved_at = monotonic()
                if progress is not None:
                    progress(state.tested, scan.tests)
                if monotonic() > deadline:
                    break
    except KeyboardInterrupt:
        interrupted = True
    finally:
        if checkpoint is not None:
            checkpoint.save(state)
    return Swept(scan.best(state.hits), state.tested, scan.tests, interrupted)


def seconds_per_test(scan: TiledScan) -> float:
    """Time one full tile on this machine."""
    scan.run((range(scan.order),) * scan.order)  # Compiling is no part of the rate.
    tile = max(islice(scan.tiles(), 100), key=scan.count)
    start = monotonic()
    scan.run(tile)
    return (monotonic() - start) / scan.count(tile)


def _batches(scan: TiledScan, done: int, n_jobs: int | None) -> Iterator[list[Tile]]:
    total = scan.tests // max(map(scan.count, islice(scan.tiles(), 100)), default=1)
    tiles = islice(scan.tiles(), done, None)
    # A cluster may grow while the scan runs.
    while True:
        workers = count_workers(n_jobs)
        size = 1 + min(workers // WORKERS_PER_BATCHED_TILE, total // workers // 16)
        for _ in range(BATCHES_BETWEEN_COUNTS):
            if not (batch := list(islice(tiles, size))):
                return
            yield batch


def _run_batch(scan: TiledScan, tiles: list[Tile]) -> ScanProgress:
    return ScanProgress(
        len(tiles), sum(map(scan.count, tiles)), np.concatenate([scan.run(tile) for tile in tiles])
    )


def _merged(scan: TiledScan, state: ScanProgress, batch: ScanProgress) -> ScanProgress:
    hits = np.concatenate([state.hits, batch.hits]) if len(batch.hits) else state.hits
    # Sorting after every tile would take time from the workers, so it waits for another `pool` hits.
    if len(hits) // scan.pool > max(1, len(state.hits) // scan.pool):
        hits = scan.best(hits)
    return ScanProgress(state.tiles + batch.tiles, state.tested + batch.tested, hits)
