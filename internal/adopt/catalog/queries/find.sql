-- The relation named $1. Unlike the other queries, this runs under the user's search_path.
SELECT found::pg_catalog.oid
FROM pg_catalog.to_regclass($1) AS found
WHERE found IS NOT NULL
