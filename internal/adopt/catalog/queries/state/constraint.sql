SELECT ROW(CASE WHEN conbin IS NULL THEN pg_get_constraintdef(oid) END, convalidated, conbin IS NOT NULL AND connoinherit, obj_description(oid, 'pg_constraint'))::text,
    'SELECT FROM ' || conrelid::regclass || ' WHERE ' || pg_get_expr(conbin, conrelid)
FROM pg_constraint WHERE (tableoid, oid) = (object.classid, object.objid)
