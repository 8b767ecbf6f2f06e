-- For the space in schema $1: whether this role could upgrade it, and the publications that hold its tables.
SELECT pg_has_role(tableowner, 'USAGE'),
       ARRAY(SELECT DISTINCT pubname::text FROM pg_publication_tables
              WHERE schemaname = $1 AND tablename IN ('space', 'worker', 'pgsnow_version') ORDER BY 1)
  FROM pg_tables
 WHERE schemaname = $1 AND tablename = 'space'
