import shutil

from driver import EXAMPLES, example_texts, write_rows
from playwright.sync_api import expect
from serving import PATIENCE_SECONDS, serving, wait_until

from corpusmill.engine.graph import ASSETS
from io_managers.records import Node

SENSOR_WAITS = ("--set", "automation.settle_seconds=1e9")
PATIENCE = 2000 * PATIENCE_SECONDS
MARKUP = "<img src=x onerror=alert(1)> ``` **bold**"

expect.set_options(timeout=60_000)


def test_from_an_empty_store_to_an_export_without_leaving_the_browser(page, empty, finished):
    shutil.copytree(EXAMPLES, empty.drops)
    with serving(empty, *SENSOR_WAITS) as address:
        page.goto(f"{address}/asset-groups")
        expect(page.get_by_role("button", name="Materialize all")).to_be_enabled()
        page.keyboard.press("Alt+e")  # Expands every group.
        for asset in ASSETS:
            expect(page.get_by_text(asset, exact=True).last).to_be_visible()

        page.get_by_role("button", name="Materialize all").click()
        page.get_by_role("dialog").get_by_text("All", exact=True).click()
        page.get_by_role("button", name="Launch backfill").click()
        expect(page.get_by_text("Created backfill")).to_be_visible()
        page.goto(f"{address}/runs?view=backfills")
        expect(page.get_by_text("Success", exact=True)).to_be_visible(timeout=PATIENCE)

        page.goto(f"{address}/locations/corpusmill.definitions/jobs/run_everything/playground")
        page.get_by_role("button", name="Launch Run").click()
        wait_until(lambda: empty.store.published(Node("training_shards", "default")))
    assert empty.snapshot() == finished.snapshot()


def test_markup_in_documents_and_names_stays_text(page, empty):
    rows = [
        {"id": MARKUP, "text": text.replace("\n", f"\n{MARKUP}\n", 3)}
        for text in example_texts()[:9]
    ]
    write_rows(empty.drops / MARKUP / "a.jsonl", rows)
    empty.run(until="refined_corpus")
    with serving(empty, *SENSOR_WAITS) as address:
        page.goto(f"{address}/assets/raw_documents?view=events")
        expect(page.get_by_text(MARKUP).first).to_be_visible()
        assert not page.locator("img[src=x]").count()
        page.goto(f"{address}/assets/refined_corpus?view=events")
        page.get_by_text("Show Markdown").first.click()
        expect(page.get_by_role("dialog")).to_contain_text(MARKUP)
        assert not page.locator("img[src=x]").count()
