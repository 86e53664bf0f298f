"""Stores of made-up codes, for testing whole-corpus steps without an encoder."""

import math
from collections import Counter, defaultdict
from fractions import Fraction
from functools import partial

import numpy as np
import polars as pl

from corpusmill.engine.graph import VIEWS
from curation_assets.steps import duplicates
from curation_assets.steps.attributes import ATTRIBUTES
from hermes_assets.sampler.candidates import SetAside
from hermes_assets.sampler.request import Request
from hermes_assets.sampler.settings import MixtureSettings
from hermes_assets.steps import prefix_buckets, sampling_manifest
from hermes_assets.steps.codes import CODES
from io_managers.digests import digest, key_of
from io_managers.records import Node, Version
from io_managers.store import Store
from resources.compute.pieces import Compute, ComputeSettings
from resources.steps.asset import Step

NOTHING_ASIDE = SetAside(0.0, [])


def random_codes(documents, size, seed=0):
    """Skewed buckets, lengths that vary by bucket, and scores with many ties."""
    random = np.random.default_rng(seed)
    skew = 1 / np.arange(1, size + 1)
    c1, c2, c3 = random.choice(size, (3, documents), p=skew / skew.sum())
    ids = [key_of(seed, number) for number in range(documents)]
    return pl.DataFrame(
        {
            **{"doc_id": ids, "c1": c1, "c2": c2, "c3": c3},
            "quality": random.normal(c1 / size, 1).round(1),
            "error": random.random(documents),
            "tokens": random.integers(5, 100, documents) * (1 + c1 % 3),
            "text_hash": [digest(doc_id.encode()) for doc_id in ids],
        }
    )


class Corpus:
    """`codes` may also have a `kind` and a `language`."""

    def __init__(self, folder, codes, score="column"):
        self.codes, self.store = codes, Store(folder)
        self.compute = Compute(self.store, ComputeSettings())
        raw = self._save(Node("raw_documents", "d"), [], about={"name": "d"})
        scored = self._save(Node("quality_scores", "d"), [raw], recipe={score: 1})
        fitted = self._save(Node("codebook"), [])
        tables = {"codes": [self.store.write(CODES, codes)]}
        coded = self._save(Node("codes", "d"), [scored, fitted], tables=tables)
        labels = pl.concat([ATTRIBUTES.frame(), codes], how="diagonal")[list(ATTRIBUTES.schema)]
        tables = self.store.write_all({ATTRIBUTES: labels})
        self.labelled = self._save(Node("attributes", "d"), [raw], tables=tables)
        exact = self.build("duplicates", Step({}, partial(duplicates.build, False)), [coded])
        self.buckets = self.build("prefix_buckets", prefix_buckets.ASSET.step(None, ""), [exact])

    def _save(self, node, inputs, **output):
        keys = [version.key for version in inputs]
        output = {"recipe": {}, "about": {}} | output
        version = Version(node=node, key=key_of(node), inputs=keys, **output)
        self.store.save(version)
        return version

    def build(self, asset, step, inputs):
        return self._save(
            Node(asset), inputs, **dict(step.build(self.compute, Node(asset), inputs))
        )

    def draw(self, set_aside=NOTHING_ASIDE, **settings):
        """The manifest and the pools of a mixture."""
        request = Request(MixtureSettings(**settings), set_aside, {}, {}, VIEWS, None, None)
        step = sampling_manifest.draw_step(request)
        version = self.build("sampling_manifest", step, [self.buckets, self.labelled])
        return self.store.table(version, "manifest"), self.store.table(version, "pools")


def plain_pools(codes, level, keep_top, min_pool, outer="uniform"):
    """Each pool's documents and its eligible ones, by the definitions and one row at a time."""
    rows = codes.to_dicts()
    prefixes = [[(r["c1"], r["c2"], r["c3"])[:depth] for depth in (1, 2, 3)] for r in rows]
    sizes = Counter(prefix for three in prefixes for prefix in three)
    pools = defaultdict(list)
    for row, three in zip(rows, prefixes, strict=True):
        floor = () if outer == "natural" else three[0]
        large = [floor, *(prefix for prefix in three if sizes[prefix] >= min_pool)]
        pools[large[-1] if level == "auto" else three[len(level) - 2]].append(row)
    for pool, members in pools.items():
        members.sort(key=lambda row: (-row["quality"], row["doc_id"][16:]))
        yield pool, members, members[: math.ceil(Fraction(str(keep_top)) * len(members))]
