"""sampling_manifest: the documents that one mixture draws, and each pool's account."""

from collections.abc import Callable
from functools import partial

import polars as pl

from hermes_assets.sampler.accounts import MAKEUP, PART, PHRASES, POOLS
from hermes_assets.sampler.candidates import read_set_aside
from hermes_assets.sampler.competition import RANKING_POOL
from hermes_assets.sampler.pools import bucket_name
from hermes_assets.sampler.request import Request, settings_of
from hermes_assets.sampler.settings import MIXTURES
from hermes_assets.sampler.steered import NEARNESS, SHORTLIST
from hermes_assets.sampler.where import reads_of
from hermes_assets.steps import codebook
from hermes_assets.steps.embeddings import embed_as_stored
from hermes_assets.steps.prefix_buckets import Coverage
from io_managers.digests import key_of
from io_managers.records import EDITION, Node, Output, Version
from io_managers.store import Store
from io_managers.tables import C1, C2, C3, CODE, DOC_ID, TOKENS, Column, Table
from resources.compute.duck import write_query
from resources.compute.pieces import Compute
from resources.steps.asset import MOST_OFFENDERS, Asset, Finding, Previews, Step
from resources.steps.context import Context
from resources.steps.previews import plot, ranked
from resources.steps.set_aside import SET_ASIDE

ON_BUDGET = 0.001
MANIFEST = Table(
    "manifest",
    DOC_ID,
    Column("repeats", pl.Int32, "How often the mixture uses it"),
    C1,
    C2,
    C3,
    TOKENS,
    PART,
    Column("split", pl.String, "train or validation"),
)
ROWS = """
    SELECT as_doc_id(id) AS doc_id, *, if(is_train, 'train', 'validation') AS split
    FROM drawn JOIN parts USING (part_number) ORDER BY id
"""
VIEWS = {
    "manifests": "SELECT * REPLACE (coalesce(split, 'train') AS split) FROM stored.manifest",
    **{table.name: f"FROM stored.{table.name}" for table in (POOLS, MAKEUP, PHRASES)},
}


def request_of(context: Context, name: str) -> Request:
    embed, load = partial(embed_as_stored, context), partial(codebook.load, context.store)
    return Request.of(context, name, context.once(read_set_aside), embed, load)


def draw_step(request: Request) -> Step:
    step = Step({EDITION: 3, **request.recipe}, partial(_build, request))
    return step if request.may_read_tags else step._replace(identity=_without_tags)


def _without_tags(version: Version) -> str:
    """A new tagger gives no new draw, and so no new export."""
    if version.node.asset != "attributes":
        return version.fingerprint
    read = (version.tables.get(table, []) for table in ("labels", "benchmark_matches"))
    return key_of(version.recipe["benchmarks"], [[s.checksum for s in own] for own in read])


def _build(request: Request, compute: Compute, node: Node, inputs: list[Version]) -> Output:
    store = compute.store
    with request.drawn(compute, inputs) as (db, counts, tables):
        manifest = write_query(db, store, MANIFEST, ROWS)
    (buckets,) = store.ancestors(inputs, "prefix_buckets")
    shards = {MANIFEST.name: [manifest], **store.write_all(tables)}
    return Output(tables=shards, counts=counts, notes=Coverage.of(buckets))


def _preview(store: Store, version: Version) -> Previews:
    makeup = store.table(version, MAKEUP.name)
    by_l1 = makeup.filter(facet="c1").sort("corpus_tokens", descending=True)
    shares = {"corpus": by_l1["corpus_tokens"], "drawn": by_l1["tokens"]}
    series = {name: ranked((tokens / tokens.sum()).to_list()) for name, tokens in shares.items()}
    previews: Previews = {
        "make-up": makeup.filter(
            pl.col("facet") != "c1", pl.int_range(pl.len()).over("facet") < 10
        ),
        "tokens by bucket": plot(series, "L1 buckets, largest first", "share of tokens"),
    }
    if PHRASES.name in version.tables:
        previews["phrases"] = store.table(version, PHRASES.name).drop("buckets")
    return previews


def budget_is_met(store: Store, manifest: Version) -> Finding:
    """The tokens drawn are within 0.1% of the budget, or one document. Offenders are off quota."""
    counts, pools = manifest.counts, store.table(manifest, "pools")
    longest, parts = counts["longest_document"], len(settings_of(manifest).in_parts())
    miss = abs(counts["drawn_tokens"] - counts["budget"])
    passed = miss <= ON_BUDGET * counts["budget"] or miss < parts * longest
    off = pools.filter((pools["drawn_tokens"] - pools["quota_tokens"]).abs() > 2 * longest)
    return Finding(
        passed,
        f"{counts['drawn_tokens']:,} tokens drawn for a budget of {counts['budget']:,}.",
        [] if passed else [bucket_name(code) for code in off.select(CODE).iter_rows()],
    )


def pools_are_large_enough(store: Store, manifest: Version) -> Finding:
    """Most tokens come from pools large enough to rank in, or as large as the corpus allows."""
    parts = settings_of(manifest).in_parts()
    ranking = [name for name, _, own in parts if own.keep_top < 1 and not own.like]
    pools = store.table(manifest, "pools").filter(pl.col("drawn_tokens") > 0)
    if parts[0].name:
        pools = pools.filter(pl.col("part").is_in(ranking))
    if not ranking:
        return Finding(True, "The mixture does not rank by quality.")
    # A pool without a code already spans all the small buckets.
    small = pools.filter(pl.col("documents") < RANKING_POOL, pl.col("c1").is_not_null())
    share = int(small["drawn_tokens"].sum()) / manifest.counts["drawn_tokens"]
    message = (
        f"{share:.0%} of the tokens were ranked in buckets of under {RANKING_POOL:,} documents."
    )
    if share <= 0.5:
        return Finding(True, message)
    coarser = "a coarser level" if small["c2"].count() else "natural weights at level auto"
    smallest = small.sort("documents").select(CODE).unique(maintain_order=True)
    return Finding(
        False,
        f"{message} Rank says less there; {coarser} or keep_top = 1.0 would avoid it.",
        [bucket_name(code) for code in smallest.head(MOST_OFFENDERS).iter_rows()],
    )


def _if_read(asset: str) -> Callable[[Context, str], bool]:
    def is_read(context: Context, name: str) -> bool:
        conditions = (part.settings.where for part in context[MIXTURES][name].in_parts())
        views = {view for own in conditions if own for view in reads_of(own, context.views).views}
        return any(source.asset == asset for source in context.views.sources(views))

    return is_read


def _uses_doremi(context: Context, name: str) -> bool:
    return any(part.settings.outer == "doremi" for part in context[MIXTURES][name].in_parts())


ASSET = Asset(
    "sampling_manifest",
    "mixtures",
    "mixture",
    "One row per document that the mixture draws, with how often, and for which part and split.",
    lambda context, name: draw_step(context.once(request_of, name)),
    (MANIFEST, POOLS, MAKEUP, PHRASES, NEARNESS, SHORTLIST),
    deps=("prefix_buckets", "doremi_weights", "attributes", "bucket_profiles", "pool_diagnostics"),
    only_if={
        "doremi_weights": _uses_doremi,
        **{asset: _if_read(asset) for asset in ("bucket_profiles", "pool_diagnostics")},
    },
    beside=("attributes",),
    settings=(MIXTURES, SET_ASIDE),
    views=VIEWS,
    preview=_preview,
    checks=(budget_is_met, pools_are_large_enough),
)
