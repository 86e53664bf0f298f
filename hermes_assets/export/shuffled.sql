-- Each use of a drawn document, in a seeded random order. The sort spills to disk.
WITH uses AS MATERIALIZED (
    SELECT manifest.*, drop_name, source_id, unnest(range(repeats)) AS use
    FROM documents JOIN manifest USING (doc_id)
)
SELECT refined.text, doc_id, drop_name, source_id, c1, c2, c3, uses.tokens
FROM refined JOIN uses USING (doc_id)
ORDER BY md5_number(concat_ws(':', 'export', $seed, doc_id, use))
