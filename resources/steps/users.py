"""A user's own function over texts, named in the settings as FILE:FUNCTION.

Planning only reads the file. Its very bytes travel with the work, so a worker needs no copy of it,
and runs what the key stands for.
"""

import ast
import symtable
import sys
import traceback
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Annotated, Any, NamedTuple

import polars as pl
from pydantic import AfterValidator, StringConstraints

from io_managers.digests import digest
from io_managers.errors import MillError, SettingsError, first_line
from resources.privacy.masks import EVERY_KIND
from resources.section import Located, existing_path

Name = Annotated[str, StringConstraints(pattern=r"^[A-Za-z][A-Za-z0-9_]{0,63}$")]


def _locate(value: str, base: Path) -> str:
    file, colon, function = value.rpartition(":")
    return existing_path(file, base) + colon + function


def _is_a_reference(value: str) -> str:
    file, _, function = value.rpartition(":")
    if not (file and function.isidentifier()):
        raise ValueError('it must name a file and a function in it, such as "steps.py:my_step"')
    return value


Reference = Annotated[str, AfterValidator(_is_a_reference), Located(_locate)]


class UsersFunction(NamedTuple):
    """`role` says what it is in the settings, such as `editors.no_adverts`."""

    role: str
    file: Path
    function: str
    source: bytes

    @property
    def identity(self) -> str:
        return f"{self.function}@{digest(self.source).hex()}"

    def __str__(self) -> str:
        return f"{self.role} ({self.file.name}:{self.function})"

    def apply(
        self, doc_ids: Sequence[str], texts: Sequence[str], read: Callable[[Any], Any]
    ) -> list[Any]:
        """One result for each text. `read` gives a result's value, or raises ValueError."""
        results = self._try(texts) if texts else []
        if isinstance(results, str):
            raise MillError(self._blame(doc_ids, texts, results))
        for place, (doc_id, result) in enumerate(zip(doc_ids, results, strict=True)):
            try:
                results[place] = read(result)
            except ValueError as error:
                why = EVERY_KIND.text(str(error))
                raise MillError(f"{self} failed on document {doc_id}: {why}") from None
        return results

    def _try(self, texts: Sequence[str]) -> list[Any] | str:
        """The results, or what went wrong. An exception's text is on a line of its own, since it
        may quote the document."""
        function = _imported(self)
        try:
            results = function(list(texts))
            if isinstance(results, str | bytes | Mapping | set) or not hasattr(results, "__iter__"):
                return f"it returned {type(results).__name__}, and not a list."
            results = list(results)
        except (Exception, SystemExit) as error:
            return _describe(error, self.file, texts)
        if len(results) != len(texts):
            return f"it returned {len(results):,} results for {len(texts):,} texts."
        return list(results)

    def _blame(self, doc_ids: Sequence[str], texts: Sequence[str], fault: str) -> str:
        """Halves the texts for as long as one half still fails."""
        start, end = 0, len(texts)
        while end - start > 1:
            middle = (start + end) // 2
            for half in ((start, middle), (middle, end)):
                if isinstance(own := self._try(texts[slice(*half)]), str):
                    start, end = half
                    break
            else:
                return f"{self} failed: {fault}"
            fault = own if own.startswith("it raised") else fault
        return f"{self} failed on document {doc_ids[start]}: {fault}"


def storable(text: str) -> str:
    try:
        return text.encode().decode()
    except UnicodeError:
        raise ValueError("it gave a text with a lone surrogate, which UTF-8 cannot hold.") from None


def find_functions(table: str, references: Mapping[str, str]) -> dict[str, UsersFunction]:
    """Refuses what can be seen to be wrong without running the file."""
    found = {}
    for name, reference in references.items():
        role, (file, _, function) = f"{table}.{name}", reference.rpartition(":")
        try:
            if not (Path(file).is_absolute() and Path(file).exists()):  # Settings locate it.
                raise SettingsError(f"Setting {role}: {file} does not exist.")
            tree = ast.parse(source := Path(file).read_bytes(), file)
            names = symtable.symtable(ast.unparse(tree), file, "exec").get_identifiers()
        except (OSError, SyntaxError) as error:
            raise SettingsError(f"Setting {role}: cannot read {file}: {error}") from error
        if function not in names and b"import *" not in source:
            raise SettingsError(f"Setting {role}: {file} defines no {function}.")
        found[name] = UsersFunction(role, Path(file), function, source)
    return found


def _imported(own: UsersFunction) -> Callable[[list[str]], Any]:
    try:
        function: Callable[[list[str]], Any] = getattr(_module(own.file, own.source), own.function)
    except (Exception, SystemExit) as error:
        raise MillError(f"{own} cannot be imported: {_describe(error, own.file)}") from None
    return function


@cache
def _module(file: Path, source: bytes) -> ModuleType:
    """Runs the file once in each process. It can import the modules that lie beside it."""
    module = ModuleType(f"corpusmill_steps_{digest(bytes(file) + source).hex()}")
    module.__file__, sys.modules[module.__name__] = str(file), module
    if str(file.parent) not in sys.path:
        sys.path.append(str(file.parent))
    exec(compile(source, file, "exec"), vars(module))
    return module


def _describe(error: BaseException, file: Path, texts: Sequence[str] = ()) -> str:
    """A message may quote a text in part, as Python's own do, and so cut a value in two."""
    frames = traceback.extract_tb(error.__traceback__)
    lines = [f" at line {frame.lineno}" for frame in frames if frame.filename == str(file)]
    suspects = EVERY_KIND.suspects(pl.Series(texts, dtype=pl.String))
    message = EVERY_KIND.text(first_line(error), "\n".join(texts[row] for row in suspects))
    return f"it raised {type(error).__name__}{''.join(lines[-1:])}.\n  {message[:300]}"
