"""The buckets and the documents that lie nearest to a phrase."""

import polars as pl

from hermes_assets.steering.nearness import Phrases
from io_managers.records import Shard, Version
from io_managers.store import Store
from io_managers.tables import CODE
from resources.steps.aligned import read_beside, side_by_side

SEARCHED_SHARDS = 64


def nearest_buckets(phrase: Phrases, buckets: pl.DataFrame) -> pl.DataFrame:
    """The L1 buckets by the nearness of their centres."""
    centres = phrase.of_points(phrase.space.book.centroids[0] - phrase.space.centre)[:, 0]
    return buckets.with_columns(nearness=centres[buckets["c1"].to_numpy()]).sort(
        "nearness", descending=True
    )


def nearest_documents(store: Store, buckets: Version, phrase: Phrases, most: int) -> pl.DataFrame:
    """By their vectors. In a large corpus, the codes first choose the shards to read."""
    shards = list(side_by_side(store, [buckets], {"codes", "embeddings", "refined", "documents"}))

    def nearest_code(own: dict[str, Shard]) -> float:
        return float(phrase.nearness(store.read(own["codes"], CODE)).max())

    if len(shards) > SEARCHED_SHARDS:
        shards = sorted(shards, key=nearest_code)[-SEARCHED_SHARDS:]

    def scored(number: int) -> pl.DataFrame:
        rows = store.read(shards[number]["embeddings"])
        return rows.select(
            "text_hash", nearness=phrase.nearness(rows)[:, 0], shard=number
        ).with_row_index("row")

    best = pl.concat(map(scored, range(len(shards)))).sort(
        "nearness", descending=True, maintain_order=True
    )
    best = best.unique("text_hash", keep="first", maintain_order=True).head(most)
    wanted = {"documents": ["doc_id", "drop_name", "source_id"], "codes": CODE, "refined": ["text"]}
    found = (
        read_beside(store, [shards[own["shard"][0]]], wanted)[own["row"]].hstack(own[["nearness"]])
        for own in best.partition_by("shard")
    )
    return pl.concat(found).sort("nearness", "doc_id", descending=[True, False])
