import math
from collections import Counter

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from synthetic import Corpus, plain_pools, random_codes

from hermes_assets.sampler.candidates import SetAside
from hermes_assets.sampler.landing import closest_moves
from hermes_assets.sampler.quota import quotas, round_documents
from hermes_assets.sampler.settings import MixtureSettings, in_tokens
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
    pools = list(plain_pools(codes, level, keep_top, MIN_POOL, outer))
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
        for *_, top in plain_pools(corpus.codes, level, keep_top, MIN_POOL, "natural")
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
        assert all(abs(repeats.get(row["doc_id"], 0) - passes) < 2.2 for row in top)
    assert drawn_tokens(manifest) == pytest.approx(1e6, rel=0.001)


def test_quotas_under_one_document_are_drawn_with_the_right_chance(tmp_path):
    corpus, seeds = Corpus(tmp_path, random_codes(300, 6)), range(24)
    times = Counter()
    for seed in seeds:
        manifest, _ = corpus.draw(tokens="25%", level="L123", keep_top=1, seed=seed)
        assert drawn_tokens(manifest) == pytest.approx(corpus.codes["tokens"].sum() / 4, rel=0.001)
        times.update(manifest["doc_id"])
    by_length = [times[doc_id] for doc_id in corpus.codes.sort("tokens")["doc_id"]]
    expected = np.full(300, 0.25 * len(seeds))
    assert_fits(by_length, expected, 0.75 * expected)
    assert sum(by_length[:150]) == pytest.approx(sum(by_length[150:]), rel=0.15)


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


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(-900, 900).filter(bool), min_size=1), st.integers(1, 3000))
def test_landing_never_makes_a_miss_worse_or_a_draw_empty(steps, wanted):
    steps = np.array(steps)
    drawn = 1 - steps[steps < 0].sum()
    total = drawn + steps[closest_moves(steps, drawn, wanted, 0, 1)].sum()
    assert total >= 1 and abs(total - wanted) <= abs(drawn - wanted)


def test_a_long_document_upsets_neither_its_bucket_nor_the_total(tmp_path):
    codes = random_codes(2000, 8)
    books = pl.when(pl.int_range(pl.len()).over("c1") == 0).then(50_000).otherwise("tokens")
    corpus = Corpus(tmp_path, codes.with_columns(tokens=books))
    for seed in range(6):
        mixture = {"outer": "uniform", "level": "L1", "keep_top": 1, "seed": seed}
        manifest, pools = corpus.draw(tokens=24_000, **mixture)
        assert drawn_tokens(manifest) == pytest.approx(24_000, rel=0.001)
        assert pools["drawn_tokens"].to_list() == pytest.approx([3000] * 8, rel=0.06)


def test_by_default_each_kind_language_and_length_keeps_its_share(tmp_path):
    """The score favours long English prose, by far."""
    random = np.random.default_rng(0)
    codes = random_codes(6000, 16).with_columns(
        kind=random.choice(["prose", "code", "other"], 6000, p=[0.85, 0.1, 0.05]),
        language=random.choice(["en", "de", "th"], 6000, p=[0.8, 0.1, 0.1]),
        tokens=random.lognormal(6, 0.8, 6000).astype(int) + 2,
    )
    bias = pl.col("tokens").log() + (pl.col("kind") == "prose") + (pl.col("language") == "en")
    codes = codes.with_columns(quality=pl.col("quality") + 2 * bias)
    manifest, pools = Corpus(tmp_path, codes, score="builtin").draw()
    drawn = codes.join(manifest, "doc_id", "semi")
    for facet in ("kind", "language"):
        before, after = (
            rows[facet, "tokens"].group_by(facet).sum().sort(facet)["tokens"] / rows["tokens"].sum()
            for rows in (codes, drawn)
        )
        assert after.to_list() == pytest.approx(before.to_list(), rel=0.05)
    assert drawn["tokens"].median() < 1.3 * codes["tokens"].median()
    assert drawn["quality"].mean() > codes["quality"].mean() + 1
    assert pools.filter(pl.col("documents") < 1000)["c1"].is_null().all()


PARTS = {
    "long": {"share": 0.7, "where": "tokens >= 100"},
    "first": {"share": 0.2, "where": "c1 = 0", "keep_top": 0.5, "max_repeats": 3},
    "any": {"share": 0.1, "outer": "uniform"},
}


def test_parts_land_on_their_shares_and_take_no_document_twice(corpus):
    manifest, _ = corpus.draw(tokens=60_000, where="c2 < 4", keep_top=1, parts=PARTS)
    assert manifest["doc_id"].is_unique().all() and manifest["c2"].max() == 3
    for name, part in PARTS.items():
        own = manifest.filter(part=name)
        assert drawn_tokens(own) == pytest.approx(60_000 * part["share"], rel=0.001)
    assert manifest.filter(part="long")["tokens"].min() >= 100
    assert set(manifest.filter(part="first")["c1"]) == {0}


def test_a_percentage_counts_the_documents_of_overlapping_parts_once(corpus):
    parts = {"narrow": {"share": 0.3, "where": "tokens > 90"}, "wide": {"share": 0.7}}
    manifest, _ = corpus.draw(tokens="100%", keep_top=1, parts=parts)
    assert drawn_tokens(manifest) == pytest.approx(corpus.codes["tokens"].sum(), rel=0.001)


def test_a_part_that_cannot_fill_its_share_says_the_most_it_can(corpus):
    most = corpus.codes.filter(pl.col("tokens") >= 100)["tokens"].sum()
    with pytest.raises(MillError, match=f"part long cannot .* most it can give is {most:,}"):
        corpus.draw(tokens="1M", keep_top=1, parts=PARTS)
    with pytest.raises(MillError, match=r"part b has no document .* where"):
        corpus.draw(parts={"a": {"share": 0.5}, "b": {"share": 0.5, "where": "c1 = 99"}})


def test_the_validation_split_follows_neither_the_budget_nor_the_seed(corpus):
    splits = []
    for tokens, seed in ((30_000, 0), ("60%", 7)):
        manifest, _ = corpus.draw(
            tokens=tokens, seed=seed, validation="5k", keep_top=1, parts=PARTS
        )
        assert manifest["doc_id"].is_unique().all()
        splits.append(manifest.filter(split="validation"))
    assert splits[0].equals(splits[1])
    for name, part in PARTS.items():
        assert drawn_tokens(splits[0].filter(part=name)) == pytest.approx(
            5000 * part["share"], abs=5
        )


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
    assert in_tokens(MixtureSettings(tokens=tokens).tokens, eligible_tokens=500) == budget
