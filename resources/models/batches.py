"""Runs tensor batches side by side, one core each.

On a CPU this beats giving all cores to one batch, and a batch's result does not depend on how
many cores there are.
"""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

from io_managers.errors import MillError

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


@contextmanager
def running_a_model(remedy: str) -> Iterator[None]:
    """Without cuDNN's attention, which plans anew for each shape, and our shapes keep changing."""
    kernels = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
    try:
        with sdpa_kernel(kernels):
            yield
    except torch.OutOfMemoryError as error:
        raise MillError(f"The GPU ran out of memory. {remedy}") from error


def to_best_device(model: torch.nn.Module) -> None:
    with running_a_model("Choose a smaller model, or set CUDA_VISIBLE_DEVICES to nothing."):
        model.to(best_device())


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
