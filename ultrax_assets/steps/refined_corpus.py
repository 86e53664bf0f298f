"""refined_corpus: each document after its program has run, with its tokens counted."""

from functools import partial

import msgspec
import polars as pl

from io_managers import schemas
from io_managers.digests import digest
from resources.models.hub import Model
from resources.models.token_counts import count_tokens
from resources.steps.shards import Counts, ShardWork, Step, shard_step
from ultrax_assets.programs.calls import normalize_line_ends
from ultrax_assets.programs.executor import apply_program

OUTCOMES = ("kept", "edited", "removed")


def step(tokenizer: Model) -> Step:
    reads = {"documents": ["doc_id", "text"], "programs": ["program", "refused"]}
    work = ShardWork("refined", reads, partial(refine_shard, tokenizer))
    recipe = {"code": 2, "tokenizer": tokenizer.revision}
    return shard_step(recipe, work, tokenizer_name=tokenizer.name)


def refine_shard(
    tokenizer: Model, documents: pl.DataFrame, programs: pl.DataFrame
) -> tuple[pl.DataFrame, Counts]:
    raws = documents["text"].to_list()
    results = list(map(apply_program, raws, programs["program"]))
    texts = ["" if result.text.isspace() else result.text for result in results]
    outcomes = list(map(_outcome, raws, texts))
    skipped = [
        [*refused, *(call._asdict() for call in result.skipped)]
        for refused, result in zip(programs["refused"].to_list(), results, strict=True)
    ]
    # From lists of dicts, Polars would build a frame for each row, which costs more than the edits.
    skipped_json = pl.Series(list(map(msgspec.json.encode, skipped)), dtype=pl.Binary)
    schema = schemas.schema("refined")
    columns = {
        "doc_id": documents["doc_id"],
        "text": texts,
        "program": [result.program for result in results],
        "skipped": skipped_json.cast(pl.String).str.json_decode(schema["skipped"]),
        "outcome": outcomes,
        "tokens": count_tokens(tokenizer, texts),
        "text_hash": [digest(text.encode()) for text in texts],
    }
    refined = pl.DataFrame(columns, schema)
    refined = refined.with_columns(pl.col("tokens") * (pl.col("outcome") != "removed"))
    return refined, {
        **{outcome: outcomes.count(outcome) for outcome in OUTCOMES},
        "tokens": int(refined["tokens"].sum()),
        "raw_characters": sum(map(len, raws)),
        "refined_characters": sum(map(len, texts)),
        "skipped_calls": sum(map(len, skipped)),
    }


def _outcome(raw: str, refined: str) -> str:
    if not refined:
        return "removed"
    return "kept" if refined == normalize_line_ends(raw) else "edited"
