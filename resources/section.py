"""How settings are declared."""

import os
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Generic, TypeVar

from pydantic import BaseModel, ConfigDict

from io_managers.records import Recipe

Value = TypeVar("Value")


class Section(BaseModel):
    """One table of corpusmill.toml. `corpusmill settings` prints each field's description."""

    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True
    )

    def deciding(self, *always: str, without: Collection[str] = ()) -> Recipe:
        """Its part of a recipe: the fields named, and any other that is not at its default.

        So a new field changes no stored key until a user sets it. Before a field's default is
        changed, it has to be named.
        """
        changed = self.model_dump(exclude=set(without), exclude_defaults=True)
        return self.model_dump(include={*always, *changed})


@dataclass(frozen=True)
class Setting(Generic[Value]):
    """An entry at the top of corpusmill.toml, mostly a table. `context[setting]` is its value."""

    name: str
    default: Value
    description: str = ""
    annotation: Any = None


def existing_path(value: str, base: Path) -> str:
    """A link to a file keeps its name, which tells its format. The hub's cache has such links."""
    path = base / os.path.expanduser(value)  # Path's own raises for an unknown user.
    if not (value and path.exists()):
        return value
    return str(path.parent.resolve() / path.name if path.is_file() else path.resolve())


@dataclass(frozen=True)
class Located:
    """Marks a setting that may hold a path. `locate` makes it absolute, starting from a folder."""

    locate: Callable[[str, Path], str] = existing_path


MaybePath = Annotated[str, Located()]
