CREATE OR REPLACE FUNCTION {{schema}}.set_rights(role text, purposes text[], wanted boolean) RETURNS void
  LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET lock_timeout = '60s'
AS $pgsnow$
DECLARE
  r       record;
  held    boolean;
  was     text; -- the incarnation
  changed boolean := false;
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
        IF NOT changed THEN -- find a Citus node that is down before anything waits for this transaction
          PERFORM {{schema}}.ask_node(groupid, 'SELECT 1') FROM {{schema}}.citus_nodes() WHERE active AND ticket IS NOT NULL;
          changed := true;
        END IF;
        -- A GRANT on the schema changes the incarnation. Carry a current one over, so that no fence is raised for it.
        was := NULL;
        IF r.kind = 'SCHEMA' AND current_setting('transaction_isolation') = 'read committed' THEN
          -- This holds off a restore, and lets renewals through. Step 6 of acquire_leases() refuses one that overlaps our commit.
          LOCK {{schema}}.space, {{schema}}.worker IN ROW EXCLUSIVE MODE;
          was := {{schema}}.incarnation();
        END IF;
        PERFORM {{schema}}.run_ddl(
          format(CASE WHEN wanted THEN 'GRANT %s ON %s %s TO %I' ELSE 'REVOKE %s ON %s %s FROM %I' END, r.privilege, r.kind, r.name, role));
        IF was IS NOT NULL THEN
          UPDATE {{schema}}.space SET incarnation = {{schema}}.incarnation() WHERE incarnation = was;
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
    PERFORM {{schema}}.share_rights();
  END IF;
END $pgsnow$;
