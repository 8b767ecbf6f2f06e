-- Moving the counter of next_id(). It holds (ms << 22) + (generation << 12) + n, with ms
-- counted from {{.CounterEpoch}}, and only n below {{.CounterSize}} is issued. Whoever moves it to
-- another millisecond holds an advisory lock, in a subtransaction that is always rolled
-- back: that frees the lock at once, and the counter keeps its value.

CREATE OR REPLACE FUNCTION {{schema}}.catch_up() RETURNS bigint
  LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET lock_timeout = 0
AS $pgsnow$
DECLARE
  counter CONSTANT regclass := {{literal (print schema ".counter")}};
  slot     bigint;
  tag      bigint;
  ms       bigint;
  n        bigint;
  clock    bigint;
  slept_on bigint;
  tries    integer;
  ignored  boolean;
BEGIN
  LOOP
    BEGIN
      -- Poll, because a queue hands the lock to a session that must first be scheduled. With
      -- more sessions than cores, such a queue is still there when the next catch-up is due.
      tries := 0;
      WHILE NOT pg_try_advisory_xact_lock(1885827951, counter::oid::integer) LOOP
        tries := tries + 1;
        IF tries > 20 THEN
          PERFORM pg_sleep(0.001);
        END IF;
      END LOOP;
      n := nextval(counter); -- also holds off set_worker_range(), so the slot is current
      slot := {{schema}}.next_id_slot();
      tag := (slot & 1023) << 12;
      ms := (n - tag) >> 22;
      n := (n - tag) & 4194303;
      clock := {{schema}}.now_ms() - ({{.CounterEpoch}});

      IF ms < clock - 10 OR (n >= {{.CounterSize}} AND (ms < clock OR ms = slept_on AND ms - clock > {{.LongestWait}})) THEN
        IF (pg_sequence_parameters(counter)).cache_size <> 1 THEN
          RAISE 'pgsnow: the counter of next_id() caches values, so its IDs would repeat: run ALTER SEQUENCE % CACHE 1', counter
            USING ERRCODE = 'object_not_in_prerequisite_state';
        END IF;
        IF ms >= clock THEN
          RAISE WARNING 'pgsnow: next_id() is % ms ahead of the clock', ms - clock
            USING HINT = 'A fence, a cut-over or a change of the worker range put it there, or the clock was set back. The IDs are still unique.';
        END IF;
        -- After a full millisecond start at 0; else anywhere in the lowest quarter, to keep the low bits even.
        n := CASE WHEN ms >= clock - 1 THEN 0 ELSE hashint8(clock) & (({{.CounterSize}} - 1) >> 2) END;
        ms := greatest(clock, ms + 1);
        IF ms + ({{.CounterEpoch}}) >= {{.EndMillis}} THEN
          PERFORM {{schema}}.check_time(ms + ({{.CounterEpoch}})); -- raises the error
        END IF;
        -- An assignment, because PERFORM starts an executor and costs several times as much.
        ignored := setval(counter, ms * 4194304 + tag + n) IS NULL;
      END IF;
      RAISE SQLSTATE 'PS000';
    EXCEPTION WHEN SQLSTATE 'PS000' THEN
      NULL;
    END;
    EXIT WHEN n < {{.CounterSize}};

    -- The millisecond is full. Wait for the clock, but only one tick where it is far behind.
    PERFORM pg_sleep(CASE WHEN ms - clock > {{.LongestWait}} THEN 1 ELSE greatest(ms - clock, 1) END / 1000.0);
    slept_on := ms;
  END LOOP;
  RETURN ((ms + {{.CounterOffset}}) << {{.TimeShift}}) | ((slot >> 10) << {{.Layout.SequenceBits}}) | n;
END $pgsnow$;

-- ALTER SEQUENCE would wait for every open transaction that has called next_id(); this waits for none.
CREATE FUNCTION {{schema}}.advance_counter(past_ms bigint) RETURNS void
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $pgsnow$
DECLARE
  counter CONSTANT regclass := {{literal (print schema ".counter")}};
  past    CONSTANT bigint := past_ms - ({{.CounterEpoch}});
  tag     bigint;
BEGIN
  PERFORM pg_sequence_last_value(counter); -- holds off set_worker_range() and retire()
  IF {{schema}}.is_retired() THEN
    RETURN; -- take_over() moves it
  END IF;
  tag := ({{schema}}.next_id_slot() & 1023) << 12;
  BEGIN
    PERFORM pg_advisory_xact_lock(1885827951, counter::oid::integer);
    IF (nextval(counter) - tag) >> 22 <= past THEN
      PERFORM setval(counter, (past + 1) * 4194304 + tag);
    END IF;
    RAISE SQLSTATE 'PS000';
  EXCEPTION WHEN SQLSTATE 'PS000' THEN
    NULL;
  END;
END $pgsnow$;
COMMENT ON FUNCTION {{schema}}.advance_counter IS 'Internal. Moves next_id() past a millisecond, unless it is there already.';
