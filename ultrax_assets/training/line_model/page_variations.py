"""Variations of pages with markup: smaller ones, plainer ones, and ones in other scripts.

A line is left out by making it blank, so that the page's layout still holds.
"""

import re
from collections.abc import Iterator
from random import Random
from string import ascii_lowercase

import msgspec

from resources.drops.pages.layout import Layout
from ultrax_assets.training.line_model.labels import GAP, Example, Page

_MODERN = re.compile(r"^(article|aside|footer|header|main|nav|section|figure|figcaption)\b")
_CYRILLIC = "абцдефгхийклмнопщрстувшжыз"
_TO_CYRILLIC = str.maketrans(
    ascii_lowercase + ascii_lowercase.upper(), _CYRILLIC + _CYRILLIC.upper()
)
_TO_WIDE = str.maketrans({" ": "", ".": "。", ",": "，"})  # noqa: RUF001


def page_variations(page: Page, layout: Layout, random: Random) -> Iterator[Example]:
    """A fresh draw of pages made from one."""
    drawn = [_thinned(page, layout, random) if random.random() < 0.6 else page]
    if random.random() < 0.5:
        drawn.append(_small(page, random))
    if random.random() < 0.12:  # A manual or a plain article has nothing else.
        bare = [line if line.keep else GAP for line in page]
        yield Example(bare, True, _plain(layout, random))
    for new in drawn:
        if random.random() < 0.08:
            script = random.choice([_as_cyrillic, _as_chinese])
            new = [line._replace(text=script(line.text)) for line in new]
        is_plain = random.random() < (0.1 if new is drawn[0] else 0.4)
        yield Example(new, True, _plain(layout, random) if is_plain else layout)


def _thinned(page: Page, layout: Layout, random: Random) -> Page:
    """The page without some of its elements, so that no site can be known by heart."""
    page, share = list(page), random.uniform(0, 0.1)
    for start, end in sorted(set(zip(layout.starts, layout.ends, strict=True))):
        if 3 * (end - start) < len(page) and random.random() < share:
            page[start:end] = [GAP] * (end - start)
    return page


def _small(page: Page, random: Random) -> Page:
    """A few lines of content, alone or with a few of the others."""
    content = [n for n, line in enumerate(page) if line.keep]
    start = random.randint(0, len(content)) * (random.random() < 0.7)
    chosen = set(content[start : start + random.randint(1, 12)])
    if random.random() < 0.6:
        others = [n for n, line in enumerate(page) if not line.keep]
        for place in (0, random.randint(0, len(others)), len(others)):
            chosen |= set(
                others[max(place - random.randint(0, 6), 0) : place + random.randint(0, 6)]
            )
    return [line if n in chosen else GAP for n, line in enumerate(page)]


def _plain(layout: Layout, random: Random) -> Layout:
    """Markup as on an older site: without classes, without HTML5's tags, or with neither."""
    names, draw = layout.names, random.random()
    if draw < 0.7:
        names = [name.partition(" ")[0] for name in names]
    if draw > 0.4:
        names = [_MODERN.sub("div", name) for name in names]
    if random.random() < 0.4:
        other = random.choice(["dd", "td", "div", "font", "blockquote"])
        names = [re.sub(r"^p\b", other, name) for name in names]
    about = {"title": "", "description": ""} if random.random() < 0.7 else {}
    return msgspec.structs.replace(layout, names=names, **about)


def _as_cyrillic(text: str) -> str:
    return text.translate(_TO_CYRILLIC)


def _as_chinese(text: str) -> str:
    """Up to three letters make one character."""
    text = re.sub("[A-Za-z]{1,3}", lambda own: chr(0x4E00 + sum(own[0].encode()) * 7), text)
    return text.translate(_TO_WIDE)
