"""Greedy replies from a local causal language model.

The system prompt is run once, and every batch starts from a copy of its key-value cache. A row of
a batch is that prefix, then padding, then the rest of its prompt. Rows leave the batch as they
finish, so one reply that loops to the token limit does not keep the others running. Batches
are sized for short replies. Rows that outgrow their batch's room begin again in a smaller one.
"""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from functools import cached_property
from inspect import signature
from itertools import takewhile
from pathlib import Path
from typing import Any

import torch
import transformers

from io_managers.errors import MillError
from resources.models.batches import best_device, has_bfloat16, running_a_model, to_best_device
from resources.models.chat import Reply, chat

PREFILL_TOKENS = 1024  # Read at a time, which bounds the attention mask of a long prompt.
USUAL_REPLY_TOKENS = 128
PLAIN_TEMPLATE = (
    "{{ bos_token or '' }}{% for turn in messages %}{{ turn.role + ':\n' + turn.content }}"
    "{{ eos_token if turn.role == 'assistant' else '\n\n' }}{% endfor %}"
    "{{ 'assistant:\n' if add_generation_prompt else '' }}"
)
"""A chat template for a base model to learn: it needs no token that the model has not seen."""

Rows = dict[int, list[int]]
"""Prompts as tokens, by the index of their message."""


def prompt_ids(tokenizer: Any, system: str, user: str) -> list[int]:
    """The tokens that a reply follows: the chat template, with thinking off."""
    ids: list[int] = tokenizer.apply_chat_template(
        chat(system, user), add_generation_prompt=True, enable_thinking=False, return_dict=False
    )
    return ids


class CausalLM:
    """`template` stands in where the model has no chat template."""

    def __init__(
        self, folder: Path, system: str, dtype: torch.dtype | None = None, template: str = ""
    ) -> None:
        transformers.logging.disable_progress_bar()
        self.system = system
        self.device = best_device()
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
        self.tokenizer.chat_template = self.tokenizer.chat_template or template
        if not self.tokenizer.chat_template:
            raise MillError("it has no chat template")
        self.model: Any = transformers.AutoModelForCausalLM.from_pretrained(
            folder,
            dtype=dtype or (torch.bfloat16 if has_bfloat16(self.device) else torch.float32),
            use_safetensors=True,
            trust_remote_code=False,
        )
        to_best_device(self.model)
        # transformers is renaming `past_key_values`; the versions that we support have either.
        renamed = "cache" in signature(self.model.forward).parameters
        self.cache_name = "cache" if renamed else "past_key_values"
        config = self.model.config.get_text_config()
        self.context: int = getattr(config, "max_position_embeddings", None) or int(
            self.tokenizer.model_max_length
        )
        ends = self.model.generation_config.eos_token_id
        self.ends = {*(ends if isinstance(ends, list) else [ends]), self.tokenizer.eos_token_id}

        one, other = self._prompt("a"), self._prompt("b")
        self.overhead = len(one)
        if self.overhead >= self.context:
            raise MillError(f"the system prompt alone fills its context of {self.context} tokens")
        shared = takewhile(lambda pair: pair[0] == pair[1], zip(one, other, strict=False))
        self.prefix = [token for token, _ in shared][:-1]  # The last may fuse with what follows.
        self.cache = self._prefix_cache()
        # Padding in mid-row would take up a sliding window, or enter a recurrent state.
        self.can_pad = self.cache is not None and all(
            type(layer) is transformers.DynamicLayer for layer in self.cache.layers
        )

    def count_tokens(self, texts: list[str]) -> list[int]:
        encoded = self.tokenizer(texts, add_special_tokens=False, verbose=False)
        return list(map(len, encoded["input_ids"]))

    def complete(
        self, messages: Sequence[str], max_tokens: int, batch_tokens: int
    ) -> Iterator[tuple[int, Reply]]:
        """Each user message's index and reply, as they finish."""
        rows = dict(enumerate(map(self._prompt, messages)))
        if any(row[: len(self.prefix)] != self.prefix for row in rows.values()):
            raise MillError("The model's chat template does not begin every prompt alike.")
        budget, expected = batch_tokens if self.can_pad else 0, USUAL_REPLY_TOKENS
        with running_a_model("Lower refiner.transformers.batch_tokens or window_tokens."):
            while rows:
                for batch in self._batches(rows, min(expected, max_tokens), budget):
                    for index, reply in self._generate(batch, max_tokens, budget):
                        del rows[index]
                        yield index, reply
                expected *= 8

    def exchange(self, message: str, reply: str) -> tuple[list[int], list[int]]:
        """The tokens of a prompt as `complete` makes it, and those of a reply with its end."""
        ids = self.tokenizer(reply, add_special_tokens=False, split_special_tokens=True)
        return self._prompt(message), [*ids["input_ids"], self._end_of_turn]

    def save(self, folder: Path) -> None:
        self.model.save_pretrained(folder)
        self.tokenizer.save_pretrained(folder)

    @cached_property
    def _end_of_turn(self) -> int:
        """The token that closes a reply in the chat template, which a server stops at too."""
        turns = [*chat(self.system, "a"), {"role": "assistant", "content": "b"}]
        ids = self.tokenizer.apply_chat_template(turns, return_dict=False)
        closing: list[Any] = [token for token in ids if token in self.ends]
        return int(closing[-1] if closing else self.tokenizer.eos_token_id)

    def _prompt(self, message: str) -> list[int]:
        return prompt_ids(self.tokenizer, self.system, message)

    @torch.inference_mode()
    def _prefix_cache(self) -> Any:
        if not self.prefix:
            return None
        ids = torch.tensor([self.prefix], device=self.device)
        return self._step(ids, torch.ones_like(ids), None)[1]

    def _batches(self, rows: Rows, reply_tokens: int, budget: int) -> list[Rows]:
        """Longest first. A row less than half as long as its batch would be mostly padding."""
        batches: list[Rows] = []
        width = 0
        for index in sorted(rows, key=lambda index: -len(rows[index])):
            full = not batches or (len(batches[-1]) + 1) * (width + reply_tokens) > budget
            if full or 2 * len(rows[index]) < width:
                batches.append({})
                width = len(rows[index])
            batches[-1][index] = rows[index]
        return batches

    @torch.inference_mode()
    def _generate(self, rows: Rows, max_tokens: int, budget: int) -> Iterator[tuple[int, Reply]]:
        """The replies of at least one row, and of all that stay within the budget."""
        start, width = len(self.prefix), max(map(len, rows.values()))
        ids = torch.tensor(  # (rows, width), with -1 for padding
            [[*self.prefix, *[-1] * (width - len(row)), *row[start:]] for row in rows.values()],
            device=self.device,
        )
        mask, ids = (ids >= 0).long(), ids.clamp(min=0)
        cache = deepcopy(self.cache)
        if len(rows) > 1:
            cache.batch_repeat_interleave(len(rows))
        for begin in range(start, width, PREFILL_TOKENS):
            end = begin + PREFILL_TOKENS
            tokens, cache = self._step(ids[:, begin:end], mask[:, :end], cache)

        replies: dict[int, list[int]] = {index: [] for index in rows}
        while True:
            running: list[int] = []
            for place, (index, token) in enumerate(zip([*replies], tokens.tolist(), strict=True)):
                replies[index].append(token)
                room = min(max_tokens, self.context - len(rows[index]))
                if token in self.ends or len(replies[index]) >= room:
                    yield index, self._reply(len(rows[index]), replies.pop(index))
                elif running and (len(running) + 1) * (mask.shape[1] + 1) > budget:
                    del replies[index]
                else:
                    running.append(place)
            if not running:
                return
            if len(running) < len(tokens):
                places = torch.tensor(running, device=self.device)
                cache.batch_select_indices(places)
                tokens, mask = tokens[places], mask[places]
            mask = torch.nn.functional.pad(mask, (0, 1), value=1)
            tokens, cache = self._step(tokens[:, None], mask, cache)

    def _step(self, ids: torch.Tensor, mask: torch.Tensor, cache: Any) -> tuple[torch.Tensor, Any]:
        """Each row's next token. `mask` covers the cache and `ids`."""
        output = self.model(
            ids,
            attention_mask=mask,
            position_ids=(mask.cumsum(1) - 1)[:, -ids.shape[1] :],
            use_cache=True,
            logits_to_keep=1,
            **{self.cache_name: cache},
        )
        return output.logits[:, -1].argmax(1), getattr(output, self.cache_name)

    def _reply(self, prompt_tokens: int, tokens: list[int]) -> Reply:
        ended = tokens[-1] in self.ends
        text = self.tokenizer.decode(tokens[:-1] if ended else tokens)
        return Reply(str(text), "stop" if ended else "length", prompt_tokens, len(tokens))
