SELECT ROW(
    indrelid::regclass, indisunique, indnullsnotdistinct, indimmediate, indisreplident, indisclustered, indnkeyatts, indoption,
    (SELECT ROW(amname, reloptions) FROM pg_class AS c JOIN pg_am AS am ON am.oid = c.relam WHERE c.oid = indexrelid),
    ARRAY(
        SELECT ROW(attname, nullif(indcollation[n], 0)::regcollation, (SELECT opcname FROM pg_opclass WHERE oid = indclass[n] AND NOT opcdefault))
        FROM generate_series(0, indnatts - 1) AS n LEFT JOIN pg_attribute ON (attrelid, attnum) = (indrelid, indkey[n]) ORDER BY n
    ),
    obj_description(indexrelid, 'pg_class'),
    ARRAY(SELECT ROW(contype, obj_description(oid, 'pg_constraint')) FROM pg_constraint WHERE (conrelid, conindid) = (indrelid, indexrelid) AND contype <> 'f')
)::text, CASE WHEN coalesce(indexprs, indpred) IS NOT NULL THEN format('SELECT ROW(%s) IS NULL FROM %s WHERE %s',
    pg_get_expr(indexprs, indrelid), indrelid::regclass, coalesce(pg_get_expr(indpred, indrelid), 'true')) END
FROM pg_index WHERE object.classid = 'pg_class'::regclass AND indexrelid = object.objid
