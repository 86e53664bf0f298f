"""A real OpenAI-compatible server on loopback: `transformers serve` with a small chat model.

Name this module in `pytest_plugins`, or import its fixture.
"""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest

from resources.models.hub import resolve

CHAT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
START_SECONDS = 180


@pytest.fixture(scope="session")
def real_server(tmp_path_factory):
    """The settings that reach it: url, model and context_tokens."""
    folder = str(resolve(CHAT_MODEL, "config.json").folder())
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    log = tmp_path_factory.mktemp("server") / "log"
    command = [Path(sys.executable).with_name("transformers"), "serve", folder, "--device", "cpu"]
    command += ["--dtype", "float32", "--host", "127.0.0.1", "--port", str(port)]
    environment = {**os.environ, "OMP_NUM_THREADS": "1", "HF_HUB_OFFLINE": "1"}
    with log.open("wb") as file:
        process = subprocess.Popen(
            command, stdout=file, stderr=file, env=environment, start_new_session=True
        )
    try:
        deadline = time.monotonic() + START_SECONDS
        while not _listens(port):
            assert process.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.1)
        yield {"url": f"http://127.0.0.1:{port}/v1", "model": folder, "context_tokens": 8192}
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)  # Its model runs in a child process.
        process.wait()


def _listens(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0
