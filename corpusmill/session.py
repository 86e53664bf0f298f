"""One pass of the mill. The command line, the sensor and the schedule all come through here."""

from collections.abc import Collection
from contextlib import nullcontext
from typing import TYPE_CHECKING, NamedTuple

from corpusmill.engine.building import refit_advice
from corpusmill.engine.locks import run_markers, writing
from corpusmill.engine.planner import Hold, Targets, plan
from corpusmill.engine.upkeep import tidy
from corpusmill.mill import Mill
from io_managers.errors import SettingsError
from io_managers.records import Node

if TYPE_CHECKING:
    import dagster as dg


class Outcome(NamedTuple):
    built: list[Node]
    failed: dict[Node, str]


def run_due(
    mill: Mill,
    targets: Targets,
    hold: Hold = lambda *_: None,
    refit: Collection[str] = (),
    instance: "dg.DagsterInstance | None" = None,
) -> Outcome:
    with writing(mill.store):
        states = plan(mill, targets, hold, refit)
        for state in states:
            if state.status == "needs refit":
                raise SettingsError(refit_advice(state.node, state.reason))
        tidy(mill)
        if not any(state.status == "due" for state in states) and not run_markers(mill.store):
            return Outcome([], {})

        from corpusmill.orchestration.instance import open_instance  # Dagster is slow to import.
        from corpusmill.orchestration.runner import Runner

        with (
            mill.compute.connected(),
            nullcontext(instance) if instance else open_instance(mill.store) as opened,
        ):
            runner = Runner(mill, opened, hold, refit)
            runner.run(targets)
        return Outcome(runner.built, runner.failed)
