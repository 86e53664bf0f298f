"""The production page as a whole: the daemon on Postgres, drops in S3, and shards on Ray."""

import os
import re
import sys
from pathlib import Path

import dagster as dg
import polars as pl
import pytest
from driver import ROOT, example_texts
from servers import postgres, running
from serving import wait_until

from corpusmill.orchestration.instance import open_instance
from io_managers.records import Node

MIXTURE = Node("sampling_manifest", "default")
PAGES = example_texts()
(STORAGE,) = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/production.md").read_text(), re.DOTALL)


def move_to_postgres(driver):
    with (driver.root / "dagster" / "dagster.yaml").open("a") as file:
        file.write(STORAGE)


def upload(s3, drop, pages):
    s3.pipe(f"corpus/live/{drop}/a.jsonl", pl.DataFrame({"text": pages}).write_ndjson().encode())
    s3.pipe(f"corpus/live/{drop}/_SUCCESS", b"")


def test_the_daemon_carries_a_new_drop_to_the_mixture(
    head, s3, proxy, empty, tmp_path_factory, monkeypatch
):
    upload(s3, "first", PAGES[:40])
    on_ray = ["--set", "compute.kind=ray", "--set", f"compute.address={head.address}"]
    empty("run", "s3://corpus/live", "--until", "raw_documents", *on_ray)
    move_to_postgres(empty)
    with postgres(tmp_path_factory.mktemp("postgres")) as url:
        monkeypatch.setenv("DAGSTER_POSTGRES_URL", url)
        empty("run", "--until", "op_programs")
        upload(s3, "late", PAGES[40:80])
        home = {"DAGSTER_HOME": str(empty.root / "dagster"), "CORPUSMILL_STORE": str(empty.root)}
        daemon = [Path(sys.executable).with_name("dagster-daemon"), "run"]
        daemon += ["--module-name", "corpusmill.definitions"]
        options = {"env": os.environ | home, "cwd": empty.folder}
        with (
            running(daemon, empty.folder / "daemon.log", **options),
            open_instance(empty.store) as instance,
        ):
            launched = dg.RunsFilter(job_name="corpusmill_mixture")
            ended = wait_until(lambda: [r for r in instance.get_runs(launched) if r.is_finished])
            assert ended[0].is_success, (empty.folder / "daemon.log").read_text()
            assert type(instance.run_storage).__name__ != "SqliteRunStorage"
            assert instance.get_materialized_partitions(dg.AssetKey("codes")) == {"first", "late"}
    assert set(empty.store.published(MIXTURE).notes.drops) == {"first", "late"}
    stored = [path.read_bytes() for path in empty.root.rglob("*") if path.is_file()]
    assert not any(b"test-password" in content for content in stored)


@pytest.mark.parametrize("url", [None, "postgresql+psycopg2://me:test-password@127.0.0.1:1/none"])
def test_a_database_that_cannot_be_reached_is_a_plain_error(empty, monkeypatch, url):
    empty.drops.mkdir()
    (empty.drops / "a.txt").write_text(PAGES[0])
    empty.run(until="raw_documents")
    move_to_postgres(empty)
    if url:
        monkeypatch.setenv("DAGSTER_POSTGRES_URL", url)
    err = empty.run(until="op_programs", status=1).err
    assert ("Connection refused" if url else "DAGSTER_POSTGRES_URL") in err
    assert "test-password" not in err
