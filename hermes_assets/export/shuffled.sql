-- Each use of a drawn document, in a seeded random order. The sort spills to disk.
WITH uses AS MATERIALIZED (
    SELECT doc_id, c1, c2, c3, tokens, drop_name, source_id, unnest(range(repeats)) AS use{more}
    FROM documents JOIN manifest USING (doc_id)
    WHERE {chosen}
)
SELECT refined.text, doc_id, drop_name, source_id, c1, c2, c3, uses.tokens{more}
FROM refined JOIN uses USING (doc_id)
ORDER BY md5_number(concat_ws(':', 'export', $seed, doc_id, use))
