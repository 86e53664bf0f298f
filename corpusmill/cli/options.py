"""The options that several commands share."""

import tomllib
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from io_managers.errors import SettingsError

if TYPE_CHECKING:
    from corpusmill.mill import Mill

STORE = Path("store")
StoreOption = Annotated[
    Path, typer.Option("--store", envvar="CORPUSMILL_STORE", metavar="DIR", help="The store.")
]
Drops = Annotated[
    str | None, typer.Argument(help="A file, a folder of drops or a URL. The store remembers it.")
]
Config = Annotated[Path | None, typer.Option(metavar="FILE", help="A TOML file of settings.")]
Assignments = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change a setting for good.")
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON, for scripts.")]


def mill_at(store: Path) -> "Mill":
    from corpusmill.mill import Mill

    return Mill(store)


def parsed(assignments: list[str] | None) -> dict[str, Any]:
    """A value is TOML, or else text. An empty one unsets its key."""
    return dict(map(_parse, assignments or []))


def _parse(assignment: str) -> tuple[str, Any]:
    key, equals, text = assignment.partition("=")
    if not equals:
        raise SettingsError(f"--set takes KEY=VALUE, not {assignment!r}.")
    try:
        value = tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        value = text or None
    is_path = key.strip() == "drops" and not isinstance(value, str | None)  # such as 2024-05-01
    return key.strip(), text if is_path else value
