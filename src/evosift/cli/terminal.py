"""Results go to standard output; messages and progress to standard error. Users' text stays text."""

import re
import sys
from contextlib import AbstractContextManager

from evosift.cli.flags import with_flags
from evosift.progress import Progress
from evosift.progress import progress_bar as bar

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def plain(text: str) -> str:
    """Spell out control characters, which a terminal would obey."""
    return _CONTROL.sub(lambda match: repr(match.group())[1:-1], text)


def show(text: str) -> None:
    print(plain(text))


def tell(message: str) -> None:
    print(plain(with_flags(message)), file=sys.stderr)


def progress_bar(title: str) -> AbstractContextManager[Progress]:
    """A bar that appears only on a terminal."""
    return bar(title, shown=sys.stderr.isatty(), transient=True)
