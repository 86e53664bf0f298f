"""embeddings: one vector for each document that refinement left."""

from collections.abc import Callable
from functools import lru_cache, partial

import polars as pl

from hermes_assets.encoder import column
from hermes_assets.encoder.settings import EncoderSettings
from hermes_assets.encoder.student import Student
from hermes_assets.encoder.transformer import Transformer
from hermes_assets.quantizer.vectors import Floats
from io_managers.digests import digest
from io_managers.errors import MillError
from io_managers.records import Node, Output, Recipe, Shard, Version
from io_managers.store import Store
from resources.compute.pieces import Compute
from resources.models.frozen import model_id, thaw
from resources.progress import advising
from resources.steps.shards import Counts, ShardWork, Step, map_shards

READS = {"refined": ["doc_id", "text", "text_hash", "outcome"]}
SPOT_CHECKS = 32
ADVICE = (
    'Embedding will take over an hour. encoder.kind = "distilled" is many times faster; choose it '
    "with `corpusmill refit --set encoder.kind=distilled`."
)

Backlog = Callable[[Node], float]
"""How many times a drop's size is still to be embedded."""


def step(settings: EncoderSettings, store: Store, threads: int | None, backlog: Backlog) -> Step:
    if settings.kind == "column" and settings.column:
        return column.step(settings.column)
    model = Transformer.find(settings, store, threads)
    recipe, about = {"code": 1, "encoder": model.recipe}, {"model_name": model.model.name}
    if settings.kind == "distilled":
        return Step(recipe, partial(_by_student, model, recipe), ("encoder_model",), about)
    return Step(recipe, partial(_by_transformer, model, recipe, backlog), about=about)


def to_matrix(embeddings: pl.DataFrame, width: int | None = None) -> Floats:
    """The `vector` column of a frame that has rows, as (n, d)."""
    vectors = embeddings["vector"]
    width = width or len(vectors[0])
    for doc_id, vector in embeddings.filter(vectors.list.len() != width)["doc_id", "vector"].rows():
        raise MillError(f"The vector of {doc_id} has {len(vector)} numbers, and others {width}.")
    return vectors.list.to_array(width).to_numpy()


def _by_transformer(
    model: Transformer,
    recipe: Recipe,
    backlog: Backlog,
    compute: Compute,
    node: Node,
    inputs: list[Version],
) -> Output:
    embed = partial(_embed_shard, model.embed)
    work = ShardWork("embeddings", READS, embed, needs="gpu", identity=_texts_identity)
    with advising(ADVICE, partial(backlog, node)):
        return map_shards(recipe, work, compute, node, inputs)


def _by_student(
    teacher: Transformer, recipe: Recipe, compute: Compute, node: Node, inputs: list[Version]
) -> Output:
    """The teacher embeds a few documents too, to show whether the student suits this drop."""
    store = compute.store
    (fitted,) = store.ancestors(inputs, "encoder_model")
    notes = {"encoder_model": model_id(fitted)}
    embed = partial(_embed_shard, partial(_ask_student, store, fitted))
    work = ShardWork("embeddings", READS, embed, identity=_texts_identity)
    output = map_shards(recipe | notes, work, compute, node, inputs)
    output.notes = dict(notes)
    if output.rows("embeddings"):
        shards = store.shards(inputs, "refined")
        pairs = zip(shards, output.tables["embeddings"], strict=True)
        spread = sorted((pair for pair in pairs if pair[1].rows), key=lambda p: p[0].checksum)
        # The student's sample holds the smallest hashes.
        spots = pl.concat(
            _left(store.read(shard, READS["refined"])).top_k(SPOT_CHECKS, by="text_hash")
            for shard, _ in spread[:8]
        ).top_k(SPOT_CHECKS, by="text_hash")
        agreement = _student(store, fitted).agreement(spots["text"], teacher.embed(spots))
        output.notes["agreement_ratio"] = agreement / max(fitted.notes["agreement"], 1e-6)
    return output


def _ask_student(store: Store, fitted: Version, documents: pl.DataFrame) -> Floats:
    return _student(store, fitted).embed(documents["text"])


def _student(store: Store, fitted: Version) -> Student:
    return _parse(thaw(store, fitted))


_parse = lru_cache(maxsize=1)(Student.from_bytes)


def _left(refined: pl.DataFrame) -> pl.DataFrame:
    return refined.filter(pl.col("outcome") != "removed")


def _embed_shard(
    embed: Callable[[pl.DataFrame], Floats], refined: pl.DataFrame
) -> tuple[pl.DataFrame, Counts]:
    left = _left(refined)
    distinct = left.unique("text_hash", keep="first", maintain_order=True)
    found = distinct.select("text_hash", vector=pl.Series(embed(distinct)))
    return left.join(found, on="text_hash", maintain_order="left"), {}


def _texts_identity(store: Store, shard: Shard) -> str:
    """Leaves out token counts, so that another tokenizer does not embed the corpus again."""
    rows = store.read(shard, ["doc_id", "text_hash"]).iter_rows()
    return digest(b"".join(doc_id.encode() + text_hash for doc_id, text_hash in rows)).hex()
