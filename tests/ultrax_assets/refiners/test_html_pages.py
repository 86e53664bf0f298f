"""The shipped refiner on HTML. All pages are model-written."""

import pytest
from driver import write_rows
from hypothesis import given, settings
from hypothesis import strategies as st

from resources.drops.pages.visible import visible_text
from ultrax_assets import apply_program, refine

ENGLISH = [
    "The old swing bridge reopened on Monday after eleven months of repairs, and the first lorry "
    "crossed it a little after six in the morning while a small crowd watched from the quay.",
    "Engineers replaced the bearing on which the bridge turns, which had been in place since 1931. "
    "The council expects the new one to last as long, provided that it is greased every spring.",
]
MENUS = {
    "en": ["Home", "News", "Sport", "Weather", "About us", "Contact"],
    "ru": ["Главная", "Новости", "Спорт", "Погода", "Редакция", "Контакты"],
    "ja": ["ホーム", "ニュース", "スポーツ", "天気", "会社概要", "お問い合わせ"],
}
ARTICLES = {
    "en": ENGLISH,
    "ru": [
        "Старый разводной мост открылся в понедельник после одиннадцати месяцев ремонта, и первый "
        "грузовик проехал по нему вскоре после шести часов.",
        "Инженеры заменили подшипник, на котором поворачивается мост. Городской совет надеется, "
        "что новый прослужит столько же, если смазывать механизм каждую весну.",
    ],
    "ja": [
        "古い旋回橋は十一か月の修理を終えて月曜日に再び開通し、朝六時過ぎに最初のトラックが渡った。",
        "技術者たちは橋が回転する軸受を交換した。毎年春に油をさせば、同じくらい長持ちするという。",
    ],
}


def page(body, language="en"):
    links = "".join(f'<li><a href="/">{name}</a></li>' for name in MENUS[language])
    return (
        f'<header><nav><ul class="menu">{links}</ul></nav></header><main><article>{body}</article>'
        f'</main><footer><ul>{links}</ul><p class="copyright">© 2024 Estuary Post</p></footer>'
    )


def paragraphs(texts):
    return "".join(f"<p>{text}</p>" for text in texts)


def cleaned(html):
    return refine([html], html=True)[0].text


@pytest.mark.parametrize("language", ARTICLES)
def test_a_page_in_any_script_loses_its_menus(language):
    assert cleaned(page(paragraphs(ARTICLES[language]), language)) == "\n".join(ARTICLES[language])


def test_markup_tells_apart_what_reads_the_same():
    teaser = "A chef has won a second star for her village bistro, which has only twelve seats."
    inside = page(paragraphs([*ENGLISH, teaser]))
    links = f'<li><a href="/">{teaser}</a></li><li><a href="/">More news</a></li>'
    aside = f'</main><aside class="sidebar"><ul class="related">{links}</ul></aside>'
    assert teaser in cleaned(inside)
    assert teaser not in cleaned(page(paragraphs(ENGLISH)).replace("</main>", aside))


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("<pre>if x:\n    y()\n\n}\n</pre>", "if x:\n    y()\n\n}"),
        ("<table><tr><th>Home<th>Away<tr><td>1<td>0</table>", "Home | Away\n1 | 0"),
        ("<dl><dt>Weir<dd>A low dam.<dt>Leat<dd>3 m</dl>", "Weir\nA low dam.\nLeat\n3 m"),
        ('<script type="math/tex; mode=display">x^2</script>', "$$x^2$$"),
        ("<p>It holds 10<sup>6</sup> litres.</p>", "It holds $10^{6}$ litres."),
        ("<p>We bought fish &amp;amp; chips there.</p>", "We bought fish &amp; chips there."),
    ],
)
def test_code_tables_and_formulas_stay_as_they_are_shown(markup, text):
    first, second = ENGLISH
    assert cleaned(page(f"<p>{first}</p>{markup}<p>{second}</p>")) == f"{first}\n{text}\n{second}"
    assert cleaned(f"<ul><li>Step{markup}</li></ul>") == f"Step\n{text}"


def test_a_heading_stays_with_the_text_below_it():
    assert cleaned(page(f"<h2>Contact</h2>{paragraphs(ENGLISH)}")).startswith("Contact\nThe old")


def test_an_error_page_is_removed_whole():
    assert cleaned(page("<h1>404</h1><p>Sorry, this page could not be found.</p>")) == ""


PIECES = ["<div>", "</div>", "<p>", "<a>", "</a>", "<pre>", "</pre>", "<img>", "<input>", "•", "\n"]
PIECES += ["<title>The old swing bridge</title>", "Home", ENGLISH[0], page(paragraphs(ENGLISH))]


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(st.lists(st.sampled_from(PIECES), max_size=8).map("".join), max_size=4))
def test_each_program_edits_the_visible_text_and_depends_on_its_own_page_alone(pages):
    together = refine(pages, html=True)
    assert together == [refine([html], html=True)[0] for html in pages]
    for html, result in zip(pages, together, strict=True):
        assert apply_program(visible_text(html).text, result.program) == result
        assert not result.skipped


def test_a_run_cleans_pages_by_their_markup_beside_plain_text(empty):
    russian = page(paragraphs(ARTICLES["ru"]), "ru")  # Its text alone would be left as it is.
    write_rows(empty.drops / "a.jsonl", [visible_text(russian).text])
    (empty.drops / "b.html").write_text(russian, encoding="utf-8")
    empty.run(until="refined_corpus")
    query = "SELECT r.text FROM documents JOIN refined r USING (doc_id) ORDER BY source_file"
    assert empty.rows(query) == [(visible_text(russian).text,), ("\n".join(ARTICLES["ru"]),)]
