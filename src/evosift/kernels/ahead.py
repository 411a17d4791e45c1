"""On a first run, a second process compiles the search's later kernels while this one does the earlier."""

import gc
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from numba.core.sigutils import normalize_signature

from evosift.kernels.breeding import graft_subtrees, grow_trees
from evosift.kernels.jit import awaits_cache
from evosift.kernels.learners import descend, grow_tree
from evosift.kernels.parity import match_halves
from evosift.kernels.quadratic import quadratic_gains
from evosift.kernels.splits import best_splits

SIGNATURES: dict[Any, str] = {
    grow_trees: "(i8[:,::1], i8[::1], b1[::1], i8[::1], i8[::1], u8[::1])",
    graft_subtrees: "(i8[:,::1], i8[:,::1], i8[:,::1], f8, i8, u8[::1])",
    best_splits: "(u2[:,::1], i8[::1], b1[::1], f8[:,::1], f8[:,::1], b1[:,::1], i8[::1], f8, f8, f8[:,::1], "
    "i8[:,:,::1], none)",
    quadratic_gains: "(b1[:,::1], f8[:,:,::1], f8[:,::1], f8, f8[:,::1])",
    descend: "(f8[:,::1], f8[::1], f8[::1], f8)",
    grow_tree: "(u1[:,::1], i8, i8[::1], i8[:,::1], f8[::1], f8[::1], f8, i8[::1])",
    match_halves: "(u8[:,::1], u8[::1], i8, i8[:,::1], i8, i8[::1])",
}
"""In the order in which they are compiled."""


@contextmanager
def compiling_ahead() -> Iterator[None]:
    """Whatever the other process has not put in the cache by the time it is needed is compiled here."""
    if (os.cpu_count() or 1) < 2 or not awaits_cache(best_splits):
        yield
        return
    quiet: dict[str, Any] = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    # -P keeps the working folder, which holds the user's files, off the import path.
    with subprocess.Popen([sys.executable, "-P", "-m", __name__], **quiet) as process:
        try:
            yield
        finally:
            process.kill()


if __name__ == "__main__":
    gc.disable()
    for function, signature in SIGNATURES.items():
        function.compile(normalize_signature(signature)[0])
