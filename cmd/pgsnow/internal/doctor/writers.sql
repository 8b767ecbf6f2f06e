-- The rights to change the ID space in schema $1 that others than its owner hold, by role.
-- USAGE on the counter is the right to mint, and is left out.
SELECT grantee, string_agg(format('%s on %s', privileges, name), '; ' ORDER BY name),
       string_agg(format('REVOKE %s ON %s FROM %s;', privileges, name, grantee), ' ' ORDER BY name)
  FROM (SELECT CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END AS grantee, c.oid::regclass::text AS name,
               string_agg(DISTINCT privilege_type, ', ' ORDER BY privilege_type) AS privileges
          FROM pg_class AS c JOIN pg_namespace AS n ON n.oid = relnamespace, aclexplode(relacl)
         WHERE nspname = $1 AND relname IN ('space', 'worker', 'pgsnow_version', 'counter') AND grantee <> relowner
           AND privilege_type IN ('INSERT', 'UPDATE', 'DELETE', 'TRUNCATE', 'TRIGGER')
         GROUP BY 1, 2) AS rights
 GROUP BY grantee
 ORDER BY grantee
