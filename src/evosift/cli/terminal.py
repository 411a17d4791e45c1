"""Results go to standard output; messages and progress to standard error. Users' text stays text."""

import re
import sys
from contextlib import AbstractContextManager

from evosift import progress

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def plain(text: str) -> str:
    """Spell out control characters, which a terminal would obey."""
    return _CONTROL.sub(lambda match: repr(match.group())[1:-1], text)


def show(text: str) -> None:
    print(plain(text))


def tell(message: str) -> None:
    print(plain(message), file=sys.stderr)


def progress_bar(title: str) -> AbstractContextManager[progress.Progress]:
    """A bar that appears only on a terminal."""
    return progress.progress_bar(title, shown=sys.stderr.isatty(), transient=True)
