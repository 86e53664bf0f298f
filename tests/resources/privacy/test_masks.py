"""What is masked, what stays, and what takes a value's place."""

import logging
import re
import time
from ipaddress import ip_address
from random import Random

import dagster as dg
import planted
import polars as pl
import pytest

from resources.definitions import reporting_to
from resources.privacy.masks import EVERY_KIND, Masks
from ultrax_assets.programs.amendment import amended
from ultrax_assets.programs.executor import apply_program

LOOK_ALIKES = [
    "npm i left-pad@1.2.3 @babel/core@7.0.0-beta.de, actions/checkout@v4.1.co",
    "git clone git@github.com:org/repo.git; hg@bitbucket.org:team/repo",
    "ssh -p 22 -i id.pem deploy@build.acme.com; scp notes me@acme.com:; ssh://me@acme.com/x",
    "Ciphers aes128-gcm@openssh.com; systemctl start getty@tty1.service",
    "@app.route\n@pytest.mark.skip\ny = a@b.T + x@self.fc + q@k.to(device) + X@pca.components_",
    'this@Person.id = id; obj@meta.data; f"{user}@acme.com"; https://host:port/@ann',
    "logo@2x.png, icon@3x.ai, follow @ann@mastodon.social or https://medium.com/@ann.me",
    "postgres://u:${PASSWORD}@db.acme.com x://u:<pw>@h x://u:{{ pw }}@h x://user:password@acme.com",
    "https://$user:$password\\@localhost",
    "http://acme.com:8080/a@b, https://acme.com/?password=$PASS, ann@example.com",
    "commit 9fceb02d0ae598e95dc970b74767f19372d61af8, doi:10.1016/j.cell.2019.05.031",
    "version 45.113.2.77, Chrome/96.0.46.110, section 3.2.1.4, 1.3.6.1.4.1.311, 2001:12:30",
    'ObjectIdentifier("2.5.29.35"), 2002::/16, 6409 6420 6424 6433 6443 641F',
    "Message-ID: <5100EDD5.4070101@acme.com>",
    "127.0.0.1:3000, 10.0.0.7:6379, 192.168.1.1, 255.255.255.0, fe80::1",
    "x = 0.4539148803436467 + 13343062500*p; ISBN 978-3-16-148410-0; call 2019-05-31",
    "sk-learn, hf_hub_download, gh" + "p_" + "x" * 36 + ", AK" + "IAIOSFODNN7EXAMPLE",
    'if line == "-----BEGIN PRIVATE KEY-----": readTheBase64EncodedPrivateKeyFromFile(line)',
    planted.pem(planted.key_lines(Random(0)), "CERTIFICATE"),
]


def values(seed):
    random = Random(seed)
    return planted.secrets(random) | planted.addresses(random) | planted.numbers(random)


@pytest.mark.parametrize("name", values(0))
def test_a_planted_value_goes_and_the_words_around_it_stay(name):
    texts, parts = zip(*(values(seed)[name] for seed in range(5)), strict=True)
    column = EVERY_KIND.column(pl.Series([f"It is here: {text} and no more." for text in texts]))
    for masked, gone in zip(column, parts, strict=True):
        assert masked.startswith("It is here: ") and masked.endswith(" and no more.")
        assert not [part for part in gone if part[:12] in masked or part[-12:] in masked], masked


@pytest.mark.parametrize("text", LOOK_ALIKES, ids=lambda text: text[:20])
def test_a_look_alike_stays(text):
    assert EVERY_KIND.text(text) == text


def test_dummies_are_reserved_and_the_same_for_the_same_value():
    mask, texts = EVERY_KIND.text, {name: text for name, (text, _) in values(1).items()}
    first, again, other = mask("ann@acme.com Ann@ACME.com bob@acme.com").split()
    assert first == again != other and re.fullmatch(r"[a-z.]+@example\.(com|org|net)", first)
    assert not any(ip_address(mask(texts[name])[5:]).is_global for name in ("ipv4", "ipv6"))
    assert re.fullmatch(r"or \+1 \d{3}-555-01\d\d", mask(texts["international"]))
    assert mask(texts["card in groups"])[:9] in ("4111 1111", "4242 4242", "4012 8888")
    assert re.fullmatch("ghp_X{29}EXAMPLE", mask(texts["github"]))
    assert mask(texts["url"]) == "postgres://admin:password@db.internal:5432/shop"
    assert mask(texts["pem"]) == planted.pem(["EXAMPLEKEY"])


def test_only_the_kinds_asked_for_are_masked():
    text = "ann@acme.com at 81.2.69.142"
    assert Masks().text(text) == text
    assert Masks(["ip"]).text(text).startswith("ann@acme.com at ")
    assert Masks(["email"]).text(text).endswith(" at 81.2.69.142")


def test_nothing_is_left_of_a_secret_that_an_edit_has_broken():
    lines, (token, (rest,)) = planted.key_lines(Random(2), 579), values(2)["github"]
    raw = f"Tiger keys:\n{planted.pem(lines)}\n{token}\nx://scott:tiger@db y://u:hunter2@db"
    edited = "\n".join(["Tiger keys:", *lines, f"and {token[:20]} {rest[16:].upper()}, u:hunter2"])
    assert EVERY_KIND.text(edited, raw) == "Tiger keys:\nXXXXXXXX\nand ghp_XXXXXXXX, u:XXXXXXX"


def test_masking_twice_changes_nothing_and_the_program_replays():
    random = Random(3)
    bits = [text for text, _ in values(3).values()] + LOOK_ALIKES
    joints = ["", " ", "\n", "\n", "\r\n", ".", "@", ":", "/", "-", "\\n", "'", "文", "\nMenu\n"]
    raws = []
    for _ in range(300):
        chosen = (bit[: random.choice([None, None, 30])] for bit in random.choices(bits, k=6))
        raws.append("".join(bit + random.choice(joints) for bit in chosen))
    for raw, by_column in zip(raws, EVERY_KIND.column(pl.Series(raws)), strict=True):
        assert by_column == EVERY_KIND.text(raw) == EVERY_KIND.text(by_column)
        line = random.randint(1, 9)
        refined = apply_program(raw, f"remove_lines({line}, {line})\nreplace_str(1, ':', ' :')")
        text = EVERY_KIND.text(refined.text, raw)
        assert EVERY_KIND.text(text) == text
        assert apply_program(raw, amended(raw, refined, text).program).text == text


def test_the_refiners_calls_stay_in_the_program():
    raw = "Home\nWrite to ann@acme.com today.\nShare"
    refined = apply_program(raw, "remove_lines(3, 3)\nremove_lines(1, 1)")
    program = amended(raw, refined, EVERY_KIND.text(refined.text)).program
    assert program.startswith(refined.program + "\nreplace_str(2, ")


@pytest.mark.parametrize(
    "unit", ["a", "a@", "a.", "1 ", "ey" + "J-", "x://a:", "BEGIN PRIVATE KEY ", "tel ", "a@bc.de "]
)
def test_time_is_linear(unit):
    def seconds(size):
        start = time.process_time()
        EVERY_KIND.text(unit * (size // len(unit)) + "@")
        return time.process_time() - start

    assert seconds(32_000) < 24 * seconds(4000) + 0.5


def test_an_unforeseen_error_reaches_dagster_masked():
    with pytest.raises(dg.Failure) as failure, reporting_to(logging.getLogger("test")):
        raise KeyError("ann@acme.com")
    assert "KeyError" in failure.value.description and "acme" not in failure.value.description
