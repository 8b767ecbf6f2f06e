-- The copies of foreign key $1 on its table's partitions, the lowest first, that have a name or a comment of their own.
WITH RECURSIVE copy (oid, relation, name, depth) AS (
    SELECT oid, conrelid, conname, 0 FROM pg_constraint WHERE oid = $1
    UNION ALL
    SELECT c.oid, c.conrelid, c.conname, depth + 1
    FROM copy
    JOIN pg_inherits ON inhparent = copy.relation
    JOIN pg_constraint AS c ON (c.conrelid, c.conparentid) = (inhrelid, copy.oid)
)
SELECT oid
FROM copy
WHERE depth > 0 AND (name <> (SELECT conname FROM pg_constraint WHERE oid = $1) OR obj_description(oid, 'pg_constraint') IS NOT NULL)
ORDER BY depth DESC, relation::regclass::text COLLATE "C"
