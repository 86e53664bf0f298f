"""Convert presentation MathML to LaTeX. An element that is not known gives what it holds."""

import re

from selectolax.lexbor import LexborNode

from resources.drops.pages import tex

_UNSEEN = {"annotation", "annotation-xml", "mphantom", "-comment"}
_MATRIX = r"\\begin\{matrix\}((?:(?!\\(?:begin|end)\{).)*)\\end\{matrix\}"
_FENCED = {
    "pmatrix": re.compile(rf"\({_MATRIX}\)"),
    "bmatrix": re.compile(rf"\[{_MATRIX}\]"),
    "vmatrix": re.compile(rf"\|{_MATRIX}\|"),
    "cases": re.compile(rf"\\\{{{_MATRIX}(?!\\\}})"),
}
_BINOMIAL = re.compile(r"\(\{([^{}]*) \\atop ([^{}]*)\}\)")


def mathml_tex(math: LexborNode) -> str:
    """The author's own LaTeX, where the element carries it."""
    for child in math.iter():
        for note in child.iter() if _kind(child) == "semantics" else [child]:
            is_tex = (note.attributes.get("encoding") or "").lower().endswith("tex")
            if is_tex and (source := tex.bare(note.text())):
                return source
    source = math.attributes.get("alttext") or ""
    is_spoken = re.search("[A-Za-z]{3} [A-Za-z]{3}", source) and "\\" not in source
    if source.strip() and not is_spoken:
        return tex.bare(source)
    if next(math.iter(), None) is None:  # A wiki's <math>, which holds LaTeX.
        return tex.bare(math.text())
    return with_fences(_convert(math, 0))


def with_fences(pieces: str) -> str:
    """The finished formula, in which brackets around a table or a stack are part of it."""
    for name, fenced in _FENCED.items():
        pieces = fenced.sub(rf"\\begin{{{name}}}\1\\end{{{name}}}", pieces)
    return tex.finished(_BINOMIAL.sub(r"\\binom{\1}{\2}", pieces))


def _kind(node: LexborNode) -> str:
    return (node.tag or "").rpartition(":")[2]


def _convert(node: LexborNode, depth: int) -> str:
    kind = _kind(node)
    if kind in _UNSEEN:
        return ""
    if kind in ("mtext", "ms"):
        return tex.words(node.text())
    if kind in ("mi", "mo", "mn", "-text") or depth > tex.MAX_NESTING:
        font = kind == "mi" and tex.FONTS.get(node.attributes.get("mathvariant") or "")
        written = tex.identifier(node.text().strip())
        return f"\\{font}{{{written}}}" if font else written
    nodes = [
        child
        for child in node.iter(include_text=True)
        if child.is_element_node or (child.text_content or "").strip()
    ]
    parts = [_convert(child, depth + 1) for child in nodes]
    attribute = node.attributes.get
    match kind, parts:
        case "mfrac", [above, below]:
            if re.fullmatch(r"0[.0]*[a-z]*", attribute("linethickness") or ""):
                return rf"{{{above} \atop {below}}}"
            return rf"\frac{{{above}}}{{{below}}}"
        case "msqrt", _:
            return tex.root("".join(parts))
        case "mroot", [base, index]:
            return tex.root(base, index)
        case "msub", [base, below]:
            return _grouped(base) + tex.scripts(below, "")
        case "msup", [base, above]:
            return _grouped(base) + tex.scripts("", above)
        case "msubsup", [base, below, above]:
            return _grouped(base) + tex.scripts(below, above)
        case "mover", [base, above]:
            accent = tex.ACCENTS.get(_mark(nodes[1]))
            return f"\\{accent}{{{base}}}" if accent else tex.stacked(base, "", above)
        case "munder", [base, below]:
            if (mark := _mark(nodes[1])) == "⏟":
                return rf"\underbrace{{{base}}}"
            is_line = tex.ACCENTS.get(mark) == "overline"
            return rf"\underline{{{base}}}" if is_line else tex.stacked(base, below, "")
        case "munderover", [base, below, above]:
            return tex.stacked(base, below, above)
        case "mmultiscripts", [base, *_]:
            split = [*map(_kind, nodes), "mprescripts"].index("mprescripts")
            after, before = (
                tex.scripts("".join(side[::2]), "".join(side[1::2]))
                for side in (parts[1:split], parts[split + 1 :])
            )
            return (before and "{}" + before) + base + after
        case "mfenced", _:
            between = tex.symbols((attribute("separators", ",") or "").strip()[:1])
            opening, closing = attribute("open", "(") or "", attribute("close", ")") or ""
            return tex.symbols(opening) + between.join(parts) + tex.symbols(closing)
        case "mtable", _:
            return tex.matrix([[row] for row in parts])
        case "mtr", _:
            return " & ".join(parts)
        case "mlabeledtr", [label, *cells]:
            return " & ".join([*cells, label])
        case "semantics" | "maction", [shown, *_]:
            return shown
        case "mspace", _:
            return " " + "".join(parts)
    return "".join(parts)


def _mark(node: LexborNode) -> str:
    return node.text().strip()


def _grouped(base: str) -> str:
    """A base that has scripts of its own needs braces, unless it is in brackets."""
    needs_braces = not base or (re.search("[_^'+-]", base[1:]) and base[-1] not in ")]|")
    return f"{{{base}}}" if needs_braces else base
