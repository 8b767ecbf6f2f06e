-- The user's tables. Those of extensions, of pgsnow and of the tools that keep a history of
-- migrations are not the user's. A partition matters only if it has a default or an identity.
SELECT c.oid
FROM pg_class AS c
JOIN pg_namespace AS n ON n.oid = c.relnamespace
WHERE c.relkind IN ('r', 'p') AND c.relpersistence <> 't'
    AND n.nspname NOT IN ('pg_catalog', 'information_schema', 'pgsnow_keys', 'pgsnow_rolling')
    AND (NOT c.relispartition OR EXISTS (SELECT FROM pg_attribute WHERE attrelid = c.oid AND (atthasdef OR attidentity <> '')))
    AND NOT EXISTS (SELECT FROM pg_depend WHERE (classid, objid) = (c.tableoid, c.oid) AND deptype = 'e')
    AND c.relname NOT IN ('django_migrations', 'knex_migrations', 'knex_migrations_lock', 'pgmigrations', 'bun_migrations', 'bun_migration_locks')
    AND NOT '{version_id, is_applied, tstamp}' <@ ARRAY(SELECT attname::text FROM pg_attribute WHERE attrelid = c.oid) -- goose's, by any name
ORDER BY c.oid::regclass::text COLLATE "C"
