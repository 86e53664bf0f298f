"""Runs a transformers model over texts: what the encoder and the classifier share.

The speed comes from tokenizing only the start of a long text, from batches of equal length that
fit a core's cache, and from bfloat16.
"""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from numpy.typing import NDArray

from resources.models.batches import (
    best_device,
    has_bfloat16,
    map_batches,
    running_a_model,
    to_best_device,
)
from resources.progress import advance

CHARACTERS_PER_TOKEN = 6
BATCH_TOKENS = {"cpu": 1024, "cuda": 65536}
CHUNK = {"cpu": 4096, "cuda": 1024}  # Texts that are tokenized while the model runs those before.

Inputs = dict[str, torch.Tensor]
Forward = Callable[[Inputs], torch.Tensor]


def load(folder: Path, auto_class: Any) -> tuple[Any, Any, list[str]]:
    """The tokenizer, the model on the best device, and the weights that its files lack."""
    transformers.logging.disable_progress_bar()
    device = best_device()
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
    model, loading = auto_class.from_pretrained(
        folder,
        dtype=torch.bfloat16 if has_bfloat16(device) else torch.float32,
        use_safetensors=True,
        trust_remote_code=False,
        output_loading_info=True,
    )
    model.config.use_cache = False
    to_best_device(model)
    return tokenizer, model, sorted(loading["missing_keys"])


def positions(tokenizer: Any, config: Any) -> int:
    """The most tokens that a model can read."""
    return int(min(tokenizer.model_max_length, getattr(config, "max_position_embeddings", 1 << 20)))


@dataclass(frozen=True)
class Feeder:
    """Turns texts into a model's inputs. `section` is the table of the settings that it follows."""

    section: str
    tokenizer: Any
    device: torch.device
    max_tokens: int
    pad_id: int
    prefix: str = ""
    lower_case: bool = False

    def run(
        self, forward: Forward, texts: Sequence[str], threads: int | None
    ) -> NDArray[np.float32]:
        """What `forward` gives for each text, in order."""
        if not len(texts):
            return self.run(forward, ["."], threads)[:0]
        with running_a_model(f"Lower {self.section}.max_tokens."):
            parts = [self._run_chunk(forward, rows, threads) for rows in self._chunks(texts)]
        return np.concatenate(parts)

    def _chunks(self, texts: Sequence[str]) -> Iterator[list[list[int]]]:
        size = CHUNK[self.device.type]
        with ThreadPoolExecutor(1) as ahead:
            rows = self._tokenize(texts[:size])
            for start in range(size, len(texts), size):
                following = ahead.submit(self._tokenize, texts[start : start + size])
                yield rows
                rows = following.result()
            yield rows

    def _run_chunk(
        self, forward: Forward, rows: list[list[int]], threads: int | None
    ) -> NDArray[np.float32]:
        @torch.inference_mode()
        def run_batch(batch: list[list[int]]) -> NDArray[np.float32]:
            """In halves, if it is too large for the GPU."""
            try:
                return forward(self._pad(batch)).cpu().numpy()
            except torch.OutOfMemoryError:
                if not (half := len(batch) // 2):
                    raise
            return np.concatenate([run_batch(batch[:half]), run_batch(batch[half:])])

        order = np.argsort([-len(row) for row in rows], kind="stable")
        batches = self._batches([rows[index] for index in order])
        parts = []
        for part in map_batches(run_batch, batches, 1 if self.device.type == "cuda" else threads):
            parts.append(part)
            advance(len(part))
        return np.concatenate(parts)[np.argsort(order)]

    def _tokenize(self, texts: Sequence[str]) -> list[list[int]]:
        """Tokenizes a little more than will be read, and more again where that fell short."""
        rows: dict[int, list[int]] = {}
        reach = self.max_tokens * CHARACTERS_PER_TOKEN
        if self.tokenizer.truncation_side == "left":
            reach = max(map(len, texts))
        while todo := [index for index in range(len(texts)) if index not in rows]:
            heads = [self.prefix + _head(texts[index], reach) for index in todo]
            encoded = self.tokenizer(
                [head.lower() for head in heads] if self.lower_case else heads,
                truncation=True,
                max_length=self.max_tokens,
                return_attention_mask=False,
                return_token_type_ids=False,
            )
            for index, ids in zip(todo, encoded["input_ids"], strict=True):
                if len(ids) == self.max_tokens or len(texts[index]) <= reach:
                    rows[index] = ids or [self.tokenizer.eos_token_id or 0]
            reach *= 4
        return [rows[index] for index in range(len(texts))]

    def _batches(self, rows: list[list[int]]) -> Iterator[list[list[int]]]:
        """Cuts rows, longest first, into batches of about the same number of tokens."""
        start = 0
        while start < len(rows):
            size = max(1, BATCH_TOKENS[self.device.type] // len(rows[start]))
            yield rows[start : start + size]
            start += size

    def _pad(self, rows: list[list[int]]) -> Inputs:
        width = len(rows[0])
        ids = np.full((len(rows), width), self.pad_id)
        mask = np.zeros_like(ids)
        left = self.tokenizer.padding_side == "left"
        for index, row in enumerate(rows):
            span = slice(width - len(row), None) if left else slice(len(row))
            ids[index, span], mask[index, span] = row, 1
        inputs = {"input_ids": ids, "attention_mask": mask}
        if left:  # Without this, a text's positions would depend on the rest of its batch.
            inputs["position_ids"] = np.maximum(mask.cumsum(1) - 1, 0)
        return {name: torch.from_numpy(array).to(self.device) for name, array in inputs.items()}


def _head(text: str, characters: int) -> str:
    """The start of a text, cut between words if it has spaces."""
    if len(text) <= characters:
        return text
    space = text.rfind(" ", characters // 2, characters)
    return text[: space if space > 0 else characters]
