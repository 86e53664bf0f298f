"""Shows that each stored result follows from what it was made from."""

import random
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

import polars as pl

from corpusmill.audit.files import Damage
from corpusmill.engine.graph import step_of
from hermes_assets.export.megatron import INDEX, read_lengths
from hermes_assets.steps import codebook
from hermes_assets.steps.codes import miscoded
from io_managers.digests import digest
from io_managers.records import Shard, Version
from resources.compute.duck import open_tables, scan
from resources.progress import advance, log, track
from resources.steps.context import Context
from ultrax_assets.programs.executor import apply_program
from ultrax_assets.steps.refined_corpus import ledger_balances

SAMPLE_SHARDS, SAMPLE_ROWS, SAMPLE_MIXTURES = 32, 256, 2

Item = TypeVar("Item")

DIFFERENT_ROWS = """
    SELECT doc_id FROM ((FROM {0} EXCEPT ALL FROM {1}) UNION ALL (FROM {1} EXCEPT ALL FROM {0}))
    LIMIT 1
"""
EXPORTED = """
    CREATE VIEW exported AS SELECT doc_id, count(*), c1, c2, c3, tokens FROM export GROUP BY ALL
"""
OTHER_TEXT = """
    SELECT doc_id
    FROM (SELECT doc_id, unhex(sha256(text)[:32]) AS text_hash FROM (FROM export LIMIT ?))
    ANTI JOIN codes USING (doc_id, text_hash) LIMIT 1
"""


@dataclass
class Replay:
    """The sample is another each time, so that regular checks cover more and more."""

    context: Context
    full: bool
    done: Counter[str] = field(default_factory=Counter)

    def run(self, versions: Sequence[Version]) -> Iterator[Damage]:
        def of(asset: str) -> list[Version]:
            return [version for version in versions if version.node.asset == asset]

        for refined in of("refined_corpus"):
            yield from self._ledger(refined)
        yield from self._by_shard(of("refined_corpus"), "documents", "refined", self._program)
        yield from self._by_shard(of("codes"), "embeddings", "codes", self._code)
        for manifest in self._some(of("sampling_manifest"), SAMPLE_MIXTURES):
            yield from self._manifest(manifest)
        for export in self._some(of("training_shards"), SAMPLE_MIXTURES):
            yield from self._export(export)

    def _some(self, items: Sequence[Item], most: int) -> Sequence[Item]:
        return items if self.full else random.sample(items, min(most, len(items)))

    @property
    def _rows(self) -> int | None:
        return None if self.full else SAMPLE_ROWS

    def _ledger(self, refined: Version) -> Iterator[Damage]:
        self.done["ledgers"] += 1
        passed, message, _ = ledger_balances(self.context.store, refined)
        if not passed:
            for shard in refined.shards:
                yield Damage(shard.path, f"is in a ledger that is off: {message[:-1]}", refined)

    def _by_shard(
        self,
        versions: Sequence[Version],
        source: str,
        table: str,
        fault_of: Callable[[Version, Shard, Shard], str | None],
    ) -> Iterator[Damage]:
        store = self.context.store
        pairs = [
            (version, before, after)
            for version in versions
            for before, after in zip(
                store.shards([version], source), version.tables.get(table, []), strict=True
            )
            if after.rows
        ]
        pairs = list(self._some(pairs, SAMPLE_SHARDS))
        with track(f"replaying {table}", len(pairs), "shards"):
            for version, before, after in pairs:
                if fault := fault_of(version, before, after):
                    yield Damage(after.path, fault, version)
                advance(1)

    def _program(self, version: Version, documents: Shard, refined: Shard) -> str | None:
        raws = self.context.store.read(documents, ["text"], self._rows)["text"]
        rows = self.context.store.read(
            refined, ["doc_id", "program", "text", "text_hash"], self._rows
        )
        self.done["programs"] += len(rows)
        for raw, (doc_id, program, text, text_hash) in zip(raws, rows.iter_rows(), strict=True):
            replayed = apply_program(raw, program).text
            if (replayed if replayed.strip() else "") != text or digest(text.encode()) != text_hash:
                return f"has a text for {doc_id} that its program does not give"
        return None

    def _code(self, version: Version, embeddings: Shard, codes: Shard) -> str | None:
        store = self.context.store
        book = codebook.load(store, *store.ancestors([version], "codebook"))
        self.done["codes"] += min(codes.rows, self._rows or codes.rows)
        wrong = miscoded(store, book, embeddings, codes, self._rows)
        return f"has a code for {wrong[0]} that the codebook does not give" if wrong else None

    def _manifest(self, manifest: Version) -> Iterator[Damage]:
        context, node = self.context, manifest.node
        if (
            node.partition not in context.partitions("mixture")
            or step_of(context, node).recipe != manifest.recipe
        ):
            log.warning("%s was drawn with earlier settings, so it is not replayed.", node)
            return
        self.done["manifests"] += 1
        inputs = list(map(context.store.version, manifest.inputs))
        again = step_of(context, node).build(context.compute, node, inputs)
        with open_tables(context.compute, {"manifest": manifest.tables["manifest"]}) as db:
            scan(db, context.store, again.tables["manifest"]).create_view("again")
            for (doc_id,) in db.sql(DIFFERENT_ROWS.format("manifest", "again")).fetchall():
                fault = f"is not what its settings draw: it differs at {doc_id}"
                yield Damage(manifest.tables["manifest"][0].path, fault, manifest)

    def _export(self, export: Version) -> Iterator[Damage]:
        store, folder = self.context.store, str(export.notes.folder)
        self.done["exports"] += 1
        tables = {table: store.shards([export], table) for table in ("export", "manifest", "codes")}
        with open_tables(self.context.compute, tables) as db:
            if tables["export"]:
                db.execute(EXPORTED)
                rows = export.rows("export") if self.full else SAMPLE_SHARDS * SAMPLE_ROWS
                wrong = db.sql(DIFFERENT_ROWS.format("manifest", "exported")).fetchall()
                for (doc_id,) in wrong or db.sql(OTHER_TEXT, params=[rows]).fetchall():
                    yield Damage(folder, f"differs from its manifest at {doc_id}", export)
            if "megatron" in export.recipe["formats"]:
                lengths = pl.Series("tokens", read_lengths(store.root / folder / "megatron"))
                listed = db.sql("SELECT tokens, sum(repeats) FROM manifest GROUP BY ALL").fetchall()
                if dict(listed) != dict(lengths.value_counts().rows()):
                    fault = "has documents of other lengths than its manifest lists"
                    yield Damage(f"{folder}/megatron/{INDEX}", fault, export)
