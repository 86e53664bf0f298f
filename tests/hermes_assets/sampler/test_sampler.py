import math
from collections import Counter

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from synthetic import Corpus, plain_pools, random_codes

from hermes_assets.sampler.candidates import SetAside
from hermes_assets.sampler.quota import quotas, round_documents
from hermes_assets.sampler.settings import MixtureSettings
from io_managers.errors import MillError

LEVELS = ["L1", "L12", "L123", "auto"]
MIN_POOL = 60


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    return Corpus(tmp_path_factory.mktemp("sampler"), random_codes(2000, 5))


def drawn_tokens(manifest):
    return (manifest["tokens"] * manifest["repeats"]).sum()


def plain_chances(codes, level, keep_top, outer, mass, size):
    """w(c1) * pi(pool | c1) for each pool, with the pool's eligible documents."""
    pools = list(plain_pools(codes, level, keep_top, MIN_POOL))
    l1, children = Counter(), Counter()
    for pool, members, _ in pools:
        l1[pool[0]] += sum(map(size, members))
        children[pool[0]] += 1
    for pool, members, eligible in pools:
        w = l1[pool[0]] / l1.total() if outer == "natural" else 1 / len(l1)
        pi = 1 / children[pool[0]] if mass == "equal" else sum(map(size, members)) / l1[pool[0]]
        yield w * pi, eligible


def assert_fits(observed, expected, variance):
    """A chi-squared test, at five standard deviations of its statistic."""
    statistic = ((np.array(observed) - expected) ** 2 / variance).sum()
    assert statistic < len(expected) + 5 * math.sqrt(2 * len(expected))


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("keep_top", [0.07, 0.3, 1.0])
def test_a_full_budget_takes_exactly_each_pools_best(corpus, level, keep_top):
    manifest, _ = corpus.draw(tokens="100%", level=level, keep_top=keep_top, min_pool=MIN_POOL)
    best = [
        row["doc_id"]
        for *_, top in plain_pools(corpus.codes, level, keep_top, MIN_POOL)
        for row in top
    ]
    assert manifest["doc_id"].to_list() == sorted(best)
    assert set(manifest["repeats"]) == {1}


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize(
    ("outer", "mass"),
    [
        ("uniform", "equal"),
        ("natural", "proportional"),
        ("uniform", "proportional"),
        ("natural", "equal"),
    ],
)
def test_both_draws_follow_the_formula(corpus, level, outer, mass):
    mixture = {"level": level, "outer": outer, "mass": mass, "keep_top": 0.3, "min_pool": MIN_POOL}
    formula = (corpus.codes, level, 0.3, outer, mass)

    manifest, _ = corpus.draw(draw="replacement", tokens="20M", **mixture)
    repeats = dict(manifest.select("doc_id", "repeats").iter_rows())
    chances = {
        row["doc_id"]: chance / len(top)
        for chance, top in plain_chances(*formula, lambda row: 1)
        for row in top
    }
    assert repeats.keys() <= chances.keys()
    expected = np.array(list(chances.values())) * sum(repeats.values())
    assert_fits([repeats.get(doc_id, 0) for doc_id in chances], expected, expected)
    assert 0 <= drawn_tokens(manifest) - 20e6 < 300

    manifest, _ = corpus.draw(tokens="1M", max_repeats=10_000, **mixture)
    repeats = dict(manifest.select("doc_id", "repeats").iter_rows())
    for chance, top in plain_chances(*formula, lambda row: row["tokens"]):
        passes = chance * 1e6 / sum(row["tokens"] for row in top)
        assert all(abs(repeats.get(row["doc_id"], 0) - passes) < 1.2 for row in top)
    assert 0 <= drawn_tokens(manifest) - 1e6 < 300


def test_quotas_under_one_document_are_drawn_with_the_right_chance(tmp_path):
    corpus, seeds = Corpus(tmp_path, random_codes(60, 4)), range(80)
    times = Counter()
    for seed in seeds:
        manifest, _ = corpus.draw(
            tokens="25%", level="L123", outer="natural", keep_top=1, seed=seed
        )
        assert 0 <= drawn_tokens(manifest) - corpus.codes["tokens"].sum() // 4 < 300
        times.update(manifest["doc_id"])
    expected = np.full(60, 0.25 * len(seeds))
    assert_fits([times[doc_id] for doc_id in corpus.codes["doc_id"]], expected, 0.75 * expected)


def test_what_a_pool_cannot_fill_goes_to_siblings_then_to_other_buckets():
    c1, share = np.array([0, 0, 1, 2]), np.array([0.2, 0.2, 0.2, 0.4])
    random = np.random.default_rng(0)
    assert quotas(100, c1, share, np.array([5, 99, 99, 99]), random).tolist() == [5, 35, 20, 40]
    assert quotas(100, c1, share, np.array([5, 5, 99, 99]), random).tolist() == [5, 5, 30, 60]


@settings(derandomize=True, deadline=None)
@given(
    st.lists(st.tuples(st.integers(0, 3), st.floats(1e-9, 1), st.integers(1, 10**12)), min_size=1),
    st.floats(0, 1),
)
def test_quotas_sum_to_the_budget_within_each_pools_room(pools, fullness):
    c1, share, room = map(np.array, zip(*sorted(pools), strict=True))
    budget = int(fullness * room.sum())
    given = quotas(budget, c1, share, room, np.random.default_rng(0))
    assert given.sum() == budget
    assert ((given >= 0) & (given <= room)).all()


@settings(derandomize=True)
@given(st.lists(st.tuples(st.integers(1, 50), st.integers(1, 50)), min_size=1))
def test_rounding_adds_less_than_one_document(halves):
    parts, tokens = [a for a, _ in halves], [a + b for a, b in halves]
    taken = round_documents(parts, tokens, np.random.default_rng(0))
    assert 0 <= np.dot(taken, tokens) - sum(parts) < max(tokens)


def test_an_impossible_budget_names_the_largest(corpus):
    largest = 2 * corpus.codes["tokens"].sum()
    with pytest.raises(MillError, match=f"largest possible is {largest:,}"):
        corpus.draw(tokens=largest + 1, keep_top=1, max_repeats=2)
    manifest, _ = corpus.draw(tokens=largest, keep_top=1, max_repeats=2)
    assert manifest["repeats"].to_list() == [2] * len(corpus.codes)


@pytest.mark.parametrize(("score", "word"), [(1.0, "constant"), (None, "missing")])
def test_ranking_needs_scores(tmp_path, score, word):
    corpus = Corpus(tmp_path, random_codes(20, 2).with_columns(quality=pl.lit(score)))
    with pytest.raises(MillError, match=word):
        corpus.draw()
    assert len(corpus.draw(keep_top=1)[0])


def test_the_held_out_split_stays_as_the_corpus_grows(corpus, tmp_path):
    def held_out(corpus):
        manifest, _ = corpus.draw(SetAside(0.1, []), tokens="100%", keep_top=1)
        return set(corpus.codes["doc_id"]) - set(manifest["doc_id"])

    smaller = Corpus(tmp_path, corpus.codes.head(500))
    assert held_out(smaller) == held_out(corpus) & set(smaller.codes["doc_id"])
    assert 150 < len(held_out(corpus)) < 250


@pytest.mark.parametrize(
    ("tokens", "budget"),
    [("25B", 25 * 10**9), ("1.5m", 1_500_000), (120000, 120000), (2e9, 2 * 10**9), ("10%", 50)],
)
def test_budgets_are_read_as_people_write_them(tokens, budget):
    assert MixtureSettings(tokens=tokens).budget(eligible_tokens=500) == budget
