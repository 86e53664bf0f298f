"""The mill inside another Dagster project, which has its own executor, IO manager and jobs."""

import os
import subprocess
import sys

import dagster as dg
import polars as pl
import pytest
from dagster_driver import Daemon
from driver import example_texts, write_rows

HOST = """
import os

import dagster as dg
import polars as pl

from corpusmill import Mill


@dg.asset
def characters(raw_documents: pl.LazyFrame) -> None:
    assert raw_documents.collect()["text"].str.len_chars().sum() == 23


defs = dg.Definitions(
    assets=[characters],
    jobs=[dg.define_asset_job("run", [characters])],
    resources={"io_manager": dg.FilesystemIOManager(), "mill": "taken"},
    executor=dg.multiprocess_executor,
)
defs = dg.Definitions.merge(defs, Mill(os.environ["STORE"]).definitions())
"""


def loaded(mill, asset, instance=None, **options):
    """What a user's asset receives."""

    @dg.asset(ins={"rows": dg.AssetIn(asset)}, partitions_def=options.pop("partitions_def", None))
    def consumer(rows: pl.LazyFrame):
        return rows.collect()

    mine = dg.Definitions(assets=[consumer], resources={"io_manager": dg.InMemoryIOManager()})
    job = dg.Definitions.merge(mine, mill.api.definitions()).resolve_implicit_global_asset_job_def()
    result = job.execute_in_process(instance=instance, asset_selection=[consumer.key], **options)
    return result.output_for_node("consumer")


@pytest.mark.parametrize(
    ("asset", "view"),
    [
        ("refined_corpus", "refined"),
        ("attributes", "attributes"),
        ("prefix_buckets", "buckets"),
        ("sampling_manifest", "manifests"),
    ],
)
def test_a_users_asset_receives_the_rows_of_ours(finished, asset, view):
    expected = finished.api.sql(f"FROM {view}")
    assert loaded(finished, asset).select(expected.columns).rows() == expected.rows()


def test_a_frozen_model_is_its_file_and_an_unbuilt_asset_is_an_error(finished):
    assert loaded(finished, "codebook")["file"].item().endswith(".safetensors")
    with pytest.raises(dg.Failure, match="holds no doremi_weights yet"):
        loaded(finished, "doremi_weights")


def test_a_users_partitioned_asset_receives_its_own_drop(finished):
    defs = finished.api.definitions()
    drops = defs.resolve_assets_def("raw_documents").partitions_def
    with dg.DagsterInstance.ephemeral() as instance:
        instance.add_dynamic_partitions(drops.name, ["crawl-2026-11", "crawl-2026-12"])
        options = {"partitions_def": drops, "partition_key": "crawl-2026-12"}
        rows = loaded(finished, "raw_documents", instance, **options)
    assert rows["drop_name"].value_counts().rows() == [("crawl-2026-12", 79)]


def test_the_sensor_publishes_in_a_hosts_instance_and_leaves_its_partitions(empty):
    write_rows(empty.drops / "a" / "x.jsonl", example_texts()[:9])
    automation = {"settle_seconds": 0, "auto_export": True}
    empty.api.configure(empty.drops, {"automation": automation})
    mine = dg.Definitions(
        resources={"io_manager": dg.InMemoryIOManager()}, executor=dg.multiprocess_executor
    )
    with dg.instance_for_test() as instance:
        instance.add_dynamic_partitions("drops", ["the host's"])
        daemon = Daemon(dg.Definitions.merge(mine, empty.api.definitions()), instance)
        assert daemon.settle()[1] == "Nothing is due."
        assert instance.get_dynamic_partitions("drops") == ["the host's"]
    assert len(empty.exports()) == 1


def test_steps_publish_under_the_hosts_multiprocess_executor(empty, tmp_path):
    write_rows(empty.drops / "a" / "x.jsonl", ["Two words"])
    write_rows(empty.drops / "a" / "y.jsonl", ["And three more"])
    empty.api.configure(empty.drops, {"compute.workers": 2})
    (tmp_path / "host.py").write_text(HOST)
    (home := tmp_path / "home").mkdir()
    (home / "dagster.yaml").write_text("telemetry:\n  enabled: false\n")
    with dg.DagsterInstance.from_config(str(home)) as instance:
        Daemon(empty.api.definitions(), instance).tick()  # Registers the partitions.
    command = [sys.executable, "-m", "dagster", "asset", "materialize", "-f", tmp_path / "host.py"]
    result = subprocess.run(
        [
            *command,
            "--select",
            "raw_documents,characters",
            "--partition=a",
        ],
        env=os.environ | {"DAGSTER_HOME": str(home), "STORE": str(empty.root)},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr
    assert "Executing steps using multiprocess executor" in result.stderr
    assert empty.value("SELECT count(*) FROM documents") == 2
