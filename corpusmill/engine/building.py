"""Builds one node: the work behind every Dagster asset."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial

import pyarrow as pa

from corpusmill.engine.graph import ASSETS, step_of
from corpusmill.engine.planner import Hold, Planner, Task, refuse_outdated_models
from io_managers.errors import MillError, first_line, plain_message
from io_managers.records import Node, Version
from io_managers.store import Store
from resources.compute.pieces import Compute
from resources.compute.side_by_side import side_by_side
from resources.models.frozen import mend
from resources.steps.context import Context


class NotReady(MillError):
    """Something that the node reads has to be built first."""


def find_task(context: Context, node: Node, hold: Hold, refit: bool) -> Task:
    scope = ASSETS[node.asset].scope
    is_listed = scope == "drop" and node.partition in context.drops  # Far quicker to tell.
    if not is_listed and node.partition not in context.partitions(scope):
        raise MillError(f"There is no {scope} named {node.partition}.")
    if prepare := step_of(context, node).prepare:
        prepare()
    planner = Planner(context, hold, [node.asset] if refit else [])
    state = planner.state(node)
    if state.task:
        return state.task
    refuse_outdated_models(planner.states.values())
    for other in planner.states.values():
        if other.task and not other.version:
            raise NotReady(f"Materialize {other.node} first ({other.reason}).")
    raise NotReady(f"It {state.reason}.")


@contextmanager
def attempt(context: Context, task: Task) -> Iterator[Version]:
    """Gives the task's version, for the block to publish and record.

    The attempt's record outlives a kill, so the next run knows that Dagster's log may be behind.
    """
    store = context.store
    store.begin(task.node, task.key)
    try:
        yield _build(task, context.compute)
    except Exception as error:
        record_failure(store, task.node, error)
        raise
    store.finish(task.node)


def record_failure(store: Store, node: Node, error: Exception) -> None:
    with suppress(OSError):
        store.fail(node, plain_message(error) or f"{type(error).__name__}: {first_line(error)}")


def build_ahead(context: Context, tasks: Sequence[Task]) -> None:
    """Does the work of all side by side, so that each one's `attempt` finds it done.

    Meanwhile the asset has an attempt without a partition. After a kill, that makes `gc` keep what
    was saved, and tells the sensors that one of these drops may be the cause.
    """
    whole = Node(tasks[0].node.asset)
    context.store.begin(whole, "")
    label = f"{whole} of {len(tasks)} drops"
    side_by_side(context.compute, label, [partial(_build, task) for task in tasks])
    context.store.finish(whole)


def _build(task: Task, compute: Compute) -> Version:
    """It is made only if the store does not hold it already."""
    store, node = compute.store, task.node
    frozen = ASSETS[node.asset].frozen
    if not ASSETS[node.asset].in_place and (saved := store.saved(task.key)):
        if store.holds(saved):
            return saved
        if frozen and not task.inputs:
            return mend(store, saved)
    output = task.step.build(compute, node, task.inputs)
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
    for pool in (pa.default_memory_pool(), pa.system_memory_pool()):
        pool.release_unused()  # Else what one step has freed stays with the process.
    return version
