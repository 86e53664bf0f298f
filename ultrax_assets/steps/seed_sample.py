"""seed_sample: distinct documents of each source, cut into windows that the expert can rewrite."""

from fnmatch import fnmatchcase
from functools import partial

import polars as pl

from io_managers.errors import MillError
from io_managers.records import EDITION, Node, Output, Version
from io_managers.store import Store
from io_managers.tables import DOC_ID, Column, Table
from resources.compute.duck import open_tables
from resources.compute.pieces import Compute
from resources.steps.asset import Asset, Previews, Step
from resources.steps.context import Context
from ultrax_assets.programs.calls import normalize_line_ends
from ultrax_assets.refiners.language_model.windows import split_windows
from ultrax_assets.training.sampling import held_out_flags
from ultrax_assets.training.settings import TRAINING, SourceSettings, TrainingSettings

ONE_SOURCE = {"all": SourceSettings(drops=["*"])}

# By the text's hash: a larger sample holds the smaller one, whose rewrites are paid for.
DRAW = """
SELECT doc_id, text FROM documents JOIN (
    SELECT md5($seed || text) AS place, min(doc_id) AS doc_id
    FROM documents GROUP BY place ORDER BY place LIMIT $size
) USING (doc_id) ORDER BY place
"""


SOURCE = Column("source", pl.String, "The named group of drops that it belongs to")
HELD_OUT = Column("held_out", pl.Boolean, "Whether it is kept from training, for the evaluation")
SEED_SAMPLE = Table(
    "seed_sample",
    DOC_ID,
    SOURCE,
    HELD_OUT,
    Column("windows", pl.List(pl.String), "Its text, in the pieces that the expert is shown"),
)


def _step(context: Context, partition: str) -> Step:
    settings = context[TRAINING]
    recipe = {
        EDITION: 1,
        **settings.model_dump(include={"sources", "seed_documents", "held_out_documents", "seed"}),
        **settings.expert.model_dump(include={"window_bytes", "max_windows"}),
    }
    return Step(recipe, partial(_build, settings))


def open_to_training(store: Store, version: Version) -> dict[str, list[list[str]]]:
    """For each source, the windows of each document that is not held out."""
    sample = store.table(version, "seed_sample").filter(~pl.col("held_out"))
    return dict(sample.group_by("source", maintain_order=True).agg("windows").rows())


def _build(
    settings: TrainingSettings, compute: Compute, node: Node, inputs: list[Version]
) -> Output:
    rows, seen = [], set[str]()
    for name, source in sorted((settings.sources or ONE_SOURCE).items()):
        documents = _draw(settings, compute, source, inputs)
        drawn = [
            (doc_id, windows)
            for doc_id, text in documents
            if text not in seen and (windows := _windows(text, settings))
        ]
        seen.update(text for _, text in documents)
        if len(drawn) < 2:
            raise MillError(
                f"The source {name} has {len(drawn)} usable documents in the drops "
                f"{', '.join(source.drops)}. One is needed to train on and one to hold out."
            )
        flags = held_out_flags(len(drawn), settings.held_out_documents)
        rows += [
            (doc_id, name, held_out, windows)
            for (doc_id, windows), held_out in zip(drawn, flags, strict=True)
        ]
    return Output(tables=compute.store.write_all({SEED_SAMPLE: rows}))


def _draw(
    settings: TrainingSettings, compute: Compute, source: SourceSettings, drops: list[Version]
) -> list[tuple[str, str]]:
    own = [
        drop
        for drop in drops
        if any(drop.about["name"] == p or fnmatchcase(drop.about["name"], p) for p in source.drops)
    ]
    if not (shards := compute.store.shards(own, "documents")):
        return []
    with open_tables(compute, {"documents": shards}) as db:
        values = {"seed": f"{settings.seed}:", "size": settings.seed_documents}
        return db.execute(DRAW, values).fetchall()


def _windows(text: str, settings: TrainingSettings) -> list[str]:
    """They do not overlap, so that their rewrites can be joined. An overlong line is left out."""
    lines = normalize_line_ends(text).split("\n")
    windows = split_windows(text, settings.expert.window_bytes)
    pieces = ("\n".join(lines[window.first_own - 1 : window.last]) for window in windows)
    return [piece for piece in pieces if piece.strip()][: settings.expert.max_windows]


def _preview(store: Store, version: Version) -> Previews:
    sources = store.table(version, "seed_sample").group_by("source", maintain_order=True)
    return {
        "sources": sources.agg(
            pl.len().alias("documents"), pl.sum("held_out"), pl.col("windows").list.len().sum()
        )
    }


ASSET = Asset(
    "seed_sample",
    "training",
    "corpus",
    "One row per document drawn from a source, in windows for the expert.",
    _step,
    (SEED_SAMPLE,),
    deps=("raw_documents",),
    settings=(TRAINING,),
    preview=_preview,
    optional=True,
)
