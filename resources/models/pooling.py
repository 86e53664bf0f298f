"""From token states to one vector a text, as a model's sentence-transformers files prescribe."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec
import torch
from safetensors.torch import load_file
from torch import Tensor

from io_managers.errors import MillError

OLD_NAMES = {
    "cls_token": "cls",
    "max_tokens": "max",
    "mean_tokens": "mean",
    "mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
    "weightedmean_tokens": "weightedmean",
    "lasttoken": "lasttoken",
}
ACTIVATIONS = {"Identity": torch.nn.Identity, "Tanh": torch.nn.Tanh, "ReLU": torch.nn.ReLU}


def read_config(path: Path) -> Any:
    return msgspec.json.decode(path.read_bytes()) if path.exists() else {}


def _weighted(states: Tensor, weights: Tensor) -> Tensor:
    return torch.einsum("btd,bt->bd", states, weights)


def _at(states: Tensor, positions: Tensor) -> Tensor:
    return states[torch.arange(len(states)), positions]


# states: (batch, tokens, d); mask: (batch, tokens), 1.0 at real tokens, padded on either side.
MODES: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "cls": lambda states, mask: _at(states, mask.argmax(1)),
    "lasttoken": lambda states, mask: _at(states, mask.cumsum(1).argmax(1)),
    "max": lambda states, mask: states.masked_fill(mask[..., None] == 0, -torch.inf).amax(1),
    "mean": lambda states, mask: _weighted(states, mask) / mask.sum(1, True),
    "mean_sqrt_len_tokens": lambda states, mask: _weighted(states, mask) / mask.sum(1, True).sqrt(),
    "weightedmean": lambda states, mask: _weighted(
        states, (rank := mask.cumsum(1) * mask) / rank.sum(1, True)
    ),
}


class Pooling(torch.nn.Module):
    """The modules that follow the transformer. `default` is for a model that lists none."""

    def __init__(self, folder: Path, default: str, prompted: bool) -> None:
        super().__init__()
        self.modes = [default]
        self.layers = torch.nn.Sequential()
        for module in read_config(folder / "modules.json"):
            kind, path = module["type"].rsplit(".", 1)[-1], folder / module["path"]
            config = read_config(path / "config.json")
            if kind == "Pooling" and (config.get("include_prompt", True) or not prompted):
                self.modes = _modes(config)
            elif kind == "Dense":
                self.layers.extend(_dense(path, config))
            elif kind == "Normalize":
                self.layers.append(_Normalize())
            elif kind != "Transformer" or path != folder:
                raise MillError(f"its module {module['path'] or kind} is not supported")

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        states, mask = states.float(), mask.float()
        pooled = torch.cat([MODES[mode](states, mask) for mode in self.modes], dim=1)
        return torch.nn.functional.normalize(self.layers(pooled))


class _Normalize(torch.nn.Module):
    def forward(self, vectors: Tensor) -> Tensor:
        return torch.nn.functional.normalize(vectors)


def _modes(config: dict[str, Any]) -> list[str]:
    flagged = [mode for old, mode in OLD_NAMES.items() if config.get(f"pooling_mode_{old}")]
    modes = config.get("pooling_mode") or flagged or "mean"
    return [modes] if isinstance(modes, str) else modes


def _dense(path: Path, config: dict[str, Any]) -> list[torch.nn.Module]:
    activation = config["activation_function"].rsplit(".", 1)[-1]
    if activation not in ACTIVATIONS:
        raise MillError(f"its activation {activation} is not supported")
    linear = torch.nn.Linear(config["in_features"], config["out_features"], config["bias"])
    weights = load_file(path / "model.safetensors")
    linear.load_state_dict({name.removeprefix("linear."): w for name, w in weights.items()})
    return [linear, ACTIVATIONS[activation]()]
