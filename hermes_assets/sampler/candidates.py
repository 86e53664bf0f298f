"""The documents that mixtures may draw: one of each group of duplicates, unless it is set aside."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import polars as pl

from io_managers.digests import key_of
from io_managers.errors import SettingsError
from io_managers.records import Recipe, Version
from resources.compute.duck import Connection, open_tables, sql_beside
from resources.compute.pieces import Compute
from resources.steps.context import Context
from resources.steps.set_aside import SET_ASIDE

TABLES = ("documents", "refined", "codes", "duplicates", "buckets", "benchmark_matches")
# Each rule's documents. The first two cover the whole group of the document that they meet.
RULES = {
    "held_out": """
        SELECT coalesce(duplicate_of, doc_id) FROM codes LEFT JOIN duplicates USING (doc_id)
        WHERE text_hash >= getvariable('held_out_from')
    """,
    "excluded": """
        SELECT coalesce(duplicate_of, doc_id) FROM documents LEFT JOIN duplicates USING (doc_id)
        WHERE doc_id IN (FROM ids) OR source_id IN (FROM ids)
    """,
    "benchmark": "SELECT doc_id FROM benchmark_matches",
}


class SetAside(NamedTuple):
    held_out: float
    excluded_ids: Sequence[str]

    @property
    def recipe(self) -> Recipe:
        return {"held_out": self.held_out, "excluded": key_of(self.excluded_ids)}

    @property
    def held_out_from(self) -> bytes:
        """The split is the top of the hash range, so it stays the same as the corpus grows."""
        return ((1 << 64) - max(1, int(self.held_out * 2**64))).to_bytes(8)


def read_set_aside(context: Context) -> SetAside:
    settings = context[SET_ASIDE]
    try:
        text = Path(settings.exclude).read_text("utf-8-sig") if settings.exclude else ""
    except (OSError, UnicodeError) as error:
        raise SettingsError(f"Cannot read set_aside.exclude as UTF-8 text: {error}") from error
    lines = text.split("\n")
    return SetAside(settings.held_out, sorted({*lines, *map(str.strip, lines)} - {""}))


@contextmanager
def open_candidates(
    compute: Compute, inputs: Sequence[Version], set_aside: SetAside
) -> Iterator[Connection]:
    """A database with the views `distinct_documents` and `candidates`, beside TABLES."""
    tables = {table: compute.store.shards(inputs, table) for table in TABLES}
    with open_tables(compute, tables) as db:
        db.execute("SET VARIABLE held_out_from = ?", [set_aside.held_out_from])
        db.register("ids", pl.DataFrame({"id": set_aside.excluded_ids}, {"id": pl.String}))
        db.execute("CREATE TABLE met (doc_id TEXT, rule TEXT)")
        for rule, applies in zip(RULES, (*set_aside, tables["benchmark_matches"]), strict=True):
            if applies:
                db.execute(f"INSERT INTO met SELECT *, '{rule}' FROM ({RULES[rule]})")
        db.execute(sql_beside(__file__, "candidates"))
        yield db
