"""A crawl from its archive to the report, and beside drops that were stored without layouts."""

import tarfile

import dagster as dg
import polars as pl
import pytest
from archives import response
from driver import ROOT, Driver, example_texts

from corpusmill.engine.graph import VIEWS
from io_managers.definitions import StoreIOManager
from io_managers.records import Node
from resources.compute.duck import connect
from resources.steps.views import stored_rows
from ultrax_assets.reading.documents import ACCEPTED, LAYOUT
from ultrax_assets.steps.raw_documents import ASSET


def write_crawl(folder, pages):
    folder.mkdir(parents=True)
    records = [response(f"<p>{text}".replace("\n", "<p>").encode()) for text in pages]
    records += [response(b"GIF89a", "Content-Type: image/gif")] * 20 + [response(b"%PDF-1.4")]
    (folder / "a.warc").write_bytes(b"".join(records))


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    """A store of the first release, where one drop's source is gone, with a crawl on each side."""
    driver = Driver(tmp_path_factory.mktemp("mixed"))
    with tarfile.open(ROOT / "tests" / "golden" / "format-1.tar.xz") as archive:
        archive.extractall(driver.folder, filter="data")
    write_crawl(driver.drops / "a", example_texts()[-4:])
    write_crawl(driver.drops / "z", example_texts()[-8:-4])
    where = "mixtures.default.where=doc_id IN (SELECT doc_id FROM documents WHERE source_row > 0)"
    return driver, driver("run", "--set", where).out


def test_records_that_are_no_pages_are_counted_and_fail_nothing(mixed):
    driver, summary = mixed
    assert driver.value("SELECT count(*) FROM passed_over") == 40
    assert ["a", "25", "20", "1", "4"] in [line.split()[:5] for line in summary.splitlines()]
    funnel = driver.store.table(driver.store.published(Node("report")), "funnel")
    assert funnel.filter(stage="not passed over")["less"].to_list() == [40]
    assert "less 40 archive records" in (driver.root / "report.html").read_text()


def test_every_reader_takes_shards_with_and_without_layouts(mixed):
    driver, _ = mixed
    store, names = driver.store, ACCEPTED.schema.names()
    versions = store.all_published("raw_documents")
    shards = store.shards(versions, "documents")
    has_layout = ["layout" in store.read(shard).columns for shard in shards]
    assert has_layout[0] and has_layout[-1] and not all(has_layout)
    assert [row[0] for row in driver.rows("DESCRIBE documents")] == names
    assert len(driver.rows("FROM documents")) == sum(shard.rows for shard in shards)
    assert "layout" not in ASSET.preview(store, versions[0])["first documents"].columns
    for (doc_id,) in driver.rows("SELECT min(doc_id) FROM documents GROUP BY drop_name"):
        assert doc_id in driver("explain", doc_id).out
    driver("diff", "default", "learned")
    assert "Nothing is damaged" in driver("verify", "--full").out
    driver("gc")

    old, new = shards[has_layout.index(False)], shards[0]
    for order in ([old, new], [new, old]):
        source = VIEWS.tables["documents"]
        version = versions[0].model_copy(update={"tables": {"documents": order}})
        with connect() as db:
            rows = stored_rows(db, store, source, [version]).pl()
        assert rows.equals(store.read_all(order, names))
    layouts = [store.read(s, ["layout", "text"], may_lack=[LAYOUT])["layout"] for s in (old, new)]
    assert [(own.dtype, own.null_count()) for own in layouts] == [
        (pl.String, old.rows),
        (pl.String, 0),
    ]


def test_a_users_asset_gets_both_kinds_without_layouts(mixed):
    driver, _ = mixed
    manager = StoreIOManager(root=str(driver.root), tables={ASSET.name: ACCEPTED})
    keys = [node.partition for node in driver.store.nodes("published", ASSET.name)]
    context = dg.build_input_context(
        asset_key=ASSET.name,
        asset_partitions_def=dg.StaticPartitionsDefinition(keys),
        asset_partition_key_range=dg.PartitionKeyRange(keys[0], keys[-1]),
        instance=dg.DagsterInstance.ephemeral(),
    )
    rows = manager.load_input(context).collect()
    assert rows.schema == ACCEPTED.schema and rows["drop_name"].n_unique() == len(keys)
