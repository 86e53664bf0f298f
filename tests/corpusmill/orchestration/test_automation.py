"""The sensor, the schedule and materializing by hand, without a daemon."""

import dagster as dg
import pytest
from driver import example_texts, write_rows

from corpusmill.definitions import definitions
from corpusmill.engine import opening
from corpusmill.orchestration.instance import open_instance, sync_partitions
from io_managers.records import Node

PAGES = [f"A new preface.\n{text}\nA new ending." for text in example_texts()[:8]]


class Dagster:
    def __init__(self, driver, instance):
        self.driver, self.instance = driver, instance
        self.defs = definitions(driver.store)

    def set(self, *assignments):
        opening.configured(self.driver.root, None, None, assignments)

    def launch(self, request):
        job = self.defs.resolve_job_def("run_everything")
        return job.execute_in_process(request.run_config, self.instance, raise_on_error=False)

    def tick(self):
        """Whether the run that the sensor asked for succeeded, or why it asked for none."""
        context = dg.build_sensor_context(instance=self.instance)
        answer = self.defs.resolve_sensor_def("new_drops")(context)
        return (
            answer.skip_message
            if isinstance(answer, dg.SkipReason)
            else self.launch(answer).success
        )

    def materialize(self, asset, partition=None, **config):
        sync_partitions(self.instance, opening.existing(self.driver.root))
        return dg.materialize(
            self.defs.assets,
            {"ops": {asset: {"config": config}}} if config else None,
            self.instance,
            self.defs.resources,
            partition_key=partition,
            selection=[asset],
            raise_on_error=False,
        )


@pytest.fixture
def dagster(mill):
    with open_instance(mill.store) as instance:
        yield Dagster(mill, instance)


def test_the_sensor_waits_for_a_copy_then_stops_at_manifests(mill, dagster):
    assert dagster.tick() == "Nothing is due."
    write_rows(mill.drops / "late" / "a.jsonl", PAGES)
    assert "still being copied" in dagster.tick()
    (mill.drops / "late" / "_SUCCESS").touch()
    assert dagster.tick() is True
    assert "late" in mill.store.published(Node("sampling_manifest", "default")).notes["drops"]
    assert dagster.tick() == "Nothing is due."
    assert len(mill.exports()) == 1
    dagster.set("automation.auto_export=true")
    assert dagster.tick() is True
    assert len(mill.exports()) == 2


def test_a_failing_drop_blocks_no_other_and_is_tried_a_few_times(mill, dagster):
    dagster.set("automation.settle_seconds=0", "automation.max_attempts=2")
    write_rows(mill.drops / "bad" / "a.jsonl", [{"body": "words"}])
    write_rows(mill.drops / "good" / "a.jsonl", PAGES)
    assert dagster.tick() is False
    assert "good" in mill.store.published(Node("sampling_manifest", "default")).notes["drops"]
    assert dagster.tick() is False
    assert "gave up after 2 attempts: a.jsonl: no text field" in dagster.tick()
    write_rows(mill.drops / "bad" / "a.jsonl", PAGES)
    assert dagster.tick() is True


def test_the_schedule_follows_the_settings_and_exports(mill, dagster):
    dagster.set("automation.schedule=5 4 * * *", "mixtures.default.seed=1")
    schedule = definitions(mill.store).resolve_schedule_def("scheduled_export")
    assert schedule.cron_schedule == "5 4 * * *"
    assert schedule.default_status == dg.DefaultScheduleStatus.RUNNING
    assert dagster.launch(schedule(dg.build_schedule_context())).success
    assert len(mill.exports()) == 2


def test_an_asset_names_what_to_materialize_first(mill, dagster):
    write_rows(mill.drops / "late" / "a.jsonl", PAGES)
    (mill.drops / "late" / "_SUCCESS").touch()
    (failure,) = dagster.materialize("refined_corpus", "late").get_step_failure_events()
    message = failure.step_failure_data.user_failure_data.description
    assert message == "Materialize raw_documents[late] first (new)."
    for asset in ("raw_documents", "op_programs", "refined_corpus"):
        assert dagster.materialize(asset, "late").success


def test_only_the_refit_config_replaces_the_codebook(mill, dagster):
    first = mill.store.published(Node("codebook"))
    assert dagster.materialize("codebook").success
    dagster.set("codebook.size=2")
    assert "corpusmill refit" in dagster.tick()
    assert not dagster.materialize("codebook").success
    assert mill.store.published(Node("codebook")) == first
    assert dagster.materialize("codebook", refit=True).success
    assert not mill.rows("FROM codes") + mill.rows("FROM manifests")
    assert dagster.tick() is True
    assert mill.value("SELECT max(c1) FROM manifests") == 1
