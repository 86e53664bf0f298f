"""The search for duplicates, from texts to its table, against brute-force Jaccard."""

import random
from itertools import combinations

import polars as pl
import pytest

from curation_assets.near_duplicates import contest, join
from curation_assets.near_duplicates.minhash import rows_for
from curation_assets.steps import duplicates
from curation_assets.steps.signatures import SIGNATURES, sign_shard
from hermes_assets.steps.codes import CODES
from io_managers.digests import digest
from io_managers.records import Node, Version
from io_managers.store import Store
from resources.compute.pieces import Compute, ComputeSettings


def search(folder, texts, quality=None, threshold=0.8):
    """By a duplicate's place among the texts: the place of the one kept, and the similarity."""
    rows = pl.DataFrame({"text": texts, "quality": quality or [0.0] * len(texts)}).with_columns(
        doc_id=pl.int_range(pl.len()).cast(pl.String).str.zfill(7),
        text_hash=pl.Series([digest(text.encode()) for text in texts]),
        **dict.fromkeys(("c1", "c2", "c3", "error", "tokens"), 1),
    )
    store, shards = Store(folder), list(rows.iter_slices(len(rows) // 3 + 1))
    tables = {
        "codes": [store.write(CODES, shard) for shard in shards],
        "signatures": [
            store.write(SIGNATURES, sign_shard(rows_for(threshold), shard)[0]) for shard in shards
        ],
    }
    made = Version(node=Node("x"), key="x", recipe={}, inputs=[], about={}, tables=tables)
    output = duplicates.build(threshold, Compute(store, ComputeSettings()), made.node, [made])
    return {int(a): (int(b), value) for a, b, value in store.read(*output.shards).rows()}


def words(chance, count):
    return [f"w{chance.randrange(10**9)}" for _ in range(count)]


def shingles(text):
    parts = text.split()
    return {tuple(parts[n : n + 5]) for n in range(max(1, len(parts) - 4))}


def jaccard(a, b):
    return len(a & b) / len(a | b)


def check(found, texts, quality, threshold):
    sets = list(map(shingles, texts))
    for own, (kept, similarity) in found.items():
        assert kept not in found
        assert quality[kept] >= quality[own]
        assert similarity >= threshold
        assert jaccard(sets[own], sets[kept]) == pytest.approx(similarity, abs=0.1)
    left = [own for place, own in enumerate(sets) if place not in found]
    assert max(jaccard(*pair) for pair in combinations(left, 2)) < threshold + 0.1


@pytest.mark.parametrize(("seed", "threshold"), [(0, 0.8), (1, 0.8), (2, 0.6)])
def test_each_duplicate_is_like_a_better_one_that_is_kept_and_no_two_kept_are_alike(
    tmp_path, seed, threshold
):
    chance = random.Random(seed)
    pages = [words(chance, chance.choice([12, 60, 400, 1500])) for _ in range(40)]
    for _ in range(160):
        page = list(chance.choice(pages))
        start, size = chance.randrange(len(page)), chance.randrange(len(page) // 6)
        page[start : start + size] = words(chance, chance.randrange(size + 1))
        pages.append(page)
    texts, quality = list(map(" ".join, pages)), [chance.random() for _ in pages]
    found = search(tmp_path, texts, quality, threshold)
    assert len(found) > 60
    check(found, texts, quality, threshold)


@pytest.mark.parametrize("ordered", [True, False])
def test_a_chain_of_small_edits_keeps_one_of_each_stretch(tmp_path, ordered):
    chance = random.Random(0)
    long = words(chance, 1500)
    texts = [" ".join(long[start : start + 300]) for start in range(0, 1200, 3)]
    quality = [float(n) if ordered else chance.random() for n in range(len(texts))]
    check(search(tmp_path, texts, quality), texts, quality, 0.8)


def test_pages_of_one_template_stay_and_their_own_copies_go(tmp_path):
    chance = random.Random(0)
    template = " ".join(words(chance, 800))
    texts = [" ".join([template, *words(chance, 175)]) for _ in range(1000)]
    assert jaccard(shingles(texts[0]), shingles(texts[1])) == pytest.approx(0.7, abs=0.01)
    found = search(tmp_path, [*texts, *(f"{text} and more" for text in texts[-50:])])
    assert {own: kept for own, (kept, _) in found.items()} == {n + 50: n for n in range(950, 1000)}


def test_short_texts_and_scripts_without_spaces(tmp_path):
    chance = random.Random(0)
    chinese, thai = (
        "".join(chr(chance.randrange(*span)) for _ in range(200))
        for span in ((0x4E00, 0x9000), (0xE01, 0xE2E))
    )
    texts = ["Page not found", "page not found!", "Page not here", "Yes", "No", "!!!", "???", "!!!"]
    texts += [chinese, f"{chinese[:100]}改{chinese[101:]}", chinese[::-1], thai, thai[4:]]
    found = search(tmp_path, texts)
    assert {own: kept for own, (kept, _) in found.items()} == {1: 0, 7: 5, 9: 8, 12: 11}
    assert [own for own, (_, similarity) in found.items() if similarity == 1] == [7]


def test_very_many_copies_cost_a_few_comparisons_each(tmp_path, monkeypatch):
    compared, similarity = [], contest.similarity
    monkeypatch.setattr(
        contest, "similarity", lambda *ab: compared.append(ab[0]) or similarity(*ab)
    )
    page = " ".join(words(random.Random(0), 60))
    texts = [page] * 10_000 + [f"{page} {number}" for number in range(10_000)]
    found = search(tmp_path, texts, [float(place == 15_000) for place in range(len(texts))])
    assert len(found) == len(texts) - 1
    assert {kept for kept, _ in found.values()} == {15_000}
    assert sum(map(len, compared)) < 3 * 10_000


def test_the_result_is_the_same_in_several_passes(tmp_path, monkeypatch):
    pages = [" ".join(words(random.Random(seed), 80)) for seed in range(30)]
    texts = [*pages, *(f"{page} too" for page in pages), *pages]
    whole = search(tmp_path, texts)
    monkeypatch.setattr(join, "BATCH", 7)
    for module in (join, duplicates):
        monkeypatch.setattr(module, "passes_for", lambda *_: 3)
    assert search(tmp_path, texts) == whole
    assert len(whole) == 60


def test_texts_without_any_word_are_only_exact_copies(tmp_path):
    assert search(tmp_path, ["…", "…", "?"]) == {1: (0, 1)}
