"""Source files: text files, unless a binary file or a bundle goes by such a name."""

import re
from collections.abc import Iterator

from resources.drops.readers.plain_text import read_text, text_row
from resources.drops.readers.rows import BINARY, Reject, Row
from resources.drops.readers.settings import InputSettings
from resources.drops.readers.source import Source

MINIFIED = "minified code"
MINIFIED_LINE = 200  # Mean characters in a line. People write about 35.

_FOR_BROWSERS = re.compile(r"([.-]min)?\.([cm]?js|css)(\.\w+)?$", re.IGNORECASE)


def read(path: Source, settings: InputSettings) -> Iterator[Row | Reject]:
    try:
        text = read_text(path, settings)
    except UnicodeError:  # Zero bytes made it look like UTF-16 or UTF-32.
        text = "\0"
    suffix = _FOR_BROWSERS.search(path.name)
    if "\0" in text:
        yield Reject(1, BINARY)
    elif suffix and (suffix[1] or len(text) > MINIFIED_LINE * (text.count("\n") + 1)):
        yield Reject(1, MINIFIED)
    else:
        yield text_row(text)
