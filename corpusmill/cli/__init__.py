"""The command line: a file for each group of commands, and one for each thing that is printed.

A command imports what it needs when it is called, so that --help is quick.
"""

import gc
import sys

import typer

from corpusmill.cli import audit_commands, upkeep_commands, work_commands

app = typer.Typer(
    help="Turns corpus drops into a cleaned, coded, token-budgeted pre-training mixture.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for group in (work_commands, audit_commands, upkeep_commands):
    app.add_typer(group.app)


@app.callback()
def _before_any_command() -> None:
    from corpusmill.cli.messages import show_log

    show_log()


def main(arguments: list[str] | None = None) -> None:
    gc.set_threshold(100_000)  # By default, collecting takes a tenth of a short run.
    try:
        app(arguments)
    except Exception as error:
        from corpusmill.cli.messages import report

        sys.exit(report(error))
