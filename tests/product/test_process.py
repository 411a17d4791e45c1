"""How the program ends when it is stopped, or runs out of memory."""

import subprocess
import sys

from evosift import simulate

INTERRUPTED_WITH_A_BUSY_THREAD = """
import threading
from evosift.__main__ import run
from evosift.cli import app

def interrupted():
    threading.Thread(target=threading.Event().wait).start()
    print("the best so far")
    raise KeyboardInterrupt

app.build_app = interrupted
run()
"""


def test_ctrl_c_keeps_the_output_and_does_not_wait_for_threads():
    command = [sys.executable, "-c", INTERRUPTED_WITH_A_BUSY_THREAD]
    run = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert (run.returncode, run.stdout, run.stderr) == (130, "the best so far\n", "evosift: interrupted\n")


def test_running_out_of_memory_gets_one_line(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(simulate, "make_patients", lambda rows, rng: bytearray(2**60))
    run = cli("simulate", "--out", tmp_path / "a.csv")
    assert run.status == 2 and run.err.count("\n") == 1 and "not enough memory" in run.err
