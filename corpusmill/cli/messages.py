"""Warnings and errors on stderr."""

import logging

from corpusmill.cli.terminal import printable
from io_managers.errors import SettingsError, plain_message
from resources.progress import log, stderr


def _print(text: str, style: str) -> None:
    from resources.privacy.masks import masked_message

    text = masked_message(text)
    stderr.print(printable(text), style=style, markup=False, highlight=False, soft_wrap=True)


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno >= logging.WARNING:
            _print(record.getMessage(), "yellow")
        elif not (stderr.is_terminal and hasattr(record, "interim")):  # A terminal has the bar.
            _print(record.getMessage(), "")


_HANDLER = _Handler()


def show_log() -> None:
    log.addHandler(_HANDLER)


def report(error: Exception) -> int:
    """Prints an error that a user can act on, and gives the exit status. Others are raised."""
    message = plain_message(error)
    if message is None:
        raise error
    _print(message, "red")
    return 2 if isinstance(error, SettingsError) else 1
