-- What a short job calls: one claim and one release. Both are in plain SQL, because a new session takes
-- longer to load PL/pgSQL and compile acquire_leases() than it took to connect.
--
-- Whatever must hold off grants locks the table space and then the table worker. PostgreSQL parses a whole
-- SQL function first, and locks worker on the way. To ask for a write lock on space after that could deadlock,
-- so these wait for worker alone, which is enough.

-- A special case of acquire_leases(). It claims one ordinary worker that nobody holds or has used in this
-- millisecond, while no fence stands and none is due. grant_range() would grant the same (lo, hi] then.
-- In every other case it changes nothing and returns no row, and the provider calls acquire_leases().
--
-- It only raises a mark, so the trigger keep_marks has nothing to alter. The provider turns that off to save time.
CREATE FUNCTION {{schema}}.claim_idle(space_identity uuid, library integer, not_after bigint, claimant text, candidate integer)
  RETURNS TABLE (now_us bigint, token uuid, lo bigint, hi bigint)
  LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET lock_timeout = '1500ms'
AS $pgsnow$
  SELECT FROM {{schema}}.space;                  -- a restore or an upgrade shuts readers out of this table first
  LOCK {{schema}}.worker IN ROW EXCLUSIVE MODE; -- before the snapshot and the clock, as in begin_grant()

  WITH clock AS MATERIALIZED (SELECT us, us / 1000 AS ms FROM CAST(extract(epoch FROM clock_timestamp()) * 1000000 AS bigint) AS us)
  UPDATE {{schema}}.worker AS w
     SET holder = gen_random_uuid(), holder_name = coalesce(left(claimant, 200), ''), held_since = ms, bridging = false,
         floor = ms - 1, reserved_until = ms + s.horizon_ms -- invariant 2
    FROM {{schema}}.space AS s, clock
   WHERE w.worker = candidate AND w.holder IS NULL
     AND w.reserved_until < ms AND s.fence < ms -- invariant 3
     AND {{schema}}.is_leasable(w.worker, s.first_worker, s.last_worker) AND NOT {{schema}}.is_quick(w.worker, s.quick_fence)
     AND s.identity = space_identity AND s.oldest_library <= library
     -- The CASE has the clock read first. A copy that takes this schema's name afterwards then fences this grant off.
     AND CASE WHEN ms <= not_after THEN s.incarnation = {{schema}}.incarnation() END
     AND (pg_sequence_parameters({{literal (print schema ".counter")}}::regclass)).maximum_value = 9223372036854775807 -- invariant 6
     AND current_setting('transaction_isolation') = 'read committed' AND current_setting('synchronous_commit') <> 'off'
  RETURNING us, w.holder, w.floor, w.reserved_until;
$pgsnow$;
COMMENT ON FUNCTION {{schema}}.claim_idle IS 'Internal. Claims a worker if it is idle and nothing else is to be done. A grant counts only once its commit is acknowledged.';

-- The leases are (workers[i], tokens[i]). No two claims have the same token.
CREATE OR REPLACE FUNCTION {{schema}}.release(workers integer[], tokens uuid[], last_used bigint[]) RETURNS void
  LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET lock_timeout = '1500ms'
AS $pgsnow$
  LOCK {{schema}}.worker IN ROW EXCLUSIVE MODE;
  SELECT {{schema}}.refuse_if_retired()
   WHERE (pg_sequence_parameters({{literal (print schema ".counter")}}::regclass)).maximum_value < 9223372036854775807;

  SELECT set_config('pgsnow.own_write', 'on', true);
  UPDATE {{schema}}.worker
     SET holder = NULL, holder_name = NULL, held_since = NULL,
         reserved_until = least(reserved_until, greatest(floor, last_used[array_position(tokens, holder)])) -- invariant 3
   WHERE worker = ANY (workers) AND holder = ANY (tokens) AND worker = workers[array_position(tokens, holder)]
     AND last_used[array_position(tokens, holder)] IS NOT NULL;
  SELECT set_config('pgsnow.own_write', 'off', true);
$pgsnow$;

-- Whoever may run acquire() may run claim_idle(), and nobody else, whatever the default privileges.
DO $pgsnow$
DECLARE
  claim    CONSTANT regproc := {{literal (print schema ".claim_idle")}};
  grantees CONSTANT text := $sql$
    SELECT DISTINCT CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END
      FROM pg_proc, aclexplode(coalesce(proacl, acldefault('f', proowner))) WHERE oid = $1 AND grantee <> proowner $sql$;
  grantee  text;
BEGIN
  FOR grantee IN EXECUTE grantees USING claim LOOP
    EXECUTE format('REVOKE ALL ON FUNCTION %s FROM %s', claim, grantee);
  END LOOP;
  FOR grantee IN EXECUTE grantees
    USING {{literal (print schema ".acquire(uuid, integer, bigint, text, integer[], uuid[], integer, integer)")}}::regprocedure
  LOOP
    EXECUTE format('GRANT EXECUTE ON FUNCTION %s TO %s', claim, grantee);
  END LOOP;
END $pgsnow$;

-- This is version 2's list, with claim_idle() added.
CREATE OR REPLACE FUNCTION {{schema}}.role_rights(OUT purpose text, OUT privilege text, OUT kind text, OUT name text) RETURNS SETOF record
  LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp
AS $pgsnow$
  SELECT purpose, privilege, kind, quote_ident({{schemaText}}) || name FROM (VALUES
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
$pgsnow$;
