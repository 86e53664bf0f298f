"""Find the text and the id among a record's fields."""

from collections.abc import Callable, Collection, Iterable, Iterator
from functools import lru_cache, partial
from itertools import count
from typing import Any

from io_managers.errors import MillError
from resources.drops.metadata import take
from resources.drops.readers.rows import Reject, Row, make_row
from resources.drops.readers.settings import InputSettings

TEXT_NAMES = ("text", "content", "raw_content", "contents")
HTML_NAMES = ("html",)
ID_NAMES = ("id", "uid", "doc_id")
MAX_LISTED_FIELDS = 40
WHOLE_ROW = "\0"
"""As `text_column`, it reads rows that have no one text: all their fields go to `metadata`."""

Record = tuple[int, dict[str, Any] | str]
"""A row's number with its fields, or with the reason why it could not be parsed."""

_ABSENT = object()


def to_rows(records: Iterable[Record], settings: InputSettings) -> Iterator[Row | Reject]:
    """Split each record into text, id and metadata. A column that no record has fails the file."""
    has_text, has_id = False, not settings.id_column
    found: dict[str, None] = {}
    as_row = _row_maker(settings)
    for number, fields in records:
        if isinstance(fields, str):
            yield Reject(number, fields)
            continue
        if settings.text_column == WHOLE_ROW:
            yield make_row(number, None, WHOLE_ROW, fields)
            continue
        if not (has_text and has_id) and len(found) < MAX_LISTED_FIELDS:
            found.update(dict.fromkeys(_paths(fields)))
        names = tuple(fields)
        text = take(fields, text_name(names, settings), _ABSENT)
        source_id = take(fields, settings.id_column or usual_name(names, ID_NAMES), _ABSENT)
        if source_id is _ABSENT:
            source_id = None
        else:
            has_id = True
        if text is _ABSENT:
            yield Reject(number, "no text field")
        else:
            has_text = True
            yield as_row(number, source_id, text, fields)
    if found and not has_text:
        raise missing_column("text", settings.text_column, found)
    if found and not has_id:
        raise missing_column("id", settings.id_column, found)


def _row_maker(settings: InputSettings) -> Callable[..., Row | Reject]:
    if not settings.html:
        return make_row
    from resources.drops.readers.html_page import page_row

    return partial(page_row, undeclared=settings.encoding)


def text_name(names: tuple[str, ...], settings: InputSettings) -> str | None:
    """The field that would hold the text, in a row with these."""
    return settings.text_column or usual_name(names, HTML_NAMES * settings.html + TEXT_NAMES)


def missing_column(role: str, configured: str | None, found: Collection[str]) -> MillError:
    """The error for a file without its text or id column."""
    wanted = f"no {role} field" + (f" named {configured!r}" if configured else "")
    listed = ", ".join(repr(name[:60]) for name in list(found)[:MAX_LISTED_FIELDS])
    remedy = f"Name one in input.{role}_column"
    if role == "text" and not configured and (html := usual_name(tuple(found), HTML_NAMES)):
        remedy += f", or set input.html=true if {html!r} holds whole pages"
    return MillError(f"{wanted}; the fields found are {listed}. {remedy}")


@lru_cache(maxsize=64)
def usual_name(names: tuple[str, ...], usual: tuple[str, ...]) -> str | None:
    """The first of the usual names that is among `names`, in whatever letter case."""
    for wanted in usual:
        for name in (wanted, *names):
            if name.strip().lower() == wanted and name in names:
                return name
    return None


def distinct(names: Iterable[str]) -> list[str]:
    """Column names with repeats numbered (`tag`, `tag_2`), so that no column hides another."""
    taken: dict[str, None] = {}
    for name in names:
        options = (name if n == 1 else f"{name}_{n}" for n in count(1))
        taken[next(option for option in options if option not in taken)] = None
    return list(taken)


def _paths(fields: dict[str, Any]) -> list[str]:
    """The names of the fields, then the dotted paths of those one level down."""
    nested = {name: inner for name, inner in fields.items() if isinstance(inner, dict)}
    return [*fields, *(f"{name}.{key}" for name, inner in nested.items() for key in inner)]
