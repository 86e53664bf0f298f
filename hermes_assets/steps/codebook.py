"""codebook: fitted once on a sample of all drops, then frozen."""

from functools import lru_cache, partial
from typing import Literal

import numpy as np
from pydantic import Field, PositiveInt

from hermes_assets.quantizer import Codebook
from hermes_assets.quantizer.measures import measure_fit
from hermes_assets.quantizer.vectors import Floats
from hermes_assets.steps.embeddings import to_matrix
from io_managers.records import Node, Output, Recipe, Version
from io_managers.store import Store
from resources.compute.pieces import Compute
from resources.models.frozen import freeze, thaw
from resources.progress import track
from resources.section import Section
from resources.steps import sample
from resources.steps.shards import Step


class CodebookSettings(Section):
    size: Literal["auto"] | PositiveInt = Field(
        "auto", description="codewords a stage; auto is 256, or less to leave 39 documents for each"
    )
    stages: int = Field(3, ge=1, le=3, description="parts of a code; the others are 0")
    sample: PositiveInt = Field(262_144, description="most documents to fit on")
    seed: int = Field(0, ge=0, lt=2**31, description="for the k-means start and the batch order")


def step(settings: CodebookSettings, encoder: Recipe) -> Step:
    """The recipe has no code version: a new release must not ask for a refit."""
    return Step({**settings.model_dump(), "encoder": encoder}, partial(_fit, settings))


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
    output.notes = {"drops": drops, **measure_fit(book, vectors, held_out)}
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
