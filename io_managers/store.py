"""The store: immutable files, and one small pointer for each published asset partition.

    shards/<table>/<checksum>.parquet     data, named by its content
    receipts/<key>.json                   the shards that one piece of work gave
    versions/<key>.json                   an asset's shard list and lineage
    published/<asset>/<partition>.json    the version that readers see
    attempts/<asset>/<partition>.json     work that is running, was killed or failed

Every file is written under tmp/, synced and renamed, each after the files that it names. So
whatever can be found is whole, and readers need no lock.
"""

import io
import math
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import polars as pl

from io_managers.digests import checksum, digest
from io_managers.errors import MillError, SettingsError
from io_managers.folder import Folder
from io_managers.records import Attempt, Format, Node, Output, Publication, Shard, Version
from io_managers.tables import Column, Table

FORMAT = 1
WHOLE_CORPUS = "_"
DAMAGE_MARK = "DAMAGED"
CLEANED_FOLDERS = ("shards", "receipts", "versions", "exports", "damaged")


class Store(Folder):
    @property
    def exists(self) -> bool:
        return bool(self.records("format.json"))

    def create(self) -> None:
        if not self.exists:
            self.put_record("format.json", Format(format=FORMAT))

    def check(self) -> None:
        """Refuses a store of another format, and a folder that holds someone else's files."""
        if self.root.exists() and not self.root.is_dir():
            raise SettingsError(f"{self.root} is not a folder. Choose another --store.")
        if found := self.get("format.json", Format):
            if found.format != FORMAT:
                raise SettingsError(
                    f"{self.root} has store format {found.format}, and this corpusmill reads "
                    f"format {FORMAT}. Upgrade corpusmill."
                )
        elif any(self.root.glob("tmp/[!_]*")) or any(
            (self.root / folder).exists() for folder in CLEANED_FOLDERS
        ):
            raise SettingsError(f"{self.root} holds other files. Choose another --store.")

    # Shards

    def write(self, table: Table, rows: pl.DataFrame | Sequence[Any]) -> Shard:
        buffer, frame = io.BytesIO(), table.frame(rows)
        frame.write_parquet(buffer, compression_level=1)
        data = buffer.getvalue()
        shard = self._shard(table.name, digest(data).hex(), frame.height)
        if not (self.root / shard.path).exists():
            self.put(shard.path, data)
        return shard

    def write_all(
        self, tables: Mapping[Table, pl.DataFrame | Sequence[Any]]
    ) -> dict[str, list[Shard]]:
        """One shard for each table."""
        return {table.name: [self.write(table, rows)] for table, rows in tables.items()}

    def adopt(self, table: str, scratch: Path, rows: int, name: str = "") -> Shard:
        """Takes in a file that was written to a `scratch` name: Parquet, unless it has a `name`."""
        shard = self._shard(table, checksum(scratch), rows, name)
        self.move_in(scratch, shard.path)
        return shard

    def _shard(self, table: str, content: str, rows: int, name: str = "") -> Shard:
        name = name or f"{content}.parquet"
        return Shard(path=f"shards/{table}/{name}", checksum=content, rows=rows)

    def read(
        self,
        shard: Shard,
        columns: Sequence[str] | None = None,
        rows: int | None = None,
        may_lack: Sequence[Column] = (),
    ) -> pl.DataFrame:
        """Those of `columns` that it `may_lack`, being of an earlier release, are then null."""
        with (self.root / shard.path).open("rb") as file:
            try:
                if columns and (own := [column for column in may_lack if column.name in columns]):
                    scan = pl.scan_parquet(file, n_rows=rows)
                    absent = (c for c in own if c.name not in scan.collect_schema())
                    nulls = {column.name: pl.lit(None, column.dtype) for column in absent}
                    return scan.with_columns(**nulls).select(columns).collect()
                return pl.read_parquet(file, columns=list(columns or []) or None, n_rows=rows)
            except pl.exceptions.PolarsError as error:
                raise MillError(
                    f"{self.root / shard.path} is damaged. Run `corpusmill verify`."
                ) from error

    def read_all(self, shards: Sequence[Shard], columns: Sequence[str]) -> pl.DataFrame:
        """Side by side if their types agree. Else `read` finds the cause, or a type for all."""
        paths = [self.root / shard.path for shard in shards]
        with suppress(pl.exceptions.PolarsError):
            rows = pl.scan_parquet(
                paths, glob=False, hive_partitioning=False, extra_columns="ignore"
            )
            return rows.select(columns).collect()
        return pl.concat((self.read(shard, columns) for shard in shards), how="vertical_relaxed")

    def holds(self, output: Output, listed: Callable[[str], Container[str]] = lambda _: ()) -> bool:
        """An export that `verify` has marked is not held, though its files stay for a trainer.

        `listed` gives names that a folder is known to hold. Only other files are looked for.
        """
        if output.notes.folder and (self.root / output.notes.folder / DAMAGE_MARK).exists():
            return False
        paths = (shard.path.rpartition("/") for shard in output.shards)
        return all(
            name in listed(folder) or (self.root / folder / name).exists()
            for folder, _, name in paths
        )

    # Finished work

    def remember(self, key: str, output: Output) -> None:
        self.put_record(f"receipts/{key}.json", output)

    def recall(self, key: str) -> Output | None:
        output = self.get(f"receipts/{key}.json", Output)
        return output if output and self.holds(output) else None

    def renew(self, keys: Iterable[str]) -> None:
        """Makes these receipts count as saved by the running attempt, whichever wrote them."""
        for key in keys:
            (self.root / f"receipts/{key}.json").touch()

    def save(self, version: Version) -> None:
        self.put_record(f"versions/{version.key}.json", version)

    def saved(self, key: str) -> Version | None:
        return self.get(f"versions/{key}.json", Version)

    def version(self, key: str) -> Version:
        version = self.saved(key)
        if version is None:
            raise MillError(f"{self.root / 'versions' / key}.json is missing.")
        return version

    def lineage(self, versions: Sequence[Version]) -> Iterator[Version]:
        """The versions and all that they were made from, each once."""
        seen, waiting = {version.key for version in versions}, list(reversed(versions))
        while waiting:
            yield (version := waiting.pop())
            waiting += [self.version(key) for key in reversed(version.inputs) if key not in seen]
            seen.update(version.inputs)

    def ancestors(self, versions: Sequence[Version], asset: str) -> list[Version]:
        return [version for version in self.lineage(versions) if version.node.asset == asset]

    def shards(self, versions: Sequence[Version], table: str) -> list[Shard]:
        """The table's shards in these versions, or in those that they were made from."""
        return [shard for v in self.lineage(versions) for shard in v.tables.get(table, [])]

    def table(self, version: Version, table: str) -> pl.DataFrame:
        """The whole of a table that is known to be small."""
        return pl.concat(map(self.read, self.shards([version], table)))

    # What readers see

    def publish(self, version: Version, run_id: str) -> None:
        publication = Publication(key=version.key, run_id=run_id)
        self.put_record(_path("published", version.node), publication)

    def publication(self, node: Node) -> Publication | None:
        return self.get(_path("published", node), Publication)

    def published(self, node: Node) -> Version | None:
        publication = self.publication(node)
        return self.version(publication.key) if publication else None

    def all_published(self, asset: str = "*") -> list[Version]:
        return [v for node in self.nodes("published", asset) if (v := self.published(node))]

    def withdraw(self, node: Node) -> None:
        self.remove_record(_path("published", node))
        self.finish(node)

    def nodes(self, folder: str, asset: str = "*") -> list[Node]:
        return sorted(
            Node(path.parent.name, "" if path.stem == WHOLE_CORPUS else path.stem)
            for path in map(Path, self.records(f"{folder}/{asset}/*.json"))
        )

    # Unfinished work

    def begin(self, node: Node, key: str) -> None:
        """A further try at the same work takes over what the last one saved."""
        last, now, number = self.attempt(node), self._now(), 1
        if last and last.key == key:
            number += last.number
            for file in self.saved_by(last):
                file.touch()
        self._put_attempt(node, Attempt(key=key, number=number, began=now, at=now))

    def fail(self, node: Node, error: str) -> None:
        if attempt := self.attempt(node):
            self._put_attempt(node, attempt.model_copy(update={"error": error, "at": self._now()}))

    def close_attempts(self) -> None:
        """For a writer that has just begun: any attempt that seems to run was killed."""
        for node in self.nodes("attempts"):
            if (
                (attempt := self.attempt(node))
                and attempt.at == attempt.began
                and not attempt.error
            ):
                self._put_attempt(node, attempt.model_copy(update={"at": self._now()}))

    def saved_by(self, attempt: Attempt) -> list[Path]:
        """Its receipts and checkpoints. One writer works at a time, so their times tell."""
        end = attempt.at if attempt.error or attempt.at > attempt.began else math.inf
        files = (*self.root.glob("receipts/*"), *self.root.glob("checkpoints/*"))
        return [file for file in files if attempt.began <= file.stat().st_mtime <= end]

    def finish(self, node: Node) -> None:
        self.remove_record(_path("attempts", node))

    def attempt(self, node: Node) -> Attempt | None:
        return self.get(_path("attempts", node), Attempt)

    def failures(self) -> dict[Node, Attempt]:
        attempts = {node: self.attempt(node) for node in self.nodes("attempts")}
        return {node: attempt for node, attempt in attempts.items() if attempt and attempt.error}

    def _now(self) -> float:
        (folder := self.scratch().parent).touch()
        return folder.stat().st_mtime

    def _put_attempt(self, node: Node, attempt: Attempt) -> None:
        self.put_record(_path("attempts", node), attempt)


def _path(folder: str, node: Node) -> str:
    return f"{folder}/{node.asset}/{node.partition or WHOLE_CORPUS}.json"
