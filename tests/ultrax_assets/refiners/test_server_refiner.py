import json
import pickle
import traceback

import pytest
from pydantic import ValidationError
from scripted_endpoint import Answer, in_order, says, scripted_endpoint

from io_managers.errors import MillError, SettingsError
from io_managers.store import Store
from resources.models.chat import chat
from resources.models.endpoint import EndpointSettings, complete
from ultrax_assets.refiners.language_model.server import ServerSettings, server_proposer

KEY = "made-up-test-key"
GOOD = says("remove_lines(1, 1)")


@pytest.fixture
def store(tmp_path):
    store = Store(tmp_path / "store")
    store.create()
    return store


@pytest.fixture
def refiner(store):
    def make(server, **settings):
        defaults = {"url": server.url, "model": "m", "context_tokens": 40960, "retries": 1}
        return server_proposer(ServerSettings(**defaults | settings), store)

    return make


def test_a_request_is_greedy_with_thinking_off_and_the_prompt_file(refiner, tmp_path):
    (tmp_path / "prompt.txt").write_text("Tidy up.\n")
    with scripted_endpoint(in_order(GOOD)) as server:
        propose = refiner(server, prompt_file=str(tmp_path / "prompt.txt")).propose
        proposals = pickle.loads(pickle.dumps(propose))(["Menu\nBody"])
    assert proposals == [("remove_lines(1, 1)", ("remove_lines(1, 1)",), ())]
    assert server.requests == [
        {
            "model": "m",
            "messages": chat("Tidy up.", "<lid:1>Menu\n<lid:2>Body"),
            "temperature": 0,
            "max_tokens": 4096,
            "chat_template_kwargs": {"enable_thinking": False},
        }
    ]


@pytest.mark.parametrize(
    ("failure", "message"),
    [
        (Answer({"error": {"message": "slow down"}}, 429), "429.*slow down"),
        (Answer(b"<h1>Oops</h1>", 500), "500.*Oops"),
        (says("keep_all()", delay=30), "did not answer in 0.5 s"),
        (Answer(b'{"choices": [{"mess'), "no usable reply"),
        (Answer({"choices": []}), "no usable reply"),
        (says(None), "no usable reply"),
        (says("\ud800"), "no usable reply"),
        (says("keep_all()", "abort"), "finish_reason"),
        (says("", "length"), "thinking"),
    ],
)
def test_a_failure_is_retried_and_then_an_error(refiner, failure, message):
    with scripted_endpoint(in_order(failure, GOOD, failure)) as server:
        propose = refiner(server, timeout_seconds=0.5 if failure.delay else 30).propose
        assert propose(["Menu\nBody"])[0].program == "remove_lines(1, 1)"
        with pytest.raises(MillError, match=message):
            propose(["Menu\nBody"])
    assert len(server.requests) == 4


def test_a_cut_off_reply_keeps_its_whole_calls(refiner):
    with scripted_endpoint(
        in_order(says("remove_lines(1, 1)\nremove_lines(2", "length"))
    ) as server:
        [proposal] = refiner(server).propose(["Menu\nBody"])
    assert proposal.program == "remove_lines(1, 1)"
    assert proposal.skipped == (("remove_lines(2", "was cut off"),)


def test_concurrency_is_bounded_and_replies_keep_their_index():
    def echo(request):
        return says(request["messages"][1]["content"], delay=0.1)

    with scripted_endpoint(echo) as server:
        settings = EndpointSettings(url=server.url, model="m", concurrency=3)
        replies = dict(complete(settings, [chat("", str(n)) for n in range(9)], 5))
    assert replies == {n: (str(n), "stop", 11, 7) for n in range(9)}
    assert 1 < server.peak <= 3


def test_no_more_requests_follow_a_final_failure(refiner):
    with scripted_endpoint(in_order(Answer({}, 400), says("", delay=0.2))) as server:
        with pytest.raises(MillError, match="400"):
            refiner(server, concurrency=2).propose(["text"] * 50)
        assert len(server.requests) < 10


def test_the_key_reaches_the_server_and_nothing_else(refiner, monkeypatch):
    monkeypatch.setenv("CORPUSMILL_API_KEY", KEY)
    with scripted_endpoint(in_order(Answer({"error": f"{KEY} may not"}, 403))) as server:
        made = refiner(server)
        with pytest.raises(MillError, match="403") as caught:
            made.propose(["text"])
    assert server.headers[0]["authorization"] == f"Bearer {KEY}"
    assert KEY not in "".join(traceback.format_exception(caught.value))
    assert KEY.encode() not in pickle.dumps(made)


def test_settings_meant_for_another_host_are_not_used(refiner, monkeypatch):
    with scripted_endpoint(in_order(GOOD)) as other:
        monkeypatch.setenv("OPENAI_BASE_URL", other.url)
        monkeypatch.setenv("HTTP_PROXY", other.url.removesuffix("/v1"))
        monkeypatch.setenv("NO_PROXY", "")
        for name in ("OPENAI_API_KEY", "OPENAI_ORG_ID", "OPENAI_CUSTOM_HEADERS"):
            monkeypatch.setenv(name, f"X-Key: {KEY}")
        moved = Answer({}, 307, location=f"{other.url}/chat/completions")
        with scripted_endpoint(in_order(moved)) as server:
            with pytest.raises(MillError, match="redirects"):
                refiner(server).propose(["text"])
            with pytest.raises(SettingsError, match="url"):
                refiner(server, url=None)
    assert KEY not in str(server.headers[0])
    assert not other.requests


@pytest.mark.parametrize("url", ["localhost:8000", "http://me:pw@localhost/v1", "http://[::1]?k=1"])
def test_a_url_must_be_plain(url):
    with pytest.raises(ValidationError):
        ServerSettings(url=url)


@pytest.mark.parametrize(
    "pages",
    [
        {
            "/v1/models": {
                "data": [{"id": "x", "max_model_len": 9}, {"id": "m", "max_model_len": 4096}]
            }
        },
        {"/props": {"default_generation_settings": {"n_ctx": 4096}}},
    ],
    ids=["vLLM", "llama.cpp"],
)
def test_windows_fit_the_context_that_the_server_tells_once(refiner, pages):
    pages = dict(pages)
    with scripted_endpoint(in_order(says("")), pages) as server:
        made = refiner(server, context_tokens=None)
        made.propose(["字字字字\n" * 500])
        pages.clear()
        assert refiner(server, context_tokens=None).recipe == made.recipe
        with pytest.raises(SettingsError, match="context_tokens"):
            refiner(server, context_tokens=None, model="unknown")
    sizes = [
        sum(len(message["content"].encode()) for message in request["messages"])
        + request["max_tokens"]
        for request in server.requests
    ]
    assert 3900 < max(sizes) < 4096


def test_the_recipe_holds_what_decides_results_and_no_more(refiner, tmp_path):
    (tmp_path / "prompt.txt").write_text("Tidy up.")
    with scripted_endpoint(in_order(GOOD)) as server:
        recipe = refiner(server).recipe
        assert refiner(server, concurrency=1, timeout_seconds=1, retries=0).recipe == recipe
        for change in (
            {"model": "n"},
            {"context_tokens": 8192},
            {"prompt_file": str(tmp_path / "prompt.txt")},
        ):
            changed = refiner(server, **change).recipe
            assert changed != recipe and "/" not in json.dumps(changed)
        with pytest.raises(SettingsError, match="no room"):
            refiner(server, context_tokens=512)
        with pytest.raises(SettingsError, match="prompt file"):
            refiner(server, prompt_file=str(tmp_path / "missing.txt"))
