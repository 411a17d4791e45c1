"""The `evosift` program: finds its commands, and turns a user's mistake into one line and exit 2."""

import io
import os
import pkgutil
import sys
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from importlib import import_module
from typing import NoReturn

from cyclopts import App, CycloptsError, Parameter

from evosift.cli import commands
from evosift.cli.flags import one_name_each, with_flags
from evosift.errors import InputError
from evosift.version import __version__
from evosift.wording import printable

USER_MISTAKE = 2
INTERRUPTED = 130


def build_app() -> App:
    app = App(
        name="evosift",
        help=import_module("evosift").__doc__,
        help_format="plaintext",
        version=__version__,
        default_parameter=Parameter(negative=(), allow_leading_hyphen=False),
        result_action="return_value",
    )
    for module in pkgutil.iter_modules(commands.__path__):
        app.command(getattr(import_module(f"{commands.__name__}.{module.name}"), module.name))
    return app


def main(arguments: Sequence[str] | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A letter that the console's code page lacks is spelled out, as on standard error.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        words = one_name_each(sys.argv[1:] if arguments is None else arguments)
        with _head_start(words):
            build_app()(words, exit_on_error=False, print_error=False)
    except BrokenPipeError:
        # The reader, such as `head`, has left. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (CycloptsError, InputError) as error:
        _fail(str(error), USER_MISTAKE)
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error), USER_MISTAKE)
    except MemoryError:
        _fail("there is not enough memory for this input; try fewer rows, columns or --jobs", USER_MISTAKE)
    except KeyboardInterrupt:
        _fail("interrupted", INTERRUPTED)


def _head_start(words: Sequence[str]) -> AbstractContextManager[None]:
    """A search may use a second core to compile, unless the user has said how many to use."""
    is_search = bool(words) and words[0] in ("demo", "find")
    if not is_search or any(word.startswith(("--help", "-h", "--jobs")) for word in words):
        return nullcontext()
    from evosift.kernels.ahead import compiling_ahead

    return compiling_ahead()


def _fail(message: str, status: int) -> NoReturn:
    print(f"evosift: {printable(with_flags(message))}", file=sys.stderr)
    raise SystemExit(status)
