"""The commands that check the store, and take things out of it."""

from typing import Annotated

import typer

from corpusmill.cli.options import STORE, StoreOption, mill_at
from io_managers.errors import MillError

app = typer.Typer()


@app.command()
def verify(
    store: StoreOption = STORE,
    full: Annotated[bool, typer.Option("--full", help="Replay all, not a sample.")] = False,
) -> None:
    """Check every file and replay the results. The next run rebuilds what is damaged."""
    from corpusmill.audit.verify import verify
    from corpusmill.cli.terminal import say

    files, replayed, found = verify(mill_at(store).store, full)
    say(f"Checked the store's records, and the checksums of {files:,} files.")
    if replayed is not None:
        done = ", ".join(f"{count:,} {what}" for what, count in replayed.items())
        say(f"Replayed {done or 'nothing'}.")
    for damage, remedy in found:
        of = f" of {damage.version.node}" if damage.version else ""
        say(f"{damage.path}{of} {damage.fault}. {remedy}", "red")
    if found:
        raise MillError(f"Damaged files: {len(found):,}.")
    say("Nothing is damaged.")


@app.command()
def forget(drop: str, store: StoreOption = STORE) -> None:
    """Take a drop whose source is gone out of the store."""
    from corpusmill.cli.terminal import say

    mill_at(store).forget(drop)
    say(
        f"Forgot {drop}. `corpusmill run` draws the mixtures without it; after that, "
        "`corpusmill gc --keep 1` deletes its text from the store."
    )


@app.command()
def gc(
    store: StoreOption = STORE,
    keep: Annotated[
        int | None,
        typer.Option(min=0, metavar="N", help="Also remove all but N exports of each mixture."),
    ] = None,
) -> None:
    """Remove the files that nothing published needs."""
    from rich.filesize import decimal

    from corpusmill.cli.terminal import say

    files, size = mill_at(store).gc(keep)
    say(f"Removed {files:,} files, {decimal(size)}.")
