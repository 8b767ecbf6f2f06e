-- Minting in SQL. The counter holds (ms << 22) + (generation << 12) + n, with ms counted from
-- {{.CounterEpoch}}. Only n below {{.CounterSize}} is issued, and the values above that are a gap. The comments
-- cite the invariants N1 to N6 of docs/guarantees.md.
--
-- Nothing here opens a subtransaction. Citus would pass it on to its nodes, which breaks a COPY.

-- A command that puts the counter ahead of the clock records that, for close_counter(). The floor
-- is where it put the counter. From there the counter moves at half the clock's pace at most (N4),
-- so at any later time it is no further than halfway from the clock to lead_end().
CREATE FUNCTION {{schema}}.define_counter_floor(floor_ms bigint, now_ms bigint) RETURNS void
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $pgsnow$
BEGIN
  PERFORM {{schema}}.run_ddl(format($sql$
    CREATE OR REPLACE FUNCTION %1$I.counter_floor() RETURNS bigint LANGUAGE sql STABLE RETURN %2$s::bigint;
    CREATE OR REPLACE FUNCTION %1$I.lead_end() RETURNS bigint LANGUAGE sql STABLE RETURN %3$s::bigint
  $sql$, {{schemaText}}, floor_ms, floor_ms + (floor_ms - now_ms)));
END $pgsnow$;
COMMENT ON FUNCTION {{schema}}.define_counter_floor IS 'Internal. Writes counter_floor() and lead_end().';

-- A counter that is not ahead needs no floor. So all new installations have the same definitions.
SELECT CASE WHEN top_ms > now_ms THEN {{schema}}.define_counter_floor(top_ms, now_ms) ELSE {{schema}}.define_counter_floor(0, 0) END
  FROM (SELECT {{schema}}.now_ms() AS now_ms, (last_value >> 22) + ({{.CounterEpoch}}) AS top_ms FROM {{schema}}.counter) AS present;
COMMENT ON FUNCTION {{schema}}.counter_floor IS 'Internal. A millisecond that next_id() has reached. A counter below it was set back.';
COMMENT ON FUNCTION {{schema}}.lead_end IS 'Internal. A millisecond by which the clock has caught up with next_id().';

{{/* 00003_citus_node.sql renders the next three functions again, for a node's counter. Their names then start with .Own. */ -}}
{{define "00003_catch_up"}}
{{- $floor := print schema ".counter_floor()"}}{{$leadEnd := print schema ".lead_end()"}}
{{- if .Own}}{{$floor = "0"}}{{$leadEnd = "0"}}{{/* no command puts a node's counter ahead */}}{{end -}}
-- The one place where the counter goes to another millisecond (N2). It moves from from_ms to the
-- n-th value of to_ms, and returns false if the counter is no longer in from_ms. Given a lead_end,
-- it moves at least to the clock, as read under the lock, and to halfway from there to lead_end.
--
-- The lock is a session's, since a transaction's could not be freed before the commit. So no error
-- may come between taking and freeing it. Both happen in one expression, in which the server looks
-- for no cancel and nothing can overflow. The right to set the counter and the sequence's own lock
-- are seen to first, and the caller's nextval() has met any other error that setval() could.
CREATE FUNCTION {{schema}}.{{.Own}}move_counter(tag bigint, from_ms bigint, to_ms bigint, n bigint, lead_end bigint) RETURNS boolean
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $pgsnow$
{{- $clock := printf "floor(date_part('epoch', clock_timestamp()) * 1000)::bigint - (%d)" .CounterEpoch}}
DECLARE
  counter CONSTANT regclass := {{literal (print schema "." .Own "counter")}};
  locked  CONSTANT bigint := pg_sequence_last_value(counter); -- called only for the sequence's lock
  moved   boolean;
BEGIN
  IF to_ms >= least({{.EndMillis}} - ({{.CounterEpoch}}), {{.Mask 41}}) THEN
    PERFORM {{schema}}.check_time(to_ms + ({{.CounterEpoch}})); -- raises the error for the end of the layout
    RAISE 'pgsnow: the counter of next_id() has reached its end' USING ERRCODE = 'sequence_generator_limit_exceeded';
  ELSIF NOT has_sequence_privilege(counter, 'UPDATE') THEN
    RAISE 'pgsnow: only the owner may move the counter of next_id()' USING ERRCODE = 'insufficient_privilege';
  END IF;
  FOR attempt IN 1 .. 10000 LOOP
    moved := CASE WHEN pg_try_advisory_lock(1885827951, counter::oid::integer) THEN (ARRAY[
      CASE WHEN ((pg_sequence_last_value(counter) - tag) >> 22 = from_ms) IS NOT TRUE THEN false
           WHEN lead_end IS NULL THEN setval(counter, (to_ms << 22) + tag + n) IS NOT NULL
           ELSE setval(counter, (least({{.Mask 41}} - 1, greatest(to_ms, {{$clock}},
                                       ({{$clock}} + lead_end) / 2)) << 22) + tag + n) IS NOT NULL END,
      pg_advisory_unlock(1885827951, counter::oid::integer)])[1] END;
    IF moved IS NOT NULL THEN
      RETURN moved;
    ELSIF attempt > 3 THEN -- the holder is not running
      PERFORM pg_sleep(0.001);
    END IF;
  END LOOP;
  RAISE 'pgsnow: another session has held the lock of next_id() for 10 seconds' USING ERRCODE = 'lock_not_available',
    HINT = 'Find the advisory lock with classid 1885827951 in pg_locks, and end that session.';
END $pgsnow$;
COMMENT ON FUNCTION {{schema}}.{{.Own}}move_counter IS 'Internal. Moves the counter of next_id() to a later millisecond, if it is still where the caller saw it.';

-- A counter that is a second behind the clock, or below its floor, may have been set back, as by a
-- loader of fixtures. Then it no longer says how far next_id() has got. So it goes into the gap of the
-- last millisecond in which anything can have been issued (N5). Returns whether the counter needed that.
CREATE FUNCTION {{schema}}.{{.Own}}close_counter(tag bigint, ms bigint, clock bigint) RETURNS boolean
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $pgsnow$
DECLARE
  floor_ms CONSTANT bigint := {{$floor}} - ({{.CounterEpoch}});
BEGIN
  IF ms >= floor_ms AND ms > clock - 1000 THEN
    RETURN false;
  END IF;
  PERFORM {{schema}}.{{.Own}}move_counter(tag, ms, greatest(floor_ms, clock), {{.ClosedCount}},
                                  CASE WHEN ms < floor_ms THEN {{$leadEnd}} - ({{.CounterEpoch}}) ELSE 0 END);
  RETURN true;
END $pgsnow$;
COMMENT ON FUNCTION {{schema}}.{{.Own}}close_counter IS 'Internal. Mends a counter that may have been set back.';

-- The slow path of next_id(). It returns an ID, and moves the counter if that is full or late.
CREATE OR REPLACE FUNCTION {{schema}}.{{.Own}}catch_up() RETURNS bigint
  LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET lock_timeout = 0
AS $pgsnow$
DECLARE
  counter  regclass;
  ignored  integer;
  slot     bigint;
  tag      bigint;
  ms       bigint;
  n        bigint;
  clock    bigint;
  slept_on bigint;
  to_ms    bigint;
  to_n     bigint;
BEGIN
  LOOP
    counter := {{literal (print schema "." .Own "counter")}}; -- in the loop, since a copy may take the schema's name
    {{- if not .Own}}
    IF (pg_sequence_parameters(counter)).minimum_value > 0 THEN -- as Citus sets it
      RAISE 'pgsnow: this Citus node has only a copy of the coordinator''s counter: run ''pgsnow migrate'' on the coordinator'
        USING ERRCODE = 'object_not_in_prerequisite_state';
    END IF;
    {{- end}}
    n := nextval(counter); -- also holds off set_worker_range(), so the slot is current (N3)
    slot := {{schema}}.{{.Own}}next_id_slot();
    tag := (slot & 1023) << 12;
    ms := (n - tag) >> 22;
    n := (n - tag) & 4194303;
    clock := {{schema}}.now_ms() - ({{.CounterEpoch}});
    CONTINUE WHEN (ms <= clock - 1000 OR ms < {{$floor}} - ({{.CounterEpoch}})) AND {{schema}}.{{.Own}}close_counter(tag, ms, clock);

    -- The clock is rounded down here, so the first test holds for every call that next_id() found too late.
    IF ms <= clock - 10 OR (n >= {{.CounterSize}} AND (ms < clock OR ms IS NOT DISTINCT FROM slept_on AND ms - clock > {{.LongestWait}})) THEN -- N4
      IF (pg_sequence_parameters(counter)).cache_size <> 1 THEN
        RAISE 'pgsnow: the counter of next_id() caches values, so its IDs would repeat: run ALTER SEQUENCE % CACHE 1', counter
          USING ERRCODE = 'object_not_in_prerequisite_state';
      END IF;
      -- After a millisecond that has just filled, start at 0. Otherwise start anywhere: that keeps the low
      -- bits even, and makes it rare that two databases which share a worker by mistake pick the same.
      to_n := CASE WHEN n BETWEEN {{.CounterSize}} AND {{.ClosedCount}} - 1 AND ms > clock - 10 THEN 0
                   ELSE hashfloat8extended(date_part('epoch', clock_timestamp()), pg_backend_pid()) & ({{.CounterSize}} - 1) END;
      to_ms := greatest(clock, ms + 1);
      {{- if not .Own}}
      -- Citus starts a copy of the counter in such a millisecond, and the copy can use it up before it is refused above.
      IF to_ms % {{.CitusStride}} = 0 THEN
        to_n := {{.ClosedCount}};
      END IF;
      {{- end}}
      -- A running statement learns that a schema was renamed only when it takes a lock that it does not hold yet.
      -- This question about a catalog that nobody reads is the cheapest way to take one. If a copy now has
      -- this schema's name, the move fails, and the loop goes on with the copy's counter (N6).
      ignored := pg_relation_is_updatable('pg_transform', false);
      CONTINUE WHEN NOT {{schema}}.{{.Own}}move_counter(tag, ms, to_ms, to_n, NULL); -- another session has moved it
      IF ms >= clock THEN
        RAISE WARNING 'pgsnow: next_id() is % ms ahead of the clock', ms - clock
          USING HINT = 'A fence, a cut-over or a change of the worker range put it there, or the clock was set back. The IDs are still unique.';
      END IF;
      ms := to_ms;
      n := to_n;
    END IF;
    EXIT WHEN n < {{.CounterSize}};

    -- The millisecond is full. Wait for the clock, but only two ticks where it is far behind (N4).
    slept_on := CASE WHEN ms - clock > {{.LongestWait}} THEN ms END;
    PERFORM pg_sleep(CASE WHEN slept_on IS NOT NULL THEN 2 ELSE greatest(ms - clock, 1) END / 1000.0);
  END LOOP;
  RETURN ((ms + {{.CounterOffset}}) << {{.TimeShift}}) | ((slot >> 10) << {{.Layout.SequenceBits}}) | n;
END $pgsnow$;
{{- end}}{{template "00003_catch_up" .}}

CREATE FUNCTION {{schema}}.counter_top() RETURNS bigint
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $pgsnow$
DECLARE
  drawn CONSTANT bigint := nextval({{literal (print schema ".counter")}}); -- also holds off set_worker_range(), so the tag is current
  tag   CONSTANT bigint := ({{schema}}.next_id_slot() & 1023) << 12;
  ms    bigint := (drawn - tag) >> 22;
BEGIN
  WHILE {{schema}}.close_counter(tag, ms, {{schema}}.now_ms() - ({{.CounterEpoch}})) LOOP
    ms := (nextval({{literal (print schema ".counter")}}) - tag) >> 22;
  END LOOP;
  RETURN ms + ({{.CounterEpoch}});
END $pgsnow$;
COMMENT ON FUNCTION {{schema}}.counter_top IS 'Internal. The last millisecond in which next_id() can have issued an ID.';

-- ALTER SEQUENCE would wait for every open transaction that has called next_id(); this waits for none.
-- The caller has locked the tables, so that two calls cannot write the floor at once.
CREATE OR REPLACE FUNCTION {{schema}}.advance_counter(past_ms bigint) RETURNS void
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $pgsnow$
DECLARE
  now_ms CONSTANT bigint := {{schema}}.now_ms(); -- before the counter is read, so that its lead is not understated
  top_ms bigint;
BEGIN
  PERFORM pg_sequence_last_value({{literal (print schema ".counter")}}); -- holds off set_worker_range() and retire()
  IF {{schema}}.is_retired() THEN
    RETURN; -- take_over() moves it
  END IF;
  LOOP
    top_ms := {{schema}}.counter_top();
    EXIT WHEN top_ms > past_ms OR {{schema}}.move_counter(({{schema}}.next_id_slot() & 1023) << 12,
                                                          top_ms - ({{.CounterEpoch}}), past_ms + 1 - ({{.CounterEpoch}}), 0, NULL);
  END LOOP;
  PERFORM {{schema}}.define_counter_floor(greatest(top_ms, past_ms + 1), now_ms);
END $pgsnow$;

CREATE FUNCTION {{schema}}.hold_counter() RETURNS void
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $pgsnow$
BEGIN
  PERFORM {{schema}}.run_ddl({{literal (print "ALTER SEQUENCE " schema ".counter NO CYCLE")}}); -- changes nothing, and takes the lock
END $pgsnow$;
COMMENT ON FUNCTION {{schema}}.hold_counter IS 'Internal. Waits for the transactions that use next_id(), and holds off others until the commit.';
