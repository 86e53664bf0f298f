"""doremi_weights: a weight for each L1 bucket, learned by two small language models."""

import math
from functools import partial

import polars as pl

from hermes_assets.proxy.settings import ProxySettings
from hermes_assets.proxy.text import gather_streams, learn_tokenizer, tokenize
from hermes_assets.sampler.candidates import SetAside, open_candidates
from hermes_assets.sql import query
from io_managers.digests import key_of
from io_managers.records import Node, Output, Recipe, Version
from resources.compute.pieces import Compute
from resources.steps.shards import Step

TEXT_PER_TRAINED_TOKEN = 2


def step(settings: ProxySettings, set_aside: SetAside) -> Step:
    recipe = settings.recipe | set_aside.recipe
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
            store, tokenize(db, query("domain_texts"), tokenizer, tokens=tokens)
        )
    weights = learn_weights(streams, shape, store, key_of(node, recipe, buckets.fingerprint))
    table = store.write("doremi", pl.DataFrame({"c1": streams.groups, "l1_weight": weights}))
    effective = float(pl.Series(weights).entropy() or 0)
    notes = {"codebook": buckets.notes["codebook"], "effective_count": math.exp(effective)}
    return Output(tables={"doremi": [table]}, notes=notes)
