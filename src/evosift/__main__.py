"""The `evosift` process: `cli.app.main`, with a quick start and a quick end."""

import gc
import os
import sys

# Loading the numerical libraries makes about this many objects, none of them garbage. At Python's usual
# threshold, looking through them again and again is a fifth of a short command's time.
_OBJECTS_BETWEEN_COLLECTIONS = 500_000


def run() -> None:
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    from evosift.cli.app import INTERRUPTED, main

    try:
        main()
    except SystemExit as stop:
        if stop.code != INTERRUPTED:
            raise
        # The results are written. Python would now wait for each thread to finish its abandoned task.
        try:
            sys.stdout.flush()
        finally:
            os._exit(INTERRUPTED)
    finally:
        gc.freeze()  # spares the last collections, at exit


if __name__ == "__main__":
    run()
