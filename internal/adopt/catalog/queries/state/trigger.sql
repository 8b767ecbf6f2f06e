SELECT ROW(replace(definition, coalesce(condition, ''), ''), tgenabled, obj_description(t.oid, 'pg_trigger'))::text,
    format('SELECT FROM %s AS old, %1$s AS new WHERE ', tgrelid::regclass) || condition
FROM pg_trigger AS t, pg_get_triggerdef(t.oid) AS definition,
    substring(definition FROM ' FOR EACH (?:ROW|STATEMENT) WHEN ([(].*[)]) EXECUTE FUNCTION ') AS condition
WHERE (t.tableoid, t.oid) = (object.classid, object.objid)
