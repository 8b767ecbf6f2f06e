-- Moving the space to another database (invariant 6). Package db calls these in turn:
-- await_cutover() on the new database and retire() on the old, then take_over() on the new.
--
-- What a database knows of cut-overs is in its catalog, not in a row, so that logical
-- replication cannot carry it to the other one.

CREATE FUNCTION {{schema}}.is_retired() RETURNS boolean
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $pgsnow$
BEGIN
  RETURN seqmax < 9223372036854775807 FROM pg_sequence WHERE seqrelid = {{literal (print schema ".counter")}}::regclass;
END $pgsnow$;
COMMENT ON FUNCTION {{schema}}.is_retired IS 'Internal. A space is retired while its counter has a ceiling.';

-- On this SQLSTATE every library drops its connection, and so follows its endpoint.
CREATE FUNCTION {{schema}}.refuse_if_retired() RETURNS void
  LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp
AS $pgsnow$
BEGIN
  IF {{schema}}.is_retired() THEN
    RAISE 'pgsnow: this ID space was retired by a cut-over to %: connect to that database, or bring this one back with ''pgsnow cutover''',
      coalesce(({{schema}}.cutover_state()).successor_name, 'another') USING ERRCODE = 'read_only_sql_transaction';
  END IF;
END $pgsnow$;
COMMENT ON FUNCTION {{schema}}.refuse_if_retired IS 'Internal. Raises the error of a retired space.';

-- Copies of a database look alike, so each cut-over names its new database by a random ticket.
--
--   number           of the latest cut-over that this database took part in
--   ticket           of the cut-over to this database; NULL once it is retired
--   taken_over       whether that cut-over has finished
--   successor        while retired: the ticket of the only database that may take over from it
--   successor_name   and its address, for people
CREATE FUNCTION {{schema}}.define_cutover_state(number integer, ticket uuid, taken_over boolean, successor uuid, successor_name text)
  RETURNS void
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $pgsnow$
BEGIN
  PERFORM {{schema}}.begin_change();
  EXECUTE format($sql$
    CREATE OR REPLACE FUNCTION %I.cutover_state(OUT number integer, OUT ticket uuid, OUT taken_over boolean,
                                                OUT successor uuid, OUT successor_name text)
      LANGUAGE sql STABLE AS %L
  $sql$, {{schemaText}},
    format('SELECT %s, %L::uuid, %L::boolean, %L::uuid, %L::text', number, ticket, taken_over, successor, successor_name));
END $pgsnow$;
COMMENT ON FUNCTION {{schema}}.define_cutover_state IS 'Internal. Writes its arguments into cutover_state().';

CREATE FUNCTION {{schema}}.cutover_state(OUT number integer, OUT ticket uuid, OUT taken_over boolean,
                                         OUT successor uuid, OUT successor_name text)
  LANGUAGE sql STABLE AS 'SELECT 0, NULL::uuid, false, NULL::uuid, NULL::text';
COMMENT ON FUNCTION {{schema}}.cutover_state IS 'Internal. What this database knows of cut-overs.';

CREATE FUNCTION {{schema}}.await_cutover(new_ticket uuid) RETURNS void
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET lock_timeout = '2s'
AS $pgsnow$
BEGIN
  PERFORM {{schema}}.define_cutover_state(number, new_ticket, false, successor, successor_name) FROM {{schema}}.cutover_state();
END $pgsnow$;
COMMENT ON FUNCTION {{schema}}.await_cutover IS 'Internal. Gives this database the ticket of a cut-over to it. Minting is not affected.';

CREATE FUNCTION {{schema}}.retire(number integer, successor uuid, successor_name text,
                                  OUT top bigint, OUT quick_top bigint, OUT counter_top bigint,
                                  OUT identity uuid, OUT first integer, OUT last integer)
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET lock_timeout = '2s'
AS $pgsnow$
DECLARE
  counter CONSTANT regclass := {{literal (print schema ".counter")}};
  s {{schema}}.space;
BEGIN
  ALTER SEQUENCE {{schema}}.counter NO CYCLE; -- waits for the transactions that use next_id()
  PERFORM {{schema}}.lock_space();            -- raises a fence that is due, before it is read
  IF NOT {{schema}}.is_retired() THEN
    EXECUTE format('ALTER SEQUENCE %s MAXVALUE %s', counter, nextval(counter));
    PERFORM {{schema}}.define_cutover_state(number, NULL, false, successor, successor_name);
    -- The ceiling stops next_id(). This makes it say why. Its language stays, for a statement that began before a change.
    CREATE OR REPLACE FUNCTION {{schema}}.next_id() RETURNS bigint LANGUAGE sql VOLATILE
    AS $pgsnow_retired$ SELECT {{schema}}.refuse_if_retired(); SELECT {{schema}}.catch_up() $pgsnow_retired$;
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
COMMENT ON FUNCTION {{schema}}.retire IS 'Internal. Stops all minting here, and returns the last milliseconds that it may have reached.';

CREATE FUNCTION {{schema}}.take_over(number integer, ticket uuid DEFAULT NULL,
                                     top bigint DEFAULT NULL, quick_top bigint DEFAULT NULL, counter_top bigint DEFAULT NULL,
                                     old_identity uuid DEFAULT NULL, first integer DEFAULT NULL, last integer DEFAULT NULL)
  RETURNS bigint
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET lock_timeout = '2s'
AS $pgsnow$
DECLARE
  now_ms bigint;
  s      {{schema}}.space;
BEGIN
  ALTER SEQUENCE {{schema}}.counter NO MAXVALUE;
  now_ms := {{schema}}.lock_space();
  IF ticket IS NOT NULL AND ticket IS DISTINCT FROM ({{schema}}.cutover_state()).ticket THEN
    RAISE 'pgsnow: this database no longer awaits that cut-over' USING ERRCODE = 'object_not_in_prerequisite_state';
  END IF;
  PERFORM {{schema}}.define_cutover_state(number, ticket, true, NULL, NULL);
  PERFORM {{schema}}.define_next_id({{schema}}.next_id_slot() >> 10, {{schema}}.next_id_slot() & 1023);
  PERFORM {{schema}}.enable_replica_triggers();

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
COMMENT ON FUNCTION {{schema}}.take_over IS 'Internal. Starts above what retire() returned or, without that, above all that a database which is gone can have reached. Returns the fence.';
