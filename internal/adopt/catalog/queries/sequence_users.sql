-- What depends on sequence $1. For a default, also its column.
SELECT DISTINCT
    pg_describe_object(d.classid, d.objid, d.objsubid) COLLATE "C" AS description,
    coalesce(def.adrelid, 0) AS relation,
    coalesce(def.adnum, 0::smallint) AS number
FROM pg_depend AS d
LEFT JOIN pg_attrdef AS def ON (def.tableoid, def.oid) = (d.classid, d.objid)
WHERE (d.refclassid, d.refobjid) = ('pg_class'::regclass, $1)
ORDER BY description
