-- Each distinct document, and why it is set aside, if it is.
CREATE VIEW distinct_documents AS
SELECT doc_id, c1, c2, c3, quality, tokens, text_hash, aside(text_hash) AS set_aside
FROM codes ANTI JOIN duplicates USING (doc_id);

CREATE VIEW candidates AS FROM distinct_documents WHERE set_aside IS NULL;
