"""Leftover markup and mojibake are repaired, and look-alikes stay. All lines are model-written."""

# ruff: noqa: RUF001

import time

import numpy as np
import pytest

from ultrax_assets.programs.calls import program_text
from ultrax_assets.programs.executor import apply_program
from ultrax_assets.refiners.line_model.lines import split_lines
from ultrax_assets.refiners.line_model.repairs import repairs

PROSE = "The old swing bridge reopened on Monday after eleven months of repairs.\n"


def repaired(text, from_html=False):
    lines = split_lines([text])
    every = np.ones(len(lines), np.bool_)
    calls = repairs(lines, every, with_markup=not from_html)
    result = apply_program(text, program_text([call for _, call in calls]))
    assert not result.skipped
    return result.text


LEFTOVERS = [
    ("Fish &amp; chips, and Tom&#39;s &amp; Ann&rsquo;s.", "Fish & chips, and Tom's & Ann’s."),
    ("It was&nbsp;late &amp;amp; dark.", "It was late & dark."),
    ("It was a <b>very <i>long</i></b> wait.", "It was a very long wait."),
    ("This is <em>really</em> important.", "This is really important."),
    ('Ask <a href="/office">the office</a>.<br>It opens at 9.', "Ask the office. It opens at 9."),
    ("<p>The tide turned.</p><p>We left.</p>", "The tide turned. We left."),
    ("We left at dawn.<br />", "We left at dawn."),
    ("She said &quot;never again&quot; and left.", 'She said "never again" and left.'),
    ("The caf&eacute; sells it for &pound;5&hellip;", "The café sells it for £5…"),
    ("It was late &ndash; too late &#8212; to go.", "It was late – too late — to go."),
    ("The R&amp;D gain was real (p &lt; 0.05).", "The R&D gain was real (p < 0.05)."),
    ('"It&apos;s not ours to give away," he said.', '"It\'s not ours to give away," he said.'),
    ("New Zealandâ&#x20AC;&#x2122;s best pool.", "New Zealand’s best pool."),
    ("The cafÃ© isnâ€™t open.", "The café isn’t open."),
    ("He said â€œnoâ€ and left.", "He said “no” and left."),
    ("It costs Â£50 â\x80\x94 at 20Â°C.", "It costs £50 — at 20°C."),
    ("Ã‰mile est allÃ© Ã  Paris.", "Émile est allé à Paris."),
    ("The cafÃ© covers 64 Å², said “IRMÃ”.", "The café covers 64 Å², said “IRMÃ”."),
    ("It isnÃ¢â‚¬â„¢t far.", "It isn’t far."),
    (
        "Boats may pass at any state of the tide... Read more »",
        "Boats may pass at any state of the tide...",
    ),
]


@pytest.mark.parametrize(("noisy", "clean"), LEFTOVERS)
@pytest.mark.parametrize("layout", ["{}\n", "\n\n\t  {}  \n\n", "- {}\r\n", "  • {}\n", "12. {}\n"])
def test_noise_inside_prose_is_repaired_in_any_layout(noisy, clean, layout):
    assert repaired(PROSE + layout.format(noisy)).splitlines() == (
        (PROSE + layout.format(clean)).splitlines()
    )


@pytest.mark.parametrize(
    "text",
    [
        "Größe und Übermaß",
        "Příliš žluťoučký kůň úpěl",
        "Zażółć gęślą jaźń",
        "Tiếng Việt rất đẹp",
        "Привет, и мир",
        "Καλημέρα κόσμε",
        "今日は良い天気です",
        "مرحبا بالعالم",
        "SÃO PAULO não é pequena",
        "Кожна людина має право на життя і на свободу",
        "Nice one 😀",
    ],
)
def test_utf8_that_was_read_as_latin1_comes_back(text):
    assert repaired(text.encode().decode("latin-1")) == text


CORRECT = [
    "The area per lipid was 64 Å² in all runs.",
    "The cell volume is 120 Å³ at room temperature.",
    "The peak was 0.3 eÅ³ and the force 2 kcal/molÅ².",
    "The bond is 1.5 Å–2.0 Å long, or 1.5Å±0.1, in 10 Å×10 Å cells.",
    "A spacing of 3 Å\xa0was found, at 5 Å·ps⁻¹ and 2 Å¹.",
    'Use a Ø½" pipe, a Ø¾ nut and a ×½ scale.',
    "“IRMÃ” é uma palavra, e SÃO PAULO é uma cidade.",
    "«AMANHÃ» e MAÇÃ… e IRMÃ—disse ela.",
    "A IRMÃ\xa0DULCE e a MAÇÃ® chegaram.",
    "As letras «Ã» e «Â» e “Ã” são vogais.",
    "Il a dit «CAFÉ» puis «ÉTÉ», et É» encore.",
    "Le café\xa0» et l’été\xa0…, «\xa0déjà\xa0» dit.",
    "VÝŠKA, TĚŽŠÍ, PROHLÍŽEČ a ÚŽASNÝ VÍŠ.",
    "Náš plášť, nižší zvýšení, vážší a blížší.",
    "VÄŠINA, PÄŤ a MÄSO.",
    "ĐÃ” và “MÃ” là CHÂU Â, ĐÃ… xong.",
    "Nó đã…” rồi, và “Â” là chữ.",
    "„ÞAÐ“ er VIÐ… og MEÐ– þá…“ sagði hún.",
    "„Það má…“ og „á“– já.",
    "«PÅ» og «GÅ» og SÅ… og Å… ja.",
    "”HYVÄ” ja PÄIVÄ… ja TÄMÄ–TUO.",
    "„Spaß“ und »Fuß« und groß… weiß–blau.",
    "NESCAFÉ® and NESTLÉ™ are brands.",
    "La «Ñ» y la “Ñ” de ESPAÑA, ¿SÍ¿",
    "Matricea Â² și Â† sunt operatori.",
    "Ele disse “está…” e “é—” saiu.",
    "Kâr, hâlâ…” ve “hâlâ” dedi.",
]


@pytest.mark.parametrize("line", CORRECT)
def test_correct_text_is_not_taken_for_mojibake_even_beside_some(line):
    assert repaired(line) == line
    assert repaired(f"It isnâ€™t far.\n{line}") == f"It isn’t far.\n{line}"


@pytest.mark.parametrize(
    "text",
    [
        "AT&T; the R&D; and Q&A; all went well.",
        "If a<b and c>d, type ping <host> and wait.",
        "The doctor told him that he ought to get out less and read more.",
        "Wrap it as `<b>bold</b>` and write `&amp;` for the sign.",
        "A line feed is &#10; and a null is &#00;.",
        "You must replace every & with &amp; and every < with &lt; before you publish the feed.",
        "Write <b>word</b> instead of word, and it shows in bold.",
        "Type &copy; to get the sign.",
        "Put &nbsp; between the number and its unit.",
        "The feed broke because &amp; was missing.",
        "Why does my title say Tom &amp; Jerry and not Tom & Jerry?",
        "My page prints don&#39;t where I want an apostrophe.",
        "Both &ndash; and &mdash; are dashes.",
        "&euro; stands for the euro.",
        "Schreibe &amp; statt des Zeichens.",
        "Il faut écrire &eacute; pour obtenir la lettre.",
        "The name O&#39;Brien is what the API returns.",
        'Search for "Barnes &amp; Noble" in the dump.',
        "Surround it with <i>and</i> to slant it.",
        "I typed <b>hello there</b> and nothing happened.",
        "Try <em>this one</em> and see.",
        "<b>text</b> makes it heavier.",
        "For example: <strong>Stop here</strong>",
        "The difference between <b>one</b> and <strong>one</strong> is meaning.",
        'A link looks like <a href="/home">the home page</a> in the source.',
        "Mit <b>Wort</b> wird es fett.",
        "They should have been turned into <br>s, I guess.",
        "End each line with <br> and you are done.",
        '文字を<span class="bold">太字</span>にします。',
        'msgid "Tap <b>Save</b> to go on"\nmsgstr "Tippe auf <b>Speichern</b>"',
        'msgid ""\n"Fish &amp; chips are sold here every day of the week."',
        '"title": "Salt &amp; pepper for all of the family",',
        "17,Salt &amp; pepper,4.99",
        "17\tSalt &amp; pepper\t4.99",
        "17;Salt &amp; pepper;4",
        "title: Salt &amp; pepper",
        "greeting=Hello <b>dear friend</b> of mine",
        "echo 'It is <b>very late</b> at night now';",
        'print("Salt &amp; pepper for all of the family")',
        "See example.org/?a&amp;b for more.",
        "<ul>\n<li>Salt</li>\n</ul>\n<p>It was a long wait.</p>",
        "A paragraph in HTML:\n<p>It was a long wait.</p>",
        "Write &amp; for the sign.\nSo we get Tom &amp; Jerry.",
        "00:01:02,000 --> 00:01:04,000\n<i>It was a long wait.</i>",
        "I see cafÃ© where I wrote café.",
        "Why does â€™ appear in my mail?",
        'It came out as "Ã©" again.',
        "Read as Latin-1, the word is naÃ¯ve.",
    ],
)
def test_markup_stays_where_it_is_the_subject_or_data(text):
    assert repaired(f"{PROSE}{text}\n") == f"{PROSE}{text}\n"


def test_lines_from_html_have_only_their_mojibake_repaired():
    text = "The cafÃ© has fish &amp; chips, <b>very hot</b> ones."
    assert repaired(text, from_html=True) == text.replace("Ã©", "é")


def test_evidence_in_one_document_does_not_reach_the_next():
    lines = split_lines(["It isnâ€™t Ã–L.", "Ã–L", "Write &amp; for it.", "Tom&#39;s hat."])
    assert {document for document, _ in repairs(lines, np.ones(4, np.bool_), True)} == {0, 3}


@pytest.mark.parametrize("piece", ["a &amp; b ", "<b>", "Ã©", '"', "a", "&amp;", ". <br>", "<a "])
def test_long_lines_are_quick(piece):
    start = time.thread_time()
    repaired("Tom&#39;s cafÃ© " + piece * (19_000 // len(piece)))
    assert time.thread_time() - start < 1
