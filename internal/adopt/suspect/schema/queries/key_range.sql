-- A key's lowest and highest positive value that fits an integer, and its highest of all.
WITH keys (key) AS NOT MATERIALIZED (%s)
SELECT (SELECT min(key) FROM keys WHERE key > 0)::bigint,
    (SELECT max(key) FROM keys WHERE key <= 2147483647)::bigint,
    (SELECT max(key) FROM keys)::bigint
