"""One BLAS thread for the length of a search. Its many small products take longer on several."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from threading import Lock

from threadpoolctl import ThreadpoolController


class _Limit:
    """The limit belongs to the process, so searches that overlap share it, and the last one lifts it."""

    def __init__(self) -> None:
        self._lock, self._holders, self._restore = Lock(), 0, ExitStack()

    @contextmanager
    def held(self) -> Iterator[None]:
        with self._lock:
            if not self._holders:
                self._restore.enter_context(_libraries().limit(limits=1, user_api="blas"))
            self._holders += 1
        try:
            yield
        finally:
            with self._lock:
                self._holders -= 1
                if not self._holders:
                    self._restore.close()


@cache
def _libraries() -> ThreadpoolController:
    """Finding them takes as long as a small fit."""
    return ThreadpoolController()


one_blas_thread = _Limit().held
