"""Finding the text and the id, by their usual names or by the settings."""

import json

import pytest
from pydantic import ValidationError

from io_managers.errors import MillError
from resources.drops.metadata import field_of
from resources.drops.readers import InputSettings, Row


@pytest.mark.parametrize("id_name", ["id", "UID", "doc_id"])
@pytest.mark.parametrize("text_name", ["text", "Content", "raw_content", "CONTENTS"])
def test_usual_names_need_no_settings(read, text_name, id_name):
    assert read("a.jsonl", json.dumps({text_name: "a", id_name: 1})) == [Row(1, "1", "a", "{}")]


def test_the_most_usual_name_wins_and_the_others_stay_in_metadata(read):
    line = '{"content": "c", "Text": "T", "text": "t", "uid": 2, "id": 1}'
    assert read("a.jsonl", line) == [Row(1, "1", "t", '{"content":"c","Text":"T","uid":2}')]


def test_settings_take_dotted_paths_and_keys_with_dots(read):
    line = '{"text": "t", "page": {"main.body": "b", "n": 1}, "meta.key": 7}'
    assert read("a.jsonl", line, text_column="page.main.body", id_column="meta.key") == [
        Row(1, "7", "b", '{"text":"t","page":{"n":1}}')
    ]


@pytest.mark.parametrize(("path", "value"), [("a.b.c", "x"), ("a.n", 0), ("a.n.c", None)])
def test_a_path_into_metadata_tries_each_key_that_it_starts_with(path, value):
    assert field_of('{"a": {"n": 0}, "a.b": {"c": "x"}}', path) == value


def test_no_text_field_fails_with_the_fields_found_and_the_setting(read):
    with pytest.raises(MillError, match=r"'url', 'page', 'page\.body', 'late'.*input\.text_column"):
        read("a.jsonl", '{"url": "u", "page": {"body": "b"}}\n{"late": 1}')


@pytest.mark.parametrize("role", ["text", "id"])
@pytest.mark.parametrize(("name", "content"), [("a.jsonl", '{"text": "a"}'), ("a.csv", "text\na")])
def test_a_set_column_that_no_row_has_fails_the_file(read, role, name, content):
    with pytest.raises(MillError, match=rf"named 'key'.*'text'.*input\.{role}_column"):
        read(name, content, **{f"{role}_column": "key"})


def test_a_set_id_column_may_be_missing_from_some_rows(read):
    rows = read("a.jsonl", '{"text": "a"}\n{"text": "b", "key": 1}', id_column="key")
    assert [row.source_id for row in rows] == [None, "1"]


def test_an_unknown_encoding_is_refused():
    with pytest.raises(ValidationError, match="not a text encoding"):
        InputSettings(encoding="ansi-ish")
