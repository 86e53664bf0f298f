"""Errors that a user can act on. They are shown as one message, without a traceback."""

DISK_FULL = "The disk is full. Free some space, then run again: finished work is kept."
TOO_LARGE = "A file has reached the size limit. Raise it (ulimit -f), then run again."
# Every library has its own exception for these.
SIGNS = {
    **dict.fromkeys(("No space left on device", "Disk quota exceeded", "disk is full"), DISK_FULL),
    "File too large": TOO_LARGE,
}


class MillError(ValueError):
    """Some work could not be done. The message names the cause."""


class SettingsError(MillError):
    """The settings or the command line are wrong."""


def first_line(error: BaseException) -> str:
    return str(error).strip().split("\n")[0] or type(error).__name__


def plain_message(error: BaseException) -> str | None:
    """What to tell a user about an error, or None if it is a fault of the program."""
    cause: BaseException | None = error
    while cause:
        if message := next((own for sign, own in SIGNS.items() if sign in str(cause)), None):
            return message
        cause = cause.__cause__
    return str(error) if isinstance(error, MillError | OSError) else None
