SELECT
    c.oid::regclass::text AS name,
    c.oid AS table,
    format('DROP VIEW %s', c.oid::regclass) AS drop,
    format(E'CREATE VIEW %s%s AS\n%s', c.oid::regclass, ' WITH (' || array_to_string(c.reloptions, ', ') || ')', query) AS create,
    CASE
        WHEN c.relpersistence = 't' THEN 'is temporary; close the connection that made it'
        WHEN EXISTS (SELECT FROM pg_depend WHERE (classid, objid) = (c.tableoid, c.oid) AND deptype = 'e')
            THEN 'belongs to an extension'
        ELSE ''
    END AS problem
FROM pg_class AS c, rtrim(pg_get_viewdef(c.oid), ';') AS query
WHERE c.oid = $1
