-- No row unless pgsnow_keys is installed. Otherwise: whether this role may compare the
-- secrets, and the roles that were granted a way to read or replace them.
SELECT has_schema_privilege(n.oid, 'USAGE'),
       ARRAY(SELECT DISTINCT CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END
               FROM (SELECT c.relacl UNION ALL SELECT attacl FROM pg_attribute WHERE attrelid = c.oid) AS lists (acl), aclexplode(acl)
              WHERE grantee <> c.relowner
              ORDER BY 1),
       quote_ident(current_user)
  FROM pg_namespace AS n JOIN pg_class AS c ON c.relnamespace = n.oid
 WHERE n.nspname = 'pgsnow_keys' AND c.relname = 'secrets'
