-- Each candidate's place in its pool, of which the first `keep` are eligible.
CREATE OR REPLACE VIEW pooled AS
SELECT * FROM lumped
JOIN (SELECT * RENAME (c2 AS branch, c3 AS leaf) FROM leaves) USING (lane, c1, branch, leaf);

CREATE OR REPLACE MACRO ranking(source) AS TABLE
SELECT *, row_number() OVER (PARTITION BY pool ORDER BY score DESC, luck(id)) AS place
FROM query_table(source);
