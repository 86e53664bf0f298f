"""IP addresses, phone numbers and card numbers. Other numbers look alike, so context decides."""

import re
from collections.abc import Iterator
from contextlib import suppress
from ipaddress import ip_address

from resources.privacy.found import Detector, Found, before, pick

V4_DUMMIES = [
    f"{net}.{host}" for net in ("192.0.2", "198.51.100", "203.0.113") for host in range(1, 255)
]
V6_DUMMIES = [f"2001:db8::{host:x}" for host in range(1, 1024)]
RESOLVERS = ("8.8.8.8", "8.8.4.4", "1.1.1.1", "1.0.0.1", "9.9.9.9")
PHONE_DUMMIES = [f"{area}-555-01{line:02}" for area in (202, 312, 415) for line in range(100)]
TEST_CARDS = {
    "3": ["378282246310005", "371449635398431"],
    "4": ["4111111111111111", "4242424242424242", "4012888888881881"],
    "5": ["5555555555554444", "5105105105105100"],
    "6": ["6011111111111117", "6011000990139424"],
}

_V4 = r"(?:[0-9]{1,3}\.){3}[0-9]{1,3}"
_V6 = r"[23][0-9A-Fa-f]{3}(?::[0-9A-Fa-f]{0,4}){2,7}"
_IP = re.compile(rf"(?<![\w.])(?:{_V4}(?!\w|\.\w|-[a-z])|{_V6}(?![\w:]|\.\d))", re.ASCII)
_IP_CUE = re.compile(r"(?i)(?:\b|_)(?:ip|ipv4|addr|address|host|dns|inet|ping|nameserver)|://|@$")
_FRACTION = re.compile(r'(?<![\d.])\d*\.\d+[ ,-]$|\bd="[Mm]')
_VERSION_CUE = re.compile(
    r"(?i)(?:version\w*|\b(?:v|ver|release|build|firmware|update|section|sec|clause|chapter|oid)"
    r"|object(?:identifier)?|§|[=<>~]=|\w[/-])[\s.:=\"'(]*$"
)


def _ip_addresses(text: str) -> Iterator[Found]:
    """Public ones only, since the others name nobody."""
    for match in _IP.finditer(text):
        with suppress(ValueError):
            address, line = ip_address(match[0]), before(text, match.start(), 40)
            if not address.is_global or address.is_multicast or match[0] in RESOLVERS:
                continue
            if address.version == 6:
                if not match[0].endswith("::"):  # That names a network.
                    yield Found(*match.span(), pick(V6_DUMMIES, str(address)))
            elif not _VERSION_CUE.search(line) and (
                _IP_CUE.search(line) or not _is_doubtful(address.packed, line)
            ):
                yield Found(*match.span(), pick(V4_DUMMIES, str(address)))


def _is_doubtful(parts: bytes, line: str) -> bool:
    """Small numbers are more often a version or a section, and those after a fraction a drawing."""
    first, *others = parts
    is_small = max(parts) < 32 or (first < 20 and others[0] < 32)
    is_round = others[:2] == [0, 0] or others[2] == 0
    return is_small or is_round or bool(_FRACTION.search(line))


_GAP = r"[ \xa0./\u2010-\u2013-]"
_INTERNATIONAL = rf"\+ ?[1-9](?:(?:{_GAP}|[()]){{0,3}}[0-9]){{7,15}}"
_AMERICAN = rf"(?:\([2-9][0-9]{{2}}\){_GAP}?|[2-9][0-9]{{2}}{_GAP})[0-9]{{3}}{_GAP}[0-9]{{4}}"
_NATIONAL = rf"\(?[0-9](?:(?:{_GAP}|[()]){{0,3}}[0-9]){{6,13}}"
_PHONE_WORD = (
    "tel|tél|telefon[oe]?|teléfono|téléphone|telephone|phone|telefax|fax|mobile?|cell|call|whatsapp"
)
_PHONE_CUE = (
    rf"(?i:(?:{_PHONE_WORD})(?: (?:number|no|us|me|on|at|is)){{0,3}}|电话|電話|手机)"
    r"[ .:#\uff1a]{0,4}"
)
_PHONE = re.compile(
    rf"(?<![A-Za-z])(?:(?<![a-z]\.){_PHONE_CUE}(?P<cued>\+?{_NATIONAL})|(?<![0-9+=/_.-])"
    rf"(?:(?P<international>{_INTERNATIONAL})|(?P<american>(?:1{_GAP})?{_AMERICAN})))"
    r"(?![0-9]|[.-][0-9]|\*\w)"
)
_DATE_SUM_OR_DUMMY = re.compile(
    r"\d{4}\W{1,3}(?:19|20)\d\d|\d\d?[./-]\d\d?[./-]\d{4}\b.*|\d{4}-\d\d-\d\d\b.*"
    r"|\+? ?\d+\.[\d -]+|\+ \d+(?:\W+\d+)?|.*555\W?01\d\d\b.*"
)


def _phone_numbers(text: str) -> Iterator[Found]:
    for match in _PHONE.finditer(text):
        form = str(match.lastgroup)
        start, number = match.start(form), match[form]
        if _DATE_SUM_OR_DUMMY.fullmatch(number):
            continue
        number = _valid_start(number) or (number if form == "cued" or "(" in number[:3] else "")
        if form == "american" and not number and match[form].count("-") >= 2:
            number = match[form]
        if number and (form == "cued" or not _is_in_a_table(text, match)):
            dummy = pick(PHONE_DUMMIES, re.sub(r"\D", "", number)[-9:])
            yield Found(start, start + len(number), "+1 " * number.startswith("+") + dummy)


def _valid_start(number: str) -> str:
    """As many of its groups of digits as make a valid number. Without a plus, it is American."""
    import phonenumbers

    for group in reversed(list(re.finditer(r"\d+", number))):
        with suppress(phonenumbers.NumberParseException):
            if phonenumbers.is_valid_number(phonenumbers.parse(number[: group.end()], "US")):
                return number[: group.end()]
    return ""


def _is_in_a_table(text: str, match: re.Match[str]) -> bool:
    """Whether its groups are parted by spaces, like the numbers on either side of it."""
    around = before(text, match.start(), 3) + "|" + text[match.end() : match.end() + 4]
    beside = re.search(r"[\dA-F]{2} \||\| \d[\dA-F]{2}", around)
    return bool(beside and re.fullmatch(r"[\d ]+", match[0]))


_CARD_DIGITS = r"[2-6][0-9]{3}(?:[ -]?[0-9]{4}){3}|3[0-9]{3}[ -]?[0-9]{6}[ -]?[0-9]{4,5}"
_CARD = re.compile(rf"(?<![\w./-])(?<!\d{{4}} )(?:{_CARD_DIGITS})(?!\w|[.-]\d)", re.ASCII)
_ISSUED = re.compile(r"(?:4\d|5[1-5]|2[2-7]|35|6[0245])\d{14}|3[47]\d{13}|3[068]\d{12}")
_CARD_CUE = re.compile(r"(?i)card|visa|amex|credit|debit|karte|carte|tarjeta|\b(?:cc|pan|pay)|卡")


def _card_numbers(text: str) -> Iterator[Found]:
    """One long number in ten has a right check digit, so bare digits need words before them."""
    for match in _CARD.finditer(text):
        digits, line = re.sub(r"\D", "", match[0]), before(text, match.start(), 60)
        tests = TEST_CARDS.get(digits[0], TEST_CARDS["5"])
        if not _ISSUED.fullmatch(digits) or digits in tests or not _passes_luhn(digits):
            continue
        stands_out = digits != match[0] or re.search("[a-z]{2} $", line)
        if _CARD_CUE.search(line) or (stands_out and not _is_in_a_table(text, match)):
            dummy, gap = pick(tests, digits), match[0][4].strip("0123456789")
            groups = re.findall("....", dummy) if len(dummy) == 16 else _amex_groups(dummy)
            yield Found(*match.span(), gap.join(groups))


def _amex_groups(digits: str) -> list[str]:
    return [digits[:4], digits[4:10], digits[10:]]


def _passes_luhn(digits: str) -> bool:
    doubled = (int(digit) * (1 + place % 2) for place, digit in enumerate(reversed(digits)))
    return sum(sum(divmod(value, 10)) for value in doubled) % 10 == 0


IP = Detector(f"{_V4}|{_V6}", _ip_addresses)
PHONE = Detector(rf"{_INTERNATIONAL}|{_AMERICAN}|{_PHONE_CUE}\+?{_NATIONAL}", _phone_numbers)
CARD = Detector(_CARD_DIGITS, _card_numbers)
