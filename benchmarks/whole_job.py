"""Times `corpusmill run` from an empty store, against what a user would glue together today."""

import argparse
import json
import random
import shutil
import sys
from collections.abc import Iterable, Iterator
from itertools import chain, count, islice
from pathlib import Path

import loky
import polars as pl
from harness import COMMAND, Timing, command, labelled_halves, run_parts, show, web_pages
from sklearn.metrics import adjusted_mutual_info_score

from corpusmill import Mill
from hermes_assets.encoder.settings import DEFAULT_MODEL
from resources.models.hub import resolve
from resources.models.token_counts import TOKENIZER_FILE

HERE = Path(__file__).parent
EXAMPLES = HERE.parent / "examples" / "drops"
HALF_AS_TOKENS = (
    "--set=mixtures.default.keep_top=1.0",
    "--set=mixtures.default.formats=parquet,megatron",
)
DISTILL = "import sys, model2vec.distill as m; m.distill(sys.argv[1]).save_pretrained(sys.argv[2])"
CLEAN = "--until=refined_corpus"


def spliced(pages: list[str]) -> Iterator[str]:
    """Endless distinct pages: a random run of one page's words, and the end of another."""
    choose = random.Random(0)
    while True:
        first, second = choose.choices(pages, k=2)
        start = first.find(" ", choose.randrange(len(first) // 4 + 1)) + 1
        yield first[start : start + len(first) * 3 // 4] + "\n" + second[len(second) * 3 // 4 :]


def write_drop(folder: Path, pages: Iterable[str], files: int, rows: int) -> Path:
    if not folder.exists():
        folder.mkdir(parents=True)
        numbered = enumerate(pages)
        for file in range(files):
            with (folder / f"{file:04}.jsonl").open("w") as out:
                for number, text in islice(numbered, rows):
                    print(json.dumps({"id": str(number), "text": text}), file=out)
    return folder


def real_pages(options: argparse.Namespace) -> list[str]:
    random.Random(0).shuffle(pages := web_pages(options.data))
    return pages[:20_000]


def real_drop(options: argparse.Namespace) -> Path:
    return write_drop(options.work / "real", real_pages(options), 8, 2500)


def mill(drops: Path, options: argparse.Namespace, *arguments: str) -> Timing:
    shutil.rmtree(store := options.work / "store", ignore_errors=True)
    return command(COMMAND, "run", drops, "--store", store, *arguments)


def datatrove(drops: Path, options: argparse.Namespace, *curating: str) -> Timing:
    for folder in ("cleaned", "cleaned-logs"):
        shutil.rmtree(options.work / folder, ignore_errors=True)
    tokenizer = resolve("openai-community/gpt2", TOKENIZER_FILE).folder([TOKENIZER_FILE])
    arguments = [drops, options.work / "cleaned", loky.cpu_count(), tokenizer / TOKENIZER_FILE]
    one_thread = "TOKENIZERS_PARALLELISM=false", "OPENBLAS_NUM_THREADS=1"
    return command(
        "env", *one_thread, options.peers, HERE / "peer_datatrove.py", *arguments, *curating
    )


def glued(drops: Path, options: argparse.Namespace, *static: Path) -> Timing:
    """The peer's C4 filter drops pages, so it embeds fewer than we do."""
    show("  datatrove, py3langid, rensa", cleaning := datatrove(drops, options, "curating"))
    python = options.model2vec if static else sys.executable
    line = [python, HERE / "peer_glue.py", options.work / "cleaned", *static]
    show("  vectors, faiss, DuckDB", rest := command("env", "OPENBLAS_CORETYPE=Haswell", *line))
    return Timing(cleaning.seconds + rest.seconds, max(cleaning.gigabytes, rest.gigabytes))


def compared(
    name: str, drops: Path, pages: int, options: argparse.Namespace, *static: Path
) -> None:
    """AMI is on the labelled pages that both kept, in the half that we did not tune on."""
    peer, ours = glued(drops, options, *static), mill(drops, options)
    theirs = pl.read_parquet(options.work / "cleaned-codes.parquet")
    own = Mill(options.work / "store").sql("SELECT source_id AS id, c1 AS ours FROM corpus")
    real = pl.DataFrame({"text": real_pages(options)}).with_row_index("id").cast({"id": pl.String})
    both = real.join(labelled_halves(options.data)[1], "text").join(theirs, "id").join(own, "id")
    ami = {
        side: f"AMI {adjusted_mutual_info_score(both['topic'], both[side]):.3f}"
        for side in ("c1", "ours")
    }
    show(name, peer, pages, None, ami["c1"], f"on {len(both):,}; it embeds {len(theirs):,}")
    show("corpusmill", ours, pages, peer, ami["ours"])


def cleaning(options: argparse.Namespace) -> None:
    """Read, clean, count tokens and write 20,000 pages"""
    drops = real_drop(options)
    show("datatrove", peer := datatrove(drops, options), 20_000)
    show("corpusmill", mill(drops, options, CLEAN), 20_000, peer)


def whole(options: argparse.Namespace) -> None:
    """The whole job on 20,000 real pages, with the defaults"""
    compared("glued, with sentence-transformers", real_drop(options), 20_000, options)
    show("glued, with model2vec", glued(real_drop(options), options, static_model(options)), 20_000)


def fastest_glue(options: argparse.Namespace) -> None:
    """The same with 180,000 spliced pages more. Distilling is left out of the peer's time only"""
    pages = chain(real_pages(options), spliced(web_pages(options.data)))
    drops = write_drop(options.work / "real-and-spliced", pages, 8, 25_000)
    compared("glued, with model2vec", drops, 200_000, options, static_model(options))


def static_model(options: argparse.Namespace) -> Path:
    if not (folder := options.work / "model2vec").exists():
        command(options.model2vec, "-c", DISTILL, DEFAULT_MODEL, folder)
    return folder


def scaling(options: argparse.Namespace) -> None:
    """From drops to Parquet and Megatron files, on about 0.2 and 2 GB of web pages"""
    for files in (5, 50):
        exported(options, spliced(web_pages(options.data)), files, 10_000)


def books(options: argparse.Namespace) -> None:
    """The same for documents of 300 kB, and for six of 5 to 20 MB"""
    pages = spliced(web_pages(options.data))
    for files in (2, 20):
        exported(options, (joined(pages, 300_000) for _ in count()), files, 333)
    exported(options, (joined(pages, size * 10**6) for size in range(5, 21, 3)), 1, 6)


def joined(pages: Iterator[str], characters: int) -> str:
    own = [next(pages)]
    while (characters := characters - len(own[-1])) > 0:
        own.append(next(pages))
    return "\n".join(own)


def exported(options: argparse.Namespace, texts: Iterable[str], files: int, rows: int) -> None:
    """Half of the text is drawn."""
    shutil.rmtree(drop := options.work / "scaled", ignore_errors=True)
    size = sum(file.stat().st_size for file in write_drop(drop, texts, files, rows).iterdir())
    show(f"{size / 1e9:.2f} GB", mill(drop, options, *HALF_AS_TOKENS), files * rows)
    show("  verify", command(COMMAND, "verify", "--store", options.work / "store"))


def small_work(options: argparse.Namespace) -> None:
    """Start-up, the demo, and 150 drops of 10 pages"""
    store, drops = f"--store={options.work / 'store'}", options.work / "many"
    show("--help", command(COMMAND, "--help", runs=5))
    show("the demo", mill(EXAMPLES, options))
    show("sql", command(COMMAND, "sql", store, "FROM buckets", runs=5))
    show("status", command(COMMAND, "status", store, runs=5))
    shutil.rmtree(drops, ignore_errors=True)
    pages = iter(web_pages(options.data))
    for drop in range(150):
        write_drop(drops / f"{drop:03}", pages, 1, 10)
    show("150 drops", mill(drops, options))
    show("150 drops, nothing to do", command(COMMAND, "run", store, runs=3))
    shutil.rmtree(drops / "007")
    write_drop(drops / "007", pages, 1, 10)
    show("150 drops, one changed", command(COMMAND, "run", store))


if __name__ == "__main__":
    run_parts(__doc__, cleaning, whole, fastest_glue, small_work, scaling, books)
