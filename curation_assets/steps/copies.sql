-- Each document whose refined text also belongs to one with a better score, or a smaller doc_id.
-- `repeated` holds 8-byte hashes, so that only suspects carry their ids along.
CREATE TABLE copies AS
SELECT doc_id, first(doc_id) OVER best AS original
FROM codes WHERE hash(text_hash) IN (FROM repeated)
WINDOW best AS (PARTITION BY text_hash ORDER BY quality DESC NULLS LAST, doc_id)
QUALIFY doc_id <> original
