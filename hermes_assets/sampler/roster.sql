COPY (
    FROM described
    ANTI JOIN (SELECT doc_id::UUID AS id FROM duplicates) USING (id)
    LEFT JOIN (SELECT doc_id::UUID AS id, set_aside FROM aside) USING (id)
) TO $file (
    FORMAT parquet, COMPRESSION uncompressed, PARQUET_VERSION v2, DICTIONARY_SIZE_LIMIT 0,
    PRESERVE_ORDER false
)
