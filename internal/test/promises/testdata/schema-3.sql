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
  began   text;    -- the incarnation
  now_us  bigint;
  now_ms  bigint;
  refusal text;
  spare   integer; -- free workers beyond half of all
  answers "pgsnow".answer[];
BEGIN
  -- 1. Lock. A restore, a cut-over or an operator's command has now committed, or waits for this call.
  PERFORM "pgsnow".begin_grant();
  began := "pgsnow".incarnation();

  -- 2. Read the clock. A reading from before the lock would put the fence short of the last forgotten grant.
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

  -- 3. Raise the fence if it is due. A call that was refused has stored nothing of a wrong clock.
  PERFORM "pgsnow".fence_new_incarnation(now_ms);
  IF extras > 0 THEN
    PERFORM FROM "pgsnow".space FOR UPDATE; -- growers take turns
  END IF;

  -- 4. Read the space again, for the fence that this call or another has just raised.
  s := "pgsnow".read_space();
  claimant := coalesce(left(claimant, 200), '');
  bridge_workers := coalesce(bridge_workers, ARRAY[]::integer[]);
  IF cardinality(bridge_workers) > 0 THEN -- wait for rows only before claiming any, so that two calls cannot deadlock
    PERFORM FROM "pgsnow".worker WHERE worker = ANY (bridge_workers) AND holder = ANY (bridge_tokens) FOR UPDATE;
  END IF;

  -- 5. Grant.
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

  -- 6. Renaming a schema waits for no lock. If a copy took its name meanwhile, the steps above saw a mix of the two.
  IF "pgsnow".incarnation() <> began THEN
    RAISE 'pgsnow: the schema or the database was altered during this call: try again' USING ERRCODE = 'serialization_failure';
  END IF;
  RETURN QUERY SELECT * FROM unnest(answers);
END $$;


--
-- Name: FUNCTION acquire_leases(identity uuid, library integer, not_after bigint, claimant text, workers integer[], tokens uuid[], needed integer, extras integer, bridge_workers integer[], bridge_tokens uuid[], bridges_wanted integer); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.acquire_leases(identity uuid, library integer, not_after bigint, claimant text, workers integer[], tokens uuid[], needed integer, extras integer, bridge_workers integer[], bridge_tokens uuid[], bridges_wanted integer) IS 'Internal. Renews and claims leases and bridges. A grant counts only once its commit is acknowledged.';


--
-- Name: adopt_horizon(bigint); Type: FUNCTION; Schema: pgsnow; Owner: -
--

CREATE FUNCTION pgsnow.adopt_horizon(length_ms bigint) RETURNS void
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
BEGIN
  PERFORM "pgsnow".lock_space();
  IF (length_ms <= "pgsnow".fence_horizon()) IS NOT TRUE THEN
    RAISE 'pgsnow: this server lacks the first step of raising the horizon, as after a failover: run ''pgsnow set-horizon'' again'
      USING ERRCODE = 'object_not_in_prerequisite_state';
  END IF;
  UPDATE "pgsnow".space SET horizon_ms = greatest(horizon_ms, length_ms);
END $$;


--
-- Name: FUNCTION adopt_horizon(length_ms bigint); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.adopt_horizon(length_ms bigint) IS 'Internal. The second step of raising the horizon: lengthens the grants.';


--
-- Name: advance_counter(bigint); Type: FUNCTION; Schema: pgsnow; Owner: -
--

CREATE FUNCTION pgsnow.advance_counter(past_ms bigint) RETURNS void
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
DECLARE
  now_ms CONSTANT bigint := "pgsnow".now_ms(); -- before the counter is read, so that its lead is not understated
  top_ms bigint;
BEGIN
  PERFORM pg_sequence_last_value('"pgsnow".counter'); -- holds off set_worker_range() and retire()
  IF "pgsnow".is_retired() THEN
    RETURN; -- take_over() moves it
  END IF;
  LOOP
    top_ms := "pgsnow".counter_top();
    EXIT WHEN top_ms > past_ms OR "pgsnow".move_counter(("pgsnow".next_id_slot() & 1023) << 12,
                                                          top_ms - (1567906170596), past_ms + 1 - (1567906170596), 0, NULL);
  END LOOP;
  PERFORM "pgsnow".define_counter_floor(greatest(top_ms, past_ms + 1), now_ms);
END $$;


--
-- Name: FUNCTION advance_counter(past_ms bigint); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.advance_counter(past_ms bigint) IS 'Internal. Moves next_id() past a millisecond, unless it is there already.';


--
-- Name: announce_horizon(bigint); Type: FUNCTION; Schema: pgsnow; Owner: -
--

CREATE FUNCTION pgsnow.announce_horizon(length_ms bigint) RETURNS void
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
DECLARE
  present bigint;
BEGIN
  PERFORM "pgsnow".lock_space();
  present := ("pgsnow".read_space()).horizon_ms;
  -- Every mark would lie beyond a shorter horizon, and no lease could be renewed until the clock had caught up.
  IF (length_ms BETWEEN present AND 86400000) IS NOT TRUE THEN
    RAISE 'the horizon is % ms and can only be raised, to 24 hours at most', present USING ERRCODE = 'invalid_parameter_value';
  END IF;
  -- Write even where nothing changes, so that there is a commit to wait for.
  PERFORM "pgsnow".define_fence_horizon(greatest(length_ms, "pgsnow".fence_horizon()));
END $$;


--
-- Name: FUNCTION announce_horizon(length_ms bigint); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.announce_horizon(length_ms bigint) IS 'Internal. The first step of raising the horizon: lengthens the fences to come.';


--
-- Name: ask_node(integer, text); Type: FUNCTION; Schema: pgsnow; Owner: -
--

CREATE FUNCTION pgsnow.ask_node(node_group integer, query text) RETURNS text
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
DECLARE
  answer record;
BEGIN
  SELECT run.* INTO STRICT answer
    FROM pg_dist_node, master_run_on_worker(ARRAY[nodename], ARRAY[nodeport], ARRAY[query], false) AS run
   WHERE groupid = node_group AND noderole = 'primary';
  IF NOT answer.success THEN
    RAISE 'pgsnow: Citus node %:%: %', answer.node_name, answer.node_port, answer.result USING ERRCODE = 'PS004';
  END IF;
  RETURN answer.result;
END $$;


--
-- Name: FUNCTION ask_node(node_group integer, query text); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.ask_node(node_group integer, query text) IS 'Internal. Runs a query on a Citus node, and returns its one value.';


--
-- Name: assign_nodes(); Type: FUNCTION; Schema: pgsnow; Owner: -
--

CREATE FUNCTION pgsnow.assign_nodes() RETURNS uuid[]
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET lock_timeout TO '60s'
    AS $$
DECLARE
  node        record;
  report      jsonb;
  waiting     uuid[] := '{}';
  groups      integer[]; -- these four are about the nodes that need a worker
  old_tickets uuid[];
  new_tickets uuid[];
  answers     jsonb[];
  s           "pgsnow".space;
  now_ms      bigint;
  picked      record;
BEGIN
  PERFORM pg_advisory_xact_lock(1885827950, 0);
  PERFORM "pgsnow".read_space(); -- its lock also brings in what the last installer has defined
  IF "pgsnow".is_retired() THEN
    RETURN waiting;
  END IF;
  -- Talk to the nodes first, so that no renewal waits for one.
  FOR node IN SELECT * FROM "pgsnow".citus_nodes() WHERE active LOOP
    report := "pgsnow".ask_node(node.groupid, 'SELECT "pgsnow".node_report()');
    IF (report ->> 'ticket')::uuid = node.ticket AND NOT (report -> 'started')::boolean THEN
      waiting := waiting || node.ticket; -- an earlier run got this far
    ELSIF ((report ->> 'ticket')::uuid = node.ticket AND (report ->> 'mints')::boolean) IS NOT TRUE THEN
      groups := groups || node.groupid;
      old_tickets := old_tickets || node.ticket;
      new_tickets := new_tickets || gen_random_uuid();
      answers := answers || "pgsnow".ask_node(node.groupid,
        format('SELECT %I.node_reset(%L)', 'pgsnow', new_tickets[cardinality(new_tickets)]))::jsonb;
    END IF;
  END LOOP;
  IF groups IS NULL THEN
    RETURN waiting;
  END IF;

  PERFORM "pgsnow".record_stops(answers, old_tickets); -- locks the space, and raises a fence that is due
  PERFORM "pgsnow".refuse_if_retired();
  s := "pgsnow".read_space();
  now_ms := "pgsnow".now_ms();
  FOR i IN 1 .. cardinality(groups) LOOP
    -- It starts as a grant would (C2). Take the worker that can start first, and spare the quick ones if that costs no time.
    SELECT w.worker, start_ms, count(*) OVER () AS free INTO picked
      FROM "pgsnow".worker AS w, "pgsnow".is_quick(w.worker, s.quick_fence) AS quick,
           greatest(w.reserved_until, CASE WHEN quick THEN s.quick_fence ELSE s.fence END, now_ms) AS start_ms
     WHERE "pgsnow".is_free(w, s, now_ms)
     ORDER BY start_ms, quick, w.worker LIMIT 1;
    IF (picked.free >= 2) IS NOT TRUE THEN
      RAISE 'pgsnow: the range %-% has too few free workers to give one to each Citus node: close providers, or have ''pgsnow set-range'' add workers that no other space uses',
        s.first_worker, s.last_worker USING ERRCODE = 'PS003';
    END IF;
    PERFORM "pgsnow".take_out_worker(picked.worker, NULL);
    PERFORM "pgsnow".define_nodes("pgsnow".node_workers(), coalesce(jsonb_agg(t), '[]') ||
        jsonb_build_object('groupid', groups[i], 'ticket', new_tickets[i], 'worker', picked.worker, 'start_ms', picked.start_ms))
       FROM "pgsnow".node_tickets() AS t WHERE t.groupid <> groups[i];
  END LOOP;
  RETURN waiting || new_tickets;
END $$;


--
-- Name: FUNCTION assign_nodes(); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.assign_nodes() IS 'Internal. Gives a worker to each Citus node that needs one. Returns the tickets of those that wait to start.';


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
    counter := '"pgsnow".counter'; -- in the loop, since a copy may take the schema's name
    IF (pg_sequence_parameters(counter)).minimum_value > 0 THEN -- as Citus sets it
      RAISE 'pgsnow: this Citus node has only a copy of the coordinator''s counter: run ''pgsnow migrate'' on the coordinator'
        USING ERRCODE = 'object_not_in_prerequisite_state';
    END IF;
    n := nextval(counter); -- also holds off set_worker_range(), so the slot is current (N3)
    slot := "pgsnow".next_id_slot();
    tag := (slot & 1023) << 12;
    ms := (n - tag) >> 22;
    n := (n - tag) & 4194303;
    clock := "pgsnow".now_ms() - (1567906170596);
    CONTINUE WHEN (ms <= clock - 1000 OR ms < "pgsnow".counter_floor() - (1567906170596)) AND "pgsnow".close_counter(tag, ms, clock);

    -- The clock is rounded down here, so the first test holds for every call that next_id() found too late.
    IF ms <= clock - 10 OR (n >= 4096 AND (ms < clock OR ms IS NOT DISTINCT FROM slept_on AND ms - clock > 50)) THEN -- N4
      IF (pg_sequence_parameters(counter)).cache_size <> 1 THEN
        RAISE 'pgsnow: the counter of next_id() caches values, so its IDs would repeat: run ALTER SEQUENCE % CACHE 1', counter
          USING ERRCODE = 'object_not_in_prerequisite_state';
      END IF;
      -- After a millisecond that has just filled, start at 0. Otherwise start anywhere: that keeps the low
      -- bits even, and makes it rare that two databases which share a worker by mistake pick the same.
      to_n := CASE WHEN n BETWEEN 4096 AND 2097152 - 1 AND ms > clock - 10 THEN 0
                   ELSE hashfloat8extended(date_part('epoch', clock_timestamp()), pg_backend_pid()) & (4096 - 1) END;
      to_ms := greatest(clock, ms + 1);
      -- Citus starts a copy of the counter in such a millisecond, and the copy can use it up before it is refused above.
      IF to_ms % 67108864 = 0 THEN
        to_n := 2097152;
      END IF;
      -- A running statement learns that a schema was renamed only when it takes a lock that it does not hold yet.
      -- This question about a catalog that nobody reads is the cheapest way to take one. If a copy now has
      -- this schema's name, the move fails, and the loop goes on with the copy's counter (N6).
      ignored := pg_relation_is_updatable('pg_transform', false);
      CONTINUE WHEN NOT "pgsnow".move_counter(tag, ms, to_ms, to_n, NULL); -- another session has moved it
      IF ms >= clock THEN
        RAISE WARNING 'pgsnow: next_id() is % ms ahead of the clock', ms - clock
          USING HINT = 'A fence, a cut-over or a change of the worker range put it there, or the clock was set back. The IDs are still unique.';
      END IF;
      ms := to_ms;
      n := to_n;
    END IF;
    EXIT WHEN n < 4096;

    -- The millisecond is full. Wait for the clock, but only two ticks where it is far behind (N4).
    slept_on := CASE WHEN ms - clock > 50 THEN ms END;
    PERFORM pg_sleep(CASE WHEN slept_on IS NOT NULL THEN 2 ELSE greatest(ms - clock, 1) END / 1000.0);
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


--
-- Name: citus_group(); Type: FUNCTION; Schema: pgsnow; Owner: -
--

CREATE FUNCTION pgsnow.citus_group() RETURNS integer
    LANGUAGE plpgsql STABLE
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
BEGIN
  IF to_regclass('pg_catalog.pg_dist_local_group') IS NULL THEN
    RETURN NULL;
  END IF;
  RETURN (SELECT groupid FROM pg_dist_local_group);
END $$;


--
-- Name: FUNCTION citus_group(); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.citus_group() IS 'Internal. The Citus group of this server: 0 on the coordinator, and NULL without Citus.';


--
-- Name: citus_nodes(); Type: FUNCTION; Schema: pgsnow; Owner: -
--

CREATE FUNCTION pgsnow.citus_nodes() RETURNS TABLE(groupid integer, address text, active boolean, ticket uuid, worker integer)
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
BEGIN
  IF "pgsnow".citus_group() = 0 THEN
    RETURN QUERY
    SELECT n.groupid, format('%s:%s', nodename, nodeport), isactive, t.ticket, t.worker
      FROM pg_dist_node AS n LEFT JOIN "pgsnow".node_tickets() AS t ON t.groupid = n.groupid
     WHERE n.groupid <> 0 AND noderole = 'primary' AND (isactive OR t.ticket IS NOT NULL)
     ORDER BY n.groupid;
  END IF;
END $$;


--
-- Name: FUNCTION citus_nodes(); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.citus_nodes() IS 'Internal. The Citus nodes, with the worker that each has been given.';


--
-- Name: claim_idle(uuid, integer, bigint, text, integer); Type: FUNCTION; Schema: pgsnow; Owner: -
--

CREATE FUNCTION pgsnow.claim_idle(space_identity uuid, library integer, not_after bigint, claimant text, candidate integer) RETURNS TABLE(now_us bigint, token uuid, lo bigint, hi bigint)
    LANGUAGE sql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET lock_timeout TO '1500ms'
    AS $$
  SELECT FROM "pgsnow".space;                  -- a restore or an upgrade shuts readers out of this table first
  LOCK "pgsnow".worker IN ROW EXCLUSIVE MODE; -- before the snapshot and the clock, as in begin_grant()

  WITH clock AS MATERIALIZED (SELECT us, us / 1000 AS ms FROM CAST(extract(epoch FROM clock_timestamp()) * 1000000 AS bigint) AS us)
  UPDATE "pgsnow".worker AS w
     SET holder = gen_random_uuid(), holder_name = coalesce(left(claimant, 200), ''), held_since = ms, bridging = false,
         floor = ms - 1, reserved_until = ms + s.horizon_ms -- invariant 2
    FROM "pgsnow".space AS s, clock
   WHERE w.worker = candidate AND w.holder IS NULL
     AND w.reserved_until < ms AND s.fence < ms -- invariant 3
     AND "pgsnow".is_leasable(w.worker, s.first_worker, s.last_worker) AND NOT "pgsnow".is_quick(w.worker, s.quick_fence)
     AND s.identity = space_identity AND s.oldest_library <= library
     -- The CASE has the clock read first. A copy that takes this schema's name afterwards then fences this grant off.
     AND CASE WHEN ms <= not_after THEN s.incarnation = "pgsnow".incarnation() END
     AND (pg_sequence_parameters('"pgsnow".counter'::regclass)).maximum_value = 9223372036854775807 -- invariant 6
     AND current_setting('transaction_isolation') = 'read committed' AND current_setting('synchronous_commit') <> 'off'
  RETURNING us, w.holder, w.floor, w.reserved_until;
$$;


--
-- Name: FUNCTION claim_idle(space_identity uuid, library integer, not_after bigint, claimant text, candidate integer); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.claim_idle(space_identity uuid, library integer, not_after bigint, claimant text, candidate integer) IS 'Internal. Claims a worker if it is idle and nothing else is to be done. A grant counts only once its commit is acknowledged.';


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
    fenced_until bigint DEFAULT 0 NOT NULL,
    CONSTRAINT space_epoch_ms_check CHECK ((epoch_ms = '1567906170596'::bigint)),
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
-- Name: COLUMN space.fenced_until; Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON COLUMN pgsnow.space.fenced_until IS 'The time last given to fence_until(). reset_fence() lowers no fence below it.';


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
-- Name: close_counter(bigint, bigint, bigint); Type: FUNCTION; Schema: pgsnow; Owner: -
--

CREATE FUNCTION pgsnow.close_counter(tag bigint, ms bigint, clock bigint) RETURNS boolean
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
DECLARE
  floor_ms CONSTANT bigint := "pgsnow".counter_floor() - (1567906170596);
BEGIN
  IF ms >= floor_ms AND ms > clock - 1000 THEN
    RETURN false;
  END IF;
  PERFORM "pgsnow".move_counter(tag, ms, greatest(floor_ms, clock), 2097152,
                                  CASE WHEN ms < floor_ms THEN "pgsnow".lead_end() - (1567906170596) ELSE 0 END);
  RETURN true;
END $$;


--
-- Name: FUNCTION close_counter(tag bigint, ms bigint, clock bigint); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.close_counter(tag bigint, ms bigint, clock bigint) IS 'Internal. Mends a counter that may have been set back.';


--
-- Name: counter_floor(); Type: FUNCTION; Schema: pgsnow; Owner: -
--

CREATE FUNCTION pgsnow.counter_floor() RETURNS bigint
    LANGUAGE sql STABLE
    RETURN (0)::bigint;


--
-- Name: FUNCTION counter_floor(); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.counter_floor() IS 'Internal. A millisecond that next_id() has reached. A counter below it was set back.';


--
-- Name: counter_top(); Type: FUNCTION; Schema: pgsnow; Owner: -
--

CREATE FUNCTION pgsnow.counter_top() RETURNS bigint
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
DECLARE
  drawn CONSTANT bigint := nextval('"pgsnow".counter'); -- also holds off set_worker_range(), so the tag is current
  tag   CONSTANT bigint := ("pgsnow".next_id_slot() & 1023) << 12;
  ms    bigint := (drawn - tag) >> 22;
BEGIN
  WHILE "pgsnow".close_counter(tag, ms, "pgsnow".now_ms() - (1567906170596)) LOOP
    ms := (nextval('"pgsnow".counter') - tag) >> 22;
  END LOOP;
  RETURN ms + (1567906170596);
END $$;


--
-- Name: FUNCTION counter_top(); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.counter_top() IS 'Internal. The last millisecond in which next_id() can have issued an ID.';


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
-- Name: define_counter_floor(bigint, bigint); Type: FUNCTION; Schema: pgsnow; Owner: -
--

CREATE FUNCTION pgsnow.define_counter_floor(floor_ms bigint, now_ms bigint) RETURNS void
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $_$
BEGIN
  PERFORM "pgsnow".run_ddl(format($sql$
    CREATE OR REPLACE FUNCTION %1$I.counter_floor() RETURNS bigint LANGUAGE sql STABLE RETURN %2$s::bigint;
    CREATE OR REPLACE FUNCTION %1$I.lead_end() RETURNS bigint LANGUAGE sql STABLE RETURN %3$s::bigint
  $sql$, 'pgsnow', floor_ms, floor_ms + (floor_ms - now_ms)));
END $_$;


--
-- Name: FUNCTION define_counter_floor(floor_ms bigint, now_ms bigint); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.define_counter_floor(floor_ms bigint, now_ms bigint) IS 'Internal. Writes counter_floor() and lead_end().';


--
-- Name: define_cutover_state(integer, uuid, boolean, uuid, text); Type: FUNCTION; Schema: pgsnow; Owner: -
--

CREATE FUNCTION pgsnow.define_cutover_state(number integer, ticket uuid, taken_over boolean, successor uuid, successor_name text) RETURNS void
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $_$
BEGIN
  PERFORM "pgsnow".begin_change();
  PERFORM "pgsnow".run_ddl(format($sql$
    CREATE OR REPLACE FUNCTION %I.cutover_state(OUT number integer, OUT ticket uuid, OUT taken_over boolean,
                                                OUT successor uuid, OUT successor_name text)
      LANGUAGE sql STABLE AS %L
  $sql$, 'pgsnow',
    format('SELECT %s, %L::uuid, %L::boolean, %L::uuid, %L::text', number, ticket, taken_over, successor, successor_name)));
END $_$;


--
-- Name: FUNCTION define_cutover_state(number integer, ticket uuid, taken_over boolean, successor uuid, successor_name text); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.define_cutover_state(number integer, ticket uuid, taken_over boolean, successor uuid, successor_name text) IS 'Internal. Writes its arguments into cutover_state().';


--
-- Name: define_fence_horizon(bigint); Type: FUNCTION; Schema: pgsnow; Owner: -
--

CREATE FUNCTION pgsnow.define_fence_horizon(length_ms bigint) RETURNS void
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
BEGIN
  PERFORM "pgsnow".run_ddl(format(
    'CREATE OR REPLACE FUNCTION %I.fence_horizon() RETURNS bigint LANGUAGE sql STABLE RETURN %s::bigint', 'pgsnow', length_ms));
END $$;


--
-- Name: FUNCTION define_fence_horizon(length_ms bigint); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.define_fence_horizon(length_ms bigint) IS 'Internal. Writes a length into fence_horizon().';


--
-- Name: define_first_worker(integer); Type: FUNCTION; Schema: pgsnow; Owner: -
--

CREATE FUNCTION pgsnow.define_first_worker(first integer) RETURNS void
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
BEGIN
  PERFORM "pgsnow".run_ddl(format('CREATE OR REPLACE FUNCTION %I.first_worker() RETURNS integer LANGUAGE sql STABLE RETURN %s', 'pgsnow', first));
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
DECLARE
  name text := 'next_id()';
  own  text := worker;
  body text;
BEGIN
  IF "pgsnow".is_shared() THEN -- on Citus, next_id() only calls this function
    name := 'own_next_id(integer)';
    own := format('%I.own_worker(0, %s)', 'pgsnow', worker);
  END IF;
  IF "pgsnow".is_retired() THEN
    -- The counter's ceiling stops next_id(). This makes it say why. Its language stays, for a statement that began before a change.
    body := format('AS %L', ' SELECT "pgsnow".refuse_if_retired(); SELECT "pgsnow".catch_up() ');
  ELSE
    body := 'RETURN ' || "pgsnow".next_id_body('', own, generation);
  END IF;
  PERFORM "pgsnow".run_ddl(format($sql$
    CREATE OR REPLACE FUNCTION %1$I.next_id_slot() RETURNS bigint LANGUAGE sql STABLE RETURN (%2$s::bigint << 10) | %3$s;
    CREATE OR REPLACE FUNCTION %1$I.%4$s RETURNS bigint LANGUAGE sql VOLATILE %5$s
  $sql$, 'pgsnow', worker, generation, name, body));
END $_$;


--
-- Name: FUNCTION define_next_id(worker bigint, generation bigint); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.define_next_id(worker bigint, generation bigint) IS 'Internal. Writes a worker and a generation into next_id().';


--
-- Name: define_nodes(integer[], jsonb); Type: FUNCTION; Schema: pgsnow; Owner: -
--

CREATE FUNCTION pgsnow.define_nodes(workers integer[], tickets jsonb) RETURNS void
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $_$
BEGIN
  PERFORM "pgsnow".run_ddl(format($sql$
    CREATE OR REPLACE FUNCTION %1$I.node_workers() RETURNS integer[] LANGUAGE sql STABLE RETURN %2$L::integer[];
    CREATE OR REPLACE FUNCTION %1$I.node_tickets() RETURNS TABLE (groupid integer, ticket uuid, worker integer, start_ms bigint)
      LANGUAGE sql STABLE AS %3$L
  $sql$, 'pgsnow', workers, format(
    'SELECT * FROM pg_catalog.jsonb_to_recordset(%L) AS t (groupid integer, ticket uuid, worker integer, start_ms bigint)', coalesce(tickets, '[]'))));
END $_$;


--
-- Name: FUNCTION define_nodes(workers integer[], tickets jsonb); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.define_nodes(workers integer[], tickets jsonb) IS 'Internal. Writes node_workers() and node_tickets(). The caller has called lock_space().';


--
-- Name: enable_replica_triggers(); Type: FUNCTION; Schema: pgsnow; Owner: -
--

CREATE FUNCTION pgsnow.enable_replica_triggers() RETURNS void
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
DECLARE
  guard record;
BEGIN
  FOR guard IN
    SELECT tgrelid::regclass AS guarded, tgname FROM pg_trigger
     WHERE tgfoid IN ('"pgsnow".keep_fences'::regproc, '"pgsnow".keep_marks'::regproc, '"pgsnow".keep_versions'::regproc)
       AND tgenabled <> 'A'
  LOOP
    EXECUTE format('ALTER TABLE %s ENABLE ALWAYS TRIGGER %I', guard.guarded, guard.tgname);
    UPDATE "pgsnow".space SET incarnation = 'restored';
  END LOOP;
END $$;


--
-- Name: FUNCTION enable_replica_triggers(); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.enable_replica_triggers() IS 'Internal. Has our triggers fire for every writer, subscriptions included.';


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
  PERFORM "pgsnow".enable_replica_triggers();
  PERFORM "pgsnow".fence_new_incarnation(now_ms); -- due if the triggers were off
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
-- Name: fence_horizon(); Type: FUNCTION; Schema: pgsnow; Owner: -
--

CREATE FUNCTION pgsnow.fence_horizon() RETURNS bigint
    LANGUAGE sql STABLE
    RETURN (30000)::bigint;


--
-- Name: FUNCTION fence_horizon(); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.fence_horizon() IS 'Internal. The longest horizon that has been announced here, in milliseconds.';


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
  -- By invariants 2, 5 and 7, no grant that this server has forgotten ends after its worker's new fence.
  -- A raise of the horizon that was under way is finished here, or no grant would reach past the fence.
  UPDATE "pgsnow".space
     SET incarnation = present,
         horizon_ms = greatest(horizon_ms, "pgsnow".fence_horizon()),
         fence = greatest(fence, now_ms + greatest(horizon_ms, "pgsnow".fence_horizon()) + skew_ms),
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
-- Name: fence_until(timestamp with time zone); Type: FUNCTION; Schema: pgsnow; Owner: -
--

CREATE FUNCTION pgsnow.fence_until(until timestamp with time zone) RETURNS timestamp with time zone
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET lock_timeout TO '5s'
    AS $$
DECLARE
  until_ms bigint;
BEGIN
  IF (until BETWEEN 'epoch' AND clock_timestamp() + interval '168 hours') IS NOT TRUE THEN
    RAISE 'a fence can stand at most 7 days ahead of the database''s clock, and % is not such a time', until
      USING ERRCODE = 'invalid_parameter_value';
  END IF;
  until_ms := ceil(extract(epoch FROM until) * 1000);
  PERFORM pg_sequence_last_value('"pgsnow".counter');
  PERFORM "pgsnow".lock_space();
  PERFORM "pgsnow".refuse_if_retired(); -- its counter cannot be moved
  PERFORM "pgsnow".refuse_while_nodes_mint(); -- nor can theirs
  PERFORM "pgsnow".fence();
  PERFORM set_config('pgsnow.own_write', 'on', true);
  UPDATE "pgsnow".space
     SET fenced_until = until_ms,
         fence = greatest(fence, until_ms),
         quick_fence = CASE WHEN quick_fence IS NOT NULL THEN greatest(quick_fence, until_ms) END;
  PERFORM set_config('pgsnow.own_write', 'off', true);
  PERFORM "pgsnow".advance_counter(until_ms);
  RETURN "pgsnow".from_ms(("pgsnow".read_space()).fence);
END $$;


--
-- Name: FUNCTION fence_until(until timestamp with time zone); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.fence_until(until timestamp with time zone) IS 'fence(), and no ID dated up to the given time is minted any more. Returns the fence.';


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
  PERFORM set_config('pgsnow.own_write', 'on', true);
  UPDATE "pgsnow".worker
     SET reserved_until = hi, holder = w.holder, holder_name = w.holder_name, held_since = w.held_since, floor = w.floor, bridging = w.bridging
   WHERE worker = w.worker;
  PERFORM set_config('pgsnow.own_write', 'off', true);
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
-- Name: has_just_lapsed(pgsnow.worker, bigint); Type: FUNCTION; Schema: pgsnow; Owner: -
--

CREATE FUNCTION pgsnow.has_just_lapsed(w pgsnow.worker, now_ms bigint) RETURNS boolean
    LANGUAGE sql IMMUTABLE
    RETURN (((w).holder IS NOT NULL) AND ((w).reserved_until > (now_ms - 3600000)));


--
-- Name: FUNCTION has_just_lapsed(w pgsnow.worker, now_ms bigint); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.has_just_lapsed(w pgsnow.worker, now_ms bigint) IS 'Internal. Whether a free worker had a holder until lately, who never released it.';


--
-- Name: hold_counter(); Type: FUNCTION; Schema: pgsnow; Owner: -
--

CREATE FUNCTION pgsnow.hold_counter() RETURNS void
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
BEGIN
  PERFORM "pgsnow".run_ddl('ALTER SEQUENCE "pgsnow".counter NO CYCLE'); -- changes nothing, and takes the lock
END $$;


--
-- Name: FUNCTION hold_counter(); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.hold_counter() IS 'Internal. Waits for the transactions that use next_id(), and holds off others until the commit.';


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
    RETURN (SELECT concat_ws('/'::text, ((EXTRACT(epoch FROM pg_postmaster_start_time()) * (1000000)::numeric))::bigint, d.oid, pg_relation_filenode('pgsnow.worker'::regclass), d.xmin, (SELECT pg_namespace.xmin FROM pg_namespace WHERE (pg_namespace.nspname = 'pgsnow'::name))) AS concat_ws FROM pg_database d WHERE (d.datname = current_database()));


--
-- Name: FUNCTION incarnation(); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.incarnation() IS 'Internal. Changes whenever commits may have been lost: on a restart, promotion, recovery, restore or renaming.';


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
  PERFORM set_config('pgsnow.own_write', 'on', true);
  INSERT INTO "pgsnow".space (oldest_library, epoch_ms, time_bits, worker_bits, sequence_bits, datacenter_bits,
                                horizon_ms, skew_ms, first_worker, last_worker, incarnation)
  VALUES (1, 1567906170596, 41, 10, 12, 0,
          "pgsnow".fence_horizon(), 50, least("pgsnow".first_worker(), last - 1), last, "pgsnow".incarnation())
      ON CONFLICT DO NOTHING;
  refilled := FOUND;
  INSERT INTO "pgsnow".worker (worker, reserved_until)
  SELECT w, now_ms - 1 FROM "pgsnow".space, generate_series(first_worker, last_worker - 1) AS w
   WHERE w <> ALL ("pgsnow".node_workers()) ON CONFLICT DO NOTHING;
  refilled := refilled OR FOUND;
  PERFORM set_config('pgsnow.own_write', 'off', true);
  IF refilled THEN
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
-- Name: node_workers(); Type: FUNCTION; Schema: pgsnow; Owner: -
--

CREATE FUNCTION pgsnow.node_workers() RETURNS integer[]
    LANGUAGE sql STABLE
    RETURN '{}'::integer[];


--
-- Name: FUNCTION node_workers(); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.node_workers() IS 'Internal. Every worker that was ever given to a Citus node.';


--
-- Name: is_leasable(integer, integer, integer); Type: FUNCTION; Schema: pgsnow; Owner: -
--

CREATE FUNCTION pgsnow.is_leasable(worker integer, first_worker integer, last_worker integer) RETURNS boolean
    LANGUAGE sql STABLE
    RETURN ((worker >= first_worker) AND (worker < last_worker) AND (worker <> (pgsnow.next_id_slot() >> 10)) AND (worker <> ALL (pgsnow.node_workers())));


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
-- Name: is_shared(); Type: FUNCTION; Schema: pgsnow; Owner: -
--

CREATE FUNCTION pgsnow.is_shared() RETURNS boolean
    LANGUAGE sql STABLE
    RETURN (to_regprocedure('"pgsnow".own_next_id(integer)'::text) IS NOT NULL);


--
-- Name: FUNCTION is_shared(); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.is_shared() IS 'Internal. Whether next_id() has its form for Citus on this coordinator.';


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
  IF TG_OP = 'INSERT' THEN
    NEW.incarnation := 'restored'; -- so the next grant raises the fence
    RETURN NEW;
  END IF;
  NEW.fence := greatest(NEW.fence, OLD.fence);
  NEW.fenced_until := greatest(NEW.fenced_until, OLD.fenced_until);
  NEW.dropped_until := greatest(NEW.dropped_until, OLD.dropped_until);
  NEW.horizon_ms := greatest(NEW.horizon_ms, OLD.horizon_ms);
  -- Whether this database has quick workers is its own affair: see start_quick_workers().
  NEW.quick_fence := CASE WHEN OLD.quick_fence IS NOT NULL THEN greatest(OLD.quick_fence, coalesce(NEW.quick_fence, NEW.fence)) END;
  RETURN NEW;
END $$;


--
-- Name: FUNCTION keep_fences(); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.keep_fences() IS 'Internal. No other writer lowers a fence or the horizon, and a row that is put back counts as a restore.';


--
-- Name: keep_marks(); Type: FUNCTION; Schema: pgsnow; Owner: -
--

CREATE FUNCTION pgsnow.keep_marks() RETURNS trigger
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
BEGIN
  IF TG_OP = 'UPDATE' THEN
    NEW.worker := OLD.worker;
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

COMMENT ON FUNCTION pgsnow.keep_marks() IS 'Internal. No other writer lowers or removes a mark.';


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
-- Name: lead_end(); Type: FUNCTION; Schema: pgsnow; Owner: -
--

CREATE FUNCTION pgsnow.lead_end() RETURNS bigint
    LANGUAGE sql STABLE
    RETURN (0)::bigint;


--
-- Name: FUNCTION lead_end(); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.lead_end() IS 'Internal. A millisecond by which the clock has caught up with next_id().';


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
     ORDER BY greatest(reserved_until, now_ms - 1), -- those that are free now
              "pgsnow".has_just_lapsed(w, now_ms), random()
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
  -- A copied row can bring a longer horizon, and does not redefine the function.
  PERFORM "pgsnow".define_fence_horizon(horizon_ms) FROM "pgsnow".space WHERE horizon_ms > "pgsnow".fence_horizon();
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
-- Name: move_counter(bigint, bigint, bigint, bigint, bigint); Type: FUNCTION; Schema: pgsnow; Owner: -
--

CREATE FUNCTION pgsnow.move_counter(tag bigint, from_ms bigint, to_ms bigint, n bigint, lead_end bigint) RETURNS boolean
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
DECLARE
  counter CONSTANT regclass := '"pgsnow".counter';
  locked  CONSTANT bigint := pg_sequence_last_value(counter); -- called only for the sequence's lock
  moved   boolean;
BEGIN
  IF to_ms >= least(3766929426148 - (1567906170596), 2199023255551) THEN
    PERFORM "pgsnow".check_time(to_ms + (1567906170596)); -- raises the error for the end of the layout
    RAISE 'pgsnow: the counter of next_id() has reached its end' USING ERRCODE = 'sequence_generator_limit_exceeded';
  ELSIF NOT has_sequence_privilege(counter, 'UPDATE') THEN
    RAISE 'pgsnow: only the owner may move the counter of next_id()' USING ERRCODE = 'insufficient_privilege';
  END IF;
  FOR attempt IN 1 .. 10000 LOOP
    moved := CASE WHEN pg_try_advisory_lock(1885827951, counter::oid::integer) THEN (ARRAY[
      CASE WHEN ((pg_sequence_last_value(counter) - tag) >> 22 = from_ms) IS NOT TRUE THEN false
           WHEN lead_end IS NULL THEN setval(counter, (to_ms << 22) + tag + n) IS NOT NULL
           ELSE setval(counter, (least(2199023255551 - 1, greatest(to_ms, floor(date_part('epoch', clock_timestamp()) * 1000)::bigint - (1567906170596),
                                       (floor(date_part('epoch', clock_timestamp()) * 1000)::bigint - (1567906170596) + lead_end) / 2)) << 22) + tag + n) IS NOT NULL END,
      pg_advisory_unlock(1885827951, counter::oid::integer)])[1] END;
    IF moved IS NOT NULL THEN
      RETURN moved;
    ELSIF attempt > 3 THEN -- the holder is not running
      PERFORM pg_sleep(0.001);
    END IF;
  END LOOP;
  RAISE 'pgsnow: another session has held the lock of next_id() for 10 seconds' USING ERRCODE = 'lock_not_available',
    HINT = 'Find the advisory lock with classid 1885827951 in pg_locks, and end that session.';
END $$;


--
-- Name: FUNCTION move_counter(tag bigint, from_ms bigint, to_ms bigint, n bigint, lead_end bigint); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.move_counter(tag bigint, from_ms bigint, to_ms bigint, n bigint, lead_end bigint) IS 'Internal. Moves the counter of next_id() to a later millisecond, if it is still where the caller saw it.';


--
-- Name: needs_sharing(); Type: FUNCTION; Schema: pgsnow; Owner: -
--

CREATE FUNCTION pgsnow.needs_sharing() RETURNS boolean
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
BEGIN
  IF "pgsnow".citus_group() IS DISTINCT FROM 0 THEN
    RETURN false;
  END IF;
  RETURN NOT "pgsnow".is_shared() OR EXISTS (
    SELECT FROM unnest(ARRAY[
    'now_ms()', 'from_ms(bigint)', 'check_time(numeric)', 'reject_id(bigint)', 'check_id(bigint)',
    'id_time(bigint)', 'id_worker(bigint)', 'id_sequence(bigint)', 'min_id(timestamptz)', 'max_id(timestamptz)',
    'id_to_crockford(bigint)', 'id_from_crockford(text)',
    'begin_change()', 'citus_group()', 'run_ddl(text, boolean)', 'own_worker(integer, bigint)', 'next_id_body(text, text, bigint)',
    'node_move_counter(bigint, bigint, bigint, bigint, bigint)', 'node_close_counter(bigint, bigint, bigint)', 'node_catch_up()',
    'node_report()', 'node_reset(uuid)', 'node_start(uuid, integer, integer, bigint)', 'node_set_rights(text[], text[])',
    'own_next_id(bigint)', 'next_id()']) AS name
     WHERE to_regprocedure('"pgsnow".' || name)::oid NOT IN (SELECT objid FROM pg_dist_object WHERE classid = 'pg_proc'::regclass));
END $$;


--
-- Name: FUNCTION needs_sharing(); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.needs_sharing() IS 'Internal. Whether Citus has yet to be given the functions that its nodes need.';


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
    RETURN (CASE WHEN CASE (nextval('pgsnow.counter'::regclass) & ((4194304 - 4096))::bigint) WHEN ((0)::bigint << 12) THEN (to_timestamp((((currval('pgsnow.counter'::regclass))::double precision * ((0.001)::double precision / (4194304)::double precision)) + ((((('1567906170596'::bigint)::numeric + 10.5) - ((0)::numeric / 1024.0)) / (1000)::numeric))::double precision)) >= clock_timestamp()) ELSE NULL::boolean END THEN currval('pgsnow.counter'::regclass) ELSE (pgsnow.catch_up() - ((36 - 0) << 12)) END + ((36 - 0) << 12));


--
-- Name: FUNCTION next_id(); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.next_id() IS 'A new ID, for use as a column default. It never repeats an ID whose commit survives.';


--
-- Name: next_id_body(text, text, bigint); Type: FUNCTION; Schema: pgsnow; Owner: -
--

CREATE FUNCTION pgsnow.next_id_body(own text, worker text, generation bigint) RETURNS text
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $_$
BEGIN
  RETURN format($sql$
    CASE
      WHEN CASE nextval(%2$L) & (4194304 - 4096)::bigint WHEN %4$s::bigint << 12 THEN
        to_timestamp(currval(%2$L)::float8 * (0.001::float8 / 4194304) + ((1567906170596 + 10.5 - %4$s / 1024.0) / 1000)::float8) >= clock_timestamp() END
      THEN currval(%2$L)
      ELSE %1$s() - ((%3$s - %4$s) << 12)
    END + ((%3$s - %4$s) << 12)
  $sql$, '"pgsnow".' || own || 'catch_up', '"pgsnow".' || own || 'counter', worker, generation);
END $_$;


--
-- Name: FUNCTION next_id_body(own text, worker text, generation bigint); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.next_id_body(own text, worker text, generation bigint) IS 'Internal. The expression that next_id() evaluates.';


--
-- Name: node_catch_up(); Type: FUNCTION; Schema: pgsnow; Owner: -
--

CREATE FUNCTION pgsnow.node_catch_up() RETURNS bigint
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET lock_timeout TO '0'
    AS $$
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
    counter := '"pgsnow".node_counter'; -- in the loop, since a copy may take the schema's name
    n := nextval(counter); -- also holds off set_worker_range(), so the slot is current (N3)
    slot := "pgsnow".node_next_id_slot();
    tag := (slot & 1023) << 12;
    ms := (n - tag) >> 22;
    n := (n - tag) & 4194303;
    clock := "pgsnow".now_ms() - (1567906170596);
    CONTINUE WHEN (ms <= clock - 1000 OR ms < 0 - (1567906170596)) AND "pgsnow".node_close_counter(tag, ms, clock);

    -- The clock is rounded down here, so the first test holds for every call that next_id() found too late.
    IF ms <= clock - 10 OR (n >= 4096 AND (ms < clock OR ms IS NOT DISTINCT FROM slept_on AND ms - clock > 50)) THEN -- N4
      IF (pg_sequence_parameters(counter)).cache_size <> 1 THEN
        RAISE 'pgsnow: the counter of next_id() caches values, so its IDs would repeat: run ALTER SEQUENCE % CACHE 1', counter
          USING ERRCODE = 'object_not_in_prerequisite_state';
      END IF;
      -- After a millisecond that has just filled, start at 0. Otherwise start anywhere: that keeps the low
      -- bits even, and makes it rare that two databases which share a worker by mistake pick the same.
      to_n := CASE WHEN n BETWEEN 4096 AND 2097152 - 1 AND ms > clock - 10 THEN 0
                   ELSE hashfloat8extended(date_part('epoch', clock_timestamp()), pg_backend_pid()) & (4096 - 1) END;
      to_ms := greatest(clock, ms + 1);
      -- A running statement learns that a schema was renamed only when it takes a lock that it does not hold yet.
      -- This question about a catalog that nobody reads is the cheapest way to take one. If a copy now has
      -- this schema's name, the move fails, and the loop goes on with the copy's counter (N6).
      ignored := pg_relation_is_updatable('pg_transform', false);
      CONTINUE WHEN NOT "pgsnow".node_move_counter(tag, ms, to_ms, to_n, NULL); -- another session has moved it
      IF ms >= clock THEN
        RAISE WARNING 'pgsnow: next_id() is % ms ahead of the clock', ms - clock
          USING HINT = 'A fence, a cut-over or a change of the worker range put it there, or the clock was set back. The IDs are still unique.';
      END IF;
      ms := to_ms;
      n := to_n;
    END IF;
    EXIT WHEN n < 4096;

    -- The millisecond is full. Wait for the clock, but only two ticks where it is far behind (N4).
    slept_on := CASE WHEN ms - clock > 50 THEN ms END;
    PERFORM pg_sleep(CASE WHEN slept_on IS NOT NULL THEN 2 ELSE greatest(ms - clock, 1) END / 1000.0);
  END LOOP;
  RETURN ((ms + 0) << 22) | ((slot >> 10) << 12) | n;
END $$;


--
-- Name: FUNCTION node_catch_up(); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.node_catch_up() IS 'Internal. catch_up() for the counter of a Citus node.';


--
-- Name: node_close_counter(bigint, bigint, bigint); Type: FUNCTION; Schema: pgsnow; Owner: -
--

CREATE FUNCTION pgsnow.node_close_counter(tag bigint, ms bigint, clock bigint) RETURNS boolean
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
DECLARE
  floor_ms CONSTANT bigint := 0 - (1567906170596);
BEGIN
  IF ms >= floor_ms AND ms > clock - 1000 THEN
    RETURN false;
  END IF;
  PERFORM "pgsnow".node_move_counter(tag, ms, greatest(floor_ms, clock), 2097152,
                                  CASE WHEN ms < floor_ms THEN 0 - (1567906170596) ELSE 0 END);
  RETURN true;
END $$;


--
-- Name: FUNCTION node_close_counter(tag bigint, ms bigint, clock bigint); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.node_close_counter(tag bigint, ms bigint, clock bigint) IS 'Internal. Mends a counter that may have been set back.';


--
-- Name: node_move_counter(bigint, bigint, bigint, bigint, bigint); Type: FUNCTION; Schema: pgsnow; Owner: -
--

CREATE FUNCTION pgsnow.node_move_counter(tag bigint, from_ms bigint, to_ms bigint, n bigint, lead_end bigint) RETURNS boolean
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
DECLARE
  counter CONSTANT regclass := '"pgsnow".node_counter';
  locked  CONSTANT bigint := pg_sequence_last_value(counter); -- called only for the sequence's lock
  moved   boolean;
BEGIN
  IF to_ms >= least(3766929426148 - (1567906170596), 2199023255551) THEN
    PERFORM "pgsnow".check_time(to_ms + (1567906170596)); -- raises the error for the end of the layout
    RAISE 'pgsnow: the counter of next_id() has reached its end' USING ERRCODE = 'sequence_generator_limit_exceeded';
  ELSIF NOT has_sequence_privilege(counter, 'UPDATE') THEN
    RAISE 'pgsnow: only the owner may move the counter of next_id()' USING ERRCODE = 'insufficient_privilege';
  END IF;
  FOR attempt IN 1 .. 10000 LOOP
    moved := CASE WHEN pg_try_advisory_lock(1885827951, counter::oid::integer) THEN (ARRAY[
      CASE WHEN ((pg_sequence_last_value(counter) - tag) >> 22 = from_ms) IS NOT TRUE THEN false
           WHEN lead_end IS NULL THEN setval(counter, (to_ms << 22) + tag + n) IS NOT NULL
           ELSE setval(counter, (least(2199023255551 - 1, greatest(to_ms, floor(date_part('epoch', clock_timestamp()) * 1000)::bigint - (1567906170596),
                                       (floor(date_part('epoch', clock_timestamp()) * 1000)::bigint - (1567906170596) + lead_end) / 2)) << 22) + tag + n) IS NOT NULL END,
      pg_advisory_unlock(1885827951, counter::oid::integer)])[1] END;
    IF moved IS NOT NULL THEN
      RETURN moved;
    ELSIF attempt > 3 THEN -- the holder is not running
      PERFORM pg_sleep(0.001);
    END IF;
  END LOOP;
  RAISE 'pgsnow: another session has held the lock of next_id() for 10 seconds' USING ERRCODE = 'lock_not_available',
    HINT = 'Find the advisory lock with classid 1885827951 in pg_locks, and end that session.';
END $$;


--
-- Name: FUNCTION node_move_counter(tag bigint, from_ms bigint, to_ms bigint, n bigint, lead_end bigint); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.node_move_counter(tag bigint, from_ms bigint, to_ms bigint, n bigint, lead_end bigint) IS 'Internal. Moves the counter of next_id() to a later millisecond, if it is still where the caller saw it.';


--
-- Name: node_report(); Type: FUNCTION; Schema: pgsnow; Owner: -
--

CREATE FUNCTION pgsnow.node_report() RETURNS jsonb
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
DECLARE
  counter CONSTANT regclass := to_regclass('"pgsnow".node_counter');
  report  jsonb := jsonb_build_object('group', "pgsnow".citus_group(), 'started', counter IS NOT NULL);
BEGIN
  IF to_regclass('"pgsnow".node') IS NULL THEN
    RETURN report;
  END IF;
  -- After a dump was restored into the cluster, a sync can put the coordinator's own_next_id() in the place of this node's.
  RETURN report || coalesce((SELECT jsonb_build_object('ticket', ticket, 'worker', worker, 'mints', groupid = "pgsnow".citus_group() AND EXISTS (
    SELECT FROM pg_depend WHERE classid = 'pg_proc'::regclass AND objid = to_regprocedure('"pgsnow".own_next_id(integer)')
       AND refclassid = 'pg_class'::regclass AND refobjid = counter)) FROM "pgsnow".node), '{}');
END $$;


--
-- Name: FUNCTION node_report(); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.node_report() IS 'Internal. What this Citus node holds: its group, ticket and worker, and whether it mints.';


--
-- Name: node_reset(uuid); Type: FUNCTION; Schema: pgsnow; Owner: -
--

CREATE FUNCTION pgsnow.node_reset(new_ticket uuid) RETURNS jsonb
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET lock_timeout TO '2s'
    AS $_$
BEGIN
  PERFORM "pgsnow".begin_change();
  PERFORM pg_advisory_xact_lock(1885827950, 0);
  IF to_regclass('"pgsnow".node') IS NULL THEN
    PERFORM "pgsnow".run_ddl(format($sql$
      CREATE TABLE %1$I.node (singleton boolean PRIMARY KEY DEFAULT true CHECK (singleton), ticket uuid, groupid integer, worker integer, top_ms bigint);
      COMMENT ON TABLE %1$I.node IS 'The worker of this Citus node. One row; never edit it by hand.';
      ALTER TABLE %1$I.node OWNER TO %2$s;
      GRANT SELECT ON %1$I.node TO PUBLIC
    $sql$, 'pgsnow', (SELECT proowner::regrole FROM pg_proc WHERE oid = '"pgsnow".node_catch_up()'::regprocedure)));
  END IF;
  INSERT INTO "pgsnow".node (ticket) VALUES (new_ticket) ON CONFLICT (singleton) DO UPDATE SET ticket = new_ticket;

  IF to_regclass('"pgsnow".node_counter') IS NOT NULL THEN
    PERFORM "pgsnow".run_ddl('ALTER SEQUENCE "pgsnow".node_counter NO CYCLE'); -- waits for the transactions that use it
    -- The clock counts too, since a crash or a failover can have set the counter back.
    UPDATE "pgsnow".node
       SET top_ms = greatest(top_ms, (SELECT (last_value >> 22) + (1567906170596) FROM "pgsnow".node_counter), "pgsnow".now_ms());
  END IF;
  -- A statement that was planned with the old worker fails, since no later counter has this one's OID.
  PERFORM "pgsnow".run_ddl(format($sql$
    DROP FUNCTION IF EXISTS %1$I.own_next_id(integer), %1$I.node_next_id_slot();
    DROP SEQUENCE IF EXISTS %1$I.node_counter
  $sql$, 'pgsnow'));

  RETURN (SELECT jsonb_build_object('worker', worker, 'top_ms', top_ms, 'copied_top_ms',
            -- Before the cluster was prepared, a copy of the coordinator's counter may have minted here.
            (pg_sequence_last_value(to_regclass('"pgsnow".counter')) >> 22) + (1567906170596))
            FROM "pgsnow".node);
END $_$;


--
-- Name: FUNCTION node_reset(new_ticket uuid); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.node_reset(new_ticket uuid) IS 'Internal. Stops this Citus node, gives it a ticket or none, and returns how far it has minted.';


--
-- Name: node_set_rights(text[], text[]); Type: FUNCTION; Schema: pgsnow; Owner: -
--

CREATE FUNCTION pgsnow.node_set_rights(readers text[], minters text[]) RETURNS void
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET lock_timeout TO '5s'
    AS $$
DECLARE
  counter   CONSTANT regclass := to_regclass('"pgsnow".node_counter');
  catch_up  CONSTANT regprocedure := '"pgsnow".node_catch_up()';
  statement text;
BEGIN
  PERFORM pg_advisory_xact_lock(1885827950, 0);
  FOR statement IN
    WITH guarded (kind, name, owner, acl, needed) AS (
      SELECT 'FUNCTION', catch_up::text, proowner, coalesce(proacl, acldefault('f', proowner)), 'EXECUTE' FROM pg_proc WHERE oid = catch_up
       UNION ALL
      SELECT 'TABLE', oid::regclass::text, relowner, relacl, CASE oid WHEN counter THEN 'USAGE' END FROM pg_class
       WHERE oid IN (counter, to_regclass('"pgsnow".node')))
    -- This also takes back what default privileges gave, which could let a role set the counter.
    SELECT format('REVOKE %s ON %s %s FROM %I', privilege_type, kind, name, role)
      FROM guarded, aclexplode(acl), coalesce(pg_get_userbyid(nullif(grantee, 0)), 'public') AS role
     WHERE grantee <> owner AND privilege_type <> 'SELECT' AND (privilege_type = needed AND role = ANY (minters)) IS NOT TRUE
  LOOP
    PERFORM "pgsnow".run_ddl(statement);
  END LOOP;

  FOR statement IN
    WITH roles AS MATERIALIZED (
      SELECT role FROM unnest(readers) AS role WHERE role = 'public' OR role IN (SELECT rolname FROM pg_roles))
    SELECT format('GRANT USAGE ON SCHEMA %I TO %I', 'pgsnow', role) FROM roles
     WHERE NOT has_schema_privilege(role, 'pgsnow', 'USAGE')
     UNION ALL
    SELECT format('GRANT USAGE ON SEQUENCE %s TO %I', counter, role) FROM roles
     WHERE role = ANY (minters) AND NOT has_sequence_privilege(role, counter, 'USAGE')
     UNION ALL
    SELECT format('GRANT EXECUTE ON FUNCTION %s TO %I', routine, role)
      FROM roles, unnest(ARRAY[
    'now_ms()', 'from_ms(bigint)', 'check_time(numeric)', 'reject_id(bigint)', 'check_id(bigint)',
    'id_time(bigint)', 'id_worker(bigint)', 'id_sequence(bigint)', 'min_id(timestamptz)', 'max_id(timestamptz)',
    'id_to_crockford(bigint)', 'id_from_crockford(text)',
    'begin_change()', 'citus_group()', 'run_ddl(text, boolean)', 'own_worker(integer, bigint)', 'next_id_body(text, text, bigint)',
    'node_move_counter(bigint, bigint, bigint, bigint, bigint)', 'node_close_counter(bigint, bigint, bigint)', 'node_catch_up()',
    'node_report()', 'node_reset(uuid)', 'node_start(uuid, integer, integer, bigint)', 'node_set_rights(text[], text[])',
    'own_next_id(bigint)', 'next_id()']) AS name, to_regprocedure('"pgsnow".' || name) AS routine
     WHERE (routine <> catch_up OR role = ANY (minters)) AND NOT has_function_privilege(role, routine, 'EXECUTE')
       AND name <> 'own_next_id(bigint)' -- the caller's open transaction may be granting that one
  LOOP
    PERFORM "pgsnow".run_ddl(statement);
  END LOOP;
END $$;


--
-- Name: FUNCTION node_set_rights(readers text[], minters text[]); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.node_set_rights(readers text[], minters text[]) IS 'Internal. Lets the given roles decode IDs on this Citus node, and lets exactly the given ones mint.';


--
-- Name: node_start(uuid, integer, integer, bigint); Type: FUNCTION; Schema: pgsnow; Owner: -
--

CREATE FUNCTION pgsnow.node_start(given_ticket uuid, given_group integer, given_worker integer, start_ms bigint) RETURNS void
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET lock_timeout TO '5s'
    AS $_$
DECLARE
  early  CONSTANT bigint := start_ms - "pgsnow".now_ms(); -- the coordinator's clock has passed the start
  worker CONSTANT text := format('%I.own_worker(%s, %s)', 'pgsnow', given_group, given_worker); -- C4
BEGIN
  -- C2. A row with this node's ID may commit on another node while this one loses the last of its WAL.
  -- A counter that follows the clock is past those IDs when the node is back. One that leads would not be.
  IF early > 50 THEN
    RAISE 'its clock is at least % ms behind the coordinator''s: correct that', early;
  END IF;
  PERFORM pg_sleep((early + 1) / 1000.0);

  PERFORM "pgsnow".begin_change();
  PERFORM pg_advisory_xact_lock(1885827950, 0);
  UPDATE "pgsnow".node SET groupid = given_group, worker = given_worker WHERE ticket = given_ticket AND "pgsnow".citus_group() = given_group;
  IF NOT FOUND THEN
    RAISE 'it was stopped or replaced meanwhile: run ''pgsnow migrate'' again';
  ELSIF to_regclass('"pgsnow".node_counter') IS NOT NULL THEN
    RETURN; -- another call was first
  END IF;
  -- The counter starts in the gap of its millisecond, so the first ID has a later one.
  PERFORM "pgsnow".run_ddl(format($sql$
    CREATE SEQUENCE %1$I.node_counter AS bigint MINVALUE 0 START %2$s CACHE 1 NO CYCLE;
    COMMENT ON SEQUENCE %1$I.node_counter IS 'The state of next_id() on this Citus node. Never set it by hand, and keep CACHE 1.';
    CREATE FUNCTION %1$I.node_next_id_slot() RETURNS bigint LANGUAGE sql STABLE RETURN %3$s << 10;
    CREATE FUNCTION %1$I.own_next_id(integer) RETURNS bigint LANGUAGE sql VOLATILE RETURN %4$s;
    GRANT EXECUTE ON FUNCTION %1$I.own_next_id(integer) TO PUBLIC;
    ALTER SEQUENCE %1$I.node_counter OWNER TO %5$s;
    ALTER FUNCTION %1$I.node_next_id_slot() OWNER TO %5$s;
    ALTER FUNCTION %1$I.own_next_id(integer) OWNER TO %5$s
  $sql$, 'pgsnow', ((greatest(start_ms, "pgsnow".now_ms()) - (1567906170596)) << 22) + 2097152, worker,
         "pgsnow".next_id_body('node_', worker, 0), (SELECT proowner::regrole FROM pg_proc WHERE oid = '"pgsnow".node_catch_up()'::regprocedure)));
END $_$;


--
-- Name: FUNCTION node_start(given_ticket uuid, given_group integer, given_worker integer, start_ms bigint); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.node_start(given_ticket uuid, given_group integer, given_worker integer, start_ms bigint) IS 'Internal. Lets this Citus node mint on a worker, if it holds the ticket.';


--
-- Name: node_tickets(); Type: FUNCTION; Schema: pgsnow; Owner: -
--

CREATE FUNCTION pgsnow.node_tickets() RETURNS TABLE(groupid integer, ticket uuid, worker integer, start_ms bigint)
    LANGUAGE sql STABLE
    AS $$SELECT * FROM pg_catalog.jsonb_to_recordset('[]') AS t (groupid integer, ticket uuid, worker integer, start_ms bigint)$$;


--
-- Name: FUNCTION node_tickets(); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.node_tickets() IS 'Internal. The Citus nodes that have been given a worker, and have not been stopped since.';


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
-- Name: own_next_id(bigint); Type: FUNCTION; Schema: pgsnow; Owner: -
--

CREATE FUNCTION pgsnow.own_next_id(bigint) RETURNS bigint
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
BEGIN
  RAISE 'pgsnow: this Citus node is new or has been stopped, and cannot mint: run ''pgsnow migrate'' on the coordinator'
    USING ERRCODE = 'object_not_in_prerequisite_state';
END $$;


--
-- Name: FUNCTION own_next_id(bigint); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.own_next_id(bigint) IS 'Internal. What next_id() does on a Citus node that has no counter.';


--
-- Name: own_worker(integer, bigint); Type: FUNCTION; Schema: pgsnow; Owner: -
--

CREATE FUNCTION pgsnow.own_worker(groupid integer, worker bigint) RETURNS bigint
    LANGUAGE plpgsql IMMUTABLE
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
BEGIN
  IF coalesce("pgsnow".citus_group(), 0) <> groupid THEN
    RAISE 'pgsnow: this server has the counter of Citus group %, and is not in that group: run ''pgsnow migrate'' on the coordinator', groupid
      USING ERRCODE = 'object_not_in_prerequisite_state',
            HINT = 'It is a copy of another node, or it has left the cluster and joined it again.';
  END IF;
  RETURN worker;
END $$;


--
-- Name: FUNCTION own_worker(groupid integer, worker bigint); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.own_worker(groupid integer, worker bigint) IS 'Internal. The given worker, or an error unless this server is in the given Citus group.';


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
-- Name: record_stops(jsonb[], uuid[]); Type: FUNCTION; Schema: pgsnow; Owner: -
--

CREATE FUNCTION pgsnow.record_stops(answers jsonb[], old_tickets uuid[]) RETURNS void
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET lock_timeout TO '5s'
    AS $$
DECLARE
  stop record;
BEGIN
  PERFORM pg_sequence_last_value('"pgsnow".counter'); -- the counter is locked before the tables
  PERFORM "pgsnow".lock_space();
  FOR stop IN SELECT a.* FROM unnest(answers) AS answer, jsonb_to_record(answer) AS a (worker integer, top_ms bigint, copied_top_ms bigint) LOOP
    -- As a rule the worker is out already. It is not if the coordinator was restored to before it was given.
    IF stop.worker IS NOT NULL THEN
      PERFORM "pgsnow".take_out_worker(stop.worker, stop.top_ms);
    END IF;
    -- The coordinator's own worker may have been used there. catch_up() passes over the millisecond in which a copy starts.
    IF stop.worker = "pgsnow".next_id_slot() >> 10 THEN
      PERFORM "pgsnow".advance_counter(stop.top_ms);
    END IF;
    IF stop.copied_top_ms > "pgsnow".now_ms() - 1000 AND (stop.copied_top_ms - (1567906170596)) % 67108864 <> 0 THEN
      PERFORM "pgsnow".advance_counter(stop.copied_top_ms);
    END IF;
  END LOOP;
  PERFORM "pgsnow".define_nodes("pgsnow".node_workers(), jsonb_agg(t)) FROM "pgsnow".node_tickets() AS t
    WHERE array_position(old_tickets, t.ticket) IS NULL;
END $$;


--
-- Name: FUNCTION record_stops(answers jsonb[], old_tickets uuid[]); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.record_stops(answers jsonb[], old_tickets uuid[]) IS 'Internal. Records that Citus nodes have stopped, and how far they had minted.';


--
-- Name: refuse_emptied(text); Type: FUNCTION; Schema: pgsnow; Owner: -
--

CREATE FUNCTION pgsnow.refuse_emptied(name text) RETURNS void
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
BEGIN
  RAISE 'pgsnow: the table %.% is empty: let any restore finish; if this is a copy of a database that still grants, follow ''pgsnow doctor''; otherwise, as its owner, run SELECT %.initialize()',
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
    RAISE 'pgsnow: this ID space was retired by a cut-over to %: connect to that database, or bring this one back with ''pgsnow cutover --from THAT_URL --to THIS_URL''',
      coalesce(("pgsnow".cutover_state()).successor_name, 'another') USING ERRCODE = 'read_only_sql_transaction';
  END IF;
END $$;


--
-- Name: FUNCTION refuse_if_retired(); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.refuse_if_retired() IS 'Internal. Raises the error of a retired space.';


--
-- Name: refuse_while_nodes_mint(integer, integer); Type: FUNCTION; Schema: pgsnow; Owner: -
--

CREATE FUNCTION pgsnow.refuse_while_nodes_mint(kept_first integer DEFAULT 0, kept_last integer DEFAULT '-1'::integer) RETURNS void
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
DECLARE
  workers text;
BEGIN
  IF "pgsnow".citus_group() IS NULL THEN
    RETURN;
  END IF;
  IF NOT "pgsnow".is_shared() AND EXISTS (
      SELECT FROM pg_dist_object WHERE classid = 'pg_class'::regclass AND objid = '"pgsnow".counter'::regclass) THEN
    RAISE 'pgsnow: Citus has copied the counter of next_id() to its nodes: first run ''pgsnow migrate'' on the coordinator' USING ERRCODE = 'PS003';
  END IF;
  SELECT string_agg(worker::text, ', ' ORDER BY worker) INTO workers FROM "pgsnow".node_tickets()
   WHERE groupid IN (SELECT groupid FROM pg_dist_node) AND worker NOT BETWEEN kept_first AND kept_last;
  IF workers IS NOT NULL THEN
    RAISE 'pgsnow: Citus nodes still mint on the workers %: run SELECT %.stop_nodes(), try again, and then start them with ''pgsnow migrate''',
      workers, quote_ident('pgsnow') USING ERRCODE = 'PS003';
  END IF;
END $$;


--
-- Name: FUNCTION refuse_while_nodes_mint(kept_first integer, kept_last integer); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.refuse_while_nodes_mint(kept_first integer, kept_last integer) IS 'Internal. Raises an error if a Citus node can mint on a worker outside a range. The caller has called lock_space().';


--
-- Name: release(integer[], uuid[], bigint[]); Type: FUNCTION; Schema: pgsnow; Owner: -
--

CREATE FUNCTION pgsnow.release(workers integer[], tokens uuid[], last_used bigint[]) RETURNS void
    LANGUAGE sql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET lock_timeout TO '1500ms'
    AS $$
  LOCK "pgsnow".worker IN ROW EXCLUSIVE MODE;
  SELECT "pgsnow".refuse_if_retired()
   WHERE (pg_sequence_parameters('"pgsnow".counter'::regclass)).maximum_value < 9223372036854775807;

  SELECT set_config('pgsnow.own_write', 'on', true);
  UPDATE "pgsnow".worker
     SET holder = NULL, holder_name = NULL, held_since = NULL,
         reserved_until = least(reserved_until, greatest(floor, last_used[array_position(tokens, holder)])) -- invariant 3
   WHERE worker = ANY (workers) AND holder = ANY (tokens) AND worker = workers[array_position(tokens, holder)]
     AND last_used[array_position(tokens, holder)] IS NOT NULL;
  SELECT set_config('pgsnow.own_write', 'off', true);
$$;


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
       ORDER BY "pgsnow".has_just_lapsed(o, now_ms), random() LIMIT 1 FOR UPDATE SKIP LOCKED;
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
  PERFORM set_config('pgsnow.own_write', 'on', true);
  UPDATE "pgsnow".space
     SET fence = least(fence, greatest(now_ms - 1, fenced_until)),
         quick_fence = CASE WHEN quick_fence IS NOT NULL THEN least(quick_fence, greatest(now_ms - 1, fenced_until)) END,
         dropped_until = least(dropped_until, now_ms + horizon_ms);
  UPDATE "pgsnow".worker
     SET holder = NULL, holder_name = NULL, held_since = NULL, reserved_until = now_ms - 1
   WHERE reserved_until > now_ms + ("pgsnow".read_space()).horizon_ms;
  GET DIAGNOSTICS lowered = ROW_COUNT;
  PERFORM set_config('pgsnow.own_write', 'off', true);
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
    AS $$
DECLARE
  counter CONSTANT regclass := '"pgsnow".counter';
  s "pgsnow".space;
BEGIN
  PERFORM "pgsnow".hold_counter(); -- waits for the transactions that use next_id()
  PERFORM "pgsnow".lock_space();   -- raises a fence that is due, before it is read
  PERFORM "pgsnow".refuse_while_nodes_mint();
  IF NOT "pgsnow".is_retired() THEN
    PERFORM "pgsnow".counter_top(); -- mends a counter that was set back
    PERFORM "pgsnow".run_ddl(format('ALTER SEQUENCE %s MAXVALUE %s', counter, nextval(counter)));
    PERFORM "pgsnow".define_cutover_state(number, NULL, false, successor, successor_name);
    PERFORM "pgsnow".define_next_id("pgsnow".next_id_slot() >> 10, "pgsnow".next_id_slot() & 1023); -- now it says why it fails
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
END $$;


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
    ('mint',   'EXECUTE', 'FUNCTION', '.claim_idle(uuid, integer, bigint, text, integer)'),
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
-- Name: run_ddl(text, boolean); Type: FUNCTION; Schema: pgsnow; Owner: -
--

CREATE FUNCTION pgsnow.run_ddl(statement text, on_all_nodes boolean DEFAULT false) RETURNS void
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
DECLARE
  setting CONSTANT text := 'citus.enable_ddl_propagation';
  was     CONSTANT text := current_setting(setting, true); -- NULL without Citus
BEGIN
  PERFORM set_config(setting, on_all_nodes::text, true) WHERE was IS NOT NULL;
  EXECUTE statement;
  PERFORM set_config(setting, was, true) WHERE was IS NOT NULL;
END $$;


--
-- Name: FUNCTION run_ddl(statement text, on_all_nodes boolean); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.run_ddl(statement text, on_all_nodes boolean) IS 'Internal. Runs a statement that Citus must keep to this server, or else one that it must pass on.';


--
-- Name: schema_version(); Type: FUNCTION; Schema: pgsnow; Owner: -
--

CREATE FUNCTION pgsnow.schema_version() RETURNS integer
    LANGUAGE sql STABLE
    RETURN 3;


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
  r       record;
  held    boolean;
  was     text; -- the incarnation
  changed boolean := false;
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
        IF NOT changed THEN -- find a Citus node that is down before anything waits for this transaction
          PERFORM "pgsnow".ask_node(groupid, 'SELECT 1') FROM "pgsnow".citus_nodes() WHERE active AND ticket IS NOT NULL;
          changed := true;
        END IF;
        -- A GRANT on the schema changes the incarnation. Carry a current one over, so that no fence is raised for it.
        was := NULL;
        IF r.kind = 'SCHEMA' AND current_setting('transaction_isolation') = 'read committed' THEN
          -- This holds off a restore, and lets renewals through. Step 6 of acquire_leases() refuses one that overlaps our commit.
          LOCK "pgsnow".space, "pgsnow".worker IN ROW EXCLUSIVE MODE;
          was := "pgsnow".incarnation();
        END IF;
        PERFORM "pgsnow".run_ddl(
          format(CASE WHEN wanted THEN 'GRANT %s ON %s %s TO %I' ELSE 'REVOKE %s ON %s %s FROM %I' END, r.privilege, r.kind, r.name, role));
        IF was IS NOT NULL THEN
          UPDATE "pgsnow".space SET incarnation = "pgsnow".incarnation() WHERE incarnation = was;
        END IF;
      ELSIF wanted THEN
        RAISE 'only the owner can grant % on %', r.privilege, r.name USING ERRCODE = 'insufficient_privilege';
      ELSE
        RAISE 'role % would keep % on %: it has that through PUBLIC or another role, or you are not the owner', quote_ident(role), r.privilege, r.name
          USING ERRCODE = 'invalid_grant_operation';
      END IF;
    END LOOP;
  END LOOP;
  IF changed THEN
    PERFORM "pgsnow".share_rights();
  END IF;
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
  now_ms     bigint;
  start      bigint;
  sql_worker integer;
  generation bigint;
BEGIN
  IF (0 <= first AND first < last AND last <= 1023 AND last - first < 65536) IS NOT TRUE THEN
    RAISE 'the worker range %-% must hold 2 to 65536 workers within 0-1023', first, last
      USING ERRCODE = 'invalid_parameter_value';
  END IF;
  -- Wait for the transactions that use next_id() before holding up any renewal.
  PERFORM "pgsnow".hold_counter();
  now_ms := "pgsnow".lock_space();
  PERFORM "pgsnow".refuse_if_retired();
  IF last = ANY ("pgsnow".node_workers()) THEN -- C1
    RAISE 'the range cannot end at worker %, which was given to a Citus node', last USING ERRCODE = 'invalid_parameter_value';
  END IF;
  PERFORM "pgsnow".refuse_while_nodes_mint(first, last - 1);
  s := "pgsnow".read_space();
  sql_worker := "pgsnow".next_id_slot() >> 10;

  -- Only workers that were leased and stay so keep their rows. Remember how far the others have got.
  PERFORM set_config('pgsnow.own_write', 'on', true);
  WITH dropped AS (
    DELETE FROM "pgsnow".worker
     WHERE worker < greatest(first, s.first_worker) OR worker >= least(last, s.last_worker) OR worker = sql_worker
    RETURNING reserved_until)
  SELECT greatest(s.dropped_until, max(reserved_until)) INTO s.dropped_until FROM dropped;
  IF last <> sql_worker THEN
    s.dropped_until := greatest(s.dropped_until, "pgsnow".counter_top());
  END IF;
  -- A worker that takes a new place starts past all that anyone can have minted on it.
  start := greatest(now_ms + s.horizon_ms + s.skew_ms, s.fence, s.dropped_until);

  IF last <> sql_worker THEN
    generation := ("pgsnow".next_id_slot() + 1) & 1023;
    PERFORM "pgsnow".run_ddl(format('ALTER SEQUENCE %s RESTART %s', counter, (start - (1567906170596)) * 4194304 + (generation << 12) + 4096));
    PERFORM "pgsnow".define_next_id(last, generation);
    PERFORM "pgsnow".define_counter_floor(start, now_ms);
  END IF;
  PERFORM "pgsnow".define_first_worker(first);
  INSERT INTO "pgsnow".worker (worker, reserved_until)
  SELECT w, start FROM generate_series(first, last - 1) AS w WHERE w <> ALL ("pgsnow".node_workers()) ON CONFLICT DO NOTHING;
  IF NOT EXISTS (SELECT FROM "pgsnow".worker WHERE "pgsnow".is_leasable(worker, first, last)) THEN
    RAISE 'the range %-% leaves no worker to lease, besides those given to Citus nodes', first, last USING ERRCODE = 'invalid_parameter_value';
  END IF;
  UPDATE "pgsnow".space SET first_worker = first, last_worker = last, dropped_until = s.dropped_until;
  PERFORM set_config('pgsnow.own_write', 'off', true);
END $$;


--
-- Name: FUNCTION set_worker_range(first integer, last integer); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.set_worker_range(first integer, last integer) IS 'Changes the range of workers, for a clone or a second region. The last one belongs to next_id().';


--
-- Name: share_functions(); Type: FUNCTION; Schema: pgsnow; Owner: -
--

CREATE FUNCTION pgsnow.share_functions() RETURNS void
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET lock_timeout TO '60s'
    AS $_$
DECLARE
  names   CONSTANT text[] := ARRAY(SELECT '"pgsnow".' || name FROM unnest(ARRAY[
    'now_ms()', 'from_ms(bigint)', 'check_time(numeric)', 'reject_id(bigint)', 'check_id(bigint)',
    'id_time(bigint)', 'id_worker(bigint)', 'id_sequence(bigint)', 'min_id(timestamptz)', 'max_id(timestamptz)',
    'id_to_crockford(bigint)', 'id_from_crockford(text)',
    'begin_change()', 'citus_group()', 'run_ddl(text, boolean)', 'own_worker(integer, bigint)', 'next_id_body(text, text, bigint)',
    'node_move_counter(bigint, bigint, bigint, bigint, bigint)', 'node_close_counter(bigint, bigint, bigint)', 'node_catch_up()',
    'node_report()', 'node_reset(uuid)', 'node_start(uuid, integer, integer, bigint)', 'node_set_rights(text[], text[])',
    'own_next_id(bigint)', 'next_id()']) AS name);
  node    record;
  there   jsonb;
  lacking boolean := "pgsnow".needs_sharing();
  name    text;
BEGIN
  IF "pgsnow".citus_group() IS DISTINCT FROM 0 THEN
    RETURN;
  END IF;
  PERFORM pg_advisory_xact_lock(1885827950, 0);
  IF EXISTS (SELECT FROM pg_dist_partition
              WHERE logicalrelid IN ('"pgsnow".space'::regclass, '"pgsnow".worker'::regclass)) THEN
    RAISE 'pgsnow: Citus manages the tables of the ID space, which must be local ones: ''pgsnow doctor'' says what to do' USING ERRCODE = 'PS003';
  END IF;
  FOR node IN SELECT * FROM "pgsnow".citus_nodes() WHERE active LOOP
    there := "pgsnow".ask_node(node.groupid, format($sql$
      SELECT jsonb_build_object('group', groupid,
               'space', EXISTS (SELECT FROM pg_tables WHERE schemaname = %L AND tablename = 'space'),
               'lacking', EXISTS (SELECT FROM unnest(%L::text[]) AS name WHERE to_regprocedure(name) IS NULL))
        FROM pg_dist_local_group $sql$, 'pgsnow', names));
    IF (there -> 'group')::integer <> node.groupid THEN
      RAISE 'pgsnow: the Citus node % does not know that it is group %: run citus_activate_node() for it', node.address, node.groupid
        USING ERRCODE = 'PS003';
    ELSIF (there -> 'space')::boolean THEN
      RAISE 'pgsnow: the Citus node % has an ID space of its own, whose IDs can repeat the coordinator''s. Stop its providers, and on that node run DROP TABLE %.space, %.worker CASCADE. Then run ''pgsnow fence'' and ''pgsnow migrate'' on the coordinator',
        node.address, quote_ident('pgsnow'), quote_ident('pgsnow') USING ERRCODE = 'PS003';
    END IF;
    lacking := lacking OR (there -> 'lacking')::boolean;
  END LOOP;
  IF NOT lacking THEN
    RETURN;
  END IF;

  PERFORM pg_sequence_last_value('"pgsnow".counter'); -- holds off set_worker_range() and retire()
  IF NOT "pgsnow".is_shared() THEN
    PERFORM "pgsnow".run_ddl(format($sql$
      CREATE FUNCTION %1$I.own_next_id(integer) RETURNS bigint LANGUAGE sql VOLATILE RETURN NULL::bigint;
      COMMENT ON FUNCTION %1$I.own_next_id(integer) IS 'Internal. What next_id() does on the coordinator.';
      GRANT EXECUTE ON FUNCTION %1$I.own_next_id(integer) TO PUBLIC;
      ALTER FUNCTION %1$I.own_next_id(integer) OWNER TO %2$s;
      CREATE OR REPLACE FUNCTION %1$I.next_id() RETURNS bigint LANGUAGE sql VOLATILE AS %3$L
    $sql$, 'pgsnow', (SELECT proowner::regrole FROM pg_proc WHERE oid = '"pgsnow".node_catch_up()'::regprocedure), 'SELECT "pgsnow".own_next_id(0)'));
    PERFORM "pgsnow".define_next_id("pgsnow".next_id_slot() >> 10, "pgsnow".next_id_slot() & 1023);
  END IF;
  FOREACH name IN ARRAY names LOOP
    PERFORM "pgsnow".run_ddl(pg_get_functiondef(name::regprocedure), on_all_nodes => true);
  END LOOP;
END $_$;


--
-- Name: FUNCTION share_functions(); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.share_functions() IS 'Internal. Checks the Citus nodes, and has Citus keep the decoders and next_id() on all of them.';


--
-- Name: share_rights(uuid[]); Type: FUNCTION; Schema: pgsnow; Owner: -
--

CREATE FUNCTION pgsnow.share_rights(tickets_to_start uuid[] DEFAULT '{}'::uuid[]) RETURNS void
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET lock_timeout TO '60s'
    AS $$
DECLARE
  readers text[];
  minters text[];
  role    regrole;
  node    record;
BEGIN
  PERFORM pg_advisory_xact_lock(1885827950, 0);
  IF NOT EXISTS (SELECT FROM "pgsnow".citus_nodes() WHERE ticket IS NOT NULL) THEN
    RETURN;
  END IF;
  SELECT array_agg(DISTINCT name), coalesce(array_agg(DISTINCT name) FILTER (WHERE mints), '{}') INTO readers, minters
    FROM (SELECT (aclexplode(coalesce(nspacl, acldefault('n', nspowner)))).*, false AS mints FROM pg_namespace WHERE nspname = 'pgsnow'
           UNION ALL
          SELECT (aclexplode(relacl)).*, true FROM pg_class WHERE oid = '"pgsnow".counter'::regclass) AS acl,
         coalesce(pg_get_userbyid(nullif(grantee, 0))::text, 'public') AS name
   WHERE privilege_type = 'USAGE';

  -- A role that is older than the cluster is not on the nodes. Citus creates it there when it gets a right on a shared function.
  FOR role IN
    SELECT oid FROM pg_roles WHERE rolname = ANY (readers) AND NOT starts_with(rolname, 'pg_')
       AND oid NOT IN (SELECT objid FROM pg_dist_object WHERE classid = 'pg_authid'::regclass)
  LOOP
    PERFORM "pgsnow".run_ddl(format('GRANT EXECUTE ON FUNCTION %I.own_next_id(bigint) TO %s', 'pgsnow', role), on_all_nodes => true);
  END LOOP;

  FOR node IN SELECT t.* FROM "pgsnow".citus_nodes() AS n JOIN "pgsnow".node_tickets() AS t USING (ticket) WHERE active LOOP
    -- One statement, so that a node never mints with other rights than these.
    PERFORM "pgsnow".ask_node(node.groupid, format('SELECT %I.node_set_rights(%L, %L)', 'pgsnow', readers, minters) ||
      CASE WHEN node.ticket = ANY (tickets_to_start)
           THEN format(' FROM %I.node_start(%L, %s, %s, %s)', 'pgsnow', node.ticket, node.groupid, node.worker, node.start_ms) ELSE '' END);
  END LOOP;
END $$;


--
-- Name: FUNCTION share_rights(tickets_to_start uuid[]); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.share_rights(tickets_to_start uuid[]) IS 'Internal. Lets the same roles decode and mint on the Citus nodes as here.';


--
-- Name: start_nodes(uuid[]); Type: FUNCTION; Schema: pgsnow; Owner: -
--

CREATE FUNCTION pgsnow.start_nodes(tickets uuid[]) RETURNS void
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET lock_timeout TO '60s'
    AS $$
DECLARE
  latest CONSTANT bigint := (SELECT max(start_ms) FROM "pgsnow".node_tickets() WHERE ticket = ANY (tickets));
BEGIN
  IF NOT tickets <@ ARRAY(SELECT ticket FROM "pgsnow".node_tickets()) THEN
    RAISE 'pgsnow: the Citus nodes were stopped meanwhile, or the coordinator failed over: run ''pgsnow migrate'' again' USING ERRCODE = 'PS003';
  ELSIF latest > "pgsnow".now_ms() + 40000 THEN
    RAISE 'pgsnow: a fence keeps the Citus nodes from minting until %: run ''pgsnow migrate'' again then', "pgsnow".from_ms(latest)
      USING ERRCODE = 'PS003';
  END IF;
  PERFORM pg_sleep((latest + 1 - "pgsnow".now_ms()) / 1000.0); -- C2
  PERFORM "pgsnow".share_rights(tickets);
END $$;


--
-- Name: FUNCTION start_nodes(tickets uuid[]); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.start_nodes(tickets uuid[]) IS 'Internal. Starts the Citus nodes with these tickets, which the standbys must have, and brings the rights on all nodes up to date.';


--
-- Name: start_quick_workers(bigint); Type: FUNCTION; Schema: pgsnow; Owner: -
--

CREATE FUNCTION pgsnow.start_quick_workers(now_ms bigint) RETURNS void
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
BEGIN
  PERFORM set_config('pgsnow.own_write', 'on', true);
  UPDATE "pgsnow".space AS s
     SET quick_fence = fence
   WHERE quick_fence IS NULL AND quick_wanted AND incarnation = "pgsnow".incarnation()
     AND last_worker - first_worker >= 16 AND horizon_ms >= 2 * 1000
     AND 2 * (SELECT count(*) FROM "pgsnow".worker AS w WHERE "pgsnow".is_free(w, s, now_ms)) >= last_worker - first_worker;
  PERFORM set_config('pgsnow.own_write', 'off', true);
END $$;


--
-- Name: FUNCTION start_quick_workers(now_ms bigint); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.start_quick_workers(now_ms bigint) IS 'Internal. Makes every fourth worker quick, where the space has room for that.';


--
-- Name: stop_nodes(); Type: FUNCTION; Schema: pgsnow; Owner: -
--

CREATE FUNCTION pgsnow.stop_nodes() RETURNS integer
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET lock_timeout TO '60s'
    AS $$
DECLARE
  tickets uuid[];
  answers jsonb[];
BEGIN
  PERFORM "pgsnow".begin_change();
  PERFORM pg_advisory_xact_lock(1885827950, 0);
  PERFORM "pgsnow".read_space(); -- its lock also brings in what the last installer has defined
  IF NOT "pgsnow".is_shared() THEN
    RETURN 0;
  END IF;
  -- Stop none unless all can be reached. Those without a ticket are stopped too, since a restored coordinator may have forgotten one.
  PERFORM "pgsnow".ask_node(groupid, 'SELECT "pgsnow".node_report()') FROM "pgsnow".citus_nodes();
  SELECT array_agg(ticket), array_agg("pgsnow".ask_node(groupid, 'SELECT "pgsnow".node_reset(NULL)')::jsonb)
    INTO tickets, answers FROM "pgsnow".citus_nodes();
  PERFORM "pgsnow".record_stops(answers, tickets);
  RETURN coalesce(cardinality(answers), 0);
END $$;


--
-- Name: FUNCTION stop_nodes(); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.stop_nodes() IS 'Stops next_id() on every Citus node but the coordinator, until ''pgsnow migrate'' runs again. Returns how many nodes there are.';


--
-- Name: take_out_worker(integer, bigint); Type: FUNCTION; Schema: pgsnow; Owner: -
--

CREATE FUNCTION pgsnow.take_out_worker(taken integer, top_ms bigint) RETURNS void
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
BEGIN
  PERFORM set_config('pgsnow.own_write', 'on', true);
  WITH dropped AS (DELETE FROM "pgsnow".worker WHERE worker = taken RETURNING reserved_until)
  UPDATE "pgsnow".space -- C6. Any fence covers a mark in the past, and a space that has never minted should not look used.
     SET dropped_until = greatest(dropped_until, top_ms, (SELECT reserved_until FROM dropped WHERE reserved_until >= "pgsnow".now_ms()));
  PERFORM set_config('pgsnow.own_write', 'off', true);
  PERFORM "pgsnow".define_nodes(array_remove("pgsnow".node_workers(), taken) || taken, jsonb_agg(t)) FROM "pgsnow".node_tickets() AS t; -- C1
END $$;


--
-- Name: FUNCTION take_out_worker(taken integer, top_ms bigint); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.take_out_worker(taken integer, top_ms bigint) IS 'Internal. Ends the leasing of a worker for good. The caller has called lock_space().';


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
  PERFORM "pgsnow".run_ddl('ALTER SEQUENCE "pgsnow".counter NO MAXVALUE');
  now_ms := "pgsnow".lock_space();
  PERFORM "pgsnow".refuse_while_nodes_mint(); -- the old database may have granted their workers beyond the present
  IF ticket IS NOT NULL AND ticket IS DISTINCT FROM ("pgsnow".cutover_state()).ticket THEN
    RAISE 'pgsnow: this database no longer awaits that cut-over' USING ERRCODE = 'object_not_in_prerequisite_state';
  END IF;
  PERFORM "pgsnow".define_cutover_state(number, ticket, true, NULL, NULL);
  PERFORM "pgsnow".define_next_id("pgsnow".next_id_slot() >> 10, "pgsnow".next_id_slot() & 1023);
  PERFORM "pgsnow".enable_replica_triggers();
  PERFORM "pgsnow".fence_new_incarnation(now_ms); -- due if the triggers were off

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
1	0	t	2026-12-31 04:55:36.061442
2	1	t	2026-12-31 04:55:36.076985
3	2	t	2026-12-31 04:55:36.096569
4	3	t	2026-12-31 04:55:36.113513
\.


--
-- Data for Name: space; Type: TABLE DATA; Schema: pgsnow; Owner: -
--

COPY pgsnow.space (singleton, identity, oldest_library, epoch_ms, time_bits, worker_bits, sequence_bits, datacenter_bits, horizon_ms, skew_ms, first_worker, last_worker, incarnation, fence, dropped_until, quick_fence, quick_wanted, fenced_until) FROM stdin;
t	65f5c479-8327-4e62-a578-ea8a3a786cff	1	1567906170596	41	10	12	0	30000	50	32	36	1798692933586499/17031/17058/1018/1019	0	0	\N	t	0
\.


--
-- Data for Name: worker; Type: TABLE DATA; Schema: pgsnow; Owner: -
--

COPY pgsnow.worker (worker, holder, holder_name, held_since, floor, reserved_until, bridging) FROM stdin;
32	\N	\N	\N	0	1798692936089	f
33	\N	\N	\N	0	1798692936089	f
35	\N	\N	\N	0	1798692936089	f
34	c055d282-1df0-4f93-8f47-70db9df0c98e	orders-service	1798692936165	1798692936164	1798692966165	f
\.


--
-- Data for Name: orders; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.orders (id, minted_at, code) FROM stdin;
967989853977452666	2026-12-31 04:55:36.166+00	0TVQXMK08483T
967989853998432842	2026-12-31 04:55:36.171+00	0TVQXMK0W4GJA
967989853994230677	2026-12-31 04:55:36.17+00	0TVQXMK0R48WN
967989853998432843	2026-12-31 04:55:36.171+00	0TVQXMK0W4GJB
967989853998424123	2026-12-31 04:55:36.171+00	0TVQXMK0W481V
967989853998432844	2026-12-31 04:55:36.171+00	0TVQXMK0W4GJC
967989853998424124	2026-12-31 04:55:36.171+00	0TVQXMK0W481W
967989853998432845	2026-12-31 04:55:36.171+00	0TVQXMK0W4GJD
967989853998424125	2026-12-31 04:55:36.171+00	0TVQXMK0W481X
967989853998432846	2026-12-31 04:55:36.171+00	0TVQXMK0W4GJE
\.


--
-- Name: counter; Type: SEQUENCE SET; Schema: pgsnow; Owner: -
--

SELECT pg_catalog.setval('pgsnow.counter', 967989853998285390, true);


--
-- Name: pgsnow_version_id_seq; Type: SEQUENCE SET; Schema: pgsnow; Owner: -
--

SELECT pg_catalog.setval('pgsnow.pgsnow_version_id_seq', 4, true);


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

CREATE TRIGGER keep_fences BEFORE INSERT OR UPDATE ON pgsnow.space FOR EACH ROW WHEN ((current_setting('pgsnow.own_write'::text, true) IS DISTINCT FROM 'on'::text)) EXECUTE FUNCTION pgsnow.keep_fences();

ALTER TABLE pgsnow.space ENABLE ALWAYS TRIGGER keep_fences;


--
-- Name: worker keep_marks; Type: TRIGGER; Schema: pgsnow; Owner: -
--

CREATE TRIGGER keep_marks BEFORE INSERT OR DELETE OR UPDATE ON pgsnow.worker FOR EACH ROW WHEN ((current_setting('pgsnow.own_write'::text, true) IS DISTINCT FROM 'on'::text)) EXECUTE FUNCTION pgsnow.keep_marks();

ALTER TABLE pgsnow.worker ENABLE ALWAYS TRIGGER keep_marks;


--
-- Name: pgsnow_version keep_versions; Type: TRIGGER; Schema: pgsnow; Owner: -
--

CREATE TRIGGER keep_versions BEFORE INSERT ON pgsnow.pgsnow_version FOR EACH ROW EXECUTE FUNCTION pgsnow.keep_versions();

ALTER TABLE pgsnow.pgsnow_version ENABLE ALWAYS TRIGGER keep_versions;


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
-- Name: FUNCTION claim_idle(space_identity uuid, library integer, not_after bigint, claimant text, candidate integer); Type: ACL; Schema: pgsnow; Owner: -
--

REVOKE ALL ON FUNCTION pgsnow.claim_idle(space_identity uuid, library integer, not_after bigint, claimant text, candidate integer) FROM PUBLIC;


--
-- Name: FUNCTION node_catch_up(); Type: ACL; Schema: pgsnow; Owner: -
--

REVOKE ALL ON FUNCTION pgsnow.node_catch_up() FROM PUBLIC;


--
-- Name: FUNCTION release(workers integer[], tokens uuid[], last_used bigint[]); Type: ACL; Schema: pgsnow; Owner: -
--

REVOKE ALL ON FUNCTION pgsnow.release(workers integer[], tokens uuid[], last_used bigint[]) FROM PUBLIC;


--
-- Name: FUNCTION run_ddl(statement text, on_all_nodes boolean); Type: ACL; Schema: pgsnow; Owner: -
--

REVOKE ALL ON FUNCTION pgsnow.run_ddl(statement text, on_all_nodes boolean) FROM PUBLIC;


--
-- PostgreSQL database dump complete
--


