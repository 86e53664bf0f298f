"""training_shards: a mixture's text, shuffled, in a new folder that is never written again."""

import shutil
from functools import partial
from pathlib import Path

import pyarrow.parquet as pq

from hermes_assets.export.megatron import write_megatron
from hermes_assets.export.parquet import write_parquet
from hermes_assets.export.provenance import write_provenance
from hermes_assets.sampler.settings import MixtureSettings
from io_managers.digests import checksum
from io_managers.folder import sync
from io_managers.records import Node, Output, Shard, Version
from io_managers.store import Store
from resources.compute.pieces import Compute
from resources.models.hub import Model
from resources.progress import track
from resources.steps.shards import Step


def step(mixture: MixtureSettings, tokenizer: Model) -> Step:
    recipe = {"code": 1, "formats": sorted(set(mixture.formats))}
    return Step(recipe, partial(_build, mixture, tokenizer))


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
        tables = _seal(folder, home)
        store.move_in(folder, home)
    finally:
        shutil.rmtree(folder, ignore_errors=True)
    return Output(tables=tables, counts={"rows": rows}, notes={"folder": home})


def _seal(folder: Path, home: str) -> dict[str, list[Shard]]:
    """Syncs the export's files, and lists them by the paths that they will have."""
    tables: dict[str, list[Shard]] = {}
    for path in sorted(folder.rglob("*")):
        sync(path)
        if path.is_file():
            rows = 0
            if is_parquet := path.suffix == ".parquet":
                with path.open("rb") as file:
                    rows = pq.read_metadata(file).num_rows
            name = f"{home}/{path.relative_to(folder).as_posix()}"
            shard = Shard(path=name, checksum=checksum(path), rows=rows)
            tables.setdefault("export" if is_parquet else "export_files", []).append(shard)
    return tables
