"""training_shards: a mixture's text, shuffled, in a new folder that is never written again."""

import shutil
from functools import partial
from pathlib import Path

import pyarrow.parquet as pq

from hermes_assets.export.megatron import write_megatron
from hermes_assets.export.parquet import write_parquet
from hermes_assets.export.provenance import write_provenance
from hermes_assets.sampler.settings import MIXTURES, MixtureSettings
from io_managers.folder import seal
from io_managers.records import EDITION, Node, Notes, Output, Shard, Version
from io_managers.store import Store
from io_managers.tables import C1, C2, C3, DOC_ID, DROP_NAME, SOURCE_ID, TEXT, TOKENS, Table
from resources.compute.pieces import Compute
from resources.models.hub import Model
from resources.progress import track
from resources.steps.asset import Asset, Previews, Step
from resources.steps.context import Context
from resources.steps.previews import first_rows

EXPORT = Table("export", TEXT, DOC_ID, DROP_NAME, SOURCE_ID, C1, C2, C3, TOKENS)


def _step(context: Context, name: str) -> Step:
    mixture = context[MIXTURES][name]
    recipe = {EDITION: 1, "formats": sorted(set(mixture.formats))}
    return Step(recipe, partial(_build, mixture, context.tokenizer))


def export_folders(store: Store, mixture: str) -> list[Path]:
    """The mixture's exports, oldest first. Each is named NUMBER-MANIFEST."""
    folders = (store.root / "exports" / mixture).glob("[0-9]" * 4 + "*-" + "[0-9a-f]" * 8)
    return sorted((f for f in folders if f.name.split("-")[0].isdigit()), key=export_number)


def export_number(folder: Path) -> int:
    return int(folder.name.split("-")[0])


def _build(
    mixture: MixtureSettings, tokenizer: Model, compute: Compute, node: Node, inputs: list[Version]
) -> Output:
    store, (manifest,) = compute.store, inputs
    rows = sum(
        int(store.read(s, ["repeats"])["repeats"].sum()) for s in manifest.tables["manifest"]
    )
    number = max(map(export_number, export_folders(store, node.partition)), default=0) + 1
    home = f"exports/{node.partition}/{number:04}-{manifest.key[:8]}"
    folder = store.scratch()
    try:
        with track(str(node), rows, "docs"):
            write_parquet(compute, inputs, mixture.seed, folder / "parquet")
        if "megatron" in mixture.formats:
            with track(f"{node} megatron", rows, "docs"):
                parts = sorted((folder / "parquet").iterdir())
                write_megatron(parts, tokenizer, folder / "megatron")
        if "parquet" not in mixture.formats:
            shutil.rmtree(folder / "parquet")
        write_provenance(store, manifest, folder)
        tables = _list_files(folder, home)
        store.move_in(folder, home)
    finally:
        shutil.rmtree(folder, ignore_errors=True)
    return Output(tables=tables, counts={"rows": rows}, notes=Notes(folder=home))


def _list_files(folder: Path, home: str) -> dict[str, list[Shard]]:
    """Seals the export, and lists its files by the paths that they will have."""
    tables: dict[str, list[Shard]] = {}
    for name, content in seal(folder).items():
        table, rows = "export_files", 0
        if name.endswith(".parquet"):
            with (folder / name).open("rb") as file:
                table, rows = EXPORT.name, pq.read_metadata(file).num_rows
        shard = Shard(path=f"{home}/{name}", checksum=content, rows=rows)
        tables.setdefault(table, []).append(shard)
    return tables


def _preview(store: Store, version: Version) -> Previews:
    return {
        "folder": str(store.root / str(version.notes.folder)),
        "first rows": first_rows(store, version.tables.get("export", [])),
    }


ASSET = Asset(
    "training_shards",
    "mixtures",
    "mixture",
    "One row per use of a document, shuffled, in a new export folder for a trainer.",
    _step,
    (EXPORT,),
    deps=("sampling_manifest",),
    settings=(MIXTURES,),
    views={},
    preview=_preview,
)
