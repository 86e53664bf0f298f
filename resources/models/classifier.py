"""Scores texts with a transformers sequence classifier or regressor.

The head runs in float32: bfloat16 has only 128 values between 2 and 4, so scores would tie.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
import transformers
from numpy.typing import NDArray

from io_managers.errors import MillError
from resources.models.text_model import Feeder, Inputs, load, positions

DEFAULT_TOKENS = 512


class Classifier:
    """`output` is the index of the label, or of the regression output, to score by."""

    def __init__(self, folder: Path, max_tokens: int | None, output: int) -> None:
        tokenizer, model, missing = load(folder, transformers.AutoModelForSequenceClassification)
        if missing:
            raise MillError(f"its files lack {missing[0]}, so its scores would be random")
        config = model.config
        limit = positions(tokenizer, config)
        if max_tokens and max_tokens > limit:
            raise MillError(f"it reads at most {limit} tokens; lower quality.max_tokens")
        if config.pad_token_id is None:  # A decoder finds a text's last token by this id.
            ids = (tokenizer.pad_token_id, tokenizer.eos_token_id, 0)
            config.pad_token_id = next(each for each in ids if each is not None)
        if config.is_encoder_decoder:  # It refuses a batch in which one text spells "</s>".
            tokenizer.split_special_tokens = True
        for head in model.children():
            if head is not model.base_model:
                head.float().register_forward_pre_hook(_to_float32)
        self.model, self.output = model, output
        exclusive = config.problem_type in (None, "single_label_classification")
        self.has_rivals = exclusive and config.num_labels > 1
        max_tokens = max_tokens or min(DEFAULT_TOKENS, limit)
        self.feeder = Feeder("quality", tokenizer, model.device, max_tokens, config.pad_token_id)

    def score(self, texts: Sequence[str], threads: int | None = None) -> NDArray[np.float32]:
        """A regressor's output, or a label's log-odds. Probabilities would round to 1 and tie."""
        return self.feeder.run(self._forward, texts, threads)

    def _forward(self, inputs: Inputs) -> torch.Tensor:
        logits: torch.Tensor = self.model(**inputs).logits  # (batch, labels)
        if not self.has_rivals:
            return logits[:, self.output]
        rivals = torch.cat([logits[:, : self.output], logits[:, self.output + 1 :]], dim=1)
        return logits[:, self.output] - rivals.logsumexp(1)


def _to_float32(head: torch.nn.Module, inputs: tuple[torch.Tensor, ...]) -> tuple[object, ...]:
    return (inputs[0].float(), *inputs[1:])
