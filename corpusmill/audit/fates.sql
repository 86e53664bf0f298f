-- What a mixture did with each distinct document that is asked about: in the part that drew it, or
-- else where it came nearest. Without the list of exclusions that the mixture was drawn with,
-- neither the places nor the reasons can be known.
CREATE VIEW fates AS
SELECT
    as_doc_id(id) AS doc_id,
    CASE
        WHEN split = 'validation' THEN split
        WHEN repeats > 0 THEN 'drawn'
        WHEN NOT getvariable('exclusions_known') THEN 'unknown'
        WHEN set_aside IS NOT NULL THEN set_aside
        WHEN place IS NULL THEN 'unselected'
        WHEN factor = 0 THEN 'no_weight'
        WHEN place > keep THEN 'outranked'
        WHEN target_tokens = 0 THEN 'no_weight'
        ELSE 'not_picked'
    END AS fate,
    coalesce(repeats, 0) AS repeats,
    if(getvariable('exclusions_known'), place, NULL) AS rank,
    standing.* EXCLUDE (id, place)
FROM (SELECT id, set_aside FROM roster WHERE id IN (SELECT doc_id::UUID FROM asked))
LEFT JOIN standing USING (id)
LEFT JOIN (SELECT doc_id::UUID AS id, repeats, split, part AS taker FROM manifest) USING (id)
QUALIFY row_number() OVER (
    PARTITION BY id ORDER BY part = taker DESC, fate = 'not_picked' DESC, part_number
) = 1
