"""embeddings: one vector for each document that refinement left."""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache, partial

import polars as pl

from hermes_assets.encoder import column
from hermes_assets.encoder.choice import encoder_settings, settled
from hermes_assets.encoder.settings import ENCODER
from hermes_assets.encoder.student import Student, StudentNotes
from hermes_assets.encoder.transformer import Transformer
from hermes_assets.quantizer.vectors import Floats
from io_managers.digests import digest
from io_managers.errors import SettingsError
from io_managers.records import EDITION, Node, Notes, Output, Recipe, Shard, Version
from io_managers.store import Store
from io_managers.tables import DOC_ID, TEXT_HASH, Column, Table
from resources.compute.pieces import Compute
from resources.models.frozen import model_id, thaw
from resources.progress import advising
from resources.steps.asset import Asset, Previews, Step
from resources.steps.context import Context
from resources.steps.shards import Counts, ShardWork, map_shards, shard_step

READS = {"refined": ["doc_id", "text", "text_hash", "outcome"]}
SPOT_CHECKS = 32
ADVICE = (
    'Embedding will take over an hour. encoder.kind = "distilled" is many times faster; choose it '
    "with `corpusmill refit --set encoder.kind=distilled`."
)

EMBEDDINGS = Table(
    "embeddings",
    DOC_ID,
    TEXT_HASH,
    Column("vector", pl.List(pl.Float32), "Its embedding, of unit length"),
)


class EmbeddingNotes(Notes):
    encoder_model: str | None = None
    agreement_ratio: float | None = None


def _step(context: Context, partition: str) -> Step:
    step = _of_its_kind(context)
    return step._replace(build=partial(settled, context, step.build))


def _of_its_kind(context: Context) -> Step:
    settings = encoder_settings(context)
    if settings.kind == "column" and settings.column:
        work = ShardWork(EMBEDDINGS, column.READS, partial(column.read_vectors, settings.column))
        encoder = {"kind": "column", "column": settings.column}
        return shard_step({EDITION: 1, "encoder": encoder}, work)
    model = Transformer.find(context)
    recipe, about = {EDITION: 1, "encoder": model.recipe}, {"model_name": model.model.name}
    if settings.kind == "distilled":
        return Step(recipe, partial(_by_student, model, recipe), about)
    return Step(recipe, partial(_by_transformer, model, recipe, context), about)


def encoder_recipe(context: Context) -> Recipe:
    """What a model that is fitted on vectors is tied to. A student may be new in this run."""
    encoder: Recipe = context.once(_step, "").recipe["encoder"]
    student = _is_distilled(context, "") and context.store.published(Node("encoder_model"))
    return encoder | {"student": model_id(student)} if student else encoder


def embed_as_stored(context: Context, texts: Sequence[str]) -> Floats:
    """The vectors that documents with these refined texts would get."""
    if context[ENCODER].kind == "column":
        raise SettingsError("This store takes its vectors from a column, so it cannot embed text.")
    documents = pl.DataFrame({"text": texts}, {"text": pl.String}).with_row_index("doc_id")
    student = _is_distilled(context, "") and context.store.published(Node("encoder_model"))
    if student:
        return _ask_student(context.store, student, documents)
    return Transformer.find(context).embed(documents)


def _is_distilled(context: Context, partition: str) -> bool:
    return encoder_settings(context).kind == "distilled"


def _backlog(context: Context, node: Node) -> float:
    """How many times a drop's size is still to be embedded."""
    sizes = {key: sum(file.size for file in drop.files) for key, drop in context.drops.items()}
    embedded = {done.partition for done in context.store.nodes("published", node.asset)}
    waiting = sum(sizes[key] for key in sizes.keys() - embedded - {node.partition})
    return 1 + waiting / (sizes.get(node.partition) or math.inf)


def _by_transformer(
    model: Transformer,
    recipe: Recipe,
    context: Context,
    compute: Compute,
    node: Node,
    inputs: list[Version],
) -> Output:
    embed = partial(_embed_shard, model.embed)
    work = ShardWork(EMBEDDINGS, READS, embed, needs="gpu", identity=_texts_identity)
    with advising(ADVICE, partial(_backlog, context, node)):
        return map_shards(recipe, work, compute, node, inputs)


def _by_student(
    teacher: Transformer, recipe: Recipe, compute: Compute, node: Node, inputs: list[Version]
) -> Output:
    """The teacher embeds a few documents too, to show whether the student suits this drop."""
    store = compute.store
    (fitted,) = store.ancestors(inputs, "encoder_model")
    embed = partial(_embed_shard, partial(_ask_student, store, fitted))
    work = ShardWork(EMBEDDINGS, READS, embed, identity=_texts_identity)
    output = map_shards(recipe | {"encoder_model": model_id(fitted)}, work, compute, node, inputs)
    output.notes = noted = EmbeddingNotes(encoder_model=model_id(fitted))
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
        noted.agreement_ratio = agreement / max(StudentNotes.of(fitted).agreement, 1e-6)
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


def _preview(store: Store, version: Version) -> Previews:
    for shard in version.tables.get("embeddings", []):
        if shard.rows:
            return {"dimensions": len(store.read(shard, ["vector"], 1)["vector"][0])}
    return {}


ASSET = Asset(
    "embeddings",
    "codes",
    "drop",
    "One row per document that refinement left: its vector.",
    _step,
    (EMBEDDINGS,),
    deps=("refined_corpus", "encoder_model"),
    only_if={"encoder_model": _is_distilled},
    settings=(ENCODER,),
    views={"embeddings": "SELECT doc_id, vector FROM stored.embeddings"},
    preview=_preview,
)
