"""Secrets: providers' tokens, private keys, and passwords in URLs."""

import re
from collections.abc import Iterator

from resources.privacy import keys
from resources.privacy.found import Detector, Found, before

_A, _B, _HEX = "[A-Za-z0-9]", r"(?:[A-Za-z0-9_-]|\\_)", "[0-9a-f]"
TOKENS = {
    "AWS key id": ("(?:AKIA|ASIA|ABIA|ACCA)", "[A-Z0-9]{16}"),
    "GitHub": ("gh[pousr]_", f"{_A}{{30,}}"),
    "GitHub, fine-grained": ("github_pat_", f"{_B}{{40,}}"),
    "GitHub, older, in a URL": ("https://", f"{_HEX}{{40}}(?=[:@])"),
    "GitLab": ("gl(?:pat|dt|rt|ptt|cbt|oas|soat)-", rf"{_B}{{20,}}(?:\.[0-9a-z]{{2,9}}){{0,2}}"),
    "Slack": ("(?:xox[abeoprs]|xapp)-", "[0-9][A-Za-z0-9-]{15,}"),
    "Slack webhook": (r"hooks\.slack\.com\\?/[a-z]{8,9}\\?/", r"T[A-Za-z0-9/\\]{30,}"),
    "Discord webhook": (r"discord(?:app)?\.com/api/webhooks/", f"[0-9]{{17,20}}/{_B}{{60,}}"),
    "Stripe": ("(?:[sr]k_(?:live|test|prod)_|whsec_)", f"{_A}{{16,}}"),
    "OpenAI, Anthropic": (
        "sk-(?:proj|svcacct|admin|None|or-v1|ant(?:-[a-z]{3,5}[0-9]{2})?)-",
        f"{_B}{{32,}}",
    ),
    "OpenAI, older": ("sk-", f"{_A}{{32,}}"),
    "Google API": ("AIza", f"{_B}{{35}}"),
    "Google OAuth": (r"(?:GOCSPX-|ya29\.(?:c\.)?)", f"{_B}{{24,}}"),
    "Hugging Face": ("(?:hf|api_org)_", f"{_A}{{30,}}"),
    "npm": ("npm_", f"{_A}{{36,}}"),
    "PyPI": ("pypi-", f"Ag{_B}{{48,}}"),
    "SendGrid": (r"SG\.", rf"{_B}{{20,24}}\.{_B}{{39,}}"),
    "JWT": ("eyJ", rf"{_B}{{8,1000}}\.eyJ{_B}{{8,}}(?:\.{_B}{{10,}})?"),
    "Azure": ("(?:AccountKey|SharedAccessKey)=", "[A-Za-z0-9+/]{43,}={0,2}"),
    "DigitalOcean": ("do[opr]_v1_", f"{_HEX}{{64}}"),
    "Docker": ("dckr_pat_", f"{_B}{{27,}}"),
    "Shopify": ("shp(?:at|ca|pa|ss)_", f"{_HEX}{{32}}"),
    "Databricks": ("dapi", f"{_HEX}{{32}}"),
    "Groq, xAI, Perplexity, Replicate": ("(?:gsk_|xai-|pplx-|r8_)", f"{_A}{{37,}}"),
    "Vault": (r"hv[sb]\.", f"{_B}{{24,}}"),
    "age": ("AGE-SECRET-KEY-1", "[A-Z0-9]{58}"),
}
"""Patterns for the prefix, which stays, and for the rest."""
LONGEST_DUMMY, MOST_REPEATED = 48, 16

_START = r"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[0-9A-F]{2})|(?<=\\u00..))"
_FORMS = [(prefix.replace("_", r"\\?_"), rest) for prefix, rest in TOKENS.values()]  # In Markdown
_TOKEN = re.compile(
    "{}(?:{})(?![A-Za-z0-9])".format(_START, "|".join(f"{p}({r})" for p, r in _FORMS))
)
_AWS_NAME = "(?i-u:secret[ _.-]?(?:access[ _.-]?)?key|aws[_.-]?secret)"
_AWS_CUE = re.compile(_AWS_NAME.replace("-u", "") + "|(?:AKIA|ASIA)[A-Z0-9]{16}")
_AWS_SECRET = re.compile(rf"{_START}(?<![/+])(?:[A-Za-z0-9/+]|\\/){{40}}(?![A-Za-z0-9/+=])")
_IN_AUTHORITY = (  # A password may hold a slash, unless what comes before it could be a port.
    r":\\?/\\?/(?:[A-Za-z0-9_%+$!*~{}-]{0,100}:(?!\W*(?:\d*|(?i:\w*port)\W*)/)"
    r"""|[A-Za-z0-9_.%+@$-]{1,100}:(?![^\s/@]*/))((?:[^\s"'<>`@]{0,100}/)??[^\s/"'<>`]{1,200})"""
    r"@[\w\[$<{%-]"
)
_IN_QUERY = r"""(?:[?&;]|\\u0026)(?:[Pp]ass(?:word|wd)|PASSWORD|pwd|PWD)=([^\s&;#"'<>`)\]\\]+)"""
_PASSWORD = re.compile(f"{_IN_AUTHORITY}|{_IN_QUERY}")
_NO_PASSWORD = re.compile(
    r"\d{1,5}[?#,;|\\].*|.*(?:\$[{(]|\{.*\}|%\(|\.\.\.|…).*|\$[A-Za-z_]+|\$[A-Z0-9_]+|%[sdv]|%\w+%"
    r"|[\[(].*|.*\]|[\W_]+|[xX]+|[A-Z]+(?:_[A-Z]+)+"
    r"|(?i:(?:(?:your|my|the|some|db|user|proxy|api|access)[_-]?)*"
    r"(?:p|pw|pwd|pass|passwd|password|secret|token|key|x-oauth-basic|redacted)(?:[_-]?here)?)"
)


def _find(text: str) -> Iterator[Found]:
    yield from keys.private_keys(text)
    for match in _TOKEN.finditer(text):
        start, end = match.span(match.lastindex or 0)
        if not _is_a_dummy(text[start:end]):
            yield Found(start, end, _dummy(end - start))
    unmarked = [*_aws_secrets(text), *_passwords(text)]
    yield from unmarked
    yield from _repeats(text, unmarked)


def _dummy(length: int) -> str:
    return "EXAMPLE".rjust(min(length, LONGEST_DUMMY), "X")


def _is_a_dummy(value: str) -> bool:
    """Ours, or a manual's, or words such as `sk-proj-put-your-own-key-in-here-before-running`."""
    plain = re.search(r"EXAMPLE|(?i:x{8}|your[_-]?(?:api|key|token))", value)
    return bool(plain or len(set(value)) < 6 or re.fullmatch("[a-z]+(?:[_-][a-z]+)+", value))


def _aws_secrets(text: str) -> Iterator[Found]:
    """They have no prefix, so they count only near their name or their key's id."""
    if _AWS_CUE.search(text):
        for match in _AWS_SECRET.finditer(text):
            start, end = match.span()
            capitals = sum(map(str.isupper, match[0]))
            is_random = 2 <= capitals <= 34 and not _is_a_dummy(match[0])
            if is_random and _AWS_CUE.search(text, max(0, start - 200), end + 100):
                yield Found(start, end, _dummy(40))


def _passwords(text: str) -> Iterator[Found]:
    for match in _PASSWORD.finditer(text):
        password = match[1].rstrip("\\") if match[1] else match[2].rstrip(".,")
        start = match.start(match.lastindex or 0)
        in_url = match[1] or "/" in before(text, start, 500).rpartition(" ")[2]
        if in_url and password and not _NO_PASSWORD.fullmatch(password[:200]):
            yield Found(start, start + len(password), "password")


def _repeats(text: str, found: list[Found]) -> Iterator[Found]:
    """A password often stands a second time without its URL. One that may be a word stays."""
    dummies = {text[start:end]: dummy for start, end, dummy in found[:MOST_REPEATED]}
    for value, dummy in dummies.items():
        if len(value) >= 8 and re.search(r"\d", value) and re.search("[A-Za-z]", value):
            for match in re.finditer(re.escape(value), text):
                yield Found(*match.span(), dummy)


_HINTS = [
    keys.HINT,
    _AWS_NAME,
    r":\\?/\\?/[^ \n/:]*:[^ \n]+@",
    _IN_QUERY.partition("=")[0] + "=",
    *(prefix + re.sub(r"(?<=\d,)\d+(?=\})|\(\?=.*", "", rest) for prefix, rest in _FORMS),
]
SECRET = Detector("|".join(_HINTS), _find)
