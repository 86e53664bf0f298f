"""refined_corpus: each document after its program has run, masked, with its tokens counted."""

import difflib
from collections import Counter
from collections.abc import Mapping
from functools import partial
from itertools import islice, starmap

import msgspec
import polars as pl

from io_managers.digests import digest
from io_managers.records import EDITION, Recipe, Version
from io_managers.store import Store
from io_managers.tables import DOC_ID, TEXT, TEXT_HASH, TOKENS, Column, Table
from resources.models.token_counts import Count, count_tokens
from resources.privacy.masks import EVERY_KIND, PRIVACY, Masks
from resources.section import Setting
from resources.steps.asset import MOST_OFFENDERS, Asset, Finding, Previews, Step
from resources.steps.context import Context
from resources.steps.ledger import ROWS
from resources.steps.previews import verbatim
from resources.steps.shards import Counts, ShardWork, shard_step
from resources.steps.users import Name, Reference, UsersFunction, find_functions, storable
from ultrax_assets.programs.calls import normalize_line_ends
from ultrax_assets.programs.executor import Refinement, apply_program
from ultrax_assets.refiners.kinds import CALLS, PROGRAM

OUTCOMES = ("kept", "edited", "removed")
MOST_REMOVED_DOCUMENTS = 0.25
MOST_REMOVED_CHARACTERS = 0.75
EDITS_SHOWN, DIFF_LINES = 3, 40

SKIPPED = Column("skipped", CALLS, "Calls that did not run")
REFINED = Table(
    "refined",
    DOC_ID,
    TEXT,
    PROGRAM,
    SKIPPED,
    Column("outcome", pl.String, "kept, edited or removed"),
    TOKENS,
    TEXT_HASH,
)
EDITORS: Setting[dict[str, str]] = Setting(
    "editors",
    {},
    'your own functions, run after the refiner in this order: name = "steps.py:function"',
    dict[Name, Reference],
)


def _step(context: Context, partition: str) -> Step:
    tokenizer, editors = context.tokenizer, find_functions(EDITORS.name, context[EDITORS])
    masks = Masks(context[PRIVACY].mask)
    reads = {"documents": ["doc_id", "text"], "programs": ["program", "refused"]}
    count = partial(count_tokens, tokenizer, begins=bool(begin := context.token_ends.begin))
    work = ShardWork(REFINED, reads, partial(refine_shard, count, editors, masks))
    recipe: Recipe = {EDITION: 2, "tokenizer": tokenizer.revision, **masks.recipe}
    if begin:
        recipe["begin_token"] = begin.id
    if editors:
        recipe["editors"] = [f"{name}: {editor.identity}" for name, editor in editors.items()]
    return shard_step(recipe, work, tokenizer_name=tokenizer.name)


def refine_shard(
    count: Count,
    editors: Mapping[str, UsersFunction],
    masks: Masks,
    documents: pl.DataFrame,
    programs: pl.DataFrame,
) -> tuple[pl.DataFrame, Counts]:
    raws = documents["text"].to_list()
    results = list(map(apply_program, raws, programs["program"]))
    edited = _edit(editors, documents["doc_id"].to_list(), raws, results)
    masked = mask_results(masks, documents["text"], results) if masks.kinds else {}
    texts = ["" if result.text.isspace() else result.text for result in results]
    outcomes = list(map(_outcome, raws, texts))
    skipped = [
        [*refused, *(call._asdict() for call in result.skipped)]
        for refused, result in zip(programs["refused"].to_list(), results, strict=True)
    ]
    # From lists of dicts, Polars would build a frame for each row, which costs more than the edits.
    skipped_json = pl.Series(list(map(msgspec.json.encode, skipped)), dtype=pl.Binary)
    schema = REFINED.schema
    columns = {
        "doc_id": documents["doc_id"],
        "text": texts,
        "program": [result.program for result in results],
        "skipped": skipped_json.cast(pl.String).str.json_decode(schema["skipped"]),
        "outcome": outcomes,
        "tokens": count(texts),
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
        **edited,
        **masked,
    }


def _edit(
    editors: Mapping[str, UsersFunction],
    doc_ids: list[str],
    raws: list[str],
    results: list[Refinement],
) -> Counts:
    """Where the editors change a text, its result gets a program from the raw text to theirs."""
    counts, texts = {}, [result.text for result in results]
    for name, editor in editors.items():
        left = [place for place, text in enumerate(texts) if text.strip()]
        new = editor.apply([doc_ids[p] for p in left], [texts[p] for p in left], _as_text)
        counts[f"changed by {name}"] = sum(texts[p] != t for p, t in zip(left, new, strict=True))
        for place, text in zip(left, new, strict=True):
            texts[place] = text
    for place, text in enumerate(texts):
        if text != results[place].text:
            from ultrax_assets.programs.derivation import derive_program

            program = derive_program(raws[place], text)
            results[place] = results[place]._replace(text=text, program=program)
    return counts


def mask_results(masks: Masks, raws: pl.Series, results: list[Refinement]) -> Counts:
    """Where a text holds a value, its result gets the masked text, and calls that give it."""
    from ultrax_assets.programs.amendment import amended

    texts = pl.Series([result.text for result in results], dtype=pl.String)
    values, documents = Counter[str](), 0
    for place, needed in masks.suspects(raws, texts).items():
        raw = normalize_line_ends(raws[place])
        text, counts = needed.counted(results[place].text, raw)
        if counts:
            results[place] = amended(raw, results[place], text)
            values, documents = values + counts, documents + 1
    by_kind = {f"masked {kind}": values[kind] for kind in sorted(masks.kinds)}
    return by_kind | {"masked_documents": documents}


def _as_text(result: object) -> str:
    if not isinstance(result, str):
        raise ValueError(f'it gave {type(result).__name__}, and not a text. "" removes a document.')
    return normalize_line_ends(storable(result)) if result.strip() else ""


def _outcome(raw: str, refined: str) -> str:
    if not refined:
        return "removed"
    return "kept" if refined == normalize_line_ends(raw) else "edited"


def _preview(store: Store, version: Version) -> Previews:
    if not version.rows("refined"):
        return {}
    raw = store.read(store.shards([version], "documents")[0], ["text"], 500)
    refined = store.read(version.tables["refined"][0], ["doc_id", "text", "outcome"], 500)
    edited = refined.with_columns(raw=raw["text"]).filter(
        pl.col("outcome") == "edited", pl.col("raw").str.len_bytes() < 50_000
    )
    diffs = filter(None, starmap(_diff, edited["doc_id", "raw", "text"].iter_rows()))
    shown = "\n".join(islice(diffs, EDITS_SHOWN))
    return {"sample edits": verbatim(shown or "No edits here.", "diff")}


def _diff(doc_id: str, raw: str, text: str) -> str:
    """Both sides are masked, so it is empty for a document that only masking has changed."""
    raw = normalize_line_ends(raw)
    sides = EVERY_KIND.text(raw).split("\n"), EVERY_KIND.text(text, raw).split("\n")
    diff = difflib.unified_diff(*sides, f"{doc_id} raw", "refined", n=1, lineterm="")
    return "\n".join(line[:120] for line in islice(diff, DIFF_LINES))


def ledger_balances(store: Store, refined: Version) -> Finding:
    """Rows read = documents + rejects + passed over. Each document is kept, edited or removed."""
    (raw,) = store.ancestors([refined], "raw_documents")
    read, (passed, rejects, documents) = raw.counts["rows_read"], map(raw.rows, ROWS)
    outcomes = sum(refined.counts.get(outcome, 0) for outcome in OUTCOMES)
    unmatched: list[str] = []
    for shards in zip(raw.tables["documents"], refined.tables.get("refined", []), strict=False):
        before, after = (set(store.read(shard, ["doc_id"])["doc_id"]) for shard in shards)
        unmatched += before ^ after
    return Finding(
        read == documents + rejects + passed and documents == outcomes and not unmatched,
        f"{read:,} rows read, {documents:,} documents, {rejects:,} rejects, "
        f"{passed:,} passed over, {outcomes:,} outcomes.",
        unmatched,
    )


def removal_is_plausible(store: Store, refined: Version) -> Finding:
    """Refinement removed at most a quarter of the documents and three quarters of the text."""
    counts = refined.counts
    if not refined.rows("refined"):
        return Finding(True, "The drop has no documents.")
    documents = counts["removed"] / refined.rows("refined")
    characters = 1 - counts["refined_characters"] / counts["raw_characters"]
    message = f"Refinement removed {documents:.1%} of documents and {characters:.1%} of characters."
    if documents <= MOST_REMOVED_DOCUMENTS and characters <= MOST_REMOVED_CHARACTERS:
        return Finding(True, message)
    shards = zip(store.shards([refined], "documents"), refined.tables["refined"], strict=True)
    hard_hit = (
        doc_id
        for raw, clean in shards
        for doc_id in store.read(clean, ["doc_id", "text"]).filter(
            pl.col("text").str.len_chars()
            < store.read(raw, ["text"])["text"].str.len_chars() * (1 - MOST_REMOVED_CHARACTERS)
        )["doc_id"]
    )
    return Finding(False, message, list(islice(hard_hit, MOST_OFFENDERS)))


ASSET = Asset(
    "refined_corpus",
    "refinement",
    "drop",
    "One row per document: its text after the program, your editors and masking, and its tokens.",
    _step,
    (REFINED,),
    deps=("op_programs",),
    settings=(EDITORS, PRIVACY),
    views={"refined": "SELECT * EXCLUDE (text_hash) FROM stored.refined"},
    preview=_preview,
    checks=(ledger_balances, removal_is_plausible),
)
