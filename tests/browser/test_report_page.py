import pytest
from driver import example_texts, write_rows
from playwright.sync_api import expect

MARKUP = '<a href="x">a</a>&lt;<img src=x onerror=alert(1)></script><script>alert(2)</script><!--'
ELEMENTS = "img, svg a, a[href=x]"
DROP = "<b>x<i>&amp;<br>$x$"


@pytest.fixture
def trouble(page):
    """Console errors, dialogs, and requests for anything but the page itself."""
    seen = []
    page.context.set_offline(True)
    page.on("console", lambda message: message.type == "error" and seen.append(message.text))
    page.on("pageerror", lambda error: seen.append(error))
    page.on("dialog", lambda dialog: (seen.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda r: r.url.endswith("report.html") or seen.append(r.url))
    return seen


def zoom_in(page, level):
    """Clicks the largest tile, and gives its code."""
    page.locator("#map button").first.click()
    heading = page.locator("#bucket h3")
    expect(heading).to_contain_text(f"{level} ")
    return heading.inner_text().split()[-1]


def hover(target):
    """Scrolling hides the tip, so it comes first."""
    target.scroll_into_view_if_needed()
    target.hover()


def test_the_page_works_offline_and_zooms_to_a_leaf(page, trouble, finished):
    page.goto((finished.root / "report.html").as_uri())
    expect(page.locator(".chart svg:visible")).to_have_count(5)
    sizes = dict(finished.rows("SELECT concat_ws('.', c1, c2, c3), documents FROM buckets"))
    above = ""
    for level in ("L1", "L12", "L123"):
        code = zoom_in(page, level)
        assert code.rpartition(".")[0] == above
        expect(page.locator("#bucket")).to_contain_text(f"{sizes[code]} documents")
        expect(page.locator("#bucket blockquote").first).to_be_visible()
        above = code
    page.get_by_role("button", name="All topics").click()
    expect(page.locator("#bucket h3")).to_have_text("Corpus")

    c1, word = finished.rows("SELECT c1, keywords[1] FROM profiles WHERE level = 'L1'")[0]
    page.get_by_role("searchbox").fill(word)
    page.locator("#bucket").get_by_role("button", name=word).first.click()
    expect(page.locator("#bucket h3")).to_have_text(f"L1 topic {c1}")
    assert not trouble


def test_tiles_fill_the_map_in_proportion_at_any_width(page, finished):
    page.goto((finished.root / "report.html").as_uri())
    sizes = finished.rows("SELECT documents FROM buckets WHERE level = 'L1' ORDER BY 1 DESC")
    shares = [size / sum(size for (size,) in sizes) for (size,) in sizes]
    for width in (1600, 420):
        page.set_viewport_size({"width": width, "height": 900})
        page.evaluate("new Promise(r => requestAnimationFrame(() => requestAnimationFrame(r)))")
        whole, *tiles = (tile.bounding_box() for tile in page.locator("#map, #map button").all())
        areas = [t["width"] * t["height"] / whole["width"] / whole["height"] for t in tiles]
        assert areas == pytest.approx(shares, abs=1e-3)
        for start, size in (("x", "width"), ("y", "height")):
            end = max(tile[start] + tile[size] for tile in tiles)
            assert end == pytest.approx(whole[start] + whole[size], abs=0.1)
        expect(page.locator(".wide svg:visible")).to_have_count(1)


def test_a_mixtures_tip_names_the_topic_as_the_map_does(page, finished):
    page.goto((finished.root / "report.html").as_uri())
    names = page.locator("#bucket button span:first-child").all_inner_texts()
    hover(page.locator(".wide [data-tip]").first)
    name, drawn, *_ = page.locator("#tip:visible").inner_text().splitlines()
    assert name in names
    assert drawn.startswith("drawn: ")


@pytest.fixture
def many_topics(mill):
    mill("refit", "--set", "codebook.size=64")
    return mill


def test_many_topics_are_grouped_into_themes(many_topics, page, trouble):
    page.goto((many_topics.root / "report.html").as_uri())
    topics = many_topics.value("SELECT count(*) FROM buckets WHERE level = 'L1'")
    expect(page.locator("#map button")).to_have_count(16 + topics)
    page.locator("#map .theme").first.click(position={"x": 10, "y": 5})
    expect(page.locator("#bucket h3")).to_have_text("Theme")
    zoom_in(page, "L1")
    expect(page.locator("#trail button")).to_have_count(3)
    assert not trouble


@pytest.fixture
def marked_up(empty):
    """Two reports. The refiner takes tags out, so the map of the second one is made without it."""
    rows = [
        {"id": MARKUP, "text": f"{MARKUP} {max(text.splitlines(), key=len)}\n{text}\n{MARKUP}"}
        for text in example_texts()[:12]
    ]
    write_rows(empty.drops / DROP / "a.jsonl", rows)
    empty.run()
    refined = (empty.root / "report.html").rename(empty.folder / "report.html")
    empty.run("refiner.kind=none")
    return refined.as_uri(), (empty.root / "report.html").as_uri()


def test_markup_in_documents_ids_and_drop_names_stays_text(marked_up, page, trouble):
    refined, unrefined = marked_up
    page.goto(refined)
    expect(page.locator("#drops table")).to_contain_text(DROP)
    expect(page.locator("#shift text").first).to_have_text(DROP)
    hover(page.locator("#shift [data-tip]"))
    expect(page.locator("#tip")).to_contain_text(DROP)
    expect(page.locator("summary").first).to_contain_text(MARKUP[:50])
    expect(page.locator("#refinement")).to_contain_text(MARKUP)
    assert not page.locator(ELEMENTS).count()

    page.goto(unrefined)
    for level in ("L1", "L12", "L123"):
        zoom_in(page, level)
    expect(page.locator("#bucket blockquote").first).to_contain_text(MARKUP[:20])
    tile = page.locator("#map button")
    expect(tile).to_contain_text('href="x">a</a>')
    hover(tile)
    expect(page.locator("#tip")).to_contain_text(MARKUP[:20])
    assert not page.locator(ELEMENTS).count()
    assert not trouble
