"""What an element does to a page's text, by its tag and its attributes."""

import re

from selectolax.lexbor import LexborNode

NAME_CHARS = 60  # Of each attribute.
SCRAP_CHARS = 100

# From BREAK on, an element ends the line before it. From BLOCK on, it ends its own line too.
INLINE, UNSEEN, LINK, BREAK, BLOCK, PRE, ROW, CELL = range(8)
_TAGS = {
    UNSEEN: "-comment script style template svg iframe object video audio canvas select datalist"
    " textarea input img source noembed noframes title rp rt link meta del",
    LINK: "a button",
    BREAK: "br hr",
    BLOCK: "address article aside blockquote body caption center dd details dialog dir div dl dt"
    " fieldset figcaption figure footer form h1 h2 h3 h4 h5 h6 header hgroup legend li main menu"
    " nav noscript ol p search section summary table tbody tfoot thead ul",
    PRE: "pre listing xmp plaintext",
    ROW: "tr",
    CELL: "td th",
}
KINDS = {tag: kind for kind, tags in _TAGS.items() for tag in tags.split()}

_GUTTERS = {"linenos", "lineno", "ln", "lnt", "gutter", "blob-num", "line-number", "rouge-gutter"}
_FOR_SCREEN_READERS = {"sr-only", "visually-hidden", "screen-reader-text", "a-offscreen"}
_UNREAD = _GUTTERS | _FOR_SCREEN_READERS | {"headerlink", "mw-editsection"}
_CODE_CELLS = {"code", "blob-code"}
_TELLING = _UNREAD | _CODE_CELLS
_PREFORMATTED = re.compile(r"white-space: *pre(?!-line)")
_NAMING = {"class", "id", "role", "itemprop", "data-testid", "aria-label"}
_SHOWING = {"style", "hidden", "aria-hidden"}
_HIDING = re.compile(r"^hidden|^aria-hidden=true|display: *none|visibility: *hidden")


def described(node: LexborNode, tag: str, kind: int) -> tuple[str, int]:
    """The words that say what an element is for, and its kind by its attributes too."""
    name = tag
    for key, value in node.attributes.items():
        if key in _NAMING and value:
            name = f"{name} {value[:NAME_CHARS]}"
            if key == "class" and not _TELLING.isdisjoint(classes := value.split()):
                if tag == "td" and not _CODE_CELLS.isdisjoint(classes):
                    kind = PRE
                elif (kind < BLOCK or kind == CELL) and not _UNREAD.isdisjoint(classes):
                    return name, UNSEEN
        elif key in _SHOWING:
            if _HIDING.search(f"{key}={value}"):
                name += " unshown"
                # A hidden block may be a tab or an answer. A few hidden words only garble a line.
                if kind == INLINE and key != "aria-hidden" and _is_scrap(node):
                    return name, UNSEEN
            elif kind == BLOCK and value and _PREFORMATTED.search(value):
                kind = PRE
    return name, kind


def _is_scrap(node: LexborNode) -> bool:
    only = node.first_child
    return only is not None and only.next is None and 0 < len(only.text_content or "") < SCRAP_CHARS
