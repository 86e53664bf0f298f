"""Times the transformer and its student against sentence-transformers, on web pages."""

import argparse
import random
import shutil
import sysconfig
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import faiss
import numpy as np
import polars as pl
from harness import (
    COMMAND,
    command,
    in_new_process,
    labelled_halves,
    read_rows,
    run_parts,
    show,
    web_pages,
)
from sklearn.metrics import adjusted_mutual_info_score

from hermes_assets import embed
from hermes_assets.encoder.settings import DEFAULT_MODEL
from hermes_assets.encoder.student import Student
from io_managers.records import Node
from io_managers.store import Store
from resources.models.batches import best_device, has_bfloat16
from resources.models.frozen import thaw

PAGES, LATE = 400, 120


def peer(texts: Sequence[str], dtype: str = "float32") -> Callable[[], Any]:
    from sentence_transformers import SentenceTransformer

    model = SentenceTransformer(DEFAULT_MODEL, model_kwargs={"dtype": dtype})
    model.encode(texts[:8])
    return partial(model.encode, texts)


def ours(texts: Sequence[str]) -> Callable[[], Any]:
    embed(texts[:8])
    return partial(embed, texts)


def transformer(options: argparse.Namespace) -> None:
    """Embed web pages, MiniLM, 256 tokens"""
    texts = random.Random(0).sample(web_pages(options.data), PAGES)
    show("sentence-transformers", default := in_new_process(partial(peer, texts)), PAGES)
    rivals = {"corpusmill": partial(ours, texts)}
    if has_bfloat16(best_device()):  # Emulated, it is far slower.
        rivals["sentence-transformers, bfloat16"] = partial(peer, texts, "bfloat16")
    for name, prepare in rivals.items():
        timing = in_new_process(prepare)
        cosine = (timing.result * default.result).sum(1) / np.linalg.norm(timing.result, axis=1)
        show(name, timing, PAGES, default, f"cosine {cosine.mean():.5f}")


def distilled(options: argparse.Namespace) -> None:
    """Embed with the distilled encoder, fitted on one half of the pages and judged on the other"""
    fitting, judged = labelled_halves(options.data)
    source, store = options.work / "half.parquet", Store(options.work / "student")
    shutil.rmtree(store.root, ignore_errors=True)
    fitting.write_parquet(source)
    settings = ["--set=encoder.kind=distilled", "--set=refiner.kind=none", "--until=encoder_model"]
    show("fitting", command(COMMAND, "run", source, "--store", store.root, *settings))

    def student() -> Callable[[], Any]:
        model = Student.from_bytes(thaw(store, store.published(Node("encoder_model"))))
        return partial(model.embed, judged["text"])

    def topic_structure(vectors: np.ndarray) -> float:
        scores = []
        for seed in range(5):
            kmeans = faiss.Kmeans(vectors.shape[1], 256, seed=seed, min_points_per_centroid=1)
            kmeans.train(vectors)
            scores.append(adjusted_mutual_info_score(judged["topic"], kmeans.assign(vectors)[1]))
        return float(np.mean(scores))

    default = in_new_process(partial(peer, judged["text"][:PAGES].to_list()), runs=1)
    default = default._replace(seconds=default.seconds * len(judged) / PAGES)
    if not (kept := options.work / "judged.npy").exists():
        np.save(kept, embed(judged["text"]))
    teachers = topic_structure(np.load(kept))
    show("sentence-transformers, from a sample", default, len(judged), None, f"AMI {teachers:.3f}")
    ami = topic_structure((timing := in_new_process(student)).result)
    show("corpusmill", timing, len(judged), default, f"AMI {ami:.3f}, {ami / teachers:.1%} of it")

    model = Student.from_bytes(thaw(store, store.published(Node("encoder_model"))))
    code = sorted(Path(sysconfig.get_path("stdlib")).glob("*/*.py"))
    pages = read_rows(options.data / "web" / "trafilatura_eval.jsonl.zst")
    for name, texts in {
        "English pages": judged["text"][:LATE].to_list(),
        "Python files": [text for f in code if len(text := f.read_text("latin-1")) > 500][:LATE],
        "German pages": [row["text"] for row in pages if row["lang"] == "de"][-LATE:],
    }.items():
        own, taught = (v - v.mean(0) for v in (model.embed(pl.Series(texts)), embed(texts)))
        nearest = (own @ (taught / np.linalg.norm(taught, axis=1, keepdims=True)).T).argmax(1)
        print(f"  {name}: {(nearest == np.arange(LATE)).mean():.0%} are nearest their teacher's")


if __name__ == "__main__":
    run_parts(__doc__, transformer, distilled)
