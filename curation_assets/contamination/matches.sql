-- A page matches a passage when it holds half of its runs, or $most of them. A run that $many pages
-- hold is a stock phrase, and does not count. Pages that quote nine tenths of a question always
-- match, and make nothing a stock phrase: a test question is no less one for being popular.
WITH hits AS MATERIALIZED (
    SELECT DISTINCT text_hash, run FROM benchmark_runs
),
quoting AS MATERIALIZED (
    SELECT text_hash, passage, count(*) AS found
    FROM hits JOIN runs USING (run) JOIN passages USING (passage)
    WHERE is_question AND size >= $quoted
    GROUP BY text_hash, passage, size HAVING found >= 0.9 * size
),
telling AS MATERIALIZED (
    FROM runs ANTI JOIN (
        SELECT run FROM hits ANTI JOIN quoting USING (text_hash)
        GROUP BY run HAVING count(*) >= $many
    ) USING (run)
),
holding AS (
    SELECT text_hash, passage, found
    FROM (SELECT text_hash, passage, count(*) AS found FROM hits JOIN telling USING (run) GROUP BY ALL)
    JOIN (SELECT passage, count(*) AS possible FROM telling GROUP BY ALL) USING (passage)
    JOIN passages USING (passage)
    WHERE found >= greatest(least(size, $least), least(possible / 2, $most))
),
best AS (
    SELECT text_hash, benchmark, item_row, text AS passage, round(found / size, 2) AS share
    FROM (FROM quoting UNION ALL FROM holding) matched JOIN passages USING (passage)
    QUALIFY row_number() OVER (
        PARTITION BY text_hash ORDER BY found / size DESC, matched.passage
    ) = 1
)
SELECT doc_id, benchmark, item_row, passage, share
FROM (SELECT DISTINCT doc_id, text_hash FROM benchmark_runs) JOIN best USING (text_hash)
ORDER BY doc_id
