import json
import shlex
import shutil
from pathlib import Path

import polars as pl
import pytest
import torch
import transformers
from driver import write_rows
from real_server import CHAT_MODEL
from scripted_endpoint import scripted_endpoint
from scripted_expert import body, expert, page

from io_managers.records import Node
from resources.models.hub import resolve
from ultrax_assets.steps.refiner_evaluation import call_figures

PAIRS = [{"raw": page(n, "MENU", "ADVERT"), "clean": body(n)} for n in range(10)]


def train(driver, *arguments, status=0, **settings):
    sets = [f"--set=training.{key.replace('__', '.')}={value}" for key, value in settings.items()]
    return driver("train-refiner", *arguments, *sets, status=status)


def switch(driver, trained):
    """Runs the printed command on a few pages, and gives the refiner's folder."""
    *command, setting = shlex.split(trained.out.strip().split("\n")[-1])
    assert command == ["corpusmill", "run", "DROPS", "--store", str(driver.root), "--set"]
    write_rows(driver.drops / "a.jsonl", [page(number, "MENU") for number in (50, 51)])
    driver.run(setting, until="refined_corpus")
    return Path(setting.removeprefix("refiner.model="))


def test_pairs_alone_give_a_line_model_that_one_setting_switches_to(empty, tmp_path):
    write_rows(tmp_path / "pairs.jsonl", [*PAIRS, PAIRS[0], {"raw": "No clean text."}])
    trained = train(empty, "--pairs", tmp_path / "pairs.jsonl")
    assert trained.built == {"supervision", "training_set", "refiner_model", "refiner_evaluation"}
    assert "10 pairs of 12 rows read: 2 are held out" in trained.out
    assert "1 rows left out: no clean text" in trained.out
    leaks = "SELECT count(*) FROM training_set JOIN pairs USING (doc_id) WHERE held_out"
    assert empty.value(leaks) == 0
    figures = "SELECT precision, recall, f1, non_empty, valid_calls, judged FROM evaluation"
    unrefined, _, ours = empty.rows(figures)
    assert unrefined == pytest.approx((31 / 35, 1, 62 / 66, 1, 1, 0))
    assert ours == (1, 1, 1, 1, 1, 0)

    folder = switch(empty, trained)
    assert empty.value("SELECT DISTINCT refiner FROM programs") == f"trained@{folder.name}"
    assert empty.rows("SELECT text FROM refined ORDER BY text") == [(body(50),), (body(51),)]
    empty("gc")
    again = train(empty)
    assert not again.built and "The pipeline uses this refiner" in again.out
    shutil.rmtree(folder)
    assert "`--set refiner.model=`" in train(empty, status=2).err
    assert "refiner_model" in train(empty, "--set=refiner.model=").built and folder.exists()


def test_gc_removes_a_refiner_once_nothing_names_it_or_came_from_it(empty, tmp_path):
    write_rows(tmp_path / "pairs.jsonl", PAIRS)
    first = switch(empty, train(empty, "--pairs", tmp_path / "pairs.jsonl"))
    train(empty, seed=1)
    (second,) = set(first.parent.iterdir()) - {first}
    for _ in ("named by the settings", "the author of stored programs"):
        empty("gc")
        assert first.exists()
        empty.api.configure(settings={"refiner.model": None})
    empty.run(until="refined_corpus")
    empty("gc")
    assert list(first.parent.iterdir()) == [second]
    empty.store.withdraw(Node("refiner_model"))  # As forgetting a drop that it learnt from does.
    empty("gc")
    assert second.exists()


def test_a_takedown_reaches_the_experts_replies(empty):
    write_rows(empty.drops / "a" / "x.jsonl", [page(number, "MENU") for number in range(4)])
    write_rows(
        empty.drops / "b" / "x.jsonl", ["The Quillfeathers of Zanzibar wrote all this down."]
    )
    with scripted_endpoint(expert("Cut MENU.")) as endpoint:
        settings = (f"training.expert.url={endpoint.url}", "training.expert.model=expert")
        empty.run(*settings, "training.search.rounds=0", until="expert_rewrites")
    assert any(name.startswith("models/") for name in empty.files_holding("Quillfeather"))
    shutil.rmtree(empty.drops / "b")
    empty("forget", "b")
    empty("gc")
    assert not empty.files_holding("Quillfeather")
    assert any(name.startswith("models/") for name in empty.files_holding("The river rose"))


def test_triples_are_learnt_from_their_programs_if_those_were_applied(empty, tmp_path):
    programs = ["remove_lines(1, 1)"] * 3 + ["replace_str(1, 'here', '# FAILED')", "remove_all()"]
    programs += ["# FILTERED: a loop\nkeep_all()", "keep_all()  # FAILED", "remove_lines(9, 9)"]
    rows = [
        {"uid": n, "raw_content": page(n, "MENU"), "cleaned_content": "?", "processed_functions": p}
        for n, p in enumerate(programs)
    ]
    pl.DataFrame(rows).write_parquet(file := tmp_path / "triples.parquet")
    write_rows(empty.drops / "a.jsonl", ["Unused."])
    empty.run(f"training.pairs={file}", until="supervision")
    expected = {body(0), body(1), body(2), f"MENU # FAILED\n{body(3)}", ""}
    assert {clean for (clean,) in empty.rows("SELECT clean FROM pairs")} == expected


def test_what_is_missing_is_named(empty, tmp_path):
    write_rows(empty.drops / "a.jsonl", ["Only text."])
    assert "--pairs FILE" in train(empty, empty.drops, status=2).err
    assert "does not exist" in train(empty, "--pairs", tmp_path / "no.jsonl", status=2).err
    assert "raw and clean" in train(empty, "--pairs", empty.drops, status=1).err
    write_rows(tmp_path / "one.jsonl", PAIRS[:1])
    assert "too few pairs" in train(empty, "--pairs", tmp_path / "one.jsonl", status=1).err


def test_an_expert_teaches_each_source_and_nothing_is_paid_for_twice(empty, monkeypatch):
    monkeypatch.setenv("CORPUSMILL_API_KEY", "sk-secret")
    long = "\n".join(page(number, "MENU") for number in range(200, 203))
    write_rows(empty.drops / "news-1/a.jsonl", [long, "MENU", *(page(n, "MENU") for n in range(8))])
    write_rows(empty.drops / "shop/a.jsonl", [page(n, "ADVERT") for n in range(20, 30)])
    write_rows(empty.drops / "unused/a.jsonl", [page(99, "COOKIES")])
    sources = {"sources__news__drops": '["news-*"]', "sources__shop__drops": '["shop"]'}
    sizes = {"search__patience": 1, "expert__window_bytes": 240, "expert__max_calls": 30}
    with scripted_endpoint(expert("Cut MENU.", "Cut ADVERT.")) as endpoint:
        address = {"expert__url": endpoint.url, "expert__model": "expert"}
        spent = train(empty, empty.drops, status=1, **address, **sources, **sizes)
        assert "max_calls" in spent.err and len(endpoint.requests) <= 30
        empty("gc")
        trained = train(empty, expert__max_calls=500)
    requests = [json.dumps(request) for request in endpoint.requests]
    assert len(set(requests)) == len(requests)

    assert empty.rows("SELECT source, prompt, stopped, test_score FROM expert_prompts") == [
        ("news", "Cut MENU.", "converged", 10),
        ("shop", "Cut ADVERT.", "converged", 10),
    ]
    assert empty.value("SELECT count(*) FROM prompt_rounds") == 6
    rewrites = dict(empty.rows("SELECT raw, clean FROM rewrites"))
    assert len(rewrites) == 20 and rewrites["MENU"] == ""
    assert rewrites[long] == "\n".join(map(body, range(200, 203)))
    for (raw,) in empty.rows("SELECT raw FROM rewrites WHERE held_out AND length(raw) > 9"):
        assert not any("<prompt>" in r and json.dumps(raw)[1:-1] in r for r in requests)
    judged = empty.rows("SELECT judged, judge_score, low_scores FROM evaluation")
    assert judged[0] == (4, 8, 0) and judged[2][1] > 8
    assert "judge score" in trained.out
    files = [path for path in empty.root.rglob("*") if path.is_file()]
    assert not any(b"sk-secret" in path.read_bytes() for path in files)


def test_a_fine_tuned_model_runs_with_its_own_prompt_and_windows(empty, tmp_path):
    tokenizer = transformers.AutoTokenizer.from_pretrained(
        resolve(CHAT_MODEL, "config.json").folder()
    )
    config = transformers.LlamaConfig(
        vocab_size=len(tokenizer),
        **dict.fromkeys(["hidden_size", "intermediate_size"], 16),
        **dict.fromkeys(["num_hidden_layers", "num_attention_heads"], 1),
        eos_token_id=tokenizer.eos_token_id,
    )
    torch.manual_seed(0)
    transformers.LlamaForCausalLM(config).save_pretrained(base := tmp_path / "base")
    tokenizer.chat_template = None  # As with a base model.
    tokenizer.save_pretrained(base)
    (tmp_path / "prompt.txt").write_text("Edit.")
    write_rows(tmp_path / "pairs.jsonl", [{"raw": body(n), "clean": body(n)} for n in range(10)])
    tuning = {"epochs": 4, "step_examples": 1, "learning_rate": 0.05, "window_tokens": 96}
    tuning = {f"fine_tune__{name}": value for name, value in tuning.items()}
    trained = train(
        empty,
        *("--pairs", tmp_path / "pairs.jsonl"),
        kind="transformers",
        base_model=base,
        fine_tune__prompt_file=tmp_path / "prompt.txt",
        **tuning,
    )
    assert empty.value("SELECT count(*) FROM training_log") == 32

    folder = switch(empty, trained)
    assert {file.suffix for file in folder.iterdir()} == {".safetensors", ".json", ".jinja"}
    write_rows(empty.drops / "a.jsonl", ["\n".join(map(body, range(5)))])
    empty.run(until="refined_corpus")
    ((refiner, outputs),) = empty.rows("SELECT refiner, outputs FROM programs")
    assert refiner.startswith(folder.name) and len(outputs) > 1 and set(outputs) == {"keep_all()"}
    recipes = [version.recipe for version in empty.store.all_published()]
    assert str(tmp_path) not in json.dumps(recipes)


def test_calls_are_counted_as_written_and_the_overlap_is_no_fault():
    outputs = [["remove_lines(1, 2)\nSure!", "remove_lines(2, 2)"], []]
    programs = pl.DataFrame({"program": ["remove_lines(1, 2)", "keep_all()"], "outputs": outputs})
    reasons = ["does not parse", "belongs to an earlier window"]
    refined = pl.DataFrame({"skipped": [[{"reason": reason} for reason in reasons], []]})
    figures = call_figures(programs, refined)
    assert (figures["calls"], figures["valid_calls"]) == (4, 0.75)
    assert json.loads(figures["call_mix"]) == {
        "remove_lines": 2,
        "does not parse": 1,
        "keep_all": 1,
    }
