"""Rebuild the shipped weights: `python -m ultrax_assets.training.line_model DATA_FOLDER OUT`."""

import argparse
from pathlib import Path

import torch

from ultrax_assets.training.line_model.sources import train_on_sources


def main() -> None:
    parser = argparse.ArgumentParser(description="Train the built-in refiner's line model.")
    parser.add_argument("data", type=Path, help="the folder that holds pairs/ and web/")
    parser.add_argument("out", type=Path, help="the weights file to write")
    arguments = parser.parse_args()
    torch.set_num_threads(1)  # Sums over threads would make the weights depend on the core count.
    train_on_sources(arguments.data).save(arguments.out)
    print(f"Wrote {arguments.out}")


if __name__ == "__main__":
    main()
