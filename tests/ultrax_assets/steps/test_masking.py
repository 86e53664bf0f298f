"""Masking in the pipeline: only the raw documents and their programs hold a masked value."""

import json
from random import Random

import planted
import polars as pl
from driver import example_texts, write_rows

from io_managers.records import Node

STEPS = """
def no_rules(texts):
    return ["\\n".join(l for l in text.split("\\n") if "-----" not in l) for text in texts]

def quotes(texts):
    raise ValueError(texts[0][texts[0].index("The token") :][:40])
"""


def test_no_masked_value_is_in_the_export_the_report_a_preview_or_a_log(empty):
    random = Random(0)
    secrets, pages = planted.secrets(random), example_texts()[:24]
    address, (token, (rest,)), (key, lines) = (
        "zq.wimsey@acme.com",
        *map(secrets.get, ["npm", "pem"]),
    )
    rows = [
        {
            "id": f"https://ann:hunter{number}x@acme.com/{address}",
            "text": f"Home | {address}\nThe token that we use is {token}.\n{key}\n{page[:400]}",
            "author": address,
        }
        for number, page in enumerate(pages)
    ]
    write_rows(empty.drops / "a" / f"{address}.jsonl", rows)
    (steps := empty.folder / "steps.py").write_text(STEPS)
    printed = empty.run(f"editors.a={steps}:no_rules")

    (export,) = empty.exports()
    exported = pl.read_parquet(export / "parquet")
    assert exported["source_id"].str.contains("^https://ann:password@acme.com/.*@example").all()
    assert exported["text"].str.contains("npm_X+EXAMPLE").all()
    counts = empty.store.published(Node("refined_corpus", "a")).counts
    assert counts["masked_documents"] == len(rows) < counts["masked secret"]
    empty("verify", "--full")
    explained = json.loads(empty("explain", rows[0]["id"], "--json").out)
    assert address in json.dumps(explained)

    failed = empty.run(f"editors.a={steps}:quotes", until="refined_corpus", status=1)
    assert "npm_XXXXXXXX" in failed.err
    for value in ("wimsey", rest[:8], lines[0][:12], lines[-2][-12:], "hunter1x"):
        assert value not in printed.out + printed.err + failed.err
        holders = {"/".join(file.split("/")[:2]) for file in empty.files_holding(value)}
        named = {"shards/files", "cache/drops"} if value in address else set()
        assert holders <= {"shards/documents", "shards/refined", *named}, value
        assert not empty.value(f"SELECT count(*) FROM refined WHERE contains(text, '{value}')")


def test_the_setting_chooses_the_kinds_whatever_the_refiner(empty):
    text = "Ask ann@acme.com about 81.2.69.142 today."
    write_rows(empty.drops / "a" / "x.jsonl", [text])
    empty.run("refiner.kind=none", "privacy.mask=email,ip", until="refined_corpus")
    masked = empty.value("SELECT text FROM refined")
    assert "acme" not in masked and "81.2" not in masked

    empty.run("privacy.mask=[]", until="refined_corpus")
    version = empty.store.published(Node("refined_corpus", "a"))
    assert empty.rows("SELECT text, outcome FROM refined") == [(text, "kept")]
    assert set(version.recipe) == {"code", "tokenizer"}
    assert not [file for file in empty.files_holding("ann@acme") if file.startswith("dagster")]
