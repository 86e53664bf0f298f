"""Kills, Ctrl-C, a full disk and two runs at once. KILLS=20 makes it the long version."""

import errno
import os
import random
import resource
import shutil
import signal
import sqlite3
import time
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import dagster as dg
import pytest
from driver import EXAMPLES, Driver

from corpusmill.engine.locks import writing
from corpusmill.orchestration.instance import open_instance

SETTINGS = ("--set", "input.shard_rows=32")


def with_examples(folder):
    driver = Driver(folder)
    shutil.copytree(EXAMPLES, driver.drops)
    return driver


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    driver = with_examples(tmp_path_factory.mktemp("undisturbed"))
    driver("run", driver.drops, *SETTINGS, "--set", "compute.workers=1")
    return driver


def records(driver):
    """The files that mark finished work. Their number is a clock that spans all stages."""
    folders = ("receipts/*", "versions/*", "published/*/*")
    return {path: path.stat().st_ino for folder in folders for path in driver.root.glob(folder)}


def start_and_reach(driver, progress):
    process = driver.start("run", driver.drops, *SETTINGS)
    while process.poll() is None and len(records(driver)) < progress:
        time.sleep(0.002)
    return process


def assert_recovers(driver, undisturbed):
    done = {
        path: inode
        for path, inode in records(driver).items()
        if "published" not in path.parts and '["report"' not in path.read_text()  # It is in place.
    }
    driver("run", driver.drops, *SETTINGS)
    assert done.items() <= records(driver).items()
    assert driver.snapshot() == undisturbed.snapshot()
    exports = [(d.exports()[-1] / "parquet/part-00000.parquet") for d in (driver, undisturbed)]
    assert exports[0].read_bytes() == exports[1].read_bytes()
    assert not list(driver.root.glob("tmp/*")) + list(driver.root.glob("attempts/*/*"))
    with open_instance(driver.store) as instance:
        assert not instance.get_runs(dg.RunsFilter(statuses=[dg.DagsterRunStatus.STARTED]))
        assert len(instance.get_materialized_partitions(dg.AssetKey("codes"))) == 3


@pytest.mark.parametrize("seed", range(kills := int(os.environ.get("KILLS", 2))))
def test_a_killed_run_loses_only_the_work_in_flight(undisturbed, tmp_path, seed):
    chance, driver = random.Random(seed), with_examples(tmp_path)
    process = start_and_reach(driver, (seed + chance.random()) / kills * len(records(undisturbed)))
    time.sleep(chance.uniform(0, 0.05))
    process.kill()
    process.communicate()  # Returns once the workers have ended too.
    assert_recovers(driver, undisturbed)


def test_ctrl_c_ends_a_run_quietly(undisturbed, tmp_path):
    driver = with_examples(tmp_path)
    process = start_and_reach(driver, 6)
    os.killpg(process.pid, signal.SIGINT)
    _, errors = process.communicate()
    assert process.returncode == 130
    assert "Interrupted" in errors
    assert "Traceback" not in errors
    assert_recovers(driver, undisturbed)


def test_two_runs_at_once_take_turns(undisturbed, tmp_path):
    driver = with_examples(tmp_path)
    processes = [driver.start("run", driver.drops, *SETTINGS) for _ in range(2)]
    outputs = ["".join(process.communicate()) for process in processes]
    assert [process.returncode for process in processes] == [0, 0], outputs
    assert sum("Waiting" in output and "Nothing was due" in output for output in outputs) == 1
    assert_recovers(driver, undisturbed)


def test_a_run_that_waited_uses_the_settings_from_after_the_wait(mill, tmp_path):
    doc_id = mill.value("SELECT min(doc_id) FROM manifests")
    (file := tmp_path / "takedowns.txt").write_text(doc_id)
    with writing(mill.store):
        process = mill.start("run")
        assert "Waiting" in process.stderr.readline()
        mill.run("mixtures.new.seed=1", until="sampling_manifest")
        mill.api.configure(settings={"set_aside.exclude": file})
    process.communicate()
    assert process.returncode == 0
    assert len(mill.exports("new")) == 1
    assert mill.value("SELECT count(DISTINCT mixture) FROM manifests") == 2
    assert not mill.rows(f"FROM manifests WHERE doc_id = '{doc_id}'")


def test_a_full_disk_is_named_and_loses_nothing(undisturbed, tmp_path, monkeypatch):
    driver, write = with_examples(tmp_path), Path.write_bytes

    def write_until_full(path, data):
        if len(records(driver)) < 40:
            return write(path, data)
        write(path, data[: len(data) // 2])
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", write_until_full)
        result = driver("run", driver.drops, *SETTINGS, "--set", "compute.workers=1", status=1)
    assert "The disk is full" in result.err
    assert_recovers(driver, undisturbed)


@pytest.mark.parametrize("limit", [2_000, 150_000])
def test_a_limit_on_the_size_of_files_is_named(tmp_path, limit):
    driver = with_examples(tmp_path)
    lower = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (limit, limit))
    process = driver.start("run", driver.drops, preexec_fn=lower)
    _, errors = process.communicate()
    assert (process.returncode, "Traceback" in errors) == (1, False), errors
    assert "ulimit -f" in errors


def test_a_disk_without_room_for_dagster_is_named(mill, monkeypatch):
    def refuse(*_):
        raise sqlite3.OperationalError("disk I/O error")

    monkeypatch.setattr(dg.DagsterInstance, "local_temp", refuse)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=0))
    assert mill.run("mixtures.default.seed=1", status=1).err.strip().startswith("The disk is full")


def test_workers_and_the_order_of_files_change_no_row(undisturbed, tmp_path, monkeypatch):
    driver, listing = with_examples(tmp_path), Path.iterdir
    monkeypatch.setattr(Path, "iterdir", lambda path: reversed(list(listing(path))))
    driver("run", driver.drops, *SETTINGS, "--set", "compute.workers=2")
    assert driver.snapshot() == undisturbed.snapshot()
