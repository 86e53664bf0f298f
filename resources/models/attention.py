"""Attention for narrow heads in bfloat16 on a CPU, where torch's fused kernel is slow.

For MiniLM, plain products on one text at a time take 20 ms where that kernel takes 35.
"""

from typing import Any

import torch
from torch import Tensor
from transformers import AttentionInterface, AttentionMaskInterface

NAME = "text_by_text"
WIDEST_HEAD = 32
FEWEST_TOKENS = 128


def speed_up(model: Any) -> None:
    config = model.config
    suits = config.model_type == "bert" and not config.is_decoder
    narrow = suits and config.hidden_size <= WIDEST_HEAD * config.num_attention_heads
    if narrow and model.device.type == "cpu" and model.dtype == torch.bfloat16:
        AttentionInterface.register(NAME, _attend)
        AttentionMaskInterface.register(NAME, AttentionMaskInterface()["sdpa"])
        model.set_attn_implementation(NAME)


def _attend(
    module: Any, query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, **options: Any
) -> Any:
    """Each tensor is (batch, heads, tokens, width)."""
    if mask is not None or query.shape[2] < FEWEST_TOKENS:
        return AttentionInterface()["sdpa"](module, query, key, value, mask, **options)
    texts = zip(query * options["scaling"], key, value, strict=True)
    return torch.stack([((q @ k.mT).softmax(-1) @ v).transpose(0, 1) for q, k, v in texts]), None
