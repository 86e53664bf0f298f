"""What the store records about its files."""

from collections import Counter
from collections.abc import Iterable
from typing import Any, NamedTuple, Self

from pydantic import BaseModel, ConfigDict, SerializeAsAny

from io_managers.digests import key_of

Recipe = dict[str, Any]
"""All that decides a result besides its inputs: settings, model revisions, an edition."""

EDITION = "code"
"""The recipe's entry for a number that is raised whenever the same inputs give other rows. Every
stored key hashes the entry's name, so it keeps the one that format 1 gave it."""


class Format(BaseModel):
    format: int


class Node(NamedTuple):
    """One partition of one asset. A whole-corpus asset has the empty partition."""

    asset: str
    partition: str = ""

    def __str__(self) -> str:
        return f"{self.asset}[{self.partition}]" if self.partition else self.asset


class Shard(BaseModel):
    """An immutable file. Its path is relative to the store."""

    path: str
    checksum: str
    rows: int


class Notes(BaseModel):
    """Facts about a version. An asset that has more of them declares a subclass."""

    model_config = ConfigDict(extra="allow")

    codebook: str | None = None
    """The id of the codebook whose codes it holds."""
    folder: str | None = None
    """The export's folder, relative to the store."""

    @classmethod
    def of(cls, output: "Output") -> Self:
        return cls.model_validate(output.notes.model_dump())


class Output(BaseModel):
    """The result of some work: the shards of each table, and figures about them."""

    tables: dict[str, list[Shard]] = {}
    counts: dict[str, int] = {}
    notes: SerializeAsAny[Notes] = Notes()

    @property
    def shards(self) -> list[Shard]:
        return [shard for shards in self.tables.values() for shard in shards]

    def rows(self, table: str) -> int:
        return sum(shard.rows for shard in self.tables.get(table, []))


def combine(outputs: Iterable[Output]) -> Output:
    """Joins the outputs' shard lists in order, and adds up their counts."""
    tables: dict[str, list[Shard]] = {}
    counts: Counter[str] = Counter()
    for output in outputs:
        counts.update(output.counts)
        for table, shards in output.tables.items():
            tables.setdefault(table, []).extend(shards)
    return Output(tables=tables, counts=dict(counts))


class Version(Output):
    """An asset's output with its lineage. `inputs` holds the keys of the versions it read."""

    node: Node
    key: str
    recipe: Recipe
    inputs: list[str]
    about: dict[str, str]

    @property
    def fingerprint(self) -> str:
        """Differs from that of a rebuild under the same key, if the rebuild gave other bytes."""
        return key_of(self.key, [shard.checksum for shard in self.shards])


class Publication(BaseModel):
    """The version that readers of a node see, and the Dagster run that put it there."""

    key: str
    run_id: str


class Attempt(BaseModel):
    """Work that began and is not yet in Dagster's log. With no error, it runs or was killed.

    Its latest try `began`, and had ended `at`, if that is later. Both are file times.
    """

    key: str
    number: int
    began: float
    at: float
    error: str | None = None
