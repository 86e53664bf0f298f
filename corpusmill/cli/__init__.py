"""The command line. Each command imports what it needs, so that --help is quick."""

import os
import sys
from collections.abc import Callable
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from io_managers.errors import MillError, SettingsError

if TYPE_CHECKING:
    from corpusmill.engine.planner import Targets
    from corpusmill.mill import Mill

app = typer.Typer(
    help="Turns corpus drops into a cleaned, coded, token-budgeted pre-training mixture.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

STORE = Path("store")
StoreOption = Annotated[
    Path, typer.Option("--store", envvar="CORPUSMILL_STORE", metavar="DIR", help="The store.")
]
Drops = Annotated[
    str | None, typer.Argument(help="A file, a folder of drops or a URL. The store remembers it.")
]
Config = Annotated[Path | None, typer.Option(metavar="FILE", help="A TOML file of settings.")]
Assignments = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change a setting for good.")
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON, for scripts.")]


class Format(StrEnum):
    table = "table"
    csv = "csv"
    json = "json"


@app.callback()
def _before_any_command() -> None:
    from corpusmill.cli.messages import show_log

    show_log()


@app.command()
def run(
    drops: Drops = None,
    store: StoreOption = STORE,
    config: Config = None,
    assignments: Assignments = None,
    until: Annotated[str | None, typer.Option(metavar="ASSET", help="Stop after it.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what is due.")] = False,
) -> None:
    """Do all that is due, then print the ledger and where the results are."""
    from corpusmill.cli import summary
    from corpusmill.engine import graph, opening, planner

    assets = graph.until(until) if until else graph.EVERYTHING
    mill = opening.configured(store, drops, config, assignments or [], save=not dry_run)
    if dry_run:
        summary.print_plan(planner.plan(mill, assets))
    else:
        _run(mill, assets)


@app.command()
def ui(
    drops: Drops = None,
    store: StoreOption = STORE,
    config: Config = None,
    assignments: Assignments = None,
    port: Annotated[int, typer.Option(min=1, max=65535, help="On 127.0.0.1.")] = 3000,
) -> None:
    """Start Dagster's web UI and daemon, which watches for new drops."""
    from corpusmill.engine import opening
    from corpusmill.orchestration.ui import serve

    serve(opening.configured(store, drops, config, assignments or [], may_be_empty=True), port)


@app.command()
def status(store: StoreOption = STORE) -> None:
    """Show the drops, the codebook, the mixtures, and what is due and why."""
    from corpusmill.cli import summary, terminal
    from corpusmill.engine import graph, opening, planner

    mill = opening.existing(store)
    summary.print_summary(mill, all_drops=True)
    terminal.say()
    summary.print_plan(planner.plan(mill, graph.EVERYTHING))


@app.command(context_settings={"ignore_unknown_options": True})  # A query may open with "--".
def sql(
    query: str,
    store: StoreOption = STORE,
    output: Annotated[Format, typer.Option("--format")] = Format.table,
) -> None:
    """Run a DuckDB query over documents, rejects, refined, codes, buckets, manifests and more."""
    from corpusmill.cli.sql import run_query
    from corpusmill.engine import opening

    run_query(opening.existing(store).store, query, output)


@app.command()
def report(
    store: StoreOption = STORE,
    output: Annotated[Path | None, typer.Option(metavar="FILE", help="Copy it there.")] = None,
) -> None:
    """Bring the report, one offline HTML page, up to date with the store, and print its path."""
    from corpusmill.cli import terminal
    from corpusmill.engine import opening
    from corpusmill.report.command import refresh

    terminal.say(str(refresh(opening.existing(store), output)))


@app.command()
def explain(
    identifier: Annotated[
        str | None, typer.Argument(metavar="[ID]", help="A doc_id or a source_id.")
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
    from corpusmill.cli import explain as explanation
    from corpusmill.cli import terminal
    from corpusmill.engine import opening

    if (identifier is None) == (token is None) or (mixture and token is None):
        raise SettingsError("Give either an ID, or --token N with --mixture NAME.")
    mill = opening.existing(store)
    if token is None:
        documents = explain.by_id(mill, str(identifier), most)
    else:
        documents = [explain.by_token(mill, mixture, token)]
    if as_json:
        terminal.print_json(documents)
    else:
        explanation.print_all(documents, full, port)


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
    from corpusmill.cli import diff as difference
    from corpusmill.cli import terminal
    from corpusmill.engine import opening

    mill = opening.existing(store)
    if second is None:
        show = terminal.print_json if as_json else difference.print_history
        show(versions.history(mill.store, first))
    else:
        show_both = terminal.print_json if as_json else difference.print_comparison
        show_both(diff.compare(mill, first, second))


@app.command()
def evaluate(
    mixtures: Annotated[
        list[str] | None, typer.Argument(help="All of them if none is named.")
    ] = None,
    store: StoreOption = STORE,
    config: Config = None,
    assignments: Assignments = None,
) -> None:
    """Train the same small model on each mixture, and compare the held-out losses."""
    from corpusmill.cli import evaluate as evaluation
    from corpusmill.engine import opening
    from io_managers.records import Node

    mill = opening.configured(store, None, config, assignments or [])
    known = mill.partitions("mixture")
    if unknown := set(mixtures or ()) - set(known):
        raise SettingsError(
            f"There is no mixture {min(unknown)}. These are all: {', '.join(known)}."
        )
    nodes = [Node("proxy_evaluation", mixture) for mixture in mixtures or known]
    _run(mill, nodes, show=partial(evaluation.print_comparison, mixtures or known))


@app.command()
def verify(
    store: StoreOption = STORE,
    full: Annotated[bool, typer.Option("--full", help="Replay all, not a sample.")] = False,
) -> None:
    """Check every file and replay the results. The next run rebuilds what is damaged."""
    from corpusmill.audit import verify as verification
    from corpusmill.engine import opening

    verification.verify(opening.existing(store), full)


@app.command()
def refit(
    models: Annotated[
        list[str] | None, typer.Argument(help="All that are in use if none is named.")
    ] = None,
    store: StoreOption = STORE,
    config: Config = None,
    assignments: Assignments = None,
) -> None:
    """Fit frozen models anew on today's corpus, and redo all that follows from them."""
    from corpusmill.engine import graph, opening

    frozen = graph.to_refit(models or ())
    mill = opening.configured(store, None, config, assignments or [])
    _run(mill, [*graph.EVERYTHING, *(models or ())], frozen)


@app.command()
def train_refiner(
    drops: Drops = None,
    store: StoreOption = STORE,
    config: Config = None,
    assignments: Assignments = None,
    pairs: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Start from (raw, clean) pairs or UltraX triples."),
    ] = None,
) -> None:
    """Build a refiner for your own corpus, and measure it on held-out documents."""
    from corpusmill.cli import train_refiner as training_summary
    from corpusmill.engine import opening

    if pairs:
        if not pairs.exists():
            raise SettingsError(f"{pairs} does not exist.")
        assignments = [*(assignments or []), f"training.pairs={pairs.resolve()}"]
    mill = opening.configured(store, drops, config, assignments or [], may_be_empty=True)
    _run(mill, ("refiner_evaluation",), show=training_summary.print_summary)


@app.command()
def forget(drop: str, store: StoreOption = STORE) -> None:
    """Take a drop whose source is gone out of the store."""
    from corpusmill.cli import terminal
    from corpusmill.engine import locks, opening, upkeep

    mill = opening.existing(store)
    with locks.writing(mill.store):
        upkeep.forget(mill, drop)
    terminal.say(
        f"Forgot {drop}. `corpusmill run` draws the mixtures without it; after that, "
        "`corpusmill gc --keep 1` deletes its shards and the older exports."
    )


@app.command()
def gc(
    store: StoreOption = STORE,
    keep: Annotated[
        int | None,
        typer.Option(min=0, metavar="N", help="Also remove all but each mixture's last N exports."),
    ] = None,
) -> None:
    """Remove the files that nothing published needs."""
    from rich.filesize import decimal

    from corpusmill.cli import terminal
    from corpusmill.engine import locks, opening, upkeep

    mill = opening.existing(store)
    with locks.writing(mill.store):
        files, size = upkeep.collect_garbage(mill.store, keep)
    terminal.say(f"Removed {files:,} files, {decimal(size)}.")


def _run(
    mill: "Mill",
    targets: "Targets",
    refit: tuple[str, ...] = (),
    show: "Callable[[Mill], None] | None" = None,
) -> None:
    from corpusmill import session
    from corpusmill.cli import summary, terminal
    from resources.progress import log

    try:
        built, failed = session.run_due(mill, targets, refit=refit)
    except KeyboardInterrupt:
        log.warning("Interrupted. Finished work is kept, and the next run goes on from here.")
        raise
    if not built and not failed:
        terminal.say("Nothing was due.")
    terminal.say()
    (show or summary.print_summary)(mill)
    if failed:
        raise MillError("\n".join(f"{node} failed: {why}" for node, why in failed.items()))


def main(arguments: list[str] | None = None) -> None:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    try:
        app(arguments)
    except Exception as error:
        from corpusmill.cli.messages import report

        sys.exit(report(error))
