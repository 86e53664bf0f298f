-- Each candidate with its `branch` and `leaf`: c2 and c3 where that bucket may be a pool by itself,
-- else -1. Most fine buckets are tiny, and lumping them keeps the joins small.
CREATE OR REPLACE TABLE branches AS
SELECT c1, c2, c2 AS branch FROM buckets WHERE level = 'L12' AND documents >= getvariable('least')[2];

CREATE OR REPLACE TABLE fine AS
SELECT c1, c2, c3, c3 AS leaf FROM buckets WHERE level = 'L123' AND documents >= getvariable('least')[3];

CREATE OR REPLACE VIEW lumped AS
SELECT * REPLACE (coalesce(branch, -1) AS branch, coalesce(leaf, -1) AS leaf)
FROM offered LEFT JOIN branches USING (c1, c2) LEFT JOIN fine USING (c1, c2, c3);
