"""The rest of the peer's job, from cleaned pages: vectors, faiss's codes, and a mixture by DuckDB.

python peer_glue.py CLEANED [MODEL2VEC_FOLDER]

Without that folder, sentence-transformers embeds. Each core has a process of its own.
"""

import sys
from functools import cache, partial
from pathlib import Path

import duckdb
import faiss
import loky
import numpy as np

TEACHER = "sentence-transformers/all-MiniLM-L6-v2"
BATCH, FIT_ON = 256, 262_144
ONE_THREAD = {"OMP_NUM_THREADS": "1", "TOKENIZERS_PARALLELISM": "false"}
MIXTURE = """
    COPY (
        WITH bands AS (
            SELECT id, unnest(metadata.bands) AS band, generate_subscripts(metadata.bands, 1) AS n
            FROM pages
        ), copies AS (
            SELECT id FROM bands QUALIFY id > min(id) OVER (PARTITION BY n, band)
        ), best AS (
            SELECT id, c1, metadata.token_count AS tokens
            FROM pages JOIN codes USING (id) ANTI JOIN copies USING (id)
            QUALIFY percent_rank() OVER (PARTITION BY c1 ORDER BY tokens DESC) < 0.3
        ), drawn AS (
            SELECT id FROM best QUALIFY
                sum(tokens) OVER (PARTITION BY c1 ORDER BY hash(id)) < sum(tokens) OVER () / 512
        )
        SELECT text, id FROM pages SEMI JOIN drawn USING (id) ORDER BY hash(id)
    ) TO $file
"""


@cache
def encoder(static):
    if static:
        from model2vec import StaticModel

        return StaticModel.from_pretrained(static).encode
    import torch
    from sentence_transformers import SentenceTransformer

    features = torch.cpu.get_capabilities()
    fast = features.get("avx512_bf16") or features.get("amx_bf16")
    model = SentenceTransformer(TEACHER, model_kwargs={"dtype": "bfloat16" if fast else "float32"})
    return lambda texts: model.encode([text[:2000] for text in texts], batch_size=4)


def embed(static, texts):
    return encoder(static)(texts).astype(np.float32)


if __name__ == "__main__":
    import peer_glue  # Its workers import these functions by name, and so keep their model.

    cleaned, static = Path(sys.argv[1]), "".join(sys.argv[2:])
    pages = duckdb.read_parquet(str(cleaned / "*.parquet"))
    ids, texts = zip(*pages.select("id, text[:4096]").fetchall(), strict=True)
    batches = [list(texts[start : start + BATCH]) for start in range(0, len(texts), BATCH)]
    with loky.ProcessPoolExecutor(env=ONE_THREAD) as pool:
        vectors = np.concatenate(list(pool.map(partial(peer_glue.embed, static), batches)))
    faiss.normalize_L2(vectors)
    quantizer = faiss.ResidualQuantizer(vectors.shape[1], 3, 8)
    quantizer.train_type, quantizer.max_beam_size = quantizer.Train_default, 1
    quantizer.train(vectors[:FIT_ON])
    codes = {"id": np.array(ids), "c1": quantizer.compute_codes(vectors)[:, 0].copy()}
    duckdb.execute(MIXTURE, {"file": f"{cleaned}-mixture.parquet"})
    duckdb.execute("COPY (FROM codes) TO $file", {"file": f"{cleaned}-codes.parquet"})
