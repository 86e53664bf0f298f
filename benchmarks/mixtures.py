"""Measures what mixtures draw, from the public web pages' files to the exports."""

import argparse
import json
import random
import shutil
import subprocess
import sysconfig
from pathlib import Path
from typing import Any

import bigrams
import numpy as np
import polars as pl
from harness import COMMAND, read_rows, run_parts

from corpusmill import Mill

PAPER = {"outer": "uniform", "level": "L12", "draw": "replacement"}
RULES: dict[str, dict[str, Any]] = {
    "random": {"keep_top": 1.0},
    "default": {},
    "quality": {**PAPER, "mass": "proportional", "keep_top": 0.3},
    "coverage": {**PAPER, "mass": "equal", "keep_top": 1.0},
    "doremi": {"outer": "doremi", "level": "L1", "keep_top": 1.0, "draw": "replacement"},
}
PROXY = {"size": "tiny", "tokens": 1_000_000, "seeds": 6}
EXAMPLES, UNSEEN, BUDGET = 100, 100, 250_000
TIMES = (1, 2, 4, 8, 16, 32)


def write_texts(path: Path, texts: Any) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
    return path


def web_store(options: argparse.Namespace, name: str) -> Mill:
    """A copy of a store of the web pages, each file a drop, with drops of its own."""
    base = options.work.resolve() / f"mixtures-{options.encoder}"
    own = base.with_name(f"{base.name}-{name}")
    if not base.exists():
        for file in (options.data / "web").glob("*.zst"):
            (folder := base / "drops" / file.name.split(".")[0]).mkdir(parents=True)
            shutil.copy(file, folder)
    Mill(base / "store").run(base / "drops", {"encoder.kind": options.encoder})
    if not own.exists():
        shutil.copytree(base, own)
    (mill := Mill(own / "store")).configure(settings={"drops": own / "drops"})
    return mill


def exported(mill: Mill, mixture: str) -> pl.DataFrame:
    return pl.read_parquet(max((mill.store.root / "exports" / mixture).iterdir()) / "parquet")


def default(options: argparse.Namespace) -> None:
    """The default mixture, with code and 63 languages added after the fit"""
    mill = web_store(options, "default")
    drops, library = mill.store.root.parent / "drops", Path(sysconfig.get_path("stdlib"))
    files = [file for file in sorted(library.glob("[a-r]*/*.py")) if file.stat().st_size > 500]
    write_texts(drops / "code" / "a.jsonl", (file.read_text("utf-8") for file in files))
    articles = pl.DataFrame(read_rows(options.data / "labels" / "udhr.jsonl.zst"))
    pages = articles.group_by("language", pl.int_range(pl.len()) // 6, maintain_order=True)
    write_texts(drops / "udhr" / "a.jsonl", pages.agg(pl.col("text").str.join("\n"))["text"])
    mill.run()
    corpus = mill.sql("SELECT * EXCLUDE (text) FROM corpus WHERE duplicate_of IS NULL")
    drawn = corpus.join(exported(mill, "default"), "doc_id", "semi")
    print(f"  median length: {drawn['tokens'].median() / corpus['tokens'].median():.2f} x")
    for facet in ("kind", "language"):
        sizes = (
            rows.group_by(facet).agg(pl.len(), pl.col("tokens").sum()) for rows in (corpus, drawn)
        )
        both = next(sizes).join(next(sizes), facet, "left", nulls_equal=True).fill_null(0)
        ratio = pl.col("tokens_right") / pl.col("tokens") / drawn["tokens"].sum()
        both = both.with_columns(ratio=ratio * corpus["tokens"].sum())
        for least in (1, 5, 20):
            ratios = both.filter(pl.col("len") >= least)["ratio"]
            print(
                f"  {facet}s of {least} documents or more: {ratios.is_between(1 / 1.5, 1.5).sum()} "
                f"of {len(ratios)} within 1.5 x; {ratios.min():.2f} to {ratios.max():.2f}"
            )
    junk = corpus.group_by("c1").agg(pl.col("quality").mean()).bottom_k(5, by="quality")
    for c1 in junk["c1"]:
        before, after = (
            r.filter(c1=c1)["tokens"].sum() / r["tokens"].sum() for r in (corpus, drawn)
        )
        print(f"  low-scored bucket {c1}: {after / before:.2f} x its share")


def proxies(options: argparse.Namespace) -> None:
    """Small models trained on 2M-token mixtures, scored on news articles from outside"""
    mill = web_store(options, "proxies")
    articles = (row["clean"] for row in read_rows(options.data / "pairs" / "scrapinghub.jsonl.zst"))
    outside = write_texts(mill.store.root.parent / "articles.jsonl", articles)
    mixtures = {name: {"tokens": "2M", **rules} for name, rules in RULES.items()}
    mill.configure(settings={"mixtures": mixtures, "proxy": PROXY})
    evaluate = [COMMAND, "evaluate", f"--store={mill.store.root}", f"--on={outside}"]
    subprocess.run([*evaluate, "random", "default", "--set=proxy.compare_raw=false"], check=True)
    subprocess.run([*evaluate, "random", "--set=proxy.compare_raw=true"], check=True)
    subprocess.run([*evaluate, "--set=proxy.compare_raw=false"], check=True)


def doremi(options: argparse.Namespace) -> None:
    """DoReMi at its default size, with drops of noise and of trivial text in the fit"""
    mill, chance = web_store(options, "doremi"), random.Random(1)
    planted = {
        "noise": lambda: "".join(chance.choices([*map(chr, range(33, 127)), *" " * 15], k=2000)),
        "trivial": lambda: " ".join(
            chance.choices(["la la la", "tra la", "la"], [30, 1, 9], k=300)
        ),
    }
    for name, make in planted.items():
        texts = [make() for _ in range(80)]
        write_texts(mill.store.root.parent / "drops" / name / "a.jsonl", texts)
    mill.refit("codebook", settings={"set_aside.near_duplicates": False})
    mill.run(until="doremi_weights")
    weights = """
        SELECT c1, count(*) AS documents, mode(drop_name) AS mostly,
            avg((drop_name IN ('noise', 'trivial'))::INT) AS planted,
            l1_weight * (SELECT count(*) FROM doremi) AS times_uniform
        FROM corpus JOIN doremi USING (c1) GROUP BY c1, l1_weight
    """
    print(
        (rows := mill.sql(weights)).filter(pl.col("planted") > 0), rows["times_uniform"].describe()
    )


def by_example(options: argparse.Namespace) -> None:
    """`like` against DSIR and random draws: 100 examples of a topic, 250k tokens, bigram loss"""
    mill = web_store(options, "like")
    folder, rows = (
        mill.store.root.parent,
        read_rows(options.data / "web" / "weborganizer_dclm.jsonl.zst"),
    )
    pages = pl.DataFrame(rows).sample(fraction=1, shuffle=True, seed=0)
    topics = sorted(pages["topic"].unique())[::3]
    aside = pages.filter(pl.col("topic").is_in(topics)).group_by("topic").head(EXAMPLES + UNSEEN)
    (folder / "aside.txt").write_text("\n".join(aside["id"]))
    common = {"tokens": BUDGET, "fields": ["topic"]}
    mixtures = {"all": {**common, "tokens": "100%", "keep_top": 1.0}}
    for number, topic in enumerate(topics):
        file = write_texts(folder / f"{number}.jsonl", aside.filter(topic=topic)["text"][:EXAMPLES])
        for closeness in ("auto", "codes"):
            mixtures[f"{closeness}{number}"] = {**common, "like": file, "closeness": closeness}
    mill.run(settings={"mixtures": mixtures, "set_aside.exclude": folder / "aside.txt"})
    corpus, results = exported(mill, "all"), []  # An export's start is a random draw.
    weights = dsir_weights(options, folder, corpus, len(topics))
    for number, topic in enumerate(topics):
        unseen = bigrams.pairs(aside.filter(topic=topic)["text"][EXAMPLES:])
        curve = [bigrams.loss(first(corpus, BUDGET * times)["text"], unseen) for times in TIMES]
        noise = np.random.default_rng(number).gumbel(size=len(corpus))
        for name, drawn in {
            "like": exported(mill, f"auto{number}"),
            "like, by codes alone": exported(mill, f"codes{number}"),
            "DSIR": first(corpus[np.argsort(-weights[number] - noise)], BUDGET),
            "all on topic": first(corpus.filter(topic=topic), BUDGET),
            "random": first(corpus, BUDGET),
        }.items():
            loss = bigrams.loss(drawn["text"], unseen)
            times = 2 ** np.interp(-loss, np.negative(curve), np.log2(TIMES))
            on_topic = (drawn["topic"] == topic).sum() / len(drawn)
            results.append({"draw": name, "loss": loss, "times": times, "on topic": on_topic})
            print(f"  {topic}: {results[-1]}")
    print(pl.DataFrame(results).group_by("draw", maintain_order=True).mean())


def first(rows: pl.DataFrame, tokens: int) -> pl.DataFrame:
    return rows.filter(pl.col("tokens").cum_sum() <= tokens)


def dsir_weights(
    options: argparse.Namespace, folder: Path, corpus: pl.DataFrame, count: int
) -> Any:
    raw, script = (
        write_texts(folder / "raw.jsonl", corpus["text"]),
        Path(__file__).with_name("peer_dsir.py"),
    )
    examples = [folder / f"{number}.jsonl" for number in range(count)]
    subprocess.run([options.peers, script, folder / "dsir.npy", raw, *examples], check=True)
    return np.load(folder / "dsir.npy")


def phrases(options: argparse.Namespace) -> None:
    """What `topics` matches, against WebOrganizer's labels"""
    mill = web_store(options, "topics")
    labels = {"medicine": "Health", "sport": "Sports & Fitness", "cooking": "Food & Dining"}
    labels |= {"religion": "Religion", "travel": "Travel", "video games": "Games"}
    common = {"where": "drop_name = 'weborganizer_dclm'", "fields": ["topic"]}
    whole = {**common, "tokens": "100%", "keep_top": 1.0}
    mixtures = {"all": whole, "plain": common, "more": {**common, "topics": {"medicine": 3}}}
    for closeness in ("vectors", "codes"):
        mixtures[closeness] = {**whole, "topics": dict.fromkeys(labels, 0), "closeness": closeness}
    mill.run(settings={"mixtures": mixtures})
    for closeness in ("vectors", "codes"):
        matched = exported(mill, "all").join(exported(mill, closeness), "doc_id", "anti")
        right = matched["topic"].is_in(list(labels.values())).sum()
        labelled = exported(mill, "all")["topic"].is_in(list(labels.values())).sum()
        print(
            f"  by {closeness}: precision {right / len(matched):.2f}, recall {right / labelled:.2f}"
        )
    for name in ("plain", "more"):
        rows = exported(mill, name)
        share = rows.filter(topic="Health")["tokens"].sum() / rows["tokens"].sum()
        print(f"  {name}: {share:.1%} Health")


if __name__ == "__main__":
    run_parts(__doc__, default, phrases, by_example, doremi, proxies)
