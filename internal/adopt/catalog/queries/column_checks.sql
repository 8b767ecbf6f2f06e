-- The conditions on column $2 of table $1 that read no other column: its checks and, if the table
-- is partitioned by it, that some partition takes the value.
SELECT pg_describe_object(tableoid, oid, 0) COLLATE "C" AS description, pg_get_expr(conbin, conrelid) AS expression
FROM pg_constraint
WHERE conrelid = $1 AND contype = 'c' AND conkey = ARRAY[$2::smallint] AND coninhcount = 0
    AND NOT EXISTS ( -- such a function may look the value up in a table, where no ID is yet
        SELECT FROM pg_depend AS d JOIN pg_proc AS p ON (p.tableoid, p.oid) = (d.refclassid, d.refobjid)
        WHERE (d.classid, d.objid) = (pg_constraint.tableoid, pg_constraint.oid) AND p.provolatile <> 'i'
    )
UNION ALL
SELECT 'the partitioning of ' || partrelid::regclass, string_agg(coalesce(pg_get_partition_constraintdef(inhrelid), 'true'), ' OR ')
FROM pg_partitioned_table
JOIN pg_inherits ON inhparent = partrelid
WHERE partrelid = $1 AND partstrat <> 'h' AND partnatts = 1 AND partattrs[0] = $2
GROUP BY partrelid
ORDER BY description
