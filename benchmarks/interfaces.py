"""Times one job through the command line, `Mill`, and the sensor of the Dagster UI."""

import argparse
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

from harness import COMMAND, Timing, command, read_rows, run_parts, show
from whole_job import mill, write_drop

from io_managers.records import Node
from io_managers.store import Store

IN_PYTHON = "import sys; from corpusmill import Mill; Mill(sys.argv[2]).run(sys.argv[1])"
AT_ONCE = ("--set=automation.auto_export=true", "--set=automation.settle_seconds=0")
PATIENCE_SECONDS = 3600


def in_the_ui(drops: Path, store: Path) -> Timing:
    """From the command's start until the sensor has had the export and the report made."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    start, line = time.perf_counter(), [COMMAND, "ui", drops, "--store", store, "--port", port]
    ui = subprocess.Popen([*line, *AT_ONCE], stdout=subprocess.DEVNULL, start_new_session=True)
    try:
        while not Store(store).published(Node("report")):
            if ui.poll() is not None or time.perf_counter() - start > PATIENCE_SECONDS:
                sys.exit("The UI did not finish the work.")
            time.sleep(0.5)
        return Timing(time.perf_counter() - start, 0)
    finally:
        os.killpg(ui.pid, signal.SIGINT)
        ui.wait()


def thirty_drops(options: argparse.Namespace) -> None:
    """30 drops of 10 pages of Dolma, from an empty store to the report"""
    pages = (row["text"] for row in read_rows(options.data / "web" / "dolma_cc.jsonl.zst"))
    shutil.rmtree(drops := options.work.resolve() / "thirty", ignore_errors=True)
    for drop in range(30):
        write_drop(drops / f"{drop:02}", pages, 1, 10)
    show("corpusmill run", line := mill(drops, options))
    shutil.rmtree(store := options.work.resolve() / "store")
    show("Mill.run", command(sys.executable, "-c", IN_PYTHON, drops, store), 0, line)
    shutil.rmtree(store)
    show("corpusmill ui", in_the_ui(drops, store), 0, line)


if __name__ == "__main__":
    run_parts(__doc__, thirty_drops)
