-- A random sample of each L1 bucket, about $tokens in all. No document fills a bucket by itself.
WITH allowance AS (
    SELECT greatest($tokens // count(DISTINCT c1), 2000) AS most FROM candidates
),
chosen AS (
    SELECT doc_id, c1, most, least(tokens, most // 16) AS used
    FROM candidates, allowance
    QUALIFY sum(used) OVER (PARTITION BY c1 ORDER BY text_hash) - used < most
)
SELECT c1, left(text, most // 4) FROM refined JOIN chosen USING (doc_id) ORDER BY c1, text_hash
