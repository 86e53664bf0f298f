"""Runs tensor batches side by side, one core each.

On a CPU this beats giving all cores to one batch, and a batch's result does not depend on how
many cores there are.
"""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import torch

Batch = TypeVar("Batch")
Result = TypeVar("Result")


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def has_bfloat16(device: torch.device) -> bool:
    """Whether the hardware multiplies bfloat16 itself. Emulated, it is slower than float32."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    features = torch.cpu.get_capabilities()
    return bool(features.get("avx512_bf16") or features.get("amx_bf16"))


def map_batches(
    function: Callable[[Batch], Result], batches: Iterable[Batch], threads: int | None = None
) -> Iterator[Result]:
    cores = torch.get_num_threads()
    executor = ThreadPoolExecutor(threads or cores, initializer=_one_core)
    try:
        yield from executor.map(function, batches)
    finally:
        executor.shutdown(cancel_futures=True)
        torch.set_num_threads(cores)


def _one_core() -> None:
    torch.get_num_threads()  # Runs torch's own set-up for this thread, which would undo the next.
    torch.set_num_threads(1)
