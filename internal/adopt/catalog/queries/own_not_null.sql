-- Whether a partition or child has both NOT NULL constraint $1 and one of its own on that column (PostgreSQL 18).
WITH RECURSIVE below (relation) AS (
    SELECT conrelid FROM pg_constraint WHERE oid = $1
    UNION
    SELECT inhrelid FROM below JOIN pg_inherits ON inhparent = relation
)
SELECT EXISTS (
    SELECT FROM pg_constraint AS top
    JOIN pg_attribute AS a ON (a.attrelid, a.attnum) = (top.conrelid, top.conkey[1])
    JOIN below ON relation <> top.conrelid
    JOIN pg_attribute AS same ON (same.attrelid, same.attname) = (relation, a.attname)
    JOIN pg_constraint AS c ON c.conrelid = relation AND c.contype = 'n' AND c.conkey[1] = same.attnum
    WHERE top.oid = $1 AND c.conislocal AND c.coninhcount > 0 AND c.conname <> top.conname
)
