"""Masking: its speed beside datatrove's, and planted values from files to the export.

python benchmarks/masking.py DATA
"""

import argparse
import json
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path
from random import Random

import polars as pl
from harness import run_parts, web_pages

from corpusmill import Mill
from resources.privacy.masks import DETECTORS, Masks
from ultrax_assets.programs.executor import apply_program
from ultrax_assets.steps.refined_corpus import mask_results

sys.path.append(str(Path(__file__).parents[1] / "tests"))
import planted

SHARD, RUNS, ROUNDS = 4096, 3, 20
PEER = """
import json, sys, time
from datatrove.pipeline.formatters import PIIFormatter
pages, formatter = json.load(sys.stdin), PIIFormatter()
start = time.process_time()
for page in pages:
    formatter.format(page)
print(time.process_time() - start)
"""
ANY_ADDRESS = r"[\w.+-]+@[\w-]+(?:\.[\w-]+)*\.\p{L}{2,}"


def speed(options: argparse.Namespace) -> None:
    """Pages a second of CPU time, best of three. Ours includes writing the programs."""
    pages = web_pages(options.data)

    def peer() -> float:
        command = [options.peers, "-c", PEER]
        return float(subprocess.check_output(command, input=json.dumps(pages), text=True))

    def ours(masks: Masks) -> float:
        shards = [pl.Series(pages[start : start + SHARD]) for start in range(0, len(pages), SHARD)]
        results = [[apply_program(page, "keep_all()") for page in shard] for shard in shards]
        start = time.process_time()
        for shard, refined in zip(shards, results, strict=True):
            mask_results(masks, shard, refined)
        return time.process_time() - start

    theirs = min(peer() for _ in range(RUNS))
    print(f"  {'datatrove: email, ip':<40}{len(pages) / theirs:,.0f}/s")
    for kinds in (["email", "secret"], ["email", "ip"], list(DETECTORS)):
        seconds = min(ours(Masks(kinds)) for _ in range(RUNS))
        print(f"  {', '.join(kinds):<40}{len(pages) / seconds:,.0f}/s  {theirs / seconds:.1f} x")


def planted_values(options: argparse.Namespace) -> None:
    """Values of every kind, each in a real page, through a whole run"""
    random, rows, parts = Random(2028), [], []
    pages = iter(random.sample(list(dict.fromkeys(web_pages(options.data))), 2000))
    for _ in range(ROUNDS):
        values = planted.secrets(random) | planted.addresses(random) | planted.numbers(random)
        for name, (value, gone) in values.items():
            lines = next(pages).split("\n")
            lines.insert(random.randint(0, len(lines)), f"Here is the one we use: {value} for now.")
            rows.append({"id": value, "text": "\n".join(lines)})
            parts.append((name, [end for part in gone for end in (part[:12], part[-12:])]))
    settings = {"privacy.mask": list(DETECTORS), "encoder.kind": "distilled"}
    settings |= {"mixtures.default.keep_top": 1.0, "mixtures.default.tokens": "100%"}
    mill = _run(options.work / "masking-planted", rows, settings)
    exported = pl.read_parquet(mill.store.root / "exports" / "default" / "*" / "parquet" / "*")
    shown = "\n".join([*exported["text"], *exported["source_id"], mill.report().read_text()])
    left = [name for name, gone in parts if any(part in shown for part in gone)]
    reached = exported["text"].str.contains("Here is the one we use").sum()
    print(f"  {len(rows):,} planted, {reached:,} of their lines exported, {len(left)} left {left}")


def addresses_left(options: argparse.Namespace) -> None:
    """What a broad pattern finds in the pages after the default refiner and masks"""
    rows = [{"text": page} for page in web_pages(options.data)]
    mill = _run(options.work / "masking-web", rows, {}, "refined_corpus")
    found = mill.sql("SELECT text FROM refined")["text"].str.extract_all(ANY_ADDRESS)
    addresses = found.explode().drop_nulls()
    left = [one for one in addresses if not re.search(r"[@.]example\.(com|org|net)", one)]
    print(f"  {len(addresses) - len(left):,} reserved addresses, and {len(left)} others: {left}")


def _run(
    folder: Path, rows: list[dict[str, str]], settings: dict[str, object], until: str | None = None
) -> Mill:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    pl.DataFrame(rows).write_ndjson(folder / "pages.jsonl")
    (mill := Mill(folder / "store")).run(folder / "pages.jsonl", settings, until=until)
    return mill


if __name__ == "__main__":
    run_parts(__doc__, speed, planted_values, addresses_left)
