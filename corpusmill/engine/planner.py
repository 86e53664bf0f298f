"""Compares drops, settings and store, and says what work is due. It changes nothing."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from corpusmill.engine.graph import ASSETS
from corpusmill.mill import Mill
from io_managers.digests import key_of
from io_managers.records import Attempt, Node, Recipe, Version
from resources.steps.shards import Step

Targets = Sequence[str | Node]
"""An asset's name stands for all its partitions."""

Hold = Callable[[Node, Attempt | None], str | None]
"""Why a node's due work is not to be done now, given the last attempt at that same work."""


class Task(NamedTuple):
    node: Node
    key: str
    step: Step
    inputs: list[Version]


@dataclass(frozen=True)
class State:
    """`version` is what others may build on: for a held node its last good one, if that fits."""

    node: Node
    status: Literal["current", "due", "held", "blocked", "needs refit"]
    reason: str = ""
    version: Version | None = None
    task: Task | None = None
    waits_for: Sequence[Node] = ()


def plan(
    mill: Mill, targets: Targets, hold: Hold = lambda *_: None, refit: Collection[str] = ()
) -> list[State]:
    """The state of the targets and of all that they use, in working order."""
    planner = Planner(mill, hold, refit)
    for target in targets:
        if isinstance(target, Node):
            planner.state(target)
        else:
            for partition in mill.partitions(ASSETS[target].scope):
                planner.state(Node(target, partition))
    order = list(ASSETS)
    return sorted(planner.states.values(), key=lambda s: (order.index(s.node.asset), s.node))


@dataclass
class Planner:
    mill: Mill
    hold: Hold
    refit: Collection[str] = ()
    states: dict[Node, State] = field(default_factory=dict)

    def state(self, node: Node) -> State:
        if node not in self.states:
            self.states[node] = self._find_state(node)
        return self.states[node]

    def _find_state(self, node: Node) -> State:
        step, published = self.mill.step(node), self.mill.store.published(node)
        if published and ASSETS[node.asset].frozen and node.asset not in self.refit:
            if changed := changed_settings(published.recipe, step.recipe):
                reason = f"it is frozen, and was fitted with another {', '.join(changed)}"
                return State(node, "needs refit", reason)
            return self._judge(Task(node, published.key, step, []), published)

        needs = self._upstream(node, step)
        groups = {dep: list(map(self.state, nodes)) for dep, nodes in needs.items()}
        upstream = [state for group in groups.values() for state in group]
        if due := [state.node for state in upstream if state.status == "due"]:
            return State(node, "due", f"follows {due[0]}", waits_for=due)
        for dep, group in groups.items():
            if dep not in ASSETS[node.asset].may_lack and not any(s.version for s in group):
                return State(node, "blocked", f"needs {group[0].node if group else 'a drop'}")
        inputs = [state.version for state in upstream if state.version]
        key = key_of(node, step.recipe, [version.fingerprint for version in inputs])
        return self._judge(Task(node, key, step, inputs), published)

    def _upstream(self, node: Node, step: Step) -> dict[str, list[Node]]:
        """For each asset that the node reads, its own partition of that asset, or else all."""
        scope = ASSETS[node.asset].scope
        deps = [ASSETS[name] for name in ASSETS[node.asset].deps]
        return {
            dep.name: [Node(dep.name, node.partition)]
            if dep.scope == scope
            else [Node(dep.name, partition) for partition in self.mill.partitions(dep.scope)]
            for dep in deps
            if not dep.optional or dep.name in step.uses
        }

    def _judge(self, task: Task, published: Version | None) -> State:
        node, store = task.node, self.mill.store
        attempt = store.attempt(node)
        attempt = attempt if attempt and attempt.key == task.key else None
        whole = published is not None and store.holds(published)
        if node.asset in self.refit:
            reason = "a refit was asked for"
        elif published is None:
            reason = "new"
        elif published.key != task.key:
            changed = changed_settings(published.recipe, task.step.recipe)
            reason = f"changed: {', '.join(changed or ['its input'])}"
        elif not whole:
            reason = "a stored file is missing"
        elif attempt:
            reason = "its last run did not finish"
        else:
            return State(node, "current", version=published, task=task)
        if why := self.hold(node, attempt):
            fits = published and whole and _still_fits(published, task)
            return State(node, "held", why, published if fits else None, task)
        if attempt and attempt.error:
            reason = f"failed: {attempt.error}"
        return State(node, "due", reason, task=task)


def _still_fits(old: Version, task: Task) -> bool:
    """Old documents may stand beside new ones. Results of other settings or models may not."""
    if task.node.asset == "raw_documents":
        return True
    models = {version.key for version in task.inputs if ASSETS[version.node.asset].frozen}
    return old.recipe == task.step.recipe and models <= set(old.inputs)


def changed_settings(old: Recipe, new: Recipe) -> list[str]:
    return sorted(name for name in {*old, *new} if old.get(name) != new.get(name))
