"""Records the golden rows anew: `python tests/golden/record.py`. See test_golden.py."""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).parent
EXAMPLES = HERE.parents[1] / "examples" / "drops"
KEPT = ("format.json", "models", "published", "shards", "versions", "exports")


def lay_out(folder):
    """Puts the drops and the pairs where the settings of a store in this folder expect them."""
    shutil.copytree(EXAMPLES, folder / "drops")
    lines = (EXAMPLES / "crawl-2026-12" / "part-0.jsonl").read_text().splitlines()[:30]
    texts = [json.loads(line).get("text") or "" for line in lines if line.endswith("}")]
    pairs = ({"raw": text, "clean": max(text.split("\n"), key=len)} for text in texts)
    (folder / "pairs.jsonl").write_text("".join(json.dumps(pair) + "\n" for pair in pairs))


def main():
    command = Path(sys.executable).with_name("corpusmill")
    with tempfile.TemporaryDirectory() as temporary:
        lay_out(Path(temporary))
        (store := Path(temporary) / "store").mkdir()
        shutil.copy(HERE / "store" / "corpusmill.toml", store)
        for arguments in (["run"], ["run", "--until", "training_set"]):
            subprocess.run([command, *arguments, "--store", store], check=True)
        for path in store.iterdir():
            if path.name not in (*KEPT, "corpusmill.toml"):
                shutil.rmtree(path) if path.is_dir() else path.unlink()
        shutil.rmtree(HERE / "store")
        shutil.copytree(store, HERE / "store")


if __name__ == "__main__":
    main()
