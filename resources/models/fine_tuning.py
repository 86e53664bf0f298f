"""Fine-tunes a causal language model, with the loss on the replies alone.

Weights and AdamW's moments are float32, and products bfloat16 where the hardware has it. Batches
and random numbers depend on the step alone, so on a CPU a resumed run ends with the same weights
as an unbroken one. On a GPU each layer's activations are computed again in the backward pass, which
takes about a third more time and a fraction of the memory.
"""

import math
import time
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from random import Random
from typing import Any, NamedTuple

import torch
from torch.utils.checkpoint import checkpoint as recomputed

from io_managers.errors import MillError
from io_managers.store import Store
from resources.models.batches import has_bfloat16, running_a_model
from resources.models.checkpoints import Checkpoint
from resources.models.fine_tuning_settings import OptimizerSettings
from resources.models.schedule import cosine_decay
from resources.progress import advance, log, track

WARM_UP = 0.03
NO_LOSS = -100
LOSS_ROWS = 512  # Only so many tokens have their logits in float32 at a time.


class Example(NamedTuple):
    """The tokens of a prompt and then of its reply, which has `reply` of them."""

    ids: torch.Tensor
    reply: int


@contextmanager
def fine_tuned(
    model: Any,
    examples: Sequence[Example],
    settings: OptimizerSettings,
    seed: int,
    store: Store,
    key: str,
) -> Iterator[list[float]]:
    """Trains `model` in place and gives each step's loss.

    The checkpoint under `key` stays until the block, which saves the model, has ended well.
    """
    steps = _steps(examples, settings, seed)
    optimizer = torch.optim.AdamW(model.parameters(), weight_decay=0, fused=True)
    losses = torch.zeros(len(steps), dtype=torch.float64)
    checkpoint = Checkpoint(store, key, model, optimizer, losses=losses)
    if done := checkpoint.resume():
        log.info("Fine-tuning goes on from its checkpoint, at step %d of %d.", done, len(steps))
    model.train()
    if model.device.type == "cuda" and model.supports_gradient_checkpointing:
        # The method's new name is not in every release that we support.
        with warnings.catch_warnings(action="ignore", category=FutureWarning):
            model.gradient_checkpointing_enable({"use_reentrant": False})
    with track("fine-tuning", sum(map(_tokens, steps[done:])), "tokens"):
        for number, batch in enumerate(steps[done:], done):
            torch.manual_seed(seed + number)
            optimizer.param_groups[0]["lr"] = learning_rate(settings, number, len(steps))
            losses[number] = _step(model, optimizer, batch, settings.batch_tokens)
            advance(_tokens(batch))
            if time.monotonic() - checkpoint.saved_at >= 60 * settings.checkpoint_minutes:
                checkpoint.save(number + 1, now=True)
    yield losses.tolist()
    checkpoint.discard()


def learning_rate(settings: OptimizerSettings, step: int, steps: int) -> float:
    warm = math.ceil(WARM_UP * steps)
    if step < warm:
        return settings.learning_rate * (step + 1) / warm
    return settings.learning_rate * cosine_decay((step + 1 - warm) / (steps - warm))


def _steps(
    examples: Sequence[Example], settings: OptimizerSettings, seed: int
) -> list[list[Example]]:
    random, size = Random(seed), settings.step_examples
    order = [one for _ in range(settings.epochs) for one in random.sample(examples, len(examples))]
    return [order[start : start + size] for start in range(0, len(order), size)]


def _tokens(batch: Sequence[Example]) -> int:
    return sum(len(example.ids) for example in batch)


def _step(model: Any, optimizer: torch.optim.AdamW, batch: list[Example], budget: int) -> float:
    replies, total = sum(example.reply for example in batch), 0.0
    with running_a_model("Lower training.fine_tune.batch_tokens or window_tokens."):
        for part in _parts(batch, budget):
            loss = reply_loss(model, part) / replies
            torch.autograd.backward(loss)
            total += loss.item()
        norm = torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        if not norm.isfinite():
            raise MillError("The fine-tuning diverged. Lower its learning_rate.")
        optimizer.step()
    optimizer.zero_grad()
    return total


def _parts(batch: list[Example], budget: int) -> Iterator[list[Example]]:
    """Longest first, as many at a time as fit the budget once padded."""
    rest = sorted(batch, key=lambda example: -len(example.ids))
    while rest:
        rows = max(1, budget // len(rest[0].ids))
        yield rest[:rows]
        rest = rest[rows:]


def reply_loss(model: Any, examples: Sequence[Example]) -> torch.Tensor:
    """The summed cross-entropy of the replies' tokens.

    Padding comes last, where a causal model needs no mask. Logits are only made where some row
    has a target: for a long window, all of them would take more memory than the model.
    """
    rows = [example.ids for example in examples]
    ids = torch.nn.utils.rnn.pad_sequence(rows, batch_first=True).long()  # (rows, width)
    targets = torch.full_like(ids, NO_LOSS)
    for row, (own, reply) in enumerate(examples):
        targets[row, len(own) - reply - 1 : len(own) - 1] = own[-reply:]
    device = model.device
    ids, targets = ids.to(device), targets.to(device)
    places = (targets != NO_LOSS).any(0).nonzero()[:, 0]
    with torch.autocast(device.type, torch.bfloat16, enabled=has_bfloat16(device)):
        logits = model(ids, use_cache=False, logits_to_keep=places).logits
    targets = targets[:, places]
    wanted = targets != NO_LOSS
    parts = zip(*(torch.split(own[wanted], LOSS_ROWS) for own in (logits, targets)), strict=True)
    return torch.stack([recomputed(_loss, *part, use_reentrant=False) for part in parts]).sum()


def _loss(logits: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
    return torch.nn.functional.cross_entropy(logits.float(), targets, reduction="sum")
