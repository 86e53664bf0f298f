"""All the text that a page shows, line by line. Telling content from menus is the refiner's job.

A block is a line, and so is a table's row, with " | " between its cells. White space is collapsed,
except in `<pre>`. This loop runs for every node of every page, so it is written for speed.
"""

import operator
import re
from itertools import accumulate, dropwhile
from typing import NamedTuple

import msgspec
from selectolax.lexbor import LexborHTMLParser, LexborNode

from resources.drops.pages.elements import (
    BLOCK,
    BREAK,
    ENDING_TAGS,
    INLINE,
    ITEM,
    LINK,
    LIST,
    PRE,
    ROW,
    SECTION,
    UNSEEN,
    UNSEEN_TAGS,
    described,
    item_numbers,
)
from resources.drops.pages.formulas import write_formulas
from resources.drops.pages.layout import Layout
from resources.drops.pages.tables import cell_start, fill_spans, is_data

MAX_DEPTH = 5000  # The parser's time grows with the square of the depth.
ABOUT_CHARS = 300

_SPANNING = "[colspan], [rowspan]"
_FIELDS = {"input", "select", "textarea"}
_NEW_WORD = re.compile(r"[a-z\d](?:[A-Z][a-z]|[$€£]\d)")
_SELF_CLOSED = re.compile(r"<(script|title|style|textarea|iframe)\b([^<>]*)/>")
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
    if "/xhtml" in html[:2000]:  # To an HTML parser, <script/> would swallow the page.
        html = _SELF_CLOSED.sub(r"<\1\2></\1>", html)
    tree = LexborHTMLParser(html)
    write_formulas(tree)
    lines, layout = _walk(tree, tree.body) if tree.body else ([], Layout())
    layout.title, layout.description, kind = _about(tree)
    if layout.names:
        layout.names[-1] = " ".join([layout.names[-1], *(f"og{word}" for word in kind.split()[:1])])
    return Visible("\n".join(lines).replace("\xad", ""), msgspec.json.encode(layout).decode())


def _walk(tree: LexborHTMLParser, body: LexborNode) -> tuple[list[str], Layout]:
    lines: list[str] = []
    layout = Layout()
    names, starts, ends = layout.names, layout.starts, layout.ends
    parts: list[str] = []  # Of the line that is being written. The first is never blank.
    number = ""  # Of the list item that this line will begin.
    linked = 0  # Characters of those parts.
    texts = 0  # Text nodes so far that are not blank.
    link_end = span_end = abutting = -1  # Their number when a link or span last ended, or two met.
    in_link = False
    in_pre = in_row = False  # Inside either, no element ends the line.

    def end_line() -> None:
        nonlocal linked, number
        if in_pre:
            own = _code_lines("".join(parts))
            lines.extend(own)
            layout.linked.extend([0] * len(own))
        else:
            lines.append(number + " ".join("".join(parts).split()))
            layout.linked.append(linked and linked + len(number))
        parts.clear()
        linked, number = 0, ""

    stack: list[tuple[LexborNode, str, int, int, int, bool]] = []
    numbers: dict[int, str] = {}  # Of list items that are still to come.
    node: LexborNode | None = body
    while True:
        if node is None:
            node, name, kind, start, texts_before, in_link = stack.pop()
            if kind >= BLOCK:
                if parts:
                    end_line()
                in_pre = in_row = False
            if texts > texts_before and not in_pre:
                names.append(name)
                starts.append(start)
                ends.append(len(lines) + 1 if parts else len(lines))
                span_end = texts
                if kind == LINK:
                    link_end = texts
            elif kind == ITEM:
                number = ""
            if not stack:
                return lines, layout
        elif (text := node.text_content) is not None:
            if text.isspace() or not text:
                if parts or in_pre:
                    parts.append(text)
            else:
                if texts == abutting and _NEW_WORD.match(
                    parts[-1][-1:] + text[:2] if parts else ""
                ):
                    parts.append(" ")
                texts += 1
                parts.append(text)
                if in_link:
                    linked += len(" ".join(text.split()))
        elif (tag := node.tag or "") in UNSEEN_TAGS:
            if tag == "img":
                layout.images.append(len(lines))
                if in_row and (parent := node.parent) and not parent.text(strip=True):
                    parts.append(f" {node.attributes.get('alt') or ''} ")  # Such as a tick.
            elif tag in _FIELDS:
                layout.fields.append(len(lines))
        elif (child := node.first_child) is not None or tag in ENDING_TAGS:
            name, kind = described(node, tag)
            if kind == INLINE:
                if parts:
                    if texts == span_end and name != tag:
                        abutting = texts
                elif tag == "code" and not (in_pre or in_row) and node.css_first("br"):
                    kind, in_pre = PRE, True
            elif kind == LINK:
                if in_pre and tag == "button":  # It copies the code.
                    kind = UNSEEN
                elif parts and not in_pre and (tag == "button" or texts == link_end):
                    parts.append(" " * parts[-1][-1:].isalnum())  # Only styles keep them apart.
            elif kind == UNSEEN:
                pass
            elif in_row:
                parts.append(cell_start(node) if tag in ("td", "th") else " ")
                kind = INLINE
            elif in_pre:
                if kind == BREAK or (parts and not parts[-1].endswith("\n")):
                    parts.append("\n")
                kind = INLINE
            else:
                if parts:
                    end_line()
                if kind > BLOCK:
                    if kind == ITEM:
                        number = numbers.pop(node.mem_id, number) if numbers else number
                    elif kind == LIST and name == tag:
                        numbers |= item_numbers(node)
                    elif kind == SECTION and node.css_first(_SPANNING):
                        fill_spans(tree, node)
                    in_pre, in_row = kind == PRE, kind == ROW and is_data(node)
            if kind != UNSEEN:
                stack.append((node, name, kind, len(lines), texts, in_link))
                node, in_link = child, in_link or kind == LINK
                continue
        node = node.next


def _code_lines(code: str) -> list[str]:
    lines = [line.rstrip() for line in re.split(r"\r\n?|\n", code.replace("\xa0", " ").rstrip())]
    return list(dropwhile(operator.not_, lines))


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
