"""doremi_weights: a weight for each L1 bucket, learned by two small language models."""

import math
from functools import partial

import polars as pl

from hermes_assets.proxy.screening import CEILINGS, is_learnable
from hermes_assets.proxy.settings import PROXY, ProxySettings
from hermes_assets.proxy.text import gather_streams, learn_tokenizer, tokenize
from hermes_assets.sampler.candidates import SetAside, open_candidates, read_set_aside
from io_managers.digests import key_of
from io_managers.records import EDITION, Node, Notes, Output, Recipe, Version
from io_managers.store import Store
from io_managers.tables import C1, Column, Table
from resources.compute.duck import sql_beside
from resources.compute.pieces import Compute
from resources.steps.asset import Asset, Previews, Step
from resources.steps.context import Context
from resources.steps.previews import plot, ranked
from resources.steps.set_aside import SET_ASIDE

TEXT_PER_TRAINED_TOKEN = 2
SCREENED_TOKENS = 16_000
DOREMI = Table("doremi", C1, Column("l1_weight", pl.Float64, "The bucket's weight; they sum to 1"))


class WeightNotes(Notes):
    effective_count: float


def _step(context: Context, partition: str) -> Step:
    settings, set_aside = context[PROXY], context.once(read_set_aside)
    recipe = settings.recipe | set_aside.recipe | {EDITION: 2, "screen": settings.screen}
    return Step(recipe, partial(_build, settings, set_aside, recipe))


def _build(
    settings: ProxySettings,
    set_aside: SetAside,
    recipe: Recipe,
    compute: Compute,
    node: Node,
    inputs: list[Version],
) -> Output:
    from hermes_assets.proxy.doremi import learn_weights

    store, shape, (buckets,) = compute.store, settings.shape, inputs
    with open_candidates(compute, inputs, set_aside) as db:
        tokenizer = learn_tokenizer(db, shape.vocabulary)
        tokens = TEXT_PER_TRAINED_TOKEN * shape.tokens
        streams = gather_streams(
            store, tokenize(db, sql_beside(__file__, "domain_texts"), tokenizer, tokens=tokens)
        )
    texts = map(tokenizer.decode, streams.openings(SCREENED_TOKENS))
    learnable = [not settings.screen or is_learnable(text) for text in texts]
    ceilings = [CEILINGS[own] if settings.screen else math.inf for own in learnable]
    key = key_of(node, recipe, buckets.fingerprint)
    weights = learn_weights(streams, ceilings, shape, store, key)
    table = store.write(DOREMI, pl.DataFrame({"c1": streams.groups, "l1_weight": weights}))
    effective = float(pl.Series(weights).entropy() or 0)
    notes = WeightNotes(codebook=buckets.notes.codebook, effective_count=math.exp(effective))
    return Output(
        tables={"doremi": [table]}, counts={"screened": learnable.count(False)}, notes=notes
    )


def _preview(store: Store, version: Version) -> Previews:
    weights = store.table(version, "doremi")["l1_weight"].sort(descending=True).to_list()
    series = {"DoReMi": ranked(weights), "uniform": ranked([1 / len(weights)] * len(weights))}
    return {"weights": plot(series, "L1 buckets, heaviest first", "weight", "log")}


ASSET = Asset(
    "doremi_weights",
    "mixtures",
    "corpus",
    'One row per L1 bucket: the weight that DoReMi learns for it, for outer = "doremi".',
    _step,
    (DOREMI,),
    deps=("prefix_buckets",),
    settings=(PROXY, SET_ASIDE),
    preview=_preview,
    optional=True,
)
