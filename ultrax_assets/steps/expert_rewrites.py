"""expert_rewrites: the seed sample as the expert cleans it, with each source's own prompt."""

from collections import Counter
from functools import partial
from itertools import islice

import polars as pl

from io_managers.records import EDITION, Node, Output, Version
from io_managers.store import Store
from io_managers.tables import DOC_ID, Column, Table
from resources.compute.pieces import Compute
from resources.progress import track
from resources.steps.asset import Asset, Finding, Previews, Step
from resources.steps.context import Context
from resources.steps.previews import first_rows
from ultrax_assets.steps.seed_sample import HELD_OUT, SOURCE
from ultrax_assets.training.cleaning import clean
from ultrax_assets.training.paid_model import PaidModel, identity, replies_that_quote, usage
from ultrax_assets.training.settings import TRAINING, ExpertSettings

LEAST_USABLE_REWRITES = 0.8

RAW = Column("raw", pl.String, "The text before cleaning")
CLEAN = Column("clean", pl.String, "The text as it should be; empty if it is worthless")
LEFT_OUT = Column("left_out", pl.String, "Why it is not used; null if it is")
REWRITES = Table("rewrites", DOC_ID, SOURCE, HELD_OUT, RAW, CLEAN, LEFT_OUT)


def _step(context: Context, partition: str) -> Step:
    settings = context[TRAINING].expert
    recipe = {EDITION: 1, "expert": identity(settings)}
    return Step(recipe, partial(_build, settings))


def _build(settings: ExpertSettings, compute: Compute, node: Node, inputs: list[Version]) -> Output:
    store, expert = compute.store, PaidModel(settings, compute.store)
    sample = store.table(inputs[0], "seed_sample")
    rows = []
    with track(str(node), int(sample["windows"].list.len().sum()), "windows"):
        for source, prompt, *_ in store.table(inputs[0], "expert_prompts").rows():
            documents = sample.filter(source=source).rows()
            rewrites = iter(clean(expert, prompt, [w for *_, own in documents for w in own]))
            for *document, windows in documents:
                own = list(islice(rewrites, len(windows)))
                text = "\n".join(rewrite.text for rewrite in own if rewrite.text)
                fault = next((rewrite.fault for rewrite in own if rewrite.fault), None)
                rows.append((*document, "\n".join(windows), text, fault))
    faults = Counter(f"documents left out: {fault}" for *_, fault in rows if fault)
    return Output(tables=store.write_all({REWRITES: rows}), counts=usage(expert) | faults)


def _preview(store: Store, version: Version) -> Previews:
    return {"first rewrites": first_rows(store, version.tables["rewrites"])}


def most_rewrites_are_usable(store: Store, version: Version) -> Finding:
    """The expert gave a whole answer for at least four documents in five."""
    rewrites = store.table(version, "rewrites")
    lost = rewrites.filter(pl.col("left_out").is_not_null())["doc_id"].to_list()
    message = f"The expert's answer is empty or cut off for {len(lost):,} of {len(rewrites):,}."
    passed = len(rewrites) - len(lost) >= LEAST_USABLE_REWRITES * len(rewrites)
    return Finding(passed, message, lost)


ASSET = Asset(
    "expert_rewrites",
    "training",
    "corpus",
    "One row per seed document: the text as the expert cleaned it.",
    _step,
    (REWRITES,),
    deps=("expert_prompt",),
    settings=(TRAINING,),
    preview=_preview,
    checks=(most_rewrites_are_usable,),
    garbage=lambda context, sweep: replies_that_quote(context.store, sweep.leaving()),
    optional=True,
)
