--
-- PostgreSQL database dump
--



SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;

--
-- Name: pgsnow; Type: SCHEMA; Schema: -; Owner: -
--

CREATE SCHEMA pgsnow;


--
-- Name: SCHEMA pgsnow; Type: COMMENT; Schema: -; Owner: -
--

COMMENT ON SCHEMA pgsnow IS 'Created and managed by pgsnow.';


--
-- Name: answer; Type: TYPE; Schema: pgsnow; Owner: -
--

CREATE TYPE pgsnow.answer AS (
	status text,
	worker integer,
	token uuid,
	lo bigint,
	hi bigint
);


--
-- Name: TYPE answer; Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON TYPE pgsnow.answer IS 'Internal. One row of the result of acquire().';


--
-- Name: acquire(uuid, integer, bigint, text, integer[], uuid[], integer, integer); Type: FUNCTION; Schema: pgsnow; Owner: -
--

CREATE FUNCTION pgsnow.acquire(identity uuid, library integer, not_after bigint, claimant text, workers integer[], tokens uuid[], needed integer, extras integer) RETURNS SETOF pgsnow.answer
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
BEGIN
  RETURN QUERY
  SELECT CASE a.status WHEN 'moved' THEN 'lost' ELSE a.status END, a.worker, a.token, a.lo, a.hi
    FROM "pgsnow".acquire_leases(identity, library, not_after, claimant, workers, tokens, needed, extras, NULL, NULL, 0) AS a;
END $$;


--
-- Name: FUNCTION acquire(identity uuid, library integer, not_after bigint, claimant text, workers integer[], tokens uuid[], needed integer, extras integer); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.acquire(identity uuid, library integer, not_after bigint, claimant text, workers integer[], tokens uuid[], needed integer, extras integer) IS 'Internal. acquire_leases() for libraries that know no bridges.';


--
-- Name: acquire_leases(uuid, integer, bigint, text, integer[], uuid[], integer, integer, integer[], uuid[], integer); Type: FUNCTION; Schema: pgsnow; Owner: -
--

CREATE FUNCTION pgsnow.acquire_leases(identity uuid, library integer, not_after bigint, claimant text, workers integer[], tokens uuid[], needed integer, extras integer, bridge_workers integer[], bridge_tokens uuid[], bridges_wanted integer) RETURNS SETOF pgsnow.answer
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET lock_timeout TO '1500ms'
    AS $$
DECLARE
  s       "pgsnow".space;
  now_us  bigint;
  now_ms  bigint;
  refusal text;
  spare   integer; -- free workers beyond half of all
  answers "pgsnow".answer[];
BEGIN
  PERFORM "pgsnow".begin_grant();
  now_us := extract(epoch FROM clock_timestamp()) * 1000000;
  now_ms := now_us / 1000;
  RETURN NEXT "pgsnow".notice('now', lo => now_us);

  s := "pgsnow".read_space();
  refusal := CASE WHEN s.identity IS DISTINCT FROM identity THEN 'replaced'
                  WHEN s.oldest_library > library THEN 'outdated'
                  WHEN now_ms > not_after THEN 'clock' END;
  IF refusal IS NOT NULL THEN
    RETURN NEXT "pgsnow".notice(refusal);
    RETURN;
  END IF;

  PERFORM "pgsnow".fence_new_incarnation(now_ms);
  IF extras > 0 THEN
    PERFORM FROM "pgsnow".space FOR UPDATE; -- growers take turns
  END IF;
  s := "pgsnow".read_space();
  claimant := coalesce(left(claimant, 200), '');
  bridge_workers := coalesce(bridge_workers, ARRAY[]::integer[]);
  IF cardinality(bridge_workers) > 0 THEN -- wait for rows only before claiming any, so that two calls cannot deadlock
    PERFORM FROM "pgsnow".worker WHERE worker = ANY (bridge_workers) AND holder = ANY (bridge_tokens) FOR UPDATE;
  END IF;

  answers := "pgsnow".renew_leases(s, now_ms, claimant, coalesce(workers, ARRAY[]::integer[]), tokens);
  IF extras > 0 OR cardinality(workers) > 1 THEN
    SELECT count(*) FILTER (WHERE holder IS NULL OR reserved_until < now_ms) - (count(*) + 1) / 2
      INTO spare FROM "pgsnow".worker WHERE worker BETWEEN s.first_worker AND s.last_worker - 1;
    IF spare < 0 THEN
      answers := answers || "pgsnow".notice('crowded');
    END IF;
    extras := CASE WHEN s.fence >= now_ms THEN 0 ELSE greatest(0, least(extras, spare - needed)) END;
  END IF;
  IF needed + extras > 0 THEN
    answers := answers || "pgsnow".claim_workers(s, now_ms, claimant, needed, extras, bridge_workers);
  END IF;
  IF cardinality(bridge_workers) > 0 OR bridges_wanted > 0 THEN
    answers := answers || "pgsnow".keep_bridges(s, now_ms, claimant, bridge_workers, bridge_tokens, bridges_wanted,
      ARRAY(SELECT a.worker FROM unnest(answers) AS a WHERE a.status IN ('ok', 'wait')));
  END IF;
  RETURN QUERY SELECT * FROM unnest(answers);
END $$;


--
-- Name: FUNCTION acquire_leases(identity uuid, library integer, not_after bigint, claimant text, workers integer[], tokens uuid[], needed integer, extras integer, bridge_workers integer[], bridge_tokens uuid[], bridges_wanted integer); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.acquire_leases(identity uuid, library integer, not_after bigint, claimant text, workers integer[], tokens uuid[], needed integer, extras integer, bridge_workers integer[], bridge_tokens uuid[], bridges_wanted integer) IS 'Internal. Renews and claims leases and bridges. A grant counts only once its commit is acknowledged.';


--
-- Name: advance_counter(bigint); Type: FUNCTION; Schema: pgsnow; Owner: -
--

CREATE FUNCTION pgsnow.advance_counter(past_ms bigint) RETURNS void
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
DECLARE
  counter CONSTANT regclass := '"pgsnow".counter';
  past    CONSTANT bigint := past_ms - (1567906170596);
  tag     bigint;
BEGIN
  PERFORM pg_sequence_last_value(counter); -- holds off set_worker_range() and retire()
  IF "pgsnow".is_retired() THEN
    RETURN; -- take_over() moves it
  END IF;
  tag := ("pgsnow".next_id_slot() & 1023) << 12;
  BEGIN
    PERFORM pg_advisory_xact_lock(1885827951, counter::oid::integer);
    IF (nextval(counter) - tag) >> 22 <= past THEN
      PERFORM setval(counter, (past + 1) * 4194304 + tag);
    END IF;
    RAISE SQLSTATE 'PS000';
  EXCEPTION WHEN SQLSTATE 'PS000' THEN
    NULL;
  END;
END $$;


--
-- Name: FUNCTION advance_counter(past_ms bigint); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.advance_counter(past_ms bigint) IS 'Internal. Moves next_id() past a millisecond, unless it is there already.';


--
-- Name: await_cutover(uuid); Type: FUNCTION; Schema: pgsnow; Owner: -
--

CREATE FUNCTION pgsnow.await_cutover(new_ticket uuid) RETURNS void
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET lock_timeout TO '2s'
    AS $$
BEGIN
  PERFORM "pgsnow".define_cutover_state(number, new_ticket, false, successor, successor_name) FROM "pgsnow".cutover_state();
END $$;


--
-- Name: FUNCTION await_cutover(new_ticket uuid); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.await_cutover(new_ticket uuid) IS 'Internal. Gives this database the ticket of a cut-over to it. Minting is not affected.';


--
-- Name: begin_change(); Type: FUNCTION; Schema: pgsnow; Owner: -
--

CREATE FUNCTION pgsnow.begin_change() RETURNS void
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
BEGIN
  -- An older snapshot could hide a fence.
  IF current_setting('transaction_isolation') <> 'read committed' THEN
    RAISE 'pgsnow needs a READ COMMITTED transaction here' USING ERRCODE = 'invalid_transaction_state';
  END IF;
  -- Every other level flushes the commit. A SET clause would end before it.
  IF current_setting('synchronous_commit') = 'off' THEN
    PERFORM set_config('synchronous_commit', 'on', true);
  END IF;
END $$;


--
-- Name: FUNCTION begin_change(); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.begin_change() IS 'Internal. Makes sure that this transaction reads the present and commits durably.';


--
-- Name: begin_grant(); Type: FUNCTION; Schema: pgsnow; Owner: -
--

CREATE FUNCTION pgsnow.begin_grant() RETURNS void
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
BEGIN
  PERFORM "pgsnow".begin_change();
  -- Lock before reading the incarnation, the retirement or the clock: a restore or a cut-over may be committing.
  LOCK "pgsnow".space, "pgsnow".worker IN ROW EXCLUSIVE MODE;
  PERFORM "pgsnow".refuse_if_retired(); -- invariant 6
END $$;


--
-- Name: FUNCTION begin_grant(); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.begin_grant() IS 'Internal. Opens a call that grants.';


--
-- Name: catch_up(); Type: FUNCTION; Schema: pgsnow; Owner: -
--

CREATE FUNCTION pgsnow.catch_up() RETURNS bigint
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET lock_timeout TO '0'
    AS $$
DECLARE
  counter CONSTANT regclass := '"pgsnow".counter';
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
      slot := "pgsnow".next_id_slot();
      tag := (slot & 1023) << 12;
      ms := (n - tag) >> 22;
      n := (n - tag) & 4194303;
      clock := "pgsnow".now_ms() - (1567906170596);

      -- The clock is rounded down here, so this holds for every call that next_id() found too late.
      due := ms <= clock - 10 OR (n >= 4096 AND (ms < clock OR ms IS NOT DISTINCT FROM slept_on AND ms - clock > 50));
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
        n := CASE WHEN ms >= clock - 1 THEN 0 ELSE hashint8(clock) & ((4096 - 1) >> 2) END;
        IF NOT due THEN -- an early call has passed over a value with these low bits, so it takes another such
          n := (n | 15) & (4096 - 1);
        END IF;
        ms := greatest(clock, ms + 1);
        IF ms + (1567906170596) >= 3766929426148 THEN
          PERFORM "pgsnow".check_time(ms + (1567906170596)); -- raises the error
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
    EXIT WHEN n < 4096;

    -- The millisecond is full. Wait for the clock, but only one tick where it is far behind.
    PERFORM pg_sleep(CASE WHEN ms - clock > 50 THEN 1 ELSE greatest(ms - clock, 1) END / 1000.0);
    slept_on := ms;
  END LOOP;
  RETURN ((ms + 0) << 22) | ((slot >> 10) << 12) | n;
END $$;


--
-- Name: FUNCTION catch_up(); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.catch_up() IS 'Internal. The slow path of next_id(): moves the counter to a new millisecond.';


--
-- Name: reject_id(bigint); Type: FUNCTION; Schema: pgsnow; Owner: -
--

CREATE FUNCTION pgsnow.reject_id(id bigint) RETURNS bigint
    LANGUAGE plpgsql IMMUTABLE STRICT COST 1 PARALLEL SAFE
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
BEGIN
  RAISE '% is not an ID of this layout, which runs from 0 to 9223372036854775807', id USING ERRCODE = 'numeric_value_out_of_range';
END $$;


--
-- Name: FUNCTION reject_id(id bigint); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.reject_id(id bigint) IS 'Internal. Raises the error for a number that is no ID.';


--
-- Name: check_id(bigint); Type: FUNCTION; Schema: pgsnow; Owner: -
--

CREATE FUNCTION pgsnow.check_id(id bigint) RETURNS bigint
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN CASE WHEN ((id >= 0) AND (id <= '9223372036854775807'::bigint)) THEN id ELSE pgsnow.reject_id(id) END;


--
-- Name: FUNCTION check_id(id bigint); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.check_id(id bigint) IS 'Internal. The ID, or an error where it does not fit the layout.';


--
-- Name: check_time(numeric); Type: FUNCTION; Schema: pgsnow; Owner: -
--

CREATE FUNCTION pgsnow.check_time(ms numeric) RETURNS bigint
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
BEGIN
  IF ms < 1567906170596 THEN
    RAISE 'the time is before the epoch of the ID layout, 2019-09-08T01:29:30.596Z' USING ERRCODE = 'datetime_field_overflow';
  ELSIF ms >= 3766929426148 THEN
    RAISE 'the time is past the end of the ID layout, 2089-05-14T17:17:06.148Z' USING ERRCODE = 'datetime_field_overflow';
  END IF;
  RETURN floor(ms)::bigint - (1567906170596);
END $$;


--
-- Name: FUNCTION check_time(ms numeric); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.check_time(ms numeric) IS 'Internal. The time field for milliseconds since 1970, or an error where they do not fit.';


SET default_tablespace = '';

SET default_table_access_method = heap;

--
-- Name: space; Type: TABLE; Schema: pgsnow; Owner: -
--

CREATE TABLE pgsnow.space (
    singleton boolean DEFAULT true NOT NULL,
    identity uuid DEFAULT gen_random_uuid() NOT NULL,
    oldest_library integer NOT NULL,
    epoch_ms bigint NOT NULL,
    time_bits integer NOT NULL,
    worker_bits integer NOT NULL,
    sequence_bits integer NOT NULL,
    datacenter_bits integer NOT NULL,
    horizon_ms bigint NOT NULL,
    skew_ms bigint NOT NULL,
    first_worker integer NOT NULL,
    last_worker integer NOT NULL,
    incarnation text NOT NULL,
    fence bigint DEFAULT 0 NOT NULL,
    dropped_until bigint DEFAULT 0 NOT NULL,
    quick_fence bigint,
    quick_wanted boolean DEFAULT true NOT NULL,
    CONSTRAINT space_epoch_ms_check CHECK ((epoch_ms = '1567906170596'::bigint)),
    CONSTRAINT space_horizon_ms_check CHECK ((horizon_ms = 30000)),
    CONSTRAINT space_sequence_bits_check CHECK ((sequence_bits = 12)),
    CONSTRAINT space_singleton_check CHECK (singleton),
    CONSTRAINT space_skew_ms_check CHECK ((skew_ms = 50)),
    CONSTRAINT space_time_bits_check CHECK ((time_bits = 41)),
    CONSTRAINT space_worker_bits_check CHECK ((worker_bits = 10))
);


--
-- Name: TABLE space; Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON TABLE pgsnow.space IS 'The settings and the fence of this space of IDs. One row; never edit it by hand.';


--
-- Name: COLUMN space.identity; Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON COLUMN pgsnow.space.identity IS 'Tells this installation from any other. A provider that meets another stops.';


--
-- Name: COLUMN space.oldest_library; Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON COLUMN pgsnow.space.oldest_library IS 'The oldest library that this schema serves, named by the last migration that the library knows.';


--
-- Name: COLUMN space.horizon_ms; Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON COLUMN pgsnow.space.horizon_ms IS 'How far ahead a lease reaches.';


--
-- Name: COLUMN space.skew_ms; Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON COLUMN pgsnow.space.skew_ms IS 'How far apart the clocks of two servers may be at a failover.';


--
-- Name: COLUMN space.last_worker; Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON COLUMN pgsnow.space.last_worker IS 'The worker of next_id(). The rest of the range is leased.';


--
-- Name: COLUMN space.incarnation; Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON COLUMN pgsnow.space.incarnation IS 'The value of incarnation() when the fence was last checked.';


--
-- Name: COLUMN space.fence; Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON COLUMN pgsnow.space.fence IS 'No millisecond up to this one is granted any more.';


--
-- Name: COLUMN space.dropped_until; Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON COLUMN pgsnow.space.dropped_until IS 'The highest mark of any worker that has left the range.';


--
-- Name: COLUMN space.quick_fence; Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON COLUMN pgsnow.space.quick_fence IS 'The fence of the quick workers. NULL until they start; they never end.';


--
-- Name: COLUMN space.quick_wanted; Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON COLUMN pgsnow.space.quick_wanted IS 'Whether quick workers may start.';


--
-- Name: claim_workers(pgsnow.space, bigint, text, integer, integer, integer[]); Type: FUNCTION; Schema: pgsnow; Owner: -
--

CREATE FUNCTION pgsnow.claim_workers(s pgsnow.space, now_ms bigint, claimant text, needed integer, extras integer, own_bridges integer[]) RETURNS pgsnow.answer[]
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
DECLARE
  w       "pgsnow".worker;
  picked  "pgsnow".worker[];
  answers "pgsnow".answer[];
  soonest bigint;
BEGIN
  -- Ordinary workers first. Only a needed claim goes on to the quick ones, and then to those of others' bridges.
  picked := ARRAY(SELECT f FROM "pgsnow".lock_free_workers(s, now_ms, false, needed + extras, own_bridges) AS f);
  IF cardinality(picked) < needed THEN
    picked := picked || ARRAY(SELECT f FROM "pgsnow".lock_free_workers(s, now_ms, true, needed - cardinality(picked), own_bridges) AS f);
    picked := picked || ARRAY(
      SELECT b FROM "pgsnow".worker AS b
       WHERE bridging AND NOT "pgsnow".is_free(b, s, now_ms) AND "pgsnow".is_leasable(worker, s.first_worker, s.last_worker)
         AND worker <> ALL (own_bridges)
       ORDER BY reserved_until LIMIT needed - cardinality(picked) FOR UPDATE SKIP LOCKED);
  END IF;
  FOREACH w IN ARRAY picked LOOP
    w.bridging := false;
    answers := answers || "pgsnow".grant_range(w, s, now_ms, claimant);
  END LOOP;

  IF cardinality(picked) < needed THEN
    SELECT min(reserved_until) INTO soonest FROM "pgsnow".worker WHERE worker BETWEEN s.first_worker AND s.last_worker - 1;
    IF soonest IS NULL THEN
      PERFORM "pgsnow".refuse_emptied('worker');
    END IF;
    answers := answers || "pgsnow".notice('full', lo => soonest);
  END IF;
  RETURN answers;
END $$;


--
-- Name: FUNCTION claim_workers(s pgsnow.space, now_ms bigint, claimant text, needed integer, extras integer, own_bridges integer[]); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.claim_workers(s pgsnow.space, now_ms bigint, claimant text, needed integer, extras integer, own_bridges integer[]) IS 'Internal. Claims the workers that a provider needs, and the extras that it may have.';


--
-- Name: cutover_state(); Type: FUNCTION; Schema: pgsnow; Owner: -
--

CREATE FUNCTION pgsnow.cutover_state(OUT number integer, OUT ticket uuid, OUT taken_over boolean, OUT successor uuid, OUT successor_name text) RETURNS record
    LANGUAGE sql STABLE
    AS $$SELECT 0, NULL::uuid, false, NULL::uuid, NULL::text$$;


--
-- Name: FUNCTION cutover_state(OUT number integer, OUT ticket uuid, OUT taken_over boolean, OUT successor uuid, OUT successor_name text); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.cutover_state(OUT number integer, OUT ticket uuid, OUT taken_over boolean, OUT successor uuid, OUT successor_name text) IS 'Internal. What this database knows of cut-overs.';


--
-- Name: define_cutover_state(integer, uuid, boolean, uuid, text); Type: FUNCTION; Schema: pgsnow; Owner: -
--

CREATE FUNCTION pgsnow.define_cutover_state(number integer, ticket uuid, taken_over boolean, successor uuid, successor_name text) RETURNS void
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $_$
BEGIN
  PERFORM "pgsnow".begin_change();
  EXECUTE format($sql$
    CREATE OR REPLACE FUNCTION %I.cutover_state(OUT number integer, OUT ticket uuid, OUT taken_over boolean,
                                                OUT successor uuid, OUT successor_name text)
      LANGUAGE sql STABLE AS %L
  $sql$, 'pgsnow',
    format('SELECT %s, %L::uuid, %L::boolean, %L::uuid, %L::text', number, ticket, taken_over, successor, successor_name));
END $_$;


--
-- Name: FUNCTION define_cutover_state(number integer, ticket uuid, taken_over boolean, successor uuid, successor_name text); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.define_cutover_state(number integer, ticket uuid, taken_over boolean, successor uuid, successor_name text) IS 'Internal. Writes its arguments into cutover_state().';


--
-- Name: define_first_worker(integer); Type: FUNCTION; Schema: pgsnow; Owner: -
--

CREATE FUNCTION pgsnow.define_first_worker(first integer) RETURNS void
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
BEGIN
  EXECUTE format('CREATE OR REPLACE FUNCTION %I.first_worker() RETURNS integer LANGUAGE sql STABLE RETURN %s', 'pgsnow', first);
END $$;


--
-- Name: FUNCTION define_first_worker(first integer); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.define_first_worker(first integer) IS 'Internal. Writes a worker into first_worker().';


--
-- Name: define_next_id(bigint, bigint); Type: FUNCTION; Schema: pgsnow; Owner: -
--

CREATE FUNCTION pgsnow.define_next_id(worker bigint, generation bigint) RETURNS void
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $_$
BEGIN
  EXECUTE format($sql$
    CREATE OR REPLACE FUNCTION %1$I.next_id_slot() RETURNS bigint
      LANGUAGE sql STABLE
      RETURN (%3$s::bigint << 10) | %4$s;

    CREATE OR REPLACE FUNCTION %1$I.next_id() RETURNS bigint
      LANGUAGE sql VOLATILE
      RETURN CASE
        WHEN to_timestamp(
               CASE ((nextval(%2$L) - (%4$s << 12)) & ((4194304 - 4096) | 15)) / 15
                 WHEN 0 THEN ((1567906170596 + 10.5) / 1000)::float8
                 WHEN 1 THEN ((1567906170596 + 5.5) / 1000)::float8
               END + (currval(%2$L) >> 22)::float8 * 0.001::float8) >= clock_timestamp()
        THEN currval(%2$L) + ((%3$s - %4$s) << 12)
        ELSE %1$I.catch_up()
      END
  $sql$, 'pgsnow', '"pgsnow".counter', worker, generation);
END $_$;


--
-- Name: FUNCTION define_next_id(worker bigint, generation bigint); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.define_next_id(worker bigint, generation bigint) IS 'Internal. Writes a worker and a generation into next_id().';


--
-- Name: enable_replica_triggers(); Type: FUNCTION; Schema: pgsnow; Owner: -
--

CREATE FUNCTION pgsnow.enable_replica_triggers() RETURNS void
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
BEGIN
  ALTER TABLE "pgsnow".space ENABLE REPLICA TRIGGER keep_fences;
  ALTER TABLE "pgsnow".worker ENABLE REPLICA TRIGGER keep_marks;
  ALTER TABLE "pgsnow".pgsnow_version ENABLE REPLICA TRIGGER keep_versions;
END $$;


--
-- Name: FUNCTION enable_replica_triggers(); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.enable_replica_triggers() IS 'Internal. Has our triggers fire for replicated rows.';


--
-- Name: fence(); Type: FUNCTION; Schema: pgsnow; Owner: -
--

CREATE FUNCTION pgsnow.fence() RETURNS timestamp with time zone
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET lock_timeout TO '5s'
    AS $$
DECLARE
  now_ms bigint;
BEGIN
  PERFORM pg_sequence_last_value('"pgsnow".counter');
  now_ms := "pgsnow".lock_space();
  UPDATE "pgsnow".space
     SET fence = greatest(fence, now_ms + horizon_ms + skew_ms),
         quick_fence = CASE WHEN quick_fence IS NOT NULL THEN greatest(quick_fence, now_ms + horizon_ms + skew_ms) END;
  PERFORM "pgsnow".start_quick_workers(now_ms);
  PERFORM "pgsnow".advance_counter(now_ms + 50 - 1);
  RETURN "pgsnow".from_ms(("pgsnow".read_space()).fence);
END $$;


--
-- Name: FUNCTION fence(); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.fence() IS 'Raises the fence past every lease that the tables may have forgotten, and returns it. Always safe.';


--
-- Name: fence_new_incarnation(bigint); Type: FUNCTION; Schema: pgsnow; Owner: -
--

CREATE FUNCTION pgsnow.fence_new_incarnation(now_ms bigint) RETURNS void
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
DECLARE
  present text := "pgsnow".incarnation();
BEGIN
  -- By invariants 2 and 5, no grant that this server has forgotten ends after its worker's new fence.
  UPDATE "pgsnow".space
     SET incarnation = present,
         fence = greatest(fence, now_ms + horizon_ms + skew_ms),
         quick_fence = CASE WHEN quick_fence IS NOT NULL THEN greatest(quick_fence, now_ms + 1000 + skew_ms) END
   WHERE incarnation <> present;
  IF FOUND THEN -- every other grant waits for this row
    PERFORM "pgsnow".start_quick_workers(now_ms);
  END IF;
END $$;


--
-- Name: FUNCTION fence_new_incarnation(now_ms bigint); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.fence_new_incarnation(now_ms bigint) IS 'Internal. Raises the fence if commits may have been lost. The caller has locked the tables.';


--
-- Name: first_worker(); Type: FUNCTION; Schema: pgsnow; Owner: -
--

CREATE FUNCTION pgsnow.first_worker() RETURNS integer
    LANGUAGE sql STABLE
    RETURN 32;


--
-- Name: FUNCTION first_worker(); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.first_worker() IS 'Internal. Where the worker range starts.';


--
-- Name: from_ms(bigint); Type: FUNCTION; Schema: pgsnow; Owner: -
--

CREATE FUNCTION pgsnow.from_ms(ms bigint) RETURNS timestamp with time zone
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN ((('1970-01-01 00:00:00'::timestamp without time zone + (((ms / 86400000))::double precision * '1 day'::interval)) + (((ms % (86400000)::bigint))::double precision * '00:00:00.001'::interval)) AT TIME ZONE '00:00:00'::interval);


--
-- Name: FUNCTION from_ms(ms bigint); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.from_ms(ms bigint) IS 'Internal. Milliseconds since 1970 as a time.';


--
-- Name: grant_minting(text); Type: FUNCTION; Schema: pgsnow; Owner: -
--

CREATE FUNCTION pgsnow.grant_minting(role text) RETURNS void
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
BEGIN
  PERFORM "pgsnow".set_rights(role, ARRAY['read', 'mint', 'assist'], true);
END $$;


--
-- Name: FUNCTION grant_minting(role text); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.grant_minting(role text) IS 'Lets a role mint, in Go and in SQL. It writes nothing where the role already can.';


--
-- Name: worker; Type: TABLE; Schema: pgsnow; Owner: -
--

CREATE TABLE pgsnow.worker (
    worker integer NOT NULL,
    holder uuid,
    holder_name text,
    held_since bigint,
    floor bigint DEFAULT 0 NOT NULL,
    reserved_until bigint NOT NULL,
    bridging boolean DEFAULT false NOT NULL
)
WITH (fillfactor='40');


--
-- Name: TABLE worker; Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON TABLE pgsnow.worker IS 'One row for each worker that can be leased. Never edit it by hand.';


--
-- Name: COLUMN worker.holder; Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON COLUMN pgsnow.worker.holder IS 'The token of the current claim.';


--
-- Name: COLUMN worker.floor; Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON COLUMN pgsnow.worker.floor IS 'Where the current claim began. A release never lowers the mark below it.';


--
-- Name: COLUMN worker.reserved_until; Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON COLUMN pgsnow.worker.reserved_until IS 'The mark: the last millisecond granted, and the end of the lease.';


--
-- Name: COLUMN worker.bridging; Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON COLUMN pgsnow.worker.bridging IS 'Whether the current claim is a bridge: a second lease, which covers a gap in the ranges of its holder.';


--
-- Name: grant_range(pgsnow.worker, pgsnow.space, bigint, text); Type: FUNCTION; Schema: pgsnow; Owner: -
--

CREATE FUNCTION pgsnow.grant_range(w pgsnow.worker, s pgsnow.space, now_ms bigint, claimant text) RETURNS pgsnow.answer
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
DECLARE
  quick boolean := "pgsnow".is_quick(w.worker, s.quick_fence);
  lo    bigint  := greatest(w.reserved_until, CASE WHEN quick THEN s.quick_fence ELSE s.fence END, now_ms - 1); -- invariant 3
  hi    bigint  := now_ms + CASE WHEN quick THEN 1000 ELSE s.horizon_ms END; -- invariant 2
BEGIN
  IF hi <= lo THEN
    RETURN ('wait'::text, w.worker, NULL::uuid, lo, hi); -- not an error: the fence must commit
  END IF;
  IF claimant IS NOT NULL THEN
    w.holder := gen_random_uuid();
    w.holder_name := claimant;
    w.held_since := now_ms;
    w.floor := lo;
  END IF;
  UPDATE "pgsnow".worker
     SET reserved_until = hi, holder = w.holder, holder_name = w.holder_name, held_since = w.held_since, floor = w.floor, bridging = w.bridging
   WHERE worker = w.worker;
  RETURN ('ok'::text, w.worker, w.holder, lo, hi);
END $$;


--
-- Name: FUNCTION grant_range(w pgsnow.worker, s pgsnow.space, now_ms bigint, claimant text); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.grant_range(w pgsnow.worker, s pgsnow.space, now_ms bigint, claimant text) IS 'Internal. Grants the next range on a locked worker: to its holder, or to a new claimant.';


--
-- Name: grant_reading(text); Type: FUNCTION; Schema: pgsnow; Owner: -
--

CREATE FUNCTION pgsnow.grant_reading(role text) RETURNS void
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
BEGIN
  PERFORM "pgsnow".set_rights(role, ARRAY['read'], true);
END $$;


--
-- Name: FUNCTION grant_reading(role text); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.grant_reading(role text) IS 'Lets a role decode IDs and see the state of the space, but not mint.';


--
-- Name: id_from_crockford(text); Type: FUNCTION; Schema: pgsnow; Owner: -
--

CREATE FUNCTION pgsnow.id_from_crockford(code text) RETURNS bigint
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $_$
DECLARE
  digits text COLLATE "C" := translate(upper(code COLLATE "C"), 'OIL', '011');
  id     bigint := 0;
BEGIN
  IF digits !~ '^[0-7][0-9A-HJKMNP-TV-Z]{12}$' THEN
    RAISE '% is not an ID in Crockford base 32: that is 13 characters, the first from 0 to 7', quote_literal(left(code, 40))
      USING ERRCODE = 'invalid_text_representation';
  END IF;
  FOR i IN 1 .. 13 LOOP
    id := (id << 5) | (strpos('0123456789ABCDEFGHJKMNPQRSTVWXYZ', substr(digits, i, 1)) - 1);
  END LOOP;
  RETURN id;
END $_$;


--
-- Name: FUNCTION id_from_crockford(code text); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.id_from_crockford(code text) IS 'Reads Crockford base 32 in any letter case, with O as 0, and I and L as 1.';


--
-- Name: id_sequence(bigint); Type: FUNCTION; Schema: pgsnow; Owner: -
--

CREATE FUNCTION pgsnow.id_sequence(id bigint) RETURNS integer
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN ((pgsnow.check_id(id) & (4095)::bigint))::integer;


--
-- Name: FUNCTION id_sequence(id bigint); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.id_sequence(id bigint) IS 'The sequence field of an ID.';


--
-- Name: id_time(bigint); Type: FUNCTION; Schema: pgsnow; Owner: -
--

CREATE FUNCTION pgsnow.id_time(id bigint) RETURNS timestamp with time zone
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN pgsnow.from_ms(((pgsnow.check_id(id) >> 22) + '1567906170596'::bigint));


--
-- Name: FUNCTION id_time(id bigint); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.id_time(id bigint) IS 'When an ID was minted. To search by time, compare the key with min_id() and max_id() instead.';


--
-- Name: id_to_crockford(bigint); Type: FUNCTION; Schema: pgsnow; Owner: -
--

CREATE FUNCTION pgsnow.id_to_crockford(id bigint) RETURNS text
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
DECLARE
  result text := '';
BEGIN
  IF id < 0 THEN
    PERFORM "pgsnow".reject_id(id);
  END IF;
  FOR shift IN REVERSE 60 .. 0 BY 5 LOOP
    result := result || substr('0123456789ABCDEFGHJKMNPQRSTVWXYZ', ((id >> shift) & 31)::integer + 1, 1);
  END LOOP;
  RETURN result;
END $$;


--
-- Name: FUNCTION id_to_crockford(id bigint); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.id_to_crockford(id bigint) IS 'An ID as 13 characters of Crockford base 32, which sort as the IDs do.';


--
-- Name: id_worker(bigint); Type: FUNCTION; Schema: pgsnow; Owner: -
--

CREATE FUNCTION pgsnow.id_worker(id bigint) RETURNS integer
    LANGUAGE sql IMMUTABLE PARALLEL SAFE
    RETURN (((pgsnow.check_id(id) >> 12) & (1023)::bigint))::integer;


--
-- Name: FUNCTION id_worker(id bigint); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.id_worker(id bigint) IS 'The worker field of an ID.';


--
-- Name: incarnation(); Type: FUNCTION; Schema: pgsnow; Owner: -
--

CREATE FUNCTION pgsnow.incarnation() RETURNS text
    LANGUAGE sql
    RETURN concat_ws('/'::text, ((EXTRACT(epoch FROM pg_postmaster_start_time()) * (1000000)::numeric))::bigint, (SELECT pg_database.oid FROM pg_database WHERE (pg_database.datname = current_database())), pg_relation_filenode('pgsnow.worker'::regclass));


--
-- Name: FUNCTION incarnation(); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.incarnation() IS 'Internal. Changes whenever commits may have been lost: on a restart, promotion, recovery or restore.';


--
-- Name: initialize(); Type: FUNCTION; Schema: pgsnow; Owner: -
--

CREATE FUNCTION pgsnow.initialize() RETURNS void
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET lock_timeout TO '5s'
    AS $$
DECLARE
  now_ms   bigint := "pgsnow".now_ms();
  last     integer := "pgsnow".next_id_slot() >> 10;
  versions text := '"pgsnow".pgsnow_version';
  refilled boolean;
BEGIN
  PERFORM pg_sequence_last_value('"pgsnow".counter');
  LOCK "pgsnow".space, "pgsnow".worker IN EXCLUSIVE MODE;
  PERFORM "pgsnow".check_time(now_ms);
  INSERT INTO "pgsnow".space (oldest_library, epoch_ms, time_bits, worker_bits, sequence_bits, datacenter_bits,
                                horizon_ms, skew_ms, first_worker, last_worker, incarnation)
  VALUES (1, 1567906170596, 41, 10, 12, 0,
          30000, 50, least("pgsnow".first_worker(), last - 1), last, "pgsnow".incarnation())
      ON CONFLICT DO NOTHING;
  refilled := FOUND;
  INSERT INTO "pgsnow".worker (worker, reserved_until)
  SELECT generate_series(first_worker, last_worker - 1), now_ms - 1 FROM "pgsnow".space ON CONFLICT DO NOTHING;
  IF refilled OR FOUND THEN
    PERFORM "pgsnow".fence();
  END IF;

  PERFORM setval(pg_get_serial_sequence(versions, 'id'), max(id)) FROM "pgsnow".pgsnow_version;
  INSERT INTO "pgsnow".pgsnow_version (version_id, is_applied)
  SELECT version, true FROM generate_series(0, "pgsnow".schema_version()) AS version
   WHERE version NOT IN (SELECT version_id FROM "pgsnow".pgsnow_version);
END $$;


--
-- Name: FUNCTION initialize(); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.initialize() IS 'Fills the tables that were emptied, or restored without their rows, behind a fence. Otherwise it does nothing.';


--
-- Name: next_id_slot(); Type: FUNCTION; Schema: pgsnow; Owner: -
--

CREATE FUNCTION pgsnow.next_id_slot() RETURNS bigint
    LANGUAGE sql STABLE
    RETURN (((36)::bigint << 10) | (0)::bigint);


--
-- Name: FUNCTION next_id_slot(); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.next_id_slot() IS 'Internal. The worker and generation of next_id(), current under any snapshot.';


--
-- Name: is_leasable(integer, integer, integer); Type: FUNCTION; Schema: pgsnow; Owner: -
--

CREATE FUNCTION pgsnow.is_leasable(worker integer, first_worker integer, last_worker integer) RETURNS boolean
    LANGUAGE sql STABLE
    RETURN ((worker >= first_worker) AND (worker < last_worker) AND (worker <> (pgsnow.next_id_slot() >> 10)));


--
-- Name: FUNCTION is_leasable(worker integer, first_worker integer, last_worker integer); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.is_leasable(worker integer, first_worker integer, last_worker integer) IS 'Internal. Whether a worker may be leased in a range.';


--
-- Name: is_free(pgsnow.worker, pgsnow.space, bigint); Type: FUNCTION; Schema: pgsnow; Owner: -
--

CREATE FUNCTION pgsnow.is_free(w pgsnow.worker, s pgsnow.space, now_ms bigint) RETURNS boolean
    LANGUAGE sql STABLE
    RETURN ((((w).holder IS NULL) OR ((w).reserved_until < now_ms)) AND pgsnow.is_leasable((w).worker, (s).first_worker, (s).last_worker));


--
-- Name: FUNCTION is_free(w pgsnow.worker, s pgsnow.space, now_ms bigint); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.is_free(w pgsnow.worker, s pgsnow.space, now_ms bigint) IS 'Internal. Whether a worker may be claimed.';


--
-- Name: is_quick(integer, bigint); Type: FUNCTION; Schema: pgsnow; Owner: -
--

CREATE FUNCTION pgsnow.is_quick(worker integer, quick_fence bigint) RETURNS boolean
    LANGUAGE sql IMMUTABLE
    RETURN ((quick_fence IS NOT NULL) AND ((worker % 4) = 3));


--
-- Name: FUNCTION is_quick(worker integer, quick_fence bigint); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.is_quick(worker integer, quick_fence bigint) IS 'Internal. Whether a worker is quick. Once quick_fence is set, every fourth one is.';


--
-- Name: is_retired(); Type: FUNCTION; Schema: pgsnow; Owner: -
--

CREATE FUNCTION pgsnow.is_retired() RETURNS boolean
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
BEGIN
  RETURN seqmax < 9223372036854775807 FROM pg_sequence WHERE seqrelid = '"pgsnow".counter'::regclass;
END $$;


--
-- Name: FUNCTION is_retired(); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.is_retired() IS 'Internal. A space is retired while its counter has a ceiling.';


--
-- Name: keep_bridges(pgsnow.space, bigint, text, integer[], uuid[], integer, integer[]); Type: FUNCTION; Schema: pgsnow; Owner: -
--

CREATE FUNCTION pgsnow.keep_bridges(s pgsnow.space, now_ms bigint, claimant text, workers integer[], tokens uuid[], wanted integer, main_workers integer[]) RETURNS pgsnow.answer[]
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
DECLARE
  w       "pgsnow".worker;
  grants  "pgsnow".answer[];
  answers "pgsnow".answer[];
  allowed bigint := 0;
BEGIN
  FOR i IN 1 .. cardinality(workers) LOOP
    SELECT * INTO w FROM "pgsnow".worker
     WHERE worker = workers[i] AND holder = tokens[i] AND "pgsnow".is_leasable(worker, s.first_worker, s.last_worker) FOR UPDATE;
    IF FOUND THEN
      grants := grants || "pgsnow".grant_range(w, s, now_ms, NULL);
    ELSE
      answers := answers || "pgsnow".notice('bridge_lost', workers[i]);
    END IF;
  END LOOP;

  -- A provider whose own lease is on a quick worker needs no bridge. Its first bridge may
  -- take any free quick worker, and further ones come out of the free half of them.
  IF wanted > 0 AND NOT EXISTS (SELECT FROM unnest(main_workers) AS main WHERE "pgsnow".is_quick(main, s.quick_fence)) THEN
    allowed := (grants IS NULL)::integer;
    IF wanted > allowed THEN
      SELECT least(wanted, greatest(allowed, count(*) FILTER (WHERE "pgsnow".is_free(q, s, now_ms)) - (count(*) + 1) / 2))
        INTO allowed FROM "pgsnow".worker AS q
       WHERE "pgsnow".is_quick(worker, s.quick_fence) AND "pgsnow".is_leasable(worker, s.first_worker, s.last_worker);
    END IF;
  END IF;
  FOR w IN SELECT * FROM "pgsnow".lock_free_workers(s, now_ms, true, allowed, workers) LOOP
    w.bridging := true;
    grants := grants || "pgsnow".grant_range(w, s, now_ms, claimant);
  END LOOP;

  IF grants IS NULL AND wanted > 0 THEN
    RETURN answers || "pgsnow".notice('no_bridge');
  END IF;
  RETURN answers || ARRAY(
    SELECT (CASE g.status WHEN 'ok' THEN 'bridge' ELSE 'bridge_wait' END, g.worker, g.token, g.lo, g.hi)::"pgsnow".answer FROM unnest(grants) AS g);
END $$;


--
-- Name: FUNCTION keep_bridges(s pgsnow.space, now_ms bigint, claimant text, workers integer[], tokens uuid[], wanted integer, main_workers integer[]); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.keep_bridges(s pgsnow.space, now_ms bigint, claimant text, workers integer[], tokens uuid[], wanted integer, main_workers integer[]) IS 'Internal. Renews the bridges of one provider, and claims those that it wants.';


--
-- Name: keep_fences(); Type: FUNCTION; Schema: pgsnow; Owner: -
--

CREATE FUNCTION pgsnow.keep_fences() RETURNS trigger
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
BEGIN
  NEW.fence := greatest(NEW.fence, OLD.fence);
  NEW.dropped_until := greatest(NEW.dropped_until, OLD.dropped_until);
  -- Whether this database has quick workers is its own affair: see start_quick_workers().
  NEW.quick_fence := CASE WHEN OLD.quick_fence IS NOT NULL THEN greatest(OLD.quick_fence, coalesce(NEW.quick_fence, NEW.fence)) END;
  RETURN NEW;
END $$;


--
-- Name: FUNCTION keep_fences(); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.keep_fences() IS 'Internal. No replicated change lowers a fence.';


--
-- Name: keep_marks(); Type: FUNCTION; Schema: pgsnow; Owner: -
--

CREATE FUNCTION pgsnow.keep_marks() RETURNS trigger
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
BEGIN
  IF TG_OP = 'UPDATE' THEN
    NEW.reserved_until := greatest(NEW.reserved_until, OLD.reserved_until);
    NEW.floor := greatest(NEW.floor, OLD.reserved_until); -- nor may the release of the row's holder lower it
    RETURN NEW;
  ELSIF TG_OP = 'DELETE' THEN
    RETURN NULL; -- the row stays, with its mark; outside the range it is never leased
  END IF;
  UPDATE "pgsnow".worker SET reserved_until = NEW.reserved_until, floor = NEW.reserved_until WHERE worker = NEW.worker;
  RETURN CASE WHEN NOT FOUND THEN NEW END;
END $$;


--
-- Name: FUNCTION keep_marks(); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.keep_marks() IS 'Internal. No replicated change lowers or removes a mark.';


--
-- Name: keep_versions(); Type: FUNCTION; Schema: pgsnow; Owner: -
--

CREATE FUNCTION pgsnow.keep_versions() RETURNS trigger
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
BEGIN
  RETURN CASE WHEN NOT EXISTS (SELECT FROM "pgsnow".pgsnow_version WHERE id = NEW.id) THEN NEW END;
END $$;


--
-- Name: FUNCTION keep_versions(); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.keep_versions() IS 'Internal. Passes over a replicated version row that is here already.';


--
-- Name: lock_free_workers(pgsnow.space, bigint, boolean, bigint, integer[]); Type: FUNCTION; Schema: pgsnow; Owner: -
--

CREATE FUNCTION pgsnow.lock_free_workers(s pgsnow.space, now_ms bigint, quick boolean, how_many bigint, but integer[]) RETURNS SETOF pgsnow.worker
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
BEGIN
  IF how_many > 0 THEN
    RETURN QUERY
    SELECT * FROM "pgsnow".worker AS w
     WHERE "pgsnow".is_free(w, s, now_ms) AND "pgsnow".is_quick(worker, s.quick_fence) = quick AND worker <> ALL (but)
     ORDER BY greatest(reserved_until, now_ms - 1),      -- those that are free now
              holder IS NOT NULL AND s.fence >= now_ms,  -- after an outage, the old holder may be on its way back
              random()
     LIMIT how_many FOR UPDATE SKIP LOCKED;
  END IF;
END $$;


--
-- Name: FUNCTION lock_free_workers(s pgsnow.space, now_ms bigint, quick boolean, how_many bigint, but integer[]); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.lock_free_workers(s pgsnow.space, now_ms bigint, quick boolean, how_many bigint, but integer[]) IS 'Internal. Picks and locks free workers, either quick or ordinary ones.';


--
-- Name: lock_space(); Type: FUNCTION; Schema: pgsnow; Owner: -
--

CREATE FUNCTION pgsnow.lock_space() RETURNS bigint
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET lock_timeout TO '5s'
    AS $$
DECLARE
  now_ms bigint;
BEGIN
  PERFORM "pgsnow".begin_change();
  LOCK "pgsnow".space, "pgsnow".worker IN EXCLUSIVE MODE;
  now_ms := "pgsnow".now_ms();
  PERFORM "pgsnow".fence_new_incarnation(now_ms);
  RETURN now_ms;
END $$;


--
-- Name: FUNCTION lock_space(); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.lock_space() IS 'Internal. Holds off every grant until the commit, brings the fence up to date and returns the clock.';


--
-- Name: min_id(timestamp with time zone); Type: FUNCTION; Schema: pgsnow; Owner: -
--

CREATE FUNCTION pgsnow.min_id(t timestamp with time zone) RETURNS bigint
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
    RETURN (pgsnow.check_time((EXTRACT(epoch FROM (t AT TIME ZONE '00:00:00'::interval)) * (1000)::numeric)) << 22);


--
-- Name: FUNCTION min_id(t timestamp with time zone); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.min_id(t timestamp with time zone) IS 'The lowest ID of the millisecond that holds a time.';


--
-- Name: max_id(timestamp with time zone); Type: FUNCTION; Schema: pgsnow; Owner: -
--

CREATE FUNCTION pgsnow.max_id(t timestamp with time zone) RETURNS bigint
    LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
    RETURN (pgsnow.min_id(t) | (4194303)::bigint);


--
-- Name: FUNCTION max_id(t timestamp with time zone); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.max_id(t timestamp with time zone) IS 'The highest ID of the millisecond that holds a time.';


--
-- Name: counter; Type: SEQUENCE; Schema: pgsnow; Owner: -
--

CREATE SEQUENCE pgsnow.counter
    START WITH 4096
    INCREMENT BY 1
    MINVALUE 0
    NO MAXVALUE
    CACHE 1;


--
-- Name: SEQUENCE counter; Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON SEQUENCE pgsnow.counter IS 'The state of next_id(). Never set it by hand, and keep CACHE 1.';


--
-- Name: next_id(); Type: FUNCTION; Schema: pgsnow; Owner: -
--

CREATE FUNCTION pgsnow.next_id() RETURNS bigint
    LANGUAGE sql
    RETURN CASE WHEN (to_timestamp((CASE (((nextval('pgsnow.counter'::regclass) - (0 << 12)) & (((4194304 - 4096) | 15))::bigint) / 15) WHEN 0 THEN (((('1567906170596'::bigint)::numeric + 10.5) / (1000)::numeric))::double precision WHEN 1 THEN (((('1567906170596'::bigint)::numeric + 5.5) / (1000)::numeric))::double precision ELSE NULL::double precision END + (((currval('pgsnow.counter'::regclass) >> 22))::double precision * (0.001)::double precision))) >= clock_timestamp()) THEN (currval('pgsnow.counter'::regclass) + ((36 - 0) << 12)) ELSE pgsnow.catch_up() END;


--
-- Name: FUNCTION next_id(); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.next_id() IS 'A new ID, for use as a column default. It never repeats an ID whose commit survives.';


--
-- Name: notice(text, integer, bigint); Type: FUNCTION; Schema: pgsnow; Owner: -
--

CREATE FUNCTION pgsnow.notice(status text, worker integer DEFAULT NULL::integer, lo bigint DEFAULT NULL::bigint) RETURNS pgsnow.answer
    LANGUAGE sql IMMUTABLE
    RETURN ROW(status, worker, NULL::uuid, lo, NULL::bigint)::pgsnow.answer;


--
-- Name: FUNCTION notice(status text, worker integer, lo bigint); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.notice(status text, worker integer, lo bigint) IS 'Internal. An answer that grants nothing.';


--
-- Name: now_ms(); Type: FUNCTION; Schema: pgsnow; Owner: -
--

CREATE FUNCTION pgsnow.now_ms() RETURNS bigint
    LANGUAGE sql PARALLEL SAFE
    RETURN (floor((EXTRACT(epoch FROM clock_timestamp()) * (1000)::numeric)))::bigint;


--
-- Name: FUNCTION now_ms(); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.now_ms() IS 'Internal. The clock, in milliseconds since 1970.';


--
-- Name: read_space(); Type: FUNCTION; Schema: pgsnow; Owner: -
--

CREATE FUNCTION pgsnow.read_space() RETURNS pgsnow.space
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
DECLARE
  s "pgsnow".space;
BEGIN
  SELECT * INTO s FROM "pgsnow".space;
  IF NOT FOUND THEN
    PERFORM "pgsnow".refuse_emptied('space');
  END IF;
  RETURN s;
END $$;


--
-- Name: FUNCTION read_space(); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.read_space() IS 'Internal. The row of the table space.';


--
-- Name: refuse_emptied(text); Type: FUNCTION; Schema: pgsnow; Owner: -
--

CREATE FUNCTION pgsnow.refuse_emptied(name text) RETURNS void
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
BEGIN
  RAISE 'pgsnow: the table %.% is empty: let any restore finish; else, as its owner, run SELECT %.initialize()',
    quote_ident('pgsnow'), name, quote_ident('pgsnow') USING ERRCODE = 'PS002';
END $$;


--
-- Name: FUNCTION refuse_emptied(name text); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.refuse_emptied(name text) IS 'Internal. Raises the error for a table of ours that has lost its rows.';


--
-- Name: refuse_if_retired(); Type: FUNCTION; Schema: pgsnow; Owner: -
--

CREATE FUNCTION pgsnow.refuse_if_retired() RETURNS void
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
BEGIN
  IF "pgsnow".is_retired() THEN
    RAISE 'pgsnow: this ID space was retired by a cut-over to %: connect to that database, or bring this one back with ''pgsnow cutover''',
      coalesce(("pgsnow".cutover_state()).successor_name, 'another') USING ERRCODE = 'read_only_sql_transaction';
  END IF;
END $$;


--
-- Name: FUNCTION refuse_if_retired(); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.refuse_if_retired() IS 'Internal. Raises the error of a retired space.';


--
-- Name: release(integer[], uuid[], bigint[]); Type: FUNCTION; Schema: pgsnow; Owner: -
--

CREATE FUNCTION pgsnow.release(workers integer[], tokens uuid[], last_used bigint[]) RETURNS void
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET lock_timeout TO '1500ms'
    AS $$
BEGIN
  LOCK "pgsnow".space, "pgsnow".worker IN ROW EXCLUSIVE MODE;
  PERFORM "pgsnow".refuse_if_retired();
  FOR i IN 1 .. cardinality(workers) LOOP
    UPDATE "pgsnow".worker
       SET holder = NULL, holder_name = NULL, held_since = NULL,
           reserved_until = least(reserved_until, greatest(floor, last_used[i])) -- invariant 3
     WHERE worker = workers[i] AND holder = tokens[i] AND last_used[i] IS NOT NULL;
  END LOOP;
END $$;


--
-- Name: FUNCTION release(workers integer[], tokens uuid[], last_used bigint[]); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.release(workers integer[], tokens uuid[], last_used bigint[]) IS 'Internal. Ends leases and gives back the milliseconds after the last one used.';


--
-- Name: renew_leases(pgsnow.space, bigint, text, integer[], uuid[]); Type: FUNCTION; Schema: pgsnow; Owner: -
--

CREATE FUNCTION pgsnow.renew_leases(s pgsnow.space, now_ms bigint, claimant text, workers integer[], tokens uuid[]) RETURNS pgsnow.answer[]
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
DECLARE
  w        "pgsnow".worker;
  ordinary "pgsnow".worker;
  answers  "pgsnow".answer[];
BEGIN
  FOR i IN 1 .. cardinality(workers) LOOP
    SELECT * INTO w FROM "pgsnow".worker
     WHERE worker = workers[i] AND holder = tokens[i] AND "pgsnow".is_leasable(worker, s.first_worker, s.last_worker) FOR UPDATE;
    IF NOT FOUND THEN
      answers := answers || "pgsnow".notice('lost', workers[i]);
      CONTINUE;
    END IF;
    -- A quick worker rides out no outage. Leave it as soon as an ordinary one can be granted.
    IF "pgsnow".is_quick(w.worker, s.quick_fence) AND s.fence < now_ms + s.horizon_ms THEN
      SELECT * INTO ordinary FROM "pgsnow".worker AS o
       WHERE "pgsnow".is_free(o, s, now_ms) AND NOT "pgsnow".is_quick(worker, s.quick_fence)
         AND reserved_until < now_ms AND worker <> ALL (workers)
       ORDER BY random() LIMIT 1 FOR UPDATE SKIP LOCKED;
      IF FOUND THEN
        UPDATE "pgsnow".worker SET holder = NULL, holder_name = NULL, held_since = NULL WHERE worker = w.worker;
        answers := answers || "pgsnow".notice('moved', w.worker) || "pgsnow".grant_range(ordinary, s, now_ms, claimant);
        CONTINUE;
      END IF;
    END IF;
    answers := answers || "pgsnow".grant_range(w, s, now_ms, NULL);
  END LOOP;
  RETURN answers;
END $$;


--
-- Name: FUNCTION renew_leases(s pgsnow.space, now_ms bigint, claimant text, workers integer[], tokens uuid[]); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.renew_leases(s pgsnow.space, now_ms bigint, claimant text, workers integer[], tokens uuid[]) IS 'Internal. Renews the leases of one provider.';


--
-- Name: reset_fence(); Type: FUNCTION; Schema: pgsnow; Owner: -
--

CREATE FUNCTION pgsnow.reset_fence() RETURNS integer
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
DECLARE
  now_ms  bigint := "pgsnow".lock_space();
  lowered integer;
BEGIN
  UPDATE "pgsnow".space
     SET fence = least(fence, now_ms - 1),
         quick_fence = CASE WHEN quick_fence IS NOT NULL THEN least(quick_fence, now_ms - 1) END,
         dropped_until = least(dropped_until, now_ms + horizon_ms);
  UPDATE "pgsnow".worker
     SET holder = NULL, holder_name = NULL, held_since = NULL, reserved_until = now_ms - 1
   WHERE reserved_until > now_ms + 30000;
  GET DIAGNOSTICS lowered = ROW_COUNT;
  RETURN lowered;
END $$;


--
-- Name: FUNCTION reset_fence(); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.reset_fence() IS 'Lowers the fence, and every mark beyond the horizon, to now; returns how many marks. IDs dated after now can then repeat.';


--
-- Name: retire(integer, uuid, text); Type: FUNCTION; Schema: pgsnow; Owner: -
--

CREATE FUNCTION pgsnow.retire(number integer, successor uuid, successor_name text, OUT top bigint, OUT quick_top bigint, OUT counter_top bigint, OUT identity uuid, OUT first integer, OUT last integer) RETURNS record
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET lock_timeout TO '2s'
    AS $_$
DECLARE
  counter CONSTANT regclass := '"pgsnow".counter';
  s "pgsnow".space;
BEGIN
  ALTER SEQUENCE "pgsnow".counter NO CYCLE; -- waits for the transactions that use next_id()
  PERFORM "pgsnow".lock_space();            -- raises a fence that is due, before it is read
  IF NOT "pgsnow".is_retired() THEN
    EXECUTE format('ALTER SEQUENCE %s MAXVALUE %s', counter, nextval(counter));
    PERFORM "pgsnow".define_cutover_state(number, NULL, false, successor, successor_name);
    -- The ceiling stops next_id(). This makes it say why. Its language stays, for a statement that began before a change.
    CREATE OR REPLACE FUNCTION "pgsnow".next_id() RETURNS bigint LANGUAGE sql VOLATILE
    AS $pgsnow_retired$ SELECT "pgsnow".refuse_if_retired(); SELECT "pgsnow".catch_up() $pgsnow_retired$;
  ELSIF ("pgsnow".cutover_state()).successor IS DISTINCT FROM successor THEN
    PERFORM "pgsnow".refuse_if_retired();
  END IF;

  s := "pgsnow".read_space();
  SELECT greatest(s.fence, s.dropped_until, max(reserved_until)),
         greatest(coalesce(s.quick_fence, s.fence), s.dropped_until, max(reserved_until) FILTER (WHERE worker % 4 = 3))
    INTO top, quick_top FROM "pgsnow".worker;
  counter_top := ((pg_sequence_parameters(counter)).maximum_value >> 22) + (1567906170596);
  identity := s.identity;
  first := s.first_worker;
  last := s.last_worker;
END $_$;


--
-- Name: FUNCTION retire(number integer, successor uuid, successor_name text, OUT top bigint, OUT quick_top bigint, OUT counter_top bigint, OUT identity uuid, OUT first integer, OUT last integer); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.retire(number integer, successor uuid, successor_name text, OUT top bigint, OUT quick_top bigint, OUT counter_top bigint, OUT identity uuid, OUT first integer, OUT last integer) IS 'Internal. Stops all minting here, and returns the last milliseconds that it may have reached.';


--
-- Name: revoke_minting(text); Type: FUNCTION; Schema: pgsnow; Owner: -
--

CREATE FUNCTION pgsnow.revoke_minting(role text) RETURNS void
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
BEGIN
  PERFORM "pgsnow".set_rights(role, ARRAY['mint'], false);
END $$;


--
-- Name: FUNCTION revoke_minting(role text); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.revoke_minting(role text) IS 'Stops a role from minting, in Go and in SQL. It can still decode IDs.';


--
-- Name: role_rights(); Type: FUNCTION; Schema: pgsnow; Owner: -
--

CREATE FUNCTION pgsnow.role_rights(OUT purpose text, OUT privilege text, OUT kind text, OUT name text) RETURNS SETOF record
    LANGUAGE sql STABLE
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
  SELECT purpose, privilege, kind, quote_ident('pgsnow') || name FROM (VALUES
    ('read',   'USAGE',   'SCHEMA',   ''),
    ('read',   'SELECT',  'TABLE',    '.space'),
    ('read',   'SELECT',  'TABLE',    '.worker_status'),
    ('read',   'SELECT',  'TABLE',    '.pgsnow_version'),
    ('read',   'EXECUTE', 'FUNCTION', '.cutover_state()'),
    ('read',   'EXECUTE', 'FUNCTION', '.now_ms()'),
    ('read',   'EXECUTE', 'FUNCTION', '.from_ms(bigint)'),
    ('read',   'EXECUTE', 'FUNCTION', '.check_time(numeric)'),
    ('read',   'EXECUTE', 'FUNCTION', '.check_id(bigint)'),
    ('read',   'EXECUTE', 'FUNCTION', '.reject_id(bigint)'),
    ('read',   'EXECUTE', 'FUNCTION', '.id_time(bigint)'),
    ('read',   'EXECUTE', 'FUNCTION', '.id_worker(bigint)'),
    ('read',   'EXECUTE', 'FUNCTION', '.id_sequence(bigint)'),
    ('read',   'EXECUTE', 'FUNCTION', '.min_id(timestamptz)'),
    ('read',   'EXECUTE', 'FUNCTION', '.max_id(timestamptz)'),
    ('read',   'EXECUTE', 'FUNCTION', '.id_to_crockford(bigint)'),
    ('read',   'EXECUTE', 'FUNCTION', '.id_from_crockford(text)'),
    ('mint',   'USAGE',   'SEQUENCE', '.counter'),
    ('mint',   'EXECUTE', 'FUNCTION', '.acquire(uuid, integer, bigint, text, integer[], uuid[], integer, integer)'),
    ('mint',   'EXECUTE', 'FUNCTION', '.acquire_leases(uuid, integer, bigint, text, integer[], uuid[], integer, integer, integer[], uuid[], integer)'),
    ('mint',   'EXECUTE', 'FUNCTION', '.release(integer[], uuid[], bigint[])'),
    ('mint',   'EXECUTE', 'FUNCTION', '.catch_up()'),
    ('assist', 'EXECUTE', 'FUNCTION', '.next_id()'),
    ('assist', 'EXECUTE', 'FUNCTION', '.refuse_if_retired()'),
    -- Every replica calls these at its start, where they find nothing to do.
    ('assist', 'EXECUTE', 'FUNCTION', '.grant_minting(text)'),
    ('assist', 'EXECUTE', 'FUNCTION', '.grant_reading(text)'),
    ('assist', 'EXECUTE', 'FUNCTION', '.revoke_minting(text)'),
    ('assist', 'EXECUTE', 'FUNCTION', '.set_rights(text, text[], boolean)'),
    ('assist', 'EXECUTE', 'FUNCTION', '.role_rights()')) AS rights (purpose, privilege, kind, name)
$$;


--
-- Name: FUNCTION role_rights(OUT purpose text, OUT privilege text, OUT kind text, OUT name text); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.role_rights(OUT purpose text, OUT privilege text, OUT kind text, OUT name text) IS 'Internal. The rights that roles need, and for what.';


--
-- Name: schema_version(); Type: FUNCTION; Schema: pgsnow; Owner: -
--

CREATE FUNCTION pgsnow.schema_version() RETURNS integer
    LANGUAGE sql STABLE
    RETURN 2;


--
-- Name: FUNCTION schema_version(); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.schema_version() IS 'Internal. The last migration applied, whatever rows the version table has been given.';


--
-- Name: set_rights(text, text[], boolean); Type: FUNCTION; Schema: pgsnow; Owner: -
--

CREATE FUNCTION pgsnow.set_rights(role text, purposes text[], wanted boolean) RETURNS void
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET lock_timeout TO '60s'
    AS $_$
DECLARE
  r    record;
  held boolean;
BEGIN
  PERFORM pg_advisory_xact_lock(1885827950, 0); -- concurrent GRANTs fail
  IF NOT wanted AND role <> 'public' AND pg_has_role(role::name, (SELECT relowner FROM pg_class WHERE oid = '"pgsnow".space'::regclass), 'USAGE') THEN
    RAISE 'role % has the rights of the schema''s owner, who can always mint', quote_ident(role) USING ERRCODE = 'invalid_grant_operation';
  END IF;
  FOR r IN SELECT * FROM "pgsnow".role_rights() WHERE purpose = ANY (purposes) LOOP
    -- Look, change, look again: GRANT and REVOKE by the wrong role only warn.
    FOR attempt IN 1 .. 2 LOOP
      EXECUTE format('SELECT has_%s_privilege($1::name, $2, $3)', r.kind) INTO held
        USING role, CASE r.kind WHEN 'SCHEMA' THEN 'pgsnow' ELSE r.name END, r.privilege;
      EXIT WHEN held = wanted;
      IF attempt = 1 THEN
        EXECUTE format(CASE WHEN wanted THEN 'GRANT %s ON %s %s TO %I' ELSE 'REVOKE %s ON %s %s FROM %I' END, r.privilege, r.kind, r.name, role);
      ELSIF wanted THEN
        RAISE 'only the owner can grant % on %', r.privilege, r.name USING ERRCODE = 'insufficient_privilege';
      ELSE
        RAISE 'role % would keep % on %: it has that through PUBLIC or another role, or you are not the owner', quote_ident(role), r.privilege, r.name
          USING ERRCODE = 'invalid_grant_operation';
      END IF;
    END LOOP;
  END LOOP;
END $_$;


--
-- Name: FUNCTION set_rights(role text, purposes text[], wanted boolean); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.set_rights(role text, purposes text[], wanted boolean) IS 'Internal. Grants or revokes some of role_rights(). It writes nothing where all is as wanted.';


--
-- Name: set_worker_range(integer, integer); Type: FUNCTION; Schema: pgsnow; Owner: -
--

CREATE FUNCTION pgsnow.set_worker_range(first integer, last integer) RETURNS void
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET lock_timeout TO '2s'
    AS $$
DECLARE
  counter CONSTANT regclass := '"pgsnow".counter';
  s          "pgsnow".space;
  start      bigint;
  sql_worker integer;
  generation bigint;
BEGIN
  IF (0 <= first AND first < last AND last <= 1023 AND last - first < 65536) IS NOT TRUE THEN
    RAISE 'the worker range %-% must hold 2 to 65536 workers within 0-1023', first, last
      USING ERRCODE = 'invalid_parameter_value';
  END IF;
  -- Wait for the transactions that use next_id() before holding up any renewal.
  ALTER SEQUENCE "pgsnow".counter NO CYCLE;
  start := "pgsnow".lock_space();
  PERFORM "pgsnow".refuse_if_retired();
  s := "pgsnow".read_space();
  sql_worker := "pgsnow".next_id_slot() >> 10;

  -- Only workers that were leased and stay so keep their rows. Remember how far the others have got.
  WITH dropped AS (
    DELETE FROM "pgsnow".worker
     WHERE worker < greatest(first, s.first_worker) OR worker >= least(last, s.last_worker) OR worker = sql_worker
    RETURNING reserved_until)
  SELECT greatest(s.dropped_until, max(reserved_until)) INTO s.dropped_until FROM dropped;
  IF last <> sql_worker THEN
    s.dropped_until := greatest(s.dropped_until, (nextval(counter) >> 22) + (1567906170596));
  END IF;
  -- A worker that takes a new place starts past all that anyone can have minted on it.
  start := greatest(start + s.horizon_ms + s.skew_ms, s.fence, s.dropped_until);

  IF last <> sql_worker THEN
    generation := ("pgsnow".next_id_slot() + 1) & 1023;
    EXECUTE format('ALTER SEQUENCE %s RESTART %s', counter, (start - (1567906170596)) * 4194304 + (generation << 12) + 4096);
    PERFORM "pgsnow".define_next_id(last, generation);
  END IF;
  PERFORM "pgsnow".define_first_worker(first);
  INSERT INTO "pgsnow".worker (worker, reserved_until)
  SELECT generate_series(first, last - 1), start ON CONFLICT DO NOTHING;
  UPDATE "pgsnow".space SET first_worker = first, last_worker = last, dropped_until = s.dropped_until;
END $$;


--
-- Name: FUNCTION set_worker_range(first integer, last integer); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.set_worker_range(first integer, last integer) IS 'Changes the range of workers, for a clone or a second region. The last one belongs to next_id().';


--
-- Name: start_quick_workers(bigint); Type: FUNCTION; Schema: pgsnow; Owner: -
--

CREATE FUNCTION pgsnow.start_quick_workers(now_ms bigint) RETURNS void
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
BEGIN
  UPDATE "pgsnow".space AS s
     SET quick_fence = fence
   WHERE quick_fence IS NULL AND quick_wanted AND incarnation = "pgsnow".incarnation()
     AND last_worker - first_worker >= 16 AND horizon_ms >= 2 * 1000
     AND 2 * (SELECT count(*) FROM "pgsnow".worker AS w WHERE "pgsnow".is_free(w, s, now_ms)) >= last_worker - first_worker;
END $$;


--
-- Name: FUNCTION start_quick_workers(now_ms bigint); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.start_quick_workers(now_ms bigint) IS 'Internal. Makes every fourth worker quick, where the space has room for that.';


--
-- Name: take_over(integer, uuid, bigint, bigint, bigint, uuid, integer, integer); Type: FUNCTION; Schema: pgsnow; Owner: -
--

CREATE FUNCTION pgsnow.take_over(number integer, ticket uuid DEFAULT NULL::uuid, top bigint DEFAULT NULL::bigint, quick_top bigint DEFAULT NULL::bigint, counter_top bigint DEFAULT NULL::bigint, old_identity uuid DEFAULT NULL::uuid, first integer DEFAULT NULL::integer, last integer DEFAULT NULL::integer) RETURNS bigint
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET lock_timeout TO '2s'
    AS $$
DECLARE
  now_ms bigint;
  s      "pgsnow".space;
BEGIN
  ALTER SEQUENCE "pgsnow".counter NO MAXVALUE;
  now_ms := "pgsnow".lock_space();
  IF ticket IS NOT NULL AND ticket IS DISTINCT FROM ("pgsnow".cutover_state()).ticket THEN
    RAISE 'pgsnow: this database no longer awaits that cut-over' USING ERRCODE = 'object_not_in_prerequisite_state';
  END IF;
  PERFORM "pgsnow".define_cutover_state(number, ticket, true, NULL, NULL);
  PERFORM "pgsnow".define_next_id("pgsnow".next_id_slot() >> 10, "pgsnow".next_id_slot() & 1023);
  PERFORM "pgsnow".enable_replica_triggers();

  UPDATE "pgsnow".space
     SET identity = coalesce(old_identity, identity),
         fence = greatest(fence, top, now_ms + horizon_ms + skew_ms),
         quick_fence = CASE WHEN quick_fence IS NOT NULL THEN
           greatest(quick_fence, coalesce(quick_top, now_ms + horizon_ms + skew_ms), now_ms + 1000 + skew_ms) END;
  s := "pgsnow".read_space();
  -- Also where the row has the range already: a copied row does not redefine next_id().
  PERFORM "pgsnow".set_worker_range(coalesce(first, s.first_worker), coalesce(last, s.last_worker));
  PERFORM "pgsnow".start_quick_workers(now_ms);
  PERFORM "pgsnow".advance_counter(coalesce(counter_top, now_ms + s.skew_ms - 1));
  RETURN s.fence;
END $$;


--
-- Name: FUNCTION take_over(number integer, ticket uuid, top bigint, quick_top bigint, counter_top bigint, old_identity uuid, first integer, last integer); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.take_over(number integer, ticket uuid, top bigint, quick_top bigint, counter_top bigint, old_identity uuid, first integer, last integer) IS 'Internal. Starts above what retire() returned or, without that, above all that a database which is gone can have reached. Returns the fence.';


--
-- Name: pgsnow_version; Type: TABLE; Schema: pgsnow; Owner: -
--

CREATE TABLE pgsnow.pgsnow_version (
    id integer NOT NULL,
    version_id bigint NOT NULL,
    is_applied boolean NOT NULL,
    tstamp timestamp without time zone DEFAULT now() NOT NULL
);


--
-- Name: TABLE pgsnow_version; Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON TABLE pgsnow.pgsnow_version IS 'The pgsnow migrations applied to this schema, in the format of goose.';


--
-- Name: pgsnow_version_id_seq; Type: SEQUENCE; Schema: pgsnow; Owner: -
--

ALTER TABLE pgsnow.pgsnow_version ALTER COLUMN id ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME pgsnow.pgsnow_version_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);


--
-- Name: SEQUENCE pgsnow_version_id_seq; Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON SEQUENCE pgsnow.pgsnow_version_id_seq IS 'Numbers the rows of the version table.';


--
-- Name: worker_status; Type: VIEW; Schema: pgsnow; Owner: -
--

CREATE VIEW pgsnow.worker_status AS
 SELECT w.worker,
    w.held,
        CASE
            WHEN w.held THEN w.holder_name
            ELSE NULL::text
        END AS holder,
        CASE
            WHEN w.held THEN pgsnow.from_ms(w.held_since)
            ELSE NULL::timestamp with time zone
        END AS held_since,
    pgsnow.from_ms(w.reserved_until) AS reserved_until,
    (((w.worker % 4) = 3) AND ( SELECT (space.quick_fence IS NOT NULL)
           FROM pgsnow.space)) AS quick,
    (w.held AND w.bridging) AS bridging
   FROM ( SELECT worker.worker,
            worker.holder,
            worker.holder_name,
            worker.held_since,
            worker.floor,
            worker.reserved_until,
            worker.bridging,
            ((worker.holder IS NOT NULL) AND (worker.reserved_until >= ( SELECT pgsnow.now_ms() AS now_ms))) AS held
           FROM pgsnow.worker
          WHERE ((worker.worker >= ( SELECT space.first_worker
                   FROM pgsnow.space)) AND (worker.worker <= ( SELECT (space.last_worker - 1)
                   FROM pgsnow.space)))) w;


--
-- Name: VIEW worker_status; Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON VIEW pgsnow.worker_status IS 'The workers that can be leased, and who holds each.';


--
-- Name: orders; Type: TABLE; Schema: public; Owner: -
--

CREATE TABLE public.orders (
    id bigint DEFAULT pgsnow.next_id() NOT NULL,
    minted_at timestamp with time zone,
    code text
);


--
-- Data for Name: pgsnow_version; Type: TABLE DATA; Schema: pgsnow; Owner: -
--

COPY pgsnow.pgsnow_version (id, version_id, is_applied, tstamp) FROM stdin;
1	0	t	2026-12-25 21:07:05.090583
2	1	t	2026-12-25 21:07:05.108956
3	2	t	2026-12-25 21:07:05.127669
\.


--
-- Data for Name: space; Type: TABLE DATA; Schema: pgsnow; Owner: -
--

COPY pgsnow.space (singleton, identity, oldest_library, epoch_ms, time_bits, worker_bits, sequence_bits, datacenter_bits, horizon_ms, skew_ms, first_worker, last_worker, incarnation, fence, dropped_until, quick_fence, quick_wanted) FROM stdin;
t	acdce918-d9dd-4b77-9e86-de95088c68a6	1	1567906170596	41	10	12	0	30000	50	32	36	1798232823794821/16614/16641	0	0	\N	t
\.


--
-- Data for Name: worker; Type: TABLE DATA; Schema: pgsnow; Owner: -
--

COPY pgsnow.worker (worker, holder, holder_name, held_since, floor, reserved_until, bridging) FROM stdin;
32	\N	\N	\N	0	1798232825120	f
33	\N	\N	\N	0	1798232825120	f
34	\N	\N	\N	0	1798232825120	f
35	1b819693-5a08-4220-8ef5-cacc4388137b	orders-service	1798232825178	1798232825177	1798232855178	f
\.


--
-- Data for Name: orders; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.orders (id, minted_at, code) FROM stdin;
966060008628432951	2026-12-25 21:07:05.18+00	0TT12EPF04C1Q
966060008649409147	2026-12-25 21:07:05.185+00	0TT12EPFM4GKV
966060008632627936	2026-12-25 21:07:05.181+00	0TT12EPF44CQ0
966060008649409148	2026-12-25 21:07:05.185+00	0TT12EPFM4GKW
966060008632627937	2026-12-25 21:07:05.181+00	0TT12EPF44CQ1
966060008649409149	2026-12-25 21:07:05.185+00	0TT12EPFM4GKX
966060008636822375	2026-12-25 21:07:05.182+00	0TT12EPF84CV7
966060008649409150	2026-12-25 21:07:05.185+00	0TT12EPFM4GKY
966060008636822376	2026-12-25 21:07:05.182+00	0TT12EPF84CV8
966060008649409151	2026-12-25 21:07:05.185+00	0TT12EPFM4GKZ
\.


--
-- Name: counter; Type: SEQUENCE SET; Schema: pgsnow; Owner: -
--

SELECT pg_catalog.setval('pgsnow.counter', 966060008649261695, true);


--
-- Name: pgsnow_version_id_seq; Type: SEQUENCE SET; Schema: pgsnow; Owner: -
--

SELECT pg_catalog.setval('pgsnow.pgsnow_version_id_seq', 3, true);


--
-- Name: pgsnow_version pgsnow_version_pkey; Type: CONSTRAINT; Schema: pgsnow; Owner: -
--

ALTER TABLE ONLY pgsnow.pgsnow_version
    ADD CONSTRAINT pgsnow_version_pkey PRIMARY KEY (id);


--
-- Name: space space_pkey; Type: CONSTRAINT; Schema: pgsnow; Owner: -
--

ALTER TABLE ONLY pgsnow.space
    ADD CONSTRAINT space_pkey PRIMARY KEY (singleton);


--
-- Name: worker worker_pkey; Type: CONSTRAINT; Schema: pgsnow; Owner: -
--

ALTER TABLE ONLY pgsnow.worker
    ADD CONSTRAINT worker_pkey PRIMARY KEY (worker);


--
-- Name: orders orders_pkey; Type: CONSTRAINT; Schema: public; Owner: -
--

ALTER TABLE ONLY public.orders
    ADD CONSTRAINT orders_pkey PRIMARY KEY (id);


--
-- Name: space keep_fences; Type: TRIGGER; Schema: pgsnow; Owner: -
--

CREATE TRIGGER keep_fences BEFORE UPDATE ON pgsnow.space FOR EACH ROW WHEN ((current_setting('session_replication_role'::text) = 'replica'::text)) EXECUTE FUNCTION pgsnow.keep_fences();

ALTER TABLE pgsnow.space ENABLE REPLICA TRIGGER keep_fences;


--
-- Name: worker keep_marks; Type: TRIGGER; Schema: pgsnow; Owner: -
--

CREATE TRIGGER keep_marks BEFORE INSERT OR DELETE OR UPDATE ON pgsnow.worker FOR EACH ROW WHEN ((current_setting('session_replication_role'::text) = 'replica'::text)) EXECUTE FUNCTION pgsnow.keep_marks();

ALTER TABLE pgsnow.worker ENABLE REPLICA TRIGGER keep_marks;


--
-- Name: pgsnow_version keep_versions; Type: TRIGGER; Schema: pgsnow; Owner: -
--

CREATE TRIGGER keep_versions BEFORE INSERT ON pgsnow.pgsnow_version FOR EACH ROW WHEN ((current_setting('session_replication_role'::text) = 'replica'::text)) EXECUTE FUNCTION pgsnow.keep_versions();

ALTER TABLE pgsnow.pgsnow_version ENABLE REPLICA TRIGGER keep_versions;


--
-- Name: FUNCTION acquire(identity uuid, library integer, not_after bigint, claimant text, workers integer[], tokens uuid[], needed integer, extras integer); Type: ACL; Schema: pgsnow; Owner: -
--

REVOKE ALL ON FUNCTION pgsnow.acquire(identity uuid, library integer, not_after bigint, claimant text, workers integer[], tokens uuid[], needed integer, extras integer) FROM PUBLIC;


--
-- Name: FUNCTION acquire_leases(identity uuid, library integer, not_after bigint, claimant text, workers integer[], tokens uuid[], needed integer, extras integer, bridge_workers integer[], bridge_tokens uuid[], bridges_wanted integer); Type: ACL; Schema: pgsnow; Owner: -
--

REVOKE ALL ON FUNCTION pgsnow.acquire_leases(identity uuid, library integer, not_after bigint, claimant text, workers integer[], tokens uuid[], needed integer, extras integer, bridge_workers integer[], bridge_tokens uuid[], bridges_wanted integer) FROM PUBLIC;


--
-- Name: FUNCTION catch_up(); Type: ACL; Schema: pgsnow; Owner: -
--

REVOKE ALL ON FUNCTION pgsnow.catch_up() FROM PUBLIC;


--
-- Name: FUNCTION release(workers integer[], tokens uuid[], last_used bigint[]); Type: ACL; Schema: pgsnow; Owner: -
--

REVOKE ALL ON FUNCTION pgsnow.release(workers integer[], tokens uuid[], last_used bigint[]) FROM PUBLIC;


--
-- PostgreSQL database dump complete
--


