"""The published versions that belong together: what views, summaries and audits show."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from corpusmill.engine.graph import ASSETS
from io_managers.records import Node, Version
from io_managers.store import Store
from resources.models.frozen import model_id

Steps = dict[str, Version]
"""The versions of one drop that follow from the same documents, and their models, by asset."""


@dataclass(frozen=True)
class Published:
    store: Store

    @cached_property
    def codebook(self) -> Version | None:
        return self.store.published(Node("codebook"))

    def current(self, asset: str) -> list[Version]:
        if ASSETS[asset].scope == "drop":
            return [steps[asset] for steps in self.drops.values() if asset in steps]
        return self._of_this_codebook(asset)

    @cached_property
    def drops(self) -> dict[str, Steps]:
        failing = {node.partition for node in self.store.failures()}
        own: dict[str, list[Version]] = {}
        for asset in (name for name, asset in ASSETS.items() if asset.scope == "drop"):
            for version in self._of_this_codebook(asset):
                own.setdefault(version.node.partition, []).append(version)
        return {drop: self._together(versions, drop in failing) for drop, versions in own.items()}

    def _of_this_codebook(self, asset: str) -> list[Version]:
        codebook = self.codebook and model_id(self.codebook)
        return [v for v in self.store.all_published(asset) if v.notes.codebook in (None, codebook)]

    def _together(self, versions: Sequence[Version], failing: bool) -> Steps:
        """A changed drop shows its new documents once refined, unless a later step fails."""
        store = self.store
        anchor = next((v for v in versions if v.node.asset == "refined_corpus"), versions[-1])
        if failing:
            anchor = max(versions, key=lambda version: len(list(store.lineage([version]))))
        steps = steps_of(store, anchor)
        for version in (v for v in versions if v.node.asset not in steps):
            known = {own.key for own in steps.values()}
            others = [store.version(key) for key in version.inputs if key not in known]
            if not any(other.node.partition for other in others):
                steps |= {own.node.asset: own for own in (*others, version)}
        return steps


def steps_of(store: Store, head: Version) -> Steps:
    return {version.node.asset: version for version in store.lineage([head])}
