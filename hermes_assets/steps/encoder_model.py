"""encoder_model: a static student of the encoder. Fitted once on a sample, then frozen."""

from functools import partial

import numpy as np
import polars as pl

from hermes_assets.encoder.choice import encoder_settings, settled
from hermes_assets.encoder.settings import ENCODER
from hermes_assets.encoder.student import Student, StudentNotes, vocabulary
from hermes_assets.encoder.transformer import Transformer
from hermes_assets.quantizer.vectors import to_matrix
from hermes_assets.steps.embeddings import EMBEDDINGS
from io_managers.errors import SettingsError
from io_managers.records import Node, Output, Version
from io_managers.tables import MODEL_FILE
from resources.compute.pieces import Compute
from resources.models.frozen import freeze
from resources.progress import track
from resources.steps.asset import Asset, Step
from resources.steps.context import Context
from resources.steps.sample import Teacher

HOLD_OUT_EVERY = 10
LOW_AGREEMENT = 0.5


def _step(context: Context, partition: str) -> Step:
    """The recipe has no edition: a new release must not ask for a refit."""
    if (kind := encoder_settings(context).kind) != "distilled":
        raise SettingsError(
            f'encoder_model is for encoder.kind = "distilled", and the kind is "{kind}".'
        )
    model = Transformer.find(context)
    build = partial(settled, context, _fit, model)
    return Step({"encoder": model.recipe}, build, {"model_name": model.model.name})


def _fit(model: Transformer, compute: Compute, node: Node, inputs: list[Version]) -> Output:
    label = partial(_embed, model)
    teacher = Teacher(model.model.name, model.recipe, EMBEDDINGS, label, "encoder", "transformer")
    taught = teacher.teach(compute, node, inputs, model.settings.sample)
    texts, vectors, encoder = taught["text"], to_matrix(taught), model.load()
    with track(f"{node} vocabulary", len(tokens := vocabulary(encoder)), "tokens"):
        token_vectors = encoder.embed(tokens, model.threads)

    held = np.arange(len(texts)) % HOLD_OUT_EVERY == 0
    student = Student.fit(
        encoder, texts.filter(~held), vectors[~held], token_vectors, model.settings.max_tokens
    )
    agreement = student.agreement(texts.filter(held), vectors[held])
    teacher.report(node, "agreement", agreement, LOW_AGREEMENT, int(held.sum()))
    output = freeze(compute.store, node.asset, student.to_bytes(), len(tokens))
    output.counts = {"sample": len(texts), "held_out": int(held.sum())}
    output.notes = StudentNotes(agreement=agreement)
    return output


def _embed(model: Transformer, documents: pl.DataFrame) -> pl.DataFrame:
    return documents.with_columns(vector=model.embed(documents), text_hash=None)


ASSET = Asset(
    "encoder_model",
    "codes",
    "corpus",
    'For encoder.kind = "distilled", a static student of the encoder. Fitted once on a sample of '
    "all drops, then frozen.",
    _step,
    (MODEL_FILE,),
    deps=("refined_corpus",),
    settings=(ENCODER,),
    views={},
    frozen=True,
    optional=True,
)
