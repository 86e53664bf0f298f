"""Compares drops, settings and store, and says what work is due. It changes nothing."""

import os
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from typing import Literal, NamedTuple

from corpusmill.engine.graph import ASSETS, ORDER, deps_of, step_of
from io_managers.digests import key_of
from io_managers.errors import SettingsError
from io_managers.records import EDITION, Attempt, Node, Recipe, Version
from resources.steps.asset import Step
from resources.steps.context import Context

Targets = Sequence[str | Node]
"""An asset's name stands for all its partitions."""

Hold = Callable[[Node, Attempt | None], str | None]
"""Why a node's due work is not to be done now, given the last attempt at that same work."""

FEW_SHARDS = 16
RECIPE_WORDS = {EDITION: "edition", "excluded": "exclusion list"}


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


@dataclass
class Planner:
    context: Context
    hold: Hold = lambda *_: None
    refit: Collection[str] = ()
    states: dict[Node, State] = field(default_factory=dict)

    def plan(self, targets: Targets) -> list[State]:
        """The state of the targets and of all that they use, in working order."""
        for target in targets:
            for node in [target] if isinstance(target, Node) else self._nodes(target):
                self.state(node)
        return sorted(self.states.values(), key=lambda s: (ORDER[s.node.asset], s.node))

    def state(self, node: Node) -> State:
        if node not in self.states:
            self.states[node] = self._find_state(node)
        return self.states[node]

    def _nodes(self, asset: str) -> list[Node]:
        return [Node(asset, name) for name in self.context.partitions(ASSETS[asset].scope)]

    def _find_state(self, node: Node) -> State:
        asset, store = ASSETS[node.asset], self.context.store
        step, published = step_of(self.context, node), store.published(node)
        if published and asset.frozen and node.asset not in self.refit:
            if changed := changed_settings(published.recipe, step.recipe):
                reason = f"it is frozen, and was fitted with another {', '.join(changed)}"
                return State(node, "needs refit", reason)
            return self._compare(Task(node, published.key, step, []), published)

        groups = {dep: self._upstream(node, dep) for dep in deps_of(self.context, node)}
        failing = self._failing_drops() if asset.whole_drops else []
        if due := [s.node for s in chain(*groups.values(), failing) if s.status == "due"]:
            return State(node, "due", f"follows {due[0]}", waits_for=due)
        beside = [state for dep in asset.beside for state in groups.pop(dep, ())]
        upstream = [state for group in groups.values() for state in group]
        matching = self._matching(beside, upstream)
        lacking = [s.node for s in failing if not self._belongs(s, upstream)]
        lacking += [own for own, version in matching.items() if not version]
        if lacking and not asset.whole_drops:
            return State(node, "blocked", f"needs {lacking[0]}")
        left_out = {own.partition for own in lacking}
        offered = (*(state.version for state in upstream), *matching.values())
        inputs = [v for v in offered if v and v.node.partition not in left_out]
        for dep, group in groups.items():
            if dep not in asset.may_lack and not any(v.node.asset == dep for v in inputs):
                lacking += [state.node for state in group if not state.version]
                return State(node, "blocked", f"needs {lacking[0] if lacking else 'a drop'}")
        return self._compare(Task(node, _key(node, step, inputs), step, inputs), published)

    def _upstream(self, node: Node, dep: str) -> list[State]:
        """The node's own partition of an asset that it reads, or else all."""
        alike = ASSETS[dep].scope == ASSETS[node.asset].scope
        return list(map(self.state, [Node(dep, node.partition)] if alike else self._nodes(dep)))

    def _failing_drops(self) -> list[State]:
        drops, failures = set(self.context.partitions("drop")), self.context.store.failures()
        own = (node for node in failures if ASSETS[node.asset].scope == "drop")
        return [self.state(node) for node in own if node.partition in drops]

    def _belongs(self, failed: State, upstream: Sequence[State]) -> bool:
        """Whether its last good version was made from the documents that its drop now offers."""
        own = [
            s.version for s in upstream if s.version and s.node.partition == failed.node.partition
        ]
        keys = {version.key for version in self.context.store.lineage(own)}
        return failed.version is not None and set(failed.version.inputs) <= keys

    def _matching(
        self, beside: Sequence[State], upstream: Sequence[State]
    ) -> dict[Node, Version | None]:
        """For each drop upstream, the version made from the same documents. That is an earlier
        one if the drop has changed, and its new documents have not come that far."""
        store, found = self.context.store, {}
        heads = [state.version for state in upstream if state.version and beside]
        known = {version.node: version for version in store.lineage(heads)}
        for node in (state.node for state in beside):
            reads = [known.get(Node(dep, node.partition)) for dep in ASSETS[node.asset].deps]
            if all(reads):
                key = _key(node, step_of(self.context, node), filter(None, reads))
                found[node] = saved if (saved := store.saved(key)) and self._holds(saved) else None
        return found

    def _compare(self, task: Task, published: Version | None) -> State:
        node, store = task.node, self.context.store
        attempt = store.attempt(node)
        attempt = attempt if attempt and attempt.key == task.key else None
        whole = published is not None and self._holds(published)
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
            fits = published and whole and all(map(self._still_fits, store.lineage([published])))
            return State(node, "held", why, published if fits else None, task)
        if attempt and attempt.error:
            reason = f"failed: {attempt.error}"
        return State(node, "due", reason, task=task)

    def _holds(self, version: Version) -> bool:
        """For many shards, listing their folder once costs far less than looking for each."""
        if len(version.shards) <= FEW_SHARDS:
            return self.context.store.holds(version)
        return self.context.store.holds(version, partial(self.context.once, _listing))

    def _still_fits(self, old: Version) -> bool:
        """Old documents may stand beside new ones. Results of other settings or models may not."""
        if not ASSETS[old.node.asset].deps:
            return True
        if ASSETS[old.node.asset].frozen and self.context.store.published(old.node) != old:
            return False
        return old.recipe == step_of(self.context, old.node).recipe


def _listing(context: Context, folder: str) -> set[str]:
    with suppress(OSError):
        return set(os.listdir(context.store.root / folder))
    return set()


def _key(node: Node, step: Step, inputs: Iterable[Version]) -> str:
    return key_of(node, step.recipe, list(map(step.identity, inputs)))


def changed_settings(old: Recipe, new: Recipe) -> list[str]:
    changed = (name for name in {*old, *new} if old.get(name) != new.get(name))
    return sorted(RECIPE_WORDS.get(name, name) for name in changed)


def refuse_outdated_models(states: Iterable[State]) -> None:
    for state in states:
        if state.status == "needs refit":
            raise SettingsError(
                f"The {state.node} no longer matches the settings: {state.reason}. Run `corpusmill "
                f"refit` (in the UI: materialize {state.node} with `refit: true`), or change the "
                "setting back."
            )


def batches(states: Iterable[State]) -> list[list[Node]]:
    """What can run now: for each partition, the due nodes that wait for nothing but each other."""
    found: dict[tuple[str, str], list[Node]] = {}
    for state in states:
        batch = found.setdefault((ASSETS[state.node.asset].scope, state.node.partition), [])
        if state.status == "due" and set(state.waits_for) <= set(batch):
            batch.append(state.node)
    return [batch for batch in found.values() if batch]
