-- The columns of the bigint types $1 and the narrow types $2, and what shows that one holds keys.
-- $3 is the schema of the ID space.
WITH link AS (
    SELECT conrelid AS relation, own AS number, confrelid AS target, target_number
    FROM pg_constraint, unnest(conkey, confkey) AS pair (own, target_number)
    WHERE contype = 'f'
), generated AS ( -- a primary key, or that part of one which a default fills
    SELECT attrelid AS relation, attnum AS number, atthasdef OR attidentity <> '' AS has_default
    FROM pg_constraint JOIN pg_attribute ON attrelid = conrelid AND attnum = ANY (conkey)
    WHERE contype = 'p' AND (cardinality(conkey) = 1 OR atthasdef OR attidentity <> '')
), minted AS (
    SELECT adrelid AS relation, adnum AS number
    FROM pg_proc AS p
    JOIN pg_namespace AS n ON n.oid = pronamespace AND nspname = $3
    JOIN pg_depend ON refclassid = 'pg_proc'::regclass AND refobjid = p.oid AND classid = 'pg_attrdef'::regclass
    JOIN pg_attrdef AS d ON d.oid = objid
    WHERE proname = 'next_id'
), key AS (
    SELECT relation, number FROM generated
    UNION SELECT relation, number FROM minted
    UNION SELECT relation, number FROM link
    UNION SELECT target, target_number FROM link
), small AS ( -- its values are those of a narrow column
    SELECT DISTINCT relation, number
    FROM link JOIN pg_attribute ON (attrelid, attnum) = (target, target_number)
    WHERE atttypid = ANY ($2::oid[])
)
SELECT attrelid, attnum, nspname::text, relname::text, attname::text,
    CASE
        WHEN atttypid = ANY ($2::oid[]) THEN 'narrow key'
        WHEN small.relation IS NULL AND (key.relation IS NOT NULL OR attname ~ '(^id|_id|[a-z]I[dD])s?$') THEN 'key'
        ELSE 'bigint'
    END AS role,
    minted.relation IS NOT NULL AS minted
FROM pg_attribute
JOIN pg_class AS c ON c.oid = attrelid AND relkind IN ('r', 'p', 'v', 'm', 'f')
JOIN pg_namespace AS n ON n.oid = relnamespace AND nspname !~ '^pg_' AND nspname NOT IN ('information_schema', $3)
LEFT JOIN key ON (key.relation, key.number) = (attrelid, attnum)
LEFT JOIN minted ON (minted.relation, minted.number) = (attrelid, attnum)
LEFT JOIN small ON (small.relation, small.number) = (attrelid, attnum)
LEFT JOIN generated ON (generated.relation, generated.number) = (attrelid, attnum)
WHERE attnum > 0 AND NOT attisdropped
    AND (atttypid = ANY ($1::oid[]) OR atttypid = ANY ($2::oid[]) AND generated.has_default)
ORDER BY attrelid, attnum
