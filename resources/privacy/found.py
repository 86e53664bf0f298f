"""What the detectors share."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, TypeVar

from io_managers.digests import digest

Option = TypeVar("Option")


class Found(NamedTuple):
    """`text[start:end]` is a value, and becomes `dummy`."""

    start: int
    end: int
    dummy: str


class Detector(NamedTuple):
    """`find` takes linear time, and finds none of its own dummies.

    `hint` is a pattern for Polars that matches every text in which `find` finds something. It
    spares most texts the far slower search in Python.
    """

    hint: str
    find: Callable[[str], Iterable[Found]]


def before(text: str, place: int, most: int) -> str:
    """What precedes a place in its line, up to `most` characters."""
    return text[max(0, place - most) : place].rpartition("\n")[2]


def pick(options: Sequence[Option], value: str) -> Option:
    """The same for the same value. The options are so few that the choice names no value."""
    return options[int.from_bytes(digest(value.encode(errors="replace"))) % len(options)]
