"""Parquet, and Arrow's file and stream formats."""

import io
import json
from datetime import date
from decimal import Decimal
from uuid import UUID

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from io_managers.errors import MillError
from resources.drops.readers import Row

WRITERS = {
    "a.parquet": pq.ParquetWriter,
    "a.feather": pa.ipc.new_file,
    "a.arrow": pa.ipc.new_stream,
}
each_format = pytest.mark.parametrize("name", WRITERS)
BAD_UTF8 = pa.array([b"fine", b"\xff", b"fine"]).view(pa.string())


def encode(name, *tables):
    sink = io.BytesIO()
    with WRITERS[name](sink, tables[0].schema) as writer:
        for table in tables:
            writer.write_table(table)
    return sink.getvalue()


@each_format
def test_rows_are_numbered_across_batches(read, name):
    table = pa.table({"id": range(1200), "text": [f"t{n}" for n in range(1200)]})
    rows = read(name, encode(name, table[:700], table[700:]))
    assert rows == [Row(n + 1, str(n), f"t{n}", "{}") for n in range(1200)]


@each_format
def test_a_table_of_no_rows_is_fine(read, name):
    assert read(name, encode(name, pa.table({"text": pa.array([], pa.string())}))) == []


@each_format
def test_every_column_type_reaches_metadata(read, name):
    moment = pa.timestamp("ns", "UTC")
    columns = {
        "binary": (pa.array([b"\xff\x00"]), "/wA="),
        "moment": (pa.array([1], moment), "1970-01-01 00:00:00.000000001Z"),
        "day": (pa.array([date(2024, 2, 1)]), "2024-02-01"),
        "clock": (pa.array([1], pa.time64("ns")), "00:00:00.000000001"),
        "span": (pa.array([5], pa.duration("ns")), "5"),
        "decimal": (pa.array([Decimal("1" * 30 + ".50")]), Decimal("1" * 30 + ".50")),
        "nan": (pa.array([float("nan")]), None),
        "half": (pa.array([1.5]).cast(pa.float16()), 1.5),
        "nothing": (pa.nulls(1), None),
        "map": (pa.array([[(1, 2)]], pa.map_(pa.int8(), pa.int8())), {"1": 2}),
        "dictionary": (pa.array(["en"]).dictionary_encode(), "en"),
        "vector": (pa.array([[0.5, 1]], pa.list_(pa.float32(), 2)), [0.5, 1]),
        "json": (pa.array(["[1]"], pa.json_()), "[1]"),
        "nested": (
            pa.array([[{"at": 1}, None]], pa.list_(pa.struct({"at": moment}))),
            [{"at": "1970-01-01 00:00:00.000000001Z"}, None],
        ),
    }
    table = pa.table({"text": ["a"], **{key: array for key, (array, _) in columns.items()}})
    [row] = read(name, encode(name, table))
    expected = {key: value for key, (_, value) in columns.items()}
    assert json.loads(row.metadata, parse_float=Decimal) == expected


@pytest.mark.parametrize(
    ("ids", "expected"),
    [
        (pa.array([2**64 - 1], pa.uint64()), "18446744073709551615"),
        (pa.array([Decimal("1.50")]), "1.50"),
        (pa.array([b"007"]), "007"),
        (pa.array([b"\xff\x00"]), "ff00"),
        (pa.array([UUID(int=1).bytes], pa.uuid()), str(UUID(int=1))),
        (pa.array([float("nan")]), None),
    ],
)
def test_ids_of_any_type_become_text(read, ids, expected):
    [row] = read("a.parquet", encode("a.parquet", pa.table({"id": ids, "text": ["a"]})))
    assert row.source_id == expected


@each_format
@pytest.mark.parametrize(
    "columns",
    [
        {"text": BAD_UTF8},
        {"text": BAD_UTF8.view(pa.binary())},
        {"text": ["fine"] * 3, "meta": pa.StructArray.from_arrays([BAD_UTF8], ["url"])},
    ],
)
def test_invalid_utf8_costs_only_its_row(outcomes, name, columns):
    found = outcomes(name, encode(name, pa.table(columns)))
    assert found == ["fine", "invalid bytes in text encoding", "fine"]


def test_a_map_that_repeats_a_key_costs_only_its_row(outcomes):
    maps = pa.array([[("k", 1), ("k", 2)], []], pa.map_(pa.string(), pa.int8()))
    content = encode("a.parquet", pa.table({"text": ["a", "b"], "map": maps}))
    assert outcomes("a.parquet", content) == ["a map repeats a key", "b"]


def test_the_text_may_lie_in_a_struct(outcomes):
    content = encode("a.parquet", pa.table({"page": [{"body": "a"}, {"body": None}]}))
    assert outcomes("a.parquet", content, text_column="page.body") == ["a", "text is null"]


def test_columns_of_the_same_name_are_all_kept(read):
    table = pa.table([["a"], [1], [2]], names=["text", "n", "n"])
    assert read("a.arrow", encode("a.arrow", table))[0].metadata == '{"n":1,"n_2":2}'


def test_joined_arrow_streams_are_read_to_the_end(outcomes):
    assert outcomes("a.arrow", encode("a.arrow", pa.table({"text": ["a"]})) * 2) == ["a", "a"]


@each_format
def test_a_file_cut_anywhere_fails(read, name):
    table = pa.table({"text": ["a", "b"]})
    content = encode(name, table, table)
    for size in range(0, len(content), 4):
        with pytest.raises(MillError, match="truncated or corrupt"):
            read(name, content[:size])


def test_a_parquet_page_that_fails_its_checksum_fails_the_file(read):
    sink = io.BytesIO()
    pq.write_table(pa.table({"text": ["original"]}), sink, write_page_checksum=True)
    with pytest.raises(MillError, match="corrupt"):
        read("a.parquet", sink.getvalue().replace(b"original", b"0riginal"))


def test_wrong_offsets_in_an_arrow_file_fail_it_without_a_crash(read):
    content = encode("a.arrow", pa.table({"text": ["a" * 77, "b"]}))
    with pytest.raises(MillError, match="corrupt"):
        read("a.arrow", content.replace(b"\0\0\0\0M\0\0\0N", b"\0\0\0\0M\0\0\x7fN"))
