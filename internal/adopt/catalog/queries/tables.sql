-- The user's tables that have a column with a default or an identity. Those of extensions, of ID
-- spaces and of the tools that keep a history of migrations are not the user's.
SELECT c.oid
FROM pg_class AS c
WHERE c.relkind IN ('r', 'p') AND c.relpersistence <> 't'
    AND c.relnamespace NOT IN ('pg_catalog'::regnamespace, 'information_schema'::regnamespace)
    AND EXISTS (SELECT FROM pg_attribute WHERE attrelid = c.oid AND (atthasdef OR attidentity <> ''))
    AND NOT EXISTS (SELECT FROM pg_depend WHERE (classid, objid) = (c.tableoid, c.oid) AND deptype = 'e')
    AND c.relname NOT IN ('django_migrations', 'knex_migrations', 'knex_migrations_lock', 'pgmigrations', 'bun_migrations', 'bun_migration_locks')
    AND NOT '{version_id, is_applied, tstamp}' <@ ARRAY(SELECT attname::text FROM pg_attribute WHERE attrelid = c.oid) -- goose's, by any name
ORDER BY c.oid::regclass::text COLLATE "C"
