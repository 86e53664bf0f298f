"""`corpusmill report`: builds the report from what is published, and nothing else."""

import shutil
from pathlib import Path

from corpusmill.engine.planner import Planner
from corpusmill.mill import Mill
from corpusmill.report.asset import FILE
from corpusmill.session import run_due
from io_managers.errors import MillError
from io_managers.records import Attempt, Node

REPORT = Node("report")


def refresh(mill: Mill, output: Path | None) -> Path:
    state = Planner(mill, _all_but_the_report).state(REPORT)
    if state.status == "blocked":
        raise MillError(f"The report {state.reason}, which `corpusmill run` builds.")
    if state.status == "due" and (failed := run_due(mill, [REPORT], _all_but_the_report).failed):
        raise MillError(f"The report failed: {failed[REPORT]}")
    page = mill.store.root / FILE
    return Path(shutil.copy(page, output.expanduser())) if output else page


def _all_but_the_report(node: Node, attempt: Attempt | None) -> str | None:
    return None if node == REPORT else "only the report was asked for"
