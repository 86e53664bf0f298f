"""training_shards: a mixture's text, shuffled, in a new folder that is never written again."""

import shutil
from functools import partial
from pathlib import Path

import pyarrow.parquet as pq

from hermes_assets.export.card import VALIDATION
from hermes_assets.export.parquet import find_fields, write_jsonl, write_parquet
from hermes_assets.export.provenance import write_provenance
from hermes_assets.export.token_files import TOKEN_FORMATS, write_token_files
from hermes_assets.sampler.settings import MIXTURES, MixtureSettings
from io_managers.folder import seal
from io_managers.records import EDITION, Node, Notes, Output, Shard, Version
from io_managers.store import Store
from io_managers.tables import C1, C2, C3, DOC_ID, DROP_NAME, SOURCE_ID, TEXT, TOKENS, Table
from resources.compute.pieces import Compute
from resources.models.hub import Model
from resources.models.token_ends import Ends
from resources.progress import track
from resources.steps.asset import Asset, Previews, Step
from resources.steps.context import Context
from resources.steps.previews import first_rows

EXPORT = Table("export", TEXT, DOC_ID, DROP_NAME, SOURCE_ID, C1, C2, C3, TOKENS)


def _step(context: Context, name: str) -> Step:
    mixture = context[MIXTURES][name]
    recipe = {EDITION: 2, "formats": sorted(set(mixture.formats))}
    recipe |= {"fields": mixture.fields} if mixture.fields else {}
    return Step(recipe, partial(_build, mixture, context.tokenizer, context.token_ends))


def export_folders(store: Store, mixture: str) -> list[Path]:
    """The mixture's exports, oldest first. Each is named NUMBER-MANIFEST."""
    folders = (store.root / "exports" / mixture).glob("[0-9]" * 4 + "*-" + "[0-9a-f]" * 8)
    return sorted((f for f in folders if f.name.split("-")[0].isdigit()), key=export_number)


def export_number(folder: Path) -> int:
    return int(folder.name.split("-")[0])


def _build(
    mixture: MixtureSettings,
    tokenizer: Model,
    ends: Ends,
    compute: Compute,
    node: Node,
    inputs: list[Version],
) -> Output:
    store, (manifest,), formats = compute.store, inputs, set(mixture.formats)
    (shard,) = manifest.tables["manifest"]
    uses = dict(
        store.read(shard, ["split", "repeats"]).group_by("split").sum().sort("split").rows()
    )
    number = max(map(export_number, export_folders(store, node.partition)), default=0) + 1
    home = f"exports/{node.partition}/{number:04}-{manifest.key[:8]}"
    fields, folder = find_fields(compute, manifest, mixture.fields), store.scratch()
    try:
        for split, rows in uses.items():
            own, label = (
                (folder / split, f"{node} {split}") if split == VALIDATION else (folder, node)
            )
            with track(str(label), rows, "docs"):
                parts = write_parquet(compute, manifest, split, fields, own / "parquet")
            if "jsonl" in formats:
                write_jsonl(parts, own / "jsonl")
            if names := sorted(formats & TOKEN_FORMATS.keys()):
                with track(f"{label} {', '.join(names)}", rows, "docs"):
                    write_token_files(parts, names, tokenizer, ends, own)
            if "parquet" not in formats:
                shutil.rmtree(own / "parquet")
        write_provenance(store, manifest, {"name": tokenizer.name, **ends.model_dump()}, folder)
        tables = _list_files(folder, home)
        store.move_in(folder, home)
    finally:
        shutil.rmtree(folder, ignore_errors=True)
    return Output(tables=tables, counts={"rows": uses["train"]}, notes=Notes(folder=home))


def _list_files(folder: Path, home: str) -> dict[str, list[Shard]]:
    """Seals the export, and lists its files by the paths that they will have."""
    tables: dict[str, list[Shard]] = {}
    for name, content in seal(folder).items():
        table, rows = "export_files", 0
        if name.endswith(".parquet"):
            with (folder / name).open("rb") as file:
                rows = pq.read_metadata(file).num_rows
            table = VALIDATION if name.startswith(VALIDATION) else EXPORT.name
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
