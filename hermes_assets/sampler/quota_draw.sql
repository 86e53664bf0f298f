-- A pool's available documents lie on a circle in random order, each as long as its tokens. The
-- quota is an arc from a random point, which may go round several times. `covered` is how many of
-- a document's tokens the arc passes over: on average the same share for all in a pool.
-- The circle is cut into slices, and only those in which the arc starts or ends are sorted.
CREATE OR REPLACE TABLE draw AS
WITH lotted AS NOT MATERIALIZED (
    SELECT *, lot(id, $a, $b) AS lot, if(queue > 0, 32 + floor(queue * 64), lot >> 26) AS slice
    FROM available
),
slices AS MATERIALIZED (
    SELECT
        pool, slice, arc_start, arc_end // circle AS rounds, arc_end % circle AS arc_stop,
        sum(size) OVER (PARTITION BY pool ORDER BY slice)::BIGINT - size AS first,
        arc_start - first BETWEEN 0 AND size OR arc_stop - first BETWEEN 0 AND size AS is_cut
    FROM (SELECT pool, slice, sum(tokens)::BIGINT AS size FROM lotted GROUP BY pool, slice)
    JOIN arcs USING (pool)
),
placed AS (
    SELECT *, first AS start FROM lotted JOIN slices USING (pool, slice) WHERE NOT is_cut
    UNION ALL
    SELECT *, first - tokens + sum(tokens) OVER (
        PARTITION BY pool, slice ORDER BY queue, lot, id ROWS UNBOUNDED PRECEDING
    )::BIGINT
    FROM lotted JOIN slices USING (pool, slice) WHERE is_cut
)
SELECT
    id, pool, c1, c2, c3, tokens, origin, stratum, topic,
    rounds * tokens
        + least(greatest(arc_stop - start, 0), tokens)
        - least(greatest(arc_start - start, 0), tokens) AS covered
FROM placed WHERE covered > 0
