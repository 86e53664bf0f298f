-- A random sample of the uses of documents in a mixture, as long as a proxy needs.
WITH uses AS (
    SELECT doc_id, tokens, unnest(range(repeats)) AS use FROM manifest WHERE split = 'train'
),
chosen AS (
    SELECT doc_id, md5_number(concat_ws(':', $seed, doc_id, use)) AS lot
    FROM uses
    QUALIFY sum(tokens) OVER (ORDER BY lot) - tokens < $tokens
)
SELECT 0, text FROM query_table($source) JOIN chosen USING (doc_id) ORDER BY lot
