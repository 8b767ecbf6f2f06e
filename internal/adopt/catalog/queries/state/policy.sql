SELECT ROW(
    polcmd, polpermissive, obj_description(oid, 'pg_policy'),
    ARRAY(SELECT role::regrole::text COLLATE "C" FROM unnest(polroles) AS role ORDER BY 1)
)::text, format('SELECT %s AS visible, %s AS allowed FROM %s',
    coalesce(pg_get_expr(polqual, polrelid), 'NULL'), coalesce(pg_get_expr(polwithcheck, polrelid), 'NULL'), polrelid::regclass)
FROM pg_policy WHERE (tableoid, oid) = (object.classid, object.objid)
