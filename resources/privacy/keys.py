"""Private keys: the lines of base64 beside a BEGIN or END line, however they are quoted."""

import re
from base64 import b64decode
from collections.abc import Iterator
from itertools import pairwise

from resources.privacy.found import Found

DUMMY = "EXAMPLEKEY"
ENCODED_BEGIN = "LS0tLS1CRUdJTi"
HINT = f"PRIVATE KEY|Private-Lines: |{ENCODED_BEGIN}"
LONGEST_HEADER, LONGEST_GAP, LONGEST_TAIL = 300, 64, 150

_MARKER = re.compile(
    r"(BEGIN|END) [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?|Private-Lines: |Private-MAC: "
)
_BASE64 = r"(?:[A-Za-z0-9+/=]|\\/|\\u003[dD])"
_BREAK = r"\\+[nr]|<br ?/?>|&#\w{1,4};|%0[AD]"
_RUN = re.compile(rf"{_BREAK}|({_BASE64}++)")
_ENCODED = re.compile(f"({ENCODED_BEGIN}[A-Za-z0-9+/]{{2}}(?:[A-Za-z0-9+/]{{4}})*+)[A-Za-z0-9+/=]*")
"""A whole PEM file in base64, as Kubernetes keeps them."""
_DER = ("MII", "MIG", "MHc", "MHQ", "MC4", "MEE", "b3Bl")


def private_keys(text: str) -> Iterator[Found]:
    for match in _ENCODED.finditer(text):
        if b"PRIVATE KEY" in b64decode(match[1]):
            yield Found(*match.span(), DUMMY)
    if "PRIVATE KEY" not in text and "Private-Lines: " not in text:
        return
    for left, right in pairwise([None, *_MARKER.finditer(text), None]):
        opens = bool(left and left[0].startswith(("BEGIN", "Private-Lines")))
        closes = bool(right and right[0].startswith(("END", "Private-MAC")))
        start, end = left.end() if left else 0, right.start() if right else len(text)
        if opens or closes:
            for first, last in _bodies(text[start:end], opens, closes):
                yield Found(start + first, start + last, DUMMY)


def _bodies(text: str, opens: bool, closes: bool) -> list[tuple[int, int]]:
    """`text` lies between two markers. It follows a BEGIN line, precedes an END line, or both."""
    blocks = _blocks(text, closes)
    if not blocks:
        return []
    head, tail = text[: blocks[0][0]], text[blocks[-1][1] :]
    opens = opens and len(head) <= LONGEST_HEADER and DUMMY not in head
    closes = closes and len(tail) <= LONGEST_TAIL and DUMMY not in tail
    if opens and closes:
        return blocks
    return blocks[:1] if opens else blocks[-1:] if closes else []


def _blocks(text: str, closes: bool) -> list[tuple[int, int]]:
    """Long lines of base64 that follow each other closely, with the short ones that end them."""
    blocks: list[tuple[int, int]] = []
    for match in _RUN.finditer(text):
        if not (run := match[1]) or DUMMY in run:
            continue
        start, end = match.span()
        if blocks and start - blocks[-1][1] <= LONGEST_GAP and _goes_on(match, closes):
            blocks[-1] = blocks[-1][0], end
        elif (len(run) >= 32 and _is_random(run)) or (len(run) >= 16 and run.startswith(_DER)):
            blocks.append((start, end))
    return blocks


def _goes_on(match: re.Match[str], closes: bool) -> bool:
    """Whether it is one more line of a key, and not a word of the code or prose around it."""
    run, rest = match[1], match.string[match.end() : match.end() + LONGEST_GAP]
    is_cut = rest.lstrip().startswith(("...", "…", "---")) or not rest
    is_last = is_cut or (closes and not any(other.strip("+/") for other in _RUN.findall(rest)))
    is_mixed = len(run) % 4 == 0 and not (run.isalpha() or run.isdigit())
    padded = len(run) > 2 and "=" in (run[0], run[-1]) and len(run) % 4 < 2
    return len(run) >= 60 or padded or (len(run) >= 4 and (is_last or is_mixed or _is_random(run)))


def _is_random(run: str) -> bool:
    """Two fifths of base64 are capitals. Names in camel case have fewer, and constants more."""
    least = 0.1 if len(run) >= 60 else 0.2
    return least <= sum(map(str.isupper, run)) / len(run) <= 0.9 and not run.istitle()
