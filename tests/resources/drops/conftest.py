"""Write a small file and read it back."""

from pathlib import Path

import pytest

from resources.drops.readers import InputSettings, read_rows


@pytest.fixture
def read(tmp_path: Path):
    def write_and_read(name: str, content: str | bytes, **settings):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return list(read_rows(path, InputSettings(**settings)))

    return write_and_read


@pytest.fixture
def outcomes(read):
    """Like `read`, but gives each row's text, or the reason why it was rejected."""

    def texts_and_reasons(name: str, content: str | bytes, **settings):
        return [getattr(row, "reason", None) or row.text for row in read(name, content, **settings)]

    return texts_and_reasons
