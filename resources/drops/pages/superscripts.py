"""Write `<sup>` and `<sub>` as what they mean: a formula, a footnote, an ordinal or cents.

Left alone, they would fuse with their neighbours, and 10<sup>6</sup> would read 106.
"""

import re
from itertools import islice
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from resources.drops.pages import tex

MAX_NODES = 16  # A larger script is small print. Neighbours are looked for no farther either.
CONTEXT_CHARS = 30

_SCRIPTS = ("sup", "sub")
_INLINE = re.compile(
    r"-text|-comment|[abiu]|em|strong|span|font|var|small|big|code|abbr|bdi|su[bp]"
)
_NOTE_CLASS = re.compile(r"note|\bfn|ref|cit", re.IGNORECASE)
_NOTE = re.compile(r"(\d{1,3}|[a-z])( ?[,\u2013-] ?(\d{1,3}|[a-z]))*")
_SIGNS = {"TM": "™", "SM": "℠"}
# These patterns read a scene: the text before a script, "^", the script, "~" and the text after.
_NO_MARKS = str.maketrans("^~", "  ")
_ENDING = re.compile(
    r"(\d\^(?i:st|nd|rd|th|e|è|er|re|ère|[eè]me|de|ste|nde|do|da|ro|ra|to|º|ª)|\b[a-zN]\^th"
    r"|\b([IVX]+|[ivx]{2,})\^(e|er|re|[eè]me|th)|\b(M\^(me|lle|gr)|[DS]\^(r|te?)|[Nn]\^[oº]))s?~"
)
_CENTS = re.compile(r"[$€£¥₹] ?[\d,.]*\d\^\d\d~|\d\^\d\d~ ?[$€£]|\d\^00~|[$€£][\d,]+\.\^\d\d~$")
_UNIT = r"[kcdmnµμ]?(m|s|g|[lL]|mol|Hz|Pa|eV|W|J)|ft|yd|mi|hr?|yr|ha|min|sec|day|year"
_SHORT_WORD = r"(?i:a[imnst]|b[ey]|[dgnst]o|[hmw]e|i[fnst]|my|o[fknr]|u[kps]|eu|tv|pc)"
_POWER = re.compile(
    rf"(\b({_UNIT})|\d({_UNIT}| ?in))\^[234]~|\b(sin|cos|tan|cot|sec|csc|log|ln)h?\^"
    rf"|(?<![^\W\d])(?<!['\u2019])(?!{_SHORT_WORD}\^|\w\w\^\d\d|[A-Z]{{2}}\^[a-z]~|(?<=\d\d)\w\w\^1~)"
    r"[A-Za-zÅ\u0391-\u03c9]{1,2}\^"
    r"|(?<![\w$€£.,])(?<![A-Za-z]-)(?!(19|20)\d\d\^)\d([\d.,]*\d)?\^|\dx\d+\^"
    r"|[(\[|](?![^()^]*[A-Za-z]{3})(?![\d., ]{4,}\)|[A-Z]{2}\))[^()^]+[)\]|]\^|\)\)\^"
    r"|[\w)\]$]\^(\d?[+\u2212-]|[+\u2212\u2013-] ?[\w./]+)~"
)
_ISOTOPE = re.compile(
    r"(?<![\w.,])\^([123]~H|[34]~He|[67]~Li|1[23]\d~I|\d{2,3}m?~([BCFKNOPSU]|C[adlorsu]|Fe|Ga|Mg"
    r"|N[aei]|P[bou]|R[abn]|S[ir]|T[ch]|Xe|Zn|A[lru]))(?![a-z]|\.\w|[A-Z][a-z]{2})"
)
_BASE = re.compile(r"(?<![\w$'\u2019])(\d+([.,]\d+)*|\d*[A-Za-z\u0391-\u03c9])$")


class _Side(NamedTuple):
    text: str
    nearest: LexborNode | None  # The text node that touches the script.


def write_script(node: LexborNode) -> None:
    before, after = _beside(node, "prev").text, _beside(node, "next").text
    if not _is_small(node):
        _set_apart(node, before, after)
        return
    text = " ".join(node.text().split())
    scene = "{}^{}~{}".format(*(part.translate(_NO_MARKS) for part in (before, text, after)))
    if not text or _write_fraction(node, text):
        return
    if node.tag == "sub":
        is_formula = len(text) <= 20 and bool(re.search(r"[\w)\]|$']$", before))
        is_formula &= text.count(" ") < 1 or not re.search("[a-z]{3}", text)
    elif _is_note(node):
        is_formula = False
    elif (plain := _plain(scene, before, text, after)) is not None:
        tex.replace(node, plain)
        return
    else:
        is_formula = _is_exponent(text) and bool(_POWER.search(scene) or _ISOTOPE.search(scene))
        is_formula |= before[-1:].isalnum() and _partner(node) is not None

    if is_formula:
        _write_formula(node, after)
    elif node.tag == "sup" and _NOTE.fullmatch(text):
        tex.replace(node, f"[{text}]" + " " * after[:1].isalnum())
    else:
        _set_apart(node, before * text[0].isalnum(), after * text[-1].isalnum())


def _is_small(node: LexborNode) -> bool:
    inside = list(islice(node.traverse(include_text=True), MAX_NODES + 1))
    return len(inside) <= MAX_NODES and sum(len(n.text_content or "") for n in inside) <= 200


def _beside(node: LexborNode, way: str) -> _Side:
    """The text on the node's line, to the left ("prev") or to the right ("next")."""
    text, nearest, leftward = "", None, way == "prev"
    here: LexborNode | None = node
    entering = False
    for _ in range(MAX_NODES):
        if here is None or not _INLINE.fullmatch(here.tag or "") or len(text) >= CONTEXT_CHARS:
            break
        if entering and (own := here.text_content):
            text = own[-CONTEXT_CHARS:] + text if leftward else text + own[:CONTEXT_CHARS]
            nearest = nearest or here
        inner = (here.last_child if leftward else here.first_child) if entering else None
        onward = inner or getattr(here, way)
        here, entering = onward or here.parent, onward is not None
    return _Side(re.sub(r"\s", " ", text), nearest)


def _is_note(node: LexborNode) -> bool:
    """It is a link, or its class says so."""
    parent = node.parent
    if parent is not None and parent.tag == "a" and node.prev is None:
        return True
    has_link = any(inner.tag == "a" for inner in node.traverse())
    return has_link or bool(_NOTE_CLASS.search(node.attrs.get("class") or ""))


def _plain(scene: str, before: str, text: str, after: str) -> str | None:
    """The spelling of a superscript that is part of an ordinary word or number."""
    if text.upper() in _SIGNS:
        return _SIGNS[text.upper()]
    if text in ("o", "0") and re.search(r"\d ?$", before) and re.match(r" ?[CF]\b", after):
        return "°"
    if text in ("o", "a") and before[-1:].isdigit():
        return "º" if text == "o" else "ª"
    if _CENTS.search(scene):
        has_commas = re.search(r"\.\d{3}$", before) or re.match(" ?€", after)
        return text if before[-1] in ".," else ("," if has_commas else ".") + text
    is_decimals = before[-1:].isdigit() and re.fullmatch(r"[.,]\d\d", text)
    return text if is_decimals or _ENDING.search(scene) else None


def _is_exponent(text: str) -> bool:
    """It is not a word, a list of citations or a mark such as ®."""
    if re.search(r"^\[|[A-Za-z]{4}|^[A-Z][A-Za-z]{2}$|^\d+ ?[,\u2013] ?\d", text):
        return False
    return len(text) <= 20 and bool(re.search(r"[\w+\u2212\u221e-]", text))


def _partner(node: LexborNode) -> LexborNode | None:
    """The script of the other kind that follows at once, as in x<sub>i</sub><sup>2</sup>."""
    other = node.next
    if other is None or other.tag not in _SCRIPTS or other.tag == node.tag:
        return None
    if not _is_small(other) or _is_note(other) or not _is_exponent(other.text().strip()):
        return None
    return other


def _write_formula(node: LexborNode, after: str) -> None:
    formula = _latex(node)
    if (partner := _partner(node)) is not None:
        formula += _latex(partner)
        partner.decompose()
    elif node.tag == "sub" and after[:1].isalpha():  # H$_{2}$O keeps its letters together.
        _end_with(node, formula)
        return
    before = _beside(node, "prev")
    if before.nearest is not None and (base := _BASE.search(before.text)):
        own = before.nearest.text_content or ""
        if own.endswith(base[0]):
            before.nearest.replace_with(own.removesuffix(base[0]))
            formula = tex.symbols(base[0]) + formula
    _end_with(node, formula)


def _end_with(node: LexborNode, formula: str) -> None:
    """Spaces at the script's end stay, and so does the gap after another formula."""
    gap = " " * _beside(node, "prev").text.endswith("$")
    tex.replace(node, f"{gap}${tex.finished(formula)}$" + " " * node.text()[-1:].isspace())


def _latex(node: LexborNode) -> str:
    if not node.is_element_node:
        text = node.text_content or ""
        return tex.identifier(text) if len(text) > 2 else tex.symbols(text)
    inside = "".join(map(_latex, node.iter(include_text=True)))
    return {"sup": f"^{{{inside}}}", "sub": f"_{{{inside}}}"}.get(node.tag or "", inside)


def _write_fraction(node: LexborNode, text: str) -> bool:
    """<sup>1</sup>/<sub>2</sub>"""
    slash = node.next
    below = slash and slash.next
    if node.tag != "sup" or slash is None or below is None or below.tag != "sub":
        return False
    if (slash.text_content or "").strip() not in ("/", "\u2044") or not _is_small(below):
        return False
    formula = rf"\frac{{{tex.symbols(text)}}}{{{tex.symbols(below.text())}}}"
    slash.decompose()
    below.decompose()
    _end_with(node, formula)
    return True


def _set_apart(node: LexborNode, before: str, after: str) -> None:
    if before[-1:].isalnum():
        node.insert_before(" ")
    if after[:1].isalnum():
        node.insert_after(" ")
