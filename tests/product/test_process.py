"""How the program ends when it is stopped or runs out of memory, and goes on when its plumbing fails."""

import os
import subprocess
import sys
from threading import Barrier

import pytest
from numba.core.sigutils import normalize_signature
from threadpoolctl import threadpool_info, threadpool_limits

from evosift import find, simulate
from evosift.blas import one_blas_thread
from evosift.caching import cached_property
from evosift.kernels.ahead import SIGNATURES
from evosift.parallel import map_here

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


def test_a_name_beyond_the_consoles_code_page_still_prints(tmp_path):
    rows = "".join(f"{row % 7},{'yes' if row % 7 > 3 else 'no'}\n" for row in range(70))
    (tmp_path / "t.csv").write_text(f"Δweight,y\n{rows}", encoding="utf-8")
    command = [
        sys.executable,
        "-m",
        "evosift",
        "find",
        tmp_path / "t.csv",
        "--target",
        "y",
        "--out",
        tmp_path,
    ]
    run = subprocess.run(command, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert run.returncode == 0 and b"\\u0394weight" in run.stdout, run.stderr


@pytest.mark.parametrize("fault", ["empty index", "empty code", "unwritable"])
def test_a_broken_cache_costs_only_a_compilation(tmp_path, fault):
    (tmp_path / "one.py").write_text(
        "from evosift.kernels.jit import kernel\n\n@kernel\ndef double(x):\n    return 2 * x\n\n"
        "print(double(21), len(double.stats.cache_hits))"
    )

    def run():
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        return subprocess.check_output(
            [sys.executable, tmp_path / "one.py"], env=environment, text=True
        ).strip()

    run()
    (file,) = tmp_path.rglob("*.nbi" if fault == "empty index" else "*.nbc")
    file.write_bytes(b"")
    if fault == "unwritable":
        file.unlink()
        file.mkdir()
    assert run() == "42 0"
    assert run() == ("42 0" if fault == "unwritable" else "42 1")


def test_kernels_are_compiled_ahead_for_the_types_that_a_search_gives_them():
    problem = simulate.make_problem(noise=0.5, random_state=0)
    find(problem.X.iloc[:300, :12], problem.y[:300])
    for function, signature in SIGNATURES.items():
        assert normalize_signature(signature)[0] in function.signatures, function


def test_overlapping_searches_leave_the_blas_threads_as_they_were():
    def threads():
        return {pool["num_threads"] for pool in threadpool_info() if pool["internal_api"] == "openblas"}

    with threadpool_limits(2, "blas"):
        before, first, second = threads(), one_blas_thread(), one_blas_thread()
        first.__enter__(), second.__enter__(), first.__exit__(None, None, None)
        assert not before or 1 in threads()
        second.__exit__(None, None, None)
        assert threads() == before


def test_two_objects_compute_a_cached_property_at_the_same_time():
    both = Barrier(2, timeout=10)

    class Slow:
        @cached_property
        def turn(self):
            return both.wait()

    objects = [Slow(), Slow()]
    assert sorted(map_here(lambda one: one.turn, objects, 2)) == sorted(one.turn for one in objects) == [0, 1]
