-- For each group that is off its quota: the documents that are next in line for one more use, those
-- that are first to give one up, and any that is longer than the whole quota.
WITH own AS MATERIALIZED (
    SELECT
        id, "group", quota, drawn, available.tokens, queue, lot(id, $a, $b) AS lot,
        coalesce(repeats, 0) AS repeats
    FROM available JOIN off USING (pool) LEFT JOIN (SELECT id, repeats FROM picked) USING (id)
    WHERE available.tokens <= longest
),
lined_up AS (
    SELECT *, 1 AS change,
        row_number() OVER (PARTITION BY "group" ORDER BY repeats, queue, lot, id) AS turn
    FROM own WHERE repeats < $max_repeats
    QUALIFY turn <= $most
    UNION ALL
    SELECT *, -1, row_number() OVER (
        PARTITION BY "group" ORDER BY tokens > quota DESC, repeats DESC, queue DESC, lot, id
    ) AS turn
    FROM own WHERE repeats > 0
    QUALIFY turn <= $most
)
SELECT id, "group", quota, drawn, tokens::BIGINT AS tokens, change FROM lined_up
ORDER BY "group", turn, change
