"""Records the golden rows anew: `python tests/golden/record.py`.

It refuses rows that have changed under an unchanged recipe, since stores would go on using the old
ones. A fitted model depends on the machine, so it is an input here, and is kept.
"""

import json
import shutil
import sys
import tempfile
from pathlib import Path

from polars.testing import assert_frame_equal

from corpusmill import Mill
from corpusmill.engine.graph import ASSETS, step_of
from io_managers.store import Store

HERE = Path(__file__).parent
EXAMPLES = HERE.parents[1] / "examples" / "drops"
KEPT = ("format.json", "models", "published", "shards", "versions", "exports", "corpusmill.toml")
COMPARED = [
    version
    for version in Store(HERE / "store").all_published()
    if not ASSETS[version.node.asset].frozen and version.node.asset != "report"
]


def golden_copy(folder):
    """The golden store, with the drops and the pairs where its settings expect them."""
    shutil.copytree(HERE / "store", folder / "store")
    shutil.copytree(EXAMPLES, folder / "drops")
    lines = (EXAMPLES / "crawl-2026-12" / "part-0.jsonl").read_text().splitlines()[:30]
    texts = [json.loads(line).get("text") or "" for line in lines if line.endswith("}")]
    pairs = ({"raw": text, "clean": max(text.split("\n"), key=len)} for text in texts)
    (folder / "pairs.jsonl").write_text("".join(json.dumps(pair) + "\n" for pair in pairs))
    return Mill(folder / "store").context()


def changes(context, version):
    """How today's rows differ from the version's, if they do."""
    store, inputs = context.store, list(map(context.store.version, version.inputs))
    output = step_of(context, version.node).build(context.compute, version.node, inputs)
    try:
        assert output.counts == version.counts, f"{output.counts} is not {version.counts}"
        for table, shards in version.tables.items():
            for ours, theirs in zip(output.tables.get(table, []), shards, strict=True):
                if theirs.path.endswith(".parquet"):
                    tolerance = 0.01 if table == "embeddings" else 1e-5  # bfloat16, or float32
                    assert_frame_equal(store.read(ours), store.read(theirs), abs_tol=tolerance)
                elif "/megatron/" in theirs.path:
                    assert ours.checksum == theirs.checksum, theirs.path
    except (AssertionError, ValueError) as error:
        return f"{version.node} has changed: {error}"
    return None


def main():
    with tempfile.TemporaryDirectory() as checked, tempfile.TemporaryDirectory() as recorded:
        context = golden_copy(Path(checked))
        for version in COMPARED:
            unraised = step_of(context, version.node).recipe == version.recipe
            if unraised and (found := changes(context, version)):
                sys.exit(f"{found}\nRaise the asset's edition first.")
        mill = Mill(root := golden_copy(Path(recorded)).store.root)
        mill.run()
        mill.run(until="training_set")
        mill.gc(keep=1)
        for version in mill.store.all_published():
            mill.store.publish(version, "golden")  # A run's id would change every time.
        shutil.rmtree(HERE / "store")
        others = [path.name for path in root.iterdir() if path.name not in KEPT]
        shutil.copytree(root, HERE / "store", ignore=shutil.ignore_patterns(*others))


if __name__ == "__main__":
    main()
