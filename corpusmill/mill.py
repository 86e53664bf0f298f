"""A store with its settings and drops at one moment, and the step that each node has under them."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from corpusmill.engine.graph import ASSETS
from corpusmill.engine.settings import Settings
from corpusmill.report import asset as report
from hermes_assets.sampler.candidates import SetAside, read_set_aside
from hermes_assets.steps import (
    bucket_profiles,
    codebook,
    codes,
    doremi_weights,
    embeddings,
    encoder_model,
    pool_diagnostics,
    prefix_buckets,
    proxy_evaluation,
    quality_model,
    quality_scores,
    sampling_manifest,
    training_shards,
)
from io_managers.errors import MillError, SettingsError
from io_managers.records import Node, Output, Recipe, Version
from io_managers.store import Store
from resources.compute.pieces import Compute
from resources.drops.listing import Drop, find_drops
from resources.models.frozen import model_id
from resources.models.hub import Model, resolve
from resources.models.token_counts import TOKENIZER_FILE
from resources.steps.asset import Scope
from resources.steps.shards import Step
from ultrax_assets.construction import steps as construction
from ultrax_assets.steps import op_programs, raw_documents, refined_corpus, refiner_evaluation


@dataclass(frozen=True)
class Mill:
    store: Store
    settings: Settings
    _steps: dict[str, Step] = field(default_factory=dict, repr=False)

    @cached_property
    def compute(self) -> Compute:
        source = self.settings.drops
        local = [Path(source)] if source and Path(source).exists() else []
        return Compute(self.store, self.settings.compute, local)

    @cached_property
    def found(self) -> list[Drop]:
        """All that the source holds now, folders without a readable file too."""
        try:
            source = self.settings.drops
            return find_drops(source, self.store.root) if source else []
        except OSError as error:
            raise SettingsError(f"Cannot read {self.settings.drops}: {error.strerror}") from error

    @cached_property
    def drops(self) -> dict[str, Drop]:
        return {drop.key: drop for drop in self.found if drop.files or drop.errors}

    def partitions(self, scope: Scope) -> list[str]:
        """A drop whose source has vanished is still a partition."""
        if scope == "drop":
            stored = self.store.nodes("published", "raw_documents")
            return sorted({*self.drops, *(node.partition for node in stored)})
        return list(self.settings.mixtures) if scope == "mixture" else [""]

    @cached_property
    def tokenizer(self) -> Model:
        return resolve(self.settings.tokenizer, TOKENIZER_FILE, self.store)

    @cached_property
    def set_aside(self) -> SetAside:
        return read_set_aside(self.settings.set_aside)

    def optional_assets_in_use(self) -> set[str]:
        """Finds every model and file that the main job needs, and so fails if one is missing."""
        return {
            used
            for asset in ASSETS.values()
            if not asset.optional
            for partition in (self.partitions("mixture") if asset.scope == "mixture" else [""])
            for used in self.step(Node(asset.name, partition)).uses
        }

    def step(self, node: Node) -> Step:
        match node.asset:
            case "raw_documents":
                return self._read_step(node)
            case "sampling_manifest":
                return sampling_manifest.step(
                    self.settings.mixtures[node.partition], self.set_aside
                )
            case "training_shards":
                return training_shards.step(self.settings.mixtures[node.partition], self.tokenizer)
            case "quality_model":
                quality, threads = self.settings.quality, self.compute.threads
                return quality_model.step(quality, self._encoder(), self.store, threads)
            case "codebook":
                return codebook.step(self.settings.codebook, self._encoder())
        if node.asset not in self._steps:
            self._steps[node.asset] = self._shared_step(node.asset)
        return self._steps[node.asset]

    def _shared_step(self, asset: str) -> Step:
        """The step of an asset that treats all its partitions alike."""
        settings, store = self.settings, self.store
        match asset:
            case "op_programs":
                return op_programs.step(settings.refiner, store)
            case "refined_corpus":
                return refined_corpus.step(self.tokenizer)
            case "embeddings":
                return embeddings.step(settings.encoder, store, self.compute.threads, self._backlog)
            case "encoder_model":
                return encoder_model.step(settings.encoder, store, self.compute.threads)
            case "quality_scores":
                return quality_scores.step(settings.quality, store, self.compute.threads)
            case "pool_diagnostics":
                return pool_diagnostics.step()
            case "bucket_profiles":
                return bucket_profiles.step()
            case "doremi_weights":
                return doremi_weights.step(settings.proxy, self.set_aside)
            case "proxy_evaluation":
                return proxy_evaluation.step(settings.proxy, self.set_aside)
            case "codes":
                return codes.step()
            case "prefix_buckets":
                return prefix_buckets.step()
            case "report":
                return report.step(list(settings.mixtures), self.tokenizer)
            case "refiner_evaluation":
                return refiner_evaluation.step(
                    settings.training, settings.refiner, self.tokenizer, store
                )
        return construction.step(asset, settings.training, store)

    def _encoder(self) -> Recipe:
        """What a model that is fitted on vectors is tied to. A student may be new in this run."""
        step, student = self.step(Node("embeddings")), self.store.published(Node("encoder_model"))
        encoder: Recipe = step.recipe["encoder"]
        return encoder | {"student": model_id(student)} if step.uses and student else encoder

    def _backlog(self, node: Node) -> float:
        sizes = {key: sum(file.size for file in drop.files) for key, drop in self.drops.items()}
        embedded = {node.partition for node in self.store.nodes("published", "embeddings")}
        waiting = sum(sizes[key] for key in sizes.keys() - embedded - {node.partition})
        return 1 + waiting / (sizes.get(node.partition) or math.inf)

    def _read_step(self, node: Node) -> Step:
        if drop := self.drops.get(node.partition):
            return raw_documents.step(self.settings.input, self.store, drop)
        stored = self.store.published(node)
        return Step(stored.recipe if stored else {}, _source_is_gone)


def _source_is_gone(compute: Compute, node: Node, inputs: list[Version]) -> Output:
    raise MillError(
        "Its stored files are lost, and its source is gone. Put the source back, or drop it with "
        f"`corpusmill forget {node.partition}`."
    )
