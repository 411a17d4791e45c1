"""Threads, clusters, checkpoints and Ctrl-C."""

import json
import os
import threading
import time
from itertools import count
from types import SimpleNamespace

import numpy as np
import pytest
from distributed import Client, KilledWorker, LocalCluster
from pandas.testing import assert_frame_equal
from sklearn import config_context, get_config
from sklearn.tree import DecisionTreeClassifier

from evosift import GeneticSelector, InputError, cluster, parallel, scan
from evosift.io.genotypes import Genotypes
from evosift.parallel import map_tasks
from evosift.scans import driver as sweep
from evosift.scans import scanning
from evosift.scans.scanning import PartialScanWarning
from evosift.scans.screening import screen
from evosift.scans.tiling import ScanProgress
from tests.genetics.studies import draw, members, parity, write_plink

COUNTS = draw(300, 4200)
X, Y = Genotypes.from_counts(COUNTS), parity(COUNTS, ["rs0", "rs1"])


@pytest.fixture(scope="module")
def whole():
    return scan(X, Y, n_jobs=1)


def after(calls, action):
    """A progress callback that acts once."""
    seen = count(1)
    return lambda *_: action() if next(seen) == calls else None


def press_ctrl_c():
    raise KeyboardInterrupt


def test_ctrl_c_keeps_the_best_so_far_marked_as_partial():
    with pytest.warns(PartialScanWarning, match="interrupted after"):
        table = scan(X, Y, n_jobs=2, progress=after(10, press_ctrl_c))
    assert members(table) == {"rs0", "rs1"} and table["partial"].all()
    assert table.attrs["interrupted"] and 0 < table.attrs["tested"] < table.attrs["tests"]


def test_the_time_limit_gives_a_partial_result():
    with pytest.warns(PartialScanWarning, match="out of time"):
        assert not scan(X, Y, max_time=1e-9).attrs["interrupted"]


def test_a_resumed_scan_skips_what_is_done_and_gives_the_same_result(tmp_path, whole):
    path, seen = tmp_path / "scan.checkpoint", []
    with pytest.warns(PartialScanWarning):
        first = scan(X, Y, n_jobs=2, checkpoint=path, progress=after(8, press_ctrl_c))
    resumed = scan(X, Y, n_jobs=1, checkpoint=path, progress=lambda done, _: seen.append(done))
    assert seen[0] > first.attrs["tested"]
    assert_frame_equal(resumed, whole, check_exact=True)
    assert_frame_equal(scan(X, Y, checkpoint=path, progress=pytest.fail), whole, check_exact=True)


def test_progress_is_saved_while_running(tmp_path, whole, monkeypatch):
    monkeypatch.setattr(sweep, "SECONDS_BETWEEN_SAVES", 0)
    live, copy, seen = tmp_path / "live", tmp_path / "copy", []
    scan(X, Y, checkpoint=live, progress=after(13, lambda: copy.write_bytes(live.read_bytes())))
    assert_frame_equal(
        scan(X, Y, checkpoint=copy, progress=lambda done, total: seen.append(done / total)), whole
    )
    assert seen[0] > 0.5


@pytest.mark.parametrize("change", ["call", "outcome", "order", "covariates"])
def test_a_checkpoint_from_other_data_or_settings_is_refused_and_kept(tmp_path, change):
    path, counts = tmp_path / "scan.checkpoint", COUNTS.iloc[:, :20]
    scan(counts, Y, checkpoint=path)
    saved, changed = path.read_bytes(), counts.copy()
    changed.iloc[5, 5] = (changed.iloc[5, 5] + 1) % 3
    options = {
        "call": {"X": changed},
        "outcome": {"y": np.roll(Y, 1)},
        "order": {"order": 3},
        "covariates": {"covariates": np.arange(300)},
    }[change]
    with pytest.raises(InputError, match="other data, other settings"):
        scan(**{"X": counts, "y": Y} | options, checkpoint=path)
    assert path.read_bytes() == saved


def test_another_file_is_never_taken_for_a_checkpoint(tmp_path):
    (tmp_path / "notes.txt").write_text("keep me")
    with pytest.raises(InputError, match="not a checkpoint"):
        scan(X, Y, checkpoint=tmp_path / "notes.txt")
    assert (tmp_path / "notes.txt").read_text() == "keep me"


def test_a_long_scan_is_announced_before_it_starts(monkeypatch):
    monkeypatch.setattr(scanning, "TILE_WORK", 1e6)
    events = []
    scan(X, Y, announce=lambda *estimate: events.append(estimate), progress=lambda *_: events.append(None))
    assert events[0][0] == 4200 * 4199 // 2 and events[0][1] > 0


def test_abandoned_work_stops_at_every_depth():
    started, stopped = threading.Event(), threading.Event()

    def endless(_, task):
        if task == 0:
            return started.wait(30)
        try:
            for _ in map_tasks(lambda *_: started.set() or time.sleep(0.001), None, count(), 1):
                pass
        finally:
            stopped.set()

    results = map_tasks(endless, None, count(), 2)
    assert next(results)
    results.close()
    assert stopped.wait(30)


def test_threads_keep_scikit_learns_configuration_at_every_depth():
    def setting(*_):
        return get_config()["transform_output"]

    def nested(*_):
        return {setting(), *map_tasks(setting, None, range(3), 2)}

    with config_context(transform_output="pandas"):
        assert list(map_tasks(nested, None, range(3), 2)) == [{"pandas"}] * 3
    assert list(map_tasks(nested, None, range(3), 2)) == [{"default"}] * 3


@pytest.fixture(scope="module")
def client():
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
    }
    with LocalCluster(**options) as workers, Client(workers, set_as_default=False) as connected:
        yield connected


def test_tasks_run_on_the_workers_in_order_and_nested_calls_stay_there(client):
    def where(shared, task):
        return shared["name"], task, os.getpid(), set(map_tasks(lambda *_: os.getpid(), None, range(2), 2))

    tasks = [(len, "not a call"), ["a"], *range(40)]
    with cluster(client.scheduler.address):
        names, returned, pids, nested = zip(*map_tasks(where, {"name": "x"}, tasks, 1), strict=True)
    assert set(names) == {"x"} and list(returned) == tasks
    assert os.getpid() not in pids and list(nested) == [{pid} for pid in pids]
    assert list(map_tasks(lambda *_: os.getpid(), None, [0], 1)) == [os.getpid()]


def test_a_tasks_error_comes_back_as_it_is(client):
    def refuse(*_):
        raise InputError("no good")

    with cluster(client), pytest.raises(InputError, match="no good"):
        list(map_tasks(refuse, None, range(3), 1))


def test_a_cluster_gives_the_same_scan_and_shortlist_as_threads(client, whole, cli, tmp_path):
    with cluster(client):
        assert_frame_equal(scan(X, Y), whole, check_exact=True)
        shortlist = screen(X, Y, rng=np.random.default_rng(0))
    assert_frame_equal(shortlist.frame, screen(X, Y, rng=np.random.default_rng(0)).frame)
    path = write_plink(tmp_path / "a.bed", COUNTS.iloc[:, :50], 1 + Y)
    assert cli("scan", path, "--scheduler", client.scheduler.address) == cli("scan", path)


def test_a_cluster_gives_the_same_folds_and_wrapper_search_as_threads(client, cli, tmp_path):
    def select():
        selector = GeneticSelector(DecisionTreeClassifier(max_depth=2, random_state=0), cv=2, random_state=0)
        return selector.fit(COUNTS.iloc[:, :4], Y).get_support().tolist()

    path = write_plink(tmp_path / "a.bed", COUNTS.iloc[:, :20], 1 + Y)
    find = ["find", path, "--json", "--out", tmp_path / "results"]
    here, there = (
        json.loads(cli(*find, *more).out) for more in ([], ["--scheduler", client.scheduler.address])
    )
    assert (there["rule"], there["held_out"]) == (here["rule"], here["held_out"])
    with cluster(client):
        chosen = select()
    assert chosen == select()


@pytest.mark.parametrize("victims", [1, 2])
def test_killing_workers_mid_run_changes_nothing(client, whole, victims):
    """With both goes the only copy of the data. The cluster that this test started replaces them."""
    client.wait_for_workers(2, timeout=60)
    before = list(client.run(os.getpid).values())
    with cluster(client):
        table = scan(X, Y, progress=after(2, lambda: [os.kill(pid, 9) for pid in before[:victims]]))
    assert_frame_equal(table, whole, check_exact=True)
    client.wait_for_workers(2, timeout=60)
    assert len(set(before) - set(client.run(os.getpid).values())) == victims


def empty_cluster():
    """Its workers are threads of this process."""
    return LocalCluster(
        n_workers=0,
        threads_per_worker=4,
        processes=False,
        protocol="tcp://",
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
    )


def test_a_cluster_that_starts_empty_is_given_work_for_all_who_come():
    drawn = []
    with empty_cluster() as workers, cluster(workers):
        threading.Timer(0.2, workers.scale, [1]).start()
        results = map_tasks(max, 0, (drawn.append(task) or task for task in range(60)), 1)
        assert next(results) == 0 and len(drawn) > 4 * parallel.QUEUED_PER_WORKER
        assert list(results) == list(range(1, 60))


def test_an_adaptive_cluster_is_asked_for_its_first_worker():
    with empty_cluster() as workers, cluster(workers):
        workers.adapt(minimum=0, maximum=1, interval="50ms", wait_count=100)
        assert list(map_tasks(max, 0, range(5), 1)) == list(range(5))


def test_a_cluster_that_stays_empty_is_given_up(monkeypatch):
    monkeypatch.setattr(parallel, "WAIT_FOR_WORKER_SECONDS", 0)
    with empty_cluster() as workers, cluster(workers), pytest.raises(InputError, match="no worker"):
        list(map_tasks(max, 0, range(5), 1))


def test_a_tile_that_kills_its_workers_gets_one_line_and_keeps_the_checkpoint(
    client, cli, tmp_path, monkeypatch
):
    def die(scan, tiles):
        if tiles[0][0].start:
            raise KilledWorker("tile", SimpleNamespace(address="a worker"), 3)
        return ScanProgress(1, scan.count(tiles[0]), scan.run(tiles[0]))

    command = [
        "scan",
        write_plink(tmp_path / "a.bed", COUNTS.iloc[:, :600], 1 + Y),
        "--checkpoint",
        tmp_path / "c",
    ]
    with monkeypatch.context() as patch:
        patch.setattr(sweep, "_run_batch", die)
        run = cli(*command, "--scheduler", client.scheduler.address)
    assert run.status == 2 and run.err.splitlines()[-1].startswith("evosift: the Dask workers keep dying")
    assert (tmp_path / "c").exists() and cli(*command) == cli(*command[:2])


def test_a_bad_scheduler_address_is_named():
    with (
        pytest.raises(InputError, match="cannot reach a Dask scheduler at 'nonsense://'"),
        cluster("nonsense://"),
    ):
        pass
