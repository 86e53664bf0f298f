"""training_shards: a mixture's text, shuffled, in a new folder that is never written again."""

import shutil
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from hermes_assets.export.card import VALIDATION
from hermes_assets.export.fields import find_fields
from hermes_assets.export.parts import Form, part_pieces
from hermes_assets.export.provenance import write_provenance
from hermes_assets.export.scatter import Split, scatter_pieces
from hermes_assets.export.token_files import join_token_files
from hermes_assets.sampler.settings import MIXTURES, MixtureSettings
from io_managers.folder import seal
from io_managers.records import EDITION, Node, Notes, Output, Shard, Version, combine
from io_managers.store import Store
from io_managers.tables import C1, C2, C3, DOC_ID, DROP_NAME, SOURCE_ID, TEXT, TOKENS, Table
from resources.compute.duck import open_tables
from resources.compute.pieces import Compute
from resources.models.hub import Model
from resources.models.token_ends import Ends
from resources.privacy.masks import Masks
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
    store, (manifest,) = compute.store, inputs
    tables = {table: store.shards([manifest], table) for table in ("manifest", "documents")}
    with open_tables(compute, tables) as db:
        splits = Split.all_of(db, manifest)
        fields = find_fields(db, mixture.fields, Masks.of(store.lineage([manifest])))
    form = Form(sorted(set(mixture.formats)), fields, tokenizer, ends)
    number = max(map(export_number, export_folders(store, node.partition)), default=0) + 1
    home, folder = f"exports/{node.partition}/{number:04}-{manifest.key[:8]}", store.scratch()
    written = {split.name: _two_passes(compute, node, split, form) for split in splits}
    try:
        folder.mkdir()
        parts = _lay_out(store, written, form, folder)
        write_provenance(store, manifest, {"name": tokenizer.name, **ends.model_dump()}, folder)
        files = {name: Shard(path="", checksum=own, rows=0) for name, own in seal(folder).items()}
        for name, part in parts.items():  # Last, since the workers have synced and hashed them.
            store.move_in(store.root / part.path, f"{folder.relative_to(store.root)}/{name}")
        store.move_in(folder, home)
    finally:
        shutil.rmtree(folder, ignore_errors=True)
    for shard in combine(written.values()).shards:
        (store.root / shard.path).unlink(missing_ok=True)
    counts = {"rows": written["train"].rows("parquet")}
    return Output(tables=_by_table(files | parts, home), counts=counts, notes=Notes(folder=home))


def _two_passes(compute: Compute, node: Node, split: Split, form: Form) -> Output:
    """Their files stay among the shards until the export is whole, so a kill loses few."""
    store, label = compute.store, f"{node} {split.name}".removesuffix(" train")
    pieces = scatter_pieces(store, split, with_metadata=bool(form.fields.types))
    scattered = compute.run(f"{label} scatter", pieces, "docs")
    parts = compute.run(label, part_pieces(store, split, scattered.shards, form), "docs")
    return combine([scattered, parts])


def _lay_out(
    store: Store, written: Mapping[str, Output], form: Form, folder: Path
) -> dict[str, Shard]:
    """Writes the token files, and gives the parts that belong in the folder by their paths."""
    parts: dict[str, Shard] = {}
    for split, output in written.items():
        prefix = f"{VALIDATION}/" if split == VALIDATION else ""
        ids, parquet = (
            [store.root / shard.path for shard in output.tables.get(kind, [])]
            for kind in ("ids", "parquet")
        )
        for name in form.formats:
            (folder / prefix / name).mkdir(parents=True)
            if name in form.token_formats:
                join_token_files(name, ids, parquet, form.tokenizer, folder / prefix / name)
            else:
                own = enumerate(output.tables[name])
                parts |= {f"{prefix}{name}/part-{n:05}.{name}": part for n, part in own}
    return parts


def _by_table(files: Mapping[str, Shard], home: str) -> dict[str, list[Shard]]:
    tables: dict[str, list[Shard]] = {}
    for name, file in sorted(files.items()):
        table = VALIDATION if name.startswith(VALIDATION) else EXPORT.name
        table, rows = (table, file.rows) if name.endswith(".parquet") else ("export_files", 0)
        shard = Shard(path=f"{home}/{name}", checksum=file.checksum, rows=rows)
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
