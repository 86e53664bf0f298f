"""The model of all settings, gathered from the assets' declarations."""

from collections.abc import Iterator, Sequence
from typing import Any, get_args, get_origin

from pydantic import Field, PositiveInt, create_model

from corpusmill.engine.graph import ASSETS
from resources.section import Located, Section, Setting
from resources.steps.context import COMPUTE, DROPS, MIXTURE_NAMES, TOKENIZER


class AutomationSettings(Section):
    schedule: str | None = Field(
        None, description='cron, in UTC, for a run with exports, such as "0 3 * * *"'
    )
    auto_export: bool = Field(False, description="whether the sensor writes exports too")
    settle_seconds: float = Field(
        60, ge=0, description="a drop without _SUCCESS waits until it is unchanged for this long"
    )
    max_attempts: PositiveInt = Field(3, description="unattended tries of work that keeps failing")


AUTOMATION = Setting("automation", AutomationSettings())


def _model() -> type[Section]:
    """The mixtures come first of the tables, since users change them most."""
    declared = [setting for asset in ASSETS.values() for setting in asset.settings]
    declared.sort(key=lambda setting: setting.name != MIXTURE_NAMES.name)
    every: list[Setting[Any]] = [DROPS, TOKENIZER, *declared, COMPUTE, AUTOMATION]
    fields: dict[str, Any] = {
        one.name: (
            one.annotation or type(one.default),
            Field(one.default, description=one.description),
        )
        for one in every
    }
    return create_model("Settings", __base__=Section, **fields)


Settings = _model()


def locator(key: Sequence[str]) -> Located | None:
    """How the setting's path is made absolute, if it may hold one."""
    kind: Any = Settings
    for name in key:
        if get_origin(kind) is dict:
            kind = get_args(kind)[1]
        elif field := getattr(kind, "model_fields", {}).get(name):
            kind = field.rebuild_annotation()
        else:
            return None
    return None if get_origin(kind) is dict else next(_marks(kind), None)


def _marks(annotation: object) -> Iterator[Located]:
    for part in get_args(annotation):
        yield from [part] if isinstance(part, Located) else _marks(part)
