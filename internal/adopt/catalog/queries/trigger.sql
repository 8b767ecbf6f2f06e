SELECT
    t.tgrelid AS table,
    'DROP TRIGGER ' || target AS drop,
    pg_get_triggerdef(t.oid) AS create,
    ARRAY( -- the trigger, and then those of its copies on partitions that differ from their parent
        WITH RECURSIVE copy (oid, relation, enabled, inherited, depth) AS (
            SELECT t.oid, t.tgrelid, t.tgenabled, 'O'::"char", 0
            UNION ALL
            SELECT child.oid, child.tgrelid, child.tgenabled, copy.enabled, depth + 1
            FROM copy
            JOIN pg_inherits ON inhparent = copy.relation
            JOIN pg_trigger AS child ON (child.tgrelid, child.tgparentid) = (inhrelid, copy.oid)
        )
        SELECT format('ALTER TABLE %s %s TRIGGER %I', relation::regclass,
            CASE enabled WHEN 'D' THEN 'DISABLE' WHEN 'R' THEN 'ENABLE REPLICA' WHEN 'A' THEN 'ENABLE ALWAYS' ELSE 'ENABLE' END, t.tgname)
        FROM copy
        WHERE enabled <> inherited
        ORDER BY depth, relation::regclass::text COLLATE "C"
    ) || array_remove(ARRAY[
        'COMMENT ON TRIGGER ' || target || ' IS ' || quote_literal(obj_description(t.oid, 'pg_trigger')),
        'COMMENT ON CONSTRAINT ' || target || ' IS ' || quote_literal(obj_description(t.tgconstraint, 'pg_constraint'))
    ], NULL) AS after,
    t.tgtype & 1 = 1 AND coalesce(t.tgoldtable, t.tgnewtable) IS NOT NULL AS local_only
FROM pg_trigger AS t, format('%I ON %s', t.tgname, t.tgrelid::regclass) AS target
WHERE t.oid = $1
