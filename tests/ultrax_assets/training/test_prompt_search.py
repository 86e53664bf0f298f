import pytest
from scripted_endpoint import Answer, in_order, says, scripted_endpoint
from scripted_expert import expert, marks, page

from io_managers.errors import MillError
from io_managers.store import Store
from resources.models.chat import Reply, chat
from ultrax_assets.training.cleaning import WORTHLESS, read_rewrite
from ultrax_assets.training.judge import judge_programs, read_verdict
from ultrax_assets.training.paid_model import PaidModel
from ultrax_assets.training.prompt_search import Search
from ultrax_assets.training.settings import PaidSettings, SearchSettings

BATCHES = [page(number, "MENU", "ADVERT") for number in range(8)]
VALIDATION = [page(100 + number, "MENU", "COOKIES") for number in range(2)]


def paid_model(endpoint, folder, **more):
    return PaidModel(PaidSettings(url=endpoint.url, model="expert", **more), Store(folder))


def search(script, folder, first="Clean.", **settings):
    settings = SearchSettings(**{"batch": 2, "patience": 3, **settings})
    with scripted_endpoint(script) as endpoint:
        teachers = paid_model(endpoint, folder), paid_model(endpoint, folder)
        search = Search(*teachers, settings, "Floods.", first)
        return search, search.run(BATCHES, VALIDATION), endpoint.requests


def test_better_prompts_are_adopted_and_worse_ones_refused_until_convergence(tmp_path):
    script = expert("Cut MENU.", "Cut ADVERT.", "Cut MENU, ADVERT, COOKIES.")
    result, stopped, requests = search(script, tmp_path)
    assert [(r.decision, r.batch_score, r.validation_score) for r in result.rounds] == [
        ("the first prompt", None, 6),
        ("adopted", 6, 8),
        ("refused: worse on the validation windows", 8, 6),
        ("adopted", 8, 10),
        *[("no failure to learn from", 10, None)] * 3,
    ]
    assert (stopped, result.prompt) == ("converged", "Cut MENU, ADVERT, COOKIES.")
    texts = [request["messages"][1]["content"] for request in requests]
    revisions = [text for text in texts if text.startswith("<prompt>")]
    assert all("Floods." in text and "ADVERT here" in text for text in revisions)
    assert not any("COOKIES here" in text for text in revisions)  # Validation windows stay unseen.


def test_a_prompt_that_does_worse_on_earlier_failures_is_refused(tmp_path):
    result, _, _ = search(expert("Cut COOKIES."), tmp_path, first="Cut ADVERT.", rounds=1)
    assert result.rounds[1].validation_score > result.rounds[0].validation_score
    assert result.rounds[1].decision == "refused: worse on earlier failures"
    assert result.prompt == "Cut ADVERT."


def test_the_search_keeps_to_its_calls_and_ends_alike_when_they_are_all_cached(tmp_path):
    revisions = [f"Try {number}." for number in range(50)]
    first, stopped, requests = search(expert(*revisions), tmp_path, calls=80, patience=50)
    assert stopped == "its calls are spent"
    assert len(first.rounds) > 2 and len(requests) <= 80
    again, _, requests = search(in_order(Answer({}, 500)), tmp_path, calls=80, patience=50)
    assert (again.rounds, requests) == (first.rounds, [])


def test_unreadable_marks_are_no_score_and_a_cut_off_answer_is_a_failure(tmp_path):
    result, stopped, _ = search(in_order(says("Fine, I think.")), tmp_path / "a")
    assert (stopped, result.prompt) == ("no validation score", "Clean.")
    result, stopped, _ = search(in_order(says("The riv", "length")), tmp_path / "b", rounds=1)
    assert (stopped, result.prompt) == ("its rounds are spent", "Clean.")
    assert result.rounds[1].batch_score == 0 and "cut off" in result.rounds[1].critique[0]


def test_replies_before_a_failure_are_kept_and_the_budget_is_never_passed(tmp_path):
    chats = [chat("Say it.", word) for word in ("a", "b", "a", "c")]
    answers = Answer({}, 429), says("A"), Answer(b"<html>"), says("B"), Answer({}, 500)
    with scripted_endpoint(in_order(*answers)) as endpoint, pytest.raises(MillError, match="500"):
        paid_model(endpoint, tmp_path, concurrency=1, retries=1).ask(chats)
    with scripted_endpoint(in_order(says("C"))) as endpoint:
        with pytest.raises(MillError, match="2 calls are paid for, 1 more"):
            paid_model(endpoint, tmp_path, max_calls=2).ask(chats)
        replies = paid_model(endpoint, tmp_path, max_calls=3).ask(chats)
    assert ([reply.text for reply in replies], len(endpoint.requests)) == (list("ABAC"), 1)


def test_the_judge_sees_the_start_of_a_long_text_beside_its_own_result(tmp_path):
    with scripted_endpoint(in_order(says(marks(2, 2, 2, 2, 2)))) as endpoint:
        program = "remove_lines(1, 1)\nremove_lines(3, 4)"
        judge_programs(paid_model(endpoint, tmp_path), ["menu\ntext\nmore\nend"], [program], 12)
    shown = endpoint.requests[0]["messages"][1]["content"]
    assert shown == "<raw>\nmenu\ntext\n</raw>\n<cleaned>\ntext\n</cleaned>"


@pytest.mark.parametrize(
    ("text", "score"),
    [
        (f"Here you are:\n```json\n{marks(2, 1, 0, 2, 2)}\n```", 7),
        (marks("2", "2", "2", "2", "1"), 9),
        (marks(2, 2, 2, 2, 3), None),
        (marks(2, 2, 2, 2, 10), None),
        (marks(2, 2, 2, 2, 1.5), None),
        ('{"noise_removed": 2}', None),
    ],
)
def test_marks_are_read_whole_or_not_at_all(text, score):
    verdict = read_verdict(text)
    assert (verdict and verdict.score) == score


@pytest.mark.parametrize(
    ("window", "reply", "rewrite"),
    [
        ("\nmenu\ntext\n", "<think>Hm.</think>\n\ntext", ("\ntext\n", None)),
        ("menu\n  text", "```text\n  text\n```", ("  text", None)),
        ("```\ncode\n```", "```\ncode\n```", ("```\ncode\n```", None)),
        ("menu", f" {WORTHLESS}\n", ("", None)),
        ("text", " ", ("", "the expert's answer was empty")),
    ],
)
def test_an_experts_answer_is_unwrapped(window, reply, rewrite):
    assert read_rewrite(window, Reply(reply)) == rewrite
