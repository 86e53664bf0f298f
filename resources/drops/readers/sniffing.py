"""What a body is, whatever its name or header says."""

import re

SAMPLE = 2048

_MARKUP = re.compile(r"[\s\ufeff]*<[!?a-z]", re.IGNORECASE)
_SIGNATURE = re.compile(rb"\s*(%PDF-|%!PS|\{\\rtf|\x89PNG|GIF8[79]a|\xff\xd8\xff|\x1f\x8b|PK\x03)")
_CONTROLS = bytes([*range(9), *range(14, 27), *range(28, 32)])


def is_markup(text: str) -> bool:
    return _MARKUP.match(text) is not None


def is_binary(body: bytes) -> bool:
    """A tenth of compressed data is control bytes. A page may have a few, and zeros at its end."""
    body = body.rstrip(b"\0")
    ends = body[:SAMPLE] + body[max(SAMPLE, len(body) - SAMPLE) :]
    controls = len(ends) - len(ends.translate(None, _CONTROLS))
    return bool(_SIGNATURE.match(ends)) or controls > 2 + len(ends) // 50
