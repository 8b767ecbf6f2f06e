-- The publications that hold tables of the space in schema $1.
SELECT DISTINCT pubname::text
  FROM pg_publication_tables
 WHERE schemaname = $1 AND tablename IN ('space', 'worker', 'pgsnow_version')
 ORDER BY 1
