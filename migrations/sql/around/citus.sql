{{/*
A removal runs with Citus's propagation off, like every migration. These two templates bracket it, and
remove from the nodes whatever it has removed from the coordinator. That cannot be rolled back, so it comes last.
*/}}

{{define "beforeRemove"}}
SELECT set_config('pgsnow.functions', coalesce(array_agg(oid::regprocedure), '{}')::text, true)
  FROM pg_proc WHERE pronamespace = to_regnamespace({{literal schema}});
{{end}}

{{define "afterRemove"}}
DO $pgsnow$
DECLARE
  removed text[];
  command text;
  failure text;
BEGIN
  IF to_regclass('pg_catalog.pg_dist_local_group') IS NULL THEN
    RETURN;
  ELSIF (SELECT groupid FROM pg_dist_local_group) <> 0 THEN
    RETURN;
  END IF;
  removed := ARRAY(SELECT unnest(current_setting('pgsnow.functions')::text[]) EXCEPT SELECT oid::regprocedure::text FROM pg_proc);
  command := format($sql$
    BEGIN
      SET LOCAL search_path = pg_catalog, pg_temp;
      SET LOCAL lock_timeout = '5s';
      SET LOCAL citus.enable_ddl_propagation = off;
      IF NOT EXISTS (SELECT FROM pg_tables WHERE schemaname = %1$L AND tablename = 'space') THEN -- else the node has a space of its own
        EXECUTE coalesce((SELECT 'DROP FUNCTION ' || string_agg(oid::regprocedure::text, ', ') FROM pg_proc
                           WHERE oid::regprocedure::text = ANY (%2$L)), '');
        DROP TYPE IF EXISTS %1$I.answer;
        DROP SEQUENCE IF EXISTS %1$I.counter;
        IF obj_description(to_regclass(%3$L), 'pg_class') LIKE 'The worker of this Citus node%%' THEN
          DROP TABLE %1$I.node;
        END IF;
      END IF;
    END $sql$, {{schemaText}}, removed, {{literal (print schema ".node")}});
  FOREACH command IN ARRAY ARRAY['SELECT 1', format('DO %L', command)] LOOP -- change none unless all can be reached
    SELECT string_agg(format('%s:%s: %s', nodename, nodeport, result), '; ') INTO failure FROM run_command_on_workers(command) WHERE NOT success;
    IF failure IS NOT NULL THEN
      RAISE 'pgsnow: Citus node %', failure USING ERRCODE = 'PS004';
    END IF;
  END LOOP;
END $pgsnow$;
{{end}}
