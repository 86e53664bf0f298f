"""Drives the command line on a store, in this process or in its own."""

import io
import json
import shutil
import subprocess
import sys
from contextlib import redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path

import polars as pl
import pytest

from corpusmill import Mill
from corpusmill.cli import main
from corpusmill.engine import opening
from corpusmill.engine.building import attempt, find_task
from corpusmill.engine.graph import ASSETS
from corpusmill.engine.planner import Planner
from corpusmill.engine.views import open_views
from io_managers.store import Store

ROOT = Path(__file__).parents[1]
EXAMPLES = ROOT / "examples" / "drops"
DATA = ROOT.parent / "shared" / "data"
COMMAND = str(Path(sys.executable).with_name("corpusmill"))
TABLES = {table.name: table for asset in ASSETS.values() for table in asset.tables}
VIEWS = ("documents", "rejects", "refined", "codes", "buckets", "manifests")

needs_data = pytest.mark.skipif(not DATA.exists(), reason="the public corpora are not here")


def example_texts():
    files = sorted(EXAMPLES.rglob("*.jsonl"))
    lines = [line for file in files for line in file.read_text().split("\n") if line.endswith("}")]
    return list({text: None for line in lines if (text := json.loads(line).get("text"))})


def write_rows(path, rows):
    """Writes JSON Lines. A row that is a string becomes a document with that text."""
    path.parent.mkdir(parents=True, exist_ok=True)
    rows = [{"text": row} if isinstance(row, str) else row for row in rows]
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))


@dataclass
class Result:
    out: str
    err: str

    @property
    def built(self):
        """What was materialized, as `asset` or `asset[partition]`."""
        nodes = set()
        for line in self.err.splitlines():
            if line.startswith("Materializing "):
                assets, _, partition = line.removeprefix("Materializing ").partition(" of ")
                nodes |= {a + (partition and f"[{partition}]") for a in assets.split(", ")}
        return nodes


@dataclass
class Driver:
    folder: Path

    @property
    def root(self):
        return self.folder / "store"

    @property
    def drops(self):
        return self.folder / "drops"

    @property
    def store(self):
        return Store(self.root)

    @property
    def api(self):
        return Mill(self.root)

    def files_holding(self, text):
        """Parquet files are searched as rows, and all others as bytes."""
        found = []
        for file in filter(Path.is_file, self.root.rglob("*")):
            data = file.read_bytes()
            if data.startswith(b"PAR1"):
                data = str(pl.read_parquet(data).rows()).encode()
            found += [str(file.relative_to(self.root))] if text.encode() in data else []
        return found

    def __call__(self, *arguments, status=0):
        out, err = io.StringIO(), io.StringIO()
        with redirect_stdout(out), redirect_stderr(err), pytest.raises(SystemExit) as ended:
            main([*map(str, arguments), "--store", str(self.root)])
        assert ended.value.code == status, err.getvalue()
        return Result(out.getvalue(), err.getvalue())

    def run(self, *assignments, until=None, status=0):
        options = [part for assignment in assignments for part in ("--set", assignment)]
        options += ["--until", until] if until else []
        return self("run", self.drops, *options, status=status)

    def start(self, *arguments, **options):
        command = [COMMAND, *map(str, arguments), "--store", str(self.root)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(command, text=True, start_new_session=True, **pipes | options)

    def rows(self, query):
        with open_views(self.store) as db:
            return db.sql(query).fetchall()

    def value(self, query):
        ((value,),) = self.rows(query)
        return value

    def snapshot(self):
        return {view: self.rows(f"FROM {view} ORDER BY ALL") for view in VIEWS}

    def shard_files(self):
        return {path: path.stat().st_ino for path in self.root.glob("shards/*/*")}

    def exports(self, mixture="default"):
        return sorted((self.root / "exports" / mixture).iterdir())

    def copy_to(self, folder):
        shutil.copytree(self.folder, folder, dirs_exist_ok=True)
        settings = folder / "store" / "corpusmill.toml"
        settings.write_text(settings.read_text().replace(str(self.folder), str(folder)))
        copy = Driver(folder)
        with opening.locked(copy.store) as context:  # Hashes the copied files, without Dagster.
            for state in Planner(context).plan(["raw_documents"]):
                task = find_task(context, state.node, lambda *_: None, refit=False)
                with attempt(context, task) as version:
                    context.store.publish(version, context.store.publication(state.node).run_id)
        return copy
