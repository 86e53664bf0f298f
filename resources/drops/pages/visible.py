"""All the text that a page shows, line by line. Telling content from menus is the refiner's job.

A block is a line, and so is a table's row, with " | " between its cells. White space is collapsed,
except in `<pre>`. This loop runs for every node of every page, so it is written for speed.
"""

import re
from collections.abc import Iterator
from itertools import accumulate
from typing import NamedTuple

import msgspec
from selectolax.lexbor import LexborHTMLParser, LexborNode

from resources.drops.pages.formulas import write_formulas
from resources.drops.pages.layout import Layout

MAX_DEPTH = 5000  # The parser's time grows with the square of the depth.
NAME_CHARS, ABOUT_CHARS = 60, 300
CELL_CHARS = 400  # A longer cell with several paragraphs is a column of the page, and not data.

INLINE, UNSEEN, LINK, BREAK, BLOCK, PRE, ROW, CELL = range(8)
_TAGS = {
    UNSEEN: "-comment script style template svg iframe object video audio canvas select datalist"
    " textarea input img source noembed noframes title rp rt link meta",
    LINK: "a button",
    BREAK: "br hr",
    BLOCK: "address article aside blockquote body caption center dd details dialog dir div dl dt"
    " fieldset figcaption figure footer form h1 h2 h3 h4 h5 h6 header hgroup legend li main menu"
    " nav noscript ol p search section summary table tbody tfoot thead ul",
    PRE: "pre listing xmp plaintext",
    ROW: "tr",
    CELL: "td th",
}
_KINDS = {tag: kind for kind, tags in _TAGS.items() for tag in tags.split()}
_FIELDS = {"input", "select", "textarea"}
_BREAKS = "p, br, div, li"
_NOT_IN_DATA = "table, pre, h1, h2, form, blockquote"
_NAMING = {"class", "id", "role", "itemprop", "data-testid", "aria-label"}
_SHOWING = {"style", "hidden", "aria-hidden"}
_HIDING = re.compile(r"^hidden|^aria-hidden=true|display: *none|visibility: *hidden")
# The tags that nest: not those that have no end, nor those that the next one ends.
_NESTING = re.compile(
    r"<(/?)(?!(?:[bh]r|img|input|meta|link|source|wbr|area|col|param|p|li|d[dt]|t[dhr]|option|a)\b)"
    r"[a-z][^<>]*(?<!/)>",
    re.IGNORECASE,
)


class Visible(NamedTuple):
    text: str
    layout: str


class TooDeep(ValueError):
    """Elements are nested more than `MAX_DEPTH` deep."""


def visible_text(html: str) -> Visible:
    if html.count("<") > 4 * MAX_DEPTH:
        steps = (-1 if closes else 1 for closes in _NESTING.findall(html))
        if max(accumulate(steps, lambda depth, step: max(depth + step, 0)), default=0) > MAX_DEPTH:
            raise TooDeep(f"elements are nested over {MAX_DEPTH:,} deep")
    tree = LexborHTMLParser(html)
    write_formulas(tree)
    lines, layout = _walk(tree.body) if tree.body else ([], Layout())
    layout.title, layout.description, kind = _about(tree)
    if layout.names:
        layout.names[-1] = " ".join([layout.names[-1], *(f"og{word}" for word in kind.split()[:1])])
    return Visible("\n".join(lines), msgspec.json.encode(layout).decode())


def _walk(body: LexborNode) -> tuple[list[str], Layout]:
    lines: list[str] = []
    layout = Layout()
    parts: list[str] = []  # Of the line that is being written. The first is never blank.
    linked = 0  # Characters of those parts.
    texts = 0  # Text nodes so far that are not blank.
    link_end = -1  # Their number when the last link ended.
    in_link = False
    whole: LexborNode | None = None  # The <pre> or row of data that is open.
    in_pre = False

    def end_line() -> None:
        nonlocal linked
        if in_pre:
            own = [line.rstrip() for line in re.split(r"\r\n?|\n", "".join(parts).rstrip())]
            own = own[next((n for n, line in enumerate(own) if line), len(own)) :]
            lines.extend(own)
            layout.linked.extend([0] * len(own))
        else:
            lines.append(" ".join("".join(parts).split()))
            layout.linked.append(linked)
        parts.clear()
        linked = 0

    stack: list[tuple[Iterator[LexborNode], LexborNode, str, int, int, int, bool]] = []
    children: Iterator[LexborNode] = iter([body])
    while True:
        for node in children:
            tag = node.tag or ""
            if tag == "-text":
                text = node.text_content or ""
                if text and not text.isspace():
                    texts += 1
                    parts.append(text)
                    if in_link:
                        linked += len(" ".join(text.split()))
                elif parts or in_pre:
                    parts.append(text)
                continue
            kind = _KINDS.get(tag, INLINE)
            if kind == UNSEEN:
                if tag == "img":
                    layout.images.append(len(lines))
                elif tag in _FIELDS:
                    layout.fields.append(len(lines))
                continue
            if kind >= BREAK:
                if whole is not None:
                    if not in_pre:
                        parts.append(" " if kind != CELL else _cell_start(node))
                    elif kind == BREAK or (parts and not parts[-1].endswith("\n")):
                        parts.append("\n")
                    kind = INLINE
                else:
                    if parts:
                        end_line()
                    if kind == PRE or (kind == ROW and _is_data(node)):
                        whole, in_pre = node, kind == PRE
            elif kind == LINK:
                if in_pre and tag == "button":  # It copies the code.
                    continue
                if parts and not in_pre and (tag == "button" or texts == link_end):
                    parts.append(" " * parts[-1][-1:].isalnum())  # Only styles keep them apart.
            stack.append((children, node, tag, kind, len(lines), texts, in_link))
            children, in_link = node.iter(include_text=True), in_link or kind == LINK
            break
        else:
            if not stack:
                return lines, layout
            children, node, tag, kind, start, texts_before, in_link = stack.pop()
            if kind >= BLOCK:
                if parts:
                    end_line()
                whole, in_pre = None, False
            elif kind == LINK and texts > texts_before:
                link_end = texts
            if texts > texts_before and not in_pre:
                layout.names.append(_name(tag, node.attributes))
                layout.starts.append(start)
                layout.ends.append(len(lines) + bool(parts))


def _is_data(row: LexborNode) -> bool:
    """Tables also lay out whole pages. Their cells are blocks like any other."""
    cells = [cell for cell in row.iter() if cell.tag in ("td", "th")]
    if len(cells) < 2 or row.css_first(_NOT_IN_DATA):
        return False
    sizes = [len(cell.text(strip=True)) for cell in cells]
    return 0 < max(sizes) <= CELL_CHARS or (any(sizes) and len(row.css(_BREAKS)) <= len(cells))


def _cell_start(cell: LexborNode) -> str:
    before = cell.prev
    while before is not None and before.tag not in ("td", "th"):
        before = before.prev
    return "" if before is None else " | "


def _name(tag: str, attributes: dict[str, str | None]) -> str:
    """The words that say what an element is for."""
    for key, value in attributes.items():
        if key in _NAMING and value:
            tag = f"{tag} {value[:NAME_CHARS]}"
        elif key in _SHOWING and _HIDING.search(f"{key}={value}"):
            tag += " unshown"
    return tag


def _about(tree: LexborHTMLParser) -> tuple[str, str, str]:
    """The page's title, description and type, as its head gives them."""
    said: dict[str | None, str] = {}
    for node in tree.head.iter() if tree.head else ():
        if node.tag == "meta":
            get = node.attributes.get
            said.setdefault(get("property") or get("name"), (get("content") or "")[:ABOUT_CHARS])
        elif node.tag == "title":
            said.setdefault("title", node.text()[:ABOUT_CHARS])
    title, description = (
        said.get(f"og:{key}") or said.get(key, "") for key in ("title", "description")
    )
    return title, description, said.get("og:type", "")
