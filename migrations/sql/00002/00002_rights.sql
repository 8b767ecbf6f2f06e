-- Roles. A migration that adds something which they need replaces role_rights() alone.
--
--   read    to decode IDs and see who holds which worker
--   mint    lets a role mint; revoke_minting() takes these away
--   assist  what minting needs besides, and is harmless alone
--
-- PUBLIC may run all but the functions for minting, unless default privileges say otherwise.
CREATE FUNCTION {{schema}}.role_rights(OUT purpose text, OUT privilege text, OUT kind text, OUT name text) RETURNS SETOF record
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
COMMENT ON FUNCTION {{schema}}.role_rights IS 'Internal. The rights that roles need, and for what.';

CREATE FUNCTION {{schema}}.set_rights(role text, purposes text[], wanted boolean) RETURNS void
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET lock_timeout = '60s'
AS $pgsnow$
DECLARE
  r    record;
  held boolean;
BEGIN
  PERFORM pg_advisory_xact_lock(1885827950, 0); -- concurrent GRANTs fail
  IF NOT wanted AND role <> 'public' AND pg_has_role(role::name, (SELECT relowner FROM pg_class WHERE oid = {{literal (print schema ".space")}}::regclass), 'USAGE') THEN
    RAISE 'role % has the rights of the schema''s owner, who can always mint', quote_ident(role) USING ERRCODE = 'invalid_grant_operation';
  END IF;
  FOR r IN SELECT * FROM {{schema}}.role_rights() WHERE purpose = ANY (purposes) LOOP
    -- Look, change, look again: GRANT and REVOKE by the wrong role only warn.
    FOR attempt IN 1 .. 2 LOOP
      EXECUTE format('SELECT has_%s_privilege($1::name, $2, $3)', r.kind) INTO held
        USING role, CASE r.kind WHEN 'SCHEMA' THEN {{schemaText}} ELSE r.name END, r.privilege;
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
END $pgsnow$;
COMMENT ON FUNCTION {{schema}}.set_rights IS 'Internal. Grants or revokes some of role_rights(). It writes nothing where all is as wanted.';

CREATE OR REPLACE FUNCTION {{schema}}.grant_minting(role text) RETURNS void
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $pgsnow$
BEGIN
  PERFORM {{schema}}.set_rights(role, ARRAY['read', 'mint', 'assist'], true);
END $pgsnow$;

CREATE FUNCTION {{schema}}.grant_reading(role text) RETURNS void
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $pgsnow$
BEGIN
  PERFORM {{schema}}.set_rights(role, ARRAY['read'], true);
END $pgsnow$;
COMMENT ON FUNCTION {{schema}}.grant_reading IS 'Lets a role decode IDs and see the state of the space, but not mint.';

CREATE FUNCTION {{schema}}.revoke_minting(role text) RETURNS void
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp
AS $pgsnow$
BEGIN
  PERFORM {{schema}}.set_rights(role, ARRAY['mint'], false);
END $pgsnow$;
COMMENT ON FUNCTION {{schema}}.revoke_minting IS 'Stops a role from minting, in Go and in SQL. It can still decode IDs.';
