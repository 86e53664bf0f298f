"""Reads a user's (raw, clean) pairs, or triples in the layout of the released UltraX data."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from io_managers.digests import key_of
from io_managers.errors import MillError, SettingsError
from io_managers.store import Store
from resources.drops.listing import SourceFile, find_drops
from resources.drops.readers import InputSettings, Reject, Row, read_rows
from ultrax_assets.programs.calls import normalize_line_ends
from ultrax_assets.programs.executor import apply_program
from ultrax_assets.training.sampling import draw, held_out_flags
from ultrax_assets.training.settings import TrainingSettings

SOURCE = "pairs"
NEVER_APPLIED = re.compile(
    r"^\s*# (FILTERED|FAILED)|\)\s*# (FILTERED|FAILED)[^'\"]*$", re.MULTILINE
)
LAYOUTS = "the fields raw and clean, or raw_content and processed_functions"


class Pair(NamedTuple):
    """`program` is None where it is still to be derived."""

    doc_id: str
    raw: str
    clean: str
    program: str | None


def find_files(path: str, store: Store) -> list[SourceFile]:
    drops = find_drops(Path(path), store.root)
    if errors := [error for drop in drops for error in drop.errors]:
        raise SettingsError(f"Setting training.pairs: {errors[0]}")
    if files := [file for drop in drops for file in drop.files]:
        return files
    problem = "has no JSON Lines, Parquet, Arrow or CSV" if drops else "does not exist"
    raise SettingsError(f"Setting training.pairs: {path} {problem}.")


def read_pairs(
    files: Sequence[SourceFile], settings: TrainingSettings
) -> tuple[list[dict[str, Any]], dict[str, int]]:
    """A sample as rows of `pairs`, and the counts of rows read and of each kind of bad row."""
    counts = Counter[str]()

    def usable() -> Iterator[tuple[str, Pair]]:
        for file in files:
            for pair in _read(file):
                counts["rows_read"] += 1
                if isinstance(pair, str):
                    counts[f"rows left out: {pair}"] += 1
                else:
                    yield pair.raw, pair

    pairs = draw(usable(), settings.max_pairs, settings.seed)
    if not pairs:
        found = "; ".join(f"{count:,} {what}" for what, count in counts.most_common()[1:4])
        raise MillError(f"No row of {settings.pairs} has {LAYOUTS} ({found or 'it is empty'}).")
    flags = held_out_flags(len(pairs), settings.held_out_documents)
    rows = [
        pair._asdict() | {"source": SOURCE, "held_out": held_out}
        for pair, held_out in zip(pairs, flags, strict=True)
    ]
    return rows, dict(counts)


def _read(file: SourceFile) -> Iterator[Pair | str]:
    try:
        for row in read_rows(file.path, InputSettings(text_column=_raw_column(file))):
            yield row.reason if isinstance(row, Reject) else _pair(row)
    except MillError as error:
        problem = str(error).removesuffix(" Name one in input.text_column")
        raise MillError(f"{file.name}: {problem} Pairs need {LAYOUTS}.") from error


def _raw_column(file: SourceFile) -> str:
    for row in read_rows(file.path, InputSettings(text_column="raw")):
        if isinstance(row, Row):
            break
        if row.reason == "no text field":
            return "raw_content"
    return "raw"


def _pair(row: Row) -> Pair | str:
    """A triple's cleaned text is not used: the authors' executor damaged some of it."""
    fields, raw = msgspec.json.decode(row.metadata), normalize_line_ends(row.text)
    doc_id = key_of(raw)
    program, clean = fields.get("processed_functions"), fields.get("clean")
    if isinstance(program, str):
        if NEVER_APPLIED.search(program):
            return "its program was never applied"
        result = apply_program(raw, program)
        if result.skipped:
            return "a call of its program does not run"
        return Pair(doc_id, raw, result.text, result.program)
    if isinstance(clean, str):
        return Pair(doc_id, raw, normalize_line_ends(clean) if clean.strip() else "", None)
    return "no clean text or program"
