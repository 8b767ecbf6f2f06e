-- Every function's signature, and the source of the user's own.
SELECT p.oid, n.nspname AS schema, p.proname AS name, own,
    CASE p.prokind WHEN 'p' THEN 'procedure' ELSE 'function' END AS kind,
    CASE WHEN own THEN p.oid::regprocedure::text ELSE p.proname::text END AS label,
    l.lanname AS language,
    CASE WHEN own THEN p.prosrc ELSE '' END AS source,
    own AND p.prosqlbody IS NOT NULL AS parsed,
    coalesce(p.proallargtypes, ARRAY(SELECT unnest(p.proargtypes))) AS types,
    p.proargmodes::text[] AS modes, p.proargnames AS names, p.pronargdefaults AS defaults, p.prorettype AS returns,
    coalesce((SELECT substr(setting, 13) FROM unnest(p.proconfig) AS setting WHERE setting LIKE 'search\_path=%'), '') AS path,
    own AND coalesce(obj_description(p.oid, 'pg_proc') LIKE '%pgsnow:ignore%', false) AS ignored
FROM pg_proc AS p
JOIN pg_namespace AS n ON n.oid = p.pronamespace
JOIN pg_language AS l ON l.oid = p.prolang,
LATERAL (
    SELECT n.nspname NOT IN ('pg_catalog', 'information_schema') AND n.nspname NOT LIKE 'pg\_temp\_%'
        AND p.prokind IN ('f', 'p') AND p.proname NOT LIKE 'pgsnow\_%'
        AND (n.nspname = 'public' OR n.oid NOT IN (SELECT relnamespace FROM pg_class WHERE relname = 'pgsnow_version'))
        AND p.oid NOT IN (SELECT objid FROM pg_depend WHERE classid = 'pg_proc'::regclass AND deptype = 'e')
    OFFSET 0 -- works it out once for each function
) AS whose (own)
ORDER BY p.oid
