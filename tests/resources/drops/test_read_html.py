"""HTML files, tables of pages, and the charsets of both and of archives."""

import codecs
import gzip
import io
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from archives import response

from io_managers.errors import MillError
from io_managers.store import Store
from resources.drops.pages.layout import decode_layout
from resources.drops.readers import InputSettings
from resources.drops.samples import Sample

RUSSIAN = "Мельница стоит возле реки, и крестьяне привозят туда зерно."
FRENCH = "Le café du moulin est fermé, même à Noël."
CZECH = "Příliš žluťoučký kůň úpěl ďábelské ódy u řeky."
JAPANESE = "川のそばの水車は三百年も回っています。"
REJECTED = "invalid bytes in text encoding"


def page(text, encoding, meta=""):
    return (f'<meta charset="{meta}">' * bool(meta) + f"<p>{text}</p>").encode(encoding)


@pytest.fixture
def served(outcomes):
    def outcome(body, label=""):
        header = "Content-Type: text/html" + f"; charset={label}" * bool(label)
        return outcomes("a.warc", response(body, header))[0]

    return outcome


@pytest.mark.parametrize(
    ("label", "body", "text"),
    [
        ("Shift_JIS", b"\x8e\xe8\x8f\x87\x87@\x87\x8a\x8eR\xed\x95", "手順①㈱山\ufa11"),
        ("euc-kr", b"\x8cc\xbe\xe7\xb2\xe1", "똠양꿍"),
        ("big5", b"\xb3o\xf9\xd8\xa3\xe15\x9d\xef", "這裏€5嘅"),
        ("gb2312", b"\xd6\xec\xe9F\xbb\xf9\x80\x95\x32\x82\x36", "朱镕基€\U00020000"),
        ("euc-jp", b"\xbc\xea\xbd\xe7\xad\xa1", "手順①"),
        ("iso-2022-jp", JAPANESE.encode("iso2022_jp"), JAPANESE),
        ("ISO-8859-1", b"\x93caf\xe9\x94 \x805\x81", "“café” €5\x81"),
        ("us-ascii", b"caf\xe9", "café"),
    ],
    ids=lambda value: value if isinstance(value, str) and value.isascii() else "",
)
def test_a_label_means_its_whatwg_superset(served, outcomes, label, body, text):
    assert served(b"<p>%s</p>" % body, label) == text
    meta = f'<meta http-equiv="Content-Type" content="text/html; charset={label}">'
    assert outcomes("a.html", b"%s<p>%s</p>" % (meta.encode(), body)) == [text]


CASES = {
    "a BOM": (page(RUSSIAN, "utf-8-sig", "koi8-r"), "windows-1251", RUSSIAN),
    "a BOM of UTF-16": (page(RUSSIAN, "utf-16"), "utf-8", RUSSIAN),
    "a BOM that lies": (codecs.BOM_UTF8 + page(RUSSIAN, "cp1251"), "windows-1251", REJECTED),
    "UTF-16 without a BOM": (page(FRENCH, "utf-16-be"), "utf-16", FRENCH),
    "not UTF-16 after all": (page(FRENCH, "utf-8", "utf-16"), "utf-16", FRENCH),
    "UTF-8 called Latin-1": (page(FRENCH, "utf-8"), "iso-8859-1", FRENCH),
    "and a stray byte": (page(FRENCH, "utf-8") + b"\xa9<p>", "iso-8859-1", REJECTED),
    "meta mends UTF-8": (page(RUSSIAN, "cp1251", "windows-1251"), "utf-8", RUSSIAN),
    "meta mends Latin-1": (page(CZECH, "cp1250", "windows-1250"), "iso-8859-1", CZECH),
    "the header mends meta": (page(RUSSIAN, "koi8_r", "windows-1251"), "koi8-r", RUSSIAN),
    "Latin-1 is right": (page(FRENCH, "cp1252", "windows-1251"), "iso-8859-1", FRENCH),
    "Latin-1 cannot be": (page(RUSSIAN, "cp1251"), "iso-8859-1", RUSSIAN),
    "only a wrong label": (page(RUSSIAN, "cp1251"), "utf-8", REJECTED),
    "a byte of no character": (page(JAPANESE, "cp932") + b"\x81 <p>", "shift_jis", REJECTED),
    "an encoding that is barred": (b"<p>~{<:Ky2;S{~}", "hz-gb-2312", REJECTED),
    "cut in a character": (page(RUSSIAN[:-1], "utf-8")[:-5], "utf-8", RUSSIAN[:-2]),
    "cut in Shift_JIS": (page(JAPANESE, "cp932")[:-5], "shift_jis", JAPANESE[:-1]),
    "no label": (page(JAPANESE * 3, "euc_jp"), "", JAPANESE * 3),
    "a meta in a comment": (b"<!--<meta charset=koi8-r>-->" + page(FRENCH, "cp1252"), "", FRENCH),
    "a late meta": (b"<link>" * 500 + page("мир", "koi8_r", "koi8-r"), "", "мир"),
    "zero bytes": (b"\0<p>Ry\0e</p>" + bytes(500), "", "Rye"),
}


@pytest.mark.parametrize("case", CASES)
def test_a_page_is_decoded_rightly_or_rejected(served, case):
    body, label, outcome = CASES[case]
    assert served(body, label) == outcome


@pytest.mark.parametrize("name", ["a.html", "a.HTM", "a.xhtml", "a.html.gz"])
def test_a_file_is_one_page_with_its_layout(read, name):
    body = b'<?xml version="1.0" encoding="koi8-r"?>' + page("мир", "koi8_r")
    [row] = read(name, gzip.compress(body) if name.endswith("gz") else body)
    assert row[:4] == (1, None, "мир", "{}") and "p" in decode_layout(row.layout).names


def test_the_encoding_setting_serves_only_a_page_that_declares_none(outcomes):
    assert outcomes("a.html", page("мир", "cp866"), encoding="cp866") == ["мир"]
    assert outcomes("a.html", page("мир", "koi8_r", "koi8-r"), encoding="cp866") == ["мир"]


TABLES = {
    "a.jsonl": json.dumps({"id": 7, "HTML": "<p>a &lt; b<p>c", "title": "T"}),
    "a.csv": "id,HTML,title\n7,<p>a &lt; b<p>c,T\n",
}


@pytest.mark.parametrize("name", TABLES)
def test_a_field_of_pages_needs_the_setting_which_the_error_names(read, name):
    [row] = read(name, TABLES[name], html=True)
    assert row[1:4] == ("7", "a < b\nc", '{"title":"T"}') and row.layout
    with pytest.raises(MillError, match=r"set input\.html=true if 'HTML' holds whole pages"):
        read(name, TABLES[name])


def test_cells_of_bytes_are_decoded_as_pages(outcomes):
    cells, file = [page("мир", "koi8_r", "koi8-r"), b"%PDF-1.4", None], io.BytesIO()
    pq.write_table(pa.table({"content": cells}), file)
    found = outcomes("a.parquet", file.getvalue(), html=True)
    assert found == ["мир", "binary content", "text is null"]


@pytest.mark.parametrize(
    ("row", "text"),
    [
        ({"text": "If a<b,\n\nwrite &amp;."}, "If a<b,\n\nwrite &amp;."),
        ({"text": "<!DOCTYPE html><p>Rye"}, "Rye"),
        ({"html": "<p>Rye"}, "Rye"),
    ],
)
def test_a_sample_is_taken_for_html_only_if_it_is(tmp_path, row, text):
    (path := tmp_path / "a.jsonl").write_text(json.dumps(row))
    sample = Sample.at("like", str(path), Store(tmp_path / "store"), InputSettings(html=True))
    assert sample.texts(5) == [text]
