"""Prints what `diff` found."""

from collections.abc import Sequence
from typing import Any

from corpusmill.cli.terminal import json_text, print_table, say

LISTED = 12
VALUE_CHARACTERS = 60


def print_history(versions: Sequence[dict[str, Any]]) -> None:
    print_table(
        ["version", "made", "documents", "tokens", "exports", ""],
        (
            [
                *(version[name] for name in ("version", "made", "documents", "tokens")),
                ", ".join(map(str, version["exports"])),
                "published" if version["published"] else "",
            ]
            for version in versions
        ),
    )


def print_comparison(found: dict[str, Any]) -> None:
    for side in "ab":
        version, documents, tokens = found[side].values()
        say(f"{side.upper()}  {version}: {tokens:,} tokens in {documents:,} documents", "bold")
    say()
    say("Causes" if found["causes"] else "Both have the same drops, models and settings.", "bold")
    files = [cause for cause in found["causes"] if cause["kind"] == "file"]
    for cause in [*(c for c in found["causes"] if c["kind"] != "file"), *files[:LISTED]]:
        say(f"  {_cause(**cause)}")
    _say_rest(files, "files")
    _print_documents(found)
    if found["buckets"] is None:
        say()
        say("Their codebooks differ, so their buckets cannot be compared.", "bold")
    else:
        names = [f"{row['c1']} {', '.join(row['keywords'][:4])}" for row in found["buckets"]]
        title = f"{found['moved_share']:.1%} of the mixture moved between L1 buckets"
        _print_tokens(title, "bucket", names, found["buckets"])
    drops = found["drops"]
    _print_tokens("Tokens by drop", "drop", [row["drop_name"] for row in drops], drops)


def _cause(kind: str, asset: str, name: str, a: object, b: object) -> str:
    if kind in ("drop", "file"):
        return f"{kind} {name} " + ("changed" if a and b else f"is only in {'A' if a else 'B'}")
    if kind == "model" and a and b:
        return f"the {name} was refitted: {a} → {b}"
    return f"{asset}: {name} {_value(a)} → {_value(b)}"


def _value(value: object) -> str:
    text = "unset" if value is None else json_text(value)
    return text if len(text) <= VALUE_CHARACTERS else f"{text[:VALUE_CHARACTERS]}…"


def _print_documents(found: dict[str, Any]) -> None:
    shared = found["shared"]
    out, into = (sum(row["documents"] for row in found[way]) for way in ("out", "in"))
    say()
    say(f"{out:,} documents went out, {into:,} came in, and {shared['documents']:,} stayed", "bold")
    if shared["other_text"]:
        say(f"  {shared['other_text']:,} of those that stayed have another refined text")
    if shared["other_repeats"]:
        say(f"  {shared['other_repeats']:,} of those that stayed are used more or less often")
    rows = [
        [way, row["documents"], row["tokens"], f"in {side}, {row['reason']}", row["examples"][0]]
        for way, side in {"out": "B", "in": "A"}.items()
        for row in found[way]
    ]
    if rows:
        print_table(["", "documents", "tokens", "why", "such as"], rows)


def _print_tokens(
    title: str, column: str, names: Sequence[str], rows: Sequence[dict[str, Any]]
) -> None:
    pairs = zip(names, rows, strict=True)
    changed = [[name, r["a"], r["b"], r["b"] - r["a"]] for name, r in pairs if r["a"] != r["b"]]
    if changed:
        say()
        say(title, "bold")
        print_table([column, "tokens in A", "tokens in B", "change"], changed[:LISTED])
        _say_rest(changed, f"{column}s")


def _say_rest(everything: Sequence[object], what: str) -> None:
    if len(everything) > LISTED:
        say(f"  … and {len(everything) - LISTED:,} more {what}, which --json lists", "dim")
