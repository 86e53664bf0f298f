"""A store that the first release wrote opens whole.

format-1.tar.xz holds three small drops of the example pages, and the store that commit 8d52544 made
of them. The source of one drop has since been deleted. Left out are what holds a machine's paths or
times (dagster/, locks/, cache/) and report.html, which holds a library's code.
"""

import re
import tarfile
from pathlib import Path

import pytest
from driver import Driver

ARCHIVE = Path(__file__).with_name("format-1.tar.xz")


@pytest.fixture
def old(tmp_path):
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(tmp_path, filter="data")
    return Driver(tmp_path)


def test_it_names_no_machines_path(old):
    for file in filter(Path.is_file, old.folder.rglob("*")):
        assert not re.search(rb"[\s\"'=]/(tmp|home|root|work|Users)/", file.read_bytes()), file


def test_it_opens_whole_and_none_of_its_data_is_computed_again(old):
    rows, files = old.snapshot(), old.shard_files()
    assert all(rows.values())
    assert "Mixture" in old("explain", old.value("SELECT min(doc_id) FROM manifests")).out
    published = [v for v in old.store.all_published() if v.node.asset != "report"]
    old("run")
    assert [old.store.published(version.node) for version in published] == published
    assert old.snapshot() == rows
    assert files.items() <= old.shard_files().items()
    assert [len(old.exports(name)) for name in ("default", "learned")] == [1, 1]
    assert "Nothing is damaged" in old("verify", "--full").out
    assert "Nothing was due" in old("run").out


def test_its_dagster_instance_loses_the_private_module_and_keeps_the_users_lines(old):
    ours, private = "telemetry:\n  enabled: false\n", "compute_logs:\n  module: dagster._core."
    private += "storage.noop_compute_log_manager\n  class: NoOpComputeLogManager\n"
    old.store.put("dagster/dagster.yaml", f"{ours}{private}# Mine.\n".encode())
    old("run", "--until", "raw_documents")
    assert (old.root / "dagster" / "dagster.yaml").read_text() == f"{ours}# Mine.\n"
