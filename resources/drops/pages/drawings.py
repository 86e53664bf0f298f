"""Read LaTeX back from what KaTeX or MathJax 3 drew, on pages that left out the MathML."""

import re
import sys
from collections.abc import Iterator
from html import escape
from itertools import zip_longest

from selectolax.lexbor import LexborHTMLParser, LexborNode

from resources.drops.pages import tex
from resources.drops.pages.mathml import mathml_tex, with_fences

_TOKENS = {"mi", "mn", "mo", "mtext"}
_ELEMENTS = re.compile(
    r"m([ino]|text|row|frac|sqrt|root|su[bp]|subsup|under|over|underover|table|t[rd]|style|space"
    r"|padded|phantom|enclose)|texatom"
)
_CODE_POINT = re.compile(r"(?:^|mjx-c)([0-9A-F]{2,6})\b")


def katex_tex(frame: LexborNode) -> str:
    return with_fences(_katex(frame, 0))


def _katex(node: LexborNode, depth: int) -> str:
    if not node.is_element_node or depth > tex.MAX_NESTING:
        return tex.symbols(node.text())
    classes = (node.attributes.get("class") or "").replace("katex-", "").split()
    if "text" in classes:
        return tex.words(node.text())
    if "mop" in classes and node.first_child and node.first_child.is_text_node:
        return tex.identifier(node.text())
    if "mtable" in classes:
        columns = [cells for column in node.iter() if (cells := _stack(column, depth))]
        if len(columns) * max(map(len, columns), default=0) > 10_000:
            return tex.matrix(columns)
        return tex.matrix([list(row) for row in zip_longest(*columns, fillvalue="")])
    layers = _layers(node)
    if not layers:
        inside = "".join(_katex(child, depth + 1) for child in node.iter(include_text=True))
        font = next((font for font in tex.FONTS.values() if font in classes), None)
        return f"\\{font}{{{inside}}}" if font else inside

    parts = _stack(node, depth)
    if "msupsub" in classes:
        lowered = "margin-left" in (layers[0].attributes.get("style") or "") or _hangs(node)
        below, above, *_ = [*parts, ""] if lowered or len(parts) > 1 else ["", *parts]
        return tex.scripts(below, above)
    if "mfrac" in classes and len(parts) > 1:
        above, below = parts[-1], parts[0]
        return rf"\frac{{{above}}}{{{below}}}" if parts[2:] else rf"{{{above} \atop {below}}}"
    if "sqrt" in classes:
        index = [_katex(child, depth + 1) for child in node.iter() if not _is_stack(child)]
        return tex.root(parts[0], "".join(index))
    if "op-limits" in classes and len(parts) > 1:
        below, base, above, *_ = [*parts, ""] if _hangs(node) else ["", *parts]
        return tex.stacked(base, below, above)
    if "accent" in classes:
        return f"\\{tex.ACCENTS.get(layers[-1].text(), 'vec')}{{{parts[0]}}}"
    line = next((name for name in ("overline", "underline") if name in classes), None)
    return f"\\{line}{{{''.join(parts)}}}" if line else "".join(parts)


def _is_stack(node: LexborNode) -> bool:
    return (node.attributes.get("class") or "").startswith("vlist-t")


def _layers(node: LexborNode) -> list[LexborNode]:
    """KaTeX stacks the parts of a fraction, a script or a column from the bottom up."""
    stack = next(filter(_is_stack, node.iter()), None)
    row = stack and next(stack.iter(), None)
    cell = row and next(row.iter(), None)
    return list(cell.iter()) if cell else []


def _stack(node: LexborNode, depth: int) -> list[str]:
    return [_katex(layer, depth + 1) for layer in _layers(node)]


def _hangs(node: LexborNode) -> bool:
    """Whether the node's stack reaches below the baseline."""
    return any("vlist-t2" in (child.attributes.get("class") or "") for child in node.iter())


def mathjax_tex(container: LexborNode) -> str:
    """Both its SVG and its HTML name the MathML element that each piece shows."""
    markup = "".join(_mathml(child, 0) for child in _pieces(container))
    math = LexborHTMLParser(f"<math>{markup}</math>").css_first("math")
    return mathml_tex(math) if math else ""


def _kind(node: LexborNode) -> str:
    return (node.attributes.get("data-mml-node") or node.tag or "").lower().removeprefix("mjx-")


def _pieces(node: LexborNode) -> Iterator[LexborNode]:
    """The nearest nodes below it that show an element."""
    waiting = list(node.iter())[::-1]
    while waiting:
        if not (child := waiting.pop()).is_element_node:
            continue
        if _ELEMENTS.fullmatch(_kind(child)):
            yield child
        else:
            waiting += list(child.iter())[::-1]


def _mathml(node: LexborNode, depth: int) -> str:
    kind = _kind(node)
    if kind in _TOKENS or depth > tex.MAX_NESTING:
        return f"<{kind}>{escape(''.join(map(_glyph, node.traverse(include_text=True))))}</{kind}>"
    parts = [_mathml(piece, depth + 1) for piece in _pieces(node)]
    is_svg = node.tag == "g"
    if kind in ("msqrt", "mroot"):  # Without the sign.
        parts = parts[:-1] if is_svg else parts[1:] if kind == "msqrt" else parts[::-2]
    elif kind == "msubsup" or (kind == "munderover" and node.attributes.get("limits") == "false"):
        parts[1:] = parts[:0:-1]
    elif (
        kind in ("mover", "munderover") and not is_svg and node.attributes.get("limits") != "false"
    ):
        parts = parts[1:] + parts[:1]
    elif kind == "mfrac" and not any(map(_has_bar, node.iter())):
        return f"<mfrac linethickness=0>{''.join(parts)}</mfrac>"
    return f"<{kind}>{''.join(parts)}</{kind}>"


def _has_bar(node: LexborNode) -> bool:
    return node.tag == "rect" or (node.tag == "mjx-frac" and "atop" not in node.attributes)


def _glyph(node: LexborNode) -> str:
    if not node.is_element_node:
        return node.text_content or ""
    code = _CODE_POINT.search(node.attributes.get("data-c") or node.attributes.get("class") or "")
    return chr(min(int(code[1], 16), sys.maxunicode)) if code else ""
