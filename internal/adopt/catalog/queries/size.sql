-- What rewriting table $1 alone would write: its bytes, with indexes and TOAST, and the planner's count of its rows.
SELECT
    coalesce(pg_total_relation_size(oid), 0) AS bytes,
    CASE relkind WHEN 'p' THEN 0 ELSE greatest(reltuples, 0) END::bigint AS rows
FROM pg_class
WHERE oid = $1
