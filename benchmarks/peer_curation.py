"""Times the peers' signatures and decontamination on one core. It runs in the peers' own venv.

python peer_curation.py PART PAGES QUESTIONS prints the CPU seconds.
"""

import json
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from datatrove.data import Document
from datatrove.pipeline.decont import NGramsDecontConfig, NGramsDecontFilter, NGramsDecontIndexer
from datatrove.pipeline.dedup import MinhashDedupSignature
from datatrove.utils.text import TextNormConfig
from rensa import RMinHash


def column(file, name):
    return [json.loads(line)[name] for line in Path(file).read_text().split("\n") if line]


def datatrove(texts, folder):
    step = MinhashDedupSignature(folder)
    return lambda: step.run(Document(text, str(n)) for n, text in enumerate(texts))


def sign_with_rensa(texts):
    """Its fastest use: words are split at white space only, and signed in batches."""

    def shingles(text):
        words = text.lower().split()
        return list(map(" ".join, zip(*(words[n:] for n in range(5)), strict=False)))

    return RMinHash.digest_matrix_from_token_sets_rho(list(map(shingles, texts)), 112, 1)


def rensa(texts, folder):
    return lambda: [sign_with_rensa(texts[at : at + 64]) for at in range(0, len(texts), 64)]


def decontamination(texts, folder):
    """The questions are indexed and numbers are kept, as it needs to catch them."""
    config = NGramsDecontConfig(norm_config=TextNormConfig(norm_numbers=False))
    indexer = object.__new__(NGramsDecontIndexer)  # Its own start needs lighteval.
    step = NGramsDecontFilter(folder, config)
    vars(indexer).update(config=config, tokenizer=step.tokenizer, hash_func=step.hash_func)
    hashes = {h for text in column(sys.argv[3], "question") for h in indexer.compute_hashes(text)}
    np.array(list(hashes), config.hash_config.np_descr).tofile(f"{folder}/gsm8k.index.hashes")
    step.filter(Document("It loads the index and the tokenizer.", ""))
    return lambda: [step.filter(Document(text, "")) for text in texts]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        work = globals()[sys.argv[1]](column(sys.argv[2], "text"), folder)
        start = time.process_time()
        work()
        print(time.process_time() - start)
