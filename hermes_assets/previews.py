"""What the Dagster UI shows of each coding and mixing asset."""

import numpy as np
import polars as pl

from io_managers.records import Version
from io_managers.schemas import LEVELS
from io_managers.store import Store
from resources.models.frozen import model_id
from resources.steps.asset import Previews
from resources.steps.previews import Series, first_rows, plot, ranked

POINTS = 200


def embeddings(store: Store, version: Version) -> Previews:
    for shard in version.tables.get("embeddings", []):
        if shard.rows:
            return {"dimensions": len(store.read(shard, ["vector"], 1)["vector"][0])}
    return {}


def quality_scores(store: Store, version: Version) -> Previews:
    shards = version.tables.get("scores", [])[:16]
    scores = [store.read(shard)["quality"] for shard in shards]
    return {"scores": pl.concat(scores).describe()} if scores else {}


def codebook(store: Store, version: Version) -> Previews:
    sizes = sorted(version.notes["l1_documents"], reverse=True)
    chart = plot({"L1": ranked(sizes)}, "buckets, largest first", "documents of the sample")
    return {"id": model_id(version), "bucket sizes": chart}


def codes(store: Store, version: Version) -> Previews:
    return {"first codes": first_rows(store, version.tables.get("codes", []))}


def prefix_buckets(store: Store, version: Version) -> Previews:
    buckets = store.read(version.tables["buckets"][0], ["level", "documents"])
    share = np.linspace(0, 100, POINTS)
    series = {
        level: (share, np.percentile(buckets.filter(level=level)["documents"], 100 - share))
        for level in LEVELS
    }
    return {
        "pool sizes": store.table(version, "level_statistics"),
        "bucket sizes": plot(series, "% of buckets, largest first", "documents", "log"),
    }


def sampling_manifest(store: Store, version: Version) -> Previews:
    by_l1 = store.table(version, "pools").group_by("c1").sum().sort("tokens", descending=True)
    series = {
        name: ranked(by_l1[f"{name}_tokens"].to_list()) for name in ("eligible", "target", "drawn")
    }
    chart = plot(series, "L1 buckets, largest first", "tokens")
    return {"tokens by bucket": chart, "largest L1 buckets": by_l1.drop("c2", "c3").head(20)}


def training_shards(store: Store, version: Version) -> Previews:
    return {
        "folder": str(store.root / version.notes["folder"]),
        "first rows": first_rows(store, version.tables.get("export", [])),
    }


def pool_diagnostics(store: Store, version: Version) -> Previews:
    competition, drift = (store.table(version, table) for table in ("competition", "drift"))
    shares = ("kept_share", "gain_share", "global_overlap", "changed_share")
    by_level = {s: (competition["level"].to_list(), competition[s].to_numpy()) for s in shares}
    by_drop = {
        s: ranked(drift[s].fill_null(np.nan).to_list()) for s in ("bucket_shift", "error_ratio")
    }
    return {
        "verdict": version.notes["verdict"],
        "pool sizes": store.table(version, "level_statistics"),
        "competition": competition,
        "competition by level": plot(by_level, "level", "share"),
        "codebook on held-out vectors": store.table(version, "codebook_statistics"),
        "drift": drift.tail(50),
        "drift by drop": plot(by_drop, "drops, by name", "distance from the codebook's sample"),
    }


def bucket_profiles(store: Store, version: Version) -> Previews:
    largest = store.table(version, "profiles").sort("documents", descending=True).head(50)
    keywords, example = pl.col("keywords").list.join(", "), pl.col("openings").list.first()
    return {"largest buckets": largest.select("c1", "c2", "documents", keywords, example=example)}


def doremi_weights(store: Store, version: Version) -> Previews:
    weights = store.table(version, "doremi")["l1_weight"].sort(descending=True).to_list()
    series = {"DoReMi": ranked(weights), "uniform": ranked([1 / len(weights)] * len(weights))}
    return {"weights": plot(series, "L1 buckets, heaviest first", "weight", "log")}


def proxy_evaluation(store: Store, version: Version) -> Previews:
    runs = store.table(version, "evaluations").partition_by("variant", as_dict=True)
    curves = loss_curves({str(variant): rows for (variant,), rows in runs.items()})
    return {"loss": plot(curves, "proxy tokens", "held-out loss")}


def loss_curves(runs: dict[str, pl.DataFrame]) -> Series:
    """The mean over seeds, with their standard deviation."""
    loss = pl.col("held_out_loss")
    return {
        name: tuple(
            rows.group_by("trained_tokens")
            .agg(loss.mean(), spread=loss.std())
            .sort("trained_tokens")
            .to_numpy()
            .T
        )
        for name, rows in runs.items()
    }
