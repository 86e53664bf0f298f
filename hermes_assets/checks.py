"""Asset checks of codes and mixtures."""

import numpy as np
import polars as pl

from hermes_assets.quantizer import Codebook
from hermes_assets.quantizer.drift import drifted
from hermes_assets.sampler.competition import RANKING_POOL
from hermes_assets.steps import codebook
from hermes_assets.steps.embeddings import to_matrix
from io_managers.records import Shard, Version
from io_managers.schemas import CODE
from io_managers.store import Store
from resources.models.frozen import model_id
from resources.steps.asset import Finding

CHECKED_SHARDS, CHECKED_ROWS = 4, 256
TIE = 1e-5


def miscoded(
    store: Store, book: Codebook, embedded: Shard, coded: Shard, rows: int | None
) -> list[str]:
    """The documents among a shard's first `rows` whose code a plain search does not confirm."""
    codes = store.read(coded, rows=rows)
    residual = book.transform(to_matrix(store.read(embedded, ["doc_id", "vector"], rows)))
    wrong = np.zeros(len(codes), bool)
    for words, name in zip(book.centroids, CODE, strict=False):
        picks = codes[name].to_numpy()
        distances = (words**2).sum(1) - 2 * residual @ words.T
        wrong |= distances[np.arange(len(picks)), picks] > distances.min(1) + TIE
        residual = residual - words[picks]
    return codes["doc_id"].filter(wrong).to_list()


def codes_match_codebook(store: Store, version: Version) -> Finding:
    """A sample of the codes is what a plain search of the published codebook gives."""
    (fitted,) = store.ancestors([version], "codebook")
    book = codebook.load(store, fitted)
    pairs = zip(store.shards([version], "embeddings"), version.tables.get("codes", []), strict=True)
    offenders = [
        doc_id
        for pair in [pair for pair in pairs if pair[1].rows][:CHECKED_SHARDS]
        for doc_id in miscoded(store, book, *pair, CHECKED_ROWS)
    ]
    message = f"{len(offenders)} sampled codes disagree with codebook {model_id(fitted)}."
    return Finding(not offenders, message, offenders)


def budget_is_met(store: Store, manifest: Version) -> Finding:
    """The tokens drawn are within one document of the budget. Offenders are pools off quota."""
    counts, pools = manifest.counts, store.table(manifest, "pools")
    longest = counts["longest_document"]
    passed = abs(counts["drawn_tokens"] - counts["budget"]) < longest
    off = pools.filter((pools["drawn_tokens"] - pools["quota_tokens"]).abs() > 2 * longest)
    return Finding(
        passed,
        f"{counts['drawn_tokens']:,} tokens drawn for a budget of {counts['budget']:,}.",
        [] if passed else [bucket_name(code) for code in off.select(CODE).head(100).iter_rows()],
    )


def pools_are_large_enough(store: Store, manifest: Version) -> Finding:
    """Most tokens come from pools large enough to rank in. Offenders are the smallest pools."""
    if manifest.recipe["keep_top"] == 1:
        return Finding(True, "The mixture does not rank.")
    pools = store.table(manifest, "pools").filter(pl.col("drawn_tokens") > 0)
    small = pools.filter(pl.col("documents") < RANKING_POOL).sort("documents")
    share = int(small["drawn_tokens"].sum()) / manifest.counts["drawn_tokens"]
    message = f"{share:.0%} of the tokens were ranked in pools of under {RANKING_POOL:,} documents."
    if share <= 0.5:
        return Finding(True, message)
    coarser = "a coarser level" if small["c2"].count() else "a smaller codebook"
    return Finding(
        False,
        f"{message} Rank says less there; {coarser} or keep_top = 1.0 avoids it.",
        [bucket_name(code) for code in small.select(CODE).head(100).iter_rows()],
    )


def codebook_still_fits(store: Store, diagnostics: Version) -> Finding:
    """No drop lies far from the codebook's sample, and the corpus has not outgrown its size."""
    if reasons := diagnostics.notes["refit_reasons"]:
        message = f"Consider `corpusmill refit`: {', and '.join(reasons)}."
        return Finding(False, message, drifted(store.table(diagnostics, "drift")))
    return Finding(True, "The codebook still fits the corpus.")


def bucket_name(code: tuple[int | None, ...]) -> str:
    return ".".join(str(part) for part in code if part is not None)
