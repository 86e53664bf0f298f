"""CSV and TSV as programs, spreadsheets and people write them, and text files."""

import csv
import io

import pytest

from io_managers.errors import MillError
from resources.drops.readers import Reject, Row

WRONG_ENCODING = "invalid bytes; if the file is not UTF-8, set input.encoding"
TEXT = ' It’s a "café",\r\nwith; a\ttab\n\n'  # noqa: RUF001


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("delimiter", ",;\t|")
def test_dialect_and_encoding_change_nothing(read, delimiter, line_end, encoding):
    sink = io.StringIO()
    writer = csv.writer(sink, delimiter=delimiter, lineterminator=line_end)
    writer.writerows([["ID", "Text", "n"], ["007", TEXT, "1,50"], [], ["", "", ""], [7, "NA", ""]])
    assert read("a.csv", sink.getvalue().rstrip("\r\n").encode(encoding)) == [
        Row(2, "007", TEXT, '{"n":"1,50"}'),
        Row(8, "7", "NA", '{"n":""}'),
    ]


@pytest.mark.parametrize("text", ["Größe und Übung für alle", "El niño comió", "It costs £5"])
def test_cp1252_needs_no_setting_however_late_it_shows(outcomes, text):
    content = "text\n" + ("plain " * 200 + "\n") * 1000 + text
    assert outcomes("a.csv", content.encode("cp1252"))[-1] == text


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("mac_roman", "Größe und Übung für alle im Café"),
        ("cp1250", "Příliš žluťoučký kůň"),
        ("cp1251", "Привет, как дела"),
        ("cp932", "これは日本語の文章です"),
        ("gbk", "这是一个用于测试的中文句子"),
    ],
)
@pytest.mark.parametrize(("name", "header"), [("a.csv", "text\n"), ("a.txt", "")])
def test_excels_other_code_pages_need_no_setting(outcomes, name, header, encoding, text):
    assert outcomes(name, (header + text).encode(encoding)) == [text]


@pytest.mark.parametrize(
    "text", ["A naïve plan", "Is it Word™?", "Il pense à elle", "Të gjithë janë këtu", "Ça va"]
)
def test_a_short_cp1252_text_is_right_or_rejected(outcomes, text):
    assert outcomes("a.txt", text.encode("cp1252")) in ([text], [WRONG_ENCODING])


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1252", "A naïve plan"),  # as good a Baltic text
        ("cp1252", "café"),  # ends like UTF-8 that was cut off
        ("iso2022_jp", "日本語"),  # all bytes are ASCII
        ("mac_iceland", "Það er"),
        ("utf-16-be", "日本語"),
    ],
)
def test_a_set_encoding_is_used(outcomes, encoding, text):
    assert outcomes("a.txt", text.encode(encoding), encoding=encoding) == [text]


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32", "utf-32-be"])
@pytest.mark.parametrize("rows", [1, 9000])
def test_wide_unicode_needs_no_setting(outcomes, encoding, rows):
    content = "id,text\n" + "1,plain\n2,Größe\n" * rows
    assert outcomes("a.csv", content.encode(encoding)) == ["plain", "Größe"] * rows


@pytest.mark.parametrize("encoding", ["koi8_r", "utf-8", "utf-16"])
def test_the_encoding_setting_applies_only_to_files_that_are_not_unicode(outcomes, encoding):
    assert outcomes("a.txt", "да".encode(encoding), encoding="koi8_r") == ["да"]


@pytest.mark.parametrize(
    ("bad", "reason"),
    [
        (b"2,a\xffb", WRONG_ENCODING),
        (b"2,one, two", "more cells than the header"),
        (b'2,"say "hi" now"', "stray quote"),
        (b"id,text", "repeated header"),
        (b"2", "text is empty"),
    ],
)
def test_a_bad_row_is_rejected_alone(read, bad, reason):
    assert read("a.csv", b"id,text\n" + bad + "\n3,café".encode()) == [
        Reject(2, reason),
        Row(3, "3", "café", "{}"),
    ]


@pytest.mark.parametrize("rest", ["", "\n3,c\n4,d\n", '\n3,"c"\n4,d\n', '\n3,"c'])
def test_an_unclosed_quote_fails_the_file_with_its_line(read, rest):
    with pytest.raises(MillError, match="line 3 has a quote that is not closed"):
        read("a.csv", 'id,text\n1,a\n2,"open' + rest)


def test_a_tsv_without_quoting_keeps_its_quotes(outcomes):
    texts = ['"Hello" he said', '"open', '"whole"', 'a 5" disk']
    assert outcomes("a.tsv", "id\ttext\n" + "".join(f"1\t{t}\n" for t in texts)) == texts


def test_a_single_column_needs_no_quotes_around_its_commas(outcomes):
    assert outcomes("a.csv", 'text\none, two; three\n"a\nb"') == ["one, two; three", "a\nb"]


def test_spaces_after_delimiters_are_not_part_of_the_values(outcomes):
    assert outcomes("a.csv", 'id, text\n1, "a, b"\n2, c') == ["a, b", "c"]


def test_a_title_above_the_header_is_rejected_and_excels_hint_is_not_a_row(outcomes):
    content = "sep=;\nExport of May;\n;\nid;text\n1;a"
    assert outcomes("a.csv", content) == ["line above the header", "a"]


def test_a_cell_that_says_text_is_not_taken_for_the_header(read):
    with pytest.raises(MillError, match=r"'kind', 'body'.*input\.text_column"):
        read("a.csv", "kind;body\ntext;a\nimage;b")


def test_repeated_and_unnamed_columns_lose_no_value(read):
    [row] = read("a.csv", ",text,tag,tag,\n0,a,x,y,")
    assert row.metadata == '{"":"0","tag":"x","tag_2":"y"}'


@pytest.mark.parametrize("content", ["", "\ufeff\r\n", "id,text\n"])
def test_a_table_of_no_rows_is_fine(read, content):
    assert read("a.csv", content) == []


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_text_file_is_one_document(read, line_end, encoding):
    text = "# Größe\n\nÜbung für alle\n"
    assert read("a.md", text.replace("\n", line_end).encode(encoding)) == [Row(1, None, text, "{}")]


def test_an_empty_or_damaged_text_file_is_a_reject(outcomes):
    assert outcomes("a.txt", "") == ["text is empty"]
    assert outcomes("a.txt", "Größe".encode() + b"\xff") == [WRONG_ENCODING]
