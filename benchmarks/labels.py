"""Measures the labels `language` and `kind`: their speed, and their accuracy after refinement.

python benchmarks/labels.py ../shared/data [FOLDER ...]

Each FOLDER is a project's source code. Without any, some installed Python packages are read.
"""

import argparse
import json
import random
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

import polars as pl
from harness import read_rows, web_pages

from corpusmill import Mill
from curation_assets.labels import label

SUFFIXES = {
    "C and C++": ".c .cc .cpp .h .hpp",
    "Go": ".go",
    "Java": ".java",
    "JavaScript": ".js .mjs .cjs",
    "Lua": ".lua",
    "Perl": ".pl .pm",
    "PHP": ".php",
    "Python": ".py",
    "Ruby": ".rb",
    "Rust": ".rs",
    "shell": ".sh .bash",
    "SQL": ".sql",
    "TypeScript": ".ts",
}
PACKAGES = ("dagster", "networkx", "pyarrow", "scipy", "sympy", "torch")
FILES = 400  # At most, in each programming language.
LABELS = """
    SELECT source_id, language, kind FROM documents LEFT JOIN attributes USING (doc_id)
"""

Case = tuple[str, str, str, str | None]
"""The set's name, a text, and its true kind and language."""


def speed(data: Path) -> None:
    pages = pl.Series(web_pages(data))
    start = time.process_time()
    label(pages[:1])
    print(f"Loading the model: {time.process_time() - start:.2f} s of one core")
    times = []
    for _ in range(3):
        start = time.process_time()
        label(pages)
        times.append((time.process_time() - start) / len(pages))
    print(f"{len(pages):,} pages: {sorted(times)[1] * 1000:.3f} ms of one core each\n")


def text_cases(data: Path) -> Iterator[Case]:
    for row in read_rows(data / "labels" / "udhr.jsonl.zst"):
        yield "udhr", row["text"], "prose", row["language"]
    for row in read_rows(data / "web" / "weborganizer_dclm.jsonl.zst"):
        yield "weborganizer_dclm", row["text"], "prose", "en"
    for row in read_rows(data / "pairs" / "scrapinghub.jsonl.zst"):
        yield "scrapinghub", row["raw"], "prose", None
    for row in read_rows(data / "labels" / "gsm8k_test.jsonl.zst"):
        yield "gsm8k_test", f"{row['question']}\n{row['answer']}", "maths", "en"


def code_cases(folders: list[Path]) -> Iterator[Case]:
    by_suffix = defaultdict(list)
    for file in sorted(file for folder in folders for file in folder.rglob("*")):
        if file.is_file() and file.stat().st_size:
            by_suffix[file.suffix].append(file)
    for name, suffixes in SUFFIXES.items():
        files = [file for suffix in suffixes.split() for file in by_suffix[suffix]]
        for file in random.Random(0).sample(files, min(FILES, len(files))):
            if (text := file.read_text(errors="replace")).strip():
                yield name, text, "code", None


def accuracy(cases: list[Case]) -> pl.DataFrame:
    """Shares are of the documents that the refiner left. A null language counts as wrong."""
    columns = dict.fromkeys(["set", "text", "true_kind", "true_language"], pl.String)
    truth = pl.DataFrame(cases, columns, orient="row").with_row_index("source_id")
    with tempfile.TemporaryDirectory() as folder:
        drop = Path(folder, "drops", "cases")
        drop.mkdir(parents=True)
        rows = (json.dumps({"id": str(n), "text": case[1]}) + "\n" for n, case in enumerate(cases))
        (drop / "cases.jsonl").write_text("".join(rows))
        mill = Mill(Path(folder, "store"))
        mill.run(drop.parent, until="attributes")
        found = mill.sql(LABELS).cast({"source_id": pl.UInt32})
    kind, language = pl.col("kind"), pl.col("true_language")
    is_right = pl.when(language.is_not_null()).then(language.eq_missing(pl.col("language")))
    return (
        truth.join(found, "source_id", "left", maintain_order="left")
        .group_by("set", maintain_order=True)
        .agg(
            texts=pl.len(),
            removed=kind.null_count(),
            kind_right=(kind == pl.col("true_kind")).mean() * 100,
            language_right=is_right.filter(kind.is_not_null()).mean() * 100,
            **{name: (kind == name).sum() for name in ("prose", "code", "maths", "other")},
        )
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds web/, pairs/ and labels/")
    parser.add_argument("folders", nargs="*", type=Path, help="folders of source code")
    parsed = parser.parse_args()
    folders = parsed.folders or [Path(find_spec(name).origin).parent for name in PACKAGES]
    speed(parsed.data)
    with pl.Config(tbl_rows=-1, tbl_cols=-1, tbl_width_chars=120, float_precision=2):
        print(accuracy([*text_cases(parsed.data), *code_cases(folders)]))


if __name__ == "__main__":
    main()
