"""A real Ray cluster of two nodes with one core each."""

import os
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from functools import partial
from uuid import uuid4

import pytest
from driver import COMMAND, EXAMPLES, Driver
from serving import wait_until

from io_managers.errors import MillError
from io_managers.records import Output
from io_managers.store import Store
from resources.compute.pieces import Compute, ComputeSettings, Piece

SMALL_SHARDS = "input.shard_rows=16"
BY_WORKERS = {"documents", "rejects", "programs", "refined", "embeddings", "scores", "codes"}


@contextmanager
def second_node(cluster, **resources):
    node = cluster.add_node(**resources)
    yield node
    if node in cluster.worker_nodes:
        cluster.remove_node(node)


def on_ray(cluster):
    return ["compute.kind=ray", f"compute.address={cluster.address}", SMALL_SHARDS]


def options(settings):
    return [part for setting in settings for part in ("--set", setting)]


def with_examples(folder):
    driver = Driver(folder)
    shutil.copytree(EXAMPLES, driver.drops)
    return driver


def everything(driver):
    """The views, the checksum of every shard that workers write, and the export."""
    shards = [path for path in driver.shard_files() if path.parent.name in BY_WORKERS]
    assert {path.parent.name for path in shards} == BY_WORKERS
    exported = [path.read_bytes() for path in driver.exports()[-1].glob("parquet/*")]
    return driver.snapshot(), sorted(path.name for path in shards), exported


@pytest.fixture(scope="module")
def local_result(tmp_path_factory):
    driver = with_examples(tmp_path_factory.mktemp("local"))
    driver.run(SMALL_SHARDS)
    return everything(driver)


@pytest.fixture
def compute(head, tmp_path):
    return Compute(Store(tmp_path), ComputeSettings(kind="ray", address=head.address))


def where(compute, name, needs, pieces):
    """Runs pieces that count themselves by process, GPU and number of threads."""

    def work():
        import polars

        time.sleep(0.2)
        gpu = os.environ.get("CUDA_VISIBLE_DEVICES")
        return Output(counts={f"{os.getpid()},{gpu},{polars.thread_pool_size()}": 1})

    output = compute.run(
        name, [Piece(f"{name}{n}", 1, work) for n in range(pieces)], "pieces", needs
    )
    assert sum(output.counts.values()) == pieces
    return {tuple(place.split(",")) for place in output.counts}


def test_rows_equal_a_local_runs(head, local_result, tmp_path):
    driver = with_examples(tmp_path)
    with second_node(head, num_cpus=1):
        assert "lost" not in driver.run(*on_ray(head)).err
    assert everything(driver) == local_result


def test_taggers_and_editors_run_on_the_workers(head, tmp_path):
    (file := tmp_path / "steps.py").write_text(
        "import sys\n"
        "def on_ray(texts): return [sys.argv[0].endswith('default_worker.py')] * len(texts)\n"
        "def sign(texts): return [f'{text} {on_ray([0])}' for text in texts]\n"
        "def fails(texts): return texts[1:]\n"
    )
    driver, own = (
        with_examples(tmp_path),
        [f"taggers.on_ray={file}:on_ray", f"editors.s={file}:sign"],
    )
    driver.run(*on_ray(head), *own, until="attributes")
    assert driver.rows("SELECT DISTINCT on_ray, right(text, 6) FROM corpus") == [(True, "[True]")]
    error = driver.run(f"taggers.fails={file}:fails", until="attributes", status=1).err
    assert "taggers.fails (steps.py:fails) failed on document" in error


def test_rows_equal_a_local_runs_when_a_node_is_killed(head, local_result, tmp_path):
    driver = with_examples(tmp_path)
    with second_node(head, num_cpus=1) as node:
        process = driver.start("run", driver.drops, *options(on_ray(head)))
        wait_until(lambda: any(driver.root.glob("shards/embeddings/*")) or process.poll())
        head.remove_node(node, allow_graceful=False)
        _, err = process.communicate()
    assert process.returncode == 0, err
    assert "A Ray worker was lost" in err
    assert everything(driver) == local_result


def test_models_stay_in_the_same_workers_and_only_they_get_the_gpu(head, compute):
    """The GPU is one that Ray was told of. No work touches it."""
    with second_node(head, num_cpus=1, num_gpus=1), compute.connected():
        ((process, gpu, _),) = where(compute, "a", "gpu", 3)
        assert gpu == "0"
        plain = where(compute, "b", "core", 30)
        assert [place[1:] for place in plain] == [("", "1"), ("", "1")]
        assert where(compute, "c", "cores", 4) == plain
        assert {place[0] for place in where(compute, "d", "gpu", 3)} == {process}
        assert {place[0] for place in where(compute, "e", "driver", 2)} == {str(os.getpid())}


def test_idle_workers_of_a_lost_node_do_not_use_up_a_pieces_tries(head, compute):
    with second_node(head, num_gpus=5) as node, compute.connected():
        places = set()
        wait_until(lambda: places.update(where(compute, uuid4().hex, "gpu", 9)) or len(places) == 5)
        head.remove_node(node, allow_graceful=False)
        with second_node(head, num_gpus=1):
            assert not where(compute, "after", "gpu", 1) & places


def test_a_pieces_error_comes_back_as_it_is_and_work_that_kills_its_worker_is_given_up(compute):
    def fail():
        raise MillError("a.jsonl: truncated")

    with compute.connected():
        with pytest.raises(MillError, match=r"^a\.jsonl: truncated$"):
            compute.run("failing", [Piece("a", 1, fail)], "pieces")
        with pytest.raises(MillError, match="lost one worker after another"):
            compute.run("fatal", [Piece("b", 1, partial(os._exit, 1))], "pieces")
        assert where(compute, "c", "core", 1)


def test_a_store_that_the_workers_cannot_see_is_an_error_before_any_work(head, tmp_path):
    private = ["unshare", "--mount", "sh", "-c", 'mount -t tmpfs none "$0" && "$@"', tmp_path]
    run = [COMMAND, "run", EXAMPLES, "--store", tmp_path / "store", *options(on_ray(head))]
    result = subprocess.run([*private, *run], capture_output=True, text=True)
    assert result.returncode == 1
    assert f"cannot see the store {tmp_path}/store." in result.stderr
    assert "Materializing" not in result.stderr
    assert "Traceback" not in result.stderr


@pytest.mark.parametrize(
    ("address", "status", "message"),
    [("127.0.0.1:1", 1, "Cannot join"), ("local", 2, "HOST:PORT"), ("ray://a:1", 2, "HOST:PORT")],
)
def test_no_cluster_is_ever_started(tmp_path, address, status, message):
    settings = ["compute.kind=ray", f"compute.address={address}"]
    assert message in with_examples(tmp_path).run(*settings, status=status).err


def test_a_missing_extra_is_named_and_no_setting_is_saved(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    driver = with_examples(tmp_path)
    assert "pip install '.[ray]'" in driver.run("compute.kind=ray", status=2).err
    assert not driver.store.exists
