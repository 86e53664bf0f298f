"""Shows that each stored result follows from what it was made from."""

import random
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from corpusmill.audit.files import Damage
from corpusmill.engine.graph import ASSETS, step_of
from curation_assets.contamination.benchmarks import Benchmarks
from curation_assets.steps import attributes
from curation_assets.steps.signatures import sign_shard
from hermes_assets.export.card import VALIDATION
from hermes_assets.export.token_files import TOKEN_FORMATS
from hermes_assets.steps import codebook
from hermes_assets.steps.codes import miscoded
from io_managers.digests import digest
from io_managers.errors import SettingsError
from io_managers.records import Shard, Version
from resources.compute.duck import open_tables
from resources.progress import advance, log, track
from resources.steps.context import Context
from resources.steps.set_aside import SET_ASIDE
from resources.steps.views import stored_rows
from ultrax_assets.programs.executor import apply_program
from ultrax_assets.steps.refined_corpus import ledger_balances

SAMPLE_SHARDS, SAMPLE_ROWS, SAMPLE_MIXTURES = 32, 256, 2

Item = TypeVar("Item")

DIFFERENT_ROWS = """
    SELECT doc_id FROM ((FROM {0} EXCEPT ALL FROM {1}) UNION ALL (FROM {1} EXCEPT ALL FROM {0}))
    LIMIT 1
"""
LISTED = """
    CREATE VIEW manifest AS SELECT doc_id, repeats, c1, c2, c3, tokens FROM whole
    WHERE coalesce(split, 'train') = '{split}'
"""
EXPORTED = """
    CREATE VIEW exported AS SELECT doc_id, count(*), c1, c2, c3, tokens FROM export GROUP BY ALL
"""
OTHER_TEXT = "SELECT doc_id FROM hashed ANTI JOIN codes USING (doc_id, text_hash) LIMIT 1"
HASHED = pa.schema({"doc_id": pa.string(), "text_hash": pa.binary()})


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
        signed = [version for version in self._of_today(of("signatures")) if version.tables]
        yield from self._by_shard(signed, "refined", "signatures", self._signature)
        labelled = self._of_today(of("attributes"))
        yield from self._by_shard(labelled, "refined", "labels", self._label)
        yield from self._by_shard(labelled, "refined", "attributes", self._attribute)
        if checked := [version for version in labelled if version.tables.get("benchmark_runs")]:
            yield from self._benchmarks(checked)
        for version in self._of_today(of("duplicates")):
            yield from self._whole(version, "duplicates", "is not what its signatures give")
        for version in self._some(self._of_today(of("sampling_manifest")), SAMPLE_MIXTURES):
            yield from self._whole(version, "manifest", "is not what its settings draw")
        for export in self._some(of("training_shards"), SAMPLE_MIXTURES):
            yield from self._export(export)

    def _some(self, items: Sequence[Item], most: int) -> Sequence[Item]:
        return items if self.full else random.sample(items, min(most, len(items)))

    def _of_today(self, versions: Sequence[Version]) -> list[Version]:
        """Only today's settings and code can give a result again."""

        def is_of_today(version: Version) -> bool:
            node, context = version.node, self.context
            with suppress(SettingsError):  # A file that the settings name may be gone.
                if node.partition in context.partitions(ASSETS[node.asset].scope):
                    return step_of(context, node).recipe == version.recipe
            return False

        if earlier := [version for version in versions if not is_of_today(version)]:
            more = f" and {len(earlier) - 1:,} more" if earlier[1:] else ""
            log.warning(
                f"Not replayed, being made with earlier settings or files: {earlier[0].node}{more}."
            )
        return [version for version in versions if version not in earlier]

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

    def _sample(self, refined: Shard) -> pl.DataFrame:
        return self.context.store.read(refined, attributes.READS, self._rows)

    def _differs(self, shard: Shard, documents: pl.DataFrame, again: pl.DataFrame) -> str | None:
        """Compares the rows of these documents. `repr` makes NaN equal to itself."""
        stored, replayed = (
            Counter((row[0], repr(row)) for row in rows.join(documents, "doc_id", "semi").rows())
            for rows in (self.context.store.read(shard), again)
        )
        for doc_id, _ in (stored - replayed) + (replayed - stored):
            return f"has a row for {doc_id} that its text does not give"
        return None

    def _signature(self, version: Version, refined: Shard, shard: Shard) -> str | None:
        rows = self._sample(refined)
        self.done["signatures"] += len(rows)
        return self._differs(shard, rows, sign_shard(version.recipe["band_rows"], rows)[0])

    def _label(self, version: Version, refined: Shard, shard: Shard) -> str | None:
        rows = self._sample(refined)
        self.done["labels"] += len(rows)
        return self._differs(shard, rows, attributes.LABELS.frame(attributes.label(rows)[0]))

    def _attribute(self, version: Version, refined: Shard, shard: Shard) -> str | None:
        """Taggers are a user's code, so they are not run."""
        store, number = self.context.store, version.tables["attributes"].index(shard)
        matches = attributes.stored_matches(store, version)
        again = attributes.assemble(store, version, matches, number)
        return self._differs(shard, self._sample(refined), again)

    def _benchmarks(self, versions: Sequence[Version]) -> Iterator[Damage]:
        context, store = self.context, self.context.store
        index = Benchmarks.at(context[SET_ASIDE].benchmarks, store).load()

        def runs(version: Version, refined: Shard, shard: Shard) -> str | None:
            rows = self._sample(refined)
            number = store.shards([version], "refined").index(refined)
            raw = store.read(store.shards([version], "documents")[number], ["text"], self._rows)
            again = attributes.RUNS.frame(attributes.find_runs(index.wanted, rows, raw)[0])
            return self._differs(shard, rows, again)

        yield from self._by_shard(versions, "refined", "benchmark_runs", runs)
        for version in self._some(versions, SAMPLE_SHARDS):
            matches = attributes.find_matches(context.compute, index, version)
            self.done["benchmark matches"] += len(matches)
            if not matches.equals(attributes.stored_matches(store, version)):
                shard = (version.tables.get("benchmark_matches") or version.shards)[0]
                yield Damage(shard.path, "does not have the matches that its words give", version)

    def _whole(self, version: Version, table: str, fault: str) -> Iterator[Damage]:
        context, node, (shard,) = self.context, version.node, version.tables[table]
        self.done["manifests" if node.partition else table] += 1 if node.partition else shard.rows
        inputs = list(map(context.store.version, version.inputs))
        again = step_of(context, node).build(context.compute, node, inputs)
        with open_tables(context.compute, {"earlier": [shard], "again": again.tables[table]}) as db:
            for (doc_id,) in db.sql(DIFFERENT_ROWS.format("earlier", "again")).fetchall():
                yield Damage(shard.path, f"{fault}: it differs at {doc_id}", version)

    def _export(self, export: Version) -> Iterator[Damage]:
        self.done["exports"] += 1
        (manifest,) = self.context.store.ancestors([export], "sampling_manifest")
        yield from self._split(export, manifest, "train", "export", str(export.notes.folder))
        if "validation_tokens" in manifest.counts:
            folder = f"{export.notes.folder}/{VALIDATION}"
            yield from self._split(export, manifest, VALIDATION, VALIDATION, folder)

    def _split(
        self, export: Version, manifest: Version, split: str, table: str, folder: str
    ) -> Iterator[Damage]:
        context, store = self.context, self.context.store
        tables = {"export": export.tables.get(table, []), "codes": store.shards([export], "codes")}
        with open_tables(context.compute, tables) as db:
            stored_rows(db, store, context.views.tables["manifest"], [manifest]).create_view(
                "whole"
            )
            db.execute(LISTED.format(split=split))
            if tables["export"]:
                db.execute(EXPORTED)
                rows = export.rows(table) if self.full else SAMPLE_SHARDS * SAMPLE_ROWS
                wrong = db.sql(DIFFERENT_ROWS.format("manifest", "exported")).fetchall()
                hashed = _text_hashes([store.root / s.path for s in tables["export"]], rows)
                db.register("hashed", pa.RecordBatchReader.from_batches(HASHED, hashed))
                for (doc_id,) in wrong or db.sql(OTHER_TEXT).fetchall():
                    yield Damage(folder, f"differs from its manifest at {doc_id}", export)
            listed = db.sql("SELECT tokens, sum(repeats) FROM manifest GROUP BY ALL").fetchall()
        for name in TOKEN_FORMATS.keys() & export.recipe["formats"]:
            file = f"{folder}/{name}/{TOKEN_FORMATS[name].file}"
            lengths = pl.Series("tokens", TOKEN_FORMATS[name].read_lengths(store.root / file))
            if dict(listed) != dict(lengths.value_counts().rows()):
                yield Damage(file, "has documents of other lengths than its manifest lists", export)


def _text_hashes(files: Sequence[Path], rows: int) -> Iterator[pa.RecordBatch]:
    """Of the first rows, a row group at a time. DuckDB would read 2,048 texts, however long."""
    for path in files:
        with path.open("rb") as source:
            file = pq.ParquetFile(source)
            for group in range(file.num_row_groups):
                if rows <= 0:
                    return
                ids, texts = file.read_row_group(group, ["doc_id", "text"]).columns
                hashes = [digest(text.as_py().encode()) for text in texts]
                yield pa.record_batch([ids.to_pylist(), hashes], HASHED)
                rows -= len(hashes)
