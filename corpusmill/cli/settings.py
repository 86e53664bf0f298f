"""What `settings` prints: TOML, with each setting's meaning as a comment."""

from typing import Any, Literal, get_args, get_origin

import tomlkit
from pydantic.fields import FieldInfo

from corpusmill.cli.terminal import say
from corpusmill.engine import opening, settings_file
from corpusmill.engine.settings import Settings
from hermes_assets.sampler.settings import PartSettings
from io_managers.errors import SettingsError
from io_managers.store import Store
from resources.section import Section


def print_settings(store: Store, only: str | None) -> None:
    """Where there is no store yet, they are the defaults."""
    if only and only not in Settings.model_fields:
        names = ", ".join(Settings.model_fields)
        raise SettingsError(f"There is no table {only}. These are all: {names}.")
    exists = (store.root / settings_file.FILE).exists()
    settings = opening.existing(store).settings if exists else Settings()
    say(tomlkit.dumps(_commented(settings, tomlkit.document(), only)).strip())


def _commented(section: Section, table: Any, only: str | None = None) -> Any:
    """Of a part, only what it does not inherit."""
    fields = type(section).model_fields
    is_table = {name: isinstance(value, Section | dict) for name, value in section}
    for name in sorted(fields, key=is_table.__getitem__):
        value, field = getattr(section, name), fields[name]
        is_inherited = isinstance(section, PartSettings) and name not in section.model_fields_set
        if only not in (None, name) or is_inherited:
            continue
        if isinstance(value, Section):
            table[name] = _commented(value, tomlkit.table())
        elif isinstance(value, dict):
            table[name] = tomlkit.table(is_super_table=False).comment(_describe(field))
            for inner, part in value.items():
                is_section = isinstance(part, Section)
                table[name][inner] = _commented(part, tomlkit.table()) if is_section else part
        elif value is None:
            table.add(tomlkit.comment(f"{name} =  # {_describe(field)}"))
        else:
            table[name] = tomlkit.item(value).comment(_describe(field))
    return table


def _describe(field: FieldInfo) -> str:
    choices = get_args(field.annotation) if get_origin(field.annotation) is Literal else ()
    return ": ".join(filter(None, [field.description, " | ".join(map(str, choices))]))
