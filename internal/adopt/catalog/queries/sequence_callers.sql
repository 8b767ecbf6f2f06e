-- The routines that use sequences, with their source. The server records no dependency for a body that is a string.
-- Those in a schema of pgsnow's use only its own counter, whatever words they hold.
SELECT pg_describe_object(tableoid, oid, 0) AS description, lower(prosrc) AS source
FROM pg_proc
WHERE prosrc ~* '(next|curr|set)val\s*\('
    AND pronamespace NOT IN (SELECT relnamespace FROM pg_class WHERE relname = 'pgsnow_version' AND relnamespace::regnamespace::text <> 'public')
ORDER BY pg_describe_object(tableoid, oid, 0) COLLATE "C"
