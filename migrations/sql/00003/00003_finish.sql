{{define "00003_functions"}}
    'define_fence_horizon', 'fence_horizon', 'announce_horizon', 'adopt_horizon', 'has_just_lapsed', 'claim_idle',
    'define_counter_floor', 'counter_floor', 'lead_end', 'move_counter', 'close_counter', 'counter_top', 'fence_until'
{{- end -}}
-- The new functions belong to the owner of the tables, whoever upgrades. No other role needs them.
DO $pgsnow$
DECLARE
  name text;
BEGIN
  FOREACH name IN ARRAY ARRAY[{{template "00003_functions"}}] LOOP
    EXECUTE format('ALTER FUNCTION %I.%s OWNER TO %s', {{schemaText}}, name,
      (SELECT relowner::regrole FROM pg_class WHERE oid = {{literal (print schema ".space")}}::regclass));
  END LOOP;
END $pgsnow$;

-- The incarnation has gained two parts. Carry a current one over, so that the upgrade raises no fence.
-- Always write the row: a logical subscriber at version 2 then stops at this transaction,
-- instead of taking the version row without the DDL.
UPDATE {{schema}}.space
   SET incarnation = CASE WHEN starts_with({{schema}}.incarnation(), incarnation || '/') THEN {{schema}}.incarnation() ELSE incarnation END;
