-- Each pool's best `keep`: those that reach its bar, less the unluckiest of those that tie there.
INSERT INTO eligible_{number}
SELECT
    id, pool, c1, c2, c3, tokens, origin, stratum, topic,
    if(has_queue, greatest(front - score, 0), 0), score = bar
FROM pooled JOIN bars USING (pool) WHERE score >= bar;

DELETE FROM eligible_{number} WHERE ties AND id IN (
    SELECT id FROM eligible_{number}
    JOIN (SELECT pool, count(*) AS size FROM eligible_{number} GROUP BY pool) USING (pool)
    JOIN bars USING (pool)
    WHERE ties AND size > keep
    QUALIFY row_number() OVER (PARTITION BY pool ORDER BY luck(id) DESC) <= size - keep
);
