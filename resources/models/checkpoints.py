"""A training run's state in one safetensors file, so that a killed run goes on where it was."""

import time
from collections import defaultdict

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file

from io_managers.errors import MillError
from io_managers.store import Store

EVERY_SECONDS = 60.0


class Checkpoint:
    """Holds the model, the optimizer and `extras`, whose tensors are restored in place."""

    def __init__(
        self,
        store: Store,
        key: str,
        model: torch.nn.Module,
        optimizer: torch.optim.Optimizer,
        **extras: torch.Tensor,
    ) -> None:
        self.store, self.path, self.optimizer = store, f"checkpoints/{key}.safetensors", optimizer
        self.tensors: dict[str, torch.Tensor] = dict(model.named_parameters()) | extras
        self.saved_at = time.monotonic()

    @torch.no_grad()
    def resume(self) -> int:
        """Restores the last save, if there is one, and gives the number of steps done."""
        if not (file := self.store.root / self.path).exists():
            return 0
        try:
            saved = load_file(file)
        except SafetensorError as error:
            raise MillError(f"{file} is damaged. Delete it to train from the start.") from error
        for name, tensor in self.tensors.items():
            tensor.copy_(saved.pop(name))
        steps = int(saved.pop("steps"))
        state: defaultdict[int, dict[str, torch.Tensor]] = defaultdict(dict)
        for name, tensor in saved.items():
            _, parameter, moment = name.split("/")
            state[int(parameter)][moment] = tensor
        self.optimizer.load_state_dict(self.optimizer.state_dict() | {"state": state})
        return steps

    def save(self, steps: int, now: bool = False) -> None:
        """Saves if the last save is a while ago."""
        if not now and time.monotonic() - self.saved_at < EVERY_SECONDS:
            return
        moments = {
            f"optimizer/{parameter}/{moment}": tensor
            for parameter, state in self.optimizer.state_dict()["state"].items()
            for moment, tensor in state.items()
        }
        save_file(
            self.tensors | moments | {"steps": torch.tensor(steps)}, file := self.store.scratch()
        )
        self.store.move_in(file, self.path)
        self.saved_at = time.monotonic()

    def discard(self) -> None:
        (self.store.root / self.path).unlink(missing_ok=True)
