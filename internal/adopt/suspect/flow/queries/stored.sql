-- The views, rules and policies of the relations $1. A view comes after the older ones, which it may read.
SELECT CASE rulename WHEN '_RETURN' THEN 'view' ELSE 'rule' END AS kind,
    CASE rulename WHEN '_RETURN' THEN ev_class ELSE oid END AS oid, ev_class AS relation,
    CASE rulename WHEN '_RETURN' THEN '' ELSE quote_ident(rulename) || ' on ' END || ev_class::regclass AS label,
    coalesce(CASE rulename WHEN '_RETURN' THEN obj_description(ev_class, 'pg_class') ELSE obj_description(oid, 'pg_rewrite') END
        LIKE '%pgsnow:ignore%', false) AS ignored
FROM pg_rewrite
WHERE ev_class IN (SELECT unnest($1::oid[]))
UNION ALL
SELECT 'policy', oid, polrelid, quote_ident(polname) || ' on ' || polrelid::regclass,
    coalesce(obj_description(oid, 'pg_policy') LIKE '%pgsnow:ignore%', false)
FROM pg_policy
WHERE polrelid IN (SELECT unnest($1::oid[]))
ORDER BY oid
