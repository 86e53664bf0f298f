CREATE MACRO as_doc_id(id) AS replace(id::TEXT, '-', '');

-- A doc_id is a hash. Its start chooses among copies, so its end breaks ties and casts lots.
CREATE MACRO luck(id) AS (id::UHUGEINT & 18446744073709551615::UHUGEINT)::UBIGINT;

-- Each pair of 31-bit numbers gives another random order.
CREATE MACRO lot(id, a, b) AS
((luck(id) >> 33) * a::UBIGINT + (luck(id) & 2147483647::UBIGINT) * b::UBIGINT) % 2147483647::UBIGINT;
