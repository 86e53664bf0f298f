"""Each stage, given the golden rows of the stages before it, gives its own golden rows.

store/ holds them, for the example drops. `corpusmill sql --store tests/golden/store` shows them.
"""

import shutil

import pytest
from polars.testing import assert_frame_equal
from record import HERE, lay_out

from corpusmill.engine import opening
from corpusmill.engine.graph import ASSETS
from io_managers.store import Store

GOLDEN = [
    version
    for version in Store(HERE / "store").all_published()
    if not ASSETS[version.node.asset].frozen and version.node.asset != "report"
]


@pytest.fixture(scope="module")
def golden(tmp_path_factory):
    lay_out(folder := tmp_path_factory.mktemp("golden"))
    shutil.copytree(HERE / "store", folder / "store")
    return opening.existing(folder / "store")


@pytest.mark.parametrize("version", GOLDEN, ids=lambda version: str(version.node))
def test_a_stage_gives_its_golden_rows(golden, version):
    store, inputs = golden.store, list(map(golden.store.version, version.inputs))
    output = golden.step(version.node).build(golden.compute, version.node, inputs)
    assert output.counts == version.counts
    for table in version.tables.keys() - {"export_files"}:
        for ours, theirs in zip(output.tables[table], version.tables[table], strict=True):
            tolerance = 0.01 if table == "embeddings" else 1e-5
            assert_frame_equal(store.read(ours), store.read(theirs), abs_tol=tolerance)
