"""Prose that stands around an article without being part of it: teasers and readers' comments.

The pairs have few of these, and their words are those of content. Only their layout and their
subject give them away, so here real sentences are set in model-written layouts.
"""

from collections.abc import Callable, Iterator, Sequence
from random import Random

from ultrax_assets.refiners.line_model.lines import PROSE_CHARS
from ultrax_assets.training.line_model.labels import LabelledLine, Page, filled_lines

_TEASER_HEADINGS = (
    "Related|Related articles|Related posts|You may also like|More from {name}|Most read"
    "|Most popular|Latest news|Top stories|Recommended for you|Read next|Trending|Editor's picks"
    "|Recent posts|Don't miss|More stories|Ähnliche Beiträge|Mehr zum Thema|À lire aussi"
)
_TEASERS = (
    "{title}|{title}|{title}\n{date}|{topic}\n{title}|{title}\n{sentence}|{title}\n{cut}"
    "|{title}\n{cut}\nRead more|{title}\n{date}\n{cut}|{topic}\n{title}\n{sentence}\nBy {name}"
    "|{title}\n{name} - {date}\n{cut}|{number}\n{title}|{title} {sentence}|{date}\n{title}\n{cut}"
)
_COMMENT_HEADINGS = (
    "Comments|{number} Comments|{number} comments|Comments ({number})|Reader comments"
    "|{number} Responses to “{title}”|{number} thoughts on “{title}”|{number} Kommentare"
)
_COMMENTS = (
    "{name} says:\n{date}\n{text}\nReply|{name}\n{date}\n{text}\nReply|{name} on {date}\n{text}"
    "|{name} said...\n{text}\n{date}|{name} {date}\n{text}\nReplyDelete"
    "|{name}\n{date} Reply\n{text}|{text}\nPosted by: {name}, {date}"
    "|{name} sagt:\n{date}\n{text}\nAntworten"
)
_ENTRIES = "{date}\n{text}|{name}\n{date}\n{text}|{title}\n{text}|{title}\n{date}\n{text}"
_DATES = (
    "{month} {day}, {year}|{day} {month} {year}|{month} {day}, {year} at {hour}:{minute} pm"
    "|{hour} hours ago|{day} days ago|{day}.{hour}.{year}|{year}-{hour}-{day} {hour}:{minute}"
)
_MONTHS = "January|Feb|March|April|May|June|July|Aug|September|Oct|November|Dec"


def teasers(others: Sequence[Page], random: Random) -> Page:
    """A list of other articles, each on a subject of its own."""
    pages = random.choices(others, k=random.randint(3, 10))
    return _listed(_TEASER_HEADINGS, _TEASERS, pages, random)


def comments(others: Sequence[Page], own: Page, random: Random) -> Page:
    """A thread that partly keeps to the subject of the page `own`."""
    pages = random.choices([own, *random.choices(others, k=2)], k=random.randint(2, 12))
    thread = _listed(_COMMENT_HEADINGS, _COMMENTS, pages, random)
    return [line._replace(aside=len(line.text) > 40 or None) for line in thread]


def entries(own: Page, random: Random) -> Page:
    """A thread or a diary under no article. It looks like comments, but is the page's content."""
    page = _listed("{title}", _ENTRIES, [own] * random.randint(3, 25), random)
    return [LabelledLine(line.text, True) for line in page]


def _listed(headings: str, layouts: str, pages: Sequence[Page], random: Random) -> Page:
    heading, layout, date = (random.choice(own.split("|")) for own in (headings, layouts, _DATES))
    forms = [f"{heading}\n{layout}", *[layout] * len(pages)]
    filled = map(str.format_map, forms, _fields(pages, date, random))
    return [LabelledLine(line, False) for item in filled for line in filled_lines(item)]


def _fields(pages: Sequence[Page], date: str, random: Random) -> Iterator[dict[str, object]]:
    styles: list[Callable[[str], str]] = [str, str, str.title]
    capitals = random.choice(styles)
    for page in pages:
        prose = [line.text for line in page if line.keep and len(line.text) >= PROSE_CHARS]
        words, more = (random.choice(prose).split() if prose else [] for _ in range(2))
        if len(words) < 12 or len(more) < 12:
            continue
        when = {"day": (1, 28), "year": (2005, 2026), "hour": (1, 12), "minute": (10, 59)}
        numbers = {name: random.randint(*limits) for name, limits in when.items()}
        sentences = " ".join(words).split(". ")
        yield {
            "title": capitals(" ".join(more[: random.randint(5, 14)]).rstrip(".,:;") or "News"),
            "topic": max(more[:6], key=len).title(),
            "name": " ".join(random.sample(more, random.randint(1, 2))).title(),
            "sentence": sentences[0].rstrip(".") + ".",
            "cut": " ".join(words[: random.randint(15, 50)]) + random.choice(["...", "…", " […]"]),
            "text": ". ".join(sentences[: random.randint(1, 5)]).rstrip(".") + random.choice(".!?"),
            "date": date.format(month=random.choice(_MONTHS.split("|")), **numbers),
            "number": random.randint(1, 30),
        }
