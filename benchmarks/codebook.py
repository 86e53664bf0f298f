"""Times fitting and encoding against faiss, and compares the buckets, on real embeddings."""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from harness import Timing, blas_choices, in_new_process, read_rows, run_parts, show

from hermes_assets import Codebook, embed
from hermes_assets.quality import builtin
from hermes_assets.quantizer.measures import cosine_to_centroid
from hermes_assets.sampler.competition import measure_competition
from io_managers.digests import key_of
from io_managers.tables import CODE
from resources.compute.duck import connect

HELD_OUT = 20_000


def titles(options: argparse.Namespace) -> list[str]:
    """The distinct Stack Exchange titles, shuffled."""
    rows = read_rows(options.data / "topics" / "stackexchange_titles.jsonl.zst")
    texts = sorted({row["text"] for row in rows})
    return [texts[index] for index in np.random.default_rng(0).permutation(len(texts))]


def title_vectors(options: argparse.Namespace) -> Path:
    if not (file := options.work / "titles.npy").exists():
        np.save(file, embed(titles(options)))
    return file


def vectors_of(file: Path, rows: int, width: int = 384) -> np.ndarray:
    """Wider ones join real vectors end to end. Past the file's end they are joined anew."""
    real = np.load(file)
    if width == real.shape[1]:
        return real[:rows]
    wide, random = np.empty((rows, width), np.float32), np.random.default_rng(0)
    for block in np.array_split(wide, -(-rows // 8192)):
        parts = real[random.integers(len(real), size=(len(block), -(-width // real.shape[1])))]
        parts[:, 1:] *= 0.5
        block[:] = parts.reshape(len(block), -1)[:, :width]
        block /= np.linalg.norm(block, axis=1, keepdims=True)
    return wide


def at_its_best(prepare: Callable[[], Callable[[], Any]], runs: int = 3) -> Timing:
    timings = [in_new_process(prepare, runs, env) for env in blas_choices()]
    return min(timings, key=lambda timing: timing.seconds)


def kmeans_stages(vectors: np.ndarray, size: int = 256, stages: int = 3) -> Codebook:
    import faiss

    residual, centroids, width = vectors.copy(), [], vectors.shape[1]
    for _ in range(stages):
        (kmeans := faiss.Kmeans(width, size)).train(residual)
        centroids.append(kmeans.centroids)
        residual -= kmeans.centroids[kmeans.assign(residual)[1]]
    return without_transform(np.stack(centroids))


def faiss_quantizer(vectors: np.ndarray, size: int = 256) -> Codebook:
    import faiss

    quantizer = faiss.ResidualQuantizer(vectors.shape[1], 3, size.bit_length() - 1)
    quantizer.train(vectors)
    return without_transform(faiss.vector_to_array(quantizer.codebooks).reshape(3, size, -1))


def without_transform(centroids: np.ndarray) -> Codebook:
    width = centroids.shape[2]
    return Codebook(np.eye(width, dtype=np.float32), np.zeros(width, np.float32), centroids)


def faiss_encoder(book: Codebook, vectors: np.ndarray) -> np.ndarray:
    import faiss

    width = len(book.bias)
    transform, quantizer = (
        faiss.LinearTransform(width, width, True),
        faiss.ResidualQuantizer(width, 3, 8),
    )
    faiss.copy_array_to_vector(book.weight.ravel(), transform.A)
    faiss.copy_array_to_vector(book.bias, transform.b)
    faiss.copy_array_to_vector(book.centroids.ravel(), quantizer.codebooks)
    transform.is_trained = quantizer.is_trained = True
    quantizer.max_beam_size = quantizer.use_beam_LUT = 1
    quantizer.compute_codebook_tables()
    faiss.normalize_L2(h := transform.apply(vectors))
    return quantizer.compute_codes(h)


def unexplained(book: Codebook, vectors: np.ndarray) -> float:
    return book.errors(vectors, book.encode(vectors)).mean() / book.transform(vectors).var(0).sum()


def encode(options: argparse.Namespace) -> None:
    """Encode 150,000 vectors, 3 x 256"""
    file, rows = title_vectors(options), 150_000
    for width in (1024, 384):
        book = Codebook.fit(vectors_of(file, 12_000, width))

        def prepare(function: Callable[..., Any], width: int = width, book: Codebook = book) -> Any:
            function(book, (vectors := vectors_of(file, rows, width))[:1000])
            return partial(function, book, vectors)

        show(f"faiss, {width}-d", peer := at_its_best(partial(prepare, faiss_encoder)), rows)
        ours = in_new_process(partial(prepare, Codebook.encode), runs=5)
        same = (ours.result == peer.result).all(1).mean()
        show(f"corpusmill, {width}-d", ours, rows, peer, f"{same:.4%} the same")


def fit(options: argparse.Namespace) -> None:
    """Fit on 80,000 x 384, with the held-out error as a share of the variance"""
    file, default = title_vectors(options), None

    def prepare(function: Callable[..., Any]) -> Callable[[], Any]:
        import hermes_assets.quantizer.fitting  # noqa: F401  Imports are not timed.

        return partial(function, vectors_of(file, 80_000))

    for name, timing in {
        "faiss ResidualQuantizer": at_its_best(partial(prepare, faiss_quantizer), runs=1),
        "faiss k-means stages": at_its_best(partial(prepare, kmeans_stages), runs=1),
        "corpusmill": in_new_process(partial(prepare, Codebook.fit)),
    }.items():
        error = unexplained(timing.result, np.load(file)[-HELD_OUT:])
        show(name, timing, 0, default := default or timing, f"error {error:.4f}")


def large_fit(options: argparse.Namespace) -> None:
    """Fit on 1,160,000 x 1024"""
    file = title_vectors(options)
    timing = in_new_process(lambda: partial(Codebook.fit, vectors_of(file, 1_160_000, 1024)), 1)
    show("corpusmill", timing)


def buckets(options: argparse.Namespace) -> None:
    """L1 buckets of 20,000 held-out titles, judged in the embeddings' own space"""
    vectors = np.load(title_vectors(options))
    train, trained = vectors[:-HELD_OUT], np.arange(len(vectors)) < len(vectors) - HELD_OUT
    for size in (256, 32):
        for name, book in {
            "k-means": kmeans_stages(train, size),
            "plain RVQ": faiss_quantizer(train, size),
            "LST + RVQ": Codebook.fit(train, size),
        }.items():
            c1 = book.encode(vectors)[:, 0]
            shares = np.unique(c1[~trained], return_counts=True)[1] / HELD_OUT
            print(
                f"  {size} {name:<12}effective count {np.exp(-shares @ np.log(shares)):.2f}  "
                f"cosine {cosine_to_centroid(vectors, c1, trained, np.flatnonzero(~trained)):.4f}  "
                f"error {unexplained(book, vectors[~trained]):.4f}"
            )


def competition(options: argparse.Namespace) -> None:
    """Candidate competition among all the titles, by the built-in quality score"""
    vectors, texts = np.load(title_vectors(options)), titles(options)
    scored = pl.DataFrame({"doc_id": list(map(key_of, texts)), "quality": builtin.score(texts)})
    for size in (256, 32):
        codes = pl.DataFrame(Codebook.fit(vectors, size).encode(vectors), CODE, orient="row")
        with connect() as db:
            db.register("codes", scored.hstack(codes))
            db.execute("CREATE TABLE duplicates (doc_id TEXT)")
            db.register("buckets", codes.group_by("c1").agg(documents=pl.len(), level=pl.lit("L1")))
            print(f"  size {size}\n{measure_competition(db)}")


if __name__ == "__main__":
    run_parts(__doc__, encode, fit, buckets, competition, large_fit)
