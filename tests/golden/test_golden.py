"""Each stage, given the golden rows of the stages before it, gives its own golden rows.

store/ holds them, for the example drops. `corpusmill sql --store tests/golden/store` shows them.
"""

import pytest
from record import COMPARED, changes, golden_copy

from corpusmill.engine.graph import ASSETS, EVERYTHING, step_of
from ultrax_assets.steps import refined_corpus


@pytest.fixture
def golden(tmp_path):
    return golden_copy(tmp_path)


@pytest.mark.parametrize("version", COMPARED, ids=lambda version: str(version.node))
def test_a_stage_gives_its_golden_rows(golden, version):
    if found := changes(golden, version):
        unraised = step_of(golden, version.node).recipe == version.recipe
        advice = "Raise the asset's edition, then run" if unraised else "Run"
        pytest.fail(f"{found}\n{advice} python tests/golden/record.py")


def test_every_asset_of_the_main_job_has_golden_rows():
    exact = {name for name in EVERYTHING if not ASSETS[name].frozen}
    assert exact - {version.node.asset for version in COMPARED} == {"report"}


def test_a_changed_output_is_noticed(golden, monkeypatch):
    monkeypatch.setattr(refined_corpus, "digest", lambda data: b"other")
    (version,) = (v for v in COMPARED if v.node == ("refined_corpus", "crawl-2026-12"))
    assert "text_hash" in changes(golden, version)
