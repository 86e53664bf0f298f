"""What the speed benchmarks share: data, clocks, peak memory and the printed row."""

import argparse
import json
import os
import random
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import loky
import polars as pl
import psutil
from xopen import xopen

COMMAND = str(Path(sys.executable).with_name("corpusmill"))
FLAGS = {"avx2", "avx512f", "avx512_bf16", "avx512_vnni", "amx_bf16"}


class Timing(NamedTuple):
    seconds: float
    gigabytes: float
    result: Any = None


def options(description: str | None, parts: Iterable[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the folder that holds web/ and topics/")
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; all by default")
    parser.add_argument("--work", type=Path, default=Path("build/bench"), help="for made-up data")
    parser.add_argument("--peers", default=".venv-peers/bin/python", help="a Python with datatrove")
    parser.add_argument(
        "--extractors", default=".venv-extractors/bin/python", help="a Python with rs-trafilatura"
    )
    parser.add_argument(
        "--model2vec", default=".venv-model2vec/bin/python", help="a Python with it"
    )
    parser.add_argument("--encoder", default="transformer", help="encoder.kind, for mixtures.py")
    parsed = parser.parse_args()
    parsed.work.mkdir(parents=True, exist_ok=True)
    return parsed


def run_parts(description: str | None, *parts: Callable[[argparse.Namespace], None]) -> None:
    by_name = {part.__name__: part for part in parts}
    parsed = options(description, by_name)
    with suppress(OSError):
        flags = FLAGS & set(Path("/proc/cpuinfo").read_text().split())
        print(f"{loky.cpu_count()} cores with {', '.join(sorted(flags))}")
    for name in parsed.parts or by_name:
        print(f"\n{by_name[name].__doc__}", flush=True)
        by_name[name](parsed)


def read_rows(*files: Path) -> list[dict[str, Any]]:
    rows = []
    for file in files:
        with xopen(file) as lines:
            rows += map(json.loads, lines)
    return rows


def web_pages(data: Path) -> list[str]:
    return [row["text"] for row in read_rows(*sorted((data / "web").glob("*.zst")))]


def labelled_halves(data: Path) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Pages with topics: the half to fit and tune on, and the half to judge by."""
    random.Random(0).shuffle(rows := read_rows(data / "web" / "weborganizer_dclm.jsonl.zst"))
    pages = pl.DataFrame(rows, {"text": pl.String, "topic": pl.String})
    return pages[::2], pages[1::2]


def in_new_process(
    prepare: Callable[[], Callable[[], Any]], runs: int = 3, env: Mapping[str, str] | None = None
) -> Timing:
    """The median time of the function that `prepare` gives, and the process's peak memory."""

    def measure() -> Timing:
        work, times = prepare(), []
        for _ in range(runs):
            start, result = time.perf_counter(), work()
            times.append(time.perf_counter() - start)
        peak = Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]
        return Timing(statistics.median(times), int(peak) * 1024 / 1e9, result)

    with loky.ProcessPoolExecutor(1, env=dict(env or {})) as pool:
        return pool.submit(measure).result()


def command(*arguments: object, runs: int = 1) -> Timing:
    """The median time of a command, and the peak memory of all its processes together."""
    times, peak = [], 0
    for _ in range(runs):
        start = time.perf_counter()
        process = psutil.Popen(list(map(str, arguments)), stdout=subprocess.DEVNULL)
        while True:
            with suppress(psutil.TimeoutExpired):
                status = process.wait(0.25)
                break
            with suppress(psutil.NoSuchProcess):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
        if status:
            sys.exit(f"{arguments} failed")
        times.append(time.perf_counter() - start)
    return Timing(statistics.median(times), peak / 1e9)


def show(
    name: str, timing: Timing, amount: int = 0, peer: Timing | None = None, *more: str
) -> None:
    cells = [f"{timing.seconds:.2f} s", f"{timing.gigabytes:.2f} GB"]
    cells += [f"{amount / timing.seconds:,.0f}/s"] if amount else []
    cells += [f"{peer.seconds / timing.seconds:.1f} x"] if peer else []
    print(f"  {name:<44}{'  '.join([*cells, *more])}", flush=True)


def blas_choices() -> Sequence[Mapping[str, str]]:
    """OpenBLAS can pick a slow kernel for a CPU that it does not know, so faiss gets both."""
    os.environ.pop("OPENBLAS_CORETYPE", None)
    return [{}, {"OPENBLAS_CORETYPE": "Haswell"}]
