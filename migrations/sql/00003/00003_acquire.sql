-- Who gets which worker. Apart from the order of the steps in acquire_leases(), nothing here bears
-- on uniqueness beyond locking a row before grant_range() sees it.

-- A holder whose lease ran out may be on its way back from an outage, or may be renewing that lease
-- on an old primary that still runs. So its worker is picked last. After an hour it counts as
-- any other, or crashes would wear the choice down to a few workers.
CREATE FUNCTION {{schema}}.has_just_lapsed(w {{schema}}.worker, now_ms bigint) RETURNS boolean
  LANGUAGE sql IMMUTABLE
  RETURN w.holder IS NOT NULL AND w.reserved_until > now_ms - 3600000;
COMMENT ON FUNCTION {{schema}}.has_just_lapsed IS 'Internal. Whether a free worker had a holder until lately, who never released it.';

CREATE OR REPLACE FUNCTION {{schema}}.renew_leases(s {{schema}}.space, now_ms bigint, claimant text, workers integer[], tokens uuid[])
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
       ORDER BY {{schema}}.has_just_lapsed(o, now_ms), random() LIMIT 1 FOR UPDATE SKIP LOCKED;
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

-- A random choice makes it unlikely that two databases which both grant pick the same worker.
CREATE OR REPLACE FUNCTION {{schema}}.lock_free_workers(s {{schema}}.space, now_ms bigint, quick boolean, how_many bigint, but integer[])
  RETURNS SETOF {{schema}}.worker
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $pgsnow$
BEGIN
  IF how_many > 0 THEN
    RETURN QUERY
    SELECT * FROM {{schema}}.worker AS w
     WHERE {{schema}}.is_free(w, s, now_ms) AND {{schema}}.is_quick(worker, s.quick_fence) = quick AND worker <> ALL (but)
     ORDER BY greatest(reserved_until, now_ms - 1), -- those that are free now
              {{schema}}.has_just_lapsed(w, now_ms), random()
     LIMIT how_many FOR UPDATE SKIP LOCKED;
  END IF;
END $pgsnow$;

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
--
-- The numbered steps must stay in this order.
CREATE OR REPLACE FUNCTION {{schema}}.acquire_leases(identity uuid, library integer, not_after bigint, claimant text,
                                          workers integer[], tokens uuid[], needed integer, extras integer,
                                          bridge_workers integer[], bridge_tokens uuid[], bridges_wanted integer)
  RETURNS SETOF {{schema}}.answer
  LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET lock_timeout = '1500ms'
AS $pgsnow$
DECLARE
  s       {{schema}}.space;
  began   text;    -- the incarnation
  now_us  bigint;
  now_ms  bigint;
  refusal text;
  spare   integer; -- free workers beyond half of all
  answers {{schema}}.answer[];
BEGIN
  -- 1. Lock. A restore, a cut-over or an operator's command has now committed, or waits for this call.
  PERFORM {{schema}}.begin_grant();
  began := {{schema}}.incarnation();

  -- 2. Read the clock. A reading from before the lock would put the fence short of the last forgotten grant.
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

  -- 3. Raise the fence if it is due. A call that was refused has stored nothing of a wrong clock.
  PERFORM {{schema}}.fence_new_incarnation(now_ms);
  IF extras > 0 THEN
    PERFORM FROM {{schema}}.space FOR UPDATE; -- growers take turns
  END IF;

  -- 4. Read the space again, for the fence that this call or another has just raised.
  s := {{schema}}.read_space();
  claimant := coalesce(left(claimant, 200), '');
  bridge_workers := coalesce(bridge_workers, ARRAY[]::integer[]);
  IF cardinality(bridge_workers) > 0 THEN -- wait for rows only before claiming any, so that two calls cannot deadlock
    PERFORM FROM {{schema}}.worker WHERE worker = ANY (bridge_workers) AND holder = ANY (bridge_tokens) FOR UPDATE;
  END IF;

  -- 5. Grant.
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

  -- 6. Renaming a schema waits for no lock. If a copy took its name meanwhile, the steps above saw a mix of the two.
  IF {{schema}}.incarnation() <> began THEN
    RAISE 'pgsnow: the schema or the database was altered during this call: try again' USING ERRCODE = 'serialization_failure';
  END IF;
  RETURN QUERY SELECT * FROM unnest(answers);
END $pgsnow$;
