"""codes: each document's (c1, c2, c3) under the frozen codebook, with what the sampler needs."""

from functools import partial

import numpy as np
import polars as pl

from hermes_assets.quantizer import Codebook
from hermes_assets.steps import codebook
from hermes_assets.steps.embeddings import to_matrix
from io_managers.records import Node, Output, Version
from io_managers.schemas import CODE
from resources.compute.pieces import Compute
from resources.models.frozen import model_id
from resources.steps.shards import Counts, ShardWork, Step, map_shards

RECIPE = {"code": 2}
READS = {
    "embeddings": ["doc_id", "text_hash", "vector"],
    "scores": ["doc_id", "quality"],
    "refined": ["doc_id", "tokens"],
}


def step() -> Step:
    return Step(RECIPE, _build)


def _build(compute: Compute, node: Node, inputs: list[Version]) -> Output:
    (fitted,) = compute.store.ancestors(inputs, "codebook")
    book, notes = codebook.load(compute.store, fitted), {"codebook": model_id(fitted)}
    work = ShardWork("codes", READS, partial(_encode_shard, book), needs="cores")
    output = map_shards({**RECIPE, **notes}, work, compute, node, inputs)
    output.notes = notes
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
