"""The commands that build, and those that say what would be built."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from corpusmill.cli.options import STORE, Assignments, Config, Drops, StoreOption, mill_at, parsed
from io_managers.errors import SettingsError

if TYPE_CHECKING:
    from corpusmill.mill import Mill
    from resources.steps.context import Context

app = typer.Typer()


@app.command()
def run(
    drops: Drops = None,
    store: StoreOption = STORE,
    config: Config = None,
    assignments: Assignments = None,
    until: Annotated[str | None, typer.Option(metavar="ASSET", help="Stop after it.")] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only say what is due, and preview mixtures.")
    ] = False,
) -> None:
    """Do all that is due, then print the ledger and where the results are."""
    from corpusmill.cli.mixture import print_previews
    from corpusmill.cli.summary import print_plan
    from corpusmill.engine import graph
    from corpusmill.engine.opening import Changes

    mill, settings = mill_at(store), parsed(assignments)
    if dry_run:
        print_plan(context := mill.adopt(Changes(drops, settings, config), save=False), until)
        if "sampling_manifest" in graph.until(until):
            print_previews(context)
    else:
        _work(mill, partial(mill.run, drops, settings, config, until))


@app.command()
def ui(
    drops: Drops = None,
    store: StoreOption = STORE,
    config: Config = None,
    assignments: Assignments = None,
    port: Annotated[int, typer.Option(min=1, max=65535, help="On 127.0.0.1.")] = 3000,
) -> None:
    """Start Dagster's web UI and daemon, which watches for new drops."""
    from corpusmill.cli.ui import serve

    mill = mill_at(store)
    mill.configure(drops, parsed(assignments), config)
    serve(mill.context(), port)


@app.command()
def status(store: StoreOption = STORE) -> None:
    """Show the drops, the codebook, the mixtures, and what is due and why."""
    from corpusmill.cli import summary, terminal

    context = mill_at(store).context()
    summary.print_summary(context, all_drops=True)
    terminal.say()
    summary.print_plan(context)


@app.command()
def settings(
    table: Annotated[str | None, typer.Argument(help="Only this one, such as mixtures.")] = None,
    store: StoreOption = STORE,
) -> None:
    """Print every setting, with its value in the store and its meaning."""
    from corpusmill.cli.settings import print_settings

    print_settings(mill_at(store).store, table)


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
    mill = mill_at(store)
    _work(mill, partial(mill.refit, *models or (), settings=parsed(assignments), config=config))


@app.command()
def evaluate(
    mixtures: Annotated[
        list[str] | None, typer.Argument(help="All of them if none is named.")
    ] = None,
    store: StoreOption = STORE,
    config: Config = None,
    assignments: Assignments = None,
    on: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Score on these texts; sets proxy.on.")
    ] = None,
) -> None:
    """Train the same small model on each mixture, and compare the held-out losses."""
    from corpusmill.cli.evaluate import print_comparison
    from corpusmill.engine import graph
    from corpusmill.engine.opening import Changes
    from io_managers.records import Node

    mill = mill_at(store)
    changes = Changes(None, parsed(assignments) | ({"proxy.on": on} if on else {}), config)
    context = mill.adopt(changes, save=False)
    known = context.partitions("mixture")
    if unknown := set(mixtures or ()) - set(known):
        raise SettingsError(
            f"There is no mixture {min(unknown)}. These are all: {', '.join(known)}."
        )
    nodes = [Node("proxy_evaluation", mixture) for mixture in mixtures or known]
    for node in nodes:
        graph.step_of(context, node)
    changes.save(mill.store)
    _work(mill, partial(mill.build, nodes), partial(print_comparison, mixtures or known))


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
    from corpusmill.cli.train_refiner import print_summary

    if pairs and not pairs.exists():
        raise SettingsError(f"{pairs} does not exist.")
    mill = mill_at(store)
    changes = parsed(assignments) | ({"training.pairs": pairs} if pairs else {})
    mill.configure(drops, changes, config)
    _work(mill, partial(mill.build, ["refiner_evaluation"]), print_summary)


def _work(
    mill: "Mill", work: Callable[[], list[str]], show: "Callable[[Context], None] | None" = None
) -> None:
    """The summary is shown even if some of the work failed."""
    from corpusmill.cli import summary, terminal
    from corpusmill.mill import WorkFailed
    from resources.progress import log

    failure = None
    try:
        if not work():
            terminal.say("Nothing was due.")
    except KeyboardInterrupt:
        log.warning("Interrupted. Finished work is kept, and the next run goes on from here.")
        raise
    except WorkFailed as error:
        failure = error
    terminal.say()
    (show or summary.print_summary)(mill.last_built or mill.context())
    if failure:
        raise failure
