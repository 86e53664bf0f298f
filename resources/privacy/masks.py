"""Masks texts, and columns of them, for some kinds of values."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, Literal, Self

import polars as pl
from pydantic import BeforeValidator, Field

from io_managers.records import EDITION, Recipe, Version
from resources.privacy.emails import EMAIL
from resources.privacy.found import Found
from resources.privacy.numbers import CARD, IP, PHONE
from resources.privacy.secrets import SECRET
from resources.section import Section, Setting

MASKS_EDITION = 1
ENTRY = "privacy.mask"
DETECTORS = {"secret": SECRET, "email": EMAIL, "card": CARD, "ip": IP, "phone": PHONE}
"""Of two values that start at the same place, the earlier kind counts."""
MOST_ROUNDS = 8
PIECE = 6
"""So many characters in a row of a value that an edit has broken are recognised."""


def _listed(value: object) -> object:
    return value.strip("[]").replace(",", " ").split() if isinstance(value, str) else value


class PrivacySettings(Section):
    mask: Annotated[
        list[Literal["email", "secret", "ip", "phone", "card"]], BeforeValidator(_listed)
    ] = Field(["email", "secret"], description="any of email, secret, ip, phone, card; [] for none")


PRIVACY = Setting("privacy", PrivacySettings())

Value = tuple[Found, str]
"""A value with its kind."""


@dataclass(frozen=True)
class Masks:
    kinds: Collection[str] = ()

    @classmethod
    def of(cls, versions: Iterable[Version]) -> Self:
        """What these versions of refined_corpus have masked. Other versions add nothing."""
        return cls({kind for v in versions for kind in v.recipe.get(ENTRY, {}).get("kinds", [])})

    @property
    def recipe(self) -> Recipe:
        kinds = sorted(set(self.kinds))
        return {ENTRY: {"kinds": kinds, EDITION: MASKS_EDITION}} if kinds else {}

    def text(self, text: str, raw: str | None = None) -> str:
        return self.counted(text, raw)[0]

    def column(self, texts: pl.Series, same_lines: bool = False) -> pl.Series:
        """With `same_lines`, blank lines make up for those of a key, so that line numbers hold."""
        suspects = self.suspects(texts)
        masked = [masks.counted(texts[row], None, same_lines)[0] for row, masks in suspects.items()]
        return texts.clone().scatter(list(suspects), masked) if masked else texts

    def suspects(self, *columns: pl.Series) -> dict[int, "Masks"]:
        """The rows that may hold a value in any column, each with the masks that it needs."""
        rows: dict[int, set[str]] = {}
        for kind in self.kinds:
            for texts in columns:
                for row in texts.str.contains(DETECTORS[kind].hint).arg_true():
                    rows.setdefault(row, set()).add(kind)
        return {row: Masks(rows[row]) for row in sorted(rows)}

    def counted(
        self, text: str, raw: str | None = None, same_lines: bool = False
    ) -> tuple[str, Counter[str]]:
        """The masked text, and how many values of each kind it held.

        `raw` is the text before it was edited. What is left of its values goes too.
        """
        values, counts = self._values(text), Counter[str]()
        if raw is not None and raw != text:
            values = _disjoint([*values, *_remnants(raw, self._values(raw), text, values)])
        for _ in range(MOST_ROUNDS):  # A dummy can lay bare a value that ran into its own.
            if not values:
                break
            counts.update(kind for _, kind in values)
            text = _replaced(text, values, same_lines)
            values = self._values(text)
        return text, counts

    def _values(self, text: str) -> list[Value]:
        kinds = (kind for kind in DETECTORS if kind in self.kinds)
        return _disjoint([(found, kind) for kind in kinds for found in DETECTORS[kind].find(text)])


EVERY_KIND = Masks(tuple(DETECTORS))
"""For previews and quoted documents, whatever the settings: Dagster's log outlives those."""


def masked_message(text: str) -> str:
    """For our own messages, whose numbers are counts and the addresses of servers."""
    masked = Masks(("email", "secret")).text(text)
    return text if masked == text else f"{masked} (with private values masked)"


def _disjoint(values: list[Value]) -> list[Value]:
    kept: list[Value] = []
    for value in sorted(values, key=lambda value: value[0].start):
        if not kept or value[0].start >= kept[-1][0].end:
            kept.append(value)
    return kept


def _replaced(text: str, values: Sequence[Value], same_lines: bool) -> str:
    pieces = []
    for (start, end), (found, _) in zip(_gaps(text, values), values, strict=False):
        lines = text.count("\n", found.start, found.end) * same_lines
        pieces += [text[start:end], found.dummy, "\n" * lines]
    return "".join(pieces) + text[values[-1][0].end :]


def _gaps(text: str, values: Sequence[Value]) -> Iterator[tuple[int, int]]:
    starts, ends = [found.start for found, _ in values], [found.end for found, _ in values]
    return zip([0, *ends], [*starts, len(text)], strict=True)


def _pieces(text: str, spans: Iterable[tuple[int, int]], size: int) -> Iterator[tuple[int, str]]:
    for start, end in spans:
        for place in range(start, end - size + 1):
            yield place, text[place : place + size].lower()


def _remnants(
    raw: str, shown: Sequence[Value], text: str, whole: Sequence[Value]
) -> Iterator[Value]:
    """Where `text` has pieces that `raw` has only inside values, which `text` has not whole."""
    intact = {text[found.start : found.end] for found, _ in whole}
    by_size: dict[int, dict[str, str]] = {}
    for (start, end, _), kind in shown:
        for part in () if raw[start:end] in intact else raw[start:end].split("\n"):
            if (size := min(len(part := part.strip()), PIECE)) >= 4:
                pieces = _pieces(part, [(0, len(part))], size)
                by_size.setdefault(size, {}).update((piece, kind) for _, piece in pieces)
    hits = []
    for size, kinds in by_size.items():
        if own := [hit for hit in _pieces(text, _gaps(text, whole), size) if hit[1] in kinds]:
            common = {piece for _, piece in _pieces(raw, _gaps(raw, shown), size) if piece in kinds}
            hits += [(at, at + size, kinds[piece]) for at, piece in own if piece not in common]
    spans: list[tuple[int, int, str]] = []
    for start, end, kind in sorted(hits):
        if spans and not text[spans[-1][1] : start].strip():
            start, end = spans[-1][0], max(end, spans.pop()[1])
        spans.append((start, end, kind))
    return ((Found(start, end, "X" * min(end - start, 8)), kind) for start, end, kind in spans)
