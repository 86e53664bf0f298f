"""The manual's commands work: `sh` and `python` blocks are run, and `console` ones checked."""

import doctest
import re
import shlex
import shutil
import subprocess

import pytest
import typer.main
from driver import ROOT

from corpusmill.cli import app, main
from corpusmill.engine import settings_file

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
RUNNABLE = [page for page in PAGES[1:] if re.search("^```(sh|python)$", page.read_text(), re.M)]
OUR_COMMAND = re.compile(r'^(corpusmill (?:"[^"]*"|[^\n"])*)', re.MULTILINE)
NAMED = re.compile(r"^(mixtures|taggers|editors|training\.sources)\.[\w-]+(\.topics\.\w+)?")


@pytest.mark.parametrize("page", RUNNABLE, ids=lambda page: page.name)
def test_a_pages_blocks_run(page, mill, monkeypatch):
    shutil.copytree(mill.drops, mill.folder / "examples" / "drops")
    mill.api.configure(settings={"drops": mill.folder / "examples" / "drops"})
    monkeypatch.chdir(mill.folder)
    blocks = BLOCK.findall(page.read_text())
    script = "".join(text for language, text in blocks if language == "sh")
    for name, value in re.findall(r"^export (\w+)=(.*)", script, re.M):
        monkeypatch.setenv(name, value)
    for part in OUR_COMMAND.split(script.replace("\\\n", "")):
        if part.startswith("corpusmill "):  # In this process, which has the models loaded.
            with pytest.raises(SystemExit) as ended:
                main(shlex.split(part, comments=True)[1:])
            assert ended.value.code == 0, part
        else:
            subprocess.run(["sh", "-ec", part], check=True)
    for text in (text for language, text in blocks if language == "python"):
        if text.startswith(">>>"):
            test = doctest.DocTestParser().get_doctest(text, {}, page.name, None, 0)
            assert not doctest.DocTestRunner().run(test).failed
        else:
            exec(compile(text, page.name, "exec"), {"__name__": "manual"})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_names_only_commands_options_settings_and_links_that_exist(page):
    text, commands = page.read_text(), typer.main.get_command(app).commands
    shell = "".join(text for language, text in BLOCK.findall(text) if language in ("sh", "console"))
    for line in re.findall(r"^(?:\$ )?corpusmill (?!sql)(.*)", shell.replace("\\\n", ""), re.M):
        name, *words = shlex.split(line, comments=True)
        options = {option for parameter in commands[name].params for option in parameter.opts}
        assert {word for word in words if word.startswith("--")} <= options, line
    for key in re.findall(r"--set ([a-z][\w.-]*)=", text):
        location = key.split(".")
        assert NAMED.fullmatch(key) or "sources" in key or key in settings_file.valid_keys(location)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", BLOCK.sub("", text)):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            titles = re.findall("^#+ (.*)", target.read_text().lower(), re.M)
            assert anchor in {re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles}
    assert "../shared" not in text
