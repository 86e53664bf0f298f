import base64
import json
import random
import string
import subprocess
import sys
import unicodedata

import polars as pl
import pytest
from driver import DATA, ROOT, example_texts, needs_data
from py3langid.langid import MODEL_FILE, LanguageIdentifier
from xopen import xopen

from curation_assets import labels
from curation_assets.labels import label, language, recipe

SENTENCES = {
    "en": "The ferry leaves the harbour at dawn, and the fishermen follow it out to sea.",
    "de": "Die Fähre verlässt den Hafen im Morgengrauen, und die Fischer folgen ihr aufs Meer.",
    "fr": "Le bateau quitte le port à l'aube, et les pêcheurs le suivent vers le large.",
    "ru": "Паром выходит из гавани на рассвете, и рыбаки следуют за ним в открытое море.",
    "he": "המעבורת יוצאת מהנמל מוקדם בבוקר, והדייגים מפליגים אחריה אל הים הפתוח.",
    "hi": "नाव सुबह बंदरगाह से निकलती है और मछुआरे उसके पीछे समुद्र में जाते हैं।",
    "ja": "フェリーは夜明けに港を出て、漁師たちはその後を追って海へ向かいます。",
    "zh": "渡轮在黎明时离开港口。渔民们跟着它出海捕鱼。",
    "th": "เรือออกจากท่าตอนรุ่งเช้าและชาวประมงก็ตามออกไปในทะเล",
}
PARAGRAPH = (
    "Last week the build began to fail on one machine only, and it took me two evenings to learn "
    "why. The cause was a cache that nobody had cleared since the spring.\n"
)
LICENCE = "You may copy this work if you keep this notice with every copy that you make.\n" * 40
SNIPPET = (
    "def clear(cache):\n    for key in list(cache):\n        del cache[key]\n    return cache\n"
)
CHANCE = random.Random(0)

CODE = {
    "python": SNIPPET,
    "docstrings": f'"""Clears caches.\n\n{PARAGRAPH * 30}"""\n\nimport os\n',
    "docstring alone": '"""Tools that clear caches of every kind."""\n',
    "licence": f"/*\n{LICENCE}*/\n#include <stdio.h>\nint main(void) {{ return 0; }}\n",
    "licence in hashes": "".join(f"# {line}\n" for line in LICENCE.splitlines()) + "\nLIMIT = 3\n",
    "typescript": "export const sum = (xs: number[]) =>\n  xs.reduce((a, b) => a + b, 0);\n",
    "minified": "!function(e){var t=e.a;if(t&&t.b){t.c(1);}else{e.d=function(n){return n}}}(w);"
    * 50,
    "java": "public class Door {\n    private boolean open;\n    void shut() { open = false; }\n}",
    "rust": "fn area(w: u32, h: u32) -> u32 {\n    w * h\n}\n",
    "pragma": f'# mypy: ignore-errors\n"""Clears caches.\n\n{PARAGRAPH * 9}"""\nimport os\n',
    "go": 'package main\n\nimport "fmt"\n\nfunc main() {\n\tfmt.Println("tide")\n}\n',
    "shell": 'for file in *.log; do\n  gzip "$file"\ndone\n',
    "perl": f"package Tide;\nuse strict;\nsub high {{ 1 }}\n1;\n\n=head1 NAME\n\n{PARAGRAPH * 9}",
    "sql": "SELECT port, count(*) AS boats\nFROM arrivals\nWHERE day > 3\nGROUP BY port;",
    "lower-case sql": "select port, count(*)\nfrom arrivals a\njoin ports p on a.id = p.id;",
    "haskell": "module Tide where\n\nheight :: Int -> Int\nheight hour = 2 * hour\n",
    "r": 'tides <- read.csv("tides.csv")\nfit <- lm(height ~ hour, tides)\nsummary(fit)\n',
    "css": "nav a {\n  color: teal;\n  margin: 0 auto;\n}\n",
    "windows": "\ufeffusing System;\r\nclass Tide\r\n{\r\n    int height = 3;\r\n}\r\n",
}
MATHS = {
    "latex": r"Let $f$ be continuous. Then $\int_0^1 f(x) dx = f(c)$ for some $c \in (0, 1)$.",
    "tex file": "\\documentclass{article}\n\\begin{document}\n\\begin{equation}\n"
    "e^{x} = \\sum_{n} \\frac{x^n}{n!}\n\\end{equation}\n\\end{document}\n",
    "word problem": "A baker fills 6 trays with 12 rolls each and sells 50. How many are left?\n"
    "She bakes 6 * 12 = 72 rolls.\nSo 72 - 50 = 22 rolls are left.",
    "working": "Solve for x.\n3x + 5 = 20\n3x = 15\nx = 5\ny = 2x + 1\ny = 11\n",
    "unicode": "For every n the sum ∑ k is n(n + 1)/2, and x² + y² = r² draws a circle.",
}
OTHER = {
    "empty": "",
    "blank": " \n\t\0",
    "numbers": "12.5   13.1   9.8\n11.0   14.2   7.7\n",
    "symbols": "★★★ →→ ### !!! ♥♥",
    "csv": "port,country,boats\nBergen,Norway,12\nPorto,Portugal,7\nSplit,Croatia,31\n",
    "json": json.dumps([{"port": "Bergen", "note": PARAGRAPH}] * 9, indent=2),
    "log": "2026-03-01 10:02:11 INFO the worker has started and waits for its first job\n" * 9,
    "access log": '192.0.2.7 - - [01/Mar/2026:10:02:11 +0000] "GET /tides HTTP/1.1" 200 512\n' * 9,
    "links": "".join(f"Tide table https://example.com/tides/{day}\n" for day in range(9)),
    "binary": CHANCE.randbytes(900).decode(errors="replace"),
    "base64": base64.b64encode(CHANCE.randbytes(900)).decode(),
    "gibberish": " ".join("".join(CHANCE.choices(string.ascii_lowercase, k=6)) for _ in range(60)),
}
PROSE = {
    "short": "Thank you very much.",
    "verse": "The tide goes out;\nthe gulls come down,\nand if I wait\nfor long enough;\n"
    "return, my love;\nthen home.",
    "dialogue": "-- Tu viens avec nous ?\n-- Non, je reste ici.\n-- Alors, à demain.\n",
    "prices": "Tickets cost $5 to $10, and a season pass is $120 for 2026-27 (see page 4).",
    "one snippet": f"{PARAGRAPH}\n{SNIPPET}\n{PARAGRAPH}",
    "readme": f'<p align="center">\n<img src="a.png">\n</p>\n\n# Tides\n\n{PARAGRAPH * 2}',
    "front matter": f"---\ntitle: Tides\nlayout: post\ndraft: false\n---\n\n{PARAGRAPH}",
    "bullets": "# Packing\n\n* A warm coat\n* Two pairs of boots\n* Some bread and cheese\n",
    "one sum": f"{PARAGRAPH * 5}It was as plain as 2 + 2 = 4.",
    "a script that the model lacks": "ᏂᎦᏓ ᎠᏂᏴᏫ ᏂᎨᎫᏓᎸᎾ ᎠᎴ ᎤᏂᏠᏱ ᎤᎾᏕᎿ ᏚᏳᎧᏛ ᎨᏒᎢ.",
}
KINDS = {"code": CODE, "maths": MATHS, "other": OTHER, "prose": PROSE}


def labels_of(text):
    return label(pl.Series([text])).row(0)


@pytest.mark.parametrize(("kind", "name"), [(k, name) for k in KINDS for name in KINDS[k]])
def test_kind_is_told_from_the_text(kind, name):
    found_language, found_kind = labels_of(KINDS[kind][name])
    assert found_kind == kind
    assert found_language is None or kind in ("prose", "maths")


@pytest.mark.parametrize("code", SENTENCES)
def test_a_sentence_keeps_its_language_however_it_is_written(code):
    text = SENTENCES[code]
    forms = [text, text.upper(), unicodedata.normalize("NFD", text), "\0".join(text)]
    forms += [f"\x1b\x07{text}\x7f\x85\uffff"]
    assert set(label(pl.Series(forms)).rows()) == {(code, "prose")}


def test_an_english_menu_does_not_decide_a_german_page():
    menu = "Home\nAbout us\nContact\nSign in to your account\nTerms and conditions\n" * 15
    assert labels_of(menu + (SENTENCES["de"] + "\n") * 25) == ("de", "prose")


def test_too_little_text_has_no_language():
    assert labels_of("ok") == (None, "prose")


@pytest.mark.parametrize(("unit", "found"), [(PARAGRAPH, ("en", "prose")), ("7", (None, "other"))])
def test_a_text_of_50_megabytes_is_labelled(unit, found):
    assert labels_of(unit * (50_000_000 // len(unit))) == found


def test_no_texts_give_no_rows_and_a_null_is_empty():
    assert label(pl.Series([])).schema == {"language": pl.String, "kind": pl.String}
    assert label(pl.Series([], dtype=pl.String)).is_empty()
    assert labels_of(None) == (None, "other")


def test_a_label_does_not_depend_on_its_batch(monkeypatch):
    texts = [*SENTENCES.values(), *(text for kind in KINDS.values() for text in kind.values())]
    together = label(pl.Series(texts))
    monkeypatch.setattr(labels, "BATCH_TEXTS", 7)
    assert label(pl.Series(texts).reverse()).reverse().equals(together)

    samples = [text.encode() for text in SENTENCES.values()]
    alone = [language.probabilities([sample])[0] for sample in samples]
    assert (language.probabilities(samples) == alone).all()


def test_probabilities_are_those_of_the_library():
    library = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
    texts = ["", "ok", "food blog", *SENTENCES.values(), *example_texts()[:20]]
    ours = language.probabilities([text.encode() for text in texts])
    for text, row in zip(texts, ours, strict=True):
        theirs = dict.fromkeys(language.model().codes, 0.0)
        for code, chance in library.rank(text):
            theirs[language.ISO_639_1.get(code, code)] += chance
        assert row == pytest.approx(list(theirs.values()), abs=2e-3)


def test_only_languages_without_two_letters_keep_three():
    longer = {code for code in language.model().codes if len(code) > 2}
    kept = "ace bcl crh ext gcf gcr gom grc guw hbo kab lij nso pcm vec zxx"
    assert longer == set(kept.split())


def test_the_recipe_names_the_library_and_loads_no_model():
    script = (
        "import sys; from curation_assets.labels import recipe; recipe();"
        "assert not {'py3langid', 'scipy'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], cwd=ROOT, check=True)
    assert recipe()["py3langid"]


@needs_data
def test_the_declaration_of_human_rights_is_prose_in_its_own_language():
    with xopen(DATA / "labels" / "udhr.jsonl.zst") as lines:
        rows = pl.DataFrame(map(json.loads, lines))
    found = label(rows["text"])
    assert found["language"].eq_missing(rows["language"]).mean() >= 0.985
    assert (found["kind"] == "prose").mean() >= 0.99
