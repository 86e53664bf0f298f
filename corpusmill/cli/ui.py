"""Starts Dagster's web server and daemon on a store."""

import os
import socket
import sys
from pathlib import Path
from typing import NoReturn

from corpusmill.cli.terminal import say
from corpusmill.orchestration.instance import fail_orphans, home, open_instance, sync_partitions
from io_managers.errors import SettingsError
from resources.steps.context import Context

HOST = "127.0.0.1"


def serve(context: Context, port: int) -> NoReturn:
    store = context.store
    try:
        socket.create_server((HOST, port)).close()
    except OSError as error:
        raise SettingsError(f"Port {port} is not free. Choose another with --port.") from error
    with open_instance(store) as instance:
        fail_orphans(instance, store)
        sync_partitions(instance, context)
    say(f"The UI is starting at http://{HOST}:{port}. Ctrl-C stops it.")
    sys.stdout.flush()
    os.chdir(home(store))
    environment = {
        **os.environ,
        "DAGSTER_HOME": str(home(store)),
        "CORPUSMILL_STORE": str(store.root),
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ.get('PATH', '')}",
    }
    target = ["--module-name", "corpusmill.definitions"]
    command = [sys.executable, "-m", "dagster", "dev", "--host", HOST, "--port", str(port), *target]
    os.execve(sys.executable, command, environment)
