"""encoder_model: a static student of the encoder. Fitted once on a sample, then frozen."""

from functools import partial

import numpy as np
import polars as pl

from hermes_assets.encoder.settings import MIN_SAMPLE, EncoderSettings
from hermes_assets.encoder.student import Student, vocabulary
from hermes_assets.encoder.transformer import Transformer
from hermes_assets.steps.embeddings import to_matrix
from io_managers.digests import key_of
from io_managers.errors import MillError, SettingsError
from io_managers.records import Node, Output, Version
from io_managers.store import Store
from resources.compute.pieces import Compute, Job
from resources.models.frozen import freeze
from resources.progress import log, track
from resources.steps import sample
from resources.steps.shards import Step

JOB_ROWS = 1024  # What a kill can lose of the teacher's work.
HOLD_OUT_EVERY = 10
LOW_AGREEMENT = 0.5


def step(settings: EncoderSettings, store: Store, threads: int | None) -> Step:
    """The recipe has no code version: a new release must not ask for a refit."""
    if settings.kind != "distilled":
        raise SettingsError(
            f'encoder_model is for encoder.kind = "distilled", and the kind is "{settings.kind}".'
        )
    teacher = Transformer.find(settings, store, threads)
    about = {"model_name": teacher.model.name}
    return Step({"encoder": teacher.recipe}, partial(_fit, teacher), about=about)


def _fit(teacher: Transformer, compute: Compute, node: Node, inputs: list[Version]) -> Output:
    store, chosen = compute.store, sample.choose(compute, inputs, teacher.settings.sample)
    if len(chosen) < MIN_SAMPLE:
        raise MillError(
            f"A student needs {MIN_SAMPLE} distinct documents, and there are {len(chosen)}. "
            'Set encoder.kind = "transformer".'
        )
    documents = pl.concat(sample.gather(store, inputs, "refined", "text", chosen)).sort("place")
    jobs = [
        Job(
            key_of(node, teacher.recipe, part.rows()),
            len(part),
            partial(_teach, store, teacher, part),
        )
        for part in documents.iter_slices(JOB_ROWS)
    ]
    taught = compute.run(str(node), jobs, "docs", needs="gpu")
    texts, vectors = documents["text"], to_matrix(pl.concat(map(store.read, taught.shards)))
    encoder = teacher.load()
    with track(f"{node} vocabulary", len(tokens := vocabulary(encoder)), "tokens"):
        token_vectors = encoder.embed(tokens, teacher.threads)

    held = np.arange(len(texts)) % HOLD_OUT_EVERY == 0
    student = Student.fit(
        encoder, texts.filter(~held), vectors[~held], token_vectors, teacher.settings.max_tokens
    )
    agreement = student.agreement(texts.filter(held), vectors[held])
    finding = f"{node}: agreement {agreement:.3f} with {teacher.model.name} on held-out documents."
    if agreement < LOW_AGREEMENT:
        advice = 'Raise encoder.sample and refit, or set encoder.kind = "transformer".'
        log.warning("%s That is low. %s", finding, advice)
    else:
        log.info("%s", finding)
    output = freeze(store, node.asset, student.to_bytes(), len(tokens))
    output.counts = {"sample": len(texts), "held_out": int(held.sum())}
    output.notes = {"agreement": agreement}
    return output


def _teach(store: Store, teacher: Transformer, documents: pl.DataFrame) -> Output:
    rows = documents.with_columns(vector=teacher.embed(documents), text_hash=None)
    return Output(tables={"embeddings": [store.write("embeddings", rows)]})
