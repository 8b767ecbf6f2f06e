-- A sequence that would be dropped with its column. Only the link is dropped and restored.
SELECT
    d.refobjid AS table,
    format('ALTER SEQUENCE %s OWNED BY NONE', d.objid::regclass) AS drop,
    format('ALTER SEQUENCE %s OWNED BY %s.%I', d.objid::regclass, d.refobjid::regclass, a.attname) AS create
FROM pg_depend AS d
JOIN pg_attribute AS a ON (a.attrelid, a.attnum) = (d.refobjid, d.refobjsubid)
WHERE d.classid = 'pg_class'::regclass AND d.objid = $1 AND d.refclassid = d.classid AND d.deptype = 'a'
