-- Minting in SQL. The counter holds (ms << 22) + (generation << 12) + n, with ms
-- counted from {{.CounterEpoch}}, and only n below {{.CounterSize}} is issued. Whoever moves it to
-- another millisecond holds an advisory lock, in a subtransaction that is always rolled
-- back: that frees the lock at once, and the counter keeps its value.

-- next_id() is one expression with the worker written into it, which the planner inlines. It
-- tests that n is issued and that the counter is at most 10 ms behind: catching up on every
-- tick would double the WAL at low rates. One call in 16 allows only 5 ms. So a busy counter is
-- moved by one session while the others go on, and not by all of them queueing at 10 ms.
--
-- Each call of a sequence function costs 3% of an insert, so the inner CASE decides both at once:
-- 0 is an issued n, 1 an issued n whose low bits are all set, and any other n gives NULL.
CREATE OR REPLACE FUNCTION {{schema}}.define_next_id(worker bigint, generation bigint) RETURNS void
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $pgsnow$
BEGIN
  EXECUTE format($sql$
    CREATE OR REPLACE FUNCTION %1$I.next_id_slot() RETURNS bigint
      LANGUAGE sql STABLE
      RETURN (%3$s::bigint << 10) | %4$s;

    CREATE OR REPLACE FUNCTION %1$I.next_id() RETURNS bigint
      LANGUAGE sql VOLATILE
      RETURN CASE
        WHEN to_timestamp(
               CASE ((nextval(%2$L) - (%4$s << 12)) & ((4194304 - {{.CounterSize}}) | {{.EarlyMask}})) / {{.EarlyMask}}
                 WHEN 0 THEN (({{.CounterEpoch}} + 10.5) / 1000)::float8
                 {{- if gt .CounterSize 1}}
                 WHEN 1 THEN (({{.CounterEpoch}} + 5.5) / 1000)::float8
                 {{- end}}
               END + (currval(%2$L) >> 22)::float8 * 0.001::float8) >= clock_timestamp()
        {{- if .CounterIsID}}
        THEN currval(%2$L) + ((%3$s - %4$s) << 12)
        {{- else}}
        THEN (((currval(%2$L) >> 22) + {{.CounterOffset}}) << {{.TimeShift}}) | (%3$s::bigint << {{.Layout.SequenceBits}}) | (currval(%2$L) & 4095)
        {{- end}}
        ELSE %1$I.catch_up()
      END
  $sql$, {{schemaText}}, {{literal (print schema ".counter")}}, worker, generation);
END $pgsnow$;
SELECT {{schema}}.define_next_id({{schema}}.next_id_slot() >> 10, {{schema}}.next_id_slot() & 1023);

CREATE OR REPLACE FUNCTION {{schema}}.catch_up() RETURNS bigint
  LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET lock_timeout = 0
AS $pgsnow$
DECLARE
  counter CONSTANT regclass := {{literal (print schema ".counter")}};
  slot      bigint;
  tag       bigint;
  ms        bigint;
  n         bigint;
  clock     bigint;
  slept_on  bigint;
  must_wait boolean := false;
  locked    boolean;
  due       boolean;
  ignored   boolean;
BEGIN
  LOOP
    BEGIN
      -- Assignments, because PERFORM starts an executor and costs several times as much.
      -- The first turn waits for nobody: whoever has the lock may have moved the counter already.
      IF must_wait THEN
        locked := pg_advisory_xact_lock(1885827951, counter::oid::integer) IS NOT NULL;
      ELSE
        locked := pg_try_advisory_xact_lock(1885827951, counter::oid::integer);
      END IF;
      n := nextval(counter); -- also holds off set_worker_range(), so the slot is current
      slot := {{schema}}.next_id_slot();
      tag := (slot & 1023) << 12;
      ms := (n - tag) >> 22;
      n := (n - tag) & 4194303;
      clock := {{schema}}.now_ms() - ({{.CounterEpoch}});

      -- The clock is rounded down here, so this holds for every call that next_id() found too late.
      due := ms <= clock - 10 OR (n >= {{.CounterSize}} AND (ms < clock OR ms IS NOT DISTINCT FROM slept_on AND ms - clock > {{.LongestWait}}));
      IF locked AND (due OR ms < clock - 4) THEN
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
        IF NOT due THEN -- an early call has passed over a value with these low bits, so it takes another such
          n := (n | {{.EarlyMask}}) & ({{.CounterSize}} - 1);
        END IF;
        ms := greatest(clock, ms + 1);
        IF ms + ({{.CounterEpoch}}) >= {{.EndMillis}} THEN
          PERFORM {{schema}}.check_time(ms + ({{.CounterEpoch}})); -- raises the error
        END IF;
        ignored := setval(counter, ms * 4194304 + tag + n) IS NULL;
        due := false;
      END IF;
      RAISE SQLSTATE 'PS000';
    EXCEPTION WHEN SQLSTATE 'PS000' THEN
      NULL;
    END;
    must_wait := true;
    CONTINUE WHEN due;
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
