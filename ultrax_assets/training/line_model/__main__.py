"""Rebuild the shipped weights: `python -m ultrax_assets.training.line_model DATA OUT_FOLDER`."""

import argparse
from pathlib import Path

import torch

from ultrax_assets.refiners.line_model import PAGE_WEIGHTS, WEIGHTS
from ultrax_assets.training.line_model.sources import Sources


def main() -> None:
    parser = argparse.ArgumentParser(description="Train the built-in refiner's two networks.")
    parser.add_argument("data", type=Path, help="the folder that holds pairs/ and web/")
    parser.add_argument("out", type=Path, help="the folder to write the weights to")
    arguments = parser.parse_args()
    torch.set_num_threads(1)  # Sums over threads would make the weights depend on the core count.
    arguments.out.mkdir(parents=True, exist_ok=True)
    sources = Sources.read(arguments.data)
    for shipped in (PAGE_WEIGHTS, WEIGHTS):
        sources.train(for_pages=shipped == PAGE_WEIGHTS).save(arguments.out / shipped.name)
        print(f"Wrote {arguments.out / shipped.name}")


if __name__ == "__main__":
    main()
