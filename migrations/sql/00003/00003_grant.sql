-- Granting. A grant is the milliseconds (lo, hi] on one worker. The comments cite the invariants
-- of docs/guarantees.md by number.
--
-- A call that waited for the upgrade goes on with these functions, so they keep their parameters.

-- The start time changes with a restart, a promotion or a recovery. The database's OID and the
-- table's file change with a restore. The two xmins change when the database or the schema is
-- renamed, so that a copy cannot stand in for it unnoticed. A GRANT on either changes them too,
-- which costs a needless fence. VACUUM, even FULL, leaves them alone.
CREATE OR REPLACE FUNCTION {{schema}}.incarnation() RETURNS text
  LANGUAGE sql VOLATILE
  RETURN (SELECT concat_ws('/', (extract(epoch FROM pg_postmaster_start_time()) * 1000000)::bigint, d.oid,
                           pg_relation_filenode({{literal (print schema ".worker")}}::regclass), d.xmin,
                           (SELECT xmin FROM pg_namespace WHERE nspname = {{schemaText}}))
            FROM pg_database AS d WHERE datname = current_database());
COMMENT ON FUNCTION {{schema}}.incarnation IS 'Internal. Changes whenever commits may have been lost: on a restart, promotion, recovery, restore or renaming.';

CREATE OR REPLACE FUNCTION {{schema}}.fence_new_incarnation(now_ms bigint) RETURNS void
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $pgsnow$
DECLARE
  present text := {{schema}}.incarnation();
BEGIN
  -- By invariants 2, 5 and 7, no grant that this server has forgotten ends after its worker's new fence.
  -- A raise of the horizon that was under way is finished here, or no grant would reach past the fence.
  UPDATE {{schema}}.space
     SET incarnation = present,
         horizon_ms = greatest(horizon_ms, {{schema}}.fence_horizon()),
         fence = greatest(fence, now_ms + greatest(horizon_ms, {{schema}}.fence_horizon()) + skew_ms),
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
  PERFORM set_config('pgsnow.own_write', 'on', true);
  UPDATE {{schema}}.worker
     SET reserved_until = hi, holder = w.holder, holder_name = w.holder_name, held_since = w.held_since, floor = w.floor, bridging = w.bridging
   WHERE worker = w.worker;
  PERFORM set_config('pgsnow.own_write', 'off', true);
  RETURN ('ok'::text, w.worker, w.holder, lo, hi);
END $pgsnow$;

-- A quick worker has a horizon of {{.QuickMillis}} ms, and so needs only a short fence. When they start, no
-- other grant may be under way, and no fence may be due: either could leave a long grant on a
-- quick worker that the short fence does not cover.
CREATE OR REPLACE FUNCTION {{schema}}.start_quick_workers(now_ms bigint) RETURNS void
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $pgsnow$
BEGIN
  PERFORM set_config('pgsnow.own_write', 'on', true);
  UPDATE {{schema}}.space AS s
     SET quick_fence = fence
   WHERE quick_fence IS NULL AND quick_wanted AND incarnation = {{schema}}.incarnation()
     AND last_worker - first_worker >= 16 AND horizon_ms >= 2 * {{.QuickMillis}}
     AND 2 * (SELECT count(*) FROM {{schema}}.worker AS w WHERE {{schema}}.is_free(w, s, now_ms)) >= last_worker - first_worker;
  PERFORM set_config('pgsnow.own_write', 'off', true);
END $pgsnow$;
