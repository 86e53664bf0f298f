"""The built-in refiner, from files through `corpusmill run`: quality, harm and speed.

python benchmarks/refinement.py DATA [extraction] [strictness] [harm] [speed]

Cross-validation first trains ten networks, which takes 45 minutes. They are kept in --work.
"""

import argparse
import json
import os
import shutil
import subprocess
import sysconfig
import time
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from html import escape
from pathlib import Path
from random import Random

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["POLARS_MAX_THREADS"] = "1"

import justext
import polars as pl
import torch
from harness import COMMAND, command, run_parts

from corpusmill import Mill
from resources.drops import readers
from ultrax_assets import refine
from ultrax_assets.programs.calls import KEEP_ALL, RemoveLines, call_sources, parse_call
from ultrax_assets.refiners.line_model import DEFAULT_STRICTNESS, PAGE_WEIGHTS, WEIGHTS
from ultrax_assets.refiners.line_model.lines import PROSE_CHARS
from ultrax_assets.refiners.line_model.model import shipped_model
from ultrax_assets.training.line_model.sources import (
    MARKUP,
    PAIRS,
    SNIPPETS,
    Row,
    Sources,
    read_rows,
)
from ultrax_assets.training.word_scores import FOLDS, snippets_found, word_scores, words_kept

PEERS = ("rs-trafilatura", "trafilatura", "Resiliparse")
RESULTS = """SELECT drop_name, source_id AS id, d.text AS raw, r.text, program
FROM documents d JOIN refined r USING (doc_id) ORDER BY ALL"""
RUNS = 3


@cache
def pages(data: Path) -> list[Row]:
    markup = {row["id"]: row["html"] for row in read_rows(data, MARKUP)}
    return [row | {"html": markup[row["id"]]} for row in read_rows(data, PAIRS)]


def peer(options: argparse.Namespace, name: str, rows: Sequence[Row]) -> tuple[float, list[str]]:
    script = [options.extractors, str(Path(__file__).with_name("peer_extractors.py")), name]
    given = json.dumps([(row["html"], row["url"]) for row in rows])
    return tuple(json.loads(subprocess.check_output(script, input=given, text=True)))


def write_warc(path: Path, rows: Iterable[Row]) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        for row in rows:
            block = (
                f"HTTP/1.1 200 OK\r\nContent-Type: text/html; charset=utf-8\r\n\r\n{row['html']}"
            )
            head = (
                f"WARC/1.0\r\nWARC-Type: response\r\nWARC-Record-ID: {row['id']}\r\n"
                "Content-Type: application/http; msgtype=response\r\n"
                f"Content-Length: {len(block.encode())}\r\n\r\n"
            )
            file.write(f"{head}{block}\r\n\r\n".encode())
    return path


def write_texts(path: Path, rows: Iterable[Row], field: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    own = ({"id": row["id"], "text": row[field]} for row in rows if row[field])
    path.write_text("".join(json.dumps(row) + "\n" for row in own))


def milled(folder: Path, *settings: str) -> pl.DataFrame:
    """Runs the drops in `folder`, and gives each document before and after."""
    sets = [part for setting in ("privacy.mask=[]", *settings) for part in ("--set", setting)]
    run = [COMMAND, "run", folder / "drops", "--store", folder / "store", *sets]
    subprocess.run([*run, "--until", "refined_corpus"], check=True, capture_output=True)
    return Mill(folder / "store").sql(RESULTS)


def cross_validated(options: argparse.Namespace, strictness: float) -> dict[str, dict[str, str]]:
    """By drop and id, the text that is left by the networks that have not seen the page's host."""
    sources, found = cache(lambda: Sources.read(options.data)), {}
    torch.set_num_threads(1)
    for fold in range(FOLDS):
        folder = (options.work / "refinement" / f"fold-{fold}").resolve()
        folder.mkdir(parents=True, exist_ok=True)
        for file in (WEIGHTS, PAGE_WEIGHTS):
            if not (folder / file.name).exists():
                sources().train(file == PAGE_WEIGHTS, held_out=fold).save(folder / file.name)
        if not (drops := folder / "drops").exists():
            rows = [row for row in pages(options.data) if row["fold"] == fold]
            spaced = zip(rows, peer(options, "all text", rows)[1], strict=True)
            rows = [row | {"spaced": text} for row, text in spaced]
            write_warc(drops / "warc" / "a.warc", rows)
            for field in ("raw", "spaced", "extracted", "clean"):
                write_texts(drops / field / "a.jsonl", rows, field)
            german = (row for row in read_rows(options.data, SNIPPETS) if row["fold"] == fold)
            write_texts(drops / "german" / "a.jsonl", german, "text")
        results = milled(folder, f"refiner.model={folder}", f"refiner.strictness={strictness}")
        for drop, id, text in results["drop_name", "id", "text"].rows():
            found.setdefault(drop, {})[id] = text
    return found


def scores(texts: dict[str, str], rows: Sequence[Row], field: str = "clean") -> str:
    """Over the rows that have `field`. A page that gave no document counts as empty."""
    rows = [row for row in rows if row[field]]
    own = word_scores([texts.get(row["id"], "") for row in rows], [row["clean"] for row in rows])
    return " / ".join(f"{value:.3f}" for value in own)


def extraction(options: argparse.Namespace) -> None:
    """Precision / recall / F1 of words. WCXB and the German pages are cross-validated by host."""
    rows, ours = pages(options.data), cross_validated(options, DEFAULT_STRICTNESS)
    ids = [row["id"] for row in rows]
    for name in PEERS:
        ours[name] = dict(zip(ids, peer(options, name, rows)[1], strict=True))
    for name in (*PEERS, "warc", "raw", "spaced"):
        print(f"  {name:<16}{scores(ours[name], rows)}")
    print(f"  {'extracted':<16}{scores(ours['extracted'], rows, 'extracted')}")
    for kind in sorted({row["page_type"] for row in rows}):
        own = [row for row in rows if row["page_type"] == kind]
        cells = (f"{name} {scores(ours[name], own)[-5:]}" for name in ("warc", "raw", PEERS[0]))
        print(f"  {kind:<16}{len(own)} pages", *cells, sep="  ")
    clean = [row["clean"] for row in rows]
    print(f"  Of clean text, {words_kept([ours['clean'][id] for id in ids], clean):.2%} stays.")
    german = [row for row in read_rows(options.data, SNIPPETS) if row["lang"] == "de"]
    for key in ("must_keep", "must_drop"):
        snippets = [row[key] for row in german]
        found = snippets_found([ours["german"][row["id"]] for row in german], snippets)
        print(f"  Of the German {key} snippets, {found / sum(map(len, snippets)):.1%} stay.")

    folder, articles = (
        options.work / "refinement" / "test",
        read_rows(options.data, "pairs/scrapinghub"),
    )
    for field in (fields := ("raw", "extracted")):
        write_texts(folder / "drops" / field / "a.jsonl", articles, field)
    results = milled(folder)
    for field in fields:
        texts = dict(results.filter(drop_name=field)["id", "text"].rows())
        print(f"  Scrapinghub, {field}: {scores(texts, articles, field)}")


def strictness(options: argparse.Namespace) -> None:
    """The same figures at other strictnesses: from WARC, from whole text, from extracted text"""
    rows = pages(options.data)
    for value in (0.25, 0.75):
        ours = cross_validated(options, value)
        cells = [scores(ours[name], rows) for name in ("warc", "raw")]
        print(f"  {value}", *cells, scores(ours["extracted"], rows, "extracted"), sep="  |  ")


def harm(options: argparse.Namespace) -> None:
    """Extracted pages that no training reads. The edits are written out for a judge."""
    folder = options.work / "refinement" / "harm"
    write_texts(
        folder / "drops" / "a.jsonl", read_rows(options.data, "web/weborganizer_dclm"), "text"
    )
    rows = milled(folder).to_dicts()
    edited = [row for row in rows if row["program"] != KEEP_ALL]
    emptied = [row for row in edited if not row["text"]]
    print(f"  Of {len(rows):,} documents, {len(edited):,} are edited and {len(emptied)} emptied.")
    print(f"  {sum(map(loses_most_prose, edited))} lose most of their prose paragraphs.")
    print(f"  {sum(2 * len(row['text']) < len(row['raw']) for row in edited)} lose over half.")
    print(f"  {words_kept([r['text'] for r in rows], [r['raw'] for r in rows]):.2%} of words stay.")
    calls = [(row, [call]) for row in edited for call in call_sources(row["program"])]
    largest = sorted(edited, key=lambda row: len(row["text"]) - len(row["raw"]))[:20]
    samples = {
        "random": Random(0).sample(calls, 100),
        "largest": [(row, call_sources(row["program"])) for row in largest],
        "emptied": [(row, call_sources(row["program"])) for row in emptied],
    }
    for name, sample in samples.items():
        shown = (f"#{n} {row['id']}\n{marked(row, own)}" for n, (row, own) in enumerate(sample, 1))
        (folder / f"{name}.txt").write_text("\n".join(shown) + "\n", encoding="utf-8")
    print(f"  There are {len(calls):,} calls. The samples are in {folder}.")

    files = Path(sysconfig.get_path("stdlib")).rglob("*.py")
    code = [f.read_text("utf-8", "replace") for f in files if "site-packages" not in f.parts]
    kept = words_kept([result.text for result in refine(code)], code)
    print(f"  Of the words of Python's standard library, given as text, {kept:.3%} stay.")


def loses_most_prose(row: Row) -> bool:
    before, after = (
        sum(len(line.strip()) >= PROSE_CHARS for line in row[side].split("\n"))
        for side in ("raw", "text")
    )
    return 2 * after < before


def marked(row: Row, sources: Iterable[str]) -> str:
    """The lines that the calls remove, marked with "-", among their neighbours."""
    lines, gone, others = row["raw"].split("\n"), set(), []
    for source in sources:
        if isinstance(call := parse_call(source), RemoveLines):
            gone |= set(range(call.first - 1, call.last))
        else:
            others.append(source)
    if not row["text"]:
        gone = set(range(len(lines)))
    filled = [n for n, line in enumerate(lines) if line.strip()]
    near = (n for i, n in enumerate(filled) if gone.intersection(filled[max(i - 2, 0) : i + 3]))
    return "\n".join([*others, *(f"{'-' if n in gone else ' '} {lines[n][:200]}" for n in near)])


def speed(options: argparse.Namespace) -> None:
    """Pages a second of CPU time, best of three, in turns. Ours includes reading the archive."""
    rows, folder = pages(options.data)[::3], options.work / "refinement" / "speed"
    archive = write_warc(folder / "part.warc", rows)
    texts, stoplist = [row["raw"] for row in rows], justext.get_stoplist("English")
    simple = ["".join(f"<p>{escape(line)}</p>" for line in text.split("\n")) for text in texts]

    def from_warc() -> None:
        read = list(readers.read_rows(archive, readers.InputSettings()))
        shipped_model().refine([row.text for row in read], layouts=[row.layout for row in read])

    def seconds(work: Callable[[], object]) -> float:
        start = time.process_time()
        work()
        return time.process_time() - start

    clocks: dict[str, Callable[[], float]] = {
        **{name: lambda name=name: peer(options, name, rows)[0] for name in PEERS},
        "ours, from WARC": lambda: seconds(from_warc),
        "ours, refine(html=True)": lambda: seconds(lambda: refine([r["html"] for r in rows], True)),
        "jusText, text as <p>": lambda: seconds(
            lambda: [justext.justext(p, stoplist) for p in simple]
        ),
        "ours, text alone": lambda: seconds(lambda: refine(texts)),
    }
    turns = [[clock() for clock in clocks.values()] for _ in range(RUNS)]
    for name, best in zip(clocks, times := list(map(min, *turns)), strict=True):
        print(f"  {name:<28}{len(rows) / best:,.0f}/s  {times[0] / best:.1f} x {PEERS[0]}")

    for copies in (1, 3):  # The difference leaves out what any run costs.
        shutil.rmtree(folder / "store", ignore_errors=True)
        write_warc(folder / "drops" / "a.warc", pages(options.data) * copies)
        run = [
            COMMAND,
            "run",
            folder / "drops",
            "--store",
            folder / "store",
            "--until",
            "op_programs",
        ]
        timing = command("taskset", "-c", "0", *run)
        count = copies * len(pages(options.data))
        print(f"  corpusmill run on one core, {count:,} pages: {timing.seconds:.1f} s", end="  ")
        print(f"{count / timing.seconds:.0f}/s  {timing.gigabytes:.2f} GB")


if __name__ == "__main__":
    run_parts(__doc__, extraction, strictness, harm, speed)
