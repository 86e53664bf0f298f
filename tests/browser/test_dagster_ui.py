import shutil

import dagster as dg
from driver import EXAMPLES, example_texts, write_rows
from playwright.sync_api import expect
from serving import PATIENCE_SECONDS, serving, wait_until

from corpusmill.engine.graph import ASSETS, EVERYTHING
from corpusmill.engine.orders import standing
from corpusmill.orchestration.instance import open_instance
from io_managers.records import Node

SENSOR_WAITS = ("--set", "automation.settle_seconds=1e9")
PATIENCE = 1000 * PATIENCE_SECONDS
MARKUP = "<img src=x onerror=alert(1)> ``` **bold**"
WAITING_TAGGER = """
import time
from pathlib import Path

def slow(texts):
    Path(__file__).with_name("began").touch()
    while not Path(__file__).with_name("go").exists():
        time.sleep(0.1)
    return [1] * len(texts)
"""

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
        wait_until(lambda: empty.store.published(Node("training_shards", "default")))
        wait_until(lambda: not standing(empty.store))
    assert empty.snapshot() == finished.snapshot()
    with open_instance(empty.store) as instance:
        latest = instance.get_latest_materialization_event
        assert {name for name in ASSETS if latest(dg.AssetKey(name))} == set(EVERYTHING)
        assert {run.status for run in instance.get_runs()} == {dg.DagsterRunStatus.SUCCESS}


def test_run_everything_launches_a_run_that_can_be_terminated_and_re_executed(page, empty):
    (file := empty.folder / "steps.py").write_text(WAITING_TAGGER)
    write_rows(empty.drops / "a" / "x.jsonl", example_texts()[:5])
    with serving(empty, *SENSOR_WAITS, "--set", f"taggers.slow={file}:slow") as address:
        page.goto(f"{address}/locations/corpusmill.definitions/jobs/run_everything/playground")
        page.get_by_role("button", name="Launch Run").click()
        wait_until(file.with_name("began").exists)
        with open_instance(empty.store) as instance:
            (run,) = instance.get_runs(dg.RunsFilter(job_name="corpusmill_drop"))
        page.goto(f"{address}/runs/{run.run_id}")
        page.get_by_role("button", name="Terminate").click()
        page.get_by_role("dialog").get_by_role("button", name="Terminate").click()
        expect(page.get_by_text("Canceled", exact=True).first).to_be_visible()
        assert not empty.store.published(Node("attributes", "a"))

        file.with_name("go").touch()
        page.goto(f"{address}/runs/{run.run_id}")
        page.get_by_role("button", name="Re-execute all").click()
        wait_until(lambda: empty.store.published(Node("attributes", "a")))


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
