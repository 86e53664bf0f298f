"""refiner_evaluation: the trained refiner on held-out documents, beside two baselines."""

import json
from collections import Counter
from functools import partial
from typing import Any

import polars as pl

from io_managers import schemas
from io_managers.digests import checksum
from io_managers.errors import MillError
from io_managers.records import Node, Output, Version
from io_managers.schemas.training import MARKS
from io_managers.store import Store
from resources.compute.pieces import Compute
from resources.models.hub import Model
from resources.models.token_counts import count_tokens
from resources.progress import track
from resources.steps.shards import Step
from ultrax_assets.programs.calls import call_sources, parse_call
from ultrax_assets.programs.executor import UNREADABLE
from ultrax_assets.refiners.language_model import refiner as language_model
from ultrax_assets.refiners.language_model.postprocessing import OVERLAP
from ultrax_assets.refiners.line_model import CODE_VERSION, WEIGHTS
from ultrax_assets.steps.op_programs import RefinerSettings, choose_writer
from ultrax_assets.steps.refined_corpus import refine_shard
from ultrax_assets.steps.refiner_model import folder_of
from ultrax_assets.training import judge
from ultrax_assets.training.paid_model import Teacher, identity
from ultrax_assets.training.settings import TrainingSettings

WORD_SCORES = ("precision", "recall", "f1")


def step(
    settings: TrainingSettings, refiner: RefinerSettings, tokenizer: Model, store: Store
) -> Step:
    """Nothing here depends on which refiner the pipeline uses, so switching redoes nothing."""
    batching = refiner.transformers.model_dump(include={"batch_tokens", "save_every"})
    running = {"strictness": refiner.strictness, "transformers": batching}
    recipe = {
        "code": [1, CODE_VERSION, language_model.CODE_VERSION],
        "shipped": checksum(WEIGHTS),
        "tokenizer": tokenizer.revision,
        **running,
    }
    if settings.judging.is_set:
        recipe |= {"judge": identity(settings.judging), "judged": settings.expert.window_bytes}
    build = partial(_build, settings, RefinerSettings.model_validate(running), tokenizer)
    return Step(recipe, build, uses=("refiner_model",))


def _build(
    settings: TrainingSettings,
    running: RefinerSettings,
    tokenizer: Model,
    compute: Compute,
    node: Node,
    inputs: list[Version],
) -> Output:
    store, (model,) = compute.store, inputs
    pairs = store.table(model, "pairs").filter("held_out", pl.col("left_out").is_null())
    if pairs.is_empty():
        raise MillError("No held-out document has a reference. Raise training.held_out_documents.")
    documents = pairs.select("doc_id", text="raw")
    candidates = {
        "unrefined": {"kind": "none"},
        "shipped": {},
        "trained": {"model": str(folder_of(store, model))},
    }
    raw_tokens = sum(count_tokens(tokenizer, pairs["raw"].to_list()))
    details, summaries = [], []
    for name, choice in candidates.items():
        writer = choose_writer(running.model_copy(update=choice), store)
        with track(f"held-out documents, {name}", len(documents), "docs"):
            programs = writer.write(documents)
        refined, _ = refine_shard(tokenizer, documents, programs)
        detail = refined.with_columns(
            *_word_scores(refined["text"], pairs["clean"]),
            *_marks(settings, store, pairs["raw"], refined["program"]),
            candidate=pl.lit(name),
            outputs=programs["outputs"],
        )
        details.append(detail)
        summaries.append(_summary(detail, raw_tokens) | call_figures(programs, refined))
    summary = pl.DataFrame(summaries, schemas.schema("evaluation"))
    tables = {
        "evaluation": [store.write("evaluation", summary)],
        "evaluated": [store.write("evaluated", pl.concat(details))],
    }
    return Output(tables=tables, notes=summary.row(-1, named=True))


def _marks(
    settings: TrainingSettings, store: Store, raws: pl.Series, programs: pl.Series
) -> pl.DataFrame:
    if not settings.judging.is_set:
        return judge.as_table([None] * len(raws))
    teacher, size = Teacher(settings.judging, store), settings.expert.window_bytes
    with track("judging", len(raws), "docs"):
        return judge.as_table(judge.judge_programs(teacher, raws, programs, size))


def _word_scores(texts: pl.Series, references: pl.Series) -> pl.DataFrame:
    from ultrax_assets.training.word_scores import word_scores

    scores = [word_scores([text], [clean]) for text, clean in zip(texts, references, strict=True)]
    return pl.DataFrame(scores, dict.fromkeys(WORD_SCORES, pl.Float64), orient="row")


def _summary(detail: pl.DataFrame, raw_tokens: int) -> dict[str, Any]:
    score = pl.sum_horizontal(*MARKS, ignore_nulls=False)
    return detail.select(
        pl.col("candidate").first(),
        pl.col(*WORD_SCORES, *MARKS).mean(),
        documents=pl.len(),
        tokens_kept=pl.col("tokens").sum() / raw_tokens,
        non_empty=(pl.col("outcome") != "removed").mean(),
        judged=score.count(),
        judge_score=score.mean(),
        low_scores=(score <= judge.LOW_SCORE).mean(),
    ).row(0, named=True)


def call_figures(programs: pl.DataFrame, refined: pl.DataFrame) -> dict[str, Any]:
    """Counts calls as the refiner wrote them, before any were merged or refused.

    A call in the overlap of two windows is not the model's fault: it cannot see who owns a line.
    """
    mix = Counter[str]()
    for program, outputs in programs.select("program", "outputs").iter_rows():
        for reply in outputs or [program]:
            for call in map(parse_call, call_sources(reply)):
                mix[str(call).partition("(")[0] if call else UNREADABLE] += 1
    skipped = refined["skipped"].to_list()
    invalid = sum(call["reason"] != OVERLAP for calls in skipped for call in calls)
    return {
        "calls": mix.total(),
        "valid_calls": max(0, 1 - invalid / mix.total()) if mix else None,
        "call_mix": json.dumps(dict(mix.most_common())),
    }
