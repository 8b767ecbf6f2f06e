-- The checks that read only column $2 of table $1, as one condition. Those that call a function of
-- the user's are left out, unless it is immutable: it may look the value up, where no ID is yet.
SELECT coalesce(string_agg('(' || pg_get_expr(conbin, conrelid) || ')', ' AND '), '')
FROM pg_constraint AS c
WHERE conrelid = $1::oid AND contype = 'c' AND conkey = ARRAY[$2::smallint] AND NOT connoinherit
    AND NOT EXISTS (
        SELECT FROM pg_depend AS d JOIN pg_proc AS p ON (p.tableoid, p.oid) = (d.refclassid, d.refobjid)
        WHERE (d.classid, d.objid) = (c.tableoid, c.oid) AND p.provolatile <> 'i'
    )
