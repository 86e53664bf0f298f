import re
import tomllib

import pytest
from driver import ROOT, Driver, write_rows
from pydantic import create_model

from corpusmill.engine import settings_file
from corpusmill.engine.graph import EVERYTHING, VIEWS
from corpusmill.engine.planner import Planner
from corpusmill.engine.settings import Settings
from io_managers.records import Format, Node
from resources.section import Section
from resources.steps.context import Context


def saved(driver):
    return (driver.root / "corpusmill.toml").read_text()


def test_the_file_holds_only_what_was_set_with_the_mixtures_first(mill):
    assert tomllib.loads(saved(mill)) == {"drops": str(mill.drops), "mixtures": {"default": {}}}
    mill.api.configure(settings={"compute.workers": 1, "mixtures.b": {"seed": 2, "level": "L1"}})
    mill.api.configure(settings={"tokenizer": "openai-community/gpt2", "mixtures.b.level": None})
    lines = [line for line in saved(mill).splitlines()[2:] if line]
    tables = ["[mixtures.default]", "[mixtures.b]", "seed = 2", "[compute]", "workers = 1"]
    assert lines == ['tokenizer = "openai-community/gpt2"', *tables]


@pytest.mark.parametrize(
    "text",
    [
        '[mixtures.a]\n[refiner]\nkind = "none"\n[compute]\n[mixtures.b]\n[refiner.server]\n',
        'mixtures.a.seed = 1\nrefiner.kind = "none"\nmixtures.b.seed = 2\ndrops = "/x"\n',
        'mixtures = {a = {}, b = {}}\nrefiner = {kind = "none"}\n',
    ],
    ids=["split tables", "dotted keys", "inline tables"],
)
def test_a_file_in_any_layout_takes_changes_and_keeps_its_comments(mill, text):
    (mill.root / "corpusmill.toml").write_text(f"# Mine.\n{text}")
    changes = {"mixtures.c.seed": 7, "refiner.cascade.share": 0.25, "mixtures.typo.seed": None}
    mill.api.configure(settings=changes)
    settings = settings_file.load(mill.store)
    assert set(settings.mixtures) == {"a", "b", "c"}
    assert (settings.mixtures["c"].seed, settings.refiner.cascade.share) == (7, 0.25)
    assert settings.refiner.kind == "none" and "# Mine." in saved(mill)


def test_the_last_mixture_can_be_removed(mill):
    mill.run("mixtures.default=")
    assert not mill.rows("FROM manifests")


def test_settings_prints_every_setting_with_its_value_and_its_meaning(mill, tmp_path):
    mill.api.configure(settings={"codebook.seed": 7})
    printed = mill("settings").out
    assert Settings.model_validate(tomllib.loads(printed)) == settings_file.load(mill.store)
    for key in settings_file.valid_keys([]):
        assert re.search(rf"(?m)^(# |\[[\w.]*)?{key.split('.')[-1]}( =|\]).* # \S", printed), key
    only = tomllib.loads(Driver(tmp_path / "no store")("settings", "codebook").out)
    assert only == {"codebook": {"size": "auto", "stages": 3, "sample": 262_144, "seed": 0}}


def with_a_new_setting(section):
    """The same values, in models that have each gained a field."""
    if isinstance(section, dict):
        return {name: with_a_new_setting(value) for name, value in section.items()}
    if not isinstance(section, Section):
        return section
    wider = create_model("Wider", __base__=type(section), novelty=(int, 5))
    return wider.model_construct(**with_a_new_setting(dict(section)))


def test_a_new_setting_at_its_default_makes_nothing_due(finished):
    settings = with_a_new_setting(settings_file.load(finished.store))
    states = Planner(Context(finished.store, settings, VIEWS)).plan(EVERYTHING)
    assert {state.status for state in states} == {"current"}

    changed = settings.codebook.model_copy(update={"novelty": 6})
    context = Context(finished.store, settings.model_copy(update={"codebook": changed}), VIEWS)
    assert Planner(context).state(Node("codebook")).reason.endswith("another novelty")


def test_a_folder_in_the_shell_never_stands_in_for_a_name(mill, tmp_path, monkeypatch):
    for name in ("doremi", "natural", "openai-community/gpt2"):
        (tmp_path / "shell" / name).mkdir(parents=True)
    (mill.root / "natural").mkdir()
    monkeypatch.chdir(tmp_path / "shell")
    plan = mill("run", "--dry-run", "--set", "mixtures.default.outer=doremi").out
    assert "doremi_weights" in plan
    assert "Nothing was due" in mill.run("mixtures.default.outer=natural").out
    assert 'outer = "natural"' in saved(mill)


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("mixtures.default.keeptop=0.5", "nearest is mixtures.default.keep_top"),
        ("keep_top=0.5", "nearest is mixtures.default.keep_top"),
        ("encodr.model=x", "nearest is encoder.model"),
        ("mixtures.default.keep_top=2", "less than or equal to 1"),
        ("mixtures.default.tokens=lots", "such as 50%"),
        ("mixtures.default.tokens=0", "positive"),
        ("mixtures.default.outer=natrual", "natural, uniform"),
        ("mixtures.a/b.seed=1", "pattern"),
        ("mixtures.Default.seed=1", "differ only by case"),
        (f"mixtures.default.seed={10**43}", "less than 9223372036854775808"),
        ("codebook.size=0", "at least 1"),
        ("quality.kind=column", "quality.column"),
        ("automation.schedule=daily", "not cron"),
        ("set_aside.exclude=nowhere.txt", "nowhere.txt"),
        ("drops=nowhere", "does not exist"),
        ("tokenizer", "KEY=VALUE"),
    ],
)
def test_a_bad_setting_is_refused_and_not_saved(finished, assignment, message):
    before = saved(finished)
    assert message in finished("run", "--set", assignment, status=2).err
    assert saved(finished) == before


def test_other_drops_are_refused(finished, tmp_path):
    write_rows(tmp_path / "a.jsonl", ["Another corpus."])
    error = finished("run", tmp_path, status=2).err
    assert "--store" in error
    assert "--set drops=" in error


def test_missing_or_unreadable_drops_make_no_store(empty):
    assert "does not exist" in empty.run(status=2).err
    empty.drops.mkdir()
    (empty.drops / "scan.pdf").write_bytes(b"%PDF")
    assert "scan.pdf" in empty.run(status=2).err
    assert "no store" in empty("status", status=2).err
    assert not empty.root.exists()


def test_changes_keep_the_users_comments(mill, tmp_path):
    (mill.root / "corpusmill.toml").write_text("# Ours.\n" + saved(mill))
    config = tmp_path / "more.toml"
    config.write_bytes(b'\xef\xbb\xbf[mixtures.small]\r\ntokens = 2000\r\nlevel = "L12"\r\n')
    mill("run", "--config", config, "--set", "mixtures.small.seed=7", "--until", "codes")
    small = tomllib.loads(saved(mill))["mixtures"]["small"]
    assert (small["tokens"], small["level"], small["seed"]) == (2000, "L12", 7)
    assert saved(mill).startswith("# Ours.\n")


def test_a_dry_run_says_what_and_why_and_changes_nothing(finished):
    before = saved(finished)
    lines = finished("run", "--dry-run", "--set", "mixtures.default.seed=1").out.splitlines()
    assert [line.split(maxsplit=2)[0::2] for line in map(str.strip, lines[2:5])] == [
        ["sampling_manifest[default]", "changed: seed"],
        ["training_shards[default]", "follows sampling_manifest[default]"],
        ["report", "follows sampling_manifest[default]"],
    ]
    assert saved(finished) == before


def test_a_newer_store_format_is_refused(mill):
    mill.store.put_record("format.json", Format(format=99))
    assert "Upgrade" in mill("status", status=2).err


def test_the_manual_names_every_setting():
    manual = "".join(page.read_text() for page in (ROOT / "docs").glob("*.md"))
    names = {key.split(".")[-1] for key in settings_file.valid_keys([])}
    assert not {name for name in names if f"{name}`" not in manual}
