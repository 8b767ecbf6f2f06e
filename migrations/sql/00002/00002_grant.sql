-- Granting. A grant is the milliseconds (lo, hi] on one worker. The invariants are those of
-- docs/guarantees.md:
--
--   1. No millisecond of a worker is granted twice, unless it was given back unused.
--   2. No grant ends after now + its worker's horizon.
--   3. Every grant starts above the mark and its worker's fence. No fence falls.
--      Only its holder lowers a mark, never below its floor or its last ID.
--   4. A provider mints only in ranges whose commit it saw, in increasing order.
--   5. A quick worker stays quick.
--   6. A retired space grants nothing, and its successor starts above all that it granted.
--
-- A quick worker has a horizon of {{.QuickMillis}} ms, and so needs only a short fence.

CREATE FUNCTION {{schema}}.is_quick(worker integer, quick_fence bigint) RETURNS boolean
  LANGUAGE sql IMMUTABLE
  RETURN quick_fence IS NOT NULL AND worker % 4 = 3;
COMMENT ON FUNCTION {{schema}}.is_quick IS 'Internal. Whether a worker is quick. Once quick_fence is set, every fourth one is.';

-- Rows copied in from another database may lie outside the range, or on the worker of next_id().
CREATE FUNCTION {{schema}}.is_leasable(worker integer, first_worker integer, last_worker integer) RETURNS boolean
  LANGUAGE sql STABLE
  RETURN worker >= first_worker AND worker < last_worker AND worker <> {{schema}}.next_id_slot() >> 10;
COMMENT ON FUNCTION {{schema}}.is_leasable IS 'Internal. Whether a worker may be leased in a range.';

CREATE FUNCTION {{schema}}.is_free(w {{schema}}.worker, s {{schema}}.space, now_ms bigint) RETURNS boolean
  LANGUAGE sql STABLE
  RETURN (w.holder IS NULL OR w.reserved_until < now_ms) AND {{schema}}.is_leasable(w.worker, s.first_worker, s.last_worker);
COMMENT ON FUNCTION {{schema}}.is_free IS 'Internal. Whether a worker may be claimed.';

-- No other grant may be under way, and no fence may be due: either could leave a long
-- grant on a quick worker that the short fence does not cover.
CREATE FUNCTION {{schema}}.start_quick_workers(now_ms bigint) RETURNS void
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $pgsnow$
BEGIN
  UPDATE {{schema}}.space AS s
     SET quick_fence = fence
   WHERE quick_fence IS NULL AND quick_wanted AND incarnation = {{schema}}.incarnation()
     AND last_worker - first_worker >= 16 AND horizon_ms >= 2 * {{.QuickMillis}}
     AND 2 * (SELECT count(*) FROM {{schema}}.worker AS w WHERE {{schema}}.is_free(w, s, now_ms)) >= last_worker - first_worker;
END $pgsnow$;
COMMENT ON FUNCTION {{schema}}.start_quick_workers IS 'Internal. Makes every fourth worker quick, where the space has room for that.';

-- A call of version 1's acquire() that waited for the upgrade goes on with the next two
-- functions. They keep their parameters for its sake.

CREATE OR REPLACE FUNCTION {{schema}}.fence_new_incarnation(now_ms bigint) RETURNS void
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $pgsnow$
DECLARE
  present text := {{schema}}.incarnation();
BEGIN
  -- By invariants 2 and 5, no grant that this server has forgotten ends after its worker's new fence.
  UPDATE {{schema}}.space
     SET incarnation = present,
         fence = greatest(fence, now_ms + horizon_ms + skew_ms),
         quick_fence = CASE WHEN quick_fence IS NOT NULL THEN greatest(quick_fence, now_ms + {{.QuickMillis}} + skew_ms) END
   WHERE incarnation <> present;
  IF FOUND THEN -- every other grant waits for this row
    PERFORM {{schema}}.start_quick_workers(now_ms);
  END IF;
END $pgsnow$;

CREATE OR REPLACE FUNCTION {{schema}}.grant_range(w {{schema}}.worker, s {{schema}}.space, now_ms bigint, claimant text)
  RETURNS {{schema}}.answer
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $pgsnow$
DECLARE
  quick boolean := {{schema}}.is_quick(w.worker, s.quick_fence);
  lo    bigint  := greatest(w.reserved_until, CASE WHEN quick THEN s.quick_fence ELSE s.fence END, now_ms - 1); -- invariant 3
  hi    bigint  := now_ms + CASE WHEN quick THEN {{.QuickMillis}} ELSE s.horizon_ms END; -- invariant 2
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
  UPDATE {{schema}}.worker
     SET reserved_until = hi, holder = w.holder, holder_name = w.holder_name, held_since = w.held_since, floor = w.floor, bridging = w.bridging
   WHERE worker = w.worker;
  RETURN ('ok'::text, w.worker, w.holder, lo, hi);
END $pgsnow$;

CREATE FUNCTION {{schema}}.begin_grant() RETURNS void
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $pgsnow$
BEGIN
  PERFORM {{schema}}.begin_change();
  -- Lock before reading the incarnation, the retirement or the clock: a restore or a cut-over may be committing.
  LOCK {{schema}}.space, {{schema}}.worker IN ROW EXCLUSIVE MODE;
  PERFORM {{schema}}.refuse_if_retired(); -- invariant 6
END $pgsnow$;
COMMENT ON FUNCTION {{schema}}.begin_grant IS 'Internal. Opens a call that grants.';

CREATE OR REPLACE FUNCTION {{schema}}.release(workers integer[], tokens uuid[], last_used bigint[]) RETURNS void
  LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET lock_timeout = '1500ms'
AS $pgsnow$
BEGIN
  LOCK {{schema}}.space, {{schema}}.worker IN ROW EXCLUSIVE MODE;
  PERFORM {{schema}}.refuse_if_retired();
  FOR i IN 1 .. cardinality(workers) LOOP
    UPDATE {{schema}}.worker
       SET holder = NULL, holder_name = NULL, held_since = NULL,
           reserved_until = least(reserved_until, greatest(floor, last_used[i])) -- invariant 3
     WHERE worker = workers[i] AND holder = tokens[i] AND last_used[i] IS NOT NULL;
  END LOOP;
END $pgsnow$;
