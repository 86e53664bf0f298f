"""Near-duplicates and decontamination: quality from files to the export, and speed beside peers."""

import argparse
import json
import os
import random
import re
import shutil
import subprocess
import time
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from harness import COMMAND, Timing, command, in_new_process, read_rows, run_parts, show, web_pages
from scipy import sparse
from whole_job import spliced, write_drop

from corpusmill import Mill
from curation_assets.contamination.benchmarks import Benchmarks
from curation_assets.near_duplicates import join, minhash
from curation_assets.steps import attributes, duplicates, signatures
from hermes_assets.steps.codes import CODES
from io_managers.records import Node, Version
from io_managers.store import Store
from resources.compute.pieces import Compute, ComputeSettings
from resources.compute.workers import ONE_THREAD

SEED = int(os.environ.get("SEED", 0))
DOCUMENTS = int(os.environ.get("DOCUMENTS", 50_000_000))
PAGES = int(os.environ.get("PAGES", 100_000))
SHARD_ROWS, PEER_PAGES = 4096, 2000
UNSPACED = "\u3040-\u30ff\u4e00-\u9fff"
EVERYTHING = {"mixtures.default.keep_top": 1.0, "mixtures.default.tokens": "100%"}
FAST = {"encoder.kind": "distilled", "encoder.sample": 500}


def write(file: Path, texts: Iterable[str], prefix: str = "") -> Path:
    file.parent.mkdir(parents=True, exist_ok=True)
    with file.open("w") as lines:
        for number, text in enumerate(texts):
            print(json.dumps({"id": f"{prefix}{number}", "text": text}), file=lines)
    return file


def fresh(folder: Path) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    return folder


def edited(text: str, other: str, chance: random.Random) -> str:
    """Changes scattered words, cuts a stretch, or adds one of another page, by up to a third."""
    parts, share = re.split(r"(?<=\s)", text), chance.uniform(0, 0.33)
    size, start = int(share * len(parts)), chance.randrange(len(parts))
    foreign = re.split(r"(?<=\s)", other)
    if (way := chance.randrange(3)) == 0:
        for place in chance.sample(range(len(parts)), size // 8):
            parts[place] = chance.choice(foreign)
    else:
        parts[start : start + size * (way == 1)] = foreign[: size * (way == 2)]
    return "".join(parts)


def jaccards(texts: list[str], least: float) -> dict[tuple[int, int], float]:
    """All pairs of at least that similarity, exactly, with no code of ours."""
    numbers: dict[int, int] = {}
    sets = []
    for text in texts:
        found = re.findall(rf"[{UNSPACED}]|[^\W{UNSPACED}]+", text.lower())
        grams = {hash(tuple(found[n : n + 5])) for n in range(max(1, len(found) - 4))}
        sets.append([numbers.setdefault(gram, len(numbers)) for gram in grams])
    sizes = np.array(list(map(len, sets)))
    matrix = sparse.csr_array((np.ones(sizes.sum()), np.concatenate(sets), [0, *sizes.cumsum()]))
    both = sparse.triu(matrix @ matrix.T, 1).tocoo()
    values = both.data / (sizes[both.row] + sizes[both.col] - both.data)
    rows = zip(*(part[values >= least].tolist() for part in (*both.coords, values)), strict=True)
    return {(a, b): value for a, b, value in rows}


def near_duplicates(options: argparse.Namespace) -> None:
    """Near-duplicates among all pages and 6,000 seeded edits, against brute-force Jaccard"""
    chance, pages, folder = random.Random(SEED), web_pages(options.data), options.work / "near"
    edits: list[str] = []
    for source in chance.sample(pages, 3000):  # An edit of an edit makes a chain.
        edits.append(edited(source, chance.choice(pages), chance))
        edits.append(edited(chance.choice([source, edits[-1]]), chance.choice(pages), chance))
    write(fresh(folder) / "drops" / "pages" / "a.jsonl", pages)
    write(folder / "drops" / "edits" / "a.jsonl", edits)
    (mill := Mill(folder / "store")).run(folder / "drops", FAST | EVERYTHING)
    rows = mill.sql("FROM corpus LEFT JOIN duplicates USING (doc_id, duplicate_of)")
    truth = jaccards(rows["text"].to_list(), 0.3)
    number = {doc_id: place for place, doc_id in enumerate(rows["doc_id"])}
    kept = [number.get(twin, place) for place, twin in enumerate(rows["duplicate_of"])]
    found = {a: truth.get((min(a, b), max(a, b)), 0) for a, b in enumerate(kept) if a != b}
    right, wrong = sum(v >= 0.9 for v in found.values()), sum(v <= 0.7 for v in found.values())
    alike = [pair for pair, value in truth.items() if value >= 0.9]
    (export,) = mill.store.root.glob("exports/*/*")
    exported = {number[doc_id] for doc_id in pl.read_parquet(export / "parquet")["doc_id"]}
    errors = np.array([rows["similarity"][a] - value for a, value in found.items()])
    print(f"  {len(found):,} set aside; precision {right / (right + wrong):.4f} ({wrong} wrong)")
    print(f"  lowest true similarity {min(found.values()):.3f}; error {errors.std():.3f}")
    print(f"  of {len(alike):,} pairs of 0.9 or more:")
    print(f"    in one group {np.mean([kept[a] == kept[b] for a, b in alike]):.4f}")
    print(f"    not both exported {np.mean([not exported >= set(pair) for pair in alike]):.4f}")


def disguised(question: str, chance: random.Random) -> str:
    question = chance.choice([str, str.lower, str.upper])(question)
    if chance.random() < 0.5:
        question = question.translate(str.maketrans("'\u2019\"", "\u2019'\u201c"))
    if chance.random() < 0.5:
        question = re.sub(rf"(.{{{chance.randint(40, 100)},}}?) ", "\\1\n", question)
    return question


def decontamination(options: argparse.Namespace) -> None:
    """GSM8K's questions, each planted in a page, beside all the clean pages"""
    chance, pages = random.Random(SEED), web_pages(options.data)
    folder, file = options.work / "tests", options.data / "labels" / "gsm8k_test.jsonl.zst"
    planted = []
    for item in (items := read_rows(file)):
        lines = chance.choice(pages).split("\n")
        lines.insert(chance.randint(0, len(lines)), disguised(item["question"], chance))
        planted.append("\n".join(lines))
    write(fresh(folder) / "drops" / "web" / "clean.jsonl", pages, "clean")
    write(folder / "drops" / "web" / "planted.jsonl", planted)
    settings = {"set_aside.benchmarks": [file], "set_aside.near_duplicates": False}
    (mill := Mill(folder / "store")).run(folder / "drops", FAST | EVERYTHING | settings)
    rows = mill.sql("SELECT source_id, benchmark FROM corpus WHERE benchmark NOT NULL")
    clean = rows["source_id"].str.starts_with("clean").sum()
    print(f"  flagged: {len(rows) - clean:,} of {len(items):,}; {clean} of {len(pages):,} clean")
    (export,) = mill.store.root.glob("exports/*/*")
    left = pl.read_parquet(export / "parquet").filter(~pl.col("source_id").str.starts_with("c"))
    shares = []
    for number, text in left["source_id", "text"].rows():
        asked, page = (
            re.findall(r"\w+", t.lower()) for t in (items[int(number)]["question"], text)
        )
        grams = set(zip(asked, asked[1:], asked[2:], strict=False))
        shares.append(len(grams & set(zip(page, page[1:], page[2:], strict=False))) / len(grams))
    print(f"  the other pages in the export hold this much of it: {np.sort(shares).round(2)}")


def speed(options: argparse.Namespace) -> None:
    """One core's CPU time. datatrove gets 2,000 pages. We search all twice, as if edited"""
    pages = web_pages(options.data)
    random.Random(SEED).shuffle(pages)
    files = {n: write(options.work / f"{n}.jsonl", pages[:n]) for n in (PEER_PAGES, len(pages))}
    items = read_rows(options.data / "labels" / "gsm8k_test.jsonl.zst")
    (questions := options.work.resolve() / "gsm8k.jsonl").write_text(
        "\n".join(map(json.dumps, items))
    )

    def peer(part: str, count: int) -> Timing:
        script = Path(__file__).with_name("peer_curation.py")
        line = [options.peers, script, part, files[count], questions]
        out = subprocess.run(line, env=os.environ | ONE_THREAD, capture_output=True, check=True)
        timing = Timing(float(out.stdout.split()[0]) * len(pages) / count, 0)
        show(f"{part}, by the peer", timing, len(pages))
        return timing

    def ours(prepare: Callable[[], Callable[[pl.DataFrame], object]]) -> Timing:
        def work() -> float:
            frame = pl.DataFrame({"text": pages, "outcome": "edited"}).with_row_index("doc_id")
            start, function = time.process_time(), prepare()
            for shard in frame.iter_slices(SHARD_ROWS):
                function(shard)
            return time.process_time() - start

        timing = in_new_process(lambda: work, env=ONE_THREAD)
        return timing._replace(seconds=timing.result)

    def search() -> Callable[[pl.DataFrame], object]:
        index = Benchmarks.at([str(questions)], Store(options.work / "none")).load()
        return lambda pages: attributes.find_runs(index.wanted, pages, pages)

    signing = ours(lambda: partial(signatures.sign_shard, minhash.MOST_ROWS))
    show("signatures, beside datatrove", signing, len(pages), peer("datatrove", PEER_PAGES))
    show("signatures, beside rensa", signing, len(pages), peer("rensa", len(pages)))
    show("decontamination", ours(search), len(pages), peer("decontamination", PEER_PAGES))


def made_up_shard(number: int) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Of each 50 documents, one is a copy, four are near-duplicates of documents far away, and one
    is a near-duplicate of the same single text."""

    def signature(seed: int) -> tuple[np.ndarray, np.ndarray]:
        own = np.random.default_rng(seed)
        sketches = own.integers(0x11, 0xFF, (SHARD_ROWS, minhash.SKETCH_BYTES), np.uint8) | 0x11
        return sketches, own.integers(0, 2**64, (SHARD_ROWS, minhash.BANDS), np.uint64)

    chance, rows = np.random.default_rng([number, 1]), np.arange(SHARD_ROWS)
    sketches, keys = signature(number)
    far, far_keys = signature(int(chance.integers(DOCUMENTS // SHARD_ROWS)))
    one, one_keys = signature(2**40)
    source = np.where(rows % 50 < 5, (rows + 10) % SHARD_ROWS, 0)
    is_far, is_near = ((rows % 50 < 4)[:, None], (rows % 50 < 5)[:, None])
    stays = is_near & (chance.random(sketches.shape) < 0.93)
    sketches = np.where(stays, np.where(is_far, far[source], one[0]), sketches)
    stays = is_near & (chance.random(keys.shape) < 0.93**minhash.MOST_ROWS)
    keys = np.where(stays, np.where(is_far, far_keys[source], one_keys[0]), keys)
    ids, hashes = (np.frombuffer(chance.bytes(16 * SHARD_ROWS), "V16").tolist() for _ in range(2))
    frame = pl.DataFrame(
        {
            **dict.fromkeys(("c1", "c2", "c3", "error", "tokens"), rows),
            **{"quality": chance.normal(size=SHARD_ROWS), "text_hash": hashes},
            **{"sketch": list(map(bytes, sketches)), **dict(zip(join.KEYS, keys.T, strict=True))},
        }
    )[rows - (rows % 50 == 49)].with_columns(doc_id=pl.Series(ids).bin.encode("hex"))
    return CODES.frame(frame), signatures.SIGNATURES.frame(frame)


def fifty_million(options: argparse.Namespace) -> None:
    """The `duplicates` step on made-up signatures, with the default compute.memory_gb"""
    store, node = Store((options.work / f"signatures-{DOCUMENTS}").resolve()), Node("made up")
    if not (version := store.saved("all")):
        tables = {CODES: [], signatures.SIGNATURES: []}
        for number in range(DOCUMENTS // SHARD_ROWS):
            for (table, shards), rows in zip(tables.items(), made_up_shard(number), strict=True):
                shards.append(store.write(table, rows))
        named = {table.name: shards for table, shards in tables.items()}
        version = Version(node=node, key="all", recipe={}, inputs=[], about={}, tables=named)
        store.save(version)
    build = partial(duplicates.build, 0.8, Compute(store, ComputeSettings()), node, [version])
    timing = in_new_process(lambda: build, runs=1)
    show("duplicates", timing, version.rows("codes"), None, str(timing.result.counts))


def whole_run(options: argparse.Namespace) -> None:
    """`corpusmill run` with the distilled encoder, with curation and with all that can be off"""
    folder = options.work / f"curated-{PAGES}"
    write_drop(folder / "drops", spliced(web_pages(options.data)), 8, PAGES // 8)
    run = [COMMAND, "run", folder / "drops", "--set=encoder.kind=distilled"]
    off = ["--set=set_aside.near_duplicates=false", "--set=privacy.mask=[]"]
    on = [f"--set=set_aside.benchmarks={options.data / 'labels' / 'gsm8k_test.jsonl.zst'}"]
    without = command(*run, *off, f"--store={fresh(folder / 'without')}")
    show("with only language and kind", without, PAGES)
    show("with all four", command(*run, *on, f"--store={fresh(folder / 'with')}"), PAGES, without)


if __name__ == "__main__":
    run_parts(__doc__, speed, near_duplicates, decontamination, fifty_million, whole_run)
