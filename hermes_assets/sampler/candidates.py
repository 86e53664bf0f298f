"""The documents that mixtures may draw: one of each text, neither held out nor excluded."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import polars as pl
from pydantic import Field

from io_managers.digests import key_of
from io_managers.errors import SettingsError
from io_managers.records import Recipe, Version
from resources.compute.duck import Connection, open_tables, sql_beside
from resources.compute.pieces import Compute
from resources.section import MaybePath, Section, Setting
from resources.steps.context import Context

TABLES = ("documents", "refined", "codes", "duplicates", "buckets")
NONE_ASIDE = "CREATE MACRO aside(hashed) AS NULL::TEXT"
EXCLUDED = """
    CREATE TABLE excluded AS
    SELECT DISTINCT text_hash FROM codes SEMI JOIN (
        SELECT doc_id FROM documents WHERE doc_id IN (FROM ids) OR source_id IN (FROM ids)
    ) USING (doc_id)
"""


class SetAsideSettings(Section):
    held_out: float = Field(
        0.0, ge=0, le=0.5, description="share of documents that no mixture draws, for evaluation"
    )
    exclude: MaybePath | None = Field(
        None, description="a file of doc_ids or source_ids, one a line, that no mixture draws"
    )


SET_ASIDE = Setting("set_aside", SetAsideSettings())


class SetAside(NamedTuple):
    held_out: float
    excluded_ids: Sequence[str]

    @property
    def recipe(self) -> Recipe:
        return {"held_out": self.held_out, "excluded": key_of(self.excluded_ids)}

    @property
    def held_out_from(self) -> bytes:
        """The split is the top of the hash range, so it stays the same as the corpus grows."""
        if not self.held_out:
            return b"\xff" * 17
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
    with open_tables(compute, {t: compute.store.shards(inputs, t) for t in TABLES}) as db:
        db.execute("SET VARIABLE held_out_from = ?", [set_aside.held_out_from])
        db.register("ids", pl.DataFrame({"id": set_aside.excluded_ids}, {"id": pl.String}))
        db.execute(EXCLUDED if set_aside.excluded_ids else "CREATE TABLE excluded (text_hash BLOB)")
        db.execute(sql_beside(__file__, "aside") if any(set_aside) else NONE_ASIDE)
        db.execute(sql_beside(__file__, "candidates"))
        yield db
