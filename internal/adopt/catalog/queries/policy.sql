SELECT
    p.polrelid AS table,
    'DROP POLICY ' || target AS drop,
    concat(
        'CREATE POLICY ', target,
        CASE WHEN NOT p.polpermissive THEN ' AS RESTRICTIVE' END,
        ' FOR ', CASE p.polcmd WHEN 'r' THEN 'SELECT' WHEN 'a' THEN 'INSERT' WHEN 'w' THEN 'UPDATE' WHEN 'd' THEN 'DELETE' ELSE 'ALL' END,
        ' TO ', array_to_string(ARRAY(
            SELECT CASE role WHEN 0 THEN 'PUBLIC' ELSE role::regrole::text END FROM unnest(p.polroles) AS role
        ), ', '),
        E'\n    USING (' || visible || ')',
        E'\n    WITH CHECK (' || allowed || ')'
    ) AS create,
    array_remove(ARRAY[
        'COMMENT ON POLICY ' || target || ' IS ' || quote_literal(obj_description(p.oid, 'pg_policy'))
    ], NULL) AS after
FROM pg_policy AS p,
    format('%I ON %s', p.polname, p.polrelid::regclass) AS target,
    pg_get_expr(p.polqual, p.polrelid) AS visible,
    pg_get_expr(p.polwithcheck, p.polrelid) AS allowed
WHERE p.oid = $1
