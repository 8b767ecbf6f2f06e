-- Who gets which worker. Nothing here bears on uniqueness beyond locking a row before
-- grant_range() sees it.

CREATE FUNCTION {{schema}}.notice(status text, worker integer DEFAULT NULL, lo bigint DEFAULT NULL) RETURNS {{schema}}.answer
  LANGUAGE sql IMMUTABLE
  RETURN (status, worker, NULL::uuid, lo, NULL::bigint)::{{schema}}.answer;
COMMENT ON FUNCTION {{schema}}.notice IS 'Internal. An answer that grants nothing.';

CREATE FUNCTION {{schema}}.renew_leases(s {{schema}}.space, now_ms bigint, claimant text, workers integer[], tokens uuid[])
  RETURNS {{schema}}.answer[]
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $pgsnow$
DECLARE
  w        {{schema}}.worker;
  ordinary {{schema}}.worker;
  answers  {{schema}}.answer[];
BEGIN
  FOR i IN 1 .. cardinality(workers) LOOP
    SELECT * INTO w FROM {{schema}}.worker
     WHERE worker = workers[i] AND holder = tokens[i] AND {{schema}}.is_leasable(worker, s.first_worker, s.last_worker) FOR UPDATE;
    IF NOT FOUND THEN
      answers := answers || {{schema}}.notice('lost', workers[i]);
      CONTINUE;
    END IF;
    -- A quick worker rides out no outage. Leave it as soon as an ordinary one can be granted.
    IF {{schema}}.is_quick(w.worker, s.quick_fence) AND s.fence < now_ms + s.horizon_ms THEN
      SELECT * INTO ordinary FROM {{schema}}.worker AS o
       WHERE {{schema}}.is_free(o, s, now_ms) AND NOT {{schema}}.is_quick(worker, s.quick_fence)
         AND reserved_until < now_ms AND worker <> ALL (workers)
       ORDER BY random() LIMIT 1 FOR UPDATE SKIP LOCKED;
      IF FOUND THEN
        UPDATE {{schema}}.worker SET holder = NULL, holder_name = NULL, held_since = NULL WHERE worker = w.worker;
        answers := answers || {{schema}}.notice('moved', w.worker) || {{schema}}.grant_range(ordinary, s, now_ms, claimant);
        CONTINUE;
      END IF;
    END IF;
    answers := answers || {{schema}}.grant_range(w, s, now_ms, NULL);
  END LOOP;
  RETURN answers;
END $pgsnow$;
COMMENT ON FUNCTION {{schema}}.renew_leases IS 'Internal. Renews the leases of one provider.';

-- A random choice makes it unlikely that two databases which both grant pick the same worker.
CREATE FUNCTION {{schema}}.lock_free_workers(s {{schema}}.space, now_ms bigint, quick boolean, how_many bigint, but integer[])
  RETURNS SETOF {{schema}}.worker
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $pgsnow$
BEGIN
  IF how_many > 0 THEN
    RETURN QUERY
    SELECT * FROM {{schema}}.worker AS w
     WHERE {{schema}}.is_free(w, s, now_ms) AND {{schema}}.is_quick(worker, s.quick_fence) = quick AND worker <> ALL (but)
     ORDER BY greatest(reserved_until, now_ms - 1),      -- those that are free now
              holder IS NOT NULL AND s.fence >= now_ms,  -- after an outage, the old holder may be on its way back
              random()
     LIMIT how_many FOR UPDATE SKIP LOCKED;
  END IF;
END $pgsnow$;
COMMENT ON FUNCTION {{schema}}.lock_free_workers IS 'Internal. Picks and locks free workers, either quick or ordinary ones.';

CREATE FUNCTION {{schema}}.claim_workers(s {{schema}}.space, now_ms bigint, claimant text, needed integer, extras integer, own_bridges integer[])
  RETURNS {{schema}}.answer[]
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $pgsnow$
DECLARE
  w       {{schema}}.worker;
  picked  {{schema}}.worker[];
  answers {{schema}}.answer[];
  soonest bigint;
BEGIN
  -- Ordinary workers first. Only a needed claim goes on to the quick ones, and then to those of others' bridges.
  picked := ARRAY(SELECT f FROM {{schema}}.lock_free_workers(s, now_ms, false, needed + extras, own_bridges) AS f);
  IF cardinality(picked) < needed THEN
    picked := picked || ARRAY(SELECT f FROM {{schema}}.lock_free_workers(s, now_ms, true, needed - cardinality(picked), own_bridges) AS f);
    picked := picked || ARRAY(
      SELECT b FROM {{schema}}.worker AS b
       WHERE bridging AND NOT {{schema}}.is_free(b, s, now_ms) AND {{schema}}.is_leasable(worker, s.first_worker, s.last_worker)
         AND worker <> ALL (own_bridges)
       ORDER BY reserved_until LIMIT needed - cardinality(picked) FOR UPDATE SKIP LOCKED);
  END IF;
  FOREACH w IN ARRAY picked LOOP
    w.bridging := false;
    answers := answers || {{schema}}.grant_range(w, s, now_ms, claimant);
  END LOOP;

  IF cardinality(picked) < needed THEN
    SELECT min(reserved_until) INTO soonest FROM {{schema}}.worker WHERE worker BETWEEN s.first_worker AND s.last_worker - 1;
    IF soonest IS NULL THEN
      PERFORM {{schema}}.refuse_emptied('worker');
    END IF;
    answers := answers || {{schema}}.notice('full', lo => soonest);
  END IF;
  RETURN answers;
END $pgsnow$;
COMMENT ON FUNCTION {{schema}}.claim_workers IS 'Internal. Claims the workers that a provider needs, and the extras that it may have.';

CREATE FUNCTION {{schema}}.keep_bridges(s {{schema}}.space, now_ms bigint, claimant text, workers integer[], tokens uuid[],
                                        wanted integer, main_workers integer[])
  RETURNS {{schema}}.answer[]
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $pgsnow$
DECLARE
  w       {{schema}}.worker;
  grants  {{schema}}.answer[];
  answers {{schema}}.answer[];
  allowed bigint := 0;
BEGIN
  FOR i IN 1 .. cardinality(workers) LOOP
    SELECT * INTO w FROM {{schema}}.worker
     WHERE worker = workers[i] AND holder = tokens[i] AND {{schema}}.is_leasable(worker, s.first_worker, s.last_worker) FOR UPDATE;
    IF FOUND THEN
      grants := grants || {{schema}}.grant_range(w, s, now_ms, NULL);
    ELSE
      answers := answers || {{schema}}.notice('bridge_lost', workers[i]);
    END IF;
  END LOOP;

  -- A provider whose own lease is on a quick worker needs no bridge. Its first bridge may
  -- take any free quick worker, and further ones come out of the free half of them.
  IF wanted > 0 AND NOT EXISTS (SELECT FROM unnest(main_workers) AS main WHERE {{schema}}.is_quick(main, s.quick_fence)) THEN
    allowed := (grants IS NULL)::integer;
    IF wanted > allowed THEN
      SELECT least(wanted, greatest(allowed, count(*) FILTER (WHERE {{schema}}.is_free(q, s, now_ms)) - (count(*) + 1) / 2))
        INTO allowed FROM {{schema}}.worker AS q
       WHERE {{schema}}.is_quick(worker, s.quick_fence) AND {{schema}}.is_leasable(worker, s.first_worker, s.last_worker);
    END IF;
  END IF;
  FOR w IN SELECT * FROM {{schema}}.lock_free_workers(s, now_ms, true, allowed, workers) LOOP
    w.bridging := true;
    grants := grants || {{schema}}.grant_range(w, s, now_ms, claimant);
  END LOOP;

  IF grants IS NULL AND wanted > 0 THEN
    RETURN answers || {{schema}}.notice('no_bridge');
  END IF;
  RETURN answers || ARRAY(
    SELECT (CASE g.status WHEN 'ok' THEN 'bridge' ELSE 'bridge_wait' END, g.worker, g.token, g.lo, g.hi)::{{schema}}.answer FROM unnest(grants) AS g);
END $pgsnow$;
COMMENT ON FUNCTION {{schema}}.keep_bridges IS 'Internal. Renews the bridges of one provider, and claims those that it wants.';

-- Renews the leases (workers, tokens), claims the workers that a provider needs and the
-- extras that it would like, and then does the same for its bridges. The rows of the result:
--
--   now      always first; lo is the clock in microseconds
--   replaced, outdated, clock   the call was refused before any write
--   ok       a grant
--   wait     nothing can be granted until the clock has gained lo - hi + 1
--   lost     the lease on this worker is gone
--   moved    the same, and the next row grants an ordinary worker in its place
--   full     a needed claim found no worker; lo is when the first lease ends
--   crowded  under half of the workers are free: give extras back
--   bridge, bridge_wait, bridge_lost   as ok, wait and lost, for a bridge
--   no_bridge   the caller wants a bridge, has none and gets none
--
-- Libraries ignore a status that they do not know. The wait for a lock is shorter than a
-- provider's default Timeout, so that its error names the lock.
CREATE FUNCTION {{schema}}.acquire_leases(identity uuid, library integer, not_after bigint, claimant text,
                                          workers integer[], tokens uuid[], needed integer, extras integer,
                                          bridge_workers integer[], bridge_tokens uuid[], bridges_wanted integer)
  RETURNS SETOF {{schema}}.answer
  LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET lock_timeout = '1500ms'
AS $pgsnow$
DECLARE
  s       {{schema}}.space;
  now_us  bigint;
  now_ms  bigint;
  refusal text;
  spare   integer; -- free workers beyond half of all
  answers {{schema}}.answer[];
BEGIN
  PERFORM {{schema}}.begin_grant();
  now_us := extract(epoch FROM clock_timestamp()) * 1000000;
  now_ms := now_us / 1000;
  RETURN NEXT {{schema}}.notice('now', lo => now_us);

  s := {{schema}}.read_space();
  refusal := CASE WHEN s.identity IS DISTINCT FROM identity THEN 'replaced'
                  WHEN s.oldest_library > library THEN 'outdated'
                  WHEN now_ms > not_after THEN 'clock' END;
  IF refusal IS NOT NULL THEN
    RETURN NEXT {{schema}}.notice(refusal);
    RETURN;
  END IF;

  PERFORM {{schema}}.fence_new_incarnation(now_ms);
  IF extras > 0 THEN
    PERFORM FROM {{schema}}.space FOR UPDATE; -- growers take turns
  END IF;
  s := {{schema}}.read_space();
  claimant := coalesce(left(claimant, 200), '');
  bridge_workers := coalesce(bridge_workers, ARRAY[]::integer[]);
  IF cardinality(bridge_workers) > 0 THEN -- wait for rows only before claiming any, so that two calls cannot deadlock
    PERFORM FROM {{schema}}.worker WHERE worker = ANY (bridge_workers) AND holder = ANY (bridge_tokens) FOR UPDATE;
  END IF;

  answers := {{schema}}.renew_leases(s, now_ms, claimant, coalesce(workers, ARRAY[]::integer[]), tokens);
  IF extras > 0 OR cardinality(workers) > 1 THEN
    SELECT count(*) FILTER (WHERE holder IS NULL OR reserved_until < now_ms) - (count(*) + 1) / 2
      INTO spare FROM {{schema}}.worker WHERE worker BETWEEN s.first_worker AND s.last_worker - 1;
    IF spare < 0 THEN
      answers := answers || {{schema}}.notice('crowded');
    END IF;
    extras := CASE WHEN s.fence >= now_ms THEN 0 ELSE greatest(0, least(extras, spare - needed)) END;
  END IF;
  IF needed + extras > 0 THEN
    answers := answers || {{schema}}.claim_workers(s, now_ms, claimant, needed, extras, bridge_workers);
  END IF;
  IF cardinality(bridge_workers) > 0 OR bridges_wanted > 0 THEN
    answers := answers || {{schema}}.keep_bridges(s, now_ms, claimant, bridge_workers, bridge_tokens, bridges_wanted,
      ARRAY(SELECT a.worker FROM unnest(answers) AS a WHERE a.status IN ('ok', 'wait')));
  END IF;
  RETURN QUERY SELECT * FROM unnest(answers);
END $pgsnow$;
COMMENT ON FUNCTION {{schema}}.acquire_leases IS 'Internal. Renews and claims leases and bridges. A grant counts only once its commit is acknowledged.';

CREATE OR REPLACE FUNCTION {{schema}}.acquire(identity uuid, library integer, not_after bigint, claimant text,
                                              workers integer[], tokens uuid[], needed integer, extras integer)
  RETURNS SETOF {{schema}}.answer
  LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp
AS $pgsnow$
BEGIN
  RETURN QUERY
  SELECT CASE a.status WHEN 'moved' THEN 'lost' ELSE a.status END, a.worker, a.token, a.lo, a.hi
    FROM {{schema}}.acquire_leases(identity, library, not_after, claimant, workers, tokens, needed, extras, NULL, NULL, 0) AS a;
END $pgsnow$;
COMMENT ON FUNCTION {{schema}}.acquire IS 'Internal. acquire_leases() for libraries that know no bridges.';
