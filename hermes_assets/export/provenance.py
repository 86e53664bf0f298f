"""provenance.json: what an export was made from, and how."""

import json
from importlib.metadata import version as package_version
from pathlib import Path
from typing import Any

import msgspec
import polars as pl

from hermes_assets.export.card import write_card
from io_managers.records import Recipe, Version
from io_managers.store import Store
from resources.privacy.masks import Masks
from resources.steps.ledger import masked, totals
from resources.steps.set_aside import losses, trained_on


def write_provenance(
    store: Store, manifest: Version, tokenizer: dict[str, Any], folder: Path
) -> None:
    lineage = list(store.lineage([manifest]))
    steps = {v.node.asset: {**v.recipe, **v.about} for v in reversed(lineage)}
    steps["sampling_manifest"] = shown_settings(store, manifest)
    steps["raw_documents"] = {"input": steps["raw_documents"]["input"]}
    drops = [
        _drop(store, v, steps["raw_documents"]["input"])
        for v in lineage
        if v.node.asset == "refined_corpus"
    ]
    lost, total = losses(store, manifest), totals(store, manifest)
    provenance = {
        "corpusmill": package_version("corpusmill"),
        "mixture": manifest.node.partition,
        "manifest": manifest.key,
        "codebook": manifest.notes.codebook,
        "documents": trained_on(manifest),
        "counts": manifest.counts,
        "tokenizer": tokenizer,
        "makeup": store.table(manifest, "makeup").filter(pl.col("facet") != "c1").to_dicts(),
        "set_aside": [loss._asdict() for loss in lost],
        "steps": steps,
        "drops": drops,
    }
    (folder / "provenance.json").write_text(json.dumps(provenance, indent=2))
    masking = f"In the whole corpus, masking replaced {masked(total)}."
    is_masked = Masks.of(lineage).kinds
    write_card(provenance, total["tokens"], masking if is_masked else "Nothing was masked.", folder)


def shown_settings(store: Store, manifest: Version) -> Recipe:
    """A `where` may spell a private value, such as an address whose pages are to stay out."""
    masks = Masks.of(store.lineage([manifest]))

    def shown(own: Recipe) -> Recipe:
        inner = {name: shown(value) for name, value in own.items() if isinstance(value, dict)}
        where = own.get("where")
        return own | inner | ({"where": masks.text(where)} if isinstance(where, str) else {})

    return shown(manifest.recipe)


def drops_of(folder: Path) -> set[str]:
    """The drops that an export was made from, as far as its provenance can be read."""
    try:
        provenance = msgspec.json.decode((folder / "provenance.json").read_bytes())
        return {drop["name"] for drop in provenance["drops"]}
    except (OSError, ValueError, KeyError):
        return set()


def _drop(store: Store, refined: Version, usual: object) -> dict[str, Any]:
    """A drop that can no longer be read stays as it was, and may have another `input`."""
    (raw,) = store.ancestors([refined], "raw_documents")
    files = store.table(raw, "files").drop("drop_name")
    left_out = {table: raw.rows(table) for table in ("passed_over", "rejects")}
    return {
        "name": raw.about["name"],
        "counts": {"tokens": 0, **raw.counts, **left_out, **refined.counts},
        **({} if raw.recipe["input"] == usual else {"input": raw.recipe["input"]}),
        "files": files.with_columns(Masks.of([refined]).column(files["source_file"])).to_dicts(),
    }
