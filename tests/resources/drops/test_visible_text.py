"""A page's visible text, and the layout that is stored beside it."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from resources.drops.pages.layout import decode_layout
from resources.drops.pages.tables import MAX_FILLED
from resources.drops.pages.visible import TooDeep, visible_text

CODE = "def f(x):\n    if x:\n\n        return 1\n    return 2"
LONG = "The mill grinds rye. " * 30


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("<p>One\n   <b>bo</b>ld&nbsp;word</p><p>Two<br>Three", "One bold word\nTwo\nThree"),
        ("<title>T</title><style>a{}</style><p>A<script>b</script><!-- c --><svg>d</svg>", "A"),
        ("<select><option>One</select><textarea>Two</textarea><template>Three</template>", ""),
        ("<a>Home</a><a>News</a><p><a>Rye</a>'s <a>un</a>ground", "Home News\nRye's unground"),
        ("<ruby>漢<rp>(</rp><rt>kan</rt><rp>)</rp></ruby>字", "漢字"),
        (f"<ul><li>Step<pre>{CODE}\n</pre>Done</li></ul>", f"Step\n{CODE}\nDone"),
        (f"<ol><li><p>Step</p><pre><code>\n{CODE}</code></pre></ol>", f"1. Step\n{CODE}"),
        (f"<ol start=3><li><pre>{CODE}</pre><li><li>Run</ol>End", f"{CODE}\n5. Run\nEnd"),
        ("<ol><li>Mix<ol><li>Rye</ol><li>Bake</ol>", "1. Mix\n1. Rye\n2. Bake"),
        ("<ol><li value=5>Five</ol><ol start=1001><li>Night</ol>", "Five\nNight"),
        ("<ol class=crumbs><li>Home</ol><ol type=a><li>Yes</ol>", "Home\nYes"),
        ("<b>Rye</b><i class=note>Stone ground</i><i class=cost>$4</i>", "Rye Stone ground $4"),
        ("<i class=cap>T</i><i class=rest>he</i> Java<i class=hit>Script</i>", "The JavaScript"),
        ("<pre><button>Copy</button><div>if a:</div><div>  <b>b</b></div></pre>", "if a:\n  b"),
        ("<pre>  a<br><br>  b&#13;c</pre>", "  a\n\n  b\nc"),
        (
            "<table><tr><th>Day<th>Tide<th>Moon<tr><td>Mon<td><td><p>New<br>moon</table>",
            "Day | Tide | Moon\nMon | | New moon",
        ),
        (f"<table><tr><td>Rye<td>{LONG}</table>", f"Rye | {LONG.strip()}"),
        (
            f"<table><tr><td>Menu<td><p>One<p>Two<p>{LONG}</table>",
            f"Menu\nOne\nTwo\n{LONG.strip()}",
        ),
        (f"<table><tr><td>1<td><pre>{CODE}</pre></table>", f"1\n{CODE}"),
        (
            "<p><del>40</del>50 <span hidden>007</span>Ta&shy;ler<i class=sr-only>new tab</i>",
            "50 Taler",
        ),
        ('<h2>Use<a class="headerlink">¶</a></h2><div hidden>Answer</div>', "Use\nAnswer"),
        (
            "<pre><span class=linenos>1</span>if a:\n<span class=linenos>2</span>  b</pre>",
            "if a:\n  b",
        ),
        ("<table><tr><td class=blob-num>1<td class=blob-code>  <b>b</b></table>", "  b"),
        ("<code>if a:<br>&nbsp; b</code><div style='white-space:pre'> c</div>", "if a:\n  b\n c"),
        (
            "<table><tr><th rowspan=2>Town<th colspan=2>Height<th>Open<tr><th>1871<th>1947<th>"
            "<tr><td>York<td>3<td>5<td><img alt=Yes></table>",
            "Town | Height | | Open\n| 1871 | 1947 |\nYork | 3 | 5 | Yes",
        ),
        ('<html xmlns="http://www.w3.org/1999/xhtml"><script src="a"/><body>Text', "Text"),
        ("<frameset><frame src=a></frameset>", ""),
    ],
    ids=lambda value: value[:30],
)
def test_blocks_and_rows_are_lines_and_code_keeps_its_indentation(html, text):
    assert visible_text(html).text == text


def test_the_layout_gives_each_elements_lines_and_each_lines_links():
    layout = decode_layout(
        visible_text(
            '<title>Tides</title><meta name=description content="Twice a day"><nav class="top">'
            "<p><a>Home</a> page<p hidden>News</nav><img><main id=story>Text<input></main>"
        ).layout
    )
    assert list(zip(layout.names, layout.starts, layout.ends, strict=True)) == [
        ("a", 0, 1),
        ("p", 0, 1),
        ("p unshown", 1, 2),
        ("nav top", 0, 2),
        ("main story", 2, 3),
        ("body", 0, 3),
    ]
    assert (layout.linked, layout.images, layout.fields) == ([4, 0, 0], [2], [2])
    assert (layout.title, layout.description) == ("Tides", "Twice a day")


def test_spans_fill_no_more_cells_than_the_limit():
    rows = "<tr><td colspan=50>a<td>b" * (MAX_FILLED // 40)
    text = visible_text(f"<table>{rows}</table>").text
    assert text.count("a") == text.count("b") == MAX_FILLED // 40
    assert 0.9 * MAX_FILLED < text.count("|") <= MAX_FILLED + text.count("b")


def test_unclosed_tags_are_read_up_to_a_stated_depth():
    assert visible_text("<font>a " * 4000).text == " ".join("a" * 4000)
    assert visible_text("<li>a<br>" * 20_000).text.count("a") == 20_000
    with pytest.raises(TooDeep):
        visible_text("<div>" * 100_000 + "</div>" * 100_000)


TAGS = ["p", "div", "a", "b", "pre", "table", "tr", "td", "li", "br", "button", "img", "script"]
PIECES = [f"<{slash}{tag}>" for tag in TAGS for slash in ("", "/")]
SOUP = st.lists(st.sampled_from([*PIECES, "word", "x y", " ", "\n", "&#13;", "\x0c"]), max_size=40)


@settings(max_examples=300, deadline=None, derandomize=True)
@given(SOUP.map("".join))
def test_the_layout_fits_the_text_of_any_markup(html):
    text, stored = visible_text(html)
    layout = decode_layout(stored)
    assert "\r" not in text
    assert len(layout.linked) == text.count("\n") + 1 or not text
    spans = list(zip(layout.starts, layout.ends, strict=True))
    assert all(0 <= start <= end <= len(layout.linked) for start, end in spans)
    if "script" not in html and "button" not in html:
        assert text.count("word") == html.count("word")
