"""`corpusmill ui` as a process of its own, for the browser and daemon suites."""

import os
import signal
import socket
import subprocess
import time
from contextlib import contextmanager

PATIENCE_SECONDS = 600


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.5)
    return result


def _answers(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def serving(driver, *arguments):
    """Gives the UI's address."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with (driver.folder / "ui.log").open("w") as log:
        output = {"stdout": log, "stderr": subprocess.STDOUT}
        process = driver.start("ui", driver.drops, "--port", port, *arguments, **output)
    try:
        wait_until(lambda: process.poll() is not None or _answers(port))
        assert process.poll() is None, (driver.folder / "ui.log").read_text()
        yield f"http://127.0.0.1:{port}"
    finally:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGINT)
        process.wait(PATIENCE_SECONDS)
