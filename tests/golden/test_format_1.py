"""A store that the first release wrote opens whole.

format-1.tar.xz holds three small drops of the example pages, and the store that commit 8d52544 made
of them. The source of one drop has since been deleted. Left out are what holds a machine's paths or
times (dagster/, locks/, cache/) and report.html, which holds a library's code.
"""

import re
import shlex
import tarfile
from pathlib import Path

import polars as pl
import pytest
from driver import ROOT, Driver

ARCHIVE = Path(__file__).with_name("format-1.tar.xz")


@pytest.fixture
def old(tmp_path):
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(tmp_path, filter="data")
    return Driver(tmp_path)


def test_it_names_no_machines_path(old):
    for file in filter(Path.is_file, old.folder.rglob("*")):
        assert not re.search(rb"[\s\"'=]/(tmp|home|root|work|Users)/", file.read_bytes()), file


def test_it_opens_whole(old):
    assert all(old.snapshot().values())
    assert old.rows("SELECT DISTINCT similarity FROM duplicates") == [(1,)]
    assert "Mixture" in old("explain", old.value("SELECT min(doc_id) FROM manifests")).out
    assert "the same text as" in old("explain", old.value("SELECT min(doc_id) FROM duplicates")).out
    assert "exact copies" in old("status").out
    assert old.rows("SELECT DISTINCT part, split FROM manifests") == [(None, "train")]
    assert "0 documents went out" in old("diff", "default", "learned").out
    checked = old("verify", "--full", status=1)
    assert "report.html of report is missing" in checked.out and "files: 1." in checked.err
    plan = old("run", "--dry-run").out
    assert re.search(r"refined_corpus\S+ +due", plan)
    assert re.search(r"\nsignatures\S+ +due", plan)


def test_its_first_run_keeps_its_documents_its_codebook_and_its_export(old):
    def state():
        codes = "SELECT drop_name, doc_id, text, c1, c2, c3 FROM corpus"
        return (
            [old.rows(f"FROM {view} ORDER BY ALL") for view in ("documents", "rejects")],
            {(drop, doc_id, text): code for drop, doc_id, text, *code in old.rows(codes)},
            old.store.all_published("codebook"),
        )

    (read, codes, codebook), (export,) = state(), old.exports()
    exported = pl.read_parquet(export / "parquet")
    (settings,) = re.findall(r"corpusmill run (--set .*)", (ROOT / "CHANGELOG.md").read_text())
    old("run", *shlex.split(settings))
    read_again, new_codes, codebook_again = state()
    assert (read_again, codebook_again) == (read, codebook)
    # Another CPU rounds a vector otherwise, which can move a code.
    same_text = codes.keys() & new_codes.keys()
    assert len(same_text) > len(codes) / 3
    assert sum(new_codes[key] == codes[key] for key in same_text) >= 0.9 * len(same_text)
    assert len(old.exports()) == 2 and pl.read_parquet(export / "parquet").equals(exported)
    assert "Nothing is damaged" in old("verify", "--full").out
    assert "Nothing was due" in old("run").out


def test_its_dagster_instance_loses_the_private_module_and_keeps_the_users_lines(old):
    ours, private = "telemetry:\n  enabled: false\n", "compute_logs:\n  module: dagster._core."
    private += "storage.noop_compute_log_manager\n  class: NoOpComputeLogManager\n"
    old.store.put("dagster/dagster.yaml", f"{ours}{private}# Mine.\n".encode())
    old("run", "--until", "raw_documents")
    assert (old.root / "dagster" / "dagster.yaml").read_text() == f"{ours}# Mine.\n"
