"""Embeds texts with a transformers model. bfloat16 costs about 0.0001 of cosine to float32."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
import transformers
from numpy.typing import NDArray

from io_managers.errors import MillError
from resources.models.attention import speed_up
from resources.models.pooling import Pooling, read_config
from resources.models.text_model import Feeder, Inputs, load, positions


class Encoder:
    def __init__(self, folder: Path, max_tokens: int | None, prefix: str | None) -> None:
        tokenizer, model, _ = load(folder, transformers.AutoModel)
        speed_up(model)
        config = model.config
        self.model = model.get_encoder() if config.is_encoder_decoder else model

        own = read_config(folder / "sentence_bert_config.json")
        prompts = read_config(folder / "config_sentence_transformers.json")
        if prefix is None:
            prefix = prompts.get("prompts", {}).get(prompts.get("default_prompt_name"), "")
        limit = positions(tokenizer, config)
        max_tokens = max_tokens or own.get("max_seq_length") or limit
        if max_tokens > max(limit, own.get("max_seq_length") or 0):
            raise MillError(f"it reads at most {limit} tokens; lower encoder.max_tokens")
        pad_id, lower_case = tokenizer.pad_token_id or 0, own.get("do_lower_case", False)
        self.feeder = Feeder(
            "encoder", tokenizer, model.device, max_tokens, pad_id, prefix, lower_case
        )
        causal = any(name.endswith("ForCausalLM") for name in config.architectures or [])
        self.pooling = Pooling(folder, "lasttoken" if causal else "mean", bool(prefix))
        self.pooling.to(model.device)

    def embed(self, texts: Sequence[str], threads: int | None = None) -> NDArray[np.float32]:
        """(n, d) vectors of unit length."""
        return self.feeder.run(self._forward, texts, threads)

    def _forward(self, inputs: Inputs) -> torch.Tensor:
        states = self.model(**inputs).last_hidden_state
        vectors: torch.Tensor = self.pooling(states, inputs["attention_mask"])
        return vectors
