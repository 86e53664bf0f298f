"""supervision: each pair's program, checked by running it, and the examples made from it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import polars as pl

from io_managers.digests import key_of
from io_managers.records import EDITION, Node, Output, Recipe, Version, combine
from io_managers.store import Store
from io_managers.tables import DOC_ID, Column, Table
from resources.compute.pieces import Compute, Piece
from resources.drops.checksums import checksums
from resources.drops.listing import SourceFile
from resources.steps.asset import Asset, Previews, Step
from resources.steps.context import Context
from resources.steps.previews import first_rows
from ultrax_assets.programs.calls import Call, call_sources, parse_call, program_text
from ultrax_assets.programs.executor import apply_program
from ultrax_assets.refiners.kinds import PROGRAM
from ultrax_assets.refiners.language_model.windows import split_windows
from ultrax_assets.steps.expert_rewrites import CLEAN, LEFT_OUT, RAW
from ultrax_assets.steps.seed_sample import HELD_OUT, SOURCE
from ultrax_assets.training import examples, given_pairs
from ultrax_assets.training.base_model import Base, find_base
from ultrax_assets.training.settings import TRAINING, TrainingSettings

PAIRS_A_PIECE = 256

Row = dict[str, Any]


PAIRS = Table("pairs", DOC_ID, SOURCE, HELD_OUT, RAW, CLEAN, PROGRAM, LEFT_OUT)
EXAMPLE = (
    DOC_ID,
    Column("first_line", pl.Int32, "The first line that it shows of its document"),
    Column("shown", pl.String, "The numbered lines that a language model is shown"),
    PROGRAM,
    Column("call_set", pl.String, "Which calls its program uses"),
)
EXAMPLES = Table("examples", *EXAMPLE, LEFT_OUT)


def _step(context: Context, partition: str) -> Step:
    settings, store = context[TRAINING], context.store
    base = find_base(settings, store) if settings.kind == "transformers" else None
    shape: Recipe = {EDITION: 1, "kind": settings.kind}
    if base:
        shape |= {"tokenizer": base.model.revision, "window_tokens": base.card.window_tokens}
    if not settings.pairs:
        return Step(shape, partial(_from_rewrites, shape, base))
    files = given_pairs.find_files(settings.pairs, store)
    contents = [checksums(store, f"pairs/{key_of(str(file.path))}", [file]) for file in files]
    recipe = shape | settings.model_dump(include={"max_pairs", "held_out_documents", "seed"})
    recipe["pairs"] = key_of([content.popitem()[1] for content in contents])
    return Step(recipe, partial(_from_files, shape, base, files, settings))


def _from_rewrites(
    shape: Recipe, base: Base | None, compute: Compute, node: Node, inputs: list[Version]
) -> Output:
    rewrites = compute.store.table(inputs[0], "rewrites").filter(pl.col("left_out").is_null())
    return _supervise(shape, base, compute, rewrites.with_columns(program=None))


def _from_files(
    shape: Recipe,
    base: Base | None,
    files: Sequence[SourceFile],
    settings: TrainingSettings,
    compute: Compute,
    node: Node,
    inputs: list[Version],
) -> Output:
    pairs, counts = given_pairs.read_pairs(files, settings)
    return combine([Output(counts=counts), _supervise(shape, base, compute, PAIRS.frame(pairs))])


def _supervise(shape: Recipe, base: Base | None, compute: Compute, pairs: pl.DataFrame) -> Output:
    pieces = [
        Piece(
            key_of("supervision", shape, part.rows()),
            len(part),
            partial(_supervise_part, compute.store, base, part),
        )
        for part in pairs.iter_slices(PAIRS_A_PIECE)
    ]
    return compute.run("supervision", pieces, "pairs")


def _supervise_part(store: Store, base: Base | None, part: pl.DataFrame) -> Output:
    checked = [_checked(pair) for pair in part.to_dicts()]
    made = [
        {"doc_id": pair["doc_id"], **example}
        for pair in checked
        if not (pair["held_out"] or pair["left_out"])
        for example in _examples(pair["raw"], pair["program"], base)
    ]
    tables = {PAIRS: checked, EXAMPLES: made}
    counts = Counter(
        f"{table.name} left out: {row['left_out']}"
        for table, rows in tables.items()
        for row in rows
        if row.get("left_out")
    )
    counts["held_out"] = sum(pair["held_out"] and not pair["left_out"] for pair in checked)
    return Output(tables=store.write_all(tables), counts=counts)


def _checked(pair: Row) -> Row:
    from ultrax_assets.programs.derivation import derive_program

    program = pair["program"] or derive_program(pair["raw"], pair["clean"])
    result = apply_program(pair["raw"], program)
    exact = result.text == pair["clean"] and not result.skipped
    return pair | {"program": program, "left_out": None if exact else "its program is wrong"}


def _examples(raw: str, program: str, base: Base | None) -> Iterator[Row]:
    """A language model learns to write windows' programs. The line model labels whole pages."""
    calls = examples.without_cosmetics([*filter(None, map(parse_call, call_sources(program)))])
    if base is None:
        yield _example(calls) | {"first_line": 1}
        return
    lines = raw.split("\n")
    for number, window in enumerate(split_windows(raw, base.card.window_tokens, base.measure)):
        own = examples.window_calls(calls, lines, window, is_first=number == 0)
        shown = {"first_line": window.first, "shown": window.text}
        yield _example(own) | shown | {"left_out": examples.unfit(own)}


def _example(calls: Sequence[Call]) -> Row:
    return {"program": program_text(calls), "call_set": examples.call_set(calls)}


def _preview(store: Store, version: Version) -> Previews:
    return {"first examples": first_rows(store, version.tables.get("examples", []))}


ASSET = Asset(
    "supervision",
    "training",
    "corpus",
    "One row per example: a text and its checked program, or why it is left out.",
    _step,
    (EXAMPLES, PAIRS),
    deps=("expert_rewrites",),
    settings=(TRAINING,),
    preview=_preview,
    only_if={"expert_rewrites": lambda context, _: not context[TRAINING].pairs},
    optional=True,
)
