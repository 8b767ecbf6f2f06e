-- Whether a condition fails for IDs of every size. They come in runs, since it may test a remainder.
SELECT bool_and((%[1]s) IS FALSE)
FROM (
    SELECT (1::bigint << bits) + n AS %[2]s FROM unnest(ARRAY[32, 42, 52, 62]) AS bits, generate_series(0, 1023) AS n
) AS ids
