"""A small file or folder of texts that a setting names, in any input format."""

from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from heapq import nsmallest
from pathlib import Path
from typing import NamedTuple, Self

from io_managers.digests import digest, key_of
from io_managers.errors import MillError, SettingsError
from io_managers.store import Store
from resources.drops.checksums import checksums
from resources.drops.listing import SourceFile, find_drops
from resources.drops.readers import InputSettings, Reject, Row, read_rows
from resources.drops.readers.sniffing import is_markup
from resources.progress import log

MOST_BYTES = 1 << 30


def files_at(
    setting: str, path: str, store: Store, form: InputSettings
) -> tuple[list[SourceFile], list[str]]:
    """The files that can be read, and the names of the others."""
    if not (Path(path).is_absolute() and Path(path).exists()):  # Settings locate it.
        raise SettingsError(f"Setting {setting}: {path} does not exist.")
    drops = find_drops(path, store.root, form)
    for error in (error for drop in drops for error in drop.errors):
        raise SettingsError(f"Setting {setting}: {path}: {error}")
    if not (files := [file for drop in drops for file in drop.files]):
        raise SettingsError(f"Setting {setting}: {path} has no file of a known format.")
    return files, [name for drop in drops for name in drop.unread]


class Sample(NamedTuple):
    """`identity` is a hash of the files' content. `form` is how the drops are read."""

    setting: str
    files: tuple[SourceFile, ...]
    form: InputSettings
    identity: str

    @classmethod
    def at(cls, setting: str, path: str, store: Store, form: InputSettings) -> Self:
        """Refuses files that hold no text."""
        files = [
            SourceFile(file.path, str(file.path), file.size, file.stamp)
            for file in files_at(setting, path, store, form)[0]
        ]
        if sum(file.size for file in files) > MOST_BYTES:
            raise SettingsError(f"Setting {setting}: {path} is over 1 GiB. A sample of it will do.")
        contents = sorted(checksums(store, f"samples/{key_of(path)}", files).values())
        sample = cls(setting, tuple(files), form, key_of(contents))
        _check_start(sample)
        return sample

    def texts(self, most: int) -> list[str]:
        """The distinct texts, or so many of them as their hashes choose."""
        kept, rejects = list[str](), list[Reject]()
        for file in self.files:
            for row in self.rows(file):
                if isinstance(row, Reject):
                    rejects.append(row)
                else:
                    kept.append(row.text)
                kept = _chosen(kept, most) if len(kept) > 2 * most else kept
        if rejects:
            log.warning(
                f"{self.setting}: {len(rejects):,} of its rows are left out, such as row "
                f"{rejects[0].number}: {rejects[0].reason}."
            )
        return _chosen(kept, most)

    def rows(self, file: SourceFile) -> Iterator[Row | Reject]:
        """A file need not call its text what the drops call theirs, nor hold HTML if they do."""
        form = self.form.model_copy(update={"id_column": None})
        try:
            if form.text_column and not _first_text(file, form):
                form = form.model_copy(update={"text_column": None})
            plain = form.model_copy(update={"html": False})
            if form.html and (text := _first_text(file, plain)) and not is_markup(text):
                form = plain
            yield from read_rows(file.path, form)
        except MillError as error:
            raise SettingsError(f"Setting {self.setting}: {file.name}: {error}") from error


def _chosen(texts: list[str], most: int) -> list[str]:
    return nsmallest(most, set(texts), key=lambda text: digest(text.encode()))


def _first_text(file: SourceFile, form: InputSettings) -> str | None:
    with suppress(MillError):
        return next((row.text for row in read_rows(file.path, form) if isinstance(row, Row)), None)
    return None


@lru_cache
def _check_start(sample: Sample) -> None:
    if not any(isinstance(row, Row) for file in sample.files for row in sample.rows(file)):
        raise SettingsError(f"Setting {sample.setting}: {sample.files[0].name} holds no text.")
