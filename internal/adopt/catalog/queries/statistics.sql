SELECT
    s.stxrelid AS table,
    'DROP STATISTICS ' || name AS drop,
    pg_get_statisticsobjdef(s.oid) AS create,
    array_remove(ARRAY[
        format('ALTER STATISTICS %s OWNER TO %s', name, s.stxowner::regrole),
        'ALTER STATISTICS ' || name || ' SET STATISTICS ' || nullif(s.stxstattarget, -1),
        'COMMENT ON STATISTICS ' || name || ' IS ' || quote_literal(obj_description(s.oid, 'pg_statistic_ext'))
    ], NULL) AS after
FROM pg_statistic_ext AS s, format('%s.%I', s.stxnamespace::regnamespace, s.stxname) AS name
WHERE s.oid = $1
