-- Operating. These run with the caller's rights, so only the schema's owner can use them.
-- Whoever needs both locks the counter before the tables.

-- The history to be fenced off may be one without quick workers, so they get the full horizon too.
CREATE OR REPLACE FUNCTION {{schema}}.fence() RETURNS timestamptz
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET lock_timeout = '5s'
AS $pgsnow$
DECLARE
  now_ms bigint;
BEGIN
  PERFORM pg_sequence_last_value({{literal (print schema ".counter")}});
  now_ms := {{schema}}.lock_space();
  UPDATE {{schema}}.space
     SET fence = greatest(fence, now_ms + horizon_ms + skew_ms),
         quick_fence = CASE WHEN quick_fence IS NOT NULL THEN greatest(quick_fence, now_ms + horizon_ms + skew_ms) END;
  PERFORM {{schema}}.start_quick_workers(now_ms);
  PERFORM {{schema}}.advance_counter(now_ms + {{.Skew.Milliseconds}} - 1);
  RETURN {{schema}}.from_ms(({{schema}}.read_space()).fence);
END $pgsnow$;

-- A mark within the horizon may belong to a live lease, and stops nobody: it stays.
CREATE OR REPLACE FUNCTION {{schema}}.reset_fence() RETURNS integer
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $pgsnow$
DECLARE
  now_ms  bigint := {{schema}}.lock_space();
  lowered integer;
BEGIN
  UPDATE {{schema}}.space
     SET fence = least(fence, now_ms - 1),
         quick_fence = CASE WHEN quick_fence IS NOT NULL THEN least(quick_fence, now_ms - 1) END,
         dropped_until = least(dropped_until, now_ms + horizon_ms);
  UPDATE {{schema}}.worker
     SET holder = NULL, holder_name = NULL, held_since = NULL, reserved_until = now_ms - 1
   WHERE reserved_until > now_ms + {{.Horizon.Milliseconds}};
  GET DIAGNOSTICS lowered = ROW_COUNT;
  RETURN lowered;
END $pgsnow$;

-- next_id() has the range's last worker written into it. With the first one written into a
-- function too, initialize() can tell the range when the rows are gone.
CREATE FUNCTION {{schema}}.define_first_worker(first integer) RETURNS void
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $pgsnow$
BEGIN
  EXECUTE format('CREATE OR REPLACE FUNCTION %I.first_worker() RETURNS integer LANGUAGE sql STABLE RETURN %s', {{schemaText}}, first);
END $pgsnow$;
COMMENT ON FUNCTION {{schema}}.define_first_worker IS 'Internal. Writes a worker into first_worker().';
SELECT {{schema}}.define_first_worker(({{schema}}.read_space()).first_worker);
COMMENT ON FUNCTION {{schema}}.first_worker IS 'Internal. Where the worker range starts.';

CREATE OR REPLACE FUNCTION {{schema}}.set_worker_range(first integer, last integer) RETURNS void
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET lock_timeout = '2s'
AS $pgsnow$
DECLARE
  counter CONSTANT regclass := {{literal (print schema ".counter")}};
  s          {{schema}}.space;
  start      bigint;
  sql_worker integer;
  generation bigint;
BEGIN
  IF (0 <= first AND first < last AND last <= {{.Mask .Layout.WorkerBits}} AND last - first < 65536) IS NOT TRUE THEN
    RAISE 'the worker range %-% must hold 2 to 65536 workers within 0-{{.Mask .Layout.WorkerBits}}', first, last
      USING ERRCODE = 'invalid_parameter_value';
  END IF;
  -- Wait for the transactions that use next_id() before holding up any renewal.
  ALTER SEQUENCE {{schema}}.counter NO CYCLE;
  start := {{schema}}.lock_space();
  PERFORM {{schema}}.refuse_if_retired();
  s := {{schema}}.read_space();
  sql_worker := {{schema}}.next_id_slot() >> 10;

  -- Only workers that were leased and stay so keep their rows. Remember how far the others have got.
  WITH dropped AS (
    DELETE FROM {{schema}}.worker
     WHERE worker < greatest(first, s.first_worker) OR worker >= least(last, s.last_worker) OR worker = sql_worker
    RETURNING reserved_until)
  SELECT greatest(s.dropped_until, max(reserved_until)) INTO s.dropped_until FROM dropped;
  IF last <> sql_worker THEN
    s.dropped_until := greatest(s.dropped_until, (nextval(counter) >> 22) + ({{.CounterEpoch}}));
  END IF;
  -- A worker that takes a new place starts past all that anyone can have minted on it.
  start := greatest(start + s.horizon_ms + s.skew_ms, s.fence, s.dropped_until);

  IF last <> sql_worker THEN
    generation := ({{schema}}.next_id_slot() + 1) & 1023;
    EXECUTE format('ALTER SEQUENCE %s RESTART %s', counter, (start - ({{.CounterEpoch}})) * 4194304 + (generation << 12) + 4096);
    PERFORM {{schema}}.define_next_id(last, generation);
  END IF;
  PERFORM {{schema}}.define_first_worker(first);
  INSERT INTO {{schema}}.worker (worker, reserved_until)
  SELECT generate_series(first, last - 1), start ON CONFLICT DO NOTHING;
  UPDATE {{schema}}.space SET first_worker = first, last_worker = last, dropped_until = s.dropped_until;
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
  INSERT INTO {{schema}}.space (oldest_library, epoch_ms, time_bits, worker_bits, sequence_bits, datacenter_bits,
                                horizon_ms, skew_ms, first_worker, last_worker, incarnation)
  VALUES (1, {{.Layout.EpochMillis}}, {{.Layout.TimeBits}}, {{.Layout.WorkerBits}}, {{.Layout.SequenceBits}}, {{.Layout.DatacenterBits}},
          {{.Horizon.Milliseconds}}, {{.Skew.Milliseconds}}, least({{schema}}.first_worker(), last - 1), last, {{schema}}.incarnation())
      ON CONFLICT DO NOTHING;
  refilled := FOUND;
  INSERT INTO {{schema}}.worker (worker, reserved_until)
  SELECT generate_series(first_worker, last_worker - 1), now_ms - 1 FROM {{schema}}.space ON CONFLICT DO NOTHING;
  IF refilled OR FOUND THEN
    PERFORM {{schema}}.fence();
  END IF;

  PERFORM setval(pg_get_serial_sequence(versions, 'id'), max(id)) FROM {{schema}}.pgsnow_version;
  INSERT INTO {{schema}}.pgsnow_version (version_id, is_applied)
  SELECT version, true FROM generate_series(0, {{schema}}.schema_version()) AS version
   WHERE version NOT IN (SELECT version_id FROM {{schema}}.pgsnow_version);
END $pgsnow$;
COMMENT ON FUNCTION {{schema}}.initialize IS 'Fills the tables that were emptied, or restored without their rows, behind a fence. Otherwise it does nothing.';

CREATE FUNCTION {{schema}}.schema_version() RETURNS integer
  LANGUAGE sql STABLE
  RETURN 2;
COMMENT ON FUNCTION {{schema}}.schema_version IS 'Internal. The last migration applied, whatever rows the version table has been given.';
