{{define "00003_functions"}}
    'define_fence_horizon', 'fence_horizon', 'announce_horizon', 'adopt_horizon', 'has_just_lapsed', 'claim_idle',
    'define_counter_floor', 'counter_floor', 'lead_end', 'move_counter', 'close_counter', 'counter_top', 'fence_until',
    'hold_counter', 'next_id_body', 'run_ddl', 'define_nodes', 'node_workers', 'refuse_while_nodes_mint',
    'node_move_counter', 'node_close_counter', 'node_catch_up', 'node_report', 'node_reset', 'node_start', 'node_set_rights',
    'share_functions', 'record_stops', 'take_out_worker', 'assign_nodes', 'start_nodes', 'share_rights', 'stop_nodes',
    {{template "00003_open_functions"}}
{{- end -}}
{{define "00003_open_functions" -}}
    'citus_group', 'own_next_id', 'own_worker', 'is_shared', 'needs_sharing', 'node_tickets', 'citus_nodes', 'ask_node'
{{- end -}}
-- The new functions belong to the owner of the tables, whoever upgrades. On Citus, next_id(), status and
-- doctor call a few of them, which give no right and are open to all whatever the default privileges.
DO $pgsnow$
DECLARE
  name text;
BEGIN
  FOREACH name IN ARRAY ARRAY[{{template "00003_functions"}}] LOOP
    EXECUTE format('ALTER FUNCTION %I.%s OWNER TO %s', {{schemaText}}, name,
      (SELECT relowner::regrole FROM pg_class WHERE oid = {{literal (print schema ".space")}}::regclass));
  END LOOP;
  FOREACH name IN ARRAY ARRAY[{{template "00003_open_functions"}}] LOOP
    EXECUTE format('GRANT EXECUTE ON FUNCTION %I.%s TO PUBLIC', {{schemaText}}, name);
  END LOOP;
END $pgsnow$;

-- The incarnation has gained two parts. Carry a current one over, so that the upgrade raises no fence.
-- Always write the row: a logical subscriber at version 2 then stops at this transaction,
-- instead of taking the version row without the DDL.
UPDATE {{schema}}.space
   SET incarnation = CASE WHEN starts_with({{schema}}.incarnation(), incarnation || '/') THEN {{schema}}.incarnation() ELSE incarnation END;
