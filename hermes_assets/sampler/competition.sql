-- What taking each pool's best 30%, rounded up, achieves with the pools in `leaves`.
WITH ranked AS (
    SELECT
        quality, half, is_global_pick,
        count(*) OVER (PARTITION BY pool) AS size,
        10 * (row_number() OVER (PARTITION BY pool ORDER BY place) - 1) < 3 * size AS is_pick,
        10 * (row_number() OVER (PARTITION BY pool, half ORDER BY place) - 1)
            < 3 * count(*) OVER (PARTITION BY pool, half) AS is_pick_of_half
    FROM entrants JOIN leaves USING (c1, c2, c3)
)
SELECT
    $level AS level,
    quantile_disc(size, 0.5) AS met_median,
    avg(is_pick::INT) AS kept_share,
    avg(quality) FILTER (is_pick) - avg(quality) AS quality_gain,
    quality_gain / nullif(avg(quality) FILTER (is_global_pick) - avg(quality), 0) AS gain_share,
    avg(is_global_pick::INT) FILTER (is_pick) AS global_overlap,
    avg((NOT is_pick)::INT) FILTER (half AND is_pick_of_half) AS changed_share
FROM ranked
