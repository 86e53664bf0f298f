"""Variations of labelled pages, for the kinds of document that the pairs lack.

The pairs are long pages, on which a short line is nearly always boilerplate. Without these
variations the network learns to delete poems, lists and hard-wrapped text.
"""

from collections.abc import Iterator, Sequence
from itertools import groupby
from random import Random

from ultrax_assets.refiners.line_model.lines import PROSE_CHARS
from ultrax_assets.training.line_model.labels import Example, LabelledLine, Page
from ultrax_assets.training.line_model.surroundings import comments, entries, teasers
from ultrax_assets.training.line_model.written import written_furniture

_PHRASE_FORMS = ("{}", "{}", "{}", "{}.", "{}?", '"{}."', "“{}?”", "„{}!“", "« {}. »", "— {}.")


def variations(example: Example, others: Sequence[Page], random: Random) -> Iterator[Example]:
    """A fresh draw of documents made from one. `others` lend their boilerplate and content."""
    page = example.page
    content = [line for line in page if line.keep]
    if not content:
        yield example
        return
    if any(not line.keep and line.weight < 1 for line in page):
        # Known by snippets only. Nearly all text in other languages is here, so it is used more.
        yield example
        content = [LabelledLine(line.text, True) for line in content]
        yield from (Example(_clean_text(content, random)) for _ in range(2))
        return
    if example.is_whole:
        yield from (Example(new, True) for new in _whole_pages(page, others, random))
        if random.random() < (0.25 if _is_article(content) else 1):
            yield Example(_badly_extracted(page, random))
        if random.random() < 0.3:
            yield Example(
                _shortened(page, random.randint(2, 15) * (random.random() < 0.85), random)
            )
    else:
        is_listing = len(page) > 30 and not _is_article(page)  # These are taken for whole pages.
        page = _excerpt(page, 400 if is_listing else 80, random)
        if is_listing or len(content) < len(example.page) or random.random() < 0.5:
            yield Example(_with_leftovers(page, random) if random.random() < 0.35 else page)
        if random.random() < 0.24 and _is_article(page):
            if (draw := random.random()) < 0.7:
                yield Example(_as_news(page, others, random), True)
            elif draw < 0.9:
                yield Example(page[: random.randint(2, 30)] + _below(page, others, random))
            else:
                yield Example(entries(page, random))
    if random.random() < 0.25:
        yield Example(_clean_text(content, random))


def _whole_pages(page: Page, others: Sequence[Page], random: Random) -> Iterator[Page]:
    yield _thinned(page, random)
    if random.random() < 0.7:
        yield page
    if random.random() < 0.3:
        yield _transplanted(page, random.choice(others), random)
    if random.random() < 0.02:
        yield _lengthened(page, random.choices(others, k=random.randint(2, 8)))


def _badly_extracted(page: Page, random: Random) -> Page:
    """An extractor kept the text and the asides, and overlooked some stretches of furniture."""
    size, overlooked = random.randint(1, 6), random.uniform(0, 25) / len(page)
    kept: Page = []
    for start in range(0, len(page), size):
        stays = random.random() < overlooked
        kept += [line for line in page[start : start + size] if stays or line.keep or line.aside]
    return kept


def _below(article: Page, others: Sequence[Page], random: Random) -> Page:
    """What an extractor leaves under an article."""
    thread = comments(others, article, random) if random.random() < 0.7 else []
    return _with_leftovers(thread + teasers(others, random) * (random.random() < 0.4), random)


def _clean_text(content: Page, random: Random) -> Page:
    """A short document with nothing to remove."""
    excerpt = _excerpt(content, random.randint(2, 20), random)
    if (draw := random.random()) < 0.2:
        return excerpt
    if draw < 0.4:
        return _as_verse(excerpt[:5], random)
    if draw < 0.7:
        return _with_list(excerpt[: random.randint(0, 4)], content, random)
    return _with_short_lines(excerpt[: random.randint(1, 3)], content, random)


def _with_short_lines(prose: Page, content: Page, random: Random) -> Page:
    """A little prose among headings, list items or speech, made of the page's own phrases."""
    words = [word for line in content[:20] for word in line.text.split()] or ["I"]

    def phrases(count: int, form: str) -> Iterator[LabelledLine]:
        for _ in range(count):
            start = random.randrange(len(words))
            text = " ".join(words[start : start + random.randint(1, 5)]).strip(".,:;") or "I"
            yield LabelledLine(form.format(text[0].upper() + text[1:]), True)

    page = [*phrases(random.randint(0, 1), "{}")]
    for line in prose:
        page += [line, *phrases(random.randint(0, 5), random.choice(_PHRASE_FORMS))]
    return page


def _with_leftovers(page: Page, random: Random) -> Page:
    """What an extractor misses: a few lines of boilerplate, most often at the end."""
    page = list(page)
    for line in random.sample(written_furniture(), random.randint(1, 3)):
        end = len(page)
        page.insert(random.choice([0, random.randint(0, end), end, end, end]), line)
    return page


def _parts(page: Page) -> tuple[Page, Page, Page]:
    """The header, the body from the first line of content to the last, and the footer."""
    kept = [index for index, line in enumerate(page) if line.keep] or [len(page)]
    return page[: kept[0]], page[kept[0] : kept[-1] + 1], page[kept[-1] + 1 :]


def _thinned(page: Page, random: Random) -> Page:
    """The page without some stretches of lines, so that no site can be known by heart."""
    size = random.randint(3, 25)
    stretches = [page[start : start + size] for start in range(0, len(page), size)]
    return [line for stretch in stretches if random.random() < 0.75 for line in stretch] or page


def _transplanted(page: Page, host: Page, random: Random) -> Page:
    """The page with another site's header or footer."""
    header, body, footer = _parts(page)
    other_header, _, other_footer = _parts(host)
    return other_header + body + footer if random.random() < 0.5 else header + body + other_footer


def _is_article(page: Page) -> bool:
    prose = sum(len(line.text) for line in page if len(line.text) >= PROSE_CHARS)
    return prose > max(600, 0.7 * sum(len(line.text) for line in page))


def _as_news(article: Page, others: Sequence[Page], random: Random) -> Page:
    """A short article on another site's page, among teasers and above comments."""
    header, _, footer = _parts(random.choice(others))
    header, footer = header[-80:], footer[:120]
    if random.random() < 0.25:
        place = random.randint(0, len(header))
        header[place:place] = teasers(others, random)
    blocks = [teasers(others, random) for _ in range(random.randint(0, 2))]
    if random.random() < 0.35:
        blocks.append(comments(others, article, random))
    for block in blocks:
        place = random.randint(0, min(len(footer), 12))
        footer[place:place] = block
    return header + article[: random.randint(4, 40)] + footer


def _excerpt(page: Page, length: int, random: Random) -> Page:
    start = 0 if random.random() < 0.3 else random.randint(0, max(len(page) - length, 0))
    return page[start : start + length]


def _shortened(page: Page, body_lines: int, random: Random) -> Page:
    """A small page: a few lines of the header, of the body and of the footer."""
    header, body, footer = _parts(page)
    header = _excerpt(header, random.randint(0, 14), random)
    footer = _excerpt(footer[::-1], random.randint(0, 14), random)[::-1]
    footer = _with_leftovers(footer, random)
    if random.random() < 0.3:  # Many sites set a menu on one line.
        header, footer = _menus_joined(header, random), _menus_joined(footer, random)
    if body and len(body[0].text) < 80 and random.random() < 0.3:
        trail = ["Home", *(line.text for line in header[-1:]), body[0].text]
        header = [*header, LabelledLine(random.choice([" > ", " » ", " / "]).join(trail), False)]
    return header + body[:body_lines] + footer


def _lengthened(page: Page, others: Sequence[Page]) -> Page:
    """A page as long as a book chapter: its content goes on with that of other pages."""
    header, body, footer = _parts(page)
    return header + body + [line for other in others for line in other if line.keep] + footer


def _menus_joined(boilerplate: Page, random: Random) -> Page:
    separator = random.choice([" | ", " | ", " · ", " > ", " "])
    joined: Page = []
    for is_menu, run in groupby(boilerplate, lambda line: len(line.text) < 25):
        lines = list(run)
        menu = LabelledLine(separator.join(line.text for line in lines), False)
        joined += [menu] if is_menu else lines
    return joined


def _as_verse(content: Page, random: Random) -> Page:
    """Prose broken into short lines, as in a poem or a hard-wrapped file. Some stays whole."""
    length, capitals = random.randint(3, 12), random.random() < 0.5
    verse: Page = []
    for line in content:
        if random.random() < 0.3:
            verse.append(line)
            continue
        words = line.text.split()
        while words:
            cut = length + random.randint(-1, 2)
            text, words = " ".join(words[:cut]), words[cut:]
            verse.append(LabelledLine(text[0].upper() + text[1:] if capitals else text, True))
    return verse


def _with_list(prose: Page, content: Page, random: Random) -> Page:
    """A list of short lines of content, before, inside or after some prose."""
    items = _excerpt(
        [line for line in content if len(line.text) < 50], random.randint(3, 20), random
    )
    marker = random.choice(["", "", "", "- ", "* ", "• ", "{}. "])
    listed = [LabelledLine(marker.format(n) + item.text, True) for n, item in enumerate(items, 1)]
    place = random.randint(0, len(prose))
    return prose[:place] + listed + prose[place:]
