"""Running a reader in a child process, since damaged files can crash the native libraries that parse them."""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from evosift.errors import InputError

Item = TypeVar("Item")


def in_child(
    reader: Callable[..., Iterator[Item]], path: os.PathLike[str], *arguments: Any
) -> Iterator[Item]:
    """Yield what `reader(path, *arguments)` does. Its module should import little, to start quickly."""
    child: Any = subprocess.Popen(
        [sys.executable, "-P", "-m", __name__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
    )
    with child:
        try:
            pickle.dump((reader, (path, *arguments)), child.stdin)
            child.stdin.close()
            while (item := pickle.load(child.stdout)) is not None:
                if isinstance(item, Exception):
                    raise item
                yield item
        except (EOFError, pickle.UnpicklingError) as error:
            raise InputError(f"cannot read {path}: it is so damaged that its reader crashed") from error
        finally:
            child.kill()


def _serve() -> None:
    # The libraries may print, so the answers get the only handle on the pipe.
    with os.fdopen(os.dup(1), "wb") as answers:
        os.dup2(2, 1)
        reader, arguments = pickle.load(sys.stdin.buffer)
        try:
            for item in reader(*arguments):
                pickle.dump(item, answers)
        except Exception as error:
            pickle.dump(error, answers)
        pickle.dump(None, answers)


if __name__ == "__main__":
    _serve()
