"""Spell characters in LaTeX, tidy its source, and put a formula into a page."""

import re
import unicodedata
from functools import lru_cache

from selectolax.lexbor import LexborNode

MAX_NESTING = 50  # Of a formula's elements. What lies deeper is written as plain symbols.

_FUNCTIONS = re.compile(
    r"(arc)?(sin|cos|tan)|(sin|cos|tan|cot)h|cot|sec|csc|log|ln|lg|exp|lim(inf|sup)?|max|min|sup"
    r"|inf|det|dim|ker|deg|gcd|arg|hom|Pr"
)
_COMMANDS = (
    "±pm ∓mp ×times ÷div ·cdot ⋅cdot ∘circ ∙bullet ⊕oplus ⊗otimes ⊙odot ≤le ⩽le ≥ge ⩾ge ≠ne ≪ll ≫gg"  # noqa: RUF001
    " ≈approx ≡equiv ∼sim ≃simeq ≅cong ∝propto ∈in ∉notin ∋ni ⊂subset ⊆subseteq ⊃supset ⊇supseteq"  # noqa: RUF001
    " ∪cup ∩cap ⋃bigcup ⋂bigcap ∖setminus ∅emptyset ∀forall ∃exists ¬neg ∧wedge ∨vee ⊤top ⊥perp"  # noqa: RUF001
    " ∑sum ∏prod ∫int ∬iint ∭iiint ∮oint ∂partial ∇nabla ∞infty ℏhbar ℓell ℵaleph ∠angle √surd"  # noqa: RUF001
    " →to ←leftarrow ↔leftrightarrow ⇒Rightarrow ⇐Leftarrow ⇔Leftrightarrow ↦mapsto ⟹implies ⟺iff"
    " ⟶longrightarrow ⇌rightleftharpoons …ldots ⋯cdots ⋮vdots ⋱ddots ⟨langle ⟩rangle ⌊lfloor"
    " ⌋rfloor ⌈lceil ⌉rceil ∣mid ∥parallel †dagger ′prime \\backslash ~sim µmu ∆Delta ϵepsilon"  # noqa: RUF001
    " εvarepsilon ϕphi φvarphi ϑvartheta αalpha βbeta γgamma δdelta ζzeta ηeta θtheta ιiota κkappa"  # noqa: RUF001
    " λlambda μmu νnu ξxi πpi ρrho σsigma τtau υupsilon χchi ψpsi ωomega ΓGamma ΔDelta ΘTheta"  # noqa: RUF001
    " ΛLambda ΞXi ΠPi ΣSigma ΦPhi ΨPsi ΩOmega \ue020not"
)
_SPELLINGS = {
    **{entry[0]: f"\\{entry[1:]} " for entry in _COMMANDS.split()},
    **{char: f"\\{char}" for char in "{}%#&$_"},
    **dict.fromkeys("\u2061\u2062\u2063\u2064\u200b", ""),  # Invisible operators.
    **{"\u2212": "-", "\u2013": "-", "\u2217": "*", "‖": r"\|", "°": r"{}^{\circ}", "^": r"\hat{}"},
}
_IN_TEXT = str.maketrans({"\\": r"\textbackslash{}"} | {char: f"\\{char}" for char in "{}%#&$_"})
FONTS = {"double-struck": "mathbb", "script": "mathcal", "fraktur": "mathfrak", "bold": "mathbf"}
_ACCENTS = {
    "hat": "^\u02c6\u0302",
    "tilde": "~\u02dc\u0303",
    "overline": "_¯‾\u02c9\u0304\u0305\u2013\u2015",
    "vec": "→\u20d7",
    "dot": ".˙\u0307",
    "ddot": "¨\u0308",
    "check": "ˇ",
    "overbrace": "⏞",
}
ACCENTS = {mark: name for name, marks in _ACCENTS.items() for mark in marks}
_TAKES_LIMITS = re.compile(r"\\(sum|prod|i*int|oint|big\w+|lim\w*|max|min|sup|inf|\w+brace\{.*) ?")
_ESCAPE_OR_COMMENT = re.compile(r"\\.|(?<=\d)%(?!\r?\n)|%.*")
_DELIMITED = re.compile(r"\$\$([^$]*)\$\$|\\\[(.*)\\\]|\$([^$]*)\$|\\\((.*)\\\)")
_STYLED = re.compile(r"\{\\(?:display|text|script)style\b(.*)\}")
_IDLE_SPACE = re.compile(r"(\\[A-Za-z]+) (?![^\W_])")


def symbols(text: str) -> str:
    """Each command ends in a space, so that pieces can be joined. `finished` drops idle ones."""
    return "".join(map(_symbol, "".join(text.split())))


@lru_cache(maxsize=1024)
def _symbol(char: str) -> str:
    if char in _SPELLINGS or not unicodedata.decomposition(char).startswith("<font>"):
        return _SPELLINGS.get(char, char)
    plain = chr(int(unicodedata.decomposition(char).split()[1], 16))
    name = unicodedata.name(char).lower()
    font = next((font for style, font in FONTS.items() if style in name), None)
    return f"\\{font}{{{_symbol(plain)}}}" if font else _symbol(plain)


def identifier(text: str) -> str:
    """A variable, an operator, or the name of a function."""
    if _FUNCTIONS.fullmatch(text):
        return f"\\{text} "
    is_word = len(text) > 1 and text.isascii() and text.isalpha()
    return rf"\mathrm{{{text}}}" if is_word else symbols(text)


def words(text: str) -> str:
    return rf"\text{{{text.translate(_IN_TEXT)}}}" if text.strip() else " "


def scripts(below: str, above: str) -> str:
    if above == r"\prime ":
        return scripts(below, "") + "'"
    return "".join(f"{mark}{{{tex}}}" for mark, tex in (("_", below), ("^", above)) if tex)


def stacked(base: str, below: str, above: str) -> str:
    if _TAKES_LIMITS.fullmatch(base):
        return base + scripts(below, above)
    base = rf"\overset{{{above}}}{{{base}}}" if above else base
    return rf"\underset{{{below}}}{{{base}}}" if below else base


def root(base: str, index: str = "") -> str:
    return rf"\sqrt[{index}]{{{base}}}" if index else rf"\sqrt{{{base}}}"


def matrix(rows: list[list[str]]) -> str:
    return r"\begin{matrix}" + r" \\ ".join(map(" & ".join, rows)) + r"\end{matrix}"


def finished(tex: str) -> str:
    """Pieces that were joined here, on one line."""
    return _IDLE_SPACE.sub(r"\1", " ".join(tex.split()))


def bare(source: str) -> str:
    """An author's LaTeX on one line, without comments, delimiters or Wikipedia's wrapper."""
    tex = " ".join(_ESCAPE_OR_COMMENT.sub(_uncommented, source).split())
    if delimited := _DELIMITED.fullmatch(tex):
        tex = delimited[delimited.lastindex or 0].strip()
    if (styled := _STYLED.fullmatch(tex)) and _is_balanced(styled[1]):
        tex = styled[1].strip()
    return tex + " " * (len(tex) - len(tex.rstrip("\\")) & 1)  # "\ " must not become "\$".


def _uncommented(match: re.Match[str]) -> str:
    if match[0] == "%" and match.string[match.start() - 1 : match.start()].isdigit():
        return r"\%" if match.string[match.end() : match.end() + 1] != "\n" else ""
    return "" if match[0][0] == "%" else match[0]


def _is_balanced(tex: str) -> bool:
    depth = 0
    for token in re.findall(r"\\.|[{}]", tex):
        depth += (token == "{") - (token == "}")
        if depth < 0:
            return False
    return depth == 0


def replace(node: LexborNode, text: str) -> None:
    """The node is taken apart, so whatever was inside it has no parent afterwards."""
    before = node.prev
    if text[:1] == "$" and before is not None and (before.text_content or "").endswith("$"):
        text = f" {text}"  # Two formulas in a row must not read as "$$".
    node.insert_before(text)
    node.decompose()
