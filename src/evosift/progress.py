"""The progress bar of the commands, and of estimators that are asked to be verbose."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

Progress = Callable[[int, int], None]
"""Takes (done, total)."""


@contextmanager
def progress_bar(title: str, *, shown: bool, transient: bool) -> Iterator[Progress]:
    """A bar on standard error. Unless it is `transient`, it stays there, filled, once the work is done."""
    if not shown:
        yield lambda done, total: None
        return
    from rich import console, progress

    with progress.Progress(console=console.Console(stderr=True), transient=transient) as bar:
        task = bar.add_task(title, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
        bar.update(task, completed=1, total=1)
