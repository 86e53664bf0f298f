-- Both rules go by the refined text, so they cover every copy of it.
CREATE MACRO aside(hashed) AS CASE
    WHEN hashed IN (FROM excluded) THEN 'excluded'
    WHEN hashed >= getvariable('held_out_from') THEN 'held_out'
END
