"""Prints what `explain` found."""

from collections.abc import Sequence
from typing import Any

from rich.text import Text

from corpusmill.audit.fates import FATES
from corpusmill.cli.terminal import json_text, printable, say, stdout
from ultrax_assets.programs.edits import edits

COLOURS = {"-": "red", "+": "green", "…": "dim", " ": ""}
CHARACTERS, RUN, LINES = 160, 8, 60
CALLS = 12


def print_documents(documents: Sequence[dict[str, Any]], full: bool, port: int) -> None:
    for number, facts in enumerate(documents, start=1):
        if number > 1:
            say()
        if token := facts.get("token"):
            _print_token(token)
        among = f" ({number} of {len(documents)})" if len(documents) > 1 else ""
        say(f"Document {facts['doc_id']}{among}", "bold")
        _print_source(facts["source"], full)
        _print_code(facts["code"])
        if facts["attributes"]:
            say(f"  Tagged {_cut(json_text(facts['attributes']), full)}")
        for mixture in facts["mixtures"]:
            _print_mixture(mixture)
        if item := facts["benchmark_item"]:
            _print_item(item)
        if twin := facts["twin"]:
            _print_twin(twin, full)
        _print_refinement(facts["source"]["text"], facts["refinement"], full)
        say()
        _print_steps([*facts["steps"], *(s for m in facts["mixtures"] for s in m["steps"])], port)


def _print_steps(steps: Sequence[dict[str, Any]], port: int) -> None:
    """Lines and not a table, which would fold the links in a narrow terminal."""
    say("Dagster runs, while `corpusmill ui` is up", "bold")
    runs: dict[str | None, dict[str, None]] = {}
    for step in steps:
        model = step["settings"].get("model_name")
        runs.setdefault(step["run_id"], {})[step["step"] + (f" by {model}" if model else "")] = None
    for run, names in runs.items():
        say(f"  http://127.0.0.1:{port}/runs/{run}" if run else "  Runs since superseded", "blue")
        for name in names:
            say(f"    {name}")


def _print_token(token: dict[str, Any]) -> None:
    say(f"Token {token['offset']:,} of {token['export']}", "bold")
    say(
        f"  In row {token['row']:,} of the export ({token['file']}), at position "
        f"{token['position']:,} of the document's {token['tokens']:,} tokens"
    )
    if "before" in token:
        itself = "end of text" if token["text"] is None else token["text"]
        parts = ((f"  …{token['before']}", ""), (f"⟦{itself}⟧", "reverse"), (token["after"], ""))
        line = Text.assemble(*((_one_line(text), style) for text, style in parts))
        stdout.print(line, soft_wrap=True)
    say()


def _print_source(source: dict[str, Any], full: bool) -> None:
    place = f"Row {source['source_row']:,} of {source['source_file']} in drop {source['drop_name']}"
    named = "" if source["source_id"] is None else f", with source_id {source['source_id']}"
    say(_one_line(f"  {place}{named}"))
    if (metadata := json_text(source["metadata"])) != "{}":
        say(f"  {_cut(metadata, full)}", "dim")


def _print_code(code: dict[str, Any] | None) -> None:
    if code:
        quality = (
            "no quality score" if code["quality"] is None else f"quality {code['quality']:.4g}"
        )
        say(f"  Code {code['c1']}.{code['c2']}.{code['c3']}, {quality}")
        for level, keywords in code["keywords"].items():
            if keywords:
                say(f"  Its {level} bucket: {', '.join(keywords)}")


def _print_mixture(mixture: dict[str, Any]) -> None:
    repeats, pool = mixture["text_repeats"], mixture["pool"]
    verdict = FATES[mixture["text_fate"]] + (f" {repeats:,} times" if repeats > 1 else "")
    if other := mixture["duplicate_of"]:
        verdict = f"a duplicate of {other}, which stands for it and is {verdict}"
    elif not repeats:
        verdict = f"not drawn; it is {verdict}"
    say()
    part = f", part {mixture['part']}" if mixture["part"] else ""
    say(
        f"Mixture {mixture['version']}{part}: {verdict}", "bold green" if repeats else "bold yellow"
    )
    if pool:
        say(
            f"  Rank {mixture['rank']:,} of {pool['documents']:,} by "
            f"{'closeness' if pool['by_closeness'] else 'quality'} in pool {_pool_name(pool)}, "
            f"where the best {pool['eligible_documents']:,} are eligible"
        )
        say(
            f"  The pool gave {pool['drawn_tokens']:,} training tokens, from "
            f"{pool['eligible_tokens']:,} eligible ones"
        )


def _pool_name(pool: dict[str, Any]) -> str:
    traits = [pool["phrase"] and f"near {pool['phrase']!r}", pool["kind"], pool["language"]]
    if (least := pool["least_tokens"]) is not None:
        traits.append(f"the band from {least:,} tokens" if least else "the shortest band")
    return str(pool["code"]) + (f" ({', '.join(filter(None, traits))})" if any(traits) else "")


def _print_item(item: dict[str, Any]) -> None:
    say()
    say(
        f"Holds {item['share']:.0%} of this passage, from row {item['item_row']:,} of "
        f"{item['benchmark']}",
        "bold",
    )
    say(f"  {_one_line(item['passage'])}")


def _print_twin(twin: dict[str, Any], full: bool) -> None:
    named = "" if twin["source_id"] is None else f" ({twin['source_id']})"
    kept = _one_line(f"{twin['doc_id']}{named} in drop {twin['drop_name']}, which is kept")
    say()
    if twin["similarity"] == 1:
        say(f"Has the same text as {kept}", "bold")
        return
    say(f"Similarity {min(twin['similarity'], 0.99):.2f} to {kept}", "bold")
    differences = twin["differences"]
    legend = "[-Only in that one-] {+Only in this one+}"
    say(f"  {legend if differences else 'They differ only in white space.'}", "dim")
    for words in differences if full else differences[:CALLS]:
        parts = [(f"  …{words['before'].strip()} ", "")]
        for side, form, colour in (("kept", "[-{}-]", "red"), ("own", "{{+{}+}}", "green")):
            parts += [(form.format(_cut(words[side], full)), colour)] if words[side] else []
        parts.append((f"{words['after']}…", ""))
        stdout.print(Text.assemble(*((_one_line(t), style) for t, style in parts)), soft_wrap=True)
    _say_rest(len(differences) - CALLS, full)


def _print_refinement(raw: str, refinement: dict[str, Any] | None, full: bool) -> None:
    say()
    if refinement is None:
        say("Not refined yet", "bold")
        return
    outcome, calls = refinement["outcome"].capitalize(), refinement["program"].split("\n")
    masks = ["masking"] if refinement["masks"] else []
    authors = ", then ".join([refinement["refiner"], *refinement["editors"], *masks])
    say(f"{outcome} by {authors}, leaving {refinement['tokens']:,} tokens", "bold")
    skipped = [f"skipped ({call['reason']}): {call['call']}" for call in refinement["skipped"]]
    for listed, style in ((calls, "cyan"), (skipped, "yellow")):
        for call in listed if full else listed[:CALLS]:
            say(f"  {_cut(_one_line(call), full)}", style)
        _say_rest(len(listed) - CALLS, full)
    say()
    lines = list(edits(raw, refinement["text"], *((None, None) if full else (CHARACTERS, RUN))))
    for sign, number, parts in lines if full else lines[:LINES]:
        line = Text(f"{number or '':>5} {sign} ", COLOURS[sign])
        for text, marked in parts:
            line.append(printable(text), "reverse" if marked else None)
        stdout.print(line, soft_wrap=True)
    _say_rest(len(lines) - LINES, full)


def _say_rest(rest: int, full: bool) -> None:
    if rest > 0 and not full:
        say(f"  … and {rest:,} more, which --full shows", "dim")


def _cut(text: str, full: bool) -> str:
    return text if full or len(text) <= CHARACTERS else f"{text[:CHARACTERS]}…"


def _one_line(text: str) -> str:
    return printable(text).replace("\n", "\\n")
