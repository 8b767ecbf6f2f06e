-- The columns of the relations $1.
SELECT a.attrelid AS relation, a.attnum AS number, a.attname AS name, quote_ident(a.attname) AS quoted,
    a.atttypid AS type_oid, format_type(a.atttypid, NULL) AS type,
    t.typcategory IN ('S', 'E') AS is_text,
    CASE t.typtype WHEN 'e' THEN ARRAY(SELECT enumlabel::text FROM pg_enum WHERE enumtypid = t.oid ORDER BY enumsortorder) END AS labels,
    a.atthasdef OR a.attidentity <> '' AS has_default,
    (a.attrelid, ARRAY[a.attnum]) IN (SELECT conrelid, conkey FROM pg_constraint WHERE contype = 'c') AS has_checks,
    coalesce(col_description(a.attrelid, a.attnum) LIKE '%pgsnow:ignore%', false) AS ignored
FROM pg_attribute AS a
JOIN pg_type AS t ON t.oid = a.atttypid
WHERE a.attrelid IN (SELECT unnest($1::oid[])) AND a.attnum > 0 AND NOT a.attisdropped
ORDER BY a.attrelid, a.attnum
