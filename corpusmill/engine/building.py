"""Builds one node: the work behind every Dagster asset."""

from corpusmill.engine.graph import ASSETS
from corpusmill.engine.planner import Hold, Planner, Task
from corpusmill.mill import Mill
from io_managers.errors import MillError
from io_managers.records import Node, Version
from resources.models.frozen import mend
from ultrax_assets.steps import raw_documents


def find_task(mill: Mill, node: Node, hold: Hold, refit: bool) -> Task:
    if node.partition not in mill.partitions(ASSETS[node.asset].scope):
        raise MillError(f"There is no {ASSETS[node.asset].scope} named {node.partition}.")
    if node.asset == "raw_documents" and (drop := mill.drops.get(node.partition)):
        raw_documents.identify(mill.settings.input, mill.store, drop)
    planner = Planner(mill, hold, [node.asset] if refit else [])
    state = planner.state(node)
    if state.task:
        return state.task
    for other in planner.states.values():
        if other.status == "needs refit":
            raise MillError(refit_advice(other.node, other.reason))
        if other.task and not other.version:
            raise MillError(f"Materialize {other.node} first ({other.reason}).")
    raise MillError(f"It {state.reason}.")


def refit_advice(node: Node, reason: str) -> str:
    return (
        f"The {node} no longer matches the settings: {reason}. Run `corpusmill refit` (in the "
        f"UI: materialize {node} with `refit: true`), or change the setting back."
    )


def build(mill: Mill, task: Task) -> Version:
    """The task's version. It is made only if the store does not hold it already."""
    store, node = mill.store, task.node
    frozen = ASSETS[node.asset].frozen
    if not ASSETS[node.asset].in_place and (saved := store.saved(task.key)):
        if store.holds(saved):
            return saved
        if frozen and not task.inputs:
            return mend(store, saved)
    output = task.step.build(mill.compute, node, task.inputs)
    version = Version(
        **dict(output),
        node=node,
        key=task.key,
        recipe=task.step.recipe,
        about=dict(task.step.about),
        # A frozen model outlives the data that it was fitted on.
        inputs=[] if frozen else [version.key for version in task.inputs],
    )
    store.save(version)
    return version
