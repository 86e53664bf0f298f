"""Tells a source tree, whose data files are fixtures, from a data set, whose scripts are tools.

In doubt it is a data set: a data file that is read by mistake fails with a message, and one that
is passed over by mistake is missing from the corpus.
"""

import posixpath
import re
from collections.abc import Collection, Iterator, Mapping
from itertools import islice
from typing import Protocol

from io_managers.errors import MillError
from resources.drops.readers import (
    InputSettings,
    Row,
    is_one_document,
    is_page,
    is_readable,
    is_source_code,
    read_rows,
)
from resources.drops.readers.source import Source

PASSED_OVER = re.compile(
    r"_SUCCESS|readme(\.(md|txt|rst))?|.*\.(md5|sha\d+|crc)(sum)?(\.txt)?"
    r"|(md5|sha\d+|check)sums?(\.txt)?",
    re.IGNORECASE | re.DOTALL,
)
NOT_CORPUS = re.compile(
    r"(dataset_infos?|dataset_dict|state|package(-lock)?|composer|config|[jt]sconfig(\.\w+)?)\.json"
    r"|LICENSE\.(txt|md)"
)
MANIFEST = re.compile(
    r"package\.json|[jt]sconfig\.json|composer\.json|deno\.json|pyproject\.toml|setup\.(py|cfg)"
    r"|__init__\.py|Cargo\.toml|go\.mod|pom\.xml|build\.(gradle(\.kts)?|sbt|zig)|CMakeLists\.txt"
    r"|meson\.build|configure\.ac|Gemfile|Package\.swift|mix\.exs|pubspec\.yaml|Makefile\.PL"
    r"|.*\.(sln|csproj|gemspec|cabal)"
)
INSTALLED = re.compile(r"(.*?/)??(node_modules|bower_components|site-packages|__pycache__)/")
FIXTURES = re.compile(r"(^|/)(_*(tests|fixtures?|mocks|snapshots)_*|test[-_]?data)/", re.IGNORECASE)
MAY_BE_ANYTHING = re.compile(r"(?!(.*/)?train\.).*\.(json|csv|tsv)(\.gz)?", re.IGNORECASE)
TOOLS = re.compile(r"scripts?|tools|utils|bin|src|data|examples|eval(uation)?|(pre)?processing")

_EXAMPLES = re.compile(r"(^|/)(test|specs?|examples?|samples?|benchmarks?)/", re.IGNORECASE)
_REQUIREMENTS = re.compile(r"(^|/)(requirements|constraints)[\w.-]*\.txt$")
_DATA_FOLDER = re.compile(r"data|datasets?|corpus", re.IGNORECASE)
_MOST_OPENED, _MANY_FILES = 8, 50


class File(Protocol):
    @property
    def path(self) -> Source: ...
    @property
    def size(self) -> int: ...


def is_corpus(path: str) -> bool:
    name = posixpath.basename(path)
    return is_readable(name) and not (NOT_CORPUS.fullmatch(name) or PASSED_OVER.fullmatch(name))


def is_beside_the_code(path: str) -> bool:
    """Whether a source tree passes this file over: it is data, HTML, or a text for tools."""
    if is_source_code(path):
        return False
    if path.lower().endswith(".txt"):
        return bool(FIXTURES.search(path) or _REQUIREMENTS.search(path))
    return is_page(path) or not is_one_document(path)


def holds_data(files: Mapping[str, File], is_clone: bool, settings: InputSettings) -> bool:
    """Whether these files, by relative path, are a data set, whatever scripts are among them."""

    def size(paths: Collection[str]) -> int:
        return sum(files[path].size for path in paths)

    paths = [path for path in files if not INSTALLED.match(path)]
    code = set(filter(is_source_code, paths))
    others = {
        path
        for path in paths
        if path not in code and is_corpus(path) and not is_page(path)
        if not (FIXTURES.search(path) or _REQUIREMENTS.search(path))
    }
    projects = projects_among(paths)
    is_mostly_code = len(code) >= max(_MANY_FILES, len(others))
    if (is_clone or is_mostly_code) and size(code) > size(others):
        projects.add("")
    outside = {path for path in code | others if projects.isdisjoint(folders_above(path))}
    texts, scripts = outside & others, outside & code
    if not all(map(is_one_document, texts)) or len(texts) > len(scripts):
        return True
    if size(texts) > size(scripts) or size([p for p in others if p.endswith(".txt")]) > size(code):
        return True

    # In a project, a table among the examples or below a folder of code serves the code.
    top, code_size = set(folders_above(posixpath.commonpath(paths or [""]) + "/")), size(code)
    packages = {posixpath.dirname(path) for path in code} - top
    packages = {name for name in packages if not _DATA_FOLDER.fullmatch(posixpath.basename(name))}
    tables = [
        path
        for path in others
        if not is_one_document(path)
        if files[path].size > code_size
        or (
            packages.isdisjoint(folders_above(posixpath.dirname(path)))
            and not _EXAMPLES.search(path)
        )
    ]
    return not all(map(MAY_BE_ANYTHING.fullmatch, tables)) or are_documents(tables, files, settings)


def are_documents(
    tables: Collection[str], files: Mapping[str, File], settings: InputSettings
) -> bool:
    """Whether any of the largest of these tables starts with documents."""
    largest = sorted(tables, key=lambda path: (-files[path].size, path))[:_MOST_OPENED]
    return any(_starts_with_documents(files[path].path, settings) for path in largest)


def projects_among(paths: Collection[str]) -> set[str]:
    """The folders that have a manifest."""
    return {posixpath.dirname(p) for p in paths if MANIFEST.fullmatch(posixpath.basename(p))}


def folders_above(path: str) -> Iterator[str]:
    """Those above the path, up to "" at the top."""
    while path:
        yield (path := path.rpartition("/")[0])


def _starts_with_documents(path: Source, settings: InputSettings) -> bool:
    """One is not enough: a settings file may well have a field named `text`."""
    try:
        return sum(isinstance(row, Row) for row in islice(read_rows(path, settings), 20)) > 1
    except MillError as error:  # If the disk or the network failed, reading the drop will say so.
        return isinstance(error.__cause__, OSError)
