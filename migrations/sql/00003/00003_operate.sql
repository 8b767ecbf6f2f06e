-- Operating. These run with the caller's rights, so only the schema's owner can use them.
-- Whoever needs both locks the counter before the tables.

CREATE OR REPLACE FUNCTION {{schema}}.lock_space() RETURNS bigint
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET lock_timeout = '5s'
AS $pgsnow$
DECLARE
  now_ms bigint;
BEGIN
  PERFORM {{schema}}.begin_change();
  LOCK {{schema}}.space, {{schema}}.worker IN EXCLUSIVE MODE;
  now_ms := {{schema}}.now_ms();
  PERFORM {{schema}}.fence_new_incarnation(now_ms);
  -- A copied row can bring a longer horizon, and does not redefine the function.
  PERFORM {{schema}}.define_fence_horizon(horizon_ms) FROM {{schema}}.space WHERE horizon_ms > {{schema}}.fence_horizon();
  RETURN now_ms;
END $pgsnow$;

-- The history to be fenced off may be one without quick workers, so they get the full horizon too.
CREATE OR REPLACE FUNCTION {{schema}}.fence() RETURNS timestamptz
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET lock_timeout = '5s'
AS $pgsnow$
DECLARE
  now_ms bigint;
BEGIN
  PERFORM pg_sequence_last_value({{literal (print schema ".counter")}});
  now_ms := {{schema}}.lock_space();
  PERFORM {{schema}}.enable_replica_triggers();
  PERFORM {{schema}}.fence_new_incarnation(now_ms); -- due if the triggers were off
  UPDATE {{schema}}.space
     SET fence = greatest(fence, now_ms + horizon_ms + skew_ms),
         quick_fence = CASE WHEN quick_fence IS NOT NULL THEN greatest(quick_fence, now_ms + horizon_ms + skew_ms) END;
  PERFORM {{schema}}.start_quick_workers(now_ms);
  PERFORM {{schema}}.advance_counter(now_ms + {{.Skew.Milliseconds}} - 1);
  RETURN {{schema}}.from_ms(({{schema}}.read_space()).fence);
END $pgsnow$;

-- For a restore to before a time when the clock was ahead: the forgotten grants then end later than
-- fence() supposes. No command lowers the counter again, so a time that is far off is taken for a slip.
CREATE FUNCTION {{schema}}.fence_until(until timestamptz) RETURNS timestamptz
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET lock_timeout = '5s'
AS $pgsnow$
DECLARE
  until_ms bigint;
BEGIN
  IF (until BETWEEN 'epoch' AND clock_timestamp() + interval '168 hours') IS NOT TRUE THEN
    RAISE 'a fence can stand at most 7 days ahead of the database''s clock, and % is not such a time', until
      USING ERRCODE = 'invalid_parameter_value';
  END IF;
  until_ms := ceil(extract(epoch FROM until) * 1000);
  PERFORM pg_sequence_last_value({{literal (print schema ".counter")}});
  PERFORM {{schema}}.lock_space();
  PERFORM {{schema}}.refuse_if_retired(); -- its counter cannot be moved
  PERFORM {{schema}}.refuse_while_nodes_mint(); -- nor can theirs
  PERFORM {{schema}}.fence();
  PERFORM set_config('pgsnow.own_write', 'on', true);
  UPDATE {{schema}}.space
     SET fenced_until = until_ms,
         fence = greatest(fence, until_ms),
         quick_fence = CASE WHEN quick_fence IS NOT NULL THEN greatest(quick_fence, until_ms) END;
  PERFORM set_config('pgsnow.own_write', 'off', true);
  PERFORM {{schema}}.advance_counter(until_ms);
  RETURN {{schema}}.from_ms(({{schema}}.read_space()).fence);
END $pgsnow$;
COMMENT ON FUNCTION {{schema}}.fence_until IS 'fence(), and no ID dated up to the given time is minted any more. Returns the fence.';

-- A mark within the horizon may belong to a live lease, and stops nobody: it stays.
CREATE OR REPLACE FUNCTION {{schema}}.reset_fence() RETURNS integer
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $pgsnow$
DECLARE
  now_ms  bigint := {{schema}}.lock_space();
  lowered integer;
BEGIN
  PERFORM set_config('pgsnow.own_write', 'on', true);
  UPDATE {{schema}}.space
     SET fence = least(fence, greatest(now_ms - 1, fenced_until)),
         quick_fence = CASE WHEN quick_fence IS NOT NULL THEN least(quick_fence, greatest(now_ms - 1, fenced_until)) END,
         dropped_until = least(dropped_until, now_ms + horizon_ms);
  UPDATE {{schema}}.worker
     SET holder = NULL, holder_name = NULL, held_since = NULL, reserved_until = now_ms - 1
   WHERE reserved_until > now_ms + ({{schema}}.read_space()).horizon_ms;
  GET DIAGNOSTICS lowered = ROW_COUNT;
  PERFORM set_config('pgsnow.own_write', 'off', true);
  RETURN lowered;
END $pgsnow$;

CREATE OR REPLACE FUNCTION {{schema}}.set_worker_range(first integer, last integer) RETURNS void
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET lock_timeout = '2s'
AS $pgsnow$
DECLARE
  counter CONSTANT regclass := {{literal (print schema ".counter")}};
  s          {{schema}}.space;
  now_ms     bigint;
  start      bigint;
  sql_worker integer;
  generation bigint;
BEGIN
  IF (0 <= first AND first < last AND last <= {{.Mask .Layout.WorkerBits}} AND last - first < 65536) IS NOT TRUE THEN
    RAISE 'the worker range %-% must hold 2 to 65536 workers within 0-{{.Mask .Layout.WorkerBits}}', first, last
      USING ERRCODE = 'invalid_parameter_value';
  END IF;
  -- Wait for the transactions that use next_id() before holding up any renewal.
  PERFORM {{schema}}.hold_counter();
  now_ms := {{schema}}.lock_space();
  PERFORM {{schema}}.refuse_if_retired();
  IF last = ANY ({{schema}}.node_workers()) THEN -- C1
    RAISE 'the range cannot end at worker %, which was given to a Citus node', last USING ERRCODE = 'invalid_parameter_value';
  END IF;
  PERFORM {{schema}}.refuse_while_nodes_mint(first, last - 1);
  s := {{schema}}.read_space();
  sql_worker := {{schema}}.next_id_slot() >> 10;

  -- Only workers that were leased and stay so keep their rows. Remember how far the others have got.
  PERFORM set_config('pgsnow.own_write', 'on', true);
  WITH dropped AS (
    DELETE FROM {{schema}}.worker
     WHERE worker < greatest(first, s.first_worker) OR worker >= least(last, s.last_worker) OR worker = sql_worker
    RETURNING reserved_until)
  SELECT greatest(s.dropped_until, max(reserved_until)) INTO s.dropped_until FROM dropped;
  IF last <> sql_worker THEN
    s.dropped_until := greatest(s.dropped_until, {{schema}}.counter_top());
  END IF;
  -- A worker that takes a new place starts past all that anyone can have minted on it.
  start := greatest(now_ms + s.horizon_ms + s.skew_ms, s.fence, s.dropped_until);

  IF last <> sql_worker THEN
    generation := ({{schema}}.next_id_slot() + 1) & 1023;
    PERFORM {{schema}}.run_ddl(format('ALTER SEQUENCE %s RESTART %s', counter, (start - ({{.CounterEpoch}})) * 4194304 + (generation << 12) + 4096));
    PERFORM {{schema}}.define_next_id(last, generation);
    PERFORM {{schema}}.define_counter_floor(start, now_ms);
  END IF;
  PERFORM {{schema}}.define_first_worker(first);
  INSERT INTO {{schema}}.worker (worker, reserved_until)
  SELECT w, start FROM generate_series(first, last - 1) AS w WHERE w <> ALL ({{schema}}.node_workers()) ON CONFLICT DO NOTHING;
  IF NOT EXISTS (SELECT FROM {{schema}}.worker WHERE {{schema}}.is_leasable(worker, first, last)) THEN
    RAISE 'the range %-% leaves no worker to lease, besides those given to Citus nodes', first, last USING ERRCODE = 'invalid_parameter_value';
  END IF;
  UPDATE {{schema}}.space SET first_worker = first, last_worker = last, dropped_until = s.dropped_until;
  PERFORM set_config('pgsnow.own_write', 'off', true);
END $pgsnow$;

CREATE OR REPLACE FUNCTION {{schema}}.define_first_worker(first integer) RETURNS void
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $pgsnow$
BEGIN
  PERFORM {{schema}}.run_ddl(format('CREATE OR REPLACE FUNCTION %I.first_worker() RETURNS integer LANGUAGE sql STABLE RETURN %s', {{schemaText}}, first));
END $pgsnow$;

CREATE OR REPLACE FUNCTION {{schema}}.initialize() RETURNS void
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET lock_timeout = '5s'
AS $pgsnow$
DECLARE
  now_ms   bigint := {{schema}}.now_ms();
  last     integer := {{schema}}.next_id_slot() >> 10;
  versions text := {{literal (print schema ".pgsnow_version")}};
  refilled boolean;
BEGIN
  PERFORM pg_sequence_last_value({{literal (print schema ".counter")}});
  LOCK {{schema}}.space, {{schema}}.worker IN EXCLUSIVE MODE;
  PERFORM {{schema}}.check_time(now_ms);
  PERFORM set_config('pgsnow.own_write', 'on', true);
  INSERT INTO {{schema}}.space (oldest_library, epoch_ms, time_bits, worker_bits, sequence_bits, datacenter_bits,
                                horizon_ms, skew_ms, first_worker, last_worker, incarnation)
  VALUES (1, {{.Layout.EpochMillis}}, {{.Layout.TimeBits}}, {{.Layout.WorkerBits}}, {{.Layout.SequenceBits}}, {{.Layout.DatacenterBits}},
          {{schema}}.fence_horizon(), {{.Skew.Milliseconds}}, least({{schema}}.first_worker(), last - 1), last, {{schema}}.incarnation())
      ON CONFLICT DO NOTHING;
  refilled := FOUND;
  INSERT INTO {{schema}}.worker (worker, reserved_until)
  SELECT w, now_ms - 1 FROM {{schema}}.space, generate_series(first_worker, last_worker - 1) AS w
   WHERE w <> ALL ({{schema}}.node_workers()) ON CONFLICT DO NOTHING;
  refilled := refilled OR FOUND;
  PERFORM set_config('pgsnow.own_write', 'off', true);
  IF refilled THEN
    PERFORM {{schema}}.fence();
  END IF;

  PERFORM setval(pg_get_serial_sequence(versions, 'id'), max(id)) FROM {{schema}}.pgsnow_version;
  INSERT INTO {{schema}}.pgsnow_version (version_id, is_applied)
  SELECT version, true FROM generate_series(0, {{schema}}.schema_version()) AS version
   WHERE version NOT IN (SELECT version_id FROM {{schema}}.pgsnow_version);
END $pgsnow$;

CREATE OR REPLACE FUNCTION {{schema}}.schema_version() RETURNS integer
  LANGUAGE sql STABLE
  RETURN 3;
