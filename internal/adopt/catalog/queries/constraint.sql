-- A foreign key, a check or (from PostgreSQL 18) a NOT NULL constraint.
SELECT
    quote_ident(c.conname) AS name,
    c.conrelid AS table,
    c.confrelid AS target,
    format('ALTER TABLE %s DROP CONSTRAINT %I', c.conrelid::regclass, c.conname) AS drop,
    format(E'ALTER TABLE %s ADD CONSTRAINT %I\n    %s', c.conrelid::regclass, c.conname, pg_get_constraintdef(c.oid)) AS create,
    array_remove(ARRAY[
        format('COMMENT ON CONSTRAINT %I ON %s IS ', c.conname, c.conrelid::regclass)
            || quote_literal(obj_description(c.oid, 'pg_constraint'))
    ], NULL) AS after,
    c.convalidated AS valid,
    c.conkey AS keys,
    c.contype <> 'f' AND c.connoinherit AS local_only
FROM pg_constraint AS c
WHERE c.oid = $1
