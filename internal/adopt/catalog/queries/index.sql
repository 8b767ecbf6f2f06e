SELECT
    quote_ident(c.relname) AS name,
    c.relname::text AS raw_name,
    i.indrelid AS table,
    CASE
        WHEN con.oid IS NULL THEN format('DROP INDEX %s', c.oid::regclass)
        ELSE format('ALTER TABLE %s DROP CONSTRAINT %I', i.indrelid::regclass, con.conname)
    END AS drop,
    CASE
        WHEN con.oid IS NULL THEN pg_get_indexdef(c.oid)
        ELSE format('ALTER TABLE %s ADD CONSTRAINT %I %s', i.indrelid::regclass, con.conname, pg_get_constraintdef(con.oid))
    END AS create,
    array_remove(ARRAY[
        format('COMMENT ON INDEX %s IS ', c.oid::regclass) || quote_literal(obj_description(c.oid, 'pg_class')),
        format('COMMENT ON CONSTRAINT %I ON %s IS ', c.relname, i.indrelid::regclass)
            || quote_literal(obj_description(con.oid, 'pg_constraint'))
    ], NULL) || ARRAY(
        SELECT format('ALTER INDEX %s ALTER COLUMN %s SET STATISTICS %s', c.oid::regclass, attnum, attstattarget)
        FROM pg_attribute
        WHERE attrelid = c.oid AND attstattarget >= 0
        ORDER BY attnum
    ) AS after,
    i.indisvalid AS valid,
    (SELECT relkind <> 'r' FROM pg_class WHERE oid = i.indrelid) AS restated,
    coalesce(array_to_string(c.reloptions, ', '), '') AS options,
    i.indisexclusion AS local_only,
    pg_get_indexdef(c.oid) AS definition,
    coalesce((SELECT quote_ident(spcname) FROM pg_tablespace WHERE oid = c.reltablespace), '') AS tablespace,
    CASE con.contype WHEN 'p' THEN 'PRIMARY KEY' WHEN 'u' THEN 'UNIQUE' WHEN 'x' THEN 'EXCLUDE' ELSE '' END AS constraint,
    i.indisunique AS unique,
    NOT i.indimmediate AS deferrable,
    (i.indkey::smallint[])[0:i.indnkeyatts - 1] AS keys,
    coalesce((
        SELECT min(opcname::text) FROM pg_opclass
        WHERE oid = ANY (i.indclass) AND (
            NOT opcdefault AND opcintype IN ('smallint'::regtype, 'integer'::regtype) OR opcintype = 'integer[]'::regtype
        )
    ), '') AS narrow_class,
    array_remove(ARRAY[
        CASE WHEN i.indisreplident THEN format('ALTER TABLE %s REPLICA IDENTITY USING INDEX %I', i.indrelid::regclass, c.relname) END,
        CASE WHEN i.indisclustered THEN format('ALTER TABLE %s CLUSTER ON %I', i.indrelid::regclass, c.relname) END
    ], NULL) AS marks
FROM pg_index AS i
JOIN pg_class AS c ON c.oid = i.indexrelid
LEFT JOIN pg_constraint AS con ON (con.conrelid, con.conindid) = (i.indrelid, c.oid) AND con.contype IN ('p', 'u', 'x')
WHERE c.oid = $1
