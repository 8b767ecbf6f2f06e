-- The rights of grant_minting() on schema $1 that the current role lacks. Asking
-- by OID needs no right on the schema itself.
WITH space AS (SELECT oid, quote_ident(nspname) AS name FROM pg_namespace WHERE nspname = $1)
SELECT 'USAGE on schema ' || name
  FROM space
 WHERE NOT has_schema_privilege(oid, 'USAGE')
UNION ALL
SELECT format('SELECT on %s.%I', space.name, relname)
  FROM space JOIN pg_class AS c ON relnamespace = space.oid
 WHERE relname IN ('space', 'worker_status', 'pgsnow_version') AND NOT has_table_privilege(c.oid, 'SELECT')
UNION ALL
SELECT format('USAGE on %s.%I', space.name, relname)
  FROM space JOIN pg_class AS c ON relnamespace = space.oid
 WHERE CASE WHEN relname = 'counter' AND relkind = 'S' THEN NOT has_sequence_privilege(c.oid, 'USAGE') END
UNION ALL
SELECT format('EXECUTE on %s.%I', space.name, proname)
  FROM space JOIN pg_proc AS p ON pronamespace = space.oid
 WHERE proname IN ('acquire', 'acquire_leases', 'claim_idle', 'release', 'catch_up', 'grant_minting', 'next_id', 'now_ms', 'from_ms',
                   'check_time', 'check_id', 'reject_id', 'id_time', 'id_worker', 'id_sequence',
                   'min_id', 'max_id', 'id_to_crockford', 'id_from_crockford',
                   'cutover_state', 'refuse_if_retired', 'role_rights', 'set_rights', 'grant_reading', 'revoke_minting')
   AND NOT has_function_privilege(p.oid, 'EXECUTE')
