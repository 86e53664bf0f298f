"""The commands that look into a store."""

import shutil
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from corpusmill.cli.options import STORE, Json, StoreOption, mill_at
from io_managers.errors import SettingsError

app = typer.Typer()


class Format(StrEnum):
    table = "table"
    csv = "csv"
    json = "json"


@app.command(context_settings={"ignore_unknown_options": True})  # A query may open with "--".
def sql(
    query: str,
    store: StoreOption = STORE,
    output: Annotated[Format, typer.Option("--format")] = Format.table,
) -> None:
    """Run a DuckDB query over corpus, documents, refined, codes, buckets, manifests and more."""
    from corpusmill.cli.sql import print_rows

    print_rows(mill_at(store).context().store, query, output)


@app.command()
def search(
    phrase: Annotated[list[str], typer.Argument(metavar="PHRASE")],
    store: StoreOption = STORE,
    most: Annotated[int, typer.Option(min=1, max=1000, help="Of each.")] = 8,
    as_json: Json = False,
) -> None:
    """List the buckets and the documents that lie nearest to a phrase."""
    from corpusmill.cli.search import print_found
    from corpusmill.cli.terminal import print_json

    found = mill_at(store).search(" ".join(phrase), most)
    if as_json:
        print_json({name: rows.to_dicts() for name, rows in found._asdict().items()})
    else:
        print_found(found)


@app.command()
def report(
    store: StoreOption = STORE,
    output: Annotated[Path | None, typer.Option(metavar="FILE", help="Copy it there.")] = None,
) -> None:
    """Bring the report, one offline HTML page, up to date with the store, and print its path."""
    from corpusmill.cli.terminal import say

    page = mill_at(store).report()
    say(str(shutil.copy(page, output.expanduser()) if output else page))


@app.command()
def explain(
    identifier: Annotated[
        str | None, typer.Argument(metavar="[ID]", help="A doc_id, a source_id, or else a file.")
    ] = None,
    store: StoreOption = STORE,
    token: Annotated[
        int | None, typer.Option(min=0, metavar="N", help="An offset into an export, from 0.")
    ] = None,
    mixture: Annotated[
        str | None, typer.Option(metavar="NAME[@N]", help="For --token: whose export, and which.")
    ] = None,
    most: Annotated[int, typer.Option(min=1, help="Most documents of one source_id.")] = 5,
    full: Annotated[bool, typer.Option("--full", help="Cut no line or program short.")] = False,
    port: Annotated[int, typer.Option(help="Of `corpusmill ui`, for the links.")] = 3000,
    as_json: Json = False,
) -> None:
    """Say where a document came from, what was done to it, and why it was drawn or not."""
    from corpusmill.audit import explain
    from corpusmill.cli import terminal
    from corpusmill.cli.explain import print_documents

    if (identifier is None) == (token is None) or (mixture and token is None):
        raise SettingsError("Give either an ID, or --token N with --mixture NAME.")
    context = mill_at(store).context()
    if token is None:
        documents = explain.by_id(context, str(identifier), most)
    else:
        documents = [explain.by_token(context, mixture, token)]
    if as_json:
        terminal.print_json(documents)
    else:
        print_documents(documents, full, port)


@app.command()
def diff(
    first: Annotated[str, typer.Argument(metavar="A", help="A mixture: NAME, or NAME@VERSION.")],
    second: Annotated[
        str | None, typer.Argument(metavar="[B]", help="Without it, A's versions are listed.")
    ] = None,
    store: StoreOption = STORE,
    as_json: Json = False,
) -> None:
    """Compare two mixtures, or two versions of one: what came in, what went out, and why."""
    from corpusmill.audit import diff, versions
    from corpusmill.cli import terminal
    from corpusmill.cli.diff import print_comparison, print_history

    context = mill_at(store).context()
    if second is None:
        show = terminal.print_json if as_json else print_history
        show(versions.history(context.store, first))
    else:
        show_both = terminal.print_json if as_json else print_comparison
        show_both(diff.compare(context, first, second))
