"""sampling_manifest: the documents that one mixture draws, and each pool's account."""

from functools import partial

import polars as pl

from hermes_assets.sampler import quota, replacement
from hermes_assets.sampler.candidates import SetAside, open_candidates
from hermes_assets.sampler.pools import select_eligible
from hermes_assets.sampler.settings import MixtureSettings
from hermes_assets.sampler.weights import NAMED, Weights, read_weights, with_shares
from io_managers.digests import key_of
from io_managers.records import Node, Output, Version
from io_managers.store import Store
from resources.compute.duck import write_query
from resources.compute.pieces import Compute
from resources.models.frozen import model_id
from resources.steps.shards import Step

DRAWN_TOKENS = "SELECT pool, sum(tokens * repeats)::BIGINT AS drawn_tokens FROM drawn GROUP BY pool"
SET_ASIDE = """
    SELECT set_aside || '_tokens', sum(tokens) FROM distinct_documents
    WHERE set_aside IS NOT NULL GROUP BY ALL
"""


def step(mixture: MixtureSettings, set_aside: SetAside) -> Step:
    recipe = {"code": 1, **mixture.model_dump(exclude={"formats"}), **set_aside.recipe}
    weights = None if mixture.outer in NAMED else read_weights(mixture.outer)
    if weights:
        recipe["outer"] = f"file {key_of(weights.model_dump())}"
    uses = ("doremi_weights",) if mixture.outer == "doremi" else ()
    return Step(recipe, partial(_build, mixture, set_aside, weights), uses)


def _build(
    mixture: MixtureSettings,
    set_aside: SetAside,
    weights: Weights | None,
    compute: Compute,
    node: Node,
    inputs: list[Version],
) -> Output:
    store = compute.store
    given = _given_weights(store, inputs, weights)
    with open_candidates(compute, inputs, set_aside) as db:
        pools = with_shares(select_eligible(db, mixture, compute), mixture, given)
        budget = mixture.budget(int(pools["eligible_tokens"].sum()))
        by_quota = mixture.draw == "quota"
        quotas = (quota if by_quota else replacement).draw(db, pools, budget, mixture)
        manifest = write_query(db, store, "manifest", "FROM drawn ORDER BY doc_id")
        pools = pools.join(db.sql(DRAWN_TOKENS).pl(), on="pool", how="left", maintain_order="left")
        aside = dict(db.sql(SET_ASIDE).fetchall()) if any(set_aside) else {}
        longest = db.sql("SELECT max(tokens) FROM drawn").fetchall()[0][0]
    pools = pools.with_columns(
        pl.col("drawn_tokens").fill_null(0),
        target_tokens=pl.col("share") * budget if by_quota else pl.Series(quotas),
        quota_tokens=pl.Series(quotas),
    )
    sums = pools.select(
        pl.col("eligible_tokens", "drawn_tokens").sum(),
        candidate_tokens=pl.col("tokens").sum(),
        moved_tokens=(pl.col("target_tokens") - pl.col("quota_tokens")).clip(0).floor().sum(),
    )
    counts = {"budget": budget, "longest_document": longest, **sums.row(0, named=True), **aside}
    (buckets,) = store.ancestors(inputs, "prefix_buckets")
    return Output(
        tables={"manifest": [manifest], "pools": [store.write("pools", pools)]},
        counts=counts,
        notes={name: buckets.notes[name] for name in ("codebook", "drops")},
    )


def _given_weights(
    store: Store, inputs: list[Version], weights: Weights | None
) -> dict[int, float] | None:
    for learned in store.ancestors(inputs, "doremi_weights"):
        return dict(store.table(learned, "doremi").select("c1", "l1_weight").iter_rows())
    if weights:
        (codebook,) = store.ancestors(inputs, "codebook")
        weights.check(model_id(codebook), codebook.counts["size"])
    return weights.weights if weights else None
