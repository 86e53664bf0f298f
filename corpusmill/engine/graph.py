"""The asset graph, gathered from the packages' declarations."""

from collections.abc import Collection, Iterable, Iterator

from corpusmill.report.asset import ASSET as REPORT
from io_managers.errors import SettingsError
from io_managers.records import Node
from resources.steps.asset import Asset, Step, declared_in
from resources.steps.context import Context
from resources.steps.views import Source, Views

PACKAGES = ("ultrax_assets", "curation_assets", "hermes_assets")


def _in_working_order(assets: Iterable[Asset]) -> dict[str, Asset]:
    """Each asset follows all that it reads."""
    by_name = {asset.name: asset for asset in sorted(assets, key=lambda asset: asset.optional)}

    def chain(name: str) -> Iterator[str]:
        yield from (earlier for dep in by_name[name].deps for earlier in chain(dep))
        yield name

    return {name: by_name[name] for last in by_name for name in chain(last)}


ASSETS = _in_working_order([*(a for package in PACKAGES for a in declared_in(package)), REPORT])
ORDER = {name: place for place, name in enumerate(ASSETS)}
FROZEN = tuple(name for name, asset in ASSETS.items() if asset.frozen)
EVERYTHING = tuple(name for name, asset in ASSETS.items() if not asset.optional)
VIEWS = Views(
    {
        name: query
        for asset in ASSETS.values()
        for name, query in (
            {table.name: f"FROM stored.{table.name}" for table in asset.tables}
            if asset.views is None
            else asset.views
        ).items()
    },
    {
        table.name: Source(asset.name, table, asset.scope == "mixture", asset.optional)
        for asset in ASSETS.values()
        for table in asset.tables
    },
)


def step_of(context: Context, node: Node) -> Step:
    """A step that reads the drops, or is tied to a fitted model, may change during a run."""
    asset = ASSETS[node.asset]
    if asset.frozen or not asset.deps:
        return asset.step(context, node.partition)
    return context.once(asset.step, node.partition if asset.scope == "mixture" else "")


def deps_of(context: Context, node: Node) -> list[str]:
    asset = ASSETS[node.asset]
    conditions = {dep: holds(context, node.partition) for dep, holds in asset.only_if.items()}
    return [dep for dep in asset.deps if conditions.get(dep, True)]


def main_nodes(context: Context) -> list[Node]:
    """A node for each distinct step of the assets that are not optional."""
    return [
        Node(name, partition)
        for name in EVERYTHING
        for partition in (
            context.partitions("mixture") if ASSETS[name].scope == "mixture" else [""]
        )
    ]


def in_use(context: Context) -> set[str]:
    """The assets that `run` builds under these settings."""
    return {*EVERYTHING, *(dep for node in main_nodes(context) for dep in deps_of(context, node))}


def until(name: str | None) -> tuple[str, ...]:
    """The asset, and those that it always needs. Without a name, all that are not optional."""
    if not name:
        return EVERYTHING
    if name not in ASSETS:
        raise SettingsError(f"There is no asset {name}. These are all: {', '.join(ASSETS)}.")
    needed = {name}
    for asset in reversed(ASSETS.values()):
        if asset.name in needed:
            needed.update(dep for dep in asset.deps if dep in EVERYTHING)
    return tuple(other for other in ASSETS if other in needed)


def to_refit(names: Collection[str]) -> tuple[str, ...]:
    """The named frozen models and those that follow from them, or all if none is named."""
    if unknown := set(names) - set(FROZEN):
        raise SettingsError(
            f"{min(unknown)} is not a frozen model. These are all: {', '.join(FROZEN)}."
        )
    reached = set(names or FROZEN)
    for asset in ASSETS.values():
        if reached & set(asset.deps):
            reached.add(asset.name)
    return tuple(name for name in FROZEN if name in reached)
