-- Each document whose refined text also belongs to a smaller doc_id.
-- `repeated` holds 8-byte hashes, so that only suspects carry their ids along.
WITH suspects AS MATERIALIZED (
    SELECT doc_id, text_hash, c1, c2, c3, tokens FROM codes WHERE hash(text_hash) IN (FROM repeated)
),
groups AS (
    SELECT text_hash, min(doc_id) AS duplicate_of FROM suspects GROUP BY ALL
)
SELECT doc_id, duplicate_of, c1, c2, c3, tokens
FROM suspects JOIN groups USING (text_hash)
WHERE doc_id <> duplicate_of
