"""What an element does to a page's text, by its tag and its attributes."""

import re
from functools import lru_cache

from selectolax.lexbor import LexborNode

NAME_CHARS = 60  # Of each attribute.
SCRAP_CHARS = 100

# From BREAK on, an element ends the line before it. From BLOCK on, it ends its own line too.
INLINE, UNSEEN, LINK, BREAK, BLOCK, PRE, ROW, CELL, SECTION, LIST, ITEM = range(11)
_TAGS = {
    UNSEEN: "-comment script style template svg iframe object video audio canvas select datalist"
    " textarea input img source noembed noframes title rp rt link meta del",
    LINK: "a button",
    BREAK: "br hr",
    BLOCK: "address article aside blockquote body caption center dd details dialog dir div dl dt"
    " fieldset figcaption figure footer form h1 h2 h3 h4 h5 h6 header hgroup legend main menu"
    " nav noscript p search section summary table tfoot ul",
    PRE: "pre listing xmp plaintext",
    ROW: "tr",
    CELL: "td th",
    SECTION: "thead tbody",
    LIST: "ol",
    ITEM: "li",
}
_KINDS = {tag: kind for kind, tags in _TAGS.items() for tag in tags.split()}
ENDING_TAGS = frozenset(tag for tag, kind in _KINDS.items() if kind >= BREAK)
UNSEEN_TAGS = frozenset(_TAGS[UNSEEN].split())

_GUTTERS = {"linenos", "lineno", "ln", "lnt", "gutter", "blob-num", "line-number", "rouge-gutter"}
_FOR_SCREEN_READERS = {"sr-only", "visually-hidden", "screen-reader-text", "a-offscreen"}
_UNREAD = _GUTTERS | _FOR_SCREEN_READERS | {"headerlink", "mw-editsection"}
_CODE_CELLS = {"code", "blob-code"}
_PREFORMATTED = re.compile(r"white-space: *pre(?!-line)")
_NAMING = {"id", "role", "itemprop", "data-testid", "aria-label"}
_SHOWING = {"style", "hidden", "aria-hidden"}
_RENUMBERING = {"style", "reversed", "value", "hidden"}
_BESIDES_CLASS = _NAMING | _SHOWING
_HIDING = re.compile(r"display: *none|visibility: *hidden")


def described(node: LexborNode, tag: str) -> tuple[str, int]:
    """The words that say what an element is for, and its kind by its attributes too."""
    attributes = node.attributes
    if _BESIDES_CLASS.isdisjoint(attributes):
        return _by_class(tag, attributes.get("class"))
    name, kind = _by_class(tag, attributes.get("class"))
    for key, value in attributes.items():
        if key in _NAMING and value:
            name = f"{name} {value[:NAME_CHARS]}"
        elif key in _SHOWING:
            if key == "hidden" or (value and _hides(value)):
                name += " unshown"
                # A hidden block may be a tab or an answer. A few hidden words only garble a line.
                if kind == INLINE and key != "aria-hidden" and _is_scrap(node):
                    return name, UNSEEN
            elif kind in (BLOCK, ITEM) and value and "pre" in value and _PREFORMATTED.search(value):
                kind = PRE
    return name, kind


@lru_cache(maxsize=1024)  # A page uses the same few again and again.
def _by_class(tag: str, classes: str | None) -> tuple[str, int]:
    kind = _KINDS.get(tag, INLINE)
    if not classes:
        return tag, kind
    if tag == "td" and not _CODE_CELLS.isdisjoint(classes.split()):
        kind = PRE
    elif (kind < BLOCK or kind == CELL) and not _UNREAD.isdisjoint(classes.split()):
        kind = UNSEEN
    return f"{tag} {classes[:NAME_CHARS]}", kind


def item_numbers(plain_list: LexborNode) -> dict[int, str]:
    """By `mem_id`, what stands before each item of an `<ol>`, if it plainly counts upwards."""
    attributes, items = plain_list.attributes, [n for n in plain_list.iter() if n.tag == "li"]
    start, given = attributes.get("start") or "1", set(attributes).union(*(n.attrs for n in items))
    is_plain = _RENUMBERING.isdisjoint(given) and attributes.get("type", "1") == "1"
    if not (is_plain and re.fullmatch("[0-9]{1,3}", start)):
        return {}
    return {item.mem_id: f"{number}. " for number, item in enumerate(items, int(start))}


def _hides(value: str) -> bool:
    return value == "true" or (
        ("none" in value or "hidden" in value) and bool(_HIDING.search(value))
    )


def _is_scrap(node: LexborNode) -> bool:
    only = node.first_child
    return only is not None and only.next is None and 0 < len(only.text_content or "") < SCRAP_CHARS
