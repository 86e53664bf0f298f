-- Each use of a drawn document. An export is in the order of `lot`, which is random but seeded.
SELECT doc_id, c1, c2, c3, tokens{more},
    (md5_number(concat_ws(':', 'export', $seed, doc_id, use)) >> 64)::UBIGINT AS lot
FROM (SELECT *, unnest(range(repeats)) AS use FROM manifest WHERE {chosen})
