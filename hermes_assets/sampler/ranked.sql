-- Each candidate's place in its pool, of which the first `keep` are eligible. A doc_id is a hash,
-- so its end breaks ties fairly.
CREATE OR REPLACE VIEW pooled AS
SELECT * FROM lumped JOIN (SELECT * RENAME (c3 AS leaf) FROM leaves) USING (c1, c2, leaf);

CREATE OR REPLACE MACRO ranking(source) AS TABLE
SELECT
    doc_id, pool, c1, c2, c3, tokens, keep,
    row_number() OVER (PARTITION BY pool ORDER BY quality DESC, right(doc_id, 16)) AS place
FROM query_table(source);

CREATE OR REPLACE VIEW ranked AS FROM ranking(pooled)
