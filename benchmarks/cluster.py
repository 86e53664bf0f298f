"""Ray's overhead against local workers on the same cores, or each stage's cost per document.

    tests/cluster/isolated python benchmarks/cluster.py overhead DROPS
    python benchmarks/cluster.py costs DROPS

`overhead` times whole runs from the command line, by turns, on a two-node cluster that is already
up. It is down during local runs. `costs` builds each asset in this process, on one core.
"""

import argparse
import os
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import psutil

from corpusmill import Mill
from corpusmill.cli.options import parsed
from corpusmill.engine import graph
from corpusmill.engine.building import attempt, find_task
from corpusmill.engine.planner import Planner
from corpusmill.engine.views import open_views
from io_managers.store import Store

COMMAND = Path(sys.executable).with_name("corpusmill")
EXAMPLES = Path(__file__).parents[1] / "examples" / "drops"
VIEWS = ("documents", "rejects", "refined", "codes", "buckets", "manifests")


def cpu_seconds() -> Counter[int]:
    """Of every process in this namespace, but this one."""
    used = Counter[int]()
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            used[process.pid] = sum(process.cpu_times()[:2])
    del used[os.getpid()]
    return used


def timed_run(drops: str, settings: list[str]) -> tuple[float, float, list[object]]:
    """Seconds on the clock, CPU seconds, and a hash of each view."""
    with tempfile.TemporaryDirectory() as store:
        options = [part for setting in settings for part in ("--set", setting)]
        command = [COMMAND, "run", drops, "--store", store, *options]
        used, start = (before := cpu_seconds()).copy(), time.perf_counter()
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        while process.returncode is None:
            used |= cpu_seconds()
            with suppress(subprocess.TimeoutExpired):
                process.wait(0.5)
        seconds = time.perf_counter() - start
        if process.returncode:
            sys.exit("The run failed.")
        with open_views(Store(Path(store))) as db:
            rows = [db.sql(f"SELECT sum(hash(v)) FROM {view} v").fetchall() for view in VIEWS]
    return seconds, (used - before).total(), rows


def on_ray(drops: str, settings: list[str]) -> tuple[float, float, list[object]]:
    from ray.cluster_utils import Cluster

    cores = len(os.sched_getaffinity(0))
    head = {"num_cpus": cores // 2, "include_dashboard": False}
    cluster = Cluster(initialize_head=True, head_node_args=head)
    try:
        cluster.add_node(num_cpus=cores - cores // 2)
        time.sleep(10)  # Its agents are still starting.
        ray = ["compute.kind=ray", f"compute.address={cluster.address}"]
        return timed_run(drops, [*settings, *ray])
    finally:
        cluster.shutdown()


def overhead(drops: str, settings: list[str], runs: int) -> None:
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        sys.exit("This starts Ray. Run it under tests/cluster/isolated.")
    pairs = [(timed_run(drops, settings), on_ray(drops, settings)) for _ in range(runs)]
    for column, name in enumerate(("clock", "CPU")):
        local, ray = (statistics.median(pair[side][column] for pair in pairs) for side in (0, 1))
        print(f"{name}: local {local:.1f} s, Ray {ray:.1f} s, overhead {ray / local - 1:.1%}")
    print("The rows are", "equal." if all(a[2] == b[2] for a, b in pairs) else "NOT EQUAL.")


def stage_costs(drops: str, settings: list[str]) -> tuple[Counter[str], Counter[str]]:
    """CPU seconds, and stored bytes, for each asset, per document read."""
    seconds, sizes, documents = Counter[str](), Counter[str](), 0
    with tempfile.TemporaryDirectory() as store:
        Mill(store).configure(
            drops, parsed([*settings, "compute.workers=1", "encoder.kind=transformer"])
        )
        context = Mill(store).context()
        for state in Planner(context).plan(graph.EVERYTHING):
            node, start = state.node, time.process_time()
            with attempt(context, find_task(context, node, lambda *_: None, False)) as version:
                context.store.publish(version, "benchmark")
            seconds[node.asset] += time.process_time() - start
            sizes[node.asset] += sum(Path(store, s.path).stat().st_size for s in version.shards)
            documents += version.rows("documents")
    for totals in (seconds, sizes):
        for asset in totals:
            totals[asset] /= documents
    return seconds, sizes


def costs(drops: str, settings: list[str]) -> None:
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    stage_costs(str(EXAMPLES), settings)  # Imports the libraries and loads the models.
    seconds, sizes = stage_costs(drops, settings)
    for asset in seconds:
        print(f"{asset:20} {1000 * seconds[asset]:8.3f} ms {sizes[asset]:8,.0f} bytes")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["overhead", "costs"])
    parser.add_argument("drops")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    if arguments.what == "overhead":
        overhead(arguments.drops, arguments.set, arguments.runs)
    else:
        costs(arguments.drops, arguments.set)
