-- Aggregates over some 32 pages of a table, whose partitions and children are $1.
SELECT ARRAY[%[1]s]
FROM (
    SELECT %[3]s
    FROM %[2]s TABLESAMPLE SYSTEM ((
        SELECT least(100, 100.0 * 32 * current_setting('block_size')::integer / greatest(1, sum(pg_relation_size(part))))
        FROM unnest($1::oid[]) AS part
    )) REPEATABLE (0)
    LIMIT 8000
) AS sample
