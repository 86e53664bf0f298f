"""Find a page's formulas, and leave each one once, as `$LaTeX$` or `$$LaTeX$$`.

A renderer shows a formula up to three times: as its source, as MathML and as a drawing. The
source is preferred, then the MathML. Searching the tree costs half as much as parsing it, so
the page's bytes are first searched for signs of a formula.
"""

import re
from urllib.parse import unquote

from selectolax.lexbor import LexborHTMLParser, LexborNode

from resources.drops.pages import tex
from resources.drops.pages.drawings import katex_tex, mathjax_tex
from resources.drops.pages.mathml import mathml_tex
from resources.drops.pages.superscripts import write_script

# An image is a formula if its alt has one of these commands, or a renderer made it.
_COMMANDS = "frac|sqrt|sum|int|displaystyle|begin|left|math(?:bb|bf|cal|rm)|cdot|times|alpha"
_TEX_ALT = re.compile(rf"\\({_COMMANDS})(?![A-Za-z\\.])|^\$[^$]+\$$")
_IMAGE_CLASS = re.compile(r"(^| )((la)?tex(center)?|math)( |$)|mwe-math-fallback|ql-img-")
_RENDERER = re.compile(
    r"(?:codecogs\.com/[\w.]{1,20}\?|/(?:mime|math)tex[\w.]{0,9}\?|[?&](?:la)?tex=)(.*)"
)
_IMAGE_OPTIONS = re.compile(r"\\(dpi\{\d+\}|inline\b|bg[_{]\w+\}?|fn_\w+)")

_HIDDEN_HALF = re.compile(r"katex-mathml|mwe-math-mathml|MJX_Assistive_MathML|mjx-assistive-mml")
_FRAME = re.compile(r"(^| )(katex|mwe-math-element|MathJax(_\w+)?|mjx-c(html|ontainer))( |$)")
_BESIDE_SOURCE = re.compile(r"(^| )(MathJax(_\w+)?|MJXc-display)( |$)")
_DISPLAY = re.compile(r"(katex-|MJXc-|image-|_)[Dd]isplay|displayed-equation|latexcenter")
_DISPLAY_SOURCE = re.compile(r"\s*(\$\$|\\\[)")

_MARKUP = r'math, mml\:math, m\:math, mjx-container, span.katex, script[type^="math/"], img'
# Each sign starts with one plain byte, which `re` finds much faster than a choice.
_TAG_SIGN = re.compile(rb"<(?:[sS][uU][bpBP]|m(?:ath\b|jx-|ml:|:math)|MATH\b)")
_NAME_SIGN = re.compile(rb"x(?<=[^r]tex)(?![abd-z])")  # As in katex, latex.php and math/tex.
_COMMAND_SIGN = re.compile(rf"\\(?:{_COMMANDS})(?![a-z])".encode())


def write_formulas(tree: LexborHTMLParser) -> None:
    """Replaces each formula's nodes by one text node, which is in a <div> if it is displayed."""
    html = tree.raw_html
    tags = {sign[1:2].lower() for sign in _TAG_SIGN.findall(html)}
    if b"m" in tags or _NAME_SIGN.search(html) or (b"\\" in html and _COMMAND_SIGN.search(html)):
        # Sources come first, because they take away the frames that stand before them.
        for node in sorted(tree.css(_MARKUP), key=lambda node: node.tag != "script"):
            if node.parent is not None:
                _write(tree, node)
    if b"s" in tags:
        for node in tree.css("sup, sub"):
            if node.parent is not None:
                write_script(node)


def _write(tree: LexborHTMLParser, node: LexborNode) -> None:
    frame, attribute = node, node.attributes.get
    display = attribute("display") in ("block", "true") or attribute("mode") == "display"
    if node.tag == "script":
        formula = _script_tex(node)
        display = "mode=display" in (attribute("type") or "") or 'display="block"' in node.text()
    elif node.tag == "img":
        formula = _image_tex(node)
        display = bool(_DISPLAY_SOURCE.match(attribute("alt") or ""))
    elif node.tag in ("span", "mjx-container"):
        if node.tag == "span" and not _has_child(node, "katex-html"):
            return
        if _has_child(node, "katex-mathml") or _has_child(node, "mjx-assistive-mml"):
            return  # Its <math> comes next.
        formula = katex_tex(node) if node.tag == "span" else mathjax_tex(node)
    else:
        formula, frame = mathml_tex(node), _frame(node)
    if not formula:
        if node.tag not in ("script", "img"):
            node.decompose()
        return
    display |= any(_DISPLAY.search(_name(named)) for named in (frame, frame.parent))
    if node.tag == "script" or frame is not node:
        _drop_previews(frame)
    if display:
        line = tree.create_node("div")
        line.insert_child(f"$${formula}$$")
        frame.insert_before(line)
        frame.decompose()
    else:
        tex.replace(frame, f"${formula}$")


def _name(node: LexborNode | None) -> str:
    if node is None or not node.is_element_node:
        return ""
    return f"{node.tag} {(node.attrs.get('class') or '')[:200]}"


def _has_child(node: LexborNode, name: str) -> bool:
    return any(name in _name(child) for child in node.iter())


def _frame(math: LexborNode) -> LexborNode:
    """The element that holds both hidden MathML and its drawing."""
    half = math.parent
    if half is not None and half.parent is not None and _HIDDEN_HALF.search(_name(half)):
        return half.parent if _FRAME.search(_name(half.parent)) else math
    return math


def _drop_previews(node: LexborNode) -> None:
    """MathJax 2 puts a preview and then a frame before a formula's source."""
    before = node.prev
    while before is not None:
        here, before = before, before.prev
        name = _name(here)
        if "MathJax_Preview" in name:
            here.decompose()
            return
        if node.tag == "script" and _BESIDE_SOURCE.search(name):
            here.decompose()
        elif not here.is_empty_text_node:
            return


def _script_tex(script: LexborNode) -> str:
    source = script.text()
    if "mml" in (script.attrs.get("type") or ""):
        math = LexborHTMLParser(source).css_first("math")
        return mathml_tex(math) if math else ""
    return tex.bare(source.replace("<![CDATA[", "").replace("]]>", ""))


def _image_tex(image: LexborNode) -> str:
    alt, address = image.attrs.get("alt") or "", image.attrs.get("src") or ""
    query = _RENDERER.search(address) if "?" in address else None
    if query and (not alt.strip() or re.fullmatch(r"(?i)\W*(equation|formula|image|公式)\W*", alt)):
        alt = unquote(query[1].replace("&space;", " ").replace("&plus;", "+").split("&")[0])
    if query or _IMAGE_CLASS.search(_name(image)) or _TEX_ALT.search(alt):
        return "" if alt.startswith("Rendered by") else tex.bare(_IMAGE_OPTIONS.sub("", alt))
    return ""
