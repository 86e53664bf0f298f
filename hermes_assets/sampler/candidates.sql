-- Each distinct document, and why it is set aside, if it is. Of several rules, the first in the
-- alphabet counts, so the held-out split has no test item and no excluded document.
CREATE TABLE aside AS SELECT doc_id, min(rule) AS set_aside FROM met GROUP BY doc_id;

CREATE VIEW distinct_documents AS
SELECT doc_id, c1, c2, c3, quality, tokens, text_hash, set_aside
FROM codes ANTI JOIN duplicates USING (doc_id) LEFT JOIN aside USING (doc_id);

CREATE VIEW candidates AS FROM distinct_documents WHERE set_aside IS NULL;
