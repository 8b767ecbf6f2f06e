-- Whoever may call mask() can make any row's key. So take back all that PUBLIC has, and all that
-- default privileges gave.
FOR statement IN
  SELECT DISTINCT format('REVOKE ALL ON %s FROM %s', object, CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END)
    FROM (SELECT 'SCHEMA pgsnow_keys', nspowner, nspacl FROM pg_namespace WHERE nspname = 'pgsnow_keys'
          UNION ALL
          SELECT 'TABLE pgsnow_keys.secrets', relowner, relacl FROM pg_class WHERE oid = 'pgsnow_keys.secrets'::regclass
          UNION ALL
          SELECT 'FUNCTION ' || oid::regprocedure, proowner, coalesce(proacl, acldefault('f', proowner))
            FROM pg_proc WHERE pronamespace = 'pgsnow_keys'::regnamespace
         ) AS objects (object, owner, acl), aclexplode(acl)
   WHERE grantee <> owner
LOOP
  EXECUTE statement;
END LOOP;

GRANT EXECUTE ON FUNCTION pgsnow_keys.fingerprints TO PUBLIC; -- a caller still needs USAGE on the schema
FOREACH role_name IN ARRAY granted LOOP
  EXECUTE format('GRANT USAGE ON SCHEMA pgsnow_keys TO %I', role_name);
  EXECUTE format('GRANT EXECUTE ON FUNCTION pgsnow_keys.mask, pgsnow_keys.unmask TO %I', role_name);
END LOOP;
