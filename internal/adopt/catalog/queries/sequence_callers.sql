-- The routines that use sequences, with their source. The server records no dependency for a body that is a string.
SELECT pg_describe_object(tableoid, oid, 0) AS description, lower(prosrc) AS source
FROM pg_proc
WHERE prosrc ~* '(next|curr|set)val\s*\('
ORDER BY pg_describe_object(tableoid, oid, 0) COLLATE "C"
