"""A folder whose files appear whole or not at all.

A record is two lines of JSON: its value, and the checksum of that line. Those that cannot be
derived again have a twin under records-backup/, and the first whole one of the two is read.
"""

import os
import uuid
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import TypeVar

from pydantic import BaseModel

from io_managers.digests import checksum, digest
from io_managers.errors import MillError

BACKUP = "records-backup"
TWINNED = ("format.json", "models/*.json", "versions/*.json", "published/*/*.json")

Record = TypeVar("Record", bound=BaseModel)


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def seal(folder: Path) -> dict[str, str]:
    """Syncs a finished folder, ready for `move_in`. Gives its files' checksums by relative path."""
    for path in (paths := sorted(folder.rglob("*"))):
        sync(path)
    return {path.relative_to(folder).as_posix(): checksum(path) for path in paths if path.is_file()}


def copies(path: str) -> list[str]:
    twinned = any(PurePosixPath(path).match(pattern) for pattern in TWINNED)
    return [path, f"{BACKUP}/{path}"] if twinned else [path]


def _signed(line: bytes) -> bytes:
    return b'%s\n"%s"\n' % (line, digest(line).hex().encode())


@dataclass(frozen=True)
class Folder:
    root: Path

    def scratch(self) -> Path:
        """A new name under tmp/, from which a rename into the folder is atomic."""
        (self.root / "tmp").mkdir(parents=True, exist_ok=True)
        return self.root / "tmp" / f"_{uuid.uuid4().hex}"

    def move_in(self, scratch: Path, path: str) -> None:
        target = self.root / path
        target.parent.mkdir(parents=True, exist_ok=True)
        sync(scratch)
        scratch.replace(target)
        sync(target.parent)

    def put(self, path: str, data: bytes) -> None:
        scratch = self.scratch()
        try:
            scratch.write_bytes(data)
            self.move_in(scratch, path)
        finally:
            scratch.unlink(missing_ok=True)

    def put_record(self, path: str, record: BaseModel) -> None:
        for copy in copies(path):
            self.put(copy, _signed(record.model_dump_json().encode()))

    def get(self, path: str, kind: type[Record]) -> Record | None:
        """A damaged record without a twin counts as absent: its work is done again."""
        for copy in (both := copies(path)):
            if line := self.whole_record(copy):
                return kind.model_validate_json(line)
        # A copy that has appeared since the first look is a writer's, and no damage.
        if len(both) > 1 and any(self._read(c) and not self.whole_record(c) for c in both):
            raise MillError(f"{self.root / path} is damaged, and so is its copy in {BACKUP}.")
        return None

    def whole_record(self, path: str) -> bytes | None:
        data = self._read(path)
        line = data.partition(b"\n")[0]
        return line if data == _signed(line) else None

    def _read(self, path: str) -> bytes:
        try:
            return (self.root / path).read_bytes()
        except FileNotFoundError:
            return b""

    def remove_record(self, path: str) -> None:
        for copy in reversed(copies(path)):
            (self.root / copy).unlink(missing_ok=True)

    def records(self, pattern: str) -> list[str]:
        """The paths of the records of which a copy exists."""
        roots = (self.root, self.root / BACKUP)
        return sorted({p.relative_to(r).as_posix() for r in roots for p in r.glob(pattern)})

    def restore_twins(self) -> None:
        for path in (path for pattern in TWINNED for path in self.records(pattern)):
            for copy, other in (both := copies(path)), both[::-1]:
                if not (self.root / copy).exists() and (line := self.whole_record(other)):
                    self.put(copy, _signed(line))
