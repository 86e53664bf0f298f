"""Decode a web page, or refuse to: text that may be garbled is worse than none.

Labels mean what they do in the WHATWG Encoding Standard. Unlike a browser, this checks them against
the bytes. A page in UTF-8 is decoded once, and nothing else is tried.
"""

import codecs
import re
from collections.abc import Iterator

import webencodings

from resources.drops.readers.decoding import best_fit, guess_encoding, without_strays

HEAD_BYTES = 64 << 10  # The standard looks for <meta> in 1,024, and browsers go on after that.
WEB_CODE_PAGES = ["euc_jp", "koi8_r", "iso8859_2"]

_WIDE = {
    "utf-32": re.compile(rb"\xff\xfe\0\0|\0\0\xfe\xff"),
    "utf-16": re.compile(rb"\xff\xfe|\xfe\xff"),
    "utf-16-le": re.compile(rb"(\s\0)*+<\0.\0"),
    "utf-16-be": re.compile(rb"(\0\s)*+\0<\0."),
}
_SUPERSETS = {"gbk": "gb18030", "iso-2022-jp": "iso2022_jp_ext", "x-user-defined": "cp1252"}
_META = re.compile(
    rb"<!--.*?(?:-->|\Z)|<script\b.*?(?:</script|\Z)"
    rb"|<(?:meta\s[^<>]*?charset|\?xml\s[^<>]*?encoding)\s*=[\s\"']*([\w:.-]+)",
    re.IGNORECASE | re.DOTALL,
)
_ASCII = bytes(range(128))
_OTHER_SCRIPT = re.compile(rb"[\x81-\x84\xa1-\xff][\x81-\x9f\xa1-\xff]{3,}")
_NOT_ASCII_TEXT = re.compile(rb"(?<![^<>\n])[^<>\n\x80-\xff]*+[\x80-\xff][^<>\n]*")


def narrowed(body: bytes, label: str) -> bytes:
    """UTF-16 and UTF-32 as UTF-8, since their zero bytes would look binary."""
    codec = next((codec for codec, mark in _WIDE.items() if mark.match(body)), None)
    if not codec and not body.startswith(codecs.BOM_UTF8) and b"\0" in body[:HEAD_BYTES]:
        codec = _codec(label)
    text = _decoded(body, codec) if codec in _WIDE else None
    return body if text is None else text.encode()


def decode_page(body: bytes, label: str, undeclared: str | None) -> str | None:
    """A narrowed body. `label` is the header's charset; `undeclared` serves if it names none."""
    text = _decoded(body, "utf-8")
    if text and not text.isascii():  # Hardly any text in another encoding is valid UTF-8.
        return text.lstrip("\ufeff")
    if body.startswith((codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return None
    header = _codec(label)
    if body.isascii():
        if b"\x1b" in body and b"\x1b$" in body:  # An escape of ISO 2022. One byte is found faster.
            return _decoded(body, _SUPERSETS["iso-2022-jp"])
        return None if header == "replacement" else text
    if text is None and without_strays(body) != body:  # A code page would garble all the rest.
        return None
    if not (declared := list(_declared(body, header))):
        codec = guess_encoding(_sample(body), undeclared, WEB_CODE_PAGES)
        return None if codec == "utf-8" else _decoded(body, codec)
    texts = {codec: text for codec in declared if (text := _decoded(body, codec))}
    if len(set(texts.values())) > 1:
        return texts[best_fit(_sample(body), list(texts))]
    return next(iter(texts.values()), None)


def _declared(body: bytes, header: str | None) -> Iterator[str]:
    """Servers say ISO-8859-1 by default. Its languages have few non-ASCII letters in a row."""
    labels = (found[1].decode() for found in _META.finditer(body, 0, HEAD_BYTES) if found[1])
    for codec in filter(None, [header, next(filter(None, map(_codec, labels)), None)]):
        if codec.startswith("utf-16"):
            yield "utf-8"
        elif codec != "cp1252" or not _is_in_another_script(body):
            yield codec


def _is_in_another_script(body: bytes) -> bool:
    runs = (run for run in _OTHER_SCRIPT.findall(body) if len(set(run)) > 2)  # Not a ruled line.
    return 2 * sum(map(len, runs)) > len(body.translate(None, _ASCII))


def _sample(body: bytes) -> bytes:
    """Without tags, or chardet would repeat what <meta> says."""
    return b"\n".join(_NOT_ASCII_TEXT.findall(body))


def _codec(label: str) -> str | None:
    encoding = webencodings.lookup(label)
    return _SUPERSETS.get(encoding.name, encoding.codec_info.name) if encoding else None


def _decoded(body: bytes, codec: str) -> str | None:
    """Half a character at the end is dropped: crawlers cut pages, and do not always say so."""
    try:
        return codecs.getincrementaldecoder(codec)(_missing_character.__name__).decode(body)
    except (UnicodeError, LookupError):  # Python has no "replacement", which decodes nothing.
        return None


def _missing_character(error: UnicodeError) -> tuple[str, int]:
    """What the standard's tables have, and Python's lack."""
    assert isinstance(error, UnicodeDecodeError)
    pair = error.object[error.start : error.start + 2]
    match error.encoding, pair[0]:
        case "charmap", byte if 0x80 <= byte < 0xA0:
            return chr(byte), error.start + 1
        case "gb18030", 0x80:
            return "€", error.start + 1
        case "big5hkscs", _:
            return pair.decode("cp950"), error.start + 2
        case "euc_jp", 0xAD:  # NEC's row, with ① and ㈱.
            return pair.decode("euc_jis_2004"), error.start + 2
    raise error


codecs.register_error(_missing_character.__name__, _missing_character)
