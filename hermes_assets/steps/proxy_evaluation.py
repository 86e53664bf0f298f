"""proxy_evaluation: the held-out loss of small models that are trained on one mixture."""

from functools import partial

import polars as pl

from hermes_assets.proxy.settings import ProxySettings, Shape
from hermes_assets.proxy.text import gather_streams, learn_tokenizer, tokenize
from hermes_assets.sampler.candidates import SetAside, open_candidates
from hermes_assets.sql import query
from io_managers.digests import key_of
from io_managers.errors import MillError, SettingsError
from io_managers.records import Node, Output, Version
from resources.compute.duck import create_view
from resources.compute.pieces import Compute, Job
from resources.progress import log
from resources.steps.shards import Step

SOURCES = {"refined": "refined", "raw": "documents"}
HELD_OUT_TEXTS = """
    SELECT c1, left(text, $characters) FROM refined JOIN (
        FROM distinct_documents WHERE set_aside = 'held_out' ORDER BY text_hash DESC LIMIT 1024
    ) USING (doc_id) ORDER BY doc_id
"""


def step(settings: ProxySettings, set_aside: SetAside) -> Step:
    if not set_aside.held_out:
        raise SettingsError(
            "Evaluation needs documents that no mixture draws. Set a share aside, such as "
            "--set set_aside.held_out=0.02. The mixtures are then drawn again without it."
        )
    recipe = settings.recipe | {"seeds": settings.seeds, "compare_raw": settings.compare_raw}
    return Step(recipe, partial(_build, settings, set_aside))


def _build(
    settings: ProxySettings,
    set_aside: SetAside,
    compute: Compute,
    node: Node,
    inputs: list[Version],
) -> Output:
    (manifest,), shape = inputs, settings.shape
    jobs = []
    for variant in list(SOURCES)[: 1 + settings.compare_raw]:
        for seed in range(settings.seeds):
            key = key_of(node.asset, settings.recipe, manifest.fingerprint, variant, seed)
            train = partial(_train, compute, manifest, set_aside, shape, variant, seed, key)
            jobs.append(Job(key, shape.steps, train))
    output = compute.run(str(node), jobs, "steps", needs="driver")
    output.notes = {"codebook": manifest.notes["codebook"]}
    return output


def _train(
    compute: Compute,
    manifest: Version,
    set_aside: SetAside,
    shape: Shape,
    variant: str,
    seed: int,
    key: str,
) -> Output:
    from hermes_assets.proxy.comparison import held_out_windows, loss_curve

    store = compute.store
    with open_candidates(compute, [manifest], set_aside) as db:
        create_view(db, "manifest", store, "manifest", manifest.tables["manifest"])
        tokenizer = learn_tokenizer(db, shape.vocabulary)
        unseen = list(tokenize(db, HELD_OUT_TEXTS, tokenizer, characters=16 * shape.context))
        if not unseen:
            raise MillError("The held-out split is empty. Raise set_aside.held_out.")
        sample = {"seed": seed, "tokens": 2 * shape.tokens, "source": SOURCES[variant]}
        stream = gather_streams(store, tokenize(db, query("mixture_texts"), tokenizer, **sample))
    if (passes := shape.tokens / stream.lengths[0]) > 1 and not seed:
        log.warning(
            "%s is small: a proxy reads its %s text %.1f times.", manifest.node, variant, passes
        )
    curve = loss_curve(stream, held_out_windows(unseen, shape.context), shape, seed, store, key)
    rows = curve.with_columns(variant=pl.lit(variant), seed=seed)
    return Output(tables={"evaluations": [store.write("evaluations", rows)]})
