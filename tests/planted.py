"""Made-up values that have to be masked. Tokens are put together here, so that no scanner trips."""

import base64
import string
import textwrap

LETTERS = string.ascii_letters + string.digits
URL_SAFE = LETTERS + "-_"
HEX = "0123456789abcdef"


def chars(random, count, alphabet=LETTERS):
    return "".join(random.choices(alphabet, k=count))


def key_lines(random, size=600):
    return textwrap.wrap(base64.b64encode(random.randbytes(size)).decode(), 64)


def pem(lines, kind="RSA PRIVATE KEY"):
    return "\n".join([f"-----BEGIN {kind}-----", *lines, f"-----END {kind}-----"])


def secrets(random):
    """By name: a text, and the parts of it that must go."""
    tokens = {
        "aws id": ("AK" + "IA", chars(random, 16, string.ascii_uppercase + "234567")),
        "aws secret": ("aws_secret_access_key = ", chars(random, 40, LETTERS + "+/")),
        "github": ("gh" + "p_", chars(random, 36)),
        "github fine": ("github" + "_pat_", f"{chars(random, 22)}_{chars(random, 59)}"),
        "gitlab": ("gl" + "pat-", chars(random, 20, URL_SAFE)),
        "slack": ("xo" + "xb-", f"{chars(random, 12, string.digits)}-{chars(random, 24)}"),
        "slack hook": (
            "https://hooks." + "slack.com/services/",
            f"T{chars(random, 8).upper()}/B{chars(random, 8).upper()}/{chars(random, 24)}",
        ),
        "stripe": ("sk" + "_live_", chars(random, 24)),
        "openai": ("sk" + "-", chars(random, 48)),
        "openai project": ("sk" + "-proj-", chars(random, 156, URL_SAFE)),
        "anthropic": ("sk" + "-ant-api03-", chars(random, 95, URL_SAFE)),
        "google": ("AI" + "za", chars(random, 35, URL_SAFE)),
        "hugging face": ("h" + "f_", chars(random, 34, string.ascii_letters)),
        "npm": ("np" + "m_", chars(random, 36)),
        "pypi": ("py" + "pi-", "AgEIcHlwaS5vcmc" + chars(random, 140, URL_SAFE)),
        "sendgrid": ("S" + "G.", f"{chars(random, 22, URL_SAFE)}.{chars(random, 43, URL_SAFE)}"),
        "jwt": ("ey" + "J", ".eyJ".join([chars(random, 33), chars(random, 60)])),
    }
    found = {name: (prefix + rest, [rest]) for name, (prefix, rest) in tokens.items()}
    prefix, rest = tokens["anthropic"]
    found["after an escape"] = f"key\\u003d{prefix}{rest}", [rest]
    found["in markdown"] = "".join(tokens["github"]).replace("_", "\\_"), [tokens["github"][1]]
    found["as a user"] = f"https://{(old := chars(random, 40, HEX))}@github.com/a/b", [old]
    password = chars(random, 6) + "7!" + chars(random, 6)
    for name, text in {
        "url": f"postgres://admin:{password}@db.internal:5432/shop",
        "url with a slash": f"postgres://app:a/{password}@db/shop?as=me@home",
        "escaped query": f"https://acme.com/?user=root\\u0026password={password}",
        "url without a user": f"redis://:{password}@10.0.0.7",
        "query": f"jdbc:mysql://db/shop?user=root&password={password}&ssl=1",
        "url and again": f"DB_PASS={password}\nDB=mysql://root:{password}@db",
    }.items():
        found[name] = text, [password]
    lines = key_lines(random, random.randrange(48, 700))
    whole = pem(lines)
    for name, text in {
        "pem": whole,
        "openssh": pem(lines, "OPENSSH PRIVATE KEY"),
        "pgp": pem(["Version: 2", "", *lines, "=" + chars(random, 4)], "PGP PRIVATE KEY BLOCK"),
        "indented": textwrap.indent(whole, " " * 12),
        "json": '{"key": "' + whole.replace("\n", "\\n") + '\\n"}',
        "concatenated": '"' + whole.replace("\n", '\\n" +\n    "') + '";',
        "one line": whole.replace("\n", " "),
        "without its start": whole.partition("\n")[2],
    }.items():
        found[name] = text, [line for line in lines if len(line) > 4]
    found["encoded"] = (
        f"tls.key: {(text := base64.b64encode(whole.encode()).decode())}",
        [text[60:]],
    )
    found["cut short"] = whole[:116] + "...", [lines[0], *lines[1:2]]
    return found


def addresses(random):
    name, host = (chars(random, 7, string.ascii_lowercase) for _ in range(2))
    forms = {
        "plain": "{}@{}.com",
        "in brackets": "Ann <ann.{}+news@mail.{}.co.uk>,",
        "mailto": "[write](mailto:{}@{}.org?subject=Hi)",
        "chinese": "请联系{}@{}.cn获取",
        "accents": "josé.{}@bücher-{}.de",
        "cyrillic": "иван{}@{}.рф",
        "encoded": "https://a.org/?to=x%20{}%40{}.net&b=1",
        "run on": "{}@{}.comPhone",
        "escaped": '"Hi\\n{}@{}.io"',
        "entity": "{}&#64;{}.photography",
        "spelled": "{} [at] {} [dot] edu",
        "after a url": "网址:http://acme.cn,邮箱:{}@{}.cn",
        "in a table": "|https://acme.com|{}@{}.com|",
        "after a link": "[Site](https://acme.com)[mail](mailto:{}@{}.com)",
        "in bold": "__{}@{}.de__",
        "escaped underscore": "{}\\_roe@{}.com",
        "authors": "{{{}, bob}}@cs.{}.edu",
        "like numpy": "{}@np.{}.edu.sg",
        "with a password": "{}@{}.com:letmein",
    }
    return {form: (text.format(name, host), [name, host]) for form, text in forms.items()}


def numbers(random):
    line = str(random.randrange(2000, 9999))
    body = "4" + chars(random, 14, string.digits)
    total = sum(sum(divmod(int(d) * (2 - place % 2), 10)) for place, d in enumerate(body))
    card = body + str(-total % 10)
    values = {
        "ipv4": ("from ", f"{random.randrange(32, 99)}.{random.randrange(256)}.71.{line[:2]}"),
        "ipv6": ("from ", f"2a02:8{chars(random, 3, HEX)}::{chars(random, 4, HEX)}"),
        "american": ("or ", f"(617) 253-{line}"),
        "international": ("or ", f"+44 20 7323 {line}"),
        "national": ("Tel.: ", f"0221 / 92 {line}"),
        "card": ("with ", card),
        "card in groups": ("", " ".join(textwrap.wrap(card, 4))),
    }
    return {name: (words + value, [value]) for name, (words, value) in values.items()}
