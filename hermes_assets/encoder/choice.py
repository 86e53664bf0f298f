"""Settles `encoder.kind = "auto"`: once for a store, and again only on a whole refit."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from pydantic import BaseModel

from hermes_assets.encoder.settings import ENCODER, EncoderSettings
from io_managers.records import Output
from io_managers.store import Store
from resources.progress import log
from resources.steps.context import INPUT_FORM, Context

FILE = "models/encoder.json"
SMALL_DOCUMENTS = 8000  # The transformer needs about 90 s for them on two cores.
SMALL_BYTES = 4_000_000  # Drops of this size need not be read to tell.


class Choice(BaseModel):
    """The kind that the store's vectors have. After a refit is asked for, there is none."""

    kind: str | None
    reason: str = ""


def encoder_settings(context: Context) -> EncoderSettings:
    """With the kind that is in effect, and so never `auto`."""
    return context[ENCODER].model_copy(update={"kind": context.once(_choose).kind})


def settled(context: Context, build: Callable[..., Output], *arguments: object) -> Output:
    """Does work that depends on the kind. If that ends well, the kind is recorded."""
    choice, last = context.once(_choose), context.store.get(FILE, Choice)
    if last and last.kind == choice.kind:
        return build(*arguments)
    context.once(_announce)
    output = build(*arguments)
    context.store.put_record(FILE, choice)
    return output


def _announce(context: Context) -> None:
    if (choice := context.once(_choose)).reason:
        log.info('The encoder is "%s" until a refit, since %s.', choice.kind, choice.reason)


@contextmanager
def chosen_anew(store: Store) -> Iterator[None]:
    """For a refit. If that builds no vectors, the kind stays that of those which the store has."""
    store.put_record(FILE, Choice(kind=None))
    try:
        yield
    finally:
        if store.get(FILE, Choice) == Choice(kind=None):
            store.remove_record(FILE)


def _choose(context: Context) -> Choice:
    store = context.store
    if (kind := context[ENCODER].kind) != "auto":
        return Choice(kind=kind)
    last = store.get(FILE, Choice) or _of_stored_vectors(store)
    if last.kind in ("transformer", "distilled"):
        return last
    if _is_small(context):
        return Choice(kind="transformer", reason="the corpus is small")
    from resources.models.batches import best_device

    if best_device().type == "cuda":
        return Choice(kind="transformer", reason="there is a GPU")
    return Choice(kind="distilled", reason="the corpus is large and there is no GPU")


def _is_small(context: Context) -> bool:
    """Until the drops are read, it may be large. The student's fit then waits for them, and by
    that time this is asked again."""
    store, limit = context.store, getattr(context[INPUT_FORM], "limit", None) or sys.maxsize
    unread = {key: sum(file.size for file in drop.files) for key, drop in context.drops.items()}
    if sum(unread.values()) <= SMALL_BYTES:
        return True
    documents = 0
    for raw in store.all_published("raw_documents"):
        key, rows = raw.node.partition, raw.rows("documents")
        documents += min(rows, limit)
        if rows >= limit or store.table(raw, "files")["bytes"].sum() == unread.get(key):
            unread.pop(key, None)
    return documents <= SMALL_DOCUMENTS and sum(unread.values()) <= SMALL_BYTES


def _of_stored_vectors(store: Store) -> Choice:
    nodes = store.nodes("published", "embeddings")
    stored = store.published(nodes[0]) if nodes else None
    return Choice(kind=stored.recipe["encoder"]["kind"] if stored else None)
