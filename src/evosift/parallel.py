"""Running independent tasks on the workers that `n_jobs` asks for."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TypeVar

from joblib import effective_n_jobs

Shared = TypeVar("Shared")
Task = TypeVar("Task")
Result = TypeVar("Result")


def map_tasks(
    function: Callable[[Shared, Task], Result], shared: Shared, tasks: Iterable[Task], n_jobs: int | None
) -> Iterator[Result]:
    """Yield `function(shared, task)` for each task, in order. Seed by task, so workers never matter."""
    run = partial(function, shared)
    workers = effective_n_jobs(n_jobs)
    if workers == 1:
        yield from map(run, tasks)
        return
    with ThreadPoolExecutor(workers) as pool:
        yield from pool.map(run, tasks)
