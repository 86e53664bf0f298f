"""Formulas come out of a page once, as LaTeX.

The drawings have the structure of real output of KaTeX 0.19 and MathJax 3.2, without its sizes.
"""

import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from resources.drops.pages.visible import visible_text

SQUARE = "<msup><mi>x</mi><mn>2</mn></msup>"
ANNOTATED = (
    f'<math><semantics>{SQUARE}<annotation encoding="application/x-tex">x^2</annotation>'
    "</semantics></math>"
)


def shown(html):
    return visible_text(f"<div>{html}</div>").text


def span(name, *inside):
    return f'<span class="{name}">{"".join(inside)}</span>'


def stack(*layers, hangs=True):
    cell = span("vlist", *(f"<span>{span('pstrut')}{layer}</span>" for layer in layers))
    return span("vlist-t vlist-t2" if hangs else "vlist-t", span("vlist-r", cell))


def svg(kind, *inside):
    if kind in ("mi", "mn", "mo"):
        inside = [f'<use data-c="{ord(char):X}"></use>' for char in inside[0]]
    return f'<g data-mml-node="{kind}">{"".join(inside)}</g>'


def mjx(char):
    return f'<mjx-mi><mjx-c class="mjx-c{ord(char):X} TEX-I"></mjx-c></mjx-mi>'


@pytest.mark.parametrize(
    "html",
    [
        ANNOTATED,
        f'<math alttext="x^2">{SQUARE}</math>',
        "<math>x^2</math>",
        span("katex", span("katex-mathml", ANNOTATED), span("katex-html", "x2")),
        '<script type="math/tex">x^2</script>',
        '<script type="math/tex">% <![CDATA[\nx^2 % a square\n%]]></script>',
        span("MathJax_Preview", "x^2")
        + span("MathJax", "<nobr>x2</nobr>", span("MJX_Assistive_MathML", f"<math>{SQUARE}</math>"))
        + '<script type="math/tex">x^2</script>',
        span("MathJax_Preview", "x2") + f'<script type="math/mml">{ANNOTATED}</script>',
        f"<mjx-container><mjx-math>x2</mjx-math><mjx-assistive-mml>{ANNOTATED}"
        "</mjx-assistive-mml></mjx-container>",
        span(
            "mwe-math-element",
            span("mwe-math-mathml-inline", r'<math alttext="{\displaystyle x^2}"></math>'),
            r'<img class="mwe-math-fallback-image-inline" alt="{\displaystyle x^2}">',
        ),
        '<img class="latex" alt="x^2" src="/x.png">',
        '<img class="latex" alt="$x^2$">',
        '<img src="https://s0.wp.com/latex.php?latex=x%5E2&bg=fff" alt="x^2">',
        r'<img src="https://latex.codecogs.com/gif.latex?\dpi{120}&space;x%5E2">',
    ],
)
def test_each_renderer_gives_its_formula_once(html):
    assert shown(f"It is {html} here.") == "It is $x^2$ here."


@pytest.mark.parametrize(
    "html",
    [
        '<math display="block" alttext="x^2"></math>',
        span("katex-display", span("katex", span("katex-mathml", ANNOTATED), span("katex-html"))),
        '<div class="MathJax_Display">x</div> <script type="math/tex; mode=display">\nx^2</script>',
        r'<img class="latex" alt="\[ x^2 \]">',
    ],
)
def test_a_displayed_formula_has_its_own_line(html):
    assert shown(f"It is {html} here.") == "It is\n$$x^2$$\nhere."


@pytest.mark.parametrize(
    ("mathml", "latex"),
    [
        ("<mfrac><mn>1</mn><mn>2</mn></mfrac>", r"\frac{1}{2}"),
        ("<msqrt><mi>x</mi></msqrt><mroot><mi>y</mi><mn>3</mn></mroot>", r"\sqrt{x}\sqrt[3]{y}"),
        ("<msubsup> <mi>x</mi> <mi>i</mi> <mn>2</mn> </msubsup>", "x_{i}^{2}"),
        (f"<msup>{SQUARE}<mn>3</mn></msup>", "{x^{2}}^{3}"),
        ("<munderover><mo>∑</mo><mi>i</mi><mi>∞</mi></munderover>", r"\sum_{i}^{\infty}"),
        ("<munder><mo>lim</mo><mi>n</mi></munder>", r"\lim_{n}"),
        ("<mover><mi>x</mi><mo>^</mo></mover>", r"\hat{x}"),
        ("<mover><mo>=</mo><mtext>def</mtext></mover>", r"\overset{\text{def}}{=}"),
        ("<mi>sin</mi><mo>&#x2061;</mo><mi>θ</mi><mo>≤</mo><mi>x</mi>", r"\sin\theta\le x"),
        ("<mi>&Ropf;</mi><mi mathvariant='bold'>v</mi>", r"\mathbb{R}\mathbf{v}"),
        ("<mfenced><mi>a</mi><mi>b</mi></mfenced><mtext> at 5%</mtext>", r"(a,b)\text{ at 5\%}"),
        (
            "<mfenced open='[' close=']'><mtable><mtr><mtd><mn>1</mn></mtd><mtd><mn>2</mn></mtd>"
            "</mtr><mtr><mtd><mn>3</mn></mtd><mtd><mn>4</mn></mtd></mtr></mtable></mfenced>",
            r"\begin{bmatrix}1 & 2 \\ 3 & 4\end{bmatrix}",
        ),
        ("<mfenced><mfrac linethickness=0><mi>n</mi><mi>k</mi></mfrac></mfenced>", r"\binom{n}{k}"),
        ("<mmultiscripts><mi>C</mi><mprescripts/><none/><mn>14</mn></mmultiscripts>", "{}^{14}C"),
        ("<mfrac><mn>1</mn></mfrac>", "1"),
        ("<!-- half --><mi>x</mi>", "x"),
    ],
)
def test_mathml_is_converted(mathml, latex):
    assert shown(f"<math>{mathml}</math>") == f"${latex}$"


def test_mathml_with_a_prefix_is_converted():
    html = f"<math>{SQUARE}</math>".replace("<m", "<mml:m").replace("</m", "</mml:m")
    assert shown(html) == "$x^{2}$"


@pytest.mark.parametrize(
    ("drawing", "latex"),
    [
        ("x" + span("msupsub", stack("2", hangs=False)), "x^{2}"),
        ("x" + span("msupsub", stack("i")), "x_{i}"),
        ("x" + span("msupsub", stack("i", "2")), "x_{i}^{2}"),
        (span("mfrac", stack("b", span("frac-line"), "a")), r"\frac{a}{b}"),
        (span("mord sqrt", span("root", stack("3")), stack("y", "")), r"\sqrt[3]{y}"),
        (span("mop op-limits", stack("i", "∑", "n")), r"\sum_{i}^{n}"),
        (
            span("mtable", span("col", stack("a", "c")), span("col", stack("b", "d"))),
            r"\begin{matrix}a & b \\ c & d\end{matrix}",
        ),
    ],
)
def test_katex_is_read_from_its_drawing(drawing, latex):
    assert shown(span("katex", span("katex-html", drawing))) == f"${latex}$"


@pytest.mark.parametrize(
    "drawing",
    [
        f"<svg>{svg('msubsup', svg('mi', 'x'), svg('mn', '2'), svg('mi', 'i'))}</svg>",
        f"<mjx-msubsup>{mjx('x')}<mjx-script>{mjx('2')}{mjx('i')}</mjx-script></mjx-msubsup>",
    ],
)
def test_mathjax_is_read_from_its_drawing(drawing):
    assert shown(f"<mjx-container>{drawing}</mjx-container>") == "$x_{i}^{2}$"


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("holds 10<sup>6</sup> litres", "holds $10^{6}$ litres"),
        ("10<SUP>&minus;3</SUP>", "$10^{-3}$"),
        ("H<sub>2</sub>O and CO<sub>2</sub>", "H$_{2}$O and CO$_{2}$"),
        ("<i>x</i><sub>i</sub><sup>2</sup>", "$x_{i}^{2}$"),
        ("E = mc<sup>2</sup>, 40 km<sup>2</sup>", "E = mc$^{2}$, 40 km$^{2}$"),
        ("(a + b)<sup>n</sup>", "(a + b)$^{n}$"),
        ("e<sup>x<sup>2</sup></sup>", "$e^{x^{2}}$"),
        ("Ca<sup>2+</sup> and <sup>14</sup>C", "Ca$^{2+}$ and $^{14}$C"),
        ("3<sup>1</sup>/<sub>2</sub> cups", r"3$\frac{1}{2}$ cups"),
        ("It rose.<sup><a href='#n'>[1]</a></sup> Then", "It rose.[1] Then"),
        ("x<sup><a href='#n'>2</a></sup>", "x[2]"),
        ("since 2016.<sup>12</sup> Then", "since 2016.[12] Then"),
        ("in 2019<sup>3</sup>, by 7%<sup>4,5</sup>", "in 2019[3], by 7%[4,5]"),
        ("for $500<sup>1</sup> of it<sup>2</sup>", "for $500[1] of it[2]"),
        ("a manager (OPM)<sup>2</sup>", "a manager (OPM)[2]"),
        ("<sup>1</sup>A study", "[1] A study"),
        ("1<sup>st</sup>, 2<sup>e</sup>, n<sup>th</sup>, M<sup>me</sup>", "1st, 2e, nth, Mme"),
        ("30<sup>o</sup>C", "30°C"),
        ("Acme<sup>®</sup>, Acme<sup>TM</sup>, free<sup>*</sup>", "Acme®, Acme™, free*"),
        ("$19<sup>99</sup> or <sup>$</sup>5<sup>.50</sup>", "$19.99 or $5.50"),
        ("<span>$</span><b>19</b><sup>99</sup>, 19<sup>99</sup> €", "$19.99, 19,99 €"),
        ("Registry<sup>New</sup>", "Registry New"),
        ("<sub>Sale ends on Friday.</sub>", "Sale ends on Friday."),
    ],
)
def test_a_script_is_written_as_what_it_means(html, text):
    assert shown(html) == text


@pytest.mark.parametrize(
    ("html", "text"),
    [
        (r"Raw \( x^2 \) stays.", r"Raw \( x^2 \) stays."),
        (r'A <img alt="latex gloves" src="/latex.png"><img alt="C:\left\a.png">pair', "A pair"),
        (f"<span class='katex'>Prose and {ANNOTATED}.</span>", "Prose and $x^2$."),
        (ANNOTATED * 2, "$x^2$ $x^2$"),
        (r'<img alt="\frac{1}{2} = 50%">', r"$\frac{1}{2} = 50\%$"),
        ('a<math></math><script type="math/tex"> </script>', "a"),
    ],
)
def test_the_text_around_formulas_stays(html, text):
    assert shown(html) == text


@pytest.mark.parametrize(
    "html",
    [
        "x<sup>2" * 4000,
        "x<sup>2</sup>" * 10_000,
        "<sub></sub>" * 10_000,
        "<math>" + "<msqrt><mi>x</mi>" * 4000,
        "<math>" * 4000,
        "<mjx-container><mjx-mrow>" * 2000,
        '<span class="katex"><span class="katex-html">' * 2000,
        '<script type="math/tex">x</script> ' * 10_000,
        '<script type="math/tex">' + "{\\displaystyle \\[ %" * 50_000 + "</script>",
    ],
    ids=lambda html: html[:20],
)
def test_deep_or_long_markup_is_quick(html):
    start = time.thread_time()
    shown(html)
    assert time.thread_time() - start < 3


NAMES = (
    "sup sub a math mi mfrac msub mover mtable mtr mfenced mmultiscripts semantics mjx-container"
    " mjx-assistive-mml mjx-mroot mjx-mi"
)
CLASSES = "katex katex-html katex-mathml vlist-t msupsub mfrac sqrt accent op-limits mtable MathJax"
PIECES = st.sampled_from(
    [f"<{slash}{name}>" for name in NAMES.split() for slash in ("", "/")]
    + [f'<span class="{name}">' for name in CLASSES.split()]
    + ["</span>", "<!---->", "<img alt class src>", '<script type="math/tex">x</script>']
    + ['<mjx-c class="mjx-cD800">', stack("a"), *"x1$/ .\\"]
)


@settings(max_examples=500, deadline=None)
@given(st.lists(PIECES, max_size=25))
def test_broken_markup_never_raises(pieces):
    shown("".join(pieces))
