SELECT ROW(
    stxrelid::regclass, stxkind, pg_get_userbyid(stxowner), nullif(stxstattarget, -1), obj_description(oid, 'pg_statistic_ext'),
    ARRAY(SELECT attname FROM pg_attribute WHERE attrelid = stxrelid AND attnum = ANY (stxkeys) ORDER BY 1)
)::text, 'SELECT ROW(' || pg_get_expr(stxexprs, stxrelid) || ') IS NULL FROM ' || stxrelid::regclass
FROM pg_statistic_ext WHERE (tableoid, oid) = (object.classid, object.objid)
