import tomllib

import pytest
from driver import ROOT, write_rows

from corpusmill.engine import settings_file
from corpusmill.engine.settings import Settings
from io_managers.records import Format


def saved(driver):
    return (driver.root / "corpusmill.toml").read_text()


def test_the_first_run_writes_the_defaults_with_comments(finished):
    assert settings_file.load(finished.store) == Settings(drops=str(finished.drops))
    assert 'tokens = "50%" # of the eligible tokens' in saved(finished)


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("mixtures.default.keeptop=0.5", "nearest is mixtures.default.keep_top"),
        ("keep_top=0.5", "nearest is mixtures.default.keep_top"),
        ("encodr.model=x", "nearest is encoder.model"),
        ("mixtures.default.keep_top=2", "less than or equal to 1"),
        ("mixtures.default.tokens=lots", "such as 50%"),
        ("mixtures.default.tokens=0", "positive"),
        ("mixtures.default.outer=natrual", "uniform, natural"),
        ("mixtures.a/b.seed=1", "pattern"),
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
    assert (small["tokens"], small["level"], small["seed"]) == ("2000", "L12", 7)
    assert saved(mill).startswith("# Ours.\n")


def test_a_dry_run_says_what_and_why_and_changes_nothing(finished):
    before = saved(finished)
    lines = finished("run", "--dry-run", "--set", "mixtures.default.seed=1").out.splitlines()
    assert [line.split(maxsplit=2)[0::2] for line in map(str.strip, lines[2:])] == [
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
