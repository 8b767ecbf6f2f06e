-- No row unless pgsnow_keys is installed. Otherwise: whether this role may compare the
-- secrets, the roles that were granted a way to read or replace them, and whether mask() has
-- lost its privileges, as by pg_restore --no-acl, which lets every role execute it.
SELECT has_schema_privilege(n.oid, 'USAGE'),
       ARRAY(SELECT DISTINCT CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END
               FROM (SELECT c.relacl UNION ALL SELECT attacl FROM pg_attribute WHERE attrelid = c.oid) AS lists (acl), aclexplode(acl)
              WHERE grantee <> c.relowner
              ORDER BY 1),
       EXISTS (SELECT FROM pg_proc WHERE pronamespace = n.oid AND proname = 'mask' AND proacl IS NULL),
       quote_ident(current_user)
  FROM pg_namespace AS n JOIN pg_class AS c ON c.relnamespace = n.oid
 WHERE n.nspname = 'pgsnow_keys' AND c.relname = 'secrets'
