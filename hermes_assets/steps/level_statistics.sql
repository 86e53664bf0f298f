-- How evenly each level spreads the documents. Buckets of one size are handled together.
WITH sizes AS (
    SELECT level, documents AS size, count(*) AS n FROM buckets GROUP BY ALL
),
running AS (
    SELECT
        *,
        sum(n) OVER up_to AS buckets_so_far,
        sum(n * size) OVER up_to AS documents_so_far,
        sum(n) OVER whole AS all_buckets,
        sum(n * size) OVER whole AS all_documents
    FROM sizes
    WINDOW up_to AS (PARTITION BY level ORDER BY size), whole AS (PARTITION BY level)
),
spread AS (
    SELECT
        level,
        sum(n) AS buckets,
        sum(n * size / all_documents * ln(all_documents / size)) AS entropy,
        sum(n * size * (2 * buckets_so_far - n - all_buckets) / all_buckets / all_documents) AS gini,
        sum(least(n, greatest(0, ceil((documents_so_far - all_documents / 2) / size))))
            AS half_mass_buckets,
        min(size) FILTER (10 * buckets_so_far >= all_buckets) AS p10,
        min(size) FILTER (2 * buckets_so_far >= all_buckets) AS median,
        min(size) FILTER (10 * buckets_so_far >= 9 * all_buckets) AS p90,
        min(size) FILTER (10 * documents_so_far >= all_documents) AS met_p10,
        min(size) FILTER (2 * documents_so_far >= all_documents) AS met_median,
        min(size) FILTER (10 * documents_so_far >= 9 * all_documents) AS met_p90,
        sum(n * (size < 30)::INT) / sum(n) AS under_30
    FROM running
    GROUP BY level
),
parents AS (
    SELECT level, max(documents) > 0.9 * sum(documents) AS is_dominated
    FROM buckets
    GROUP BY level, if(level = 'L1', NULL, c1), if(level = 'L123', c2, NULL)
)
SELECT *, exp(entropy) AS effective_count
FROM spread JOIN (SELECT level, avg(is_dominated::INT) AS dominated FROM parents GROUP BY level)
    USING (level)
ORDER BY level
