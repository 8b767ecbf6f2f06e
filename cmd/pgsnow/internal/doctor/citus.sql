-- What each Citus worker node holds of the ID space in schema $1, or why it cannot be asked. The query that
-- runs there reads only the catalog, so that it also serves where the space is older than version 3.
SELECT groupid, format('%s:%s', nodename, nodeport) AS address,
       CASE WHEN success THEN '' ELSE result END AS failure,
       success AND result ~ 'space' AS has_space,
       success AND result ~ 'counter' AS has_copy
  FROM (SELECT * FROM pg_dist_node WHERE groupid <> 0 AND noderole = 'primary' AND isactive OFFSET 0) AS nodes,
       master_run_on_worker(ARRAY[nodename], ARRAY[nodeport], ARRAY[format(
         $$SELECT coalesce(string_agg(relname, ' '), '') FROM pg_catalog.pg_class JOIN pg_catalog.pg_namespace AS n ON n.oid = relnamespace
            WHERE nspname = %L AND relname IN ('space', 'counter')$$, $1::text)], false)
 ORDER BY groupid
