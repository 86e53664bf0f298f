"""provenance.json and the data card: what an export was made from, and how."""

import json
from importlib.metadata import version as package_version
from pathlib import Path
from typing import Any

import msgspec

from io_managers.records import Version
from io_managers.store import Store
from resources.privacy.masks import Masks
from resources.steps.ledger import masked, totals
from resources.steps.previews import verbatim
from resources.steps.set_aside import RULES, losses

CARD_HEADER = """\
---
configs:
- config_name: default
  data_files: parquet/*.parquet
---

"""
CARD = """\
# Mixture {mixture}

{counts[drawn_tokens]:,} tokens in {documents:,} distinct documents, for a budget of \
{counts[budget]:,}.
Made by corpusmill {corpusmill} with codebook `{codebook}`. The documents are refined and shuffled,
and each is counted with one end-of-text token. Each keeps the licence of its source.
`provenance.json` has the checksum of every source file, or for a remote one its listing's tag.

## Set aside

The corpus has {corpus_tokens:,} tokens. These were not offered to the draw:

| Rule | Documents | Tokens |
|---|---:|---:|
{rules}

{masking}

## Drops

{drops}

## Settings and models

{steps}
"""


def write_provenance(store: Store, manifest: Version, folder: Path) -> None:
    lineage = list(store.lineage([manifest]))
    steps = {v.node.asset: {**v.recipe, **v.about} for v in reversed(lineage)}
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
        "documents": manifest.rows("manifest"),
        "counts": manifest.counts,
        "set_aside": [loss._asdict() for loss in lost],
        "steps": steps,
        "drops": drops,
    }
    (folder / "provenance.json").write_text(json.dumps(provenance, indent=2))
    ledger = "\n".join(f"{drop['name']!r}: {drop['counts']['tokens']:,} tokens" for drop in drops)
    blocks = {"drops": ledger, "steps": json.dumps(steps, indent=2)}
    card = CARD.format(
        **provenance | {name: verbatim(block).source for name, block in blocks.items()},
        corpus_tokens=total["tokens"],
        rules="\n".join(
            f"| {RULES[rule]} | {'' if count is None else f'{count:,}'} | {tokens:,} |"
            for rule, count, tokens in lost
        ),
        masking=f"In the whole corpus, masking replaced {masked(total)}."
        if Masks.of(lineage).kinds
        else "Nothing was masked.",
    )
    header = CARD_HEADER if (folder / "parquet").exists() else ""
    (folder / "README.md").write_text(header + card, "utf-8")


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
    return {
        "name": raw.about["name"],
        "counts": {"tokens": 0, **raw.counts, "rejects": raw.rows("rejects"), **refined.counts},
        **({} if raw.recipe["input"] == usual else {"input": raw.recipe["input"]}),
        "files": files.with_columns(Masks.of([refined]).column(files["source_file"])).to_dicts(),
    }
