"""A mixture's settings together with the files that they name: its recipe, and its draw."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import compress
from typing import NamedTuple, Self

import polars as pl

from hermes_assets.encoder.settings import ENCODER
from hermes_assets.quantizer import Codebook
from hermes_assets.sampler import accounts, drawing, steered, where
from hermes_assets.sampler.candidates import RULES, SetAside
from hermes_assets.sampler.pools import Rules, select_eligible
from hermes_assets.sampler.roster import open_roster
from hermes_assets.sampler.settings import MIXTURES, NAMED_WEIGHTS, MixtureSettings, Part
from hermes_assets.sampler.weights import Weights, read_weights, with_shares
from io_managers.digests import key_of
from io_managers.errors import SettingsError
from io_managers.records import Recipe, Version
from io_managers.store import Store
from io_managers.tables import Table
from resources.compute.duck import Connection
from resources.compute.pieces import Compute
from resources.drops.samples import Sample
from resources.models.frozen import model_id
from resources.steps.context import INPUT_FORM, TAGGER_NAMES, Context
from resources.steps.views import Views

ALWAYS = ("tokens", "outer", "level", "min_pool", "mass", "keep_top", "draw", "max_repeats", "seed")


class Drawn(NamedTuple):
    """`db` has the tables `drawn` and `parts`."""

    db: Connection
    counts: dict[str, int]
    tables: dict[Table, pl.DataFrame]


class Request(NamedTuple):
    """`weights` and `examples` are by the paths that the settings give."""

    mixture: MixtureSettings
    set_aside: SetAside
    weights: Mapping[str, Weights]
    examples: Mapping[str, Sample]
    views: Views
    embed: steered.Embed
    load: Callable[[Version], Codebook]

    @classmethod
    def of(
        cls,
        context: Context,
        name: str,
        set_aside: SetAside,
        embed: steered.Embed,
        load: Callable[[Version], Codebook],
    ) -> Self:
        """Refuses all that can be seen to be wrong without the corpus."""
        mixture, weights, examples = context[MIXTURES][name], {}, {}
        tables = {f"mixtures.{name}.parts.{part}": own for part, own in mixture.parts.items()}
        for table, own in {f"mixtures.{name}": mixture, **tables}.items():
            if own.where is not None:
                where.check(f"{table}.where", own.where, context.views, context[TAGGER_NAMES])
            if (own.like or own.topics) and context[ENCODER].kind == "column":
                raise SettingsError(
                    f"Setting {table}: like and topics need an encoder, and this store takes its "
                    "vectors from a column."
                )
            if own.like:
                form = context[INPUT_FORM]
                examples[own.like] = Sample.at(f"{table}.like", own.like, context.store, form)
            if own.outer not in NAMED_WEIGHTS:
                weights[own.outer] = read_weights(own.outer)
        return cls(mixture, set_aside, weights, examples, context.views, embed, load)

    @property
    def recipe(self) -> Recipe:
        def by_content(own: Recipe) -> Recipe:
            if weights := self.weights.get(own.get("outer", "")):
                own["outer"] = f"file {key_of(weights.model_dump())}"
            if examples := self.examples.get(own.get("like", "")):
                own["like"] = f"file {examples.identity}"
            return own

        recipe = by_content(self.mixture.deciding(*ALWAYS, without=("formats", "fields", "parts")))
        for place, (name, part) in enumerate(self.mixture.parts.items()):
            own = by_content(part.model_dump(exclude_unset=True))
            recipe.setdefault("parts", {})[name] = {"place": place, **own}
        return recipe | self.set_aside.recipe

    @property
    def may_read_tags(self) -> bool:
        conditions = (part.settings.where for part in self.mixture.in_parts())
        reads = (where.reads_of(condition, self.views) for condition in conditions if condition)
        return any(read.views or read.may_name_tags(self.views) for read in reads)

    @contextmanager
    def drawn(self, compute: Compute, inputs: Sequence[Version]) -> Iterator[Drawn]:
        """Writes nothing that outlives the block."""
        store, parts = compute.store, self.mixture.in_parts()
        (fitted,) = store.ancestors(inputs, "codebook")
        given = [self._weights_of(store, inputs, fitted, part.settings.outer) for part in parts]
        texts = {
            path: sample.texts(steered.MOST_EXAMPLES) for path, sample in self.examples.items()
        }
        met = steered.conditions(compute, inputs, self.views, parts)
        near = steered.nearness(store, inputs, lambda: self.load(fitted), self.embed, parts, texts)
        size = sum(shard.rows for shard in store.shards(inputs, "codes"))
        with open_roster(compute, inputs, self.set_aside, met | near) as db:
            offers, shortlist = [], steered.SHORTLIST.frame()
            for part, rules in zip(parts, rules_of(store, inputs, parts), strict=True):
                steered.use_shortlist(db, shortlist)
                if (like := part.settings.like) and steered.reads_vectors(part.settings, size):
                    shortlist = shortlist.vstack(steered.shortlist(db, rules, texts[like]))
                    steered.use_shortlist(db, shortlist)
                pools = with_shares(select_eligible(db, rules, compute), rules, given[rules.number])
                offers.append(drawing.Offer(part, rules, pools))
            budget, offers = drawing.draw(db, self.mixture, offers)
            has_benchmarks = any(version.recipe.get("benchmarks") for version in inputs)
            aside = list(compress(RULES, (*self.set_aside, has_benchmarks)))
            tables = {
                accounts.POOLS: accounts.pools_of(db, offers),
                accounts.MAKEUP: accounts.makeup_of(db, offers),
                accounts.PHRASES: accounts.phrases_of(db, offers),
                steered.NEARNESS: pl.DataFrame(near),
                steered.SHORTLIST: shortlist,
            }
            counts = {"budget": budget, **accounts.counts_of(db, offers, aside)}
            steering = (p.settings for p in parts if p.settings.like or p.settings.topics)
            if not all(steered.reads_vectors(own, size) for own in steering):
                counts["steered_by_codes"] = size
            yield Drawn(db, counts, {table: rows for table, rows in tables.items() if len(rows)})

    def _weights_of(
        self, store: Store, inputs: Sequence[Version], fitted: Version, outer: str
    ) -> Weights | None:
        if outer == "doremi":
            learned = store.table(store.ancestors(inputs, "doremi_weights")[0], "doremi")
            return Weights(codebook=model_id(fitted), weights=dict(learned.iter_rows()))
        if weights := self.weights.get(outer):
            weights.check(model_id(fitted), fitted.counts["size"])
        return weights


def rules_of(store: Store, inputs: Sequence[Version], parts: Sequence[Part]) -> list[Rules]:
    is_builtin = any("builtin" in v.recipe for v in store.ancestors(inputs, "quality_scores"))
    return [Rules(number, part.settings, is_builtin) for number, part in enumerate(parts)]


def settings_of(manifest: Version) -> MixtureSettings:
    """Those that it was drawn with, with a hash in place of each file."""
    own = {k: v for k, v in manifest.recipe.items() if k in MixtureSettings.model_fields}
    parts = {
        name: {key: value for key, value in part.items() if key != "place"}
        for name, part in own.get("parts", {}).items()
    }
    return MixtureSettings.model_validate(own | {"parts": parts})
