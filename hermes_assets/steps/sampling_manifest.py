"""sampling_manifest: the documents that one mixture draws, and each pool's account."""

from functools import partial
from itertools import compress

import polars as pl

from hermes_assets.sampler import quota, replacement
from hermes_assets.sampler.candidates import RULES, SetAside, open_candidates, read_set_aside
from hermes_assets.sampler.competition import RANKING_POOL
from hermes_assets.sampler.pools import bucket_name, select_eligible
from hermes_assets.sampler.settings import MIXTURES, NAMED_WEIGHTS, MixtureSettings
from hermes_assets.sampler.weights import Weights, read_weights, with_shares
from hermes_assets.steps.prefix_buckets import Coverage
from io_managers.digests import key_of
from io_managers.records import EDITION, Node, Output, Version
from io_managers.store import Store
from io_managers.tables import C1, C2, C3, CODE, DOC_ID, DOCUMENTS, TOKENS, Column, Table
from resources.compute.duck import write_query
from resources.compute.pieces import Compute
from resources.models.frozen import model_id
from resources.steps.asset import MOST_OFFENDERS, Asset, Finding, Previews, Step
from resources.steps.previews import plot, ranked
from resources.steps.set_aside import SET_ASIDE

DRAWN_TOKENS = "SELECT pool, sum(tokens * repeats)::BIGINT AS drawn_tokens FROM drawn GROUP BY pool"
ASIDE = "SELECT count(*), coalesce(sum(tokens), 0) FROM distinct_documents WHERE set_aside = ?"


MANIFEST = Table(
    "manifest",
    DOC_ID,
    Column("repeats", pl.Int32, "How often the mixture uses it"),
    C1,
    C2,
    C3,
    TOKENS,
)
POOLS = Table(
    "pools",
    C1,
    C2,
    C3,
    DOCUMENTS,
    TOKENS,
    Column("eligible_documents", pl.Int64, "Documents that keep_top leaves"),
    Column("eligible_tokens", pl.Int64, "Tokens that keep_top leaves"),
    Column("target_tokens", pl.Float64, "Its share of the budget, by weight and mass"),
    Column("quota_tokens", pl.Float64, "Its target, after what other pools could not fill"),
    Column("drawn_tokens", pl.Int64, "Tokens drawn from it"),
)


def draw_step(mixture: MixtureSettings, set_aside: SetAside) -> Step:
    always = ("tokens", "outer", "level", "min_pool", "mass", "keep_top", "draw", "max_repeats")
    own = mixture.deciding(*always, "seed", without=("formats",))
    recipe = {EDITION: 2, **own, **set_aside.recipe}
    weights = None if mixture.outer in NAMED_WEIGHTS else read_weights(mixture.outer)
    if weights:
        recipe["outer"] = f"file {key_of(weights.model_dump())}"
    return Step(recipe, partial(_build, mixture, set_aside, weights))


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
        manifest = write_query(db, store, MANIFEST, "FROM drawn ORDER BY doc_id")
        pools = pools.join(db.sql(DRAWN_TOKENS).pl(), on="pool", how="left", maintain_order="left")
        has_benchmarks = any(version.recipe.get("benchmarks") for version in inputs)
        aside = {}
        for rule in compress(RULES, (*set_aside, has_benchmarks)):
            (sizes,) = db.execute(ASIDE, [rule]).fetchall()
            aside[f"{rule}_documents"], aside[f"{rule}_tokens"] = sizes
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
        tables={"manifest": [manifest], "pools": [store.write(POOLS, pools)]},
        counts=counts,
        notes=Coverage.of(buckets),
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


def _preview(store: Store, version: Version) -> Previews:
    by_l1 = store.table(version, "pools").group_by("c1").sum().sort("tokens", descending=True)
    series = {
        name: ranked(by_l1[f"{name}_tokens"].to_list()) for name in ("eligible", "target", "drawn")
    }
    chart = plot(series, "L1 buckets, largest first", "tokens")
    return {"tokens by bucket": chart, "largest L1 buckets": by_l1.drop("c2", "c3").head(20)}


def budget_is_met(store: Store, manifest: Version) -> Finding:
    """The tokens drawn are within one document of the budget. Offenders are pools off quota."""
    counts, pools = manifest.counts, store.table(manifest, "pools")
    longest = counts["longest_document"]
    passed = abs(counts["drawn_tokens"] - counts["budget"]) < longest
    off = pools.filter((pools["drawn_tokens"] - pools["quota_tokens"]).abs() > 2 * longest)
    return Finding(
        passed,
        f"{counts['drawn_tokens']:,} tokens drawn for a budget of {counts['budget']:,}.",
        [] if passed else [bucket_name(code) for code in off.select(CODE).iter_rows()],
    )


def pools_are_large_enough(store: Store, manifest: Version) -> Finding:
    """Most tokens come from pools large enough to rank in. Offenders are the smallest pools."""
    if manifest.recipe["keep_top"] == 1:
        return Finding(True, "The mixture does not rank.")
    pools = store.table(manifest, "pools").filter(pl.col("drawn_tokens") > 0)
    small = pools.filter(pl.col("documents") < RANKING_POOL).sort("documents")
    share = int(small["drawn_tokens"].sum()) / manifest.counts["drawn_tokens"]
    message = f"{share:.0%} of the tokens were ranked in pools of under {RANKING_POOL:,} documents."
    if share <= 0.5:
        return Finding(True, message)
    coarser = "a coarser level" if small["c2"].count() else "a smaller codebook"
    return Finding(
        False,
        f"{message} Rank says less there; {coarser} or keep_top = 1.0 avoids it.",
        [bucket_name(code) for code in small.select(CODE).head(MOST_OFFENDERS).iter_rows()],
    )


ASSET = Asset(
    "sampling_manifest",
    "mixtures",
    "mixture",
    "One row per document that the mixture draws, with how often.",
    lambda context, name: draw_step(context[MIXTURES][name], context.once(read_set_aside)),
    (MANIFEST, POOLS),
    deps=("prefix_buckets", "doremi_weights", "attributes"),
    only_if={
        "doremi_weights": lambda context, name: context[MIXTURES][name].outer == "doremi",
        "attributes": lambda context, _: bool(context[SET_ASIDE].benchmarks),
    },
    beside=("attributes",),
    settings=(MIXTURES, SET_ASIDE),
    views={"manifests": "FROM stored.manifest", "pools": "FROM stored.pools"},
    preview=_preview,
    checks=(budget_is_met, pools_are_large_enough),
)
