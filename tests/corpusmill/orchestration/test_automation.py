"""The sensors, the schedule and materializing by hand, without a daemon."""

import re
import time

import dagster as dg
import pytest
from dagster_driver import Daemon
from driver import ROOT, example_texts, write_rows

from corpusmill.orchestration import instance as instance_module
from corpusmill.orchestration.assembly import definitions
from corpusmill.orchestration.instance import OURS, open_instance
from io_managers.records import Node

PAGES = [f"A new preface.\n{text}\nA new ending." for text in example_texts()[:8]]
MIXTURE = Node("sampling_manifest", "default")


@pytest.fixture
def dagster(mill):
    with open_instance(mill.store) as instance:
        yield Daemon(definitions(mill.store, alone=True), instance)


def materialized(runs):
    return [e.asset_key.path[0] for run in runs for e in run.get_asset_materialization_events()]


def order(dagster, **config):
    request = dg.RunRequest(run_config={"ops": {"do_what_is_due": {"config": config}}})
    return dagster.launch("run_everything", request)


def test_the_sensor_waits_for_a_copy_then_stops_at_manifests(mill, dagster):
    assert dagster.settle() == ([], "Nothing is due.")
    write_rows(mill.drops / "late" / "a.jsonl", PAGES)
    assert "still being copied" in dagster.tick().skip_message
    (mill.drops / "late" / "_SUCCESS").touch()
    runs, rest = dagster.settle()
    assert [run.dagster_run.tags.get("dagster/partition") for run in runs] == [
        *("late", None, "default", None)
    ]
    assert all(run.success and run.dagster_run.asset_selection for run in runs)
    assert "late" in mill.store.published(MIXTURE).notes.drops
    assert (rest, len(mill.exports())) == ("Nothing is due.", 1)
    mill.api.configure(settings={"automation.auto_export": True})
    assert materialized(dagster.settle()[0]) == ["training_shards"]


def test_a_failing_drop_blocks_no_other_and_is_tried_a_few_times(mill, dagster):
    mill.api.configure(settings={"automation": {"settle_seconds": 0, "max_attempts": 2}})
    write_rows(mill.drops / "bad" / "a.jsonl", [{"body": "words"}])
    write_rows(mill.drops / "good" / "a.jsonl", PAGES)
    runs, rest = dagster.settle()
    assert sum(not run.success for run in runs) == 2
    assert "good" in mill.store.published(MIXTURE).notes.drops
    assert "gave up after 2 attempts: a.jsonl: no text field" in rest
    write_rows(mill.drops / "bad" / "a.jsonl", PAGES)
    assert dagster.settle()[1] == "Nothing is due."


def test_the_schedule_follows_the_settings_and_exports(mill, dagster):
    mill.api.configure(settings={"automation.schedule": "5 4 * * *", "mixtures.default.seed": 1})
    schedule = mill.api.definitions().resolve_schedule_def("scheduled_export")
    assert schedule.cron_schedule == "5 4 * * *"
    assert schedule.default_status == dg.DefaultScheduleStatus.RUNNING
    assert dagster.launch("run_everything", schedule(dg.build_schedule_context())).success
    assert "standing_orders" in dagster.tick().skip_message
    dagster.settle("standing_orders")
    assert len(mill.exports()) == 2
    assert dagster.tick("standing_orders").skip_message == "Nothing is ordered."


def test_run_everything_tries_each_asset_once_and_waits_for_no_copy(mill, dagster):
    write_rows(mill.drops / "bad" / "a.jsonl", [{"body": "words"}])
    write_rows(mill.drops / "good" / "a.jsonl", PAGES)
    assert not materialized([order(dagster)])
    runs, rest = dagster.settle("standing_orders")
    assert sum(not run.success for run in runs) == 1
    assert rest.startswith("raw_documents[bad]: failed: a.jsonl: no text field")
    assert len(mill.exports()) == 2


def test_an_unused_asset_is_only_shown_and_can_be_ordered(mill, dagster):
    graph = dagster.defs.resolve_asset_graph()
    assert dg.AssetKey("doremi_weights") in graph.external_asset_keys
    mill.api.configure(settings={"proxy": {"size": "tiny", "tokens": 5000}})
    order(dagster, until="doremi_weights")
    assert materialized(dagster.settle("standing_orders")[0]) == ["doremi_weights"]
    mill.api.configure(settings={"mixtures.default.outer": "doremi"})
    graph = mill.api.definitions().resolve_asset_graph()
    assert dg.AssetKey("doremi_weights") in graph.materializable_asset_keys


def test_an_asset_names_what_to_materialize_first(mill, dagster):
    write_rows(mill.drops / "late" / "a.jsonl", PAGES)
    (mill.drops / "late" / "_SUCCESS").touch()
    (failure,) = dagster.materialize("refined_corpus", partition="late").get_step_failure_events()
    message = failure.step_failure_data.user_failure_data.description
    assert message == "Materialize raw_documents[late] first (new)."
    for asset in ("raw_documents", "op_programs", "refined_corpus"):
        assert dagster.materialize(asset, partition="late").success


def test_a_step_of_a_backfill_that_is_not_ready_records_nothing(mill, dagster):
    write_rows(mill.drops / "late" / "a.jsonl", PAGES)
    run = dagster.materialize("refined_corpus", partition="late", tags={"dagster/backfill": "b"})
    assert run.success
    assert not materialized([run]) + run.get_asset_check_evaluations()


def test_checks_run_alone_on_what_is_published_and_never_on_nothing(mill, dagster):
    def check(asset, name, partition):
        return (
            dagster.defs.resolve_implicit_global_asset_job_def()
            .get_subset(
                asset_selection=set(),
                asset_check_selection={dg.AssetCheckKey(dg.AssetKey(asset), name)},
            )
            .execute_in_process(
                instance=dagster.instance, partition_key=partition, raise_on_error=False
            )
        )

    run = check("pool_diagnostics", "codebook_still_fits", None)
    assert [result.passed for result in run.get_asset_check_evaluations()] == [True]
    run = check("refiner_evaluation", "refiner_is_fit_for_use", None)
    assert not run.success
    assert not run.get_asset_check_evaluations()


def test_only_the_refit_config_replaces_the_codebook(mill, dagster):
    first = mill.store.published(Node("codebook"))
    assert dagster.materialize("codebook").success
    mill.api.configure(settings={"codebook.size": 2})
    assert "corpusmill refit" in dagster.tick().skip_message
    assert not dagster.materialize("codebook").success
    assert mill.store.published(Node("codebook")) == first
    assert dagster.materialize("codebook", refit=True).success
    assert not mill.rows("FROM codes") + mill.rows("FROM manifests")
    assert dagster.settle()[1] == "Nothing is due."
    assert mill.value("SELECT max(c1) FROM manifests") == 1


def test_only_our_own_runs_are_waited_for_or_failed(mill, dagster, monkeypatch):
    def started(status, tags, assets=None):
        run = dg.DagsterRun("any", status=status, tags=tags, asset_selection=assets)
        return dagster.instance.add_run(run).run_id

    theirs = [started(s, {}) for s in (dg.DagsterRunStatus.STARTED, dg.DagsterRunStatus.STARTING)]
    assert dagster.tick().skip_message == "Nothing is due."
    theirs += [started(dg.DagsterRunStatus.STARTED, {}, {dg.AssetKey("codebook")})]
    assert dagster.tick().skip_message == "A run is under way."
    ours = started(dg.DagsterRunStatus.STARTING, OURS)
    monkeypatch.setattr(instance_module, "START_SECONDS", 0)
    time.sleep(0.01)
    assert dagster.tick().skip_message == "Nothing is due."
    ended = [dagster.instance.get_run_by_id(run).is_finished for run in (*theirs, ours)]
    assert ended == [False, False, False, True]


def test_no_private_module_of_dagster_is_named():
    packages = ("corpusmill", "*_assets", "resources", "io_managers")
    for file in (f for package in packages for f in ROOT.glob(f"{package}/**/*.*")):
        if file.suffix in (".py", ".yaml"):
            assert not re.search(r"dagster(_\w+)?\._", file.read_text()), file
