-- The tokens of the corpus and of each split, by part, drop, language, kind and L1 bucket.
WITH cells AS (
    SELECT
        origin, stratum, c1, NULL AS part_number, sum(tokens) AS corpus_tokens, 0 AS documents,
        0 AS tokens, 0 AS validation_tokens
    FROM roster WHERE set_aside IS NULL GROUP BY origin, stratum, c1
    UNION ALL
    SELECT
        origin, stratum, c1, part_number, 0, count_if(is_train),
        sum(tokens::BIGINT * repeats * is_train::INT), sum(tokens * (NOT is_train)::INT)
    FROM drawn GROUP BY origin, stratum, c1, part_number
    UNION ALL
    SELECT NULL, NULL, NULL, part_number, corpus_tokens, 0, 0, 0 FROM parts
),
facets AS (
    SELECT
        unnest(['part', 'drop', 'language', 'kind', 'c1']) AS facet,
        unnest([part, drop_name, language, kind, c1::TEXT]) AS value,
        cells.*
    FROM cells LEFT JOIN (SELECT part_number, part FROM parts) USING (part_number)
    LEFT JOIN origins USING (origin) LEFT JOIN strata USING (stratum)
)
SELECT facet, value, sum(COLUMNS('tokens|documents'))::BIGINT
FROM facets WHERE if(facet = 'part', value, origin::TEXT) IS NOT NULL
GROUP BY facet, value
ORDER BY facet, if(facet = 'part', min(part_number), 0), sum(tokens) DESC, value
