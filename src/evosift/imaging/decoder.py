"""Decoding compressed pixels in a child process.

On a damaged JPEG stream GDCM can abort, crash or hang, or only print a warning and return wrong
pixels. Kept apart, it costs the run one file, and its warnings can be read.
"""

import faulthandler
import os
import pickle
import subprocess
import sys
import tempfile
import threading
import weakref
from contextlib import suppress
from typing import IO, Any

import numpy as np

SECONDS_ALLOWED = 20
_CORRUPT = (b"Corrupt JPEG data", b"Premature end")
# Starting a child takes as long as decoding fifty slices, so each thread keeps its own.
_threads = threading.local()


def decode(dataset: Any) -> np.ndarray | None:
    """The stored values of a compressed dataset, or None if they cannot be decoded."""
    child = getattr(_threads, "child", None)
    if child is None or child.parent != os.getpid():
        child = _Child()
    # A child is kept only after a whole exchange, so that an interrupted one never answers the next file.
    _threads.child = None
    try:
        pickle.dump(dataset, child.requests)
        child.requests.flush()
        stored = pickle.load(child.answers)
    except (EOFError, OSError, pickle.UnpicklingError):
        return None
    _threads.child = child
    return stored


class _Child:
    def __init__(self) -> None:
        process: Any = subprocess.Popen(
            [sys.executable, "-P", __file__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        self.parent, self.requests, self.answers = os.getpid(), process.stdin, process.stdout
        weakref.finalize(self, _stop, process, self.parent)


def _stop(process: subprocess.Popen[bytes], parent: int) -> None:
    if parent == os.getpid():
        with suppress(OSError), process:
            process.kill()


def _serve(requests: IO[bytes], answers: IO[bytes]) -> None:
    while True:
        dataset = pickle.load(requests)
        with tempfile.TemporaryFile() as log:
            os.dup2(log.fileno(), 1)
            os.dup2(log.fileno(), 2)
            faulthandler.dump_traceback_later(SECONDS_ALLOWED, exit=True)
            stored = None
            with suppress(Exception):
                stored = dataset.pixel_array
            faulthandler.cancel_dump_traceback_later()
            log.seek(0)
            said = log.read()
        pickle.dump(None if any(words in said for words in _CORRUPT) else stored, answers)
        answers.flush()


if __name__ == "__main__":
    _serve(sys.stdin.buffer, os.fdopen(os.dup(1), "wb"))
