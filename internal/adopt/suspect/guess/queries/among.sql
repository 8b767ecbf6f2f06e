-- How many of the values $1 are keys.
WITH keys (key) AS NOT MATERIALIZED (%s)
SELECT count(DISTINCT key) FROM keys WHERE key = ANY ($1::bigint[])
