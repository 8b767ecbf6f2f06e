-- $1 is the quoted name of the schema. Nothing here raises an error where that is missing or closed to the role.
-- It looks objects up by name, because a new session takes milliseconds to plan a join of catalogs.
SELECT pg_catalog.current_setting('transaction_read_only') = 'on' AS read_only,
       acquire_leases IS NOT NULL AND coalesce(seqmax < 9223372036854775807, false) AS retired,
       coalesce(pg_catalog.has_function_privilege(acquire_leases, 'EXECUTE'), false) AS upgraded,
       coalesce(pg_catalog.has_function_privilege(claim_idle, 'EXECUTE'), false) AS claims_idle,
       coalesce(seqcache, 1) AS counter_cache,
       version(),
       pg_catalog.to_regclass('pg_catalog.pg_dist_local_group') IS NOT NULL AS citus
  FROM (SELECT pg_catalog.to_regproc(prefix || 'acquire_leases') AS acquire_leases,
               pg_catalog.to_regproc(prefix || 'claim_idle') AS claim_idle,
               pg_catalog.to_regclass(prefix || 'counter') AS counter
          FROM (SELECT CASE WHEN pg_catalog.has_schema_privilege(pg_catalog.to_regnamespace($1), 'USAGE') THEN $1 || '.' END AS prefix) AS usable) AS found
  LEFT JOIN pg_catalog.pg_sequence ON seqrelid = counter
