"""Which pages hold an item, for benchmark files of many shapes. All items are model-written."""

import csv
import json

import polars as pl
import pytest
from driver import example_texts, write_rows

from curation_assets.contamination import matching
from curation_assets.contamination.benchmarks import Benchmarks
from io_managers.errors import SettingsError
from io_managers.store import Store
from resources.compute.duck import connect

PAGES = example_texts()[:40]
SUM = (
    "Mira's ferry carries 48 crates on each crossing and makes 7 crossings a day. If 19 crates "
    'are marked "fragile" and stay ashore, how many crates cross the river in 5 days?'
)
WORKING = "Each day she moves 48 times 7, or 336 crates, so in five days it moves 1,680 less 19."
STEM = "Which metal melts first?"
CHOICES = ["cold rolled tin", "cast grey iron", "pure drawn copper", "powdered tungsten"]
LEGAL = (
    "This material is supplied as it stands, with no promise of any kind, and its makers accept no "
    "liability for any loss or damage that follows from its use by any person in any place."
)


def matches(folder, texts, *paths):
    """The benchmark and row for each text that holds an item, by the text's place."""
    index = Benchmarks.at(list(map(str, paths)), Store(folder / "store")).load()
    pages = pl.DataFrame({"text": texts, "text_hash": texts}).with_row_index("doc_id")
    with connect() as db:
        db.register("benchmark_runs", matching.find_runs(index.wanted, pages))
        found = matching.decide(db, index, len(texts))
    return {place: (name, row) for place, name, row, *_ in found.rows()}


def holding(folder, items, texts):
    write_rows(folder / "tests.jsonl", items)
    return sorted(matches(folder, texts, folder / "tests.jsonl"))


def planted(*texts):
    return [f"{page}\n{text}\n{page}" for page, text in zip(PAGES, texts, strict=False)]


def test_a_match_survives_case_quotes_and_line_breaks_and_not_other_numbers(tmp_path):
    curly = SUM.replace("'", "\u2019").replace('"', "\u201d")
    others = SUM.replace("48", "52").replace("7 ", "3 ").replace("19", "11").replace("5 d", "6 d")
    texts = planted(SUM, SUM.upper(), curly, SUM.replace(" ", "\r\n"), WORKING, others, SUM[:50])
    items = [{"question": SUM, "answer": WORKING}]
    assert holding(tmp_path, items, [*texts, *PAGES]) == [0, 1, 2, 3, 4]


@pytest.mark.parametrize(
    "item",
    [
        {"question": STEM, "subject": "physics", "choices": CHOICES, "answer": 0},
        {"id": "q1", "question": STEM, "choices": {"text": CHOICES, "label": list("ABCD")}},
        {"question": {"stem": STEM, "choices": [{"text": c, "label": "A"} for c in CHOICES]}},
        {"Prompt": STEM, **dict(zip("ABCD", CHOICES, strict=True))},
        {"name": "a task", "examples": [{"input": STEM, "options": CHOICES}]},
        {"7": {"QUESTION": WORKING}, "8": {"QUESTION": STEM, "options": CHOICES}},
    ],
)
def test_a_short_question_is_found_with_its_choices(tmp_path, item):
    listed = "".join(f"\n({letter}) {c}" for letter, c in zip("ABCD", CHOICES, strict=True))
    numbered = "".join(f" {n}) {choice}" for n, choice in enumerate(CHOICES, 1))
    texts = planted(STEM + listed, STEM + numbered, STEM, CHOICES[0])
    assert holding(tmp_path, [item], texts) == [0, 1]


@pytest.mark.parametrize("header", [True, False])
def test_a_table_is_split_at_its_tabs_and_its_header_names_the_question(tmp_path, header):
    question = "Of tin, iron, copper, lead, and zinc, which melts first?"
    row = f"Quiz\ncontext\t question\n{WORKING}\t{question}" if header else f"{question}\ttin"
    (file := tmp_path / "a.tsv").write_text(row)
    assert list(matches(tmp_path, planted(*[question] * 6), file)) == list(range(6))


def test_a_folders_unread_files_are_named(tmp_path, caplog):
    write_rows(tmp_path / "suite" / "a.jsonl", [SUM])
    (tmp_path / "suite" / "b.yaml").write_text(WORKING)
    assert matches(tmp_path, [SUM], tmp_path / "suite")
    assert "not looked for: b.yaml" in caplog.text


def test_every_input_format_and_a_folder_are_read(tmp_path):
    (folder := tmp_path / "suite" / "inner").mkdir(parents=True)
    item = {"question": SUM, "answer": "1661"}
    pl.DataFrame([item]).write_parquet(folder / "a.parquet")
    pl.DataFrame([item]).write_csv(folder / "b.csv", separator=";", include_bom=True)
    pl.DataFrame([item]).write_csv(folder / "c.tsv", separator="\t")
    with (folder / "d.csv").open("w", newline="") as file:  # No header, as MMLU has it.
        csv.writer(file).writerows([[SUM.replace(". ", ".\n"), *CHOICES, "A"], [STEM, *CHOICES]])
    (folder / "e.json").write_text(json.dumps([item], indent=2))
    (folder / "f.txt").write_text(f"{WORKING}\n\n{SUM}\n")
    for file, row in zip(sorted(folder.iterdir()), [1, 2, 2, 1, 1, 3], strict=True):
        assert matches(tmp_path, planted("", SUM), file) == {1: (file.name, row)}
    assert matches(tmp_path, [SUM], folder.parent) == {0: ("suite/inner/a.parquet", 1)}


def test_files_of_one_name_are_told_apart(tmp_path):
    files = [tmp_path / name / "test.jsonl" for name in "ab"]
    for file, text in zip(files, (SUM, WORKING), strict=True):
        write_rows(file, [text])
    assert matches(tmp_path, [SUM, WORKING], *files) == {
        0: ("a/test.jsonl", 1),
        1: ("b/test.jsonl", 1),
    }


def test_a_question_in_a_script_without_spaces_is_found(tmp_path):
    question = "一艘渡船每次运四十八箱货物每天往返七次五天一共能运多少箱"
    answer = "长江中下游内河货运管理委员会"
    texts = [f"练习题{question[:9]}\n{question[9:]}请作答", question[:10], answer]
    assert holding(tmp_path, [{"question": question, "answer": answer}], texts) == [0]


@pytest.mark.parametrize("field", ["question", "instruction"])
def test_what_many_items_share_does_not_count(tmp_path, field):
    own = [page.split("\n")[-2][:70] + f" case {n}" for n, page in enumerate(PAGES[20:26])]
    items = [
        {field: f"{LEGAL} {text}"} if field == "question" else {field: LEGAL, "input": text}
        for text in [*own, SUM]
    ]
    assert holding(tmp_path, items, planted(LEGAL, SUM)) == [1]


def test_what_many_pages_share_does_not_count_but_a_popular_question_does(tmp_path):
    clause = f"{LEGAL} Under that clause, who pays when a borrowed ladder breaks?"
    items = [{"question": clause}, {"question": SUM}, {"context": LEGAL, "question": "Is it so?"}]
    texts = planted(*[LEGAL] * 10, clause, *[SUM] * 20)
    assert holding(tmp_path, items, texts) == list(range(10, 31))


def test_a_question_that_a_file_repeats_is_still_one_item(tmp_path):
    items = [{"question": SUM, "answer": str(n)} for n in range(4)] + PAGES + PAGES
    assert holding(tmp_path, items, [SUM]) == [0]


def test_items_too_short_to_look_for_are_counted(tmp_path, caplog):
    assert holding(tmp_path, [{"question": STEM}], [STEM]) == []
    assert "1 of its 1 items cannot be looked for" in caplog.text


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.jsonl", '{"question": "One"}\n{"question": \n{"question": "Two"}\n', "row 2"),
        ("a.jsonl", '{"answer": 4}\n', "holds no text"),
        ("a.jsonl", "", "holds no text"),
        ("a.xlsx", "PK", "no file of a known format"),
    ],
)
def test_a_file_that_would_let_items_through_is_refused(tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(SettingsError, match=message):
        matches(tmp_path, [SUM], tmp_path / name)
