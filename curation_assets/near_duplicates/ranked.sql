-- Each suspect's buckets, from the best score down.
CREATE TABLE ranked AS
WITH places AS (
    SELECT row_number() OVER (ORDER BY quality DESC NULLS LAST, doc_id) - 1 AS place, row, slot
    FROM codes JOIN (FROM suspects ANTI JOIN copies USING (doc_id)) USING (doc_id)
)
SELECT place::UINTEGER AS place, slot, bucket FROM members JOIN places USING (row) ORDER BY place;

DROP TABLE members;
