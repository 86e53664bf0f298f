"""All that the store knows of a document.

A drop's tables are cut into the same shards. So one scan of the ids finds the shard, and text is
read from that shard alone.
"""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import msgspec
import polars as pl

from corpusmill.audit.fates import FATES, fates_of
from corpusmill.audit.keywords import bucket_keywords
from corpusmill.audit.offsets import locate, surroundings
from corpusmill.audit.versions import find_export, label, manifest_of
from corpusmill.engine.graph import ASSETS
from corpusmill.engine.published import Published, Steps, steps_of
from curation_assets.steps.attributes import stored_matches
from hermes_assets.sampler.pools import bucket_name
from io_managers.errors import SettingsError
from io_managers.records import Node, Version
from io_managers.store import Store
from io_managers.tables import CODE
from resources.privacy.masks import Masks
from resources.progress import log
from resources.steps.context import Context
from ultrax_assets.programs.edits import differing_words

Facts = dict[str, Any]


class Place(NamedTuple):
    doc_id: str
    steps: Steps
    shard: int


def by_id(context: Context, identifier: str, most: int) -> list[Facts]:
    published = Published(context.store)
    places = _find(context.store, published.drops.values(), identifier)
    if not places:
        raise SettingsError(
            f"No document has the doc_id or source_id {identifier}. A rejected row has neither: "
            'see corpusmill sql "FROM rejects".'
        )
    if len(places) > most:
        log.warning(
            "%d documents have that id. These are the first %d: see --most.", len(places), most
        )
    return _explain(context, places[:most], published.current("sampling_manifest"))


def by_token(context: Context, mixture: str | None, offset: int) -> Facts:
    """The document as it was when the export was written, for as long as the store holds that."""
    store, names = context.store, list(context.partitions("mixture"))
    if not mixture and len(names) != 1:
        raise SettingsError(f"Say whose export with --mixture: {', '.join(names)}.")
    export = find_export(store, mixture or names[0])
    manifest = manifest_of(store, export)
    token = locate(context, export, manifest, offset)
    doc_id, published = token.pop("doc_id"), Published(store)
    heads = store.ancestors([manifest], "codes") if manifest else []
    drops = [steps_of(store, head) for head in heads] or published.drops.values()
    places = [place for place in _find(store, drops, doc_id) if place.doc_id == doc_id]
    if not places:
        raise SettingsError(
            f"Token {offset:,} lies in document {doc_id}, row {token['row']:,} of {export}. "
            "The store no longer holds that document."
        )
    if manifest is None:
        log.warning("`corpusmill gc` has removed this export's lineage. This is today's.")
    manifests = [manifest] if manifest else published.current("sampling_manifest")
    (facts,) = _explain(context, places, manifests)
    if manifest:
        refined = places[0].steps["refined_corpus"]
        token |= surroundings(refined, facts["refinement"]["text"], token["position"])
    return {"token": token, **facts}


def _find(store: Store, drops: Iterable[Steps], identifier: str) -> list[Place]:
    identifier = identifier.encode(errors="replace").decode()  # Stray bytes on the command line.
    places = []
    for steps in drops:
        for number, shard in enumerate(steps["raw_documents"].tables.get("documents", [])):
            ids = store.read(shard, ["doc_id", "source_id", "source_file"])
            names = ids["source_id"].fill_null(ids["source_file"])
            matches = (ids["doc_id"] == identifier) | (names == identifier)
            places += [Place(doc_id, steps, number) for doc_id in ids["doc_id"].filter(matches)]
    return sorted(places, key=lambda place: place.doc_id != identifier)


def _explain(
    context: Context, places: Sequence[Place], manifests: Sequence[Version]
) -> list[Facts]:
    store = context.store
    fates = fates_of(context, manifests, [place.doc_id for place in places])
    documents = [_document(store, place) for place in places]
    for place, facts in zip(places, documents, strict=True):
        own = ((m, fates.get((m.key, place.doc_id), {})) for m in manifests)
        twins = (_twin(store, m, fate, facts) for m, fate in own if fate.get("duplicate_of"))
        facts["twin"] = next(twins, None)
        was_removed = (facts["refinement"] or {}).get("outcome") == "removed"
        unranked = {"fate": "removed" if was_removed else "absent"}
        facts["mixtures"] = [
            _mixture(store, manifest, fates.get((manifest.key, facts["doc_id"]), unranked))
            for manifest in manifests
        ]
    return documents


def _twin(store: Store, manifest: Version, fate: Facts, own: Facts) -> Facts:
    """The document that was kept in its place, as the manifest saw it."""
    drops = (steps_of(store, head) for head in store.ancestors([manifest], "refined_corpus"))
    twin = _document(store, _find(store, drops, fate["duplicate_of"])[0])
    texts = ((facts["refinement"] or {}).get("text", "") for facts in (twin, own))
    return {
        "doc_id": twin["doc_id"],
        **{name: twin["source"][name] for name in ("drop_name", "source_id")},
        "similarity": fate.get("similarity", 1.0),  # Release 0.1.0 found only exact copies.
        "differences": [
            {"before": before, "kept": kept, "own": other, "after": after}
            for before, kept, other, after in differing_words(*texts)
        ],
    }


def _benchmark_item(store: Store, place: Place) -> Facts | None:
    if (labelled := place.steps.get("attributes")) is None:
        return None
    own = stored_matches(store, labelled).filter(doc_id=place.doc_id)
    return next(own.drop("doc_id").iter_rows(named=True), None)


def _document(store: Store, place: Place) -> Facts:
    """A part is None while the pipeline has not come that far."""

    def row(asset: str) -> Facts | None:
        if (version := place.steps.get(asset)) is None:
            return None
        rows = store.read(version.tables[ASSETS[asset].tables[0].name][place.shard])
        return next(rows.filter(doc_id=place.doc_id).iter_rows(named=True), None)

    raw = row("raw_documents") or {}
    written, refined, coded = row("op_programs"), row("refined_corpus"), row("codes")
    tagged = row("attributes")
    files = store.table(place.steps["raw_documents"], "files")
    source = {name: raw[name] for name in ("drop_name", "source_file", "source_row", "source_id")}
    source["checksum"] = files.filter(source_file=raw["source_file"])["checksum"][0]
    return {
        "doc_id": place.doc_id,
        "source": source | {"metadata": msgspec.Raw(raw["metadata"]), "text": raw["text"]},
        "refinement": written
        and refined
        and {
            "refiner": written["refiner"],
            "editors": [
                editor.partition(":")[0]
                for editor in place.steps["refined_corpus"].recipe.get("editors", [])
            ],
            "masks": sorted(Masks.of([place.steps["refined_corpus"]]).kinds),
            "outputs": written["outputs"],
            **{name: refined[name] for name in ("program", "skipped", "outcome", "tokens", "text")},
        },
        "attributes": tagged and {name: v for name, v in tagged.items() if name != "doc_id"},
        "benchmark_item": _benchmark_item(store, place),
        "code": coded and _code(store, coded, place.steps["codes"].notes.codebook),
        "steps": [_step(store, place.steps[asset]) for asset in ASSETS if asset in place.steps],
    }


def _code(store: Store, coded: Facts, codebook: str | None) -> Facts:
    own = bucket_keywords(store, codebook).filter(
        pl.col("c1") == coded["c1"], (pl.col("c2") == coded["c2"]).fill_null(True)
    )
    keywords = dict(own["level", "keywords"].iter_rows())
    code = {name: coded[name] for name in (*CODE, "quality")}
    return code | {"codebook": codebook, "keywords": keywords}


def _mixture(store: Store, manifest: Version, fate: Facts) -> Facts:
    pool = None
    if fate.get("rank"):
        sizes = ("documents", "eligible_documents", "eligible_tokens", "drawn_tokens")
        named = ("phrase", "kind", "language", "least_tokens", "by_closeness", *sizes)
        pool = {"code": bucket_name(tuple(fate[c] for c in CODE)), **{n: fate[n] for n in named}}
    export = store.published(Node("training_shards", manifest.node.partition))
    buckets = store.version(manifest.inputs[0])
    steps = [*store.ancestors([buckets], "duplicates"), buckets, manifest]
    steps += [export] if export and export.inputs == [manifest.key] else []
    return {
        "mixture": manifest.node.partition,
        "version": label(manifest),
        "fate": "duplicate" if fate.get("duplicate_of") else fate["fate"],
        "reason": FATES["duplicate" if fate.get("duplicate_of") else fate["fate"]],
        "duplicate_of": fate.get("duplicate_of"),
        "text_fate": fate["fate"],
        "text_repeats": fate.get("repeats", 0),
        "part": fate.get("part"),
        "rank": fate.get("rank"),
        "pool": pool,
        "steps": [_step(store, version) for version in steps],
    }


def _step(store: Store, version: Version) -> Facts:
    """The store remembers the run of a version only while that version is published."""
    publication = store.publication(version.node)
    return {
        "step": str(version.node),
        "version": version.key,
        "run_id": publication.run_id if publication and publication.key == version.key else None,
        "settings": {**version.recipe, **version.about},
    }
