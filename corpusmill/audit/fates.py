"""Why a mixture drew a document or did not. The sampler's own queries rank the pools again."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import polars as pl

from hermes_assets.sampler import steered
from hermes_assets.sampler.accounts import POOLS, described
from hermes_assets.sampler.candidates import SetAside, read_set_aside
from hermes_assets.sampler.pools import Rules, rank
from hermes_assets.sampler.request import rules_of, settings_of
from hermes_assets.sampler.roster import open_roster
from io_managers.errors import SettingsError
from io_managers.records import EDITION, Version
from io_managers.store import Store
from io_managers.tables import CODE
from resources.compute.duck import Connection, sql_beside
from resources.steps.context import Context
from resources.steps.views import stored_rows

FATES = {
    "drawn": "drawn",
    "validation": "in the validation split",
    "absent": "not in the corpus that it was drawn from",
    "removed": "removed by refinement",
    "duplicate": "a duplicate of another document",
    "benchmark": "set aside for holding a benchmark's item",
    "excluded": "listed in set_aside.exclude, or has a duplicate that is",
    "held_out": "in the held-out split",
    "unselected": "left out by where",
    "outranked": "outside its pool's keep_top",
    "no_weight": "in a bucket or topic that has no weight",
    "not_picked": "eligible, but not picked by the draw",
    "unknown": "left out for a reason that is lost: the exclusion list has changed since",
}
POOL = [*CODE, "part", "phrase", "kind", "language", "least_tokens"]
STANDING = """
    WITH own AS (FROM pooled WHERE id IN (SELECT doc_id::UUID FROM asked)),
    ranked AS (
        SELECT *, row_number() OVER (PARTITION BY pool ORDER BY score DESC, luck(id)) AS place
        FROM pooled SEMI JOIN own USING (pool)
    )
    SELECT
        id, place, {factor} AS factor, {number} AS part_number, {by_closeness} AS by_closeness,
        pools.*
    FROM ranked SEMI JOIN own USING (id) JOIN pools USING (pool)
"""
WANTED = """
    CREATE TABLE wanted AS
    SELECT * RENAME (doc_id AS id) FROM given LEFT JOIN duplicates USING (doc_id);
    CREATE TABLE asked AS SELECT DISTINCT coalesce(duplicate_of, id) AS doc_id FROM wanted
"""
ASKED = "FROM wanted JOIN fates ON doc_id = coalesce(duplicate_of, id)"


@contextmanager
def open_corpus(context: Context, manifest: Version) -> Iterator[Connection]:
    """The roster as it was when the manifest was drawn, and the view `manifest`."""
    store, set_aside = context.store, SetAside(manifest.recipe["held_out"], [])
    known = not manifest.counts.get("excluded_tokens")
    with suppress(SettingsError):
        today = set_aside if known else context.once(read_set_aside)
        if not known and today.recipe["excluded"] == manifest.recipe["excluded"]:
            set_aside, known = set_aside._replace(excluded_ids=today.excluded_ids), True
    parts = settings_of(manifest).in_parts()
    more = steered.conditions(context.compute, [manifest], context.views, parts)
    for near in map(store.read, manifest.tables.get(steered.NEARNESS.name, [])):
        more |= {column.name: column.to_numpy() for column in near}
    shortlists = map(store.read, manifest.tables.get(steered.SHORTLIST.name, []))
    with open_roster(context.compute, [manifest], set_aside, more) as db:
        steered.use_shortlist(db, pl.concat([steered.SHORTLIST.frame(), *shortlists]))
        db.execute("SET VARIABLE exclusions_known = ?", [known])
        stored_rows(db, store, context.views.tables["manifest"], [manifest]).create_view("manifest")
        yield db


def create_fates(db: Connection, store: Store, manifest: Version) -> None:
    """Makes the view `fates`, of the documents in the table `asked`."""
    parts = settings_of(manifest).in_parts()
    stored = pl.concat([POOLS.frame(), store.table(manifest, "pools")], how="diagonal")
    for part, rules in zip(parts, rules_of(store, [manifest], parts), strict=True):
        if manifest.recipe[EDITION] < 3:  # It had no bands, and no pool that spans L1 buckets.
            rules = Rules(0, part.settings.model_copy(update={"outer": "uniform"}), False)
        pools = described(db, part, rules, rank(db, rules)[0]).select("pool", "keep", *POOL)
        db.register("pools", pools.join(stored, on=POOL, how="left", nulls_equal=True))
        rows = STANDING.format(
            number=rules.number, factor=rules.factor, by_closeness=bool(part.settings.like)
        )
        db.execute(
            f"INSERT INTO standing {rows}" if rules.number else f"CREATE TABLE standing AS {rows}"
        )
    db.execute(sql_beside(__file__, "fates"))


def fates_of(
    context: Context, manifests: Sequence[Version], doc_ids: Sequence[str]
) -> dict[tuple[str, str], dict[str, Any]]:
    """By manifest key and doc_id. A duplicate has the fate of the document that stands for it."""
    found: dict[tuple[str, str], dict[str, Any]] = {}
    for manifest in manifests:
        with open_corpus(context, manifest) as db:
            db.register("given", pl.DataFrame({"doc_id": doc_ids}))
            db.execute(WANTED)
            create_fates(db, context.store, manifest)
            found |= {(manifest.key, row["id"]): row for row in db.sql(ASKED).pl().to_dicts()}
    return found
