-- The views of the drops' tables, which lie in the schema `stored` as they are on disk.
CREATE VIEW documents AS FROM stored.documents;
CREATE VIEW rejects AS FROM stored.rejects;
CREATE VIEW files AS FROM stored.files;
CREATE VIEW programs AS FROM stored.programs;
CREATE VIEW refined AS SELECT * EXCLUDE (text_hash) FROM stored.refined;
CREATE VIEW embeddings AS SELECT doc_id, vector FROM stored.embeddings;
CREATE VIEW codes AS
SELECT doc_id, c1, c2, c3, quality, duplicate_of, tokens, error
FROM stored.codes LEFT JOIN duplicates USING (doc_id);
