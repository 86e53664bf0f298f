import csv
import io
import json

import pytest
from driver import write_rows

HOSTILE = "=1+1 \x1b[31m\x9b [bold]:smile:"


@pytest.fixture
def hostile(empty):
    write_rows(empty.drops / "a.jsonl", [{"id": "@cmd", "text": HOSTILE}])
    empty.run(until="raw_documents")
    return empty


def test_json_is_one_array_of_objects(finished):
    query = "SELECT level, sum(tokens) AS tokens, 1.5 AS x FROM buckets GROUP BY 1 ORDER BY 1"
    rows = json.loads(finished("sql", query, "--format", "json").out)
    assert [tuple(row.values()) for row in rows] == finished.rows(query)
    assert json.loads(finished("sql", "FROM codes LIMIT 0", "--format", "json").out) == []


def test_text_stays_text_in_every_format(hostile):
    query = "SELECT text, source_id, -1 AS n FROM documents"
    table = hostile("sql", query).out
    assert "\\x1b[31m\\x9b [bold]:smile:" in table
    as_json = hostile("sql", query, "--format", "json").out
    assert json.loads(as_json)[0]["text"] == HOSTILE
    assert not {"\x1b", "\x9b"} & set(table + as_json)
    _, row = csv.reader(io.StringIO(hostile("sql", query, "--format", "csv").out))
    assert row == [f"'{HOSTILE}", "'@cmd", "-1"]


def test_a_wrong_query_is_wrong_usage(finished):
    assert "nothing" in finished("sql", "FROM nothing", status=2).err


def test_a_query_may_open_with_a_comment(finished):
    assert finished("sql", "-- a = b\nSELECT 1 AS one", "--format", "csv").out == "one\n1\n"
