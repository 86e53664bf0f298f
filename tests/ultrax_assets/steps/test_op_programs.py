import shutil

import pytest
from driver import example_texts, write_rows
from scripted_endpoint import Answer, in_order, says, scripted_endpoint

from ultrax_assets.refiners.line_model import WEIGHTS
from ultrax_assets.refiners.line_model.model import LineModel

TEXTS = [f"Menu\nPage {number} tells of a river.\nIt rose." for number in range(6)]


def server(endpoint, **more):
    settings = {"url": endpoint.url, "model": "ultrax", "context_tokens": 32000, **more}
    return [f"refiner.server.{name}={value}" for name, value in settings.items()]


def test_replies_refusals_and_skipped_calls_are_all_stored(empty):
    write_rows(empty.drops / "a.jsonl", TEXTS)
    reply = "remove_lines(1, 1)\nSure!\nreplace_str(3, 'absent', '')"
    with scripted_endpoint(in_order(says(reply))) as endpoint:
        empty.run("refiner.kind=server", *server(endpoint), until="refined_corpus")
    assert empty.rows("SELECT DISTINCT refiner, outputs FROM programs") == [("ultrax", [reply])]
    query = "SELECT DISTINCT program, [call.reason FOR call IN skipped] FROM refined"
    assert empty.rows(query) == [("remove_lines(1, 1)", ["does not parse", "matches nothing"])]


def test_a_failed_request_loses_only_its_own_piece_of_the_shard(empty):
    write_rows(empty.drops / "a.jsonl", TEXTS)
    fine = says("keep_all()")
    with scripted_endpoint(in_order(*[fine] * 4, Answer({}, 500))) as endpoint:
        settings = server(endpoint, save_every=2, retries=0)
        failed = empty.run("refiner.kind=server", *settings, until="op_programs", status=1)
    assert "500" in failed.err
    assert empty.value("SELECT count(*) FROM programs") == 0
    empty("gc")
    with scripted_endpoint(in_order(fine)) as endpoint:
        empty.run(*server(endpoint), until="op_programs")
    assert (len(endpoint.requests), empty.value("SELECT count(*) FROM programs")) == (2, 6)


@pytest.mark.parametrize("share", [0, 0.25, 1])
def test_a_cascade_sends_the_least_certain_share_to_the_language_model(empty, share):
    texts = example_texts()[:20]
    write_rows(empty.drops / "a.jsonl", texts)
    with scripted_endpoint(in_order(says("remove_all()"))) as endpoint:
        cascade = [f"refiner.cascade.share={share}", "refiner.cascade.language_model=server"]
        empty.run("refiner.kind=cascade", *cascade, *server(endpoint), until="refined_corpus")
    doubts = dict(zip(texts, LineModel.load().doubt(texts), strict=True))
    hard = sorted(texts, key=lambda text: -doubts[text])[: int(share * 20)]
    rows = empty.rows(
        "SELECT d.text, refiner, outcome FROM documents d JOIN programs USING (doc_id) "
        "JOIN refined USING (doc_id)"
    )
    assert {text for text, *rest in rows if rest == ["ultrax", "removed"]} == set(hard)
    assert sum(refiner.startswith("builtin@") for _, refiner, _ in rows) == 20 - len(hard)


def test_weights_count_by_their_content_and_other_files_are_refused(empty, tmp_path):
    write_rows(empty.drops / "a.jsonl", TEXTS)
    here, there = (shutil.copy(WEIGHTS, tmp_path / name) for name in ("here", "there"))
    assert empty.run(f"refiner.model={here}", until="op_programs").built
    assert not empty.run(f"refiner.model={there}", until="op_programs").built
    assert empty.run("refiner.strictness=0.1", until="op_programs").built
    there.write_text("not weights")
    assert "refiner.model" in empty.run(status=2).err
    empty.run("refiner.kind=none", until="op_programs")
    assert empty.rows("SELECT DISTINCT program, refiner FROM programs") == [("keep_all()", "none")]
