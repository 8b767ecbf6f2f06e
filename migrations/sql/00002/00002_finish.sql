{{define "00002_functions"}}
    'refuse_emptied', 'read_space', 'is_quick', 'is_leasable', 'is_free', 'start_quick_workers', 'begin_grant',
    'notice', 'renew_leases', 'lock_free_workers', 'claim_workers', 'keep_bridges', 'acquire_leases',
    'advance_counter', 'define_first_worker', 'first_worker', 'schema_version',
    'is_retired', 'refuse_if_retired', 'define_cutover_state', 'cutover_state', 'await_cutover', 'retire', 'take_over',
    'keep_marks', 'keep_fences', 'keep_versions', 'enable_replica_triggers',
    'role_rights', 'set_rights', 'grant_reading', 'revoke_minting'
{{- end -}}
-- The new functions belong to the owner of the tables, whoever upgrades. Those that minting
-- needs go to whoever may run acquire(), and acquire_leases() to nobody else.
DO $pgsnow$
DECLARE
  owner   CONSTANT regrole := (SELECT relowner FROM pg_class WHERE oid = {{literal (print schema ".space")}}::regclass);
  leases  CONSTANT regprocedure :=
    {{literal (print schema ".acquire_leases(uuid, integer, bigint, text, integer[], uuid[], integer, integer, integer[], uuid[], integer)")}};
  acquire CONSTANT regprocedure := {{literal (print schema ".acquire(uuid, integer, bigint, text, integer[], uuid[], integer, integer)")}};
  grantees CONSTANT text := $sql$
    SELECT DISTINCT CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END
      FROM pg_proc, aclexplode(coalesce(proacl, acldefault('f', proowner))) WHERE oid = $1 AND grantee <> proowner $sql$;
  added   CONSTANT regprocedure[] := ARRAY(
    SELECT format('%I.%s', {{schemaText}}, name)::regproc::oid FROM unnest(ARRAY[{{template "00002_functions"}}]) AS name);
  routine regprocedure;
  grantee text;
BEGIN
  FOREACH routine IN ARRAY added LOOP
    EXECUTE format('ALTER FUNCTION %s OWNER TO %s', routine, owner);
  END LOOP;
  FOR grantee IN EXECUTE grantees USING leases LOOP
    EXECUTE format('REVOKE ALL ON FUNCTION %s FROM %s', leases, grantee);
  END LOOP;
  FOR routine IN
    SELECT f FROM unnest(added) AS f
     WHERE f IN (SELECT to_regprocedure(CASE kind WHEN 'FUNCTION' THEN name END) FROM {{schema}}.role_rights())
       AND NOT has_function_privilege('public', f, 'EXECUTE')
  LOOP
    FOR grantee IN EXECUTE grantees USING acquire LOOP
      EXECUTE format('GRANT EXECUTE ON FUNCTION %s TO %s', routine, grantee);
    END LOOP;
  END LOOP;
END $pgsnow$;

-- This raises no fence, so a restored copy keeps its own for when it takes over. While one
-- is due, quick workers start with it instead.
SELECT {{schema}}.start_quick_workers({{schema}}.now_ms());

-- Always write the row: a logical subscriber at version 1 then stops at this transaction,
-- instead of taking the version row without the DDL.
UPDATE {{schema}}.space SET fence = fence;
