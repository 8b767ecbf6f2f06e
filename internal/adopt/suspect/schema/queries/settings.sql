-- Keeps every read short, and makes the server print each name with its schema.
SELECT pg_catalog.set_config(name, value, true)
FROM (VALUES
    ('search_path', 'pg_catalog, pg_temp'),
    ('quote_all_identifiers', 'off'),
    ('standard_conforming_strings', 'on'),
    ('jit', 'off'),
    ('max_parallel_workers_per_gather', '0'),
    ('row_security', 'off') -- an error, rather than a table that only looks empty
) AS setting (name, value)
