-- The text of an object of kind $1 that the server keeps parsed. Printing it locks the tables that it reads.
SELECT coalesce(CASE $1::text
    WHEN 'view' THEN pg_get_viewdef($2::oid)
    WHEN 'rule' THEN pg_get_ruledef($2::oid)
    WHEN 'policy' THEN (
        SELECT concat_ws(' AND ', pg_get_expr(polqual, polrelid), pg_get_expr(polwithcheck, polrelid))
        FROM pg_policy WHERE oid = $2::oid
    )
    ELSE pg_get_function_sqlbody($2::oid)
END, '')
