"""Many drops in one run."""

import shutil
import socket

import dagster as dg
import pytest
from dagster_driver import Daemon
from driver import Driver, example_texts, write_rows

from corpusmill.engine import building
from corpusmill.engine.planner import Planner, batches
from corpusmill.orchestration import many_drops
from corpusmill.orchestration.assembly import definitions
from corpusmill.orchestration.instance import open_instance
from io_managers.records import Node

NAMES = [f"new{number}" for number in range(5)]
SECRET = "Quokkas juggle xylophones"


def add_drops(mill, bad=True):
    for number, name in enumerate(NAMES):
        opening = SECRET if number == 0 else f"This is the preface of {name}"
        write_rows(mill.drops / name / "a.jsonl", [f"{opening}. {example_texts()[number]}"])
    if bad:
        write_rows(mill.drops / "bad" / "a.jsonl", [{"body": "words"}])


@pytest.fixture(scope="module")
def together(finished, tmp_path_factory):
    add_drops(mill := finished.copy_to(tmp_path_factory.mktemp("together")))
    mill.result = mill.run(status=1)
    return mill


def test_it_gives_the_rows_of_a_run_for_each_drop(together, mill, monkeypatch):
    monkeypatch.setattr(many_drops, "FEWEST", 100)
    add_drops(mill, bad=False)
    mill.run()
    assert together.snapshot() == mill.snapshot()
    assert " of 6 drops" in together.result.err


def test_dagster_has_each_partition_and_a_failed_run_for_the_bad_drop(together):
    assert "a.jsonl: no text field" in together.result.err
    with open_instance(together.store) as instance:
        (run,) = instance.get_runs(dg.RunsFilter(job_name="corpusmill_many_drops"))
        wanted = dg.AssetRecordsFilter(dg.AssetKey("codes"), asset_partitions=NAMES)
        records = instance.fetch_materializations(wanted, 100).records
        assert sorted((r.partition_key, r.run_id) for r in records) == [
            (name, run.run_id) for name in NAMES
        ]
        for shown in (record.asset_materialization for record in records):
            version = together.store.published(Node("codes", shown.partition))
            assert shown.tags["dagster/data_version"] == version.fingerprint
            assert shown.metadata["dagster/partition_row_count"].value == 1
        key = dg.AssetCheckKey(dg.AssetKey("refined_corpus"), "ledger_balances")
        history = instance.event_log_storage.get_asset_check_execution_history(key, 10)
        (check,) = (record.evaluation for record in history if record.run_id == run.run_id)
        assert check.metadata["finding"].value == "It holds for 5 of 5 drops."
        (own,) = instance.get_runs(dg.RunsFilter(tags={"dagster/partition": "bad"}))
        assert own.status == dg.DagsterRunStatus.FAILURE


def test_gc_erases_one_drop_of_the_run_and_dagster_keeps_the_others(together, tmp_path):
    shutil.copytree(together.folder, tmp_path, dirs_exist_ok=True)
    mill = Driver(tmp_path)
    for name in ("bad", NAMES[0]):
        shutil.rmtree(mill.drops / name)
    mill.api.configure(settings={"drops": str(mill.drops)})
    assert any("dagster" in file for file in mill.files_holding(SECRET))
    mill("forget", NAMES[0])
    mill.run()
    mill("gc", "--keep", 1)
    assert not mill.files_holding(SECRET)
    with open_instance(mill.store) as instance:
        assert instance.get_materialized_partitions(dg.AssetKey("codes")) >= set(NAMES[1:])


@pytest.mark.parametrize("sensor", ["new_drops", "standing_orders"])
def test_the_sensors_launch_it(mill, sensor):
    mill.api.configure(settings={"automation": {"settle_seconds": 0, "max_attempts": 2}})
    add_drops(mill)
    with open_instance(mill.store) as instance:
        dagster = Daemon(definitions(mill.store, alone=True), instance)
        if sensor == "standing_orders":
            dagster.launch("run_everything", dg.RunRequest())
        runs, rest = dagster.settle(sensor)
    assert runs[0].job_def.name == "corpusmill_many_drops"
    assert [run.dagster_run.tags.get("dagster/partition") for run in runs if not run.success] == [
        None,
        "bad",
    ]
    assert "a.jsonl: no text field" in rest
    assert set(NAMES) <= set(mill.store.published(Node("sampling_manifest", "default")).notes.drops)


def test_after_a_kill_the_sensors_run_each_drop_alone_and_a_forgotten_one_leaves(mill, monkeypatch):
    add_drops(mill, bad=False)
    side_by_side = building.side_by_side

    def killed(compute, label, builds):
        side_by_side(compute, label, builds)
        if label.startswith("refined_corpus"):
            raise KeyboardInterrupt

    monkeypatch.setattr(building, "side_by_side", killed)
    with pytest.raises(KeyboardInterrupt):
        mill.api.run()
    due = batches(Planner(mill.api.context()).plan(["refined_corpus"]))
    assert many_drops.grouped(mill.store, due, ()) == ([], due)
    assert len(due) == 5
    shutil.rmtree(mill.drops / NAMES[0])
    mill("forget", NAMES[0])
    mill("gc")
    assert not mill.files_holding(SECRET)


def test_the_sensor_gives_up_on_a_cluster_that_is_down(mill):
    pytest.importorskip("ray")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        compute = {"kind": "ray", "address": f"127.0.0.1:{closed.getsockname()[1]}"}
        automation = {"settle_seconds": 0, "max_attempts": 1}
        mill.api.configure(settings={"compute": compute, "automation": automation})
        add_drops(mill, bad=False)
        with open_instance(mill.store) as instance:
            _, rest = Daemon(definitions(mill.store, alone=True), instance).settle()
    assert rest.count("gave up after 1 attempts: Cannot join a Ray cluster") == 5
