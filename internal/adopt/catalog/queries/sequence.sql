-- Sequence $1.
SELECT
    c.oid,
    c.oid::regclass::text AS name,
    c.relname::text AS raw_name,
    format_type(s.seqtypid, NULL) AS type,
    c.relpersistence = 'u' AS unlogged,
    s.seqstart AS start,
    s.seqincrement AS increment,
    s.seqmin AS min,
    s.seqmax AS max,
    s.seqcache AS cache,
    s.seqcycle AS cycle,
    CASE WHEN has_sequence_privilege(c.oid, 'SELECT, USAGE') THEN pg_sequence_last_value(c.oid) END AS last,
    has_sequence_privilege(c.oid, 'SELECT, USAGE') AS readable,
    EXISTS (SELECT FROM pg_depend WHERE (classid, objid) = (c.tableoid, c.oid) AND deptype = 'e') AS in_extension,
    coalesce((
        SELECT format('%s.%I', a.attrelid::regclass, a.attname)
        FROM pg_depend AS d
        JOIN pg_attribute AS a ON (a.attrelid, a.attnum) = (d.refobjid, d.refobjsubid)
        WHERE (d.classid, d.objid, d.refclassid) = (c.tableoid, c.oid, c.tableoid)
    ), '') AS owned_by
FROM pg_sequence AS s
JOIN pg_class AS c ON c.oid = s.seqrelid
WHERE c.oid = $1
