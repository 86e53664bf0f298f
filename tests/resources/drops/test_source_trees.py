"""Which files of a repository or a data set are read, on a disk and in a listing alike."""

import pytest

from resources.drops import listing
from resources.drops.readers import InputSettings, source
from resources.drops.remote import RemoteFile

ROWS = '{"text": "One."}\n{"text": "Two."}\n'
PAGE = "<p>Words.</p>" * 500
CODE = "x = 1\n" * 50
SCRIPTS = dict.fromkeys([f"scripts/step_{number}.py" for number in range(20)], CODE)
READ = {"index.js": CODE, "src/app.ts": CODE, "src/Makefile": CODE, "docs/guide.md": "Words."}
REPOSITORY = READ | {
    ".git/HEAD": "ref",
    "README.md": "Read me. " * 500,
    "package.json": '{"name": "app"}',
    "requirements.txt": "numpy",
    "yarn.lock": "",
    "logo.png": "",
    "data/countries.csv": "code,name\nfr,France\nde,Germany\n",
    "index.html": PAGE,
    "src/templates/base.html": PAGE,
    "locales/en.json": '{"text": "Hello"}',
    "src/words/list.jsonl": ROWS,
    "test/rows.jsonl": ROWS,
    "tests/fixtures/rows.csv": "text\nOne.\nTwo.\n",
    "tests/fixtures/expected.txt": "One.",
    "node_modules/left/index.js": CODE,
    "node_modules/left/train.jsonl": ROWS,
}


@pytest.fixture(params=["disk", "listing"])
def find(request, tmp_path, monkeypatch):
    """Writes files below `drops/`, and gives the paths that are read and those that are named."""

    def write_and_find(files, below="", **settings):
        root = place = tmp_path / "drops"
        listed = {}
        for name, content in sorted(files.items()):
            (path := root / below / name).parent.mkdir(parents=True, exist_ok=True)
            path.write_text(content)
            listed[str(path.relative_to(root))] = RemoteFile(str(path), len(content), "etag:1", 0)
        if request.param == "listing":
            place = "s3://bucket/drops"
            monkeypatch.setattr(listing, "list_files", lambda url: listed)
            monkeypatch.setattr(source, "open_remote", lambda file: open(file.url, "rb", 0))  # noqa: SIM115
        read, unread = set(), set()
        for drop in listing.find_drops(place, tmp_path / "store", InputSettings(**settings)):
            folder = "" if drop.name in ("drops", below) else f"{drop.name}/"
            read |= {folder + file.name for file in drop.files}
            unread |= {folder + name for name in drop.unread}
        return read, unread

    return write_and_find


@pytest.mark.parametrize("below", ["", "repo"])
def test_a_repository_gives_its_code_and_names_the_rest(find, below):
    read, unread = find(REPOSITORY, below)
    assert read == set(READ)
    others = {name for name in REPOSITORY if not name.startswith((".git", "node_modules"))}
    assert unread == others - read | {"node_modules/"}


@pytest.mark.parametrize("below", ["", "set"])
@pytest.mark.parametrize("marker", ["README.md", ".git/HEAD", "pyproject.toml"])
@pytest.mark.parametrize(
    "data",
    [
        {"train.jsonl": ROWS},
        {"data/en/0000.parquet": "PAR1"},
        {"reviews.csv": "text\nOne.\nTwo.\n"},
        {"articles.json": ROWS},
        {"train.csv": "question,answer\n"},
        {"books/one.txt": "Words. " * 2000},
    ],
    ids=lambda data: next(iter(data)),
)
def test_a_data_sets_scripts_are_named_and_its_data_is_read(find, data, marker, below):
    scripts = SCRIPTS | {"load.py": CODE, "data/fetch.sh": CODE}
    read, unread = find(data | scripts | {marker: ""}, below)
    assert read == set(data)
    assert unread >= set(scripts)


@pytest.mark.parametrize("stray", ["lib/prices.json", "NOTES.txt"])
def test_a_stray_file_does_not_turn_much_code_into_a_data_set(find, stray):
    code = {f"lib/part_{number}.rb": CODE for number in range(60)}
    assert find(code | {"lib/a/setup.py": CODE, stray: '{"a": 1}'}, "set")[0] >= set(code)
    assert find(code | {"train.jsonl": ROWS}, "other")[1] >= set(code)


def test_code_and_data_are_read_side_by_side(find):
    files = {"web/a.jsonl": ROWS, "code/a.py": CODE, "code/tests/a.json": "{}", "fetch.sh": CODE}
    assert find(files) == ({"web/a.jsonl", "code/a.py"}, {"code/tests/a.json", "fetch.sh"})


PAGES = dict.fromkeys(["index.html", "blog/index.html", "blog/first.htm"], PAGE)
ASSETS = dict.fromkeys(["style.css", "blog/a.js", *(f"js/{n}.js" for n in range(60))], CODE)


@pytest.mark.parametrize("below", ["", "site"])
@pytest.mark.parametrize("assets", [{}, ASSETS, ASSETS | {"blog/example.py": CODE}], ids=len)
def test_a_mirrored_site_gives_its_pages(find, assets, below):
    others = assets | {"robots.txt": "Allow: /", "manifest.json": "{}", "api/menu.json": "[1]"}
    assert find(PAGES | others, below) == (set(PAGES), set(others))


@pytest.mark.parametrize("below", ["", "saved"])
@pytest.mark.parametrize("folder", ["My page_files", "My page-Dateien"])
def test_a_saved_page_is_read_without_its_folder(find, folder, below):
    parts = {f"{folder}/{name}": PAGE for name in ("a.js", "b.css", "frame.html", "f.txt")}
    assert find({"My page.html": PAGE} | parts, below) == ({"My page.html"}, set(parts))


@pytest.mark.parametrize("below", ["", "app"])
@pytest.mark.parametrize(
    ("code", "others"),
    [
        ("app.py", ["templates/a.html", "templates/b.html", "docs/a.html", "docs/b.html"]),
        ("server.js", ["views/a.html", "views/b.html"]),
        ("app.js", ["package.json", *PAGES]),
        ("app.js", [".gitignore", *PAGES]),
    ],
)
def test_html_does_not_turn_code_into_a_site(find, code, others, below):
    assert find({code: CODE} | dict.fromkeys(others, PAGE), below)[0] == {code}


@pytest.mark.parametrize("below", ["", "set"])
@pytest.mark.parametrize("data", ["en/a.jsonl", "en/a.json", "en/a.txt"])
def test_a_data_sets_index_is_named_and_its_other_pages_are_read(find, data, below):
    assert find({data: ROWS, "index.html": PAGE}, below) == ({data}, {"index.html"})
    assert find({data: ROWS, "essay.html": PAGE}, below)[0] >= {data, "essay.html"}


def test_the_setting_overrides_the_choice(find):
    files = {"a/train.jsonl": ROWS, "a/load.py": CODE, "b/main.go": CODE, "c/x.jsonl": ROWS}
    assert find(files, source_files="never")[0] == {"a/train.jsonl", "c/x.jsonl"}
    assert find(files, source_files="always")[0] == {"a/load.py", "b/main.go", "c/x.jsonl"}


@pytest.mark.parametrize(("link", "fails"), [("old.py", False), ("train.jsonl", True)])
def test_a_broken_link_fails_a_data_set_but_no_source_tree(tmp_path, link, fails):
    (tmp_path / "main.py").write_text(CODE)
    (tmp_path / link).symlink_to("nowhere")
    (drop,) = listing.find_drops(tmp_path, tmp_path / "store", InputSettings())
    assert (bool(drop.errors), link in drop.unread) == (fails, not fails)


@pytest.mark.parametrize(
    ("name", "content", "outcome"),
    [
        ("a.c", "/* Größe für alle */\r\n\tint a;\r\n".encode("latin-1"), None),
        ("a.ps1", "/* Größe für alle */\n\tint a;\n".encode("utf-16"), None),
        ("__init__.py", b"", "text is empty"),
        ("video.ts", b"G@\0\x10\0\0\xb0\r" + b"\xff" * 180, "binary content"),
        ("cut.ts", b"\xff\xfea\0b", "binary content"),
        ("a.min.js", b"f()", "minified code"),
        ("bundle.js", b"/* MIT */\n" + b"f();" * 500, "minified code"),
    ],
)
def test_a_source_file_is_one_document_or_one_reject(outcomes, name, content, outcome):
    assert outcomes(name, content) == [outcome or "/* Größe für alle */\n\tint a;\n"]
