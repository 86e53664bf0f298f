-- Each candidate with its `leaf`: c3 where its L123 bucket may be a pool by itself, else -1. Most
-- L123 buckets are tiny, and lumping them keeps the joins small.
CREATE OR REPLACE TABLE fine AS
SELECT c1, c2, c3, c3 AS leaf FROM buckets
WHERE level = 'L123' AND documents >= getvariable('least_l123');

CREATE OR REPLACE VIEW lumped AS
SELECT * REPLACE (coalesce(leaf, -1) AS leaf) FROM candidates LEFT JOIN fine USING (c1, c2, c3);
