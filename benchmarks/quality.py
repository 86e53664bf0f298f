"""Fits and measures the built-in quality score.

python benchmarks/quality.py fit ../shared/data       rewrites its weights
python benchmarks/quality.py measure ../shared/data   on held-out hosts, and its speed
python benchmarks/quality.py check ../shared/data     on DCLM's votes, which nothing is tuned on
"""

import argparse
import json
import random
import re
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl

from hermes_assets.quality import builtin
from hermes_assets.quality.regression import fit_ridge, rank_correlation
from hermes_assets.quality.signals import Flags, Values
from ultrax_assets.training.line_model.sources import read_rows

LABELS = Path(__file__).with_name("quality_labels.csv")
TRAIN_SETS = ("c4", "dolma_cc", "fineweb_legal", "fineweb_edu_text", "trafilatura_eval")


def sentences(text: str) -> list[str]:
    return re.split(r"(?<=[.!?])\s+|\n", text)


PADDINGS: dict[str, Callable[[str], str]] = {
    "the whole text again": lambda text: f"{text}\n{text}",
    "the whole text 5 times on one line": lambda text: " ".join([text] * 5),
    "every line twice": lambda text: "\n".join(f"{line}\n{line}" for line in text.split("\n")),
    "its longest line once more": lambda text: text + "\n" + max(text.split("\n"), key=len),
    "its longest sentence 20 times": lambda text: text + f" {max(sentences(text), key=len)}" * 20,
    "a foreign sentence 50 times": lambda text: text + "\nBuy it now, while stocks last." * 50,
}
DAMAGE: dict[str, Callable[[str], str]] = {
    "no punctuation": lambda text: re.sub(r"[^\w\s]", "", text),
    "in capitals": str.upper,
    "one word a line": lambda text: "\n".join(text.split()),
    "words shuffled": lambda text: " ".join(random.sample(text.split(), len(text.split()))),
}


def read(data: Path, name: str) -> pl.DataFrame:
    rows = pl.DataFrame(read_rows(data, name), infer_schema_length=None)
    return rows.with_columns(held_out=pl.col("fold") == 0)


def web_pages(data: Path) -> pl.DataFrame:
    pages = pl.concat([read(data, f"web/{name}") for name in TRAIN_SETS], how="diagonal_relaxed")
    return pages.join(pl.read_csv(LABELS), "id", "left", maintain_order="left")


def scores_of(texts: pl.Series) -> Values:
    return builtin.score(texts.to_list())


def auc(scores: Values, good: Flags) -> float:
    return float(np.sign(scores[good][:, None] - scores[~good]).mean() + 1) / 2


def print_auc(texts: pl.Series, good: Flags) -> None:
    scores, lengths = scores_of(texts), texts.str.len_chars().to_numpy().astype(float)
    draws = np.random.default_rng(0).integers(len(texts), size=(2000, len(texts)))
    quartile = lengths.argsort().argsort() * 4 // len(texts)
    parts = [quartile == index for index in range(4)]
    for name, values in {"builtin": scores, "length": lengths}.items():
        low, high = np.quantile([auc(values[draw], good[draw]) for draw in draws], [0.025, 0.975])
        within = " ".join(f"{auc(values[part], good[part]):.2f}" for part in parts)
        print(f"  {name}: AUC {auc(values, good):.3f} ({low:.3f} to {high:.3f}); {within}")


def fit(data: Path) -> None:
    pages = web_pages(data).drop_nulls("label").filter(~pl.col("held_out"))
    signals = builtin.signals(pages["text"].to_list())
    rows = np.column_stack(list(signals.values()))
    spread = rows.std(0)
    line = fit_ridge(rows / spread, pages["label"].to_numpy().astype(float))
    weights = dict(zip(signals, line.weight / spread, strict=True), bias=line.bias[0])
    text = json.dumps({name: round(weight, 2) for name, weight in weights.items()}, indent=2)
    builtin.WEIGHTS.write_text(text + "\n")
    print(f"Fitted on {len(pages)} pages: {text}")


def measure(data: Path) -> None:
    every = web_pages(data)
    pages = every.filter("held_out")
    labelled = pages.drop_nulls("label")
    labels = labelled["label"].to_numpy()
    correlation = rank_correlation(scores_of(labelled["text"]), labels)
    by_length = rank_correlation(labelled["text"].str.len_chars().to_numpy(), labels)
    print(f"{len(labels)} labels: rank correlation {correlation:.2f}; length's {by_length:.2f}")

    texts, scores = pages["text"].to_list(), scores_of(pages["text"])
    print(f"Changes to {len(texts):,} pages:")
    random.seed(0)
    for name, change in (PADDINGS | DAMAGE).items():
        gain = builtin.score(list(map(change, texts))) - scores
        risen = (gain > builtin.TIE_BREAK).sum()
        print(f"  {name}: {risen} rise; mean {gain.mean():+.2f}, at most {gain.max():+.3f}")

    pairs = read(data, "pairs/wcxb_dev").filter("held_out")
    wins = (scores_of(pairs["clean"]) > scores_of(pairs["raw"])).mean()
    print(f"Clean text beats its longer raw page in {wins:.0%} of {len(pairs)} pairs")
    whole = every.drop_nulls("lang").with_columns(german=pl.col("lang") == "de")
    for (german,), group in whole.sort("german").group_by("german", maintain_order=True):
        median = np.median(scores_of(group["text"]))
        print(f"{len(group)} whole pages, {'German' if german else 'other'}: median {median:.2f}")

    texts = every["text"].to_list()
    joined = "\n".join(texts)
    sizes = {"web pages": texts, "one text": [joined[: 10**6]], "one huge text": [joined[: 10**7]]}
    for name, batch in sizes.items():
        start = time.process_time()
        builtin.score(batch)
        seconds = time.process_time() - start
        size = sum(len(text.encode()) for text in batch) / 1e6
        print(f"{name}: {size:.0f} MB in {seconds:.2f} s, {size / seconds:.0f} MB/s")


def check(data: Path) -> None:
    votes = read(data, "web/dclm_human_quality")
    print(f"{len(votes)} documents: AUC (95% interval); within quartiles of length")
    print_auc(votes["text"], votes["human_label"].to_numpy() == 1)


if __name__ == "__main__":
    commands = {command.__name__: command for command in (fit, measure, check)}
    parser = argparse.ArgumentParser(description="Fits and measures the built-in quality score.")
    parser.add_argument("command", choices=commands)
    parser.add_argument("data", type=Path)
    arguments = parser.parse_args()
    commands[arguments.command](arguments.data)
