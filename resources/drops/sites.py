"""Tells a mirrored site or saved pages, whose scripts and JSON only serve them, from a source tree
with templates, and from a data set with an index.html."""

import posixpath
import re
from collections.abc import Collection, Mapping

from resources.drops.readers import InputSettings, is_one_document, is_page, is_source_code
from resources.drops.source_trees import (
    FIXTURES,
    INSTALLED,
    MAY_BE_ANYTHING,
    File,
    are_documents,
    folders_above,
    is_corpus,
    projects_among,
)

_FOR_BROWSERS = re.compile(r".*\.(m?js|css)", re.IGNORECASE | re.DOTALL)
_TEMPLATES = re.compile(r"(^|/)_?(templates?|views|layouts|partials|includes|htmlcov|coverage)/")
_MANUAL = re.compile(r"(^|/)docs?/")
_FRONT_PAGE = re.compile(r"(.*/)?(index|readme|licen[cs]e)\.\w+", re.IGNORECASE | re.DOTALL)
_FOR_MACHINES = re.compile(r"(.*/)?((robots|ads|humans|llms)\.txt|manifest\.json)|.*\.rst\.txt")
_SAVED_WITH = re.compile(r"(.+)([_.]files|-Dateien|_(fichiers|archivos|arquivos|bestanden|pliki))")


def is_for_browsers(path: str) -> bool:
    return _FOR_BROWSERS.fullmatch(path) is not None


def is_site(paths: Collection[str], is_clone: bool) -> bool:
    """Whether pages outside any project outnumber the source files that no browser would load."""
    if is_clone or not (pages := list(filter(is_page, paths))):
        return False
    projects = projects_among(paths)
    pages = [p for p in pages if projects.isdisjoint(folders_above(p)) and not _serves_code(p)]
    if programs := sum(is_source_code(path) and not is_for_browsers(path) for path in paths):
        pages = [path for path in pages if not _MANUAL.search(path)]
    return len(pages) > programs


def beside_the_pages(
    files: Mapping[str, File], is_clone: bool, settings: InputSettings
) -> set[str]:
    """The files of a data set or a site that have a reader, and are no part of the corpus."""
    if not (pages := set(filter(is_page, files))):
        return set()
    projects = projects_among(files) | ({""} if is_clone else set())
    unread = {p for p in pages if _serves_code(p) and not projects.isdisjoint(folders_above(p))}
    if not (pages := pages - unread):
        return unread
    unread |= _saved_with(pages, files) | set(filter(_FOR_MACHINES.fullmatch, files))
    pages -= unread
    data = {p for p in files.keys() - pages - unread if is_corpus(p) and not is_source_code(p)}
    tables = set(filter(MAY_BE_ANYTHING.fullmatch, data))
    may_serve_pages = len(pages) > len(tables) or any(map(is_for_browsers, files))
    if may_serve_pages and not are_documents(tables, files, settings):
        unread, data = unread | tables, data - tables
    sizes = [sum(files[path].size for path in paths) for paths in (data, pages)]
    is_mostly_data = len(data) >= len(pages) or sizes[0] > sizes[1]
    return unread | pages if is_mostly_data and all(map(_FRONT_PAGE.fullmatch, pages)) else unread


def _serves_code(path: str) -> bool:
    return bool(_TEMPLATES.search(path) or FIXTURES.search(path) or INSTALLED.match(path))


def _saved_with(pages: Collection[str], paths: Collection[str]) -> set[str]:
    """A browser saves Page.html with a folder Page_files, which holds frames and adverts too."""
    stems = {posixpath.splitext(page)[0] for page in pages}
    return {
        path
        for path in paths
        if is_one_document(path) or MAY_BE_ANYTHING.fullmatch(path)
        for found in map(_SAVED_WITH.fullmatch, folders_above(path))
        if found and found[1] in stems
    }
