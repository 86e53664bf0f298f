"""Every statistic against a version that follows its definition, one row at a time."""

import math
from collections import Counter
from statistics import mean

import numpy as np
import pytest
from driver import write_rows
from synthetic import Corpus, plain_pools, random_codes

from hermes_assets import Codebook
from hermes_assets.quantizer.measures import measure_fit
from hermes_assets.sampler.competition import measure_competition, verdict
from io_managers.tables import LEVELS
from resources.compute.duck import open_tables


@pytest.fixture(scope="module", params=[(1, 1), (40, 3), (9000, 4), (3000, 30)], ids=str)
def corpus(request, tmp_path_factory):
    return Corpus(tmp_path_factory.mktemp("diagnostics"), random_codes(*request.param))


def percentiles(values):
    return [np.quantile(values, q, method="inverted_cdf") for q in (0.1, 0.5, 0.9)]


@pytest.mark.parametrize("depth", [1, 2, 3])
def test_level_statistics(corpus, depth):
    buckets = Counter(code[:depth] for code in corpus.codes["c1", "c2", "c3"].rows())
    sizes = np.array(sorted(buckets.values(), reverse=True))
    entropy = -sum(p * math.log(p) for p in sizes / sizes.sum())
    families = {}
    for code, size in buckets.items():
        families.setdefault(code[:-1], []).append(size)
    expected = (
        *(len(sizes), entropy, math.exp(entropy)),
        abs(sizes[:, None] - sizes).mean() / 2 / sizes.mean(),
        next(n for n in range(1, len(sizes) + 1) if 2 * sizes[:n].sum() >= sizes.sum()),
        *(*percentiles(sizes), *percentiles(np.repeat(sizes, sizes)), (sizes < 30).mean()),
        mean(max(children) > 0.9 * sum(children) for children in families.values()),
    )
    level, *found = corpus.store.table(corpus.buckets, "level_statistics").row(depth - 1)
    assert level == LEVELS[depth - 1]
    assert found == pytest.approx(expected)


def test_competition(corpus):
    store, rows = corpus.store, corpus.codes.to_dicts()
    tables = {t: store.shards([corpus.buckets], t) for t in ("codes", "duplicates", "buckets")}
    with open_tables(corpus.compute, tables) as db:
        found = measure_competition(db)

    def best(members):
        ranked = sorted(members, key=lambda row: (-row["quality"], row["doc_id"][16:]))
        return ranked[: math.ceil(3 * len(members) / 10)]

    def gain(picks):
        return mean(row["quality"] for row in picks) - mean(row["quality"] for row in rows)

    overall = {row["doc_id"] for row in best(rows)}
    for level, *figures in found.rows():
        pools = [members for _, members, _ in plain_pools(corpus.codes, level, 1, 1000, "natural")]
        picks = {row["doc_id"]: row for members in pools for row in best(members)}
        halves = [[row for row in members if row["doc_id"][15] < "8"] for members in pools]
        again = [row["doc_id"] for half in halves for row in best(half)]
        assert figures == pytest.approx(
            [
                percentiles([len(members) for members in pools for _ in members])[1],
                len(picks) / len(rows),
                gain(picks.values()),
                gain(picks.values()) / gain(best(rows)) if len(rows) > 1 else None,
                len(overall & picks.keys()) / len(picks),
                mean(doc_id not in picks for doc_id in again) if again else None,
            ]
        )


@pytest.mark.parametrize(("documents", "words"), [(500, "Stay at"), (4000, "L1 is the finest")])
def test_the_verdict_names_the_finest_level_with_large_pools(tmp_path, documents, words):
    corpus = Corpus(tmp_path, random_codes(documents, 3))
    assert verdict(corpus.store.table(corpus.buckets, "level_statistics")).startswith(words)


def test_codebook_statistics():
    vectors = np.random.default_rng(0).normal(size=(600, 8)).astype(np.float32)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    book, held = Codebook.fit_and_hold_out(vectors, 4, 2, 0)
    codes, h = book.encode(vectors), book.transform(vectors[held])
    for depth, found in enumerate(measure_fit(book, vectors, held).levels, start=1):
        cosines, neighbours = [], []
        for row in held:
            same = (codes[:, :depth] == codes[row, :depth]).all(1)
            centre = vectors[[i for i in np.flatnonzero(same) if i not in held]].mean(0)
            cosines.append(vectors[row] @ centre / np.linalg.norm(centre))
            neighbours.append(same[np.argsort(-vectors @ vectors[row])[1:11]].sum())
        rebuilt = sum(book.centroids[stage][codes[held, stage]] for stage in range(depth))
        residual = ((h - rebuilt) ** 2).sum() / ((h - h.mean(0)) ** 2).sum()
        expected = [np.mean(cosines), residual, np.mean(neighbours)]
        assert list(found.values())[1:] == pytest.approx(expected, rel=1e-4)


def test_each_bucket_has_its_own_keywords_and_examples(finished):
    profiles = finished.rows("SELECT c1, keywords, examples FROM profiles WHERE level = 'L1'")
    assert len(profiles) == 4
    for c1, keywords, examples in profiles:
        codes = dict(finished.rows("SELECT doc_id, c1 FROM codes"))
        assert [codes[doc_id] for doc_id in examples] == [c1] * 3
        densest = (
            "SELECT c1 FROM codes JOIN refined USING (doc_id) GROUP BY c1 "
            f"ORDER BY avg(regexp_matches(text, '(?i)\\b{keywords[0]}\\b')::INT) DESC LIMIT 1"
        )
        assert finished.value(densest) == c1


def test_a_foreign_drop_and_growth_each_advise_a_refit(mill):
    assert "refit" not in mill("status").out
    line = "sshd[{0}]: authentication failure, port {0}"
    write_rows(mill.drops / "logs" / "a.jsonl", map(line.format, range(40)))
    advice = mill.run().out
    assert "1 of 4 drops lie far" in advice
    assert "grown enough for 8 codewords" in advice
    assert mill.value("SELECT arg_max(drop_name, bucket_shift) FROM drift") == "logs"
    assert "refit" not in mill("refit").out
