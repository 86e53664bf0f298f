"""The peer's cleaning: read, C4 filter, count tokens, write. It runs in the peers' own venv.

python peer_datatrove.py SOURCE TARGET TASKS TOKENIZER_FILE [curating]

With `curating` it also finds each page's language with py3langid and signs it with rensa, and the
C4 filter does not count sentences. That one rule takes most of datatrove's time.
"""

import sys
from itertools import islice

import numpy as np
from datatrove.executor import LocalPipelineExecutor
from datatrove.pipeline.filters import C4QualityFilter
from datatrove.pipeline.readers import JsonlReader
from datatrove.pipeline.tokens import TokensCounter
from datatrove.pipeline.writers import ParquetWriter

BANDS, ROWS = 14, 8


def curate(pages, rank, tasks):
    import py3langid
    from peer_curation import sign_with_rensa

    pages = (page for page in pages if page.text)
    factors = np.random.default_rng(0).integers(1 << 62, size=ROWS)
    while batch := list(islice(pages, 64)):
        signatures = np.array(sign_with_rensa([page.text for page in batch]).to_rows())
        for page, bands in zip(batch, signatures.reshape(-1, BANDS, ROWS) @ factors, strict=True):
            page.metadata["bands"] = bands.tolist()
            page.metadata["language"] = py3langid.classify(page.text[:1000])[0]
            yield page


if __name__ == "__main__":
    source, target, tasks, tokenizer, *curating = sys.argv[1:]
    steps = [
        JsonlReader(source),
        *([C4QualityFilter(min_num_sentences=-1), curate] if curating else [C4QualityFilter()]),
        TokensCounter(tokenizer, batch_size=256),
        ParquetWriter(target),
    ]
    LocalPipelineExecutor(steps, tasks=int(tasks), logging_dir=f"{target}-logs").run()
