"""codebook: fitted once on a sample of all drops, then frozen."""

from functools import lru_cache, partial
from typing import Literal

import numpy as np
from pydantic import Field, PositiveInt

from hermes_assets.quantizer import Codebook
from hermes_assets.quantizer.measures import FitNotes, measure_fit
from hermes_assets.quantizer.vectors import Floats, to_matrix
from hermes_assets.steps.embeddings import encoder_recipe
from io_managers.records import Node, Output, Version
from io_managers.store import Store
from io_managers.tables import MODEL_FILE
from resources.compute.pieces import Compute
from resources.models.frozen import freeze, model_id, thaw
from resources.progress import track
from resources.section import Section, Setting
from resources.steps import sample
from resources.steps.asset import Asset, Previews, Step
from resources.steps.context import Context
from resources.steps.previews import plot, ranked


class CodebookSettings(Section):
    size: Literal["auto"] | PositiveInt = Field(
        "auto", description="codewords a stage; auto is 256, or less to leave 39 documents for each"
    )
    stages: int = Field(3, ge=1, le=3, description="parts of a code; the others are 0")
    sample: PositiveInt = Field(262_144, description="most documents to fit on")
    seed: int = Field(0, ge=0, lt=2**31, description="for the k-means start and the batch order")


CODEBOOK = Setting("codebook", CodebookSettings())


def _step(context: Context, partition: str) -> Step:
    """The recipe has no edition: a new release must not ask for a refit."""
    settings = context[CODEBOOK]
    recipe = settings.deciding("size", "stages", "sample", "seed")
    return Step(recipe | {"encoder": encoder_recipe(context)}, partial(_fit, settings))


def load(store: Store, version: Version) -> Codebook:
    return _parse(thaw(store, version))


_parse = lru_cache(maxsize=1)(Codebook.from_bytes)


def _fit(settings: CodebookSettings, compute: Compute, node: Node, inputs: list[Version]) -> Output:
    from hermes_assets.quantizer.fitting import EPOCHS

    vectors = _sample_vectors(compute, inputs, settings.sample)
    with track(str(node), EPOCHS, "epochs"):
        book, held_out = Codebook.fit_and_hold_out(
            vectors, settings.size, settings.stages, settings.seed
        )
    stages, size, width = book.centroids.shape
    output = freeze(compute.store, node.asset, book.to_bytes(), stages * size)
    output.counts = {"size": size, "stages": stages, "width": width, "sample": len(vectors)}
    drops = [version.key for version in compute.store.ancestors(inputs, "raw_documents")]
    output.notes = measure_fit(book, vectors, held_out).model_copy(update={"drops": drops})
    return output


def _sample_vectors(compute: Compute, embeddings: list[Version], size: int) -> Floats:
    chosen = sample.choose(compute, embeddings, size)
    vectors = np.empty((len(chosen), 0), np.float32)
    for found in sample.gather(compute.store, embeddings, "embeddings", "vector", chosen):
        matrix = to_matrix(found, vectors.shape[1])
        if not vectors.size:
            vectors = np.empty((len(chosen), matrix.shape[1]), np.float32)
        vectors[found["place"].to_numpy()] = matrix
    return vectors


def _preview(store: Store, version: Version) -> Previews:
    sizes = sorted(FitNotes.of(version).l1_documents, reverse=True)
    chart = plot({"L1": ranked(sizes)}, "buckets, largest first", "documents of the sample")
    return {"id": model_id(version), "bucket sizes": chart}


ASSET = Asset(
    "codebook",
    "codes",
    "corpus",
    "The transform and the codewords. Fitted once on a sample of all drops, then frozen.",
    _step,
    (MODEL_FILE,),
    deps=("embeddings",),
    settings=(CODEBOOK,),
    views={},
    preview=_preview,
    frozen=True,
)
