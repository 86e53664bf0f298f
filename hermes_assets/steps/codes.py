"""codes: each document's (c1, c2, c3) under the frozen codebook, with what the sampler needs."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import polars as pl
from numpy.typing import NDArray

from hermes_assets.quantizer import Codebook
from hermes_assets.quantizer.vectors import to_matrix
from hermes_assets.steps import codebook
from hermes_assets.steps.embeddings import embed_as_stored
from io_managers.records import EDITION, Node, Notes, Output, Shard, Version
from io_managers.store import Store
from io_managers.tables import C1, C2, C3, CODE, DOC_ID, QUALITY, TEXT_HASH, TOKENS, Column, Table
from resources.compute.pieces import Compute
from resources.models.frozen import model_id
from resources.steps.asset import Asset, Finding, Previews, Step
from resources.steps.context import Context
from resources.steps.previews import first_rows
from resources.steps.shards import Counts, ShardWork, map_shards

CODES = Table(
    "codes",
    DOC_ID,
    C1,
    C2,
    C3,
    Column("error", pl.Float32, "Squared distance from its vector to the sum of its codewords"),
    QUALITY,
    TOKENS,
    TEXT_HASH,
)
VIEW = """
    SELECT doc_id, c1, c2, c3, quality, duplicate_of, tokens, error
    FROM stored.codes LEFT JOIN stored.duplicates USING (doc_id)
"""
CHECKED_SHARDS, CHECKED_ROWS = 4, 256
TIE = 1e-5
RECIPE = {EDITION: 2}
READS = {
    "embeddings": ["doc_id", "text_hash", "vector"],
    "scores": ["doc_id", "quality"],
    "refined": ["doc_id", "tokens"],
}


def _build(compute: Compute, node: Node, inputs: list[Version]) -> Output:
    (fitted,) = compute.store.ancestors(inputs, "codebook")
    book = codebook.load(compute.store, fitted)
    work = ShardWork(CODES, READS, partial(_encode_shard, book), needs="cores")
    output = map_shards(RECIPE | {"codebook": model_id(fitted)}, work, compute, node, inputs)
    output.notes = Notes(codebook=model_id(fitted))
    return output


def _encode_shard(
    book: Codebook, embeddings: pl.DataFrame, scores: pl.DataFrame, refined: pl.DataFrame
) -> tuple[pl.DataFrame, Counts]:
    codes = np.zeros((len(embeddings), len(CODE)), np.int32)
    errors = np.zeros(len(embeddings), np.float32)
    if len(embeddings):
        vectors = to_matrix(embeddings, len(book.bias))
        codes[:, : len(book.centroids)] = book.encode(vectors)
        errors = book.errors(vectors, codes)
    frame = embeddings.hstack(pl.DataFrame(codes, CODE, orient="row")).with_columns(error=errors)
    for other in (scores, refined):
        frame = frame.join(other, on="doc_id", maintain_order="left")
    return frame, {}


def encode(context: Context, fitted: Version, texts: Sequence[str]) -> NDArray[np.int64]:
    return codebook.load(context.store, fitted).encode(embed_as_stored(context, texts))


def _preview(store: Store, version: Version) -> Previews:
    return {"first codes": first_rows(store, version.tables.get("codes", []))}


def miscoded(
    store: Store, book: Codebook, embedded: Shard, coded: Shard, rows: int | None
) -> list[str]:
    """The documents among a shard's first `rows` whose code a plain search does not confirm."""
    codes = store.read(coded, rows=rows)
    residual = book.transform(to_matrix(store.read(embedded, ["doc_id", "vector"], rows)))
    wrong = np.zeros(len(codes), bool)
    for words, name in zip(book.centroids, CODE, strict=False):
        picks = codes[name].to_numpy()
        distances = (words**2).sum(1) - 2 * residual @ words.T
        wrong |= distances[np.arange(len(picks)), picks] > distances.min(1) + TIE
        residual = residual - words[picks]
    return codes["doc_id"].filter(wrong).to_list()


def codes_match_codebook(store: Store, version: Version) -> Finding:
    """A sample of the codes is what a plain search of the published codebook gives."""
    (fitted,) = store.ancestors([version], "codebook")
    book = codebook.load(store, fitted)
    pairs = zip(store.shards([version], "embeddings"), version.tables.get("codes", []), strict=True)
    offenders = [
        doc_id
        for pair in [pair for pair in pairs if pair[1].rows][:CHECKED_SHARDS]
        for doc_id in miscoded(store, book, *pair, CHECKED_ROWS)
    ]
    message = f"{len(offenders)} sampled codes disagree with codebook {model_id(fitted)}."
    return Finding(not offenders, message, offenders)


ASSET = Asset(
    "codes",
    "codes",
    "drop",
    "One row per document that refinement left: its coarse-to-fine code (c1, c2, c3).",
    lambda *_: Step(RECIPE, _build),
    (CODES,),
    deps=("quality_scores", "codebook"),
    views={"codes": VIEW},
    preview=_preview,
    checks=(codes_match_codebook,),
)
