COPY (
    SELECT doc_id::UUID AS id, * EXCLUDE (doc_id) REPLACE (tokens::INT AS tokens)
    FROM described ANTI JOIN duplicates USING (doc_id) LEFT JOIN aside USING (doc_id)
) TO $file (FORMAT parquet, COMPRESSION uncompressed, PRESERVE_ORDER false)
