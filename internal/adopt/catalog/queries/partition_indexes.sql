-- The parts of partitioned index $1, the lowest first, that would not come back as they are if
-- the server made them: those with a name of the user's, or with settings of their own.
SELECT c.oid
FROM pg_partition_tree($1::oid::regclass) AS tree
JOIN pg_class AS c ON c.oid = tree.relid
JOIN pg_class AS root ON root.oid = $1
JOIN pg_index AS i ON i.indexrelid = c.oid
JOIN pg_class AS t ON t.oid = i.indrelid
LEFT JOIN pg_constraint AS con ON (con.conrelid, con.conindid) = (t.oid, c.oid) AND con.contype IN ('p', 'u', 'x')
WHERE tree.level > 0 AND (
    c.relname <> t.relname || CASE con.contype
        WHEN 'p' THEN '_pkey'
        ELSE (SELECT string_agg('_' || attname, '' ORDER BY attnum) FROM pg_attribute WHERE attrelid = c.oid)
            || CASE con.contype WHEN 'u' THEN '_key' WHEN 'x' THEN '_excl' ELSE '_idx' END
    END
    OR (c.reloptions, c.reltablespace) IS DISTINCT FROM (root.reloptions, root.reltablespace)
    OR i.indisreplident OR i.indisclustered
    OR coalesce(obj_description(c.oid, 'pg_class'), obj_description(con.oid, 'pg_constraint')) IS NOT NULL
)
ORDER BY tree.level DESC, c.oid::regclass::text COLLATE "C"
