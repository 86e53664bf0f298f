import os
import subprocess
import sys
import time
from functools import partial

import pytest
import torch

from io_managers.errors import MillError
from io_managers.records import Output
from io_managers.store import Store
from resources.compute.pieces import Compute, ComputeSettings, Piece
from resources.compute.side_by_side import side_by_side

FIT = """
import hashlib, os, sys
import numpy as np
from resources.compute.workers import confined_to
with confined_to(int(sys.argv[1])):
    from hermes_assets import Codebook
    book = Codebook.fit(np.random.default_rng(0).standard_normal((1500, 384), np.float32), size=32)
    threads = map(int, os.listdir("/proc/self/task"))
    print(len(set().union(*map(os.sched_getaffinity, threads))))
print(hashlib.md5(book.to_bytes()).hexdigest())
print(len(os.sched_getaffinity(0)))
"""


@pytest.fixture
def compute(tmp_path):
    return Compute(Store(tmp_path), ComputeSettings(workers=2))


def places(compute, name, needs, count):
    def work():
        time.sleep(0.1)
        return Output(counts={f"{os.getpid()} {os.environ.get('CUDA_VISIBLE_DEVICES')}": 1})

    pieces = [Piece(f"{name}{number}", 1, work) for number in range(count)]
    return {tuple(place.split()) for place in compute.run(name, pieces, "", needs).counts}


def test_each_visible_gpu_gets_a_worker_that_stays_until_work_fails(compute, monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "5,3")
    first = places(compute, "a", "gpu", 4)
    assert sorted(gpu for _, gpu in first) == ["3", "5"]
    assert places(compute, "b", "gpu", 1) < first
    with pytest.raises(MillError, match="was killed"):
        compute.run("c", [Piece("c", 1, partial(os._exit, 1))], "", "gpu")
    assert len(places(compute, "d", "gpu", 4) - first) == 2


def test_builds_of_one_piece_each_go_to_the_workers_and_a_failing_one_stops_no_other(compute):
    found = {}

    def build(name, own):
        found[name] = places(own, name, "core", 1) | places(own, f"{name} again", "core", 1)

    failing = [lambda _: 1 / 0, lambda own: own.run("", [Piece("bad", 9, lambda: 1 / 0)], "")]
    side_by_side(compute, "all", [*failing, *(partial(build, name) for name in "abc")])
    assert sorted(found) == ["a", "b", "c"]
    assert str(os.getpid()) not in {process for own in found.values() for process, _ in own}


@pytest.mark.skipif(sys.platform != "linux" or os.cpu_count() < 2, reason="needs Linux and 2 cores")
def test_one_worker_means_one_core_and_changes_no_bit_of_a_fit():
    variables = {name: value for name, value in os.environ.items() if name != "OMP_NUM_THREADS"}
    one, every = (
        subprocess.check_output(
            [sys.executable, "-c", FIT, cores],
            env=variables | {"OMP_WAIT_POLICY": "PASSIVE"},
            text=True,
        ).split()
        for cores in ("1", "9999")
    )
    assert one == ["1", *every[1:]]
