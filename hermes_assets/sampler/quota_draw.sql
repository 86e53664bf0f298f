-- A pool's available documents lie on a circle in random order, each as long as its tokens. The
-- quota is an arc from a random point, which may go round several times. `covered` is how many of
-- a document's tokens the arc passes over: on average the same share for all in a pool.
CREATE OR REPLACE TABLE draw AS
WITH placed AS (
    SELECT *, sum(tokens) OVER (
        PARTITION BY pool ORDER BY queue, lot(id, $a, $b), id ROWS UNBOUNDED PRECEDING
    )::BIGINT - tokens AS start
    FROM available
)
SELECT
    id, pool, c1, c2, c3, tokens, origin, stratum, topic,
    arc_end // circle * tokens
        + least(greatest(arc_end % circle - start, 0), tokens)
        - least(greatest(arc_start - start, 0), tokens) AS covered
FROM placed JOIN arcs USING (pool)
WHERE covered > 0
