"""Running independent tasks on the threads that `n_jobs` asks for, or on a Dask cluster."""

import sys
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager, nullcontext, suppress
from contextvars import Context, ContextVar
from functools import partial
from itertools import islice
from math import inf
from threading import Event, current_thread, main_thread
from time import monotonic
from typing import Any, TypeVar

from joblib import effective_n_jobs

from evosift.errors import InputError, import_extra

Shared = TypeVar("Shared")
Task = TypeVar("Task")
Result = TypeVar("Result")

# Tasks handed out ahead of the one awaited, so that one slow task leaves no worker idle.
QUEUED_PER_WORKER = 8
CONNECT_SECONDS = 10
WAIT_FOR_WORKER_SECONDS = 120
POLL_SECONDS = 0.5
RESENDS = 3

_client: ContextVar[Any] = ContextVar("client", default=None)
_abandoned: ContextVar[tuple[Event, ...]] = ContextVar("abandoned", default=())


@contextmanager
def cluster(scheduler: Any) -> Iterator[None]:
    """Run the scan tiles, outer folds and wrapper evaluations of this block on a Dask cluster.

    Parameters
    ----------
    scheduler
        A `distributed.Client`, which is left open; a cluster object or a scheduler's address; or None,
        to stay on this machine. The workers need the same version of evosift.
    """
    with _connected(scheduler) as client:
        token = _client.set(client)
        try:
            yield
        finally:
            _client.reset(token)


def count_workers(n_jobs: int | None) -> int:
    """How many tasks `map_tasks` would run at once."""
    client = _client.get()
    return effective_n_jobs(n_jobs) if client is None else max(1, sum(client.nthreads().values()))


def may_start_processes() -> bool:
    """Whether this is the outermost level of work: neither a task itself, nor bound for a cluster."""
    return _client.get() is None and current_thread() is main_thread()


def map_tasks(
    function: Callable[[Shared, Task], Result], shared: Shared, tasks: Iterable[Task], n_jobs: int | None
) -> Generator[Result, None, None]:
    """Yield `function(shared, task)` for each task, in order. Seed by task, so workers never matter.

    Once the caller stops reading, waiting tasks are dropped. A call made inside a task stays on that task's
    machine.
    """
    run = partial(function, shared)
    if _client.get() is not None:
        results = _on_cluster(_client.get(), _configured(run), iter(tasks))
    elif (workers := count_workers(n_jobs)) > 1:
        results = _on_threads(_configured(run), iter(tasks), workers)
    else:
        results = (run(task) for task in tasks)
    try:
        for result in results:
            if any(event.is_set() for event in _abandoned.get()):
                raise CancelledError
            yield result
    finally:
        results.close()


def map_here(function: Callable[[Task], Result], tasks: Sequence[Task], n_jobs: int | None) -> list[Result]:
    """The same for milliseconds of compiled work, which must never be sent to a cluster."""
    if (workers := min(effective_n_jobs(n_jobs), len(tasks))) < 2:
        return list(map(function, tasks))
    with ThreadPoolExecutor(workers) as pool:
        return list(pool.map(function, tasks))


def _configured(run: Callable[[Task], Result]) -> Callable[[Task], Result]:
    """Give `run` this thread's scikit-learn settings. They cannot have been set unless it was imported."""
    sklearn = sys.modules.get("sklearn")
    return run if sklearn is None else partial(_run_configured, sklearn.get_config(), run)


def _run_configured(settings: dict[str, Any], run: Callable[[Task], Result], task: Task) -> Result:
    # A Dask worker has not imported it unless the task needs it.
    sklearn = sys.modules.get("sklearn")
    with nullcontext() if sklearn is None else sklearn.config_context(**settings):
        return run(task)


def _on_threads(run: Callable[[Task], Result], tasks: Iterator[Task], workers: int) -> Generator[Result]:
    # A thread cannot be stopped from outside, so calls nested in it watch this event between their tasks.
    abandoned = Event()
    pool = ThreadPoolExecutor(workers, initializer=_abandoned.set, initargs=((*_abandoned.get(), abandoned),))
    futures = (pool.submit(run, task) for task in tasks)
    try:
        queue = deque(islice(futures, QUEUED_PER_WORKER * workers))
        while queue:
            result = queue.popleft().result()
            queue.extend(islice(futures, 1))
            yield result
    finally:
        abandoned.set()
        pool.shutdown(wait=False, cancel_futures=True)


def _on_cluster(client: Any, run: Callable[[Task], Result], tasks: Iterator[Task]) -> Generator[Result]:
    # Dask reruns a dead worker's tasks, but cancels them if it held the only copy of the shared data.
    killed = import_extra("distributed", "dask").KilledWorker
    unfinished, workers, losses = deque(islice(tasks, 1)), _Workers(client), 0
    while unfinished:
        futures: deque[Any] = deque()
        try:
            submit = _send(workers, run)
            futures.extend(map(submit, unfinished))
            while unfinished:
                for task in islice(tasks, max(0, QUEUED_PER_WORKER * workers.count() + 1 - len(futures))):
                    unfinished.append(task)
                    futures.append(submit(task))
                if _is_done(futures[0]):
                    result = futures[0].result()
                    futures.popleft()
                    unfinished.popleft()
                    losses = 0
                    yield result
        except CancelledError as error:
            losses += 1
            if losses > RESENDS:
                raise ConnectionError(f"the Dask cluster keeps losing its work ({error})") from error
        except killed as error:
            raise ConnectionError(
                "the Dask workers keep dying on one task, most likely for want of memory; see their logs"
            ) from error
        finally:
            if futures:
                client.cancel(list(futures))


class _Workers:
    """Keeps count of a cluster's threads as they come and go, and gives up on one that stays empty."""

    def __init__(self, client: Any) -> None:
        self.client, self._threads, self._counted_at, self._seen_at = client, 0, -inf, monotonic()

    def count(self) -> int:
        """At least 1."""
        if not self._threads or monotonic() > self._counted_at + POLL_SECONDS:
            self._threads, self._counted_at = sum(self.client.nthreads().values()), monotonic()
            if self._threads:
                self._seen_at = self._counted_at
            elif self._counted_at > self._seen_at + WAIT_FOR_WORKER_SECONDS:
                raise InputError(f"the Dask cluster has had no worker for {WAIT_FOR_WORKER_SECONDS} s")
        return max(1, self._threads)


def _is_done(future: Any) -> bool:
    with suppress(TimeoutError):
        future.exception(timeout=POLL_SECONDS)
    return bool(future.done())


def _send(workers: _Workers, run: Callable[[Task], Result]) -> Callable[[Task], Any]:
    """Send `run` and its data to the cluster once. Returns the function that submits a task."""
    # Data needs a worker to go to, and an adaptive cluster starts one only for a task.
    client = workers.client
    summons = client.submit(int, pure=False)
    while not _is_done(summons):
        workers.count()
    # Workers fetch their copies from one another. `partial` keeps Dask from looking inside the arguments.
    [remote] = client.scatter([run], hash=False, timeout=WAIT_FOR_WORKER_SECONDS)
    return lambda task: client.submit(partial(_run_locally, task), remote, pure=False)


def _run_locally(task: Task, run: Callable[[Task], Result]) -> Result:
    return Context().run(run, task)


@contextmanager
def _connected(scheduler: Any) -> Iterator[Any]:
    if scheduler is None:
        yield None
        return
    distributed = import_extra("distributed", "dask")
    if isinstance(scheduler, distributed.Client):
        yield scheduler
        return
    try:
        client = distributed.Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, TypeError, ValueError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {scheduler!r}: {error}") from error
    try:
        yield client
    finally:
        client.close()
