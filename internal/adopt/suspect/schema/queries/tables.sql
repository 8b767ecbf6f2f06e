-- The user's tables, views, sequences and composite types.
SELECT c.oid, n.nspname AS schema, c.relname AS name, format('%I.%I', n.nspname, c.relname) AS label,
    c.relkind::text AS kind, c.reltype AS row_type,
    has_schema_privilege(n.oid, 'USAGE') AND coalesce(has_any_column_privilege(c.oid, 'SELECT'), false) AS readable,
    ARRAY(SELECT inhparent FROM pg_inherits WHERE inhrelid = c.oid ORDER BY inhseqno) AS parents
FROM pg_class AS c
JOIN pg_namespace AS n ON n.oid = c.relnamespace
WHERE c.relkind IN ('r', 'p', 'f', 'v', 'm', 'c', 'S') AND c.relpersistence <> 't'
    AND n.nspname NOT IN ('pg_catalog', 'information_schema')
    AND c.relname NOT LIKE 'pgsnow\_%'
    AND (n.nspname = 'public' OR n.oid NOT IN (SELECT relnamespace FROM pg_class WHERE relname = 'pgsnow_version'))
    AND c.oid NOT IN (SELECT objid FROM pg_depend WHERE classid = 'pg_class'::regclass AND deptype = 'e')
ORDER BY c.oid
