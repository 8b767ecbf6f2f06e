-- What constraints, indexes and defaults say about columns: one fact a row.
SELECT 'refers' AS fact, conrelid AS relation, pair.own AS number, confrelid AS other, pair.target AS other_number
FROM pg_constraint, unnest(conkey, confkey) AS pair (own, target)
WHERE contype = 'f' AND conparentid = 0
UNION ALL
SELECT CASE cardinality(conkey) WHEN 1 THEN 'primary' ELSE 'partly primary' END, conrelid, unnest(conkey), 0::oid, 0::smallint
FROM pg_constraint
WHERE contype = 'p'
UNION ALL
SELECT 'indexed', indrelid, indkey[0], 0, 0::smallint
FROM pg_index JOIN pg_class ON oid = indexrelid
WHERE indisvalid AND indpred IS NULL AND relam = (SELECT oid FROM pg_am WHERE amname = 'btree')
UNION ALL
SELECT 'sequence', adrelid, adnum, refobjid, 0::smallint
FROM pg_attrdef AS d
JOIN pg_depend ON classid = 'pg_attrdef'::regclass AND objid = d.oid AND refclassid = 'pg_class'::regclass
JOIN pg_sequence ON seqrelid = refobjid
UNION ALL
SELECT 'sequence', refobjid, refobjsubid::smallint, objid, 0::smallint
FROM pg_sequence
JOIN pg_depend ON classid = 'pg_class'::regclass AND objid = seqrelid AND deptype = 'i'
UNION ALL
SELECT 'minted', adrelid, adnum, 0, 0::smallint
FROM pg_proc AS p
JOIN pg_class AS space ON relnamespace = pronamespace AND relname = 'pgsnow_version'
JOIN pg_depend ON refclassid = 'pg_proc'::regclass AND refobjid = p.oid AND classid = 'pg_attrdef'::regclass
JOIN pg_attrdef AS d ON d.oid = objid
WHERE proname = 'next_id'
ORDER BY 2, 3, 1, 4, 5
