import pytest
import torch
import transformers

from io_managers.errors import MillError
from io_managers.store import Store
from resources.models import fine_tuning
from resources.models.fine_tuning import Example, fine_tuned, learning_rate, reply_loss
from resources.models.fine_tuning_settings import OptimizerSettings

EXAMPLES = [Example(torch.arange(n, 3 * n + 4) % 50, reply=1 + n % 3) for n in range(8)]
SETTINGS = OptimizerSettings(
    learning_rate=1e-2, epochs=3, step_examples=4, batch_tokens=30, checkpoint_minutes=0
)


def tiny_model():
    torch.manual_seed(0)
    config = transformers.LlamaConfig(
        vocab_size=50,
        **dict.fromkeys(["hidden_size", "intermediate_size"], 16),
        **dict.fromkeys(["num_hidden_layers", "num_attention_heads"], 2),
        attention_dropout=0.1,
        tie_word_embeddings=True,
    )
    return transformers.LlamaForCausalLM(config).eval()


def test_the_loss_is_that_of_transformers_on_the_replies_alone(monkeypatch):
    monkeypatch.setattr(fine_tuning, "has_bfloat16", lambda device: False)
    monkeypatch.setattr(fine_tuning, "LOSS_ROWS", 4)
    model, expected = tiny_model(), 0
    for ids, reply in EXAMPLES:
        labels = ids.clone()
        labels[:-reply] = -100
        expected += model(ids[None], labels=labels[None]).loss.item() * reply
    assert reply_loss(model, EXAMPLES).item() == pytest.approx(expected, rel=1e-5)


def test_recomputing_activations_as_on_a_gpu_changes_no_loss(tmp_path):
    frugal = tiny_model()
    frugal.gradient_checkpointing_enable({"use_reentrant": False})
    with (
        fine_tuned(tiny_model(), EXAMPLES, SETTINGS, 0, Store(tmp_path), "a") as expected,
        fine_tuned(frugal, EXAMPLES, SETTINGS, 0, Store(tmp_path), "b") as losses,
    ):
        assert losses == pytest.approx(expected, rel=1e-3)


def test_the_rate_warms_up_and_falls_to_a_tenth():
    rates = [learning_rate(OptimizerSettings(), step, 1000) for step in range(1000)]
    assert [rates[0], rates[29], rates[514], rates[-1]] == pytest.approx(
        [1e-6, 3e-5, 1.65e-5, 3e-6]
    )


def test_a_resumed_run_ends_with_the_weights_of_an_unbroken_one(tmp_path, monkeypatch):
    store, unbroken, resumed = Store(tmp_path), tiny_model(), tiny_model()
    with fine_tuned(unbroken, EXAMPLES, SETTINGS, 0, store, "key") as expected:
        assert len(expected) == 6 and expected[-1] < expected[0]

    steps, step = [], fine_tuning._step

    def step_that_breaks_once(*arguments):
        steps.append(step(*arguments))
        if len(steps) == 3:
            raise KeyboardInterrupt
        return steps[-1]

    monkeypatch.setattr(fine_tuning, "_step", step_that_breaks_once)
    with pytest.raises(KeyboardInterrupt):
        fine_tuned(tiny_model(), EXAMPLES, SETTINGS, 0, store, "key").__enter__()
    (checkpoint,) = tmp_path.rglob("*.safetensors")
    with fine_tuned(resumed, EXAMPLES, SETTINGS, 0, store, "key") as losses:
        assert (losses, len(steps)) == (expected, 7)
    assert all(map(torch.equal, resumed.parameters(), unbroken.parameters()))
    assert not checkpoint.exists()

    checkpoint.write_text("half a file")
    with pytest.raises(MillError, match="damaged"):
        fine_tuned(resumed, EXAMPLES, SETTINGS, 0, store, "key").__enter__()
