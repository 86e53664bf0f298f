"""The published versions that belong together: what views, summaries and audits show."""

from dataclasses import dataclass
from functools import cached_property

from io_managers.records import Node, Shard, Version
from io_managers.store import Store
from resources.models.frozen import model_id

BEFORE_CODES = ("raw_documents", "op_programs", "refined_corpus", "embeddings", "quality_scores")


@dataclass(frozen=True)
class Published:
    store: Store

    @cached_property
    def codebook(self) -> Version | None:
        return self.store.published(Node("codebook"))

    def current(self, asset: str) -> list[Version]:
        """The asset's versions without those of another codebook than the published one."""
        codebook = self.codebook and model_id(self.codebook)
        versions = self.store.all_published(asset)
        return [v for v in versions if v.notes.get("codebook", codebook) == codebook]

    @cached_property
    def drops(self) -> dict[str, Version]:
        """Each drop's furthest version. Its lineage holds the drop's other tables.

        A changed drop shows its new documents once they are refined, unless a later step fails.
        """
        failing = {node.partition for node in self.store.failures()}
        heads: dict[str, Version] = {}
        chain = [v for asset in BEFORE_CODES for v in self.store.all_published(asset)]
        for version in [*chain, *self.current("codes")]:
            drop = version.node.partition
            head = heads.get(drop)
            unrefined = head is None or head.node.asset in BEFORE_CODES[:2]
            if head is None or head.key in version.inputs or unrefined or drop in failing:
                heads[drop] = version
        return heads

    def shards(self, table: str) -> list[Shard]:
        return [shard for version in self._lineage for shard in version.tables.get(table, [])]

    @cached_property
    def _lineage(self) -> list[Version]:
        return list(self.store.lineage(list(self.drops.values())))
