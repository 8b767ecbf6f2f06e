-- Each table that is partitioned by the range of one bigint column, which is filled by the
-- ID space in schema $1 or by the application, and that has no DEFAULT partition.
SELECT t.oid::regclass::text AS name, a.atthasdef AS minted,
       coalesce(adder.oid::regproc::text, '') AS adder,
       coalesce(substring(pg_get_function_arguments(adder.oid) FROM 'DEFAULT ([0-9]{1,4})$')::integer, 0) AS ahead,
       ARRAY(SELECT pg_get_expr(relpartbound, 0)
               FROM pg_inherits JOIN pg_class ON oid = inhrelid
              WHERE inhparent = t.oid AND NOT inhdetachpending) AS bounds
  FROM pg_partitioned_table AS p
  JOIN pg_class AS t ON t.oid = partrelid AND t.relpersistence <> 't'
  JOIN pg_attribute AS a ON attrelid = t.oid AND attnum = partattrs[0]
  JOIN pg_type AS type ON type.oid = atttypid AND 'bigint'::regtype IN (type.oid, typbasetype)
  LEFT JOIN LATERAL ( -- the name of a long table is cut short in that of its function
       SELECT oid FROM pg_proc
        WHERE pronamespace = t.relnamespace AND proname LIKE '%\_add\_partitions'
          AND (proname = t.relname || '_add_partitions' OR octet_length(t.relname) > 48
               AND proname ~ '._[0-9a-f]{8}_add_partitions$' AND starts_with(t.relname, left(proname, -24)))
        LIMIT 1
       ) AS adder ON true
 WHERE partstrat = 'r' AND partnatts = 1 AND partdefid = 0 AND attidentity = ''
   AND (NOT atthasdef OR EXISTS (
        SELECT FROM pg_attrdef AS d
          JOIN pg_depend ON classid = 'pg_attrdef'::regclass AND objid = d.oid AND refclassid = 'pg_proc'::regclass
          JOIN pg_proc AS f ON f.oid = refobjid AND proname = 'next_id'
          JOIN pg_namespace AS n ON n.oid = pronamespace AND nspname = $1::text
         WHERE (adrelid, adnum) = (attrelid, attnum)))
   -- One range of a greater table need not reach the present.
   AND NOT EXISTS (SELECT FROM pg_partition_ancestors(t.oid) AS up (oid) JOIN pg_partitioned_table AS above ON above.partrelid = up.oid
                    WHERE up.oid <> t.oid AND above.partstrat = 'r')
 ORDER BY 1
