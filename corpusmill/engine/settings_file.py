"""Reads and updates the store's corpusmill.toml, which holds what the user set, with comments."""

import difflib
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import Any

import tomlkit
from pydantic import ValidationError
from tomlkit.exceptions import TOMLKitError

from corpusmill.engine.settings import Settings, locator
from hermes_assets.sampler.settings import PartSettings
from io_managers.errors import SettingsError
from io_managers.store import Store
from resources.section import Section

FILE = "corpusmill.toml"
HEADER = "What is set for this store. `corpusmill settings` lists every setting, with its meaning."

Key = tuple[str, ...]
Changes = dict[Key, Any]
"""New values by key. None unsets a key, or removes a mixture."""


def load(store: Store) -> Section:
    if not (store.root / FILE).exists():
        raise SettingsError(
            f"There is no store at {store.root}. Start one with `corpusmill run DROPS`, or name "
            "another with --store."
        )
    return _validate(_read(store.root / FILE).unwrap(), store.root)


def update(
    store: Store, drops: str | None, config: Path | None, assigned: Mapping[str, Any]
) -> tuple[Section, str]:
    """The settings after these changes, and the text of their file. Nothing is written.

    A key of `assigned` is a dotted path, and its value may be a table.
    """
    changes = _located(_changes(_read(config).unwrap()), config.parent) if config else {}
    configured = dict.fromkeys(key[1] for key in changes if key[0] == "mixtures" and len(key) > 1)
    if drops:
        changes |= _located({("drops",): drops}, Path())
    for name, value in assigned.items():
        *above, last = name.split(".")
        changes |= _located(_changes({last: value}, tuple(above)), Path())
    changes = {key: _as_toml(key, value) for key, value in changes.items()}
    if (store.root / FILE).exists():
        document = _read(store.root / FILE)
        _refuse_other_corpus(store, document, None if "drops" in assigned else changes)
    else:
        (document := tomlkit.document()).add(tomlkit.comment(HEADER))
        for name in ("drops", "tokenizer"):  # Above the tables, without a gap.
            _apply(document, {key: v for key, v in changes.items() if key == (name,) and v})
        document["mixtures"] = {name: {} for name in configured or ["default"]}
    if "mixtures" not in document and any(key[0] == "mixtures" for key in changes):
        document["mixtures"] = {"default": {}}
    return _edited(tomlkit.dumps(document), changes, store.root)


def _edited(text: str, changes: Changes, base: Path) -> tuple[Section, str]:
    """Among dotted keys, a new table's header would capture the keys below it, so it is inline."""
    _apply(values := tomlkit.parse(text).unwrap(), changes)
    settings = _validate(values, base)
    for new_table in (dict, tomlkit.inline_table):
        with suppress(SettingsError, TOMLKitError):
            _apply(document := tomlkit.parse(text), changes, new_table)
            if document.get("mixtures") == {}:  # Without its header, the default would come back.
                document["mixtures"] = tomlkit.table(is_super_table=False)
            edited = tomlkit.dumps(document)
            if _validate(tomlkit.parse(edited).unwrap(), base) == settings:
                return settings, edited
    raise SettingsError(f"The layout of {base / FILE} does not allow this change. Edit the file.")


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


def _changes(table: Mapping[str, Any], above: Key = ()) -> Changes:
    """A mixture's table of parts or of topics, if it is given whole, replaces the last one."""
    changes: Changes = {}
    for key, value in _flatten(table, above):
        if key[0] == "mixtures" and key[2:3] in (("parts",), ("topics",)) and len(above) < 3:
            changes.setdefault(key[:3], None)
            if len(key) == 3 and value == {}:
                continue
        changes[key] = value
    return changes


def _flatten(table: Mapping[str, Any], above: Key = ()) -> Iterator[tuple[Key, Any]]:
    for name, value in table.items():
        if isinstance(value, dict) and value:
            yield from _flatten(value, (*above, name))
        else:
            yield (*above, name), _plain(value)


def _plain(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _as_toml(key: Key, value: Any) -> Any:
    try:
        return None if value is None else tomlkit.item(value).unwrap()
    except TypeError as error:
        raise SettingsError(f"Setting {'.'.join(key)}: TOML cannot hold {value!r}.") from error


def _located(changes: Changes, base: Path) -> Changes:
    """Makes paths absolute. A relative one starts from the file or the shell that gave it."""

    def locate(key: Key, value: Any) -> Any:
        if isinstance(value, list):
            return [locate(key, part) for part in value]
        return (
            mark.locate(value, base) if isinstance(value, str) and (mark := locator(key)) else value
        )

    return {key: locate(key, value) for key, value in changes.items()}


def _refuse_other_corpus(
    store: Store, document: Mapping[str, Any], changes: Changes | None
) -> None:
    given, saved = (changes or {}).get(("drops",)), document.get("drops")
    if given and saved and _located({("drops",): saved}, store.root)["drops",] != given:
        raise SettingsError(
            f"The store {store.root} holds the corpus in {saved}. For another corpus, name "
            f"another --store. If this one has moved, say --set drops={given}"
        )


def _apply(document: Any, changes: Changes, new_table: Callable[[], Any] = dict) -> None:
    for (*tables, name), value in changes.items():
        table = document
        for depth, part in enumerate(tables):
            if part not in table and value is not None:
                table[part] = new_table()
                table = reduce(getitem, tables[:depth], document)  # tomlkit's view may be stale.
            table = table.get(part, {})
            if not isinstance(table, Mapping):
                raise SettingsError(f"{part} is a setting, not a table of settings.")
        if value is not None:
            if value != {} or name not in table:
                table[name] = value if value != {} else new_table()
        elif name in table:
            del table[name]
        elif (key := ".".join([*tables, name])) not in valid_keys(tables):
            raise SettingsError(_unknown([*tables, name], key))


def _validate(values: dict[str, Any], base: Path) -> Section:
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
    defaults = Settings().model_dump()
    defaults["mixtures"] = {name: defaults["mixtures"]["default"]}
    if tuple(location[2:3]) == ("parts",) and len(location) > 3:
        defaults["mixtures"][name]["parts"] = {
            location[3]: dict.fromkeys(PartSettings.model_fields)
        }
    return [".".join(key) for key, _ in _flatten(defaults)]


def _unknown(location: Sequence[str], key: str) -> str:
    valid = valid_keys(location)
    same_name = [other for other in valid if other.split(".")[-1] == key.split(".")[-1]]
    (nearest,) = difflib.get_close_matches(key, same_name or valid, 1, 0)
    return f"Unknown setting {key}. The nearest is {nearest}."
