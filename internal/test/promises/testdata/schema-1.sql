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
    SET lock_timeout TO '2s'
    AS $$
DECLARE
  s       "pgsnow".space;
  w       "pgsnow".worker;
  now_us  bigint;
  now_ms  bigint;
  refusal text;
  spare   integer; -- free workers beyond half of all
  claimed integer := 0;
BEGIN
  PERFORM "pgsnow".begin_change();
  -- Lock before reading the incarnation or the clock: a restore may be committing.
  LOCK "pgsnow".space, "pgsnow".worker IN ROW EXCLUSIVE MODE;
  now_us := extract(epoch FROM clock_timestamp()) * 1000000;
  now_ms := now_us / 1000;
  RETURN NEXT ('now'::text, NULL::integer, NULL::uuid, now_us, NULL::bigint);

  SELECT * INTO STRICT s FROM "pgsnow".space;
  refusal := CASE WHEN s.identity IS DISTINCT FROM identity THEN 'replaced'
                  WHEN s.oldest_library > library THEN 'outdated'
                  WHEN now_ms > not_after THEN 'clock' END;
  IF refusal IS NOT NULL THEN
    RETURN NEXT (refusal, NULL::integer, NULL::uuid, NULL::bigint, NULL::bigint);
    RETURN;
  END IF;

  PERFORM "pgsnow".fence_new_incarnation(now_ms);
  IF extras > 0 THEN
    PERFORM FROM "pgsnow".space FOR UPDATE; -- growers take turns
  END IF;
  SELECT * INTO STRICT s FROM "pgsnow".space;

  FOR i IN 1 .. cardinality(workers) LOOP
    SELECT * INTO w FROM "pgsnow".worker WHERE worker = workers[i] AND holder = tokens[i] FOR UPDATE;
    IF FOUND THEN
      RETURN NEXT "pgsnow".grant_range(w, s, now_ms, NULL);
    ELSE
      RETURN NEXT ('lost'::text, workers[i], NULL::uuid, NULL::bigint, NULL::bigint);
    END IF;
  END LOOP;

  IF extras > 0 OR cardinality(workers) > 1 THEN
    SELECT count(*) FILTER (WHERE holder IS NULL OR reserved_until < now_ms) - (count(*) + 1) / 2
      INTO spare FROM "pgsnow".worker WHERE worker BETWEEN s.first_worker AND s.last_worker - 1;
    IF spare < 0 THEN
      RETURN NEXT ('crowded'::text, NULL::integer, NULL::uuid, NULL::bigint, NULL::bigint);
    END IF;
    extras := CASE WHEN s.fence >= now_ms THEN 0 ELSE greatest(0, least(extras, spare - needed)) END;
  END IF;

  -- Rows copied in from another database may lie outside the range, or on the worker of next_id().
  FOR w IN SELECT * FROM "pgsnow".worker
            WHERE (holder IS NULL OR reserved_until < now_ms)
              AND worker BETWEEN s.first_worker AND s.last_worker - 1 AND worker <> "pgsnow".next_id_slot() >> 10
            ORDER BY reserved_until, random() LIMIT needed + extras FOR UPDATE SKIP LOCKED
  LOOP
    RETURN NEXT "pgsnow".grant_range(w, s, now_ms, coalesce(left(claimant, 200), ''));
    claimed := claimed + 1;
  END LOOP;
  IF claimed < needed THEN
    RETURN NEXT ('full'::text, NULL::integer, NULL::uuid,
                 (SELECT min(reserved_until) FROM "pgsnow".worker WHERE worker BETWEEN s.first_worker AND s.last_worker - 1), NULL::bigint);
  END IF;
END $$;


--
-- Name: FUNCTION acquire(identity uuid, library integer, not_after bigint, claimant text, workers integer[], tokens uuid[], needed integer, extras integer); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.acquire(identity uuid, library integer, not_after bigint, claimant text, workers integer[], tokens uuid[], needed integer, extras integer) IS 'Internal. Renews and claims leases. A grant counts only once its commit is acknowledged.';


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
-- Name: catch_up(); Type: FUNCTION; Schema: pgsnow; Owner: -
--

CREATE FUNCTION pgsnow.catch_up() RETURNS bigint
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET lock_timeout TO '0'
    AS $$
DECLARE
  counter CONSTANT regclass := '"pgsnow".counter';
  slot     bigint;
  tag      bigint;
  ms       bigint;
  n        bigint;
  clock    bigint;
  slept_on bigint;
  ignored  boolean;
BEGIN
  LOOP
    BEGIN
      -- Assignments, because PERFORM starts an executor and costs several times as much.
      ignored := pg_advisory_xact_lock(1885827951, counter::oid::integer) IS NULL;
      n := nextval(counter); -- also holds off set_worker_range(), so the slot is current
      slot := "pgsnow".next_id_slot();
      tag := (slot & 1023) << 12;
      ms := (n - tag) >> 22;
      n := (n - tag) & 4194303;
      clock := "pgsnow".now_ms() - (1567906170596);

      IF ms < clock - 10 OR (n >= 4096 AND (ms < clock OR ms = slept_on AND ms - clock > 50)) THEN
        IF ms >= clock THEN
          RAISE WARNING 'pgsnow: next_id() is % ms ahead of the clock', ms - clock
            USING HINT = 'The clock was set back or the worker range was changed. The IDs are still unique.';
        END IF;
        -- After a full millisecond start at 0; else anywhere in the lowest quarter, to keep the low bits even.
        n := CASE WHEN ms >= clock - 1 THEN 0 ELSE hashint8(clock) & ((4096 - 1) >> 2) END;
        ms := greatest(clock, ms + 1);
        IF ms + (1567906170596) >= 3766929426148 THEN
          PERFORM "pgsnow".check_time(ms + (1567906170596)); -- raises the error
        END IF;
        ignored := setval(counter, ms * 4194304 + tag + n) IS NULL;
      END IF;
      RAISE SQLSTATE 'PS000'; -- rolling back frees the lock at once; the counter keeps its value
    EXCEPTION WHEN SQLSTATE 'PS000' THEN
      NULL;
    END;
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
        WHEN (nextval(%2$L) - (%4$s << 12)
              - (least(greatest((date_part('epoch', clock_timestamp()) * 1000)::bigint - (1567906170596 + 10), 0), 2199023255551) << 22))
             & ((1::bigint << 63) | (4194304 - 4096)) = 0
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
-- Name: fence(); Type: FUNCTION; Schema: pgsnow; Owner: -
--

CREATE FUNCTION pgsnow.fence() RETURNS timestamp with time zone
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
DECLARE
  now_ms bigint := "pgsnow".lock_space();
BEGIN
  UPDATE "pgsnow".space SET fence = greatest(fence, now_ms + horizon_ms + skew_ms);
  RETURN "pgsnow".from_ms(fence) FROM "pgsnow".space;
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
  -- By invariant 2, no grant that this server has forgotten ends after the new fence.
  UPDATE "pgsnow".space
     SET incarnation = present, fence = greatest(fence, now_ms + horizon_ms + skew_ms)
   WHERE incarnation <> present;
END $$;


--
-- Name: FUNCTION fence_new_incarnation(now_ms bigint); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.fence_new_incarnation(now_ms bigint) IS 'Internal. Raises the fence if commits may have been lost. The caller has locked the tables.';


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
    SET lock_timeout TO '60s'
    AS $_$
DECLARE
  need record;
  held boolean;
BEGIN
  PERFORM pg_advisory_xact_lock(1885827950, 0); -- concurrent GRANTs fail
  FOR need IN
    SELECT privilege, kind, quote_ident('pgsnow') || name AS name FROM (VALUES
      ('USAGE',   'SCHEMA',   ''),
      ('SELECT',  'TABLE',    '.space'),
      ('SELECT',  'TABLE',    '.worker_status'),
      ('SELECT',  'TABLE',    '.pgsnow_version'),
      ('USAGE',   'SEQUENCE', '.counter'),
      ('EXECUTE', 'FUNCTION', '.acquire(uuid, integer, bigint, text, integer[], uuid[], integer, integer)'),
      ('EXECUTE', 'FUNCTION', '.release(integer[], uuid[], bigint[])'),
      ('EXECUTE', 'FUNCTION', '.catch_up()'),
      -- PUBLIC has the rest, unless default privileges take them away.
      ('EXECUTE', 'FUNCTION', '.grant_minting(text)'),
      ('EXECUTE', 'FUNCTION', '.next_id()'),
      ('EXECUTE', 'FUNCTION', '.now_ms()'),
      ('EXECUTE', 'FUNCTION', '.from_ms(bigint)'),
      ('EXECUTE', 'FUNCTION', '.check_time(numeric)'),
      ('EXECUTE', 'FUNCTION', '.check_id(bigint)'),
      ('EXECUTE', 'FUNCTION', '.reject_id(bigint)'),
      ('EXECUTE', 'FUNCTION', '.id_time(bigint)'),
      ('EXECUTE', 'FUNCTION', '.id_worker(bigint)'),
      ('EXECUTE', 'FUNCTION', '.id_sequence(bigint)'),
      ('EXECUTE', 'FUNCTION', '.min_id(timestamptz)'),
      ('EXECUTE', 'FUNCTION', '.max_id(timestamptz)'),
      ('EXECUTE', 'FUNCTION', '.id_to_crockford(bigint)'),
      ('EXECUTE', 'FUNCTION', '.id_from_crockford(text)')) AS needs (privilege, kind, name)
  LOOP
    -- Look, grant, look again: GRANT by the wrong role only warns.
    FOR attempt IN 1 .. 2 LOOP
      EXECUTE format('SELECT has_%s_privilege($1::name, $2, $3)', need.kind) INTO held
        USING role, CASE need.kind WHEN 'SCHEMA' THEN 'pgsnow' ELSE need.name END, need.privilege;
      EXIT WHEN held;
      IF attempt = 2 THEN
        RAISE 'only the owner can grant % on %', need.privilege, need.name USING ERRCODE = 'insufficient_privilege';
      END IF;
      EXECUTE format('GRANT %s ON %s %s TO %I', need.privilege, need.kind, need.name, role);
    END LOOP;
  END LOOP;
END $_$;


--
-- Name: FUNCTION grant_minting(role text); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.grant_minting(role text) IS 'Lets a role mint, in Go and in SQL. It writes nothing where the role already can.';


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
-- Name: worker; Type: TABLE; Schema: pgsnow; Owner: -
--

CREATE TABLE pgsnow.worker (
    worker integer NOT NULL,
    holder uuid,
    holder_name text,
    held_since bigint,
    floor bigint DEFAULT 0 NOT NULL,
    reserved_until bigint NOT NULL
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
-- Name: grant_range(pgsnow.worker, pgsnow.space, bigint, text); Type: FUNCTION; Schema: pgsnow; Owner: -
--

CREATE FUNCTION pgsnow.grant_range(w pgsnow.worker, s pgsnow.space, now_ms bigint, claimant text) RETURNS pgsnow.answer
    LANGUAGE plpgsql
    SET search_path TO 'pg_catalog', 'pg_temp'
    AS $$
DECLARE
  lo bigint := greatest(w.reserved_until, s.fence, now_ms - 1);
  hi bigint := now_ms + s.horizon_ms;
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
     SET reserved_until = hi, holder = w.holder, holder_name = w.holder_name, held_since = w.held_since, floor = w.floor
   WHERE worker = w.worker;
  RETURN ('ok'::text, w.worker, w.holder, lo, hi);
END $$;


--
-- Name: FUNCTION grant_range(w pgsnow.worker, s pgsnow.space, now_ms bigint, claimant text); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.grant_range(w pgsnow.worker, s pgsnow.space, now_ms bigint, claimant text) IS 'Internal. Grants the next range on a locked worker: to its holder, or to a new claimant.';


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
    AS $$
DECLARE
  now_ms bigint := "pgsnow".now_ms();
  last   integer := "pgsnow".next_id_slot() >> 10;
  first  integer := least(32, last - 1);
BEGIN
  IF EXISTS (SELECT FROM "pgsnow".space) THEN
    RETURN;
  END IF;
  PERFORM "pgsnow".check_time(now_ms);
  INSERT INTO "pgsnow".space (oldest_library, epoch_ms, time_bits, worker_bits, sequence_bits, datacenter_bits,
                                horizon_ms, skew_ms, first_worker, last_worker, incarnation, fence)
  VALUES (1, 1567906170596, 41, 10, 12, 0,
          30000, 50, first, last, "pgsnow".incarnation(), now_ms + 30000 + 50);
  INSERT INTO "pgsnow".worker (worker, reserved_until)
  SELECT generate_series(first, last - 1), now_ms - 1 ON CONFLICT DO NOTHING;
  INSERT INTO "pgsnow".pgsnow_version (version_id, is_applied)
  SELECT generate_series(0, 1), true WHERE NOT EXISTS (SELECT FROM "pgsnow".pgsnow_version);
END $$;


--
-- Name: FUNCTION initialize(); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.initialize() IS 'Fills the tables of a schema that was restored without its rows, behind a fence. Otherwise it does nothing.';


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
    RETURN CASE WHEN ((((nextval('pgsnow.counter'::regclass) - (0 << 12)) - (LEAST(GREATEST((((date_part('epoch'::text, clock_timestamp()) * (1000)::double precision))::bigint - ('1567906170596'::bigint + 10)), (0)::bigint), '2199023255551'::bigint) << 22)) & (((1)::bigint << 63) | ((4194304 - 4096))::bigint)) = 0) THEN (currval('pgsnow.counter'::regclass) + ((36 - 0) << 12)) ELSE pgsnow.catch_up() END;


--
-- Name: FUNCTION next_id(); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.next_id() IS 'A new ID, for use as a column default. It never repeats an ID whose commit survives.';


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
-- Name: release(integer[], uuid[], bigint[]); Type: FUNCTION; Schema: pgsnow; Owner: -
--

CREATE FUNCTION pgsnow.release(workers integer[], tokens uuid[], last_used bigint[]) RETURNS void
    LANGUAGE plpgsql SECURITY DEFINER
    SET search_path TO 'pg_catalog', 'pg_temp'
    SET lock_timeout TO '2s'
    AS $$
BEGIN
  FOR i IN 1 .. cardinality(workers) LOOP
    UPDATE "pgsnow".worker
       SET holder = NULL, holder_name = NULL, held_since = NULL,
           reserved_until = least(reserved_until, greatest(floor, last_used[i]))
     WHERE worker = workers[i] AND holder = tokens[i] AND last_used[i] IS NOT NULL;
  END LOOP;
END $$;


--
-- Name: FUNCTION release(workers integer[], tokens uuid[], last_used bigint[]); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.release(workers integer[], tokens uuid[], last_used bigint[]) IS 'Internal. Ends leases and gives back the milliseconds after the last one used.';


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
  UPDATE "pgsnow".space SET fence = least(fence, now_ms - 1), dropped_until = least(dropped_until, now_ms + horizon_ms);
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
  SELECT * INTO STRICT s FROM "pgsnow".space;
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
  INSERT INTO "pgsnow".worker (worker, reserved_until)
  SELECT generate_series(first, last - 1), start ON CONFLICT DO NOTHING;
  UPDATE "pgsnow".space SET first_worker = first, last_worker = last, dropped_until = s.dropped_until;
END $$;


--
-- Name: FUNCTION set_worker_range(first integer, last integer); Type: COMMENT; Schema: pgsnow; Owner: -
--

COMMENT ON FUNCTION pgsnow.set_worker_range(first integer, last integer) IS 'Changes the range of workers, for a clone or a second region. The last one belongs to next_id().';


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
    pgsnow.from_ms(w.reserved_until) AS reserved_until
   FROM ( SELECT worker.worker,
            worker.holder,
            worker.holder_name,
            worker.held_since,
            worker.floor,
            worker.reserved_until,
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
1	0	t	2026-12-25 09:06:07.785022
2	1	t	2026-12-25 09:06:07.797726
\.


--
-- Data for Name: space; Type: TABLE DATA; Schema: pgsnow; Owner: -
--

COPY pgsnow.space (singleton, identity, oldest_library, epoch_ms, time_bits, worker_bits, sequence_bits, datacenter_bits, horizon_ms, skew_ms, first_worker, last_worker, incarnation, fence, dropped_until) FROM stdin;
t	09aa11fa-a304-472b-bdd6-74be1783d306	1	1567906170596	41	10	12	0	30000	50	32	36	1798189567360218/16528/16555	0	0
\.


--
-- Data for Name: worker; Type: TABLE DATA; Schema: pgsnow; Owner: -
--

COPY pgsnow.worker (worker, holder, holder_name, held_since, floor, reserved_until) FROM stdin;
32	\N	\N	\N	0	1798189567809
33	\N	\N	\N	0	1798189567809
34	\N	\N	\N	0	1798189567809
35	ab8ec28f-3502-4b60-8cf6-f98014521606	orders-service	1798189567840	1798189567839	1798189597840
\.


--
-- Data for Name: orders; Type: TABLE DATA; Schema: public; Owner: -
--

COPY public.orders (id, minted_at, code) FROM stdin;
965878574198436414	2026-12-25 09:06:07.841+00	0TSVXE8FM4CHY
965878574227800133	2026-12-25 09:06:07.848+00	0TSVXE8GG4G25
965878574206825050	2026-12-25 09:06:07.843+00	0TSVXE8FW4CJT
965878574227800134	2026-12-25 09:06:07.848+00	0TSVXE8GG4G26
965878574206825051	2026-12-25 09:06:07.843+00	0TSVXE8FW4CJV
965878574227800135	2026-12-25 09:06:07.848+00	0TSVXE8GG4G27
965878574206825052	2026-12-25 09:06:07.843+00	0TSVXE8FW4CJW
965878574227800136	2026-12-25 09:06:07.848+00	0TSVXE8GG4G28
965878574206825053	2026-12-25 09:06:07.843+00	0TSVXE8FW4CJX
965878574227800137	2026-12-25 09:06:07.848+00	0TSVXE8GG4G29
\.


--
-- Name: counter; Type: SEQUENCE SET; Schema: pgsnow; Owner: -
--

SELECT pg_catalog.setval('pgsnow.counter', 965878574227652681, true);


--
-- Name: pgsnow_version_id_seq; Type: SEQUENCE SET; Schema: pgsnow; Owner: -
--

SELECT pg_catalog.setval('pgsnow.pgsnow_version_id_seq', 2, true);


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
-- Name: FUNCTION acquire(identity uuid, library integer, not_after bigint, claimant text, workers integer[], tokens uuid[], needed integer, extras integer); Type: ACL; Schema: pgsnow; Owner: -
--

REVOKE ALL ON FUNCTION pgsnow.acquire(identity uuid, library integer, not_after bigint, claimant text, workers integer[], tokens uuid[], needed integer, extras integer) FROM PUBLIC;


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


