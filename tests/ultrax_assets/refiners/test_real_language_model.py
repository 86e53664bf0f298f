import json
import pickle

import pytest
import torch
import transformers
from driver import write_rows
from real_server import CHAT_MODEL, real_server  # noqa: F401

from io_managers.errors import MillError, SettingsError
from io_managers.store import Store
from resources.models import causal_lm
from resources.models.chat import chat
from resources.models.endpoint import EndpointSettings, complete
from resources.models.hub import resolve
from ultrax_assets import apply_program
from ultrax_assets.refiners.language_model.local import TransformersSettings, transformers_proposer
from ultrax_assets.refiners.language_model.server import ServerSettings, server_proposer

SYSTEM = "Answer in as few words as you can."
QUESTIONS = [
    "What is the capital of France?",
    "Tell me a long story about a fox who lived beside a cold river.",
    "Say yes.",
]
PAGE = "Home | Shop | Log in\nThe river rose in the night.\nShare this"


@pytest.fixture(scope="module")
def lm():
    return causal_lm.CausalLM(resolve(CHAT_MODEL, "config.json").folder(), SYSTEM, torch.float32)


def plain_generate(lm, question, max_tokens):
    inputs = lm.tokenizer.apply_chat_template(
        chat(SYSTEM, question), add_generation_prompt=True, return_tensors="pt"
    ).to(lm.device)
    tokens = lm.model.generate(**inputs, do_sample=False, max_new_tokens=max_tokens)
    return lm.tokenizer.decode(tokens[0, inputs["input_ids"].shape[1] :], skip_special_tokens=True)


def test_a_batch_on_the_prefix_cache_equals_plain_generation(lm, monkeypatch):
    monkeypatch.setattr(causal_lm, "PREFILL_TOKENS", 8)
    shapes = []
    hook = lm.model.register_forward_pre_hook(lambda _, inputs: shapes.append(inputs[0].shape))
    replies = dict(lm.complete(QUESTIONS, 10, 10_000))
    hook.remove()
    assert (shapes[0][0], shapes[-1][0] < 3) == (3, True)
    assert [replies[n].text for n in range(3)] == [plain_generate(lm, q, 10) for q in QUESTIONS]
    assert [replies[n].finish_reason for n in range(3)] == ["stop", "length", "stop"]


def test_a_batch_is_sized_for_short_replies_and_never_outgrows_its_budget(lm, monkeypatch):
    monkeypatch.setattr(causal_lm, "USUAL_REPLY_TOKENS", 2)
    questions = [QUESTIONS[1], QUESTIONS[1].replace("fox", "dog"), QUESTIONS[2]]
    budget, masks = 3 * (len(lm.exchange(questions[0], "")[0]) + 2), []
    hook = lm.model.register_forward_pre_hook(
        lambda _, inputs, named: masks.append(named["attention_mask"]), with_kwargs=True
    )
    replies = dict(lm.complete(questions, 30, budget))
    hook.remove()
    assert len(masks[0]) == 3
    assert max(mask.numel() for mask in masks) <= budget
    assert [replies[n].text for n in range(3)] == [plain_generate(lm, q, 30) for q in questions]


def test_the_local_refiner_runs_a_hub_model(tmp_path):
    settings = TransformersSettings(model=CHAT_MODEL, max_new_tokens=4)
    refiner = transformers_proposer(settings, Store(tmp_path))
    assert refiner.name == f"{CHAT_MODEL}@{refiner.recipe['model'][:12]}"
    blank, page = pickle.loads(pickle.dumps(refiner.propose))(["", PAGE])
    assert blank == ("keep_all()", (), ())
    assert page.outputs[0] and apply_program(PAGE, page.program).text


@pytest.mark.parametrize("sliding", [False, True])
def test_a_qwen_model_in_a_subfolder_gets_windows_that_fit_it(lm, tmp_path, sliding):
    config = transformers.Qwen3Config(
        vocab_size=len(lm.tokenizer),
        **dict.fromkeys(["hidden_size", "intermediate_size", "head_dim", "sliding_window"], 16),
        **dict.fromkeys(["num_hidden_layers", "num_attention_heads", "num_key_value_heads"], 2),
        max_position_embeddings=512,
        use_sliding_window=sliding,
        max_window_layers=1,
    )
    folder = tmp_path / "repository" / "models" / "tiny"
    torch.manual_seed(0)
    transformers.Qwen3ForCausalLM(config).save_pretrained(folder)
    lm.tokenizer.save_pretrained(folder)
    tiny = causal_lm.CausalLM(folder, SYSTEM, torch.float32)
    replies = dict(tiny.complete(QUESTIONS, 5, 10_000))
    assert [replies[n].text for n in range(3)] == [plain_generate(tiny, q, 5) for q in QUESTIONS]

    store = Store(tmp_path / "store")
    store.create()
    settings = {"model": str(tmp_path / "repository"), "max_new_tokens": 2}
    with pytest.raises(SettingsError, match=r"config\.json"):
        transformers_proposer(TransformersSettings(**settings), store)
    refiner = transformers_proposer(
        TransformersSettings(**settings, subfolder="models/tiny"), store
    )
    assert str(tmp_path) not in json.dumps([refiner.name, refiner.recipe])
    assert len(refiner.propose([f"{PAGE}\n" * 20])[0].outputs) > 3

    (folder / "model.safetensors").rename(folder / "pytorch_model.bin")
    refiner = transformers_proposer(
        TransformersSettings(**settings, subfolder="models/tiny"), store
    )
    with pytest.raises(MillError, match="Cannot load"):
        refiner.propose([PAGE])


def test_a_real_server_answers_as_the_model_does_here(lm, real_server, tmp_path):  # noqa: F811
    settings = ServerSettings(**real_server, max_new_tokens=4)
    endpoint = EndpointSettings(url=settings.url, model=settings.model)
    served = dict(complete(endpoint, [chat(SYSTEM, question) for question in QUESTIONS], 10))
    assert served == dict(lm.complete(QUESTIONS, 10, 10_000))
    [page] = server_proposer(settings, Store(tmp_path)).propose([PAGE])
    assert page.outputs[0] and apply_program(PAGE, page.program).text


def test_a_file_in_a_hub_subfolder_pins_the_commit():
    name = "sentence-transformers/all-MiniLM-L6-v2"
    assert resolve(name, "1_Pooling/config.json") == resolve(name, "config.json")


def test_the_whole_expert_chain_runs_against_a_real_server(real_server, empty):  # noqa: F811
    capitals = {"France": "Paris", "Italy": "Rome", "Spain": "Madrid", "Japan": "Tokyo"}
    facts = [f"{city} is the capital of {country}." for country, city in capitals.items()]
    write_rows(empty.drops / "a.jsonl", [f"Menu\n{fact}" for fact in facts])
    expert = {"url": real_server["url"], "model": real_server["model"], "max_new_tokens": 24}
    settings = [f"--set=training.expert.{name}={value}" for name, value in expert.items()]
    (prompt := empty.folder / "prompt.txt").write_text("Copy the text without the word Menu.")
    settings += [f"--set=training.expert.prompt_file={prompt}", "--set=training.search.rounds=1"]
    result = empty("train-refiner", empty.drops, *settings, "--set=training.search.batch=1")
    assert {"dataset_profile", "expert_rewrites", "refiner_evaluation"} <= result.built
    assert empty.value("SELECT count(*) FROM pairs WHERE program = 'remove_lines(1, 1)'") >= 2
