-- The scored documents of whole L1 buckets, in a fixed random order of buckets until there are
-- $most. `half` marks a random half. Both it and the tie-break come from the id, which is a hash.
CREATE TABLE entrants AS
WITH chosen AS (
    SELECT c1 FROM buckets WHERE level = 'L1'
    QUALIFY sum(documents) OVER (ORDER BY md5(c1::TEXT)) - documents < $most
)
SELECT
    c1, c2, c3, quality,
    doc_id[16] < '8' AS half,
    row_number() OVER (ORDER BY quality DESC, right(doc_id, 16)) AS place,
    10 * (place - 1) < 3 * count(*) OVER () AS is_global_pick
FROM codes SEMI JOIN chosen USING (c1) ANTI JOIN duplicates USING (doc_id)
WHERE quality IS NOT NULL
