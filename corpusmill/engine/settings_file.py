"""Reads and updates the store's corpusmill.toml, keeping the user's comments."""

import difflib
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatch
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import tomlkit
from pydantic import ValidationError
from pydantic.fields import FieldInfo
from tomlkit.exceptions import TOMLKitError

from corpusmill.engine.settings import PATHS, Settings
from hermes_assets.sampler.settings import MixtureSettings
from io_managers.errors import SettingsError
from io_managers.store import Store
from resources.drops.remote import checked_url, is_url
from resources.section import Section

FILE = "corpusmill.toml"

Key = tuple[str, ...]
Changes = dict[Key, Any]
"""New values by key. None unsets a key, or removes a mixture."""


def load(store: Store) -> Settings:
    if not (store.root / FILE).exists():
        raise SettingsError(
            f"There is no store at {store.root}. Start one with `corpusmill run DROPS`, or name "
            "another with --store."
        )
    return _validate(_read(store.root / FILE).unwrap(), store.root)


def update(
    store: Store, drops: str | None, config: Path | None, assignments: Sequence[str]
) -> tuple[Settings, str]:
    """The settings after these changes, and the text of their file. Nothing is written."""
    changes = _located(dict(_flatten(_read(config).unwrap())), config.parent) if config else {}
    configured: dict[str, Any] = {
        key[1]: {} for key in changes if key[0] == "mixtures" and len(key) > 1
    }
    assigned = _located(dict(map(_parse, assignments)), Path())
    if drops:
        changes |= _located({("drops",): drops}, Path())
    changes |= assigned
    if (store.root / FILE).exists():
        document = _read(store.root / FILE)
        _refuse_other_corpus(store, document, None if ("drops",) in assigned else changes)
    else:
        document = tomlkit.document()
        document["mixtures"] = configured or {"default": {}}
    known = set(document.get("mixtures", ())) if (store.root / FILE).exists() else None
    _apply(document, changes)
    settings = _validate(document.unwrap(), store.root)
    if known is None:
        return settings, tomlkit.dumps(_commented(settings, tomlkit.document()))
    for name in set(document.get("mixtures", ())) - known:
        document["mixtures"][name] = _commented(settings.mixtures[name], tomlkit.table())
    return settings, tomlkit.dumps(document)


def save(store: Store, text: str) -> None:
    store.create()
    path = store.root / FILE
    if not path.exists() or path.read_bytes() != text.encode():
        store.put(FILE, text.encode())


def _read(path: Path) -> tomlkit.TOMLDocument:
    try:
        return tomlkit.parse(path.read_text("utf-8-sig"))
    except (OSError, UnicodeError, TOMLKitError) as error:
        raise SettingsError(f"Cannot read {path} as TOML: {error}") from error


def _parse(assignment: str) -> tuple[Key, Any]:
    key, equals, text = assignment.partition("=")
    if not equals:
        raise SettingsError(f"--set takes KEY=VALUE, not {assignment!r}.")
    try:
        value = tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        value = text or None
    is_path = key.strip() == "drops" and not isinstance(value, str | None)  # such as 2024-05-01
    return tuple(key.strip().split(".")), text if is_path else value


def _flatten(table: Mapping[str, Any], above: Key = ()) -> Iterator[tuple[Key, Any]]:
    for name, value in table.items():
        if isinstance(value, dict) and value:
            yield from _flatten(value, (*above, name))
        else:
            yield (*above, name), value


def _located(changes: Changes, base: Path) -> Changes:
    """Makes paths absolute. A relative one starts from the file or the shell that gave it."""
    located = dict(changes)
    for key, value in changes.items():
        if key == ("drops",) and isinstance(value, str) and is_url(value):
            located[key] = checked_url(value)
        elif isinstance(value, str) and any(fnmatch(".".join(key), pattern) for pattern in PATHS):
            path = base / Path(value).expanduser()
            if key == ("drops",) or (value and path.exists()):
                located[key] = str(path.resolve())
    return located


def _refuse_other_corpus(
    store: Store, document: Mapping[str, Any], changes: Changes | None
) -> None:
    given, saved = (changes or {}).get(("drops",)), document.get("drops")
    if given and saved and _located({("drops",): saved}, store.root)["drops",] != given:
        raise SettingsError(
            f"The store {store.root} holds the corpus in {saved}. For another corpus, name "
            f"another --store. If this one has moved, say --set drops={given}"
        )


def _apply(document: Any, changes: Changes) -> None:
    for (*tables, name), value in changes.items():
        table = document
        for part in tables:
            table = table.setdefault(part, {})
            if not isinstance(table, Mapping):
                raise SettingsError(f"{part} is a setting, not a table of settings.")
        if value is not None:
            if value != {} or name not in table:
                table[name] = value
        elif name in table:
            del table[name]
        elif (key := ".".join([*tables, name])) not in valid_keys(tables):
            raise SettingsError(_unknown([*tables, name], key))


def _validate(values: dict[str, Any], base: Path) -> Settings:
    _apply(values, _located(dict(_flatten(values)), base))
    try:
        return Settings.model_validate(values)
    except ValidationError as error:
        problem = error.errors()[-1]
        location = [str(part) for part in problem["loc"] if "[" not in str(part)]
        if problem["type"] == "extra_forbidden":
            inner = problem["input"] if isinstance(problem["input"], dict) else {}
            key = ".".join([*location, *list(inner)[:1]])
            raise SettingsError(_unknown(location, key)) from error
        if location[-1:] == ["constrained-int"]:
            location, problem["msg"] = location[:-1], 'Input should be "auto" or at least 1'
        message = problem["msg"].removeprefix("Value error, ")
        given = problem["input"]  # A URL may hold a password.
        value = "" if isinstance(given, dict) or "://" in str(given) else f" = {given!r}"
        raise SettingsError(f"Setting {'.'.join(location)}{value}: {message}.") from error


def valid_keys(location: Sequence[str]) -> list[str]:
    name = location[1] if len(location) > 1 and location[0] == "mixtures" else "default"
    defaults = Settings().model_dump() | {"mixtures": {name: MixtureSettings().model_dump()}}
    return [".".join(key) for key, _ in _flatten(defaults)]


def _unknown(location: Sequence[str], key: str) -> str:
    valid = valid_keys(location)
    same_name = [other for other in valid if other.split(".")[-1] == key.split(".")[-1]]
    (nearest,) = difflib.get_close_matches(key, same_name or valid, 1, 0)
    return f"Unknown setting {key}. The nearest is {nearest}."


def _commented(section: Section, table: Any) -> Any:
    """Fills a TOML table with every setting of the section, each with its description."""
    for name, field in type(section).model_fields.items():
        value = getattr(section, name)
        if isinstance(value, Section):
            table[name] = _commented(value, tomlkit.table())
        elif isinstance(value, dict):
            table[name] = tomlkit.table(is_super_table=bool(value))
            for inner, part in value.items():
                table[name][inner] = _commented(part, tomlkit.table())
        elif value is None:
            table.add(tomlkit.comment(f"{name} =  # {describe(field)}"))
        else:
            table[name] = tomlkit.item(value).comment(describe(field))
    return table


def describe(field: FieldInfo) -> str:
    choices = get_args(field.annotation) if get_origin(field.annotation) is Literal else ()
    return ": ".join(filter(None, [field.description, " | ".join(map(str, choices))]))
