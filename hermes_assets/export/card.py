"""README.md beside an export: its data card, from the same facts as provenance.json."""

import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from resources.steps.previews import verbatim
from resources.steps.set_aside import RULES

VALIDATION = "validation"
FACETS = {"part": "Parts", "drop": "Drops", "language": "Languages", "kind": "Kinds"}
CARD = """\
# Mixture {mixture}

{counts[drawn_tokens]:,} tokens in {documents:,} distinct documents, for a budget of \
{counts[budget]:,}.{validation}
Made by corpusmill {corpusmill} with codebook `{codebook}`. The documents are refined and shuffled.
Each keeps the licence of its source.
`provenance.json` has the checksum of every source file, or for a remote one its listing's tag.

## Tokens

The counts include the tokens that begin and end each document. The token files hold them, and the
texts do not.

{tokens}

{makeup}

## Set aside

The corpus has {corpus_tokens:,} tokens. These were not offered to the draw:

| Rule | Documents | Tokens |
|---|---:|---:|
{rules}

{masking}

## Settings and models

{steps}
"""


def write_card(
    provenance: Mapping[str, Any], corpus_tokens: int, masking: str, folder: Path
) -> None:
    apart = provenance["counts"].get("validation_tokens")
    tokenizer, makeup = provenance["tokenizer"], provenance["makeup"]
    makeup = [row for row in makeup if row["tokens"] or row["validation_tokens"]]
    ends = (
        f"{role} token: " + (f"{token['text']} (id {token['id']})" if token else "none")
        for role, token in (("Begin", tokenizer["begin"]), ("End", tokenizer["end"]))
    )
    blocks = {
        "tokens": "\n".join([f"Tokenizer: {tokenizer['name']}", *ends]),
        "steps": json.dumps(provenance["steps"], indent=2),
    }
    card = CARD.format_map(
        {
            **provenance,
            **{name: verbatim(block).source for name, block in blocks.items()},
            "validation": f" Another {apart:,} are in `{VALIDATION}/`." if apart else "",
            "makeup": "\n\n".join(
                f"## {title}\n\n" + verbatim("\n".join(_lines(rows))).source
                for facet, title in FACETS.items()
                if (rows := [row for row in makeup if row["facet"] == facet])
            ),
            "corpus_tokens": corpus_tokens,
            "rules": "\n".join(
                f"| {RULES[loss['rule']]} | {loss['documents']:,} | {loss['tokens']:,} |"
                for loss in provenance["set_aside"]
            ),
            "masking": masking,
        }
    )
    (folder / "README.md").write_text("".join([*_header(folder), card]), "utf-8")


def _lines(rows: Sequence[Mapping[str, Any]]) -> Iterator[str]:
    total = sum(row["tokens"] for row in rows)
    for row in rows:
        name = "unknown" if row["value"] is None else repr(row["value"])
        line = f"{name}: {row['tokens']:,} tokens ({row['tokens'] / total:.1%})"
        yield line + (
            f", and {apart:,} for validation" if (apart := row["validation_tokens"]) else ""
        )


def _header(folder: Path) -> Iterator[str]:
    """Tells `datasets.load_dataset` which files are which split."""
    for kind in ("parquet", "jsonl"):
        if (folder / kind).exists():
            yield "---\nconfigs:\n- config_name: default\n  data_files:\n"
            for split, place in (("train", kind), (VALIDATION, f"{VALIDATION}/{kind}")):
                if (folder / place).exists():
                    yield f"  - split: {split}\n    path: {place}/*.{kind}\n"
            yield "---\n\n"
            return
