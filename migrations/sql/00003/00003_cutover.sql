CREATE OR REPLACE FUNCTION {{schema}}.refuse_if_retired() RETURNS void
  LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp
AS $pgsnow$
BEGIN
  IF {{schema}}.is_retired() THEN
    RAISE 'pgsnow: this ID space was retired by a cut-over to %: connect to that database, or bring this one back with ''pgsnow cutover --from THAT_URL --to THIS_URL''',
      coalesce(({{schema}}.cutover_state()).successor_name, 'another') USING ERRCODE = 'read_only_sql_transaction';
  END IF;
END $pgsnow$;

CREATE OR REPLACE FUNCTION {{schema}}.define_cutover_state(number integer, ticket uuid, taken_over boolean, successor uuid, successor_name text)
  RETURNS void
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $pgsnow$
BEGIN
  PERFORM {{schema}}.begin_change();
  PERFORM {{schema}}.run_ddl(format($sql$
    CREATE OR REPLACE FUNCTION %I.cutover_state(OUT number integer, OUT ticket uuid, OUT taken_over boolean,
                                                OUT successor uuid, OUT successor_name text)
      LANGUAGE sql STABLE AS %L
  $sql$, {{schemaText}},
    format('SELECT %s, %L::uuid, %L::boolean, %L::uuid, %L::text', number, ticket, taken_over, successor, successor_name)));
END $pgsnow$;

-- Whoever calls it again for the same successor gets the same answer.
CREATE OR REPLACE FUNCTION {{schema}}.retire(number integer, successor uuid, successor_name text,
                                  OUT top bigint, OUT quick_top bigint, OUT counter_top bigint,
                                  OUT identity uuid, OUT first integer, OUT last integer)
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET lock_timeout = '2s'
AS $pgsnow$
DECLARE
  counter CONSTANT regclass := {{literal (print schema ".counter")}};
  s {{schema}}.space;
BEGIN
  PERFORM {{schema}}.hold_counter(); -- waits for the transactions that use next_id()
  PERFORM {{schema}}.lock_space();   -- raises a fence that is due, before it is read
  PERFORM {{schema}}.refuse_while_nodes_mint();
  IF NOT {{schema}}.is_retired() THEN
    PERFORM {{schema}}.counter_top(); -- mends a counter that was set back
    PERFORM {{schema}}.run_ddl(format('ALTER SEQUENCE %s MAXVALUE %s', counter, nextval(counter)));
    PERFORM {{schema}}.define_cutover_state(number, NULL, false, successor, successor_name);
    PERFORM {{schema}}.define_next_id({{schema}}.next_id_slot() >> 10, {{schema}}.next_id_slot() & 1023); -- now it says why it fails
  ELSIF ({{schema}}.cutover_state()).successor IS DISTINCT FROM successor THEN
    PERFORM {{schema}}.refuse_if_retired();
  END IF;

  s := {{schema}}.read_space();
  SELECT greatest(s.fence, s.dropped_until, max(reserved_until)),
         greatest(coalesce(s.quick_fence, s.fence), s.dropped_until, max(reserved_until) FILTER (WHERE worker % 4 = 3))
    INTO top, quick_top FROM {{schema}}.worker;
  counter_top := ((pg_sequence_parameters(counter)).maximum_value >> 22) + ({{.CounterEpoch}});
  identity := s.identity;
  first := s.first_worker;
  last := s.last_worker;
END $pgsnow$;

CREATE OR REPLACE FUNCTION {{schema}}.take_over(number integer, ticket uuid DEFAULT NULL,
                                     top bigint DEFAULT NULL, quick_top bigint DEFAULT NULL, counter_top bigint DEFAULT NULL,
                                     old_identity uuid DEFAULT NULL, first integer DEFAULT NULL, last integer DEFAULT NULL)
  RETURNS bigint
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET lock_timeout = '2s'
AS $pgsnow$
DECLARE
  now_ms bigint;
  s      {{schema}}.space;
BEGIN
  PERFORM {{schema}}.run_ddl({{literal (print "ALTER SEQUENCE " schema ".counter NO MAXVALUE")}});
  now_ms := {{schema}}.lock_space();
  PERFORM {{schema}}.refuse_while_nodes_mint(); -- the old database may have granted their workers beyond the present
  IF ticket IS NOT NULL AND ticket IS DISTINCT FROM ({{schema}}.cutover_state()).ticket THEN
    RAISE 'pgsnow: this database no longer awaits that cut-over' USING ERRCODE = 'object_not_in_prerequisite_state';
  END IF;
  PERFORM {{schema}}.define_cutover_state(number, ticket, true, NULL, NULL);
  PERFORM {{schema}}.define_next_id({{schema}}.next_id_slot() >> 10, {{schema}}.next_id_slot() & 1023);
  PERFORM {{schema}}.enable_replica_triggers();
  PERFORM {{schema}}.fence_new_incarnation(now_ms); -- due if the triggers were off

  UPDATE {{schema}}.space
     SET identity = coalesce(old_identity, identity),
         fence = greatest(fence, top, now_ms + horizon_ms + skew_ms),
         quick_fence = CASE WHEN quick_fence IS NOT NULL THEN
           greatest(quick_fence, coalesce(quick_top, now_ms + horizon_ms + skew_ms), now_ms + {{.QuickMillis}} + skew_ms) END;
  s := {{schema}}.read_space();
  -- Also where the row has the range already: a copied row does not redefine next_id().
  PERFORM {{schema}}.set_worker_range(coalesce(first, s.first_worker), coalesce(last, s.last_worker));
  PERFORM {{schema}}.start_quick_workers(now_ms);
  PERFORM {{schema}}.advance_counter(coalesce(counter_top, now_ms + s.skew_ms - 1));
  RETURN s.fence;
END $pgsnow$;
