"""Why a mixture drew a document or did not. The sampler's own queries rank the pools again."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import polars as pl

from hermes_assets.sampler.candidates import SetAside, open_candidates, read_set_aside
from hermes_assets.sampler.pools import rank
from hermes_assets.sampler.settings import MixtureSettings
from io_managers.errors import SettingsError
from io_managers.records import Version
from io_managers.store import Store
from io_managers.tables import CODE
from resources.compute.duck import Connection, scan, sql_beside
from resources.steps.context import Context

FATES = {
    "drawn": "drawn",
    "absent": "not in the corpus that it was drawn from",
    "removed": "removed by refinement",
    "duplicate": "a duplicate of another document",
    "benchmark": "set aside for holding a benchmark's item",
    "excluded": "listed in set_aside.exclude, or has a duplicate that is",
    "held_out": "in the held-out split",
    "outranked": "outside its pool's keep_top",
    "no_weight": "in a bucket that has no weight",
    "not_picked": "eligible, but not picked by the random draw",
    "unknown": "left out for a reason that is lost: the exclusion list has changed since",
}

# A pool lies within one L1 bucket, so the other buckets need no ranking.
NARROW = """
    CREATE TABLE asked AS
    SELECT * RENAME (doc_id AS id) FROM wanted LEFT JOIN duplicates USING (doc_id);
    CREATE TABLE near AS FROM distinct_documents WHERE c1 IN (
        SELECT c1 FROM codes WHERE doc_id IN (SELECT coalesce(duplicate_of, id) FROM asked)
    );
    CREATE OR REPLACE VIEW distinct_documents AS FROM near;
"""
ASKED = "FROM asked JOIN fates ON doc_id = coalesce(duplicate_of, id)"


@contextmanager
def open_corpus(context: Context, manifest: Version) -> Iterator[Connection]:
    """The candidates as they were when the manifest was drawn."""
    set_aside = SetAside(manifest.recipe["held_out"], [])
    known = not manifest.counts.get("excluded_tokens")
    with suppress(SettingsError):
        today = set_aside if known else context.once(read_set_aside)
        if not known and today.recipe["excluded"] == manifest.recipe["excluded"]:
            set_aside, known = set_aside._replace(excluded_ids=today.excluded_ids), True
    with open_candidates(context.compute, [manifest], set_aside) as db:
        db.execute("SET VARIABLE exclusions_known = ?", [known])
        yield db


def create_fates(db: Connection, store: Store, manifest: Version) -> None:
    settings = {name: manifest.recipe[name] for name in ("level", "min_pool", "keep_top")}
    pools = rank(db, MixtureSettings(**settings))[0].select("pool", *CODE)
    stored = store.read(manifest.tables["pools"][0])
    db.register("pools", pools.join(stored, on=CODE, nulls_equal=True))
    scan(db, store, manifest.tables["manifest"]).create_view("manifest")
    db.execute(sql_beside(__file__, "fates"))


def fates_of(
    context: Context, manifests: Sequence[Version], doc_ids: Sequence[str]
) -> dict[tuple[str, str], dict[str, Any]]:
    """By manifest key and doc_id. A duplicate has the fate of the document that stands for it."""
    alike: dict[object, list[Version]] = {}
    for manifest in manifests:
        corpus = *manifest.inputs, manifest.recipe["held_out"], manifest.recipe["excluded"]
        alike.setdefault(corpus, []).append(manifest)
    found: dict[tuple[str, str], dict[str, Any]] = {}
    for group in alike.values():
        with open_corpus(context, group[0]) as db:
            db.register("wanted", pl.DataFrame({"doc_id": doc_ids}))
            db.execute(NARROW)
            for manifest in group:
                create_fates(db, context.store, manifest)
                found |= {(manifest.key, row["id"]): row for row in db.sql(ASKED).pl().to_dicts()}
    return found
