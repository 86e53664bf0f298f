-- A lane is one number: the topic from bit 24, the stratum from bit 3, and the band.
CREATE OR REPLACE VIEW offered AS
SELECT
    id, c1, c2, c3, tokens, origin, stratum, {score}::DOUBLE AS score, {topic}::TINYINT AS topic,
    ({lane_topic}::INT << 24) + ({stratum}::INT << 3) + {band} AS lane
FROM roster {shortlist}
WHERE set_aside IS NULL AND {where}
