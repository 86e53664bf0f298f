"""The asset graph, in an order in which each asset follows all that it reads."""

from collections.abc import Collection

from corpusmill.report.asset import REPORT
from hermes_assets.assets import ASSETS as HERMES
from io_managers.errors import SettingsError
from ultrax_assets.assets import ASSETS as ULTRAX
from ultrax_assets.construction.assets import ASSETS as CONSTRUCTION

ASSETS = {asset.name: asset for asset in (*ULTRAX, *HERMES, REPORT, *CONSTRUCTION)}
FROZEN = tuple(name for name, asset in ASSETS.items() if asset.frozen)
EVERYTHING = tuple(name for name, asset in ASSETS.items() if not asset.optional)


def until(name: str) -> tuple[str, ...]:
    """The asset, and those that it always needs."""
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
