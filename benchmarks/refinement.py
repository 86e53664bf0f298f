"""Measures the built-in refiner: quality on held-out hosts, harm, and speed against jusText.

python benchmarks/refinement.py ../shared/data [--folds DIR] [--check] [--edits FILE]
"""

import argparse
import html
import os
import random
import sysconfig
import time
from collections.abc import Callable, Sequence
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["POLARS_MAX_THREADS"] = "1"

import justext
import polars as pl
import torch

from ultrax_assets.programs.calls import KEEP_ALL, RemoveLines, call_sources, parse_call
from ultrax_assets.refiners.line_model import DEFAULT_STRICTNESS
from ultrax_assets.refiners.line_model.model import LineModel, shipped_model
from ultrax_assets.training.line_model.sources import (
    EXTRACTED,
    PAIRS,
    SNIPPETS,
    Row,
    read_rows,
    train_on_sources,
)
from ultrax_assets.training.word_scores import (
    FOLDS,
    WordScores,
    snippets_found,
    word_scores,
    words_kept,
)

STRICTNESSES = (0.0, 0.1, 0.25, DEFAULT_STRICTNESS, 0.75, 1.0)
Models = dict[int, LineModel]  # By the fold of hosts that each has not seen.


def refined(
    models: Models, rows: Sequence[Row], field: str, strictness: float = DEFAULT_STRICTNESS
) -> tuple[list[Row], list[str]]:
    """The rows that some model has not seen, and what that model makes of them."""
    chosen, texts = [], []
    for fold, model in models.items():
        unseen = [row for row in rows if row["fold"] == fold and row[field]]
        chosen += unseen
        texts += [result.text for result in model.refine([r[field] for r in unseen], strictness)]
    return chosen, texts


def pair_scores(models: Models, pairs: Sequence[Row], field: str, strictness: float) -> WordScores:
    rows, texts = refined(models, pairs, field, strictness)
    return word_scores(texts, [row["clean"] for row in rows])


def pair_cells(models: Models, pairs: Sequence[Row], strictness: float) -> list[str]:
    scores = [pair_scores(models, pairs, field, strictness) for field in ("raw", "extracted")]
    rows, texts = refined(models, pairs, "clean", strictness)
    kept = words_kept(texts, [row["clean"] for row in rows])
    return [*(" / ".join(f"{value:.3f}" for value in own) for own in scores), f"{kept:.2%}"]


def curve(models: Models, data: Path) -> None:
    pairs = read_rows(data, PAIRS)
    german = [row for row in read_rows(data, SNIPPETS) if row["lang"] == "de"]
    print("strictness | raw P / R / F1 | extracted P / R / F1 | clean kept | German kept / removed")
    for strictness in STRICTNESSES:
        rows, texts = refined(models, german, "text", strictness)
        keep, drop = (
            snippets_found(texts, [row[key] for row in rows]) / sum(len(row[key]) for row in rows)
            for key in ("must_keep", "must_drop")
        )
        cells = pair_cells(models, pairs, strictness)
        print(strictness, *cells, f"{keep:.3f} / {1 - drop:.3f}", sep=" | ")
    for kind in sorted({row["page_type"] for row in pairs}):
        own = [row for row in pairs if row["page_type"] == kind]
        print(kind, *pair_cells(models, own, DEFAULT_STRICTNESS), sep=" | ")


def harm(models: Models, data: Path) -> None:
    for name in EXTRACTED:
        rows, texts = refined(models, read_rows(data, name), "text")
        originals = [row["text"] for row in rows]
        changed = [(new, old) for new, old in zip(texts, originals, strict=True) if new != old]
        halved = sum(words_kept([new], [old]) <= 0.5 for new, old in changed)
        print(f"{name}: {len(changed)} of {len(rows)} edited, {halved} lost half", end=", ")
        print(f"{words_kept(texts, originals):.2%} of words kept")
    files = Path(sysconfig.get_path("stdlib")).rglob("*.py")
    code = [
        file.read_text("utf-8", "replace") for file in files if "site-packages" not in file.parts
    ]
    kept = words_kept([result.text for result in shipped_model().refine(code)], code)
    print(f"standard library: {kept:.3%} of the words of {len(code)} files kept")


def sampled_edits(models: Models, data: Path) -> str:
    """100 random calls on FineWeb for a judge to read, each with the lines that it removes."""
    edits = []
    for row in read_rows(data, EXTRACTED[0]):
        if model := models.get(row["fold"]):
            lines = row["text"].split("\n")
            for source in call_sources(model.refine([row["text"]])[0].program):
                call = parse_call(source)
                gone = lines[call.first - 1 : call.last] if isinstance(call, RemoveLines) else []
                if source != KEEP_ALL:
                    edits.append("\n  ".join([f"{row['id']}, {len(lines)} lines: {source}", *gone]))
    return "\n".join(random.Random(0).sample(edits, min(len(edits), 100))) + "\n"


def speed(texts: list[str]) -> None:
    """jusText reads HTML, so it gets each line as a paragraph. Building those is not timed."""
    pages = ["".join(f"<p>{html.escape(line)}</p>" for line in text.split("\n")) for text in texts]
    stoplist, series = justext.get_stoplist("English"), pl.Series(texts)
    paragraphs = [justext.justext(page, stoplist) for page in pages]

    def classify() -> None:
        for own in paragraphs:
            justext.core.classify_paragraphs(own, stoplist)
            justext.core.revise_paragraph_classification(own)

    def rate(work: Callable[[], object]) -> float:
        start = time.process_time()
        work()
        return series.str.len_bytes().sum() / 1e6 / (time.process_time() - start)

    ours = max(rate(lambda: shipped_model().programs(series)) for _ in range(3))
    peer = max(rate(lambda: [justext.justext(page, stoplist) for page in pages]) for _ in range(3))
    print(f"speed: {ours:.1f} MB/s, jusText {peer:.1f} MB/s: {ours / peer:.1f} x", end=" ")
    print(f"(jusText on paragraphs already parsed: {rate(classify):.1f} MB/s)")


def fold_model(folder: Path, data: Path, fold: int) -> LineModel:
    if not (path := folder / f"fold-{fold}.safetensors").exists():
        folder.mkdir(parents=True, exist_ok=True)
        train_on_sources(data, held_out=fold).save(path)
    return LineModel.load(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds pairs/ and web/")
    parser.add_argument("--folds", type=Path, help="cross-validate, and keep the models here")
    parser.add_argument("--check", action="store_true", help="also score the test set")
    parser.add_argument("--edits", type=Path, help="write 100 random edits on FineWeb here")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    models = {0: shipped_model()}
    if arguments.folds:
        models |= {n: fold_model(arguments.folds, arguments.data, n) for n in range(1, FOLDS)}
    curve(models, arguments.data)
    harm(models, arguments.data)
    speed([row["raw"] for row in read_rows(arguments.data, PAIRS)[::3]])
    if arguments.edits:
        arguments.edits.write_text(sampled_edits(models, arguments.data), encoding="utf-8")
    if arguments.check:
        pairs = read_rows(arguments.data, "pairs/scrapinghub")
        everywhere = dict.fromkeys(range(FOLDS), shipped_model())
        print("scrapinghub", *pair_cells(everywhere, pairs, DEFAULT_STRICTNESS), sep=" | ")


if __name__ == "__main__":
    main()
