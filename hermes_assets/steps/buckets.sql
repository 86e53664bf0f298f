-- Every occupied bucket of each level, counting each distinct text once: all codes, less the copies.
WITH finest AS MATERIALIZED (
    SELECT c1, c2, c3, sum(sign)::BIGINT AS documents, sum(sign * tokens)::BIGINT AS tokens
    FROM (
        SELECT c1, c2, c3, tokens, 1 AS sign FROM codes
        UNION ALL
        SELECT c1, c2, c3, tokens, -1 FROM copies
    )
    GROUP BY ALL HAVING documents > 0
)
FROM (
    SELECT 'L1' AS level, c1, NULL AS c2, NULL AS c3, sum(documents) AS documents, sum(tokens) AS tokens
    FROM finest GROUP BY c1 ORDER BY c1
)
UNION ALL
(SELECT 'L12', c1, c2, NULL, sum(documents), sum(tokens) FROM finest GROUP BY c1, c2 ORDER BY c1, c2)
UNION ALL
(SELECT 'L123', * FROM finest ORDER BY c1, c2, c3)
