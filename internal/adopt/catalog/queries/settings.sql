-- Makes the server print definitions that read back the same anywhere, and bounds each wait for a lock.
SELECT pg_catalog.set_config(name, value, true)
FROM (VALUES
    ('search_path', 'pg_catalog, pg_temp'),
    ('quote_all_identifiers', 'off'),
    ('standard_conforming_strings', 'on'),
    ('DateStyle', 'ISO'),
    ('IntervalStyle', 'postgres'),
    ('TimeZone', 'UTC'),
    ('extra_float_digits', '3'),
    ('jit', 'off'),
    ('lock_timeout', '5s')
) AS setting (name, value)
