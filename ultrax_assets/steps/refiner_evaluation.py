"""refiner_evaluation: the trained refiner on held-out documents, beside two baselines."""

import json
from collections import Counter
from functools import partial
from typing import Any

import polars as pl

from io_managers.digests import checksum
from io_managers.errors import MillError
from io_managers.records import EDITION, Node, Output, Version
from io_managers.store import Store
from io_managers.tables import DOC_ID, DOCUMENTS, TEXT, Column, Table
from resources.compute.pieces import Compute
from resources.models.hub import Model
from resources.models.token_counts import count_tokens
from resources.privacy.masks import Masks
from resources.progress import track
from resources.steps.asset import Asset, Finding, Previews, Step
from resources.steps.context import Context
from ultrax_assets.programs.calls import call_sources, parse_call
from ultrax_assets.programs.executor import UNREADABLE
from ultrax_assets.refiners.kinds import OUTPUTS, PROGRAM
from ultrax_assets.refiners.language_model.postprocessing import OVERLAP
from ultrax_assets.refiners.language_model.proposer import LANGUAGE_MODEL_EDITION
from ultrax_assets.refiners.line_model import LINE_MODEL_EDITION, WEIGHTS
from ultrax_assets.steps.op_programs import REFINER, RefinerSettings, choose_refiner
from ultrax_assets.steps.refined_corpus import SKIPPED, refine_shard
from ultrax_assets.steps.refiner_model import folder_of
from ultrax_assets.training import judge
from ultrax_assets.training.judge import MARKS
from ultrax_assets.training.paid_model import PaidModel, identity
from ultrax_assets.training.settings import TRAINING, TrainingSettings

WORD_SCORES = ("precision", "recall", "f1")
LEAST_VALID_CALLS = 0.95

CANDIDATE = Column("candidate", pl.String, "unrefined, shipped or trained")
SCORES = (
    Column("precision", pl.Float64, "The share of its words that the reference has"),
    Column("recall", pl.Float64, "The share of the reference's words that it has"),
    Column("f1", pl.Float64, "Word F1 against the reference"),
)
MARKED = [Column(mark, pl.Float64, f"From 0 to 2: {meaning}") for mark, meaning in MARKS.items()]
EVALUATION = Table(
    "evaluation",
    CANDIDATE,
    DOCUMENTS,
    *SCORES,
    Column("calls", pl.Int64, "Calls that the refiner wrote"),
    Column("valid_calls", pl.Float64, "The share of them that could run"),
    Column("call_mix", pl.String, "How often each call was written, as JSON"),
    Column("tokens_kept", pl.Float64, "Tokens after refinement, as a share of those before"),
    Column("non_empty", pl.Float64, "The share of documents that still have text"),
    Column("judged", pl.Int64, "Documents for which the judge gave readable marks"),
    *MARKED,
    Column("judge_score", pl.Float64, "The sum of the judge's five marks, of 10"),
    Column("low_scores", pl.Float64, "The share of judged documents with 5 of 10 or less"),
)
EVALUATED = Table(
    "evaluated",
    CANDIDATE,
    DOC_ID,
    TEXT,
    PROGRAM,
    OUTPUTS,
    SKIPPED,
    *SCORES,
    *MARKED,
    Column("judge_comment", pl.String, "The judge's remarks"),
)


def _step(context: Context, partition: str) -> Step:
    """Nothing here depends on which refiner the pipeline uses, so switching redoes nothing."""
    settings, refiner, tokenizer = context[TRAINING], context[REFINER], context.tokenizer
    batching = refiner.transformers.model_dump(include={"batch_tokens", "save_every"})
    running = {"strictness": refiner.strictness, "transformers": batching}
    recipe = {
        EDITION: [1, LINE_MODEL_EDITION, LANGUAGE_MODEL_EDITION],
        "shipped": checksum(WEIGHTS),
        "tokenizer": tokenizer.revision,
        **running,
    }
    if settings.judging.is_set:
        recipe |= {"judge": identity(settings.judging), "judged": settings.expert.window_bytes}
    build = partial(_build, settings, RefinerSettings.model_validate(running), tokenizer)
    return Step(recipe, build)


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
    documents = pairs.select("doc_id", text="raw", layout=pl.lit(None, pl.String))
    candidates = {
        "unrefined": {"kind": "none"},
        "shipped": {},
        "trained": {"model": str(folder_of(store, model))},
    }
    raw_tokens = sum(count_tokens(tokenizer, pairs["raw"].to_list()))
    details, summaries = [], []
    for name, choice in candidates.items():
        refiner = choose_refiner(running.model_copy(update=choice), store)
        with track(f"held-out documents, {name}", len(documents), "docs"):
            programs = refiner.write(documents)
        refined, _ = refine_shard(
            partial(count_tokens, tokenizer), {}, Masks(), documents, programs
        )
        detail = refined.with_columns(
            *_word_scores(refined["text"], pairs["clean"]),
            *_marks(settings, store, pairs["raw"], refined["program"]),
            candidate=pl.lit(name),
            outputs=programs["outputs"],
        )
        details.append(detail)
        summaries.append(_summary(detail, raw_tokens) | call_figures(programs, refined))
    return Output(tables=store.write_all({EVALUATION: summaries, EVALUATED: pl.concat(details)}))


def _marks(
    settings: TrainingSettings, store: Store, raws: pl.Series, programs: pl.Series
) -> pl.DataFrame:
    if not settings.judging.is_set:
        return judge.as_table([None] * len(raws))
    paid_model, size = PaidModel(settings.judging, store), settings.expert.window_bytes
    with track("judging", len(raws), "docs"):
        return judge.as_table(judge.judge_programs(paid_model, raws, programs, size))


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


def _preview(store: Store, version: Version) -> Previews:
    table = store.table(version, EVALUATION.name)
    figures = {name: v for name, v in table.row(-1, named=True).items() if isinstance(v, float)}
    return {**figures, "held-out documents": table}


def refiner_is_fit_for_use(store: Store, version: Version) -> Finding:
    """At least 95% of the trained refiner's calls are valid, and it beats no refinement."""
    unrefined, _, trained = store.table(version, "evaluation").to_dicts()
    valid = trained["valid_calls"] or 0
    return Finding(
        valid >= LEAST_VALID_CALLS and trained["f1"] > unrefined["f1"],
        f"{valid:.1%} of the trained refiner's calls are valid. Its word F1 is "
        f"{trained['f1']:.3f}, against {unrefined['f1']:.3f} unrefined.",
    )


ASSET = Asset(
    "refiner_evaluation",
    "training",
    "corpus",
    "One row each for no, the shipped and the trained refiner, on held-out text.",
    _step,
    (EVALUATION, EVALUATED),
    deps=("refiner_model",),
    settings=(TRAINING,),
    preview=_preview,
    checks=(refiner_is_fit_for_use,),
    optional=True,
)
