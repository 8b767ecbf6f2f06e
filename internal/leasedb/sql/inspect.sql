-- Reads only the catalog, and so raises no error where the schema $1 is missing or closed to the role.
WITH acquire_leases AS (
  SELECT p.oid, p.pronamespace
    FROM pg_catalog.pg_proc p
    JOIN pg_catalog.pg_namespace n ON n.oid = p.pronamespace
   WHERE n.nspname = $1::name AND p.proname = 'acquire_leases'
)
SELECT pg_catalog.current_setting('transaction_read_only') = 'on' AS read_only,
       EXISTS (SELECT 1
                 FROM acquire_leases a
                 JOIN pg_catalog.pg_class c ON c.relnamespace = a.pronamespace AND c.relname = 'counter'
                 JOIN pg_catalog.pg_sequence s ON s.seqrelid = c.oid
                WHERE s.seqmax < 9223372036854775807) AS retired,
       EXISTS (SELECT 1 FROM acquire_leases WHERE pg_catalog.has_function_privilege(oid, 'EXECUTE')) AS upgraded
