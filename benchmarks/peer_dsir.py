"""DSIR's own log importance weights, with its defaults: OUTPUT RAW TARGET..."""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np
from data_selection import HashedNgramDSIR

output, raw, *targets = sys.argv[1:]
with tempfile.TemporaryDirectory() as cache:
    dsir = HashedNgramDSIR([raw], targets, cache)

    def features(file: str) -> np.ndarray:
        lines = Path(file).read_text().splitlines()
        return np.array([dsir.featurizer(json.loads(line)["text"]) for line in lines], np.float32)

    def log_shares(counts: np.ndarray) -> np.ndarray:
        return np.log(counts.sum(0) / counts.sum() + 1e-8)

    corpus = features(raw)
    lengths = np.array([dsir.get_perexample_metadata({}, row) for row in corpus])
    weights = [corpus @ (log_shares(features(file)) - log_shares(corpus)) for file in targets]
    np.save(output, np.where(dsir.perexample_metadata_filter(lengths), weights, -np.inf))
