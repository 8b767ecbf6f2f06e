-- It is made empty, and filled once everything that its query needs is back.
SELECT
    c.oid::regclass::text AS name,
    c.oid AS table,
    format('DROP MATERIALIZED VIEW %s', c.oid::regclass) AS drop,
    concat(
        'CREATE MATERIALIZED VIEW ', c.oid::regclass,
        ' USING ' || (SELECT quote_ident(amname) FROM pg_am WHERE oid = c.relam AND amname <> 'heap'),
        ' WITH (' || nullif(array_to_string(c.reloptions || ARRAY(
            SELECT 'toast.' || option FROM pg_class AS toast, unnest(toast.reloptions) AS option WHERE toast.oid = c.reltoastrelid
        ), ', '), '') || ')',
        ' TABLESPACE ' || (SELECT quote_ident(spcname) FROM pg_tablespace WHERE oid = c.reltablespace),
        E' AS\n', rtrim(pg_get_viewdef(c.oid), ';'), E'\n  WITH NO DATA'
    ) AS create,
    c.relispopulated AS populated,
    CASE
        WHEN EXISTS (SELECT FROM pg_depend WHERE (classid, objid) = (c.tableoid, c.oid) AND deptype = 'e')
            THEN 'belongs to an extension'
        ELSE ''
    END AS problem
FROM pg_class AS c
WHERE c.oid = $1
