"""proxy_evaluation: the held-out loss of small models that are trained on one mixture."""

from functools import partial

import polars as pl

from hermes_assets.proxy.settings import PROXY, ProxySettings, Shape
from hermes_assets.proxy.text import gather_streams, learn_tokenizer, tokenize
from hermes_assets.sampler.candidates import SetAside, open_candidates, read_set_aside
from io_managers.digests import key_of
from io_managers.errors import MillError, SettingsError
from io_managers.records import Node, Notes, Output, Version
from io_managers.store import Store
from io_managers.tables import Column, Table
from resources.compute.duck import scan, sql_beside
from resources.compute.pieces import Compute, Piece
from resources.drops.samples import Sample
from resources.progress import log
from resources.steps.asset import Asset, Previews, Step
from resources.steps.context import INPUT_FORM, Context
from resources.steps.previews import Series, plot
from resources.steps.set_aside import SET_ASIDE

SOURCES = {"refined": "refined", "raw": "documents"}
DOCUMENTS, WINDOWS = 1024, 2048
OUTSIDE_TEXTS = "SELECT index, left(text, $characters) FROM outside ORDER BY index"
HELD_OUT_TEXTS = f"""
    SELECT c1, left(text, $characters) FROM refined JOIN (
        FROM distinct_documents WHERE set_aside = 'held_out'
        ORDER BY text_hash DESC LIMIT {DOCUMENTS}
    ) USING (doc_id) ORDER BY doc_id
"""


EVALUATIONS = Table(
    "evaluations",
    Column("variant", pl.String, "The text trained on: refined or raw"),
    Column("seed", pl.Int32, "The training run"),
    Column("trained_tokens", pl.Int64, "Proxy tokens trained on so far"),
    Column(
        "held_out_loss", pl.Float64, "Loss on the held-out split or on proxy.on, in nats a token"
    ),
    Column("worst_loss", pl.Float64, "The same in the worst tenth of L1 buckets, or of texts"),
)


def _step(context: Context, partition: str) -> Step:
    settings, set_aside = context[PROXY], context.once(read_set_aside)
    outside = None
    if settings.on:
        outside = Sample.at("proxy.on", settings.on, context.store, context[INPUT_FORM])
    elif not set_aside.held_out:
        raise SettingsError(
            "Evaluation needs text that no mixture draws. Give a file with --on, or set a share "
            "aside, such as --set set_aside.held_out=0.02, and the mixtures are drawn without it."
        )
    recipe = settings.recipe | {"seeds": settings.seeds, "compare_raw": settings.compare_raw}
    recipe |= {"on": outside.identity} if outside else {}
    return Step(recipe, partial(_build, settings, set_aside, outside))


def _build(
    settings: ProxySettings,
    set_aside: SetAside,
    outside: Sample | None,
    compute: Compute,
    node: Node,
    inputs: list[Version],
) -> Output:
    (manifest,), shape = inputs, settings.shape
    texts, pieces = outside.texts(DOCUMENTS) if outside else [], []
    for variant in list(SOURCES)[: 1 + settings.compare_raw]:
        for seed in range(settings.seeds):
            key = key_of(node.asset, settings.recipe, manifest.fingerprint, variant, seed, texts)
            train = partial(_train, compute, manifest, set_aside, texts, shape, variant, seed, key)
            pieces.append(Piece(key, shape.steps, train))
    output = compute.run(str(node), pieces, "steps", needs="driver")
    output.notes = Notes(codebook=manifest.notes.codebook)
    return output


def _train(
    compute: Compute,
    manifest: Version,
    set_aside: SetAside,
    outside: list[str],
    shape: Shape,
    variant: str,
    seed: int,
    key: str,
) -> Output:
    from hermes_assets.proxy.comparison import held_out_windows, loss_curve

    store = compute.store
    with open_candidates(compute, [manifest], set_aside) as db:
        scan(db, store, manifest.tables["manifest"]).create_view("manifest")
        tokenizer = learn_tokenizer(db, shape.vocabulary)
        windows = WINDOWS // len(outside or range(DOCUMENTS))
        db.register(
            "outside", pl.DataFrame({"text": outside}, {"text": pl.String}).with_row_index()
        )
        query = OUTSIDE_TEXTS if outside else HELD_OUT_TEXTS
        unseen = list(tokenize(db, query, tokenizer, characters=8 * windows * shape.context))
        if not unseen:
            raise MillError("The held-out split is empty. Raise set_aside.held_out.")
        sample = {"seed": seed, "tokens": 2 * shape.tokens, "source": SOURCES[variant]}
        stream = gather_streams(
            store, tokenize(db, sql_beside(__file__, "mixture_texts"), tokenizer, **sample)
        )
    if (passes := shape.tokens / stream.lengths[0]) > 1 and not seed:
        log.warning(
            "%s is small: a proxy reads its %s text %.1f times.", manifest.node, variant, passes
        )
    held_out = held_out_windows(unseen, shape.context, windows)
    curve = loss_curve(stream, held_out, shape, seed, store, key)
    rows = curve.with_columns(variant=pl.lit(variant), seed=seed)
    return Output(tables=store.write_all({EVALUATIONS: rows}))


def _preview(store: Store, version: Version) -> Previews:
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


ASSET = Asset(
    "proxy_evaluation",
    "diagnostics",
    "mixture",
    "One row per seed and point of training: the held-out loss of a small model on it.",
    _step,
    (EVALUATIONS,),
    deps=("sampling_manifest",),
    settings=(PROXY, SET_ASIDE),
    preview=_preview,
    optional=True,
)
