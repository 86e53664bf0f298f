"""Open CSV and text files, which do not declare their encoding, as text."""

import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import chardet

from resources.drops.readers.settings import InputSettings
from resources.drops.readers.source import Source
from resources.drops.readers.streams import CHUNK_BYTES, open_bytes

WRONG_ENCODING = "invalid bytes; if the file is not UTF-8, set input.encoding"

SAMPLE_BYTES = 64 << 10
LEAST_EVIDENCE = 0.2  # Against cp1252. With none, 3.6% of its one-line titles are misread.
UNICODE = ["utf-8", "utf-8-sig", *(f"utf-{n}{end}" for n in (16, 32) for end in ("", "-le", "-be"))]
EXCEL_CODE_PAGES = [
    *(f"cp{page}" for page in (874, 932, 949, *range(1250, 1258))),
    *("gb18030", "big5", "mac_roman"),
]


@contextmanager
def open_text(path: Source, encoding: str) -> Iterator[io.TextIOWrapper]:
    """The file's text, with line ends as they are. `has_bad_bytes` finds what did not decode."""
    with open_bytes(path) as stream:
        yield io.TextIOWrapper(stream, encoding, errors="surrogateescape", newline="")


def has_bad_bytes(text: str) -> bool:
    try:
        text.encode()
    except UnicodeEncodeError:
        return True
    return False


def find_encoding(path: Source, settings: InputSettings) -> str:
    return guess_encoding(without_strays(_sample(path)), settings.encoding)


def guess_encoding(sample: bytes, configured: str | None, further: Sequence[str] = ()) -> str:
    """chardet's choice, or UTF-8 if that is doubtful, so that the rows in doubt are rejected.

    A set encoding gives way only to Unicode, so a corpus may mix the two.
    """
    if not sample:
        return configured or "utf-8"
    guesses = _guesses(sample, [*UNICODE, *EXCEL_CODE_PAGES, *further])
    best = guesses[0]["encoding"]
    if best in UNICODE:
        return best
    if configured or not best:
        return configured or "utf-8"
    if sample.decode(best, "replace") == sample.decode("cp1252", "replace"):
        return best
    # A lone "à" is a Russian word too, so the lead counts once for each other non-ASCII byte.
    lead = guesses[0]["confidence"] - sum(
        g["confidence"] for g in guesses if g["encoding"] == "cp1252"
    )
    others = sum(byte > 127 for byte in set(sample)) - 1
    return best if lead * others >= LEAST_EVIDENCE else "utf-8"


def best_fit(sample: bytes, encodings: Sequence[str]) -> str:
    """The likeliest of these encodings, or on a tie the first."""
    return max(encodings, key=lambda encoding: _guesses(sample, [encoding])[0]["confidence"])


def _guesses(sample: bytes, encodings: Sequence[str]) -> list[chardet.DetectionDict]:
    return chardet.detect_all(
        sample,
        ignore_threshold=True,
        max_bytes=SAMPLE_BYTES,
        include_encodings=encodings,
        compat_names=False,
        no_match_encoding=None,
    )


def _sample(path: Source) -> bytes:
    """The first lines that are not plain ASCII, however late they come."""
    sample = b""
    with open_bytes(path) as stream:
        while len(sample) < SAMPLE_BYTES and (line := stream.readline(CHUNK_BYTES)):
            if not line.isascii() or b"\0" in line:
                sample += line
    return sample


def without_strays(sample: bytes) -> bytes:
    """One bad byte makes chardet take UTF-8 for a code page, which would garble every row."""
    valid = sample.decode(errors="ignore")
    non_ascii = len(valid) - len(valid.encode("ascii", "ignore"))
    return valid.encode() if non_ascii >= len(sample) - len(valid.encode()) else sample
