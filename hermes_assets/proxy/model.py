"""A LLaMA-style model with its optimizer, on the best device."""

import math

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from transformers import LlamaConfig, LlamaForCausalLM

from hermes_assets.proxy.settings import Shape
from resources.models.batches import best_device, has_bfloat16
from resources.models.schedule import cosine_decay

WARM_UP_SHARE = 0.06


class Learner:
    def __init__(self, shape: Shape, seed: int) -> None:
        self.shape, self.device = shape, best_device()
        config = LlamaConfig(
            vocab_size=shape.vocabulary,
            hidden_size=shape.width,
            intermediate_size=-(-shape.width * 8 // 3 // 64) * 64,
            num_hidden_layers=shape.layers,
            num_attention_heads=shape.heads,
            max_position_embeddings=shape.context,
            # LLaMA's 0.02 is for wide models. With it a narrow one stalls at word frequencies.
            initializer_range=0.02 * math.sqrt(768 / shape.width),
            tie_word_embeddings=True,
            use_cache=False,
        )
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            self.model: torch.nn.Module = LlamaForCausalLM(config)
        self.model.to(self.device)
        self.optimizer = torch.optim.AdamW(self.model.parameters(), betas=(0.9, 0.95), fused=True)

    def losses(self, windows: NDArray[np.int64]) -> Tensor:
        """(n, context) losses of predicting each token of (n, context + 1) from those before."""
        ids = torch.from_numpy(windows).to(self.device)
        with torch.autocast(self.device.type, torch.bfloat16, has_bfloat16(self.device)):
            logits = self.model(ids[:, :-1]).logits
        flat = torch.nn.functional.cross_entropy(
            logits.flatten(0, 1).float(), ids[:, 1:].flatten(), reduction="none"
        )
        return flat.view(len(ids), -1)

    def learn(self, loss: Tensor, step: int) -> None:
        """One update, at a rate that warms up and then falls to a tenth along a cosine."""
        done = (step + 1) / self.shape.steps
        factor = min(done / WARM_UP_SHARE, cosine_decay(done))
        self.optimizer.param_groups[0]["lr"] = self.shape.rate * factor
        self.optimizer.zero_grad()
        torch.autograd.backward(loss)
        torch.nn.utils.clip_grad_norm_(self.model.parameters(), 1.0)
        self.optimizer.step()
