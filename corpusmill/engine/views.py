"""The SQL views over a store's published files."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files

from corpusmill.engine.graph import ASSETS
from corpusmill.engine.published import Published
from io_managers.store import Store
from resources.compute.duck import Connection, connect, create_view

OF_DROPS = ("documents", "rejects", "files", "programs", "refined", "embeddings", "codes")
OF_MIXTURES = {
    "manifests": ("sampling_manifest", "manifest"),
    "pools": ("sampling_manifest", "pools"),
    "evaluations": ("proxy_evaluation", "evaluations"),
}


@contextmanager
def open_views(store: Store) -> Iterator[Connection]:
    published = Published(store)
    with connect() as db:
        for asset in ASSETS.values():
            versions = published.current(asset.name) if asset.views else []
            for table in asset.views:
                shards = [shard for version in versions for shard in version.tables.get(table, [])]
                create_view(db, table, store, table, shards)
        db.execute("CREATE SCHEMA stored; USE stored")
        for table in OF_DROPS:
            create_view(db, table, store, table, published.shards(table))
        for view, (name, table) in OF_MIXTURES.items():
            create_view(db, table, store, table, [])
            selects = [f"SELECT '' AS mixture, * FROM stored.{table}"]
            for number, mixture in enumerate(published.current(name)):
                create_view(db, f"{table}_{number}", store, table, mixture.tables[table])
                label = mixture.node.partition.replace("'", "''")
                selects.append(f"SELECT '{label}', * FROM stored.{table}_{number}")
            db.execute(f"CREATE VIEW main.{view} AS {' UNION ALL '.join(selects)}")
        db.execute("USE main")
        db.execute(files(__package__).joinpath("views.sql").read_text())
        yield db
