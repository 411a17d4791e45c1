"""Running a scan's tiles: in parallel, against a deadline, with checkpoints, and through Ctrl-C."""

from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import islice
from math import inf
from pathlib import Path
from time import monotonic

import numpy as np

from evosift.data.wording import counted
from evosift.parallel import count_workers, map_tasks
from evosift.search.exhaustive.checkpoint import Checkpoint, State
from evosift.search.exhaustive.tiles import NOUNS, TILE_WORK, Scan, Tile, count_combinations

SECONDS_BETWEEN_SAVES = 10
# Larger clusters get several tiles a task, so that the scheduler sees a few hundred tasks a second at most.
WORKERS_PER_BATCHED_TILE = 16


@dataclass(frozen=True)
class Swept:
    hits: np.ndarray
    tested: int
    tests: int
    interrupted: bool

    @property
    def partial(self) -> bool:
        return self.tested < self.tests

    def summary(self, order: int) -> str:
        planned = counted(self.tests, NOUNS[order])
        if not self.partial:
            return f"Tested all {planned}."
        cause = "interrupted" if self.interrupted else "out of time"
        return f"Partial result: {cause} after {self.tested:,} of {planned}."


def sweep(
    scan: Scan,
    *,
    n_jobs: int | None,
    deadline: float = inf,
    checkpoint: Path | None = None,
    progress: Callable[[int, int], None] | None = None,
    announce: Callable[[int, float], None] | None = None,
) -> Swept:
    """Run tiles until they are done, `time.monotonic()` passes `deadline`, or Ctrl-C is pressed."""
    file = None if checkpoint is None else Checkpoint(checkpoint, scan)
    state = State.start(scan) if file is None else file.load()
    saved_at, interrupted = -inf, False
    try:
        workers = count_workers(n_jobs)
        if announce is not None and (left := scan.tests - state.tested) * scan.work_per_test > 10 * TILE_WORK:
            announce(left, left * seconds_per_test(scan) / workers)
        with closing(map_tasks(_run_batch, scan, _batches(scan, state.tiles, workers), n_jobs)) as batches:
            for batch in batches:
                # One assignment, so that Ctrl-C cannot leave the state half changed.
                state = _merged(scan, state, batch)
                if file is not None and monotonic() > saved_at + SECONDS_BETWEEN_SAVES:
                    file.save(state)
                    saved_at = monotonic()
                if progress is not None:
                    progress(state.tested, scan.tests)
                if monotonic() > deadline:
                    break
    except KeyboardInterrupt:
        interrupted = True
    finally:
        if file is not None:
            file.save(state)
    return Swept(scan.best(state.hits), state.tested, scan.tests, interrupted)


def seconds_per_test(scan: Scan) -> float:
    """Time one full tile on this machine."""
    scan.run((range(scan.order),) * scan.order)  # Compiling is no part of the rate.
    tile = max(islice(scan.tiles(), 100), key=count_combinations)
    start = monotonic()
    scan.run(tile)
    return (monotonic() - start) / count_combinations(tile)


def _batches(scan: Scan, done: int, workers: int) -> Iterator[list[Tile]]:
    tiles_each = scan.tests // scan.edge**scan.order // workers
    size = 1 + min(workers // WORKERS_PER_BATCHED_TILE, tiles_each // 16)
    tiles = islice(scan.tiles(), done, None)
    while batch := list(islice(tiles, size)):
        yield batch


def _run_batch(scan: Scan, tiles: list[Tile]) -> State:
    return State(
        len(tiles), sum(map(count_combinations, tiles)), np.concatenate([scan.run(tile) for tile in tiles])
    )


def _merged(scan: Scan, state: State, batch: State) -> State:
    hits = np.concatenate([state.hits, batch.hits]) if len(batch.hits) else state.hits
    # Sorting only each time another pool's worth has come in keeps this thread out of the workers' way.
    if len(hits) // scan.pool > max(1, len(state.hits) // scan.pool):
        hits = scan.best(hits)
    return State(state.tiles + batch.tiles, state.tested + batch.tested, hits)
