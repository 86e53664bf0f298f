"""JSON Lines, JSON arrays and pretty-printed objects."""

import json

import duckdb
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from io_managers.errors import MillError
from resources.drops.readers import Reject, Row, json_split

RECORDS = [
    {"id": "a", "text": " café\r\n\u2028two ", "tags": [{"n": 1}]},
    {"id": "b", "text": 'say "]}," \\', "tags": []},
]
LINES = [json.dumps(record, ensure_ascii=False) for record in RECORDS]
LAYOUTS = {
    "lines": "\n".join(LINES) + "\n",
    "no final newline": "\n".join(LINES),
    "crlf": "\r\n".join(LINES) + "\r\n",
    "cr": "\r".join(LINES),
    "blank rows": "\n \n" + "\n\r\n".join(LINES) + "\n\n",
    "commas": ",\n".join(LINES) + ",\n",
    "array": json.dumps(RECORDS),
    "array of lines": "[\n" + ",\n".join(LINES) + "\n]\n",
    "pretty array": json.dumps(RECORDS, indent=2),
    "pretty objects": "\n".join(json.dumps(record, indent=2) for record in RECORDS),
}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_layout_and_byte_order_mark_change_nothing(read, layout, encoding):
    rows = read("a.json", LAYOUTS[layout].encode(encoding))
    assert [{"id": r.source_id, "text": r.text, **json.loads(r.metadata)} for r in rows] == RECORDS


def test_one_pretty_printed_object_is_one_row(read):
    assert read("a.json", '{\n "text": "a",\n "n": 1\n}') == [Row(1, None, "a", '{"n":1}')]


def test_joined_files_may_each_have_a_byte_order_mark(outcomes):
    assert outcomes("a.jsonl", '\ufeff{"text": "a"}\n\ufeff{"text": "b"}') == ["a", "b"]


@pytest.mark.parametrize("content", ["", "\n\n", "\ufeff", "[]", "[\n]\n"])
def test_a_file_of_no_rows_is_fine(read, content):
    assert read("a.json", content) == []


@pytest.mark.parametrize(
    ("bad", "reason"),
    [
        (b'{"text": "cut sho', "broken JSON"),
        (b'{"text": "a",', "broken JSON"),
        (b"{", "broken JSON"),
        (b"[INFO] started", "broken JSON"),
        (b'{"text": "a"} {"text": "b"}', "broken JSON"),
        pytest.param(b'{"deep":' + b"[" * 9000 + b"]" * 9000 + b"}", "broken JSON", id="deep"),
        (b'{"text": "a\xffb"}', "invalid bytes in text encoding"),
        (b'{"text": "a", "url": "\xed\xa0\x80"}', "invalid bytes in text encoding"),
        (b"[1, 2]", "not a JSON object"),
        (b"null", "not a JSON object"),
        (b'{"text": null}', "text is null"),
        (b'{"text": NaN}', "text is null"),
        (b'{"text": ""}', "text is empty"),
        (b'{"text": " \\n\\u00a0"}', "text is blank"),
        (b'{"text": 1.5}', "text is not a string"),
        (b'{"text": ["a"]}', "text is not a string"),
        (b'{"title": "a"}', "no text field"),
    ],
)
def test_a_bad_line_is_rejected_alone_even_if_it_is_the_first(read, bad, reason):
    good = b'{"text": "good"}'
    assert read("a.jsonl", b"\n".join([bad, good, b"", bad, good])) == [
        Reject(1, reason),
        Row(2, None, "good", "{}"),
        Reject(4, reason),
        Row(5, None, "good", "{}"),
    ]


def test_a_bad_item_of_an_array_is_rejected_alone(outcomes):
    content = b'[null, {"text": "a", "n": NaN}, {"text": oops}, {"text": "\xff"}, {"text": "b"}]'
    assert outcomes("a.json", content) == [
        "not a JSON object",
        "a",
        "broken JSON",
        "invalid bytes in text encoding",
        "b",
    ]


def test_an_array_cut_anywhere_fails_the_file(read):
    content = json.dumps(RECORDS)
    for size in range(1, len(content)):
        with pytest.raises(MillError, match="truncated"):
            read("a.json", content[:size])


def test_stray_quotes_in_an_array_do_not_swallow_rows(read):
    with pytest.raises(MillError, match="row 1 is broken JSON"):
        read("a.json", '[{"text": "5" disk"}, {"text": "b"}, {"text": "3" disk"}]')


@settings(deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.text('\\"[]{},é', min_size=1)), st.integers(1, 9))
def test_an_array_is_cut_right_wherever_chunks_end(outcomes, monkeypatch, texts, chunk_bytes):
    monkeypatch.setattr(json_split, "CHUNK_BYTES", chunk_bytes)
    assert outcomes("a.json", json.dumps([{"text": t, "more": [{t: t}]} for t in texts])) == texts


def test_lone_surrogates_become_replacement_characters(read):
    line = r'{"id": "\udc00", "text": "\ud800 \uD83D\uDE00 \\ud800 \ud83d", "\ud800": ["\uDFFF"]}'
    assert read("a.jsonl", line) == [
        Row(1, "\ufffd", "\ufffd 😀 \\ud800 \ufffd", '{"\ufffd":["\ufffd"]}')
    ]


@pytest.mark.parametrize("other", ["1", "NaN"])
def test_ids_and_numbers_come_back_digit_for_digit(read, other):
    numbers = ["1344800117571260417", "7", "7", "1.50", "1E400", "-" + "9" * 30, "1" * 5000]
    lines = [f'{{"id": {n}, "text": "a", "n": [{n}], "x": {other}}}' for n in [*numbers, '"007"']]
    rows = read("a.jsonl", "\n".join(lines))
    assert [row.source_id for row in rows] == [*numbers, "007"]
    assert all(f'"n":[{n}]' in row.metadata for n, row in zip(numbers, rows, strict=False))


@settings(deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.sampled_from(["NaN", "-Infinity", "1" * 5000, '"', "\\", ",", "é"]), min_size=1))
def test_mending_a_row_leaves_its_strings_alone(read, parts):
    text = "".join(parts)
    line = json.dumps({"text": text, "x": [float("nan"), float("inf"), -float("inf")]}) + ","
    assert read("a.jsonl", line) == [Row(1, None, text, '{"x":[null,null,null]}')]


def test_null_empty_and_nan_ids_are_missing_ids(read):
    lines = [f'{{"id": {value}, "text": "a"}}' for value in ("null", '""', "NaN")]
    assert [row.source_id for row in read("a.jsonl", "\n".join(lines))] == [None] * 3


def test_metadata_keeps_late_and_changing_fields_as_json_that_duckdb_reads(read):
    values = [None, 1, "one", {"deep": [True]}, float("nan"), float("-inf")]
    lines = ['{"text": "a"}', *(json.dumps({"text": "a", "x": value}) for value in values)]
    metadata = [row.metadata for row in read("a.jsonl", "\n".join(lines))]
    found = duckdb.execute("select unnest(?)::json ->> 'x'", [metadata]).fetchall()
    assert [x for (x,) in found] == [None, None, "1", "one", '{"deep":[true]}', None, None]
